// SPDX-License-Identifier: GPL-3.0-or-later
// The scheduler offers every output the same room, though each has its own rate. So the outputs of
// one call of the library wait here, and more input is taken only once they have all gone.
#include "handles.h"
#include "trace_file.h"
#include "tuning.h"

#include <ferry/plan.h>
#include <gnuradio/block_detail.h>
#include <gnuradio/buffer.h>
#include <gnuradio/buffer_reader.h>
#include <gnuradio/ferry/tuner.h>
#include <gnuradio/io_signature.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

namespace gr::ferry
{

namespace
{

constexpr double most_call_outputs = 1 << 20;

// The scheduler sizes the input's buffer by the relative rate, and holds 2 / rate items. Calls of
// many blocks of the tuner's share their cost.
constexpr uint64_t input_items = 1 << 17;

struct port {
    port_channel channel;
    int64_t index = -1;      // among the library's channels
    const char *waiting{};   // the next to be sent...
    int64_t waiting_items{}; // ...and how many there are
    bool announced = false;  // in rx_rate and rx_freq tags
};

ferry_tuner_options settings_of(const tuner_options &options)
{
    if (options.channels.empty())
        throw std::invalid_argument("channels is empty; an idle output may stand for a later one");
    if (options.gain == 0 || options.atten == 0)
        throw std::invalid_argument("gain and atten must not be 0");
    auto settings = sized<ferry_tuner_options>();
    settings.rate = options.samp_rate;
    settings.attenuation = options.atten;
    settings.format = options.format;
    settings.output_format = options.output_format;
    settings.gain = options.gain;
    return settings;
}

double number_in(const pmt::pmt_t &command, const char *key, double otherwise)
{
    return pmt::to_double(pmt::dict_ref(command, pmt::mp(key), pmt::from_double(otherwise)));
}

class tuner_impl final : public tuner
{
  public:
    explicit tuner_impl(const tuner_options &options)
        : block("ferry_tuner", io_signature::make(1, 1, size_of(options.format)),
                io_signature::make(1, std::max<int>(1, static_cast<int>(options.channels.size())),
                                   size_of(options.output_format))),
          d_settings(settings_of(options)), d_flushes(options.flush),
          d_trace(trace_file::of(options.trace)), d_ports(options.channels.size()),
          d_handle(create(options))
    {
        set_relative_rate(1, input_items);
        set_tag_propagation_policy(TPP_DONT);
        message_port_register_in(pmt::mp("command"));
        set_msg_handler(pmt::mp("command"), [this](const pmt::pmt_t &command) { obey(command); });
    }

    void set_channel(int number, const port_channel &channel) override
    {
        const thread::scoped_lock lock(d_mutex);
        change(port_at(number), checked(number, channel));
    }

    void set_channels(const std::vector<port_channel> &channels) override
    {
        if (channels.size() > d_ports.size())
            throw std::invalid_argument("there are more channels than outputs");
        std::vector<port_channel> wanted(d_ports.size());
        for (size_t number = 0; number < channels.size(); number++)
            wanted[number] = checked(static_cast<int>(number), channels[number]);
        const thread::scoped_lock lock(d_mutex);
        for (size_t number = 0; number < wanted.size(); number++)
            change(d_ports[number], wanted[number]);
    }

    std::vector<port_channel> channels() override
    {
        const thread::scoped_lock lock(d_mutex);
        std::vector<port_channel> list;
        list.reserve(d_ports.size());
        for (const port &output : d_ports)
            list.push_back(output.channel ? port_channel(info_of(output).channel) : std::nullopt);
        return list;
    }

    double delay(int number) override
    {
        const thread::scoped_lock lock(d_mutex);
        return port_at(number).channel ? info_of(port_at(number)).delay : 0;
    }

    int64_t clipped() override
    {
        const thread::scoped_lock lock(d_mutex);
        int64_t count = 0;
        check(ferry_tuner_get_clipped(d_handle.get(), false, &count));
        return count;
    }

    std::string choice() override
    {
        auto choice = sized<ferry_choice>();
        check(ferry_tuner_get_choice(d_handle.get(), &choice));
        return std::string(choice.device) + ": " + choice.reason;
    }

    void forecast(int /*room*/, gr_vector_int &needed) override
    {
        const thread::scoped_lock lock(d_mutex);
        needed[0] = has_waiting() || is_time_to_flush() ? 0 : 1;
    }

    // An exception would end the block's thread and leave its neighbours waiting for ever.
    int general_work(int room, gr_vector_int &available, gr_vector_const_void_star &inputs,
                     gr_vector_void_star &outputs) override
    {
        const thread::scoped_lock lock(d_mutex);
        try {
            if (!has_waiting() && available[0] > 0)
                take(inputs[0], std::min<int64_t>(available[0], most_samples()));
            else if (!has_waiting() && is_time_to_flush())
                take(nullptr, FERRY_TUNER_FLUSH);
        } catch (const std::exception &error) {
            d_logger->error("{:s}", error.what());
            return WORK_DONE;
        }
        send(room, outputs);
        return WORK_CALLED_PRODUCE;
    }

