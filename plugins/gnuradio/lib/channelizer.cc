// SPDX-License-Identifier: GPL-3.0-or-later
#include "bridge.h"
#include "handles.h"
#include "tuning.h"

#include <ferry/plan.h>
#include <gnuradio/ferry/channelizer.h>

#include <cmath>
#include <numeric>

namespace gr::ferry
{

namespace
{

// The rate may have been rounded to a float, as the stock block's is.
int decimation_of(const channelizer_options &options)
{
    if (options.numchans < 1 || options.numchans > FERRY_MAX_CHANNELS)
        throw std::invalid_argument("numchans must be from 1 to 65536");
    const double ratio = options.numchans / options.oversample_rate;
    const double whole = std::round(ratio);
    if (!(whole >= 1 && whole <= options.numchans &&
          std::abs(ratio - whole) <= 1e-5 + 1e-6 * whole))
        throw std::invalid_argument(
            "oversample_rate must be numchans / D, for a whole D from 1 to numchans");
    return static_cast<int>(whole);
}

bool is_real(const channelizer_options &options)
{
    return options.format < FERRY_CF32;
}

int available_channels(const channelizer_options &options)
{
    return is_real(options) ? options.numchans / 2 + 1 : options.numchans;
}

std::vector<int64_t> initial_map(const channelizer_options &options)
{
    if (!options.select.empty())
        return {options.select.begin(), options.select.end()};
    std::vector<int64_t> map(available_channels(options));
    std::iota(map.begin(), map.end(), 0);
    return map;
}

// Slots of a size that the user chose are sent full.
bridge::shape shape_of(const channelizer_options &options, int decimation)
{
    constexpr int64_t least_backlog_frames = 256;
    const int outputs = static_cast<int>(initial_map(options).size());
    const int input_size = static_cast<int>(ferry_type_bytes(options.format));
    const int value_size = static_cast<int>(ferry_type_bytes(options.output_format));
    const int64_t least = options.pipeline.slot_items ? 0 : least_backlog_frames * decimation;
    if (options.vector)
        return {input_size, outputs * value_size, 1, least};
    return {input_size, value_size, outputs, least};
}

channel_grid grid_of(const channelizer_options &options, int decimation)
{
    return {options.numchans, decimation, options.offset, is_real(options)};
}

// 0 is the library's choice. On a processor that is small enough for the cache, but each slot also
// costs the scheduler a visit to every port, which with many ports is the greater cost.
int64_t choose_slot_samples(const channelizer_options &options, int decimation,
                            const ferry_device *device)
{
    constexpr int many_ports = 16;
    constexpr int64_t slot_values = 1 << 19;
    constexpr int64_t least_frames = 16;
    auto info = sized<ferry_device_info>();
    check(ferry_device_get_info(device, &info));
    if (options.pipeline.slot_items != 0 || info.runs_kernels ||
        shape_of(options, decimation).ports < many_ports)
        return options.pipeline.slot_items;
    return decimation * std::max(least_frames, slot_values / options.numchans);
}

handle<ferry_channelizer> create(const channelizer_options &options, int decimation,
                                 const trace_file *trace)
{
    if (!(options.samp_rate >= 0 && std::isfinite(options.samp_rate)))
        throw std::invalid_argument("samp_rate must be finite, and 0 if it is not known");
    if (options.gain == 0 || options.output_format == 0)
        throw std::invalid_argument("gain and output_format must not be 0");
    const std::vector<int64_t> select(options.select.begin(), options.select.end());
    auto settings = sized<ferry_channelizer_options>();
    settings.channels = options.numchans;
    settings.decimation = decimation;
    settings.taps = options.taps.empty() ? nullptr : options.taps.data();
    settings.tap_count = static_cast<int64_t>(options.taps.size());
    settings.attenuation = options.taps.empty() ? options.atten : 0;
    settings.select = select.empty() ? nullptr : select.data();
    settings.select_count = static_cast<int64_t>(select.size());
    settings.slots = options.pipeline.slots;
    settings.format = options.format;
    settings.order = options.vector ? FERRY_FRAME_MAJOR : FERRY_CHANNEL_MAJOR;
    settings.output_format = options.output_format;
    settings.gain = options.gain;
    settings.offset = options.offset;
    settings.keep_edges = options.keep_edges;
    auto workload = sized<ferry_workload>();
    workload.rate = options.samp_rate;
    if (options.pipeline.max_latency > 0 && std::isfinite(options.pipeline.max_latency))
        workload.max_latency = options.pipeline.max_latency;
    settings.workload = &workload;
    const auto device = open_device(options.pipeline.device, options.pipeline.threads, trace);
    settings.slot_samples = choose_slot_samples(options, decimation, device.get());
    return make_handle(ferry_channelizer_create, ferry_channelizer_destroy, device.get(),
                       &settings);
}

ferry_channelizer_info info_of(ferry_channelizer *channelizer)
{
    auto info = sized<ferry_channelizer_info>();
    check(ferry_channelizer_get_info(channelizer, &info));
    return info;
}

class channelizer_bridge final : public channelizer_pipeline, public bridge
{
  public:
    channelizer_bridge(const channelizer_options &options, int decimation)
        : bridge(shape_of(options, decimation), options.pipeline), d_channels(options.numchans),
          d_decimation(decimation), d_vector(options.vector), d_flushes(options.flush),
          d_handle(create(options, decimation, trace())), d_fixed(info_of(d_handle.get())),
          d_map(initial_map(options)), d_outputs(static_cast<int64_t>(d_map.size())),
          d_tuning(grid_of(options, decimation), options.vector, options.samp_rate)
    {
    }

