// SPDX-License-Identifier: GPL-3.0-or-later
#include "bridge.h"
#include "handles.h"

#include <ferry/program.h>
#include <gnuradio/ferry/kernel.h>

#include <array>
#include <fstream>
#include <sstream>

namespace gr::ferry
{

namespace
{

constexpr int64_t default_slots = 4;
constexpr int64_t default_slot_bytes = 1 << 20;
constexpr int64_t preferred_group_size = 256;

bridge::shape shape_of(const kernel_options &options)
{
    if (options.input_size < 1 || options.output_size < 1)
        throw std::invalid_argument("input_size and output_size must be at least 1 byte");
    if (options.history < 0)
        throw std::invalid_argument("history must not be negative");
    if (options.pipeline.slot_items < 0 || options.pipeline.slot_items > INT32_MAX)
        throw std::invalid_argument("slot_items must be from 0 to 2^31 - 1");
    return {options.input_size, options.output_size, 1};
}

std::string choose_device(const std::string &name)
{
    if (name != "auto")
        return name;
    std::string fallback;
    auto info = sized<ferry_device_info>();
    for (int64_t index = 0; ferry_device_list(index, &info) == FERRY_OK; index++) {
        if (info.available && info.is_gpu)
            return info.name;
        if (info.available && info.runs_kernels && fallback.empty())
            fallback = info.name;
    }
    if (fallback.empty())
        throw std::runtime_error("no device here runs kernels; 'ferry devices' says why");
    return fallback;
}

handle<ferry_program> compile(ferry_device *device, const kernel_options &options)
{
    std::ostringstream contents;
    if (!(contents << std::ifstream(options.path).rdbuf()))
        throw std::invalid_argument(options.path + ": cannot read a kernel from this file");
    std::string text = contents.str();
    if (text.compare(0, 3, "\xef\xbb\xbf") == 0)
        text.erase(0, 3);

    const std::string defines =
        "HISTORY=" + std::to_string(options.history) + " " + options.defines;
    const ferry_source source{options.path.c_str(), text.c_str()};
    auto settings = sized<ferry_program_options>();
    settings.sources = &source;
    settings.source_count = 1;
    settings.defines = defines.c_str();
    return make_handle(ferry_program_create, ferry_program_destroy, device, &settings);
}

handle<ferry_buffer> upload(ferry_device *device, const std::vector<float> &values)
{
    const auto bytes = static_cast<int64_t>(values.size() * sizeof(float));
    auto buffer = make_handle(ferry_buffer_create, ferry_buffer_destroy, device, bytes);
    if (bytes > 0)
        check(ferry_buffer_write(buffer.get(), 0, values.data(), bytes));
    return buffer;
}

int64_t choose_group_size(ferry_program *program, const std::string &name)
{
    int64_t most = 0;
    check(ferry_program_max_group_size(program, name.c_str(), &most));
    return std::min(most, preferred_group_size);
}

class kernel_bridge final : public kernel_pipeline, public bridge
{
  public:
    kernel_bridge(const kernel_options &options, ferry_device *device)
        : bridge(shape_of(options), options.pipeline), d_name(options.name),
          d_program(compile(device, options)), d_parameters(upload(device, options.parameters)),
          d_group_size(choose_group_size(d_program.get(), d_name)),
          d_slots(options.pipeline.slots == 0 ? default_slots : options.pipeline.slots),
          d_ring(create_ring(options, device))
    {
    }

    ferry_pipeline_counters counters() override
    {
        auto counters = sized<ferry_pipeline_counters>();
        check(ferry_pipeline_get_counters(d_ring.get(), &counters));
        return counters;
    }

  private:
    handle<ferry_pipeline> create_ring(const kernel_options &options, ferry_device *device)
    {
        const int64_t input_size = options.input_size;
        const int64_t output_size = options.output_size;
        int64_t items = options.pipeline.slot_items;
        if (items == 0)
            items = std::max<int64_t>(1, default_slot_bytes / std::max(input_size, output_size));

        auto settings = sized<ferry_pipeline_options>();
        settings.stage = [](void *self, ferry_block *block) {
            return static_cast<kernel_bridge *>(self)->launch(*block);
        };
        settings.user = this;
        settings.input_bytes = items * input_size;
        settings.output_bytes = items * output_size;
        settings.history_bytes = options.history * input_size;
        settings.slots = d_slots;
        return make_handle(ferry_pipeline_create, ferry_pipeline_destroy, device, &settings);
    }

    ferry_status launch(ferry_block &block) const
    {
        const int64_t count = block.input_bytes / get_shape().input_size;
        const int64_t position = block.position / get_shape().input_size;
        const std::array<ferry_argument, 5> arguments{{
            {block.input, nullptr, 0},
            {block.output, nullptr, 0},
            {nullptr, &count, sizeof count},
            {nullptr, &position, sizeof position},
            {d_parameters.get(), nullptr, 0},
        }};
        auto work = sized<ferry_launch>();
        work.kernel = d_name.c_str();
        work.groups[0] = (count + d_group_size - 1) / d_group_size;
        work.group_size[0] = d_group_size;
        work.arguments = arguments.data();
        work.argument_count = arguments.size();
        block.output_bytes = count * get_shape().output_size;
        return ferry_program_launch(d_program.get(), block.queue, &work);
    }

    int64_t slots() const override
    {
        return d_slots;
    }

    std::optional<ferry_slot> acquire(double timeout) override
    {
        ferry_slot slot;
        if (!arrived(ferry_pipeline_acquire(d_ring.get(), timeout, &slot)))
            return std::nullopt;
        return slot;
    }

    void submit(int64_t items) override
    {
        check(ferry_pipeline_submit(d_ring.get(), items * get_shape().input_size, 0));
    }

    std::optional<result> receive(double timeout) override
    {
        ferry_slot slot;
        if (!arrived(ferry_pipeline_receive(d_ring.get(), timeout, &slot)))
            return std::nullopt;
        return result{static_cast<const char *>(slot.data), slot.bytes / get_shape().output_size,
                      0};
    }

    void release() override
    {
        check(ferry_pipeline_release(d_ring.get()));
    }

    void reset() override
    {
        check(ferry_pipeline_reset(d_ring.get()));
    }

    const std::string d_name;
    const handle<ferry_program> d_program;
    const handle<ferry_buffer> d_parameters;
    const int64_t d_group_size;
    const int64_t d_slots;
    const handle<ferry_pipeline> d_ring; // last, so that it stops before what its stage uses goes
};

} // namespace

kernel_pipeline::sptr kernel_pipeline::make(const kernel_options &options)
{
    const auto trace = trace_file::of(options.pipeline.trace); // which the bridge then shares
    const auto device =
        open_device(choose_device(options.pipeline.device), options.pipeline.threads, trace.get());
    return std::make_shared<kernel_bridge>(options, device.get());
}

kernel::sptr kernel::make(const kernel_options &options)
{
    return gnuradio::make_block_sptr<kernel>("ferry_kernel", kernel_pipeline::make(options));
}

} // namespace gr::ferry