    // A new run is a new stream. After lock() and unlock() the counts go on, and so does the
    // stream.
    bool start() override
    {
        const thread::scoped_lock lock(d_mutex);
        const bool anew = nitems_read(0) == 0;
        for (size_t number = anew ? 0 : detail()->noutputs(); number < d_ports.size(); number++) {
            d_ports[number].waiting_items = 0;
            d_ports[number].announced = false;
        }
        if (!anew)
            return true;
        d_position = 0;
        d_center.reset();
        return ferry_tuner_reset(d_handle.get()) == FERRY_OK;
    }

    // The scheduler calls this from a destructor, where an exception would end the process.
    bool stop() override
    {
        try {
            if (d_trace)
                d_trace->write();
        } catch (const std::exception &error) {
            d_logger->error("{:s}", error.what());
        }
        return true;
    }

  private:
    static int size_of(ferry_type type)
    {
        return static_cast<int>(ferry_type_bytes(type));
    }

    // ---- Channels ----

    port_channel checked(int number, const port_channel &channel) const
    {
        if (channel && ferry_tuner_check_channel(&d_settings, &*channel) != FERRY_OK)
            throw std::invalid_argument("channel " + std::to_string(number) + ": " +
                                        ferry_last_error());
        return channel;
    }

    handle<ferry_tuner> create(const tuner_options &options)
    {
        std::vector<ferry_tuner_channel> list;
        for (size_t number = 0; number < d_ports.size(); number++) {
            if (const auto channel = checked(static_cast<int>(number), options.channels[number])) {
                d_ports[number] = {channel, static_cast<int64_t>(list.size())};
                list.push_back(*channel);
            }
        }
        auto workload = sized<ferry_workload>();
        workload.rate = options.samp_rate;
        ferry_tuner_options settings = d_settings;
        settings.channels = list.data();
        settings.channel_count = static_cast<int64_t>(list.size());
        settings.workload = &workload;
        const auto device = open_device(options.device, options.threads, d_trace.get());
        return make_handle(ferry_tuner_create, ferry_tuner_destroy, device.get(), &settings);
    }

    port &port_at(int number)
    {
        if (number < 0 || static_cast<size_t>(number) >= d_ports.size())
            throw std::invalid_argument("there is no output " + std::to_string(number));
        return d_ports[number];
    }

    ferry_tuner_channel_info info_of(const port &output) const
    {
        auto info = sized<ferry_tuner_channel_info>();
        check(ferry_tuner_get_channel(d_handle.get(), output.index, &info));
        return info;
    }

    void make_idle(port &output)
    {
        check(ferry_tuner_remove(d_handle.get(), output.index));
        for (port &other : d_ports)
            other.index -= other.index > output.index ? 1 : 0;
        output.index = -1;
        output.channel.reset();
    }

    void change(port &output, const port_channel &wanted)
    {
        const port_channel now = output.channel;
        if (now && wanted && now->bandwidth == wanted->bandwidth &&
            (now->rate == wanted->rate || info_of(output).channel.rate == wanted->rate)) {
            if (now->offset == wanted->offset)
                return;
            check(ferry_tuner_move(d_handle.get(), output.index, wanted->offset));
        } else {
            if (now)
                make_idle(output);
            if (wanted) {
                check(ferry_tuner_add(d_handle.get(), &*wanted, 1));
                output.index = std::count_if(d_ports.begin(), d_ports.end(),
                                             [](const port &other) { return other.index >= 0; });
            }
        }
        output.channel = wanted;
        output.announced = false;
    }

    void obey(const pmt::pmt_t &command)
    {
        try {
            const thread::scoped_lock lock(d_mutex);
            const auto number = static_cast<int>(
                pmt::to_long(pmt::dict_ref(command, pmt::mp("port"), pmt::from_long(0))));
            auto channel = port_at(number).channel.value_or(ferry_tuner_channel{});
            channel.offset = number_in(command, "offset", channel.offset);
            channel.bandwidth = number_in(command, "bandwidth", channel.bandwidth);
            const double rate = number_in(command, "rate", static_cast<double>(channel.rate));
            if (!(rate >= 0 && rate < 0x1p63 && rate == std::floor(rate)))
                throw std::invalid_argument("the rate must be a whole number of hertz");
            channel.rate = static_cast<int64_t>(rate);
            change(port_at(number),
                   checked(number, channel.bandwidth == 0 ? port_channel() : channel));
        } catch (const std::exception &error) {
            d_logger->error("a command is refused: {:s}", error.what());
        }
    }

    // ---- Tags ----

    void announce(int number, uint64_t offset)
    {
        const ferry_tuner_channel channel = info_of(d_ports[number]).channel;
        add_item_tag(number, offset, pmt::mp("rx_rate"),
                     pmt::from_double(static_cast<double>(channel.rate)));
        if (d_center)
            add_item_tag(number, offset, pmt::mp("rx_freq"),
                         pmt::from_double(*d_center + channel.offset));
    }