    ferry_pipeline_counters counters() override
    {
        auto counters = sized<ferry_pipeline_counters>();
        check(ferry_channelizer_get_counters(d_handle.get(), &counters));
        return counters;
    }

    std::string choice() override
    {
        auto choice = sized<ferry_choice>();
        check(ferry_channelizer_get_choice(d_handle.get(), &choice));
        return std::string(choice.device) + ": " + choice.reason;
    }

    void set_taps(const std::vector<float> &taps) override
    {
        const auto lock = pause();
        check(ferry_channelizer_set_taps(d_handle.get(), taps.data(),
                                         static_cast<int64_t>(taps.size())));
    }

    std::vector<std::vector<float>> taps() override
    {
        const thread::scoped_lock lock(d_mutex);
        int64_t count = 0;
        check(ferry_channelizer_get_taps(d_handle.get(), nullptr, 0, &count));
        std::vector<float> taps(count);
        check(ferry_channelizer_get_taps(d_handle.get(), taps.data(), count, &count));

        std::vector branches(d_channels, std::vector<float>((count + d_channels - 1) / d_channels));
        for (int64_t i = 0; i < count; i++)
            branches[i % d_channels][i / d_channels] = taps[i];
        return branches;
    }

    void set_channel_map(const std::vector<int> &map) override
    {
        for (const int channel : map)
            if (channel < 0 || channel >= d_fixed.available_channels)
                throw std::invalid_argument("the map names channel " + std::to_string(channel) +
                                            ", but they run from 0 to " +
                                            std::to_string(d_fixed.available_channels - 1));
        const auto lock = pause();
        std::vector<int64_t> changed = d_map;
        std::copy_n(map.begin(), std::min(map.size(), changed.size()), changed.begin());
        check(ferry_channelizer_set_select(d_handle.get(), changed.data(), d_outputs));
        d_map = std::move(changed);
    }

    std::vector<int> channel_map() override
    {
        const thread::scoped_lock lock(d_mutex);
        return {d_map.begin(), d_map.end()};
    }

    void declare_sample_delay(unsigned delay) override
    {
        d_tag_delay = static_cast<uint64_t>(delay) * d_channels;
    }

    int64_t clipped() override
    {
        int64_t count = 0;
        check(ferry_channelizer_get_clipped(d_handle.get(), false, &count));
        return count;
    }

  private:
    int64_t slots() const override
    {
        return d_fixed.slots;
    }

    std::optional<ferry_slot> acquire(double timeout) override
    {
        ferry_slot slot;
        if (!arrived(ferry_channelizer_acquire(d_handle.get(), timeout, &slot)))
            return std::nullopt;
        return slot;
    }

    void submit(int64_t items) override
    {
        check(ferry_channelizer_submit(d_handle.get(), items, 0));
    }