    // A tag goes to the output that is nearest in time, once it has come through the filter.
    void forward(tag_t tag, int number)
    {
        const port &output = d_ports[number];
        const ferry_tuner_channel_info info = info_of(output);
        const double seconds = static_cast<double>(tag.offset - nitems_read(0)) / d_settings.rate;
        const double late = static_cast<double>(info.position) -
                            static_cast<double>(d_position) *
                                static_cast<double>(info.channel.rate) / d_settings.rate;
        tag.offset =
            nitems_written(number) +
            std::llround(std::max(
                0.0, (seconds + info.delay) * static_cast<double>(info.channel.rate) - late));
        if (const auto center = number_under("rx_freq", tag))
            tag.value = pmt::from_double(*center + info.channel.offset);
        if (!pmt::eq(tag.key, pmt::mp("rx_rate")))
            add_item_tag(number, tag);
    }

    void tag_outputs(int64_t samples)
    {
        std::vector<tag_t> tags;
        get_tags_in_window(tags, 0, 0, samples);
        for (int number = 0; number < detail()->noutputs(); number++) {
            port &output = d_ports[number];
            if (output.channel && !std::exchange(output.announced, true))
                announce(number, nitems_written(number));
        }
        for (const tag_t &tag : tags) {
            if (const auto center = number_under("rx_freq", tag))
                d_center = center; // also for the channels that are still to come
            for (int number = 0; number < detail()->noutputs(); number++)
                if (d_ports[number].channel)
                    forward(tag, number);
        }
    }

    // ---- The stream ----

    bool has_waiting() const
    {
        return std::any_of(d_ports.begin(), d_ports.end(),
                           [](const port &output) { return output.waiting_items > 0; });
    }

    bool is_time_to_flush() const
    {
        const buffer_reader_sptr input = detail()->input(0);
        const thread::scoped_lock lock(*input->mutex());
        return d_flushes && d_position > 0 && input->done() && input->items_available() == 0;
    }

    int64_t most_samples() const
    {
        double rates = 1;
        for (const port &output : d_ports)
            if (output.channel)
                rates += std::max(static_cast<double>(output.channel->rate),
                                  2 * output.channel->bandwidth);
        return std::llround(std::ceil(most_call_outputs * d_settings.rate / rates));
    }

    static ferry_array array_of(const void *data, ferry_type type, int64_t count)
    {
        ferry_array array{};
        array.data = const_cast<void *>(data);
        array.type = type;
        array.rank = 1;
        array.shape[0] = count;
        return array;
    }

    // `count` may be FERRY_TUNER_FLUSH.
    void take(const void *samples, int64_t count)
    {
        const int64_t item = size_of(d_settings.output_format);
        d_starts.assign(d_ports.size() + 1, 0);
        const int64_t total = ferry_tuner_count(d_handle.get(), count, &d_starts[1]);
        std::partial_sum(d_starts.begin(), d_starts.end(), d_starts.begin());
        d_results.resize(std::max<size_t>(d_results.size(), total + 1));
        const ferry_array in = array_of(samples, d_settings.format, count);
        const ferry_array out = array_of(d_results.data(), d_settings.output_format, total);
        if (count == FERRY_TUNER_FLUSH) {
            check(ferry_tuner_flush(d_handle.get(), &out));
            d_position = 0;
        } else {
            tag_outputs(count);
            check(ferry_tuner_process(d_handle.get(), &in, &out, nullptr));
            d_position += count;
            consume_each(static_cast<int>(count));
        }

        for (int number = 0; number < detail()->noutputs(); number++) {
            port &output = d_ports[number];
            if (!output.channel)
                continue;
            output.waiting = static_cast<const char *>(out.data) + d_starts[output.index] * item;
            output.waiting_items = d_starts[output.index + 1] - d_starts[output.index];
        }
    }

    void send(int room, gr_vector_void_star &outputs)
    {
        const int64_t item = size_of(d_settings.output_format);
        for (size_t number = 0; number < outputs.size(); number++) {
            port &output = d_ports[number];
            const int64_t count = std::min<int64_t>(output.waiting_items, room);
            if (count == 0)
                continue;
            std::memcpy(outputs[number], output.waiting, count * item);
            output.waiting += count * item;
            output.waiting_items -= count;
            produce(static_cast<int>(number), static_cast<int>(count));
        }
    }

    const ferry_tuner_options d_settings; // with no channels
    const bool d_flushes;
    const std::shared_ptr<trace_file> d_trace;

    thread::mutex d_mutex; // guards the rest
    std::vector<port> d_ports;
    const handle<ferry_tuner> d_handle;
    std::vector<gr_complex> d_results; // or narrower items
    std::vector<int64_t> d_starts;     // of each channel's, among those
    int64_t d_position = 0;
    std::optional<double> d_center; // from the latest rx_freq tag
};

} // namespace

tuner::sptr tuner::make(const tuner_options &options)
{
    return gnuradio::make_block_sptr<tuner_impl>(options);
}

} // namespace gr::ferry