    bool submit_ending() override
    {
        const int64_t tail = d_flushes ? info_of(d_handle.get()).tail : 0;
        if (tail == 0 || !acquire(FERRY_FOREVER))
            return false;
        check(ferry_channelizer_submit_zeros(d_handle.get(), std::min(tail, d_fixed.slot_samples),
                                             0));
        return true;
    }

    std::optional<result> receive(double timeout) override
    {
        auto frames = sized<ferry_channelizer_result>();
        if (!arrived(ferry_channelizer_receive(d_handle.get(), timeout, &frames)))
            return std::nullopt;
        d_tuning.follow(frames.select, frames.outputs);
        return result{static_cast<const char *>(frames.values), frames.frames,
                      frames.output_stride * ferry_type_bytes(d_fixed.output_format)};
    }

    void release() override
    {
        check(ferry_channelizer_release(d_handle.get()));
    }

    void reset() override
    {
        d_tuning.reset();
        check(ferry_channelizer_reset(d_handle.get()));
    }

    // Only the connected channels are downloaded.
    void connect_ports(int ports) override
    {
        if (d_vector || ports == d_outputs)
            return;
        check(ferry_channelizer_set_select(d_handle.get(), d_map.data(), ports));
        d_outputs = ports;
    }

    // The nearest frame, as GNU Radio rounds.
    uint64_t output_index(uint64_t input_index) const override
    {
        return (input_index + d_tag_delay + d_decimation / 2) / d_decimation;
    }

    void translate_tags(const std::vector<tag_t> &due, std::vector<port_tag> &tags) override
    {
        d_tuning.translate(due, tags);
    }

    const int d_channels;
    const int d_decimation;
    const bool d_vector;
    const bool d_flushes;
    const handle<ferry_channelizer> d_handle;
    const ferry_channelizer_info d_fixed; // for what never changes
    std::atomic<uint64_t> d_tag_delay{0}; // in input samples
    std::vector<int64_t> d_map;           // guarded by d_mutex
    int64_t d_outputs;                    // likewise: how much of the map is in use
    tuning d_tuning;                      // the source's own
};

} // namespace

channelizer_pipeline::sptr channelizer_pipeline::make(const channelizer_options &options)
{
    return std::make_shared<channelizer_bridge>(options, decimation_of(options));
}

channelizer::sptr channelizer::make(const channelizer_options &options)
{
    return gnuradio::make_block_sptr<channelizer>(channelizer_pipeline::make(options));
}

channelizer::channelizer(const channelizer_pipeline::sptr &pipeline)
    : pipeline_block("ferry_channelizer", pipeline), d_channelizer(pipeline)
{
}

std::vector<float> channelizer::create_taps(int numchans, double atten)
{
    auto design = sized<ferry_channelizer_design_options>();
    design.channels = numchans;
    design.attenuation = atten;
    int64_t count = 0;
    check(ferry_channelizer_design(&design, nullptr, 0, &count));
    std::vector<float> taps(count);
    check(ferry_channelizer_design(&design, taps.data(), count, &count));
    return taps;
}

void channelizer::set_taps(const std::vector<float> &taps)
{
    d_channelizer->set_taps(taps);
}

std::vector<std::vector<float>> channelizer::taps()
{
    return d_channelizer->taps();
}

void channelizer::set_channel_map(const std::vector<int> &map)
{
    d_channelizer->set_channel_map(map);
}

std::string channelizer::choice()
{
    return d_channelizer->choice();
}

std::vector<int> channelizer::channel_map()
{
    return d_channelizer->channel_map();
}

void channelizer::declare_sample_delay(unsigned delay)
{
    d_channelizer->declare_sample_delay(delay);
}

int64_t channelizer::clipped()
{
    return d_channelizer->clipped();
}

channelizer_ccf::sptr channelizer_ccf::make(int numchans, const std::vector<float> &taps,
                                            double oversample_rate, double atten, double samp_rate,
                                            const pipeline_options &options)
{
    channelizer_options settings;
    settings.numchans = numchans;
    settings.taps = taps;
    settings.oversample_rate = oversample_rate;
    settings.atten = atten;
    settings.samp_rate = samp_rate;
    settings.pipeline = options;
    return gnuradio::make_block_sptr<channelizer_ccf>(channelizer_pipeline::make(settings));
}

} // namespace gr::ferry
