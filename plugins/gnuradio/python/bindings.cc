// SPDX-License-Identifier: GPL-3.0-or-later
// The module gnuradio.ferry.
#include <gnuradio/ferry/channelizer.h>
#include <gnuradio/ferry/kernel.h>
#include <gnuradio/ferry/tuner.h>

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cmath>
#include <map>

namespace py = pybind11;
using namespace py::literals;
using namespace gr::ferry;

namespace
{

template <typename T, typename... Bases>
using shared_class = py::class_<T, Bases..., std::shared_ptr<T>>;

template <typename T> using optional_list = std::optional<std::vector<T>>;

std::string read_path(const py::handle &path)
{
    return py::bytes(py::module_::import("os").attr("fsencode")(path));
}

// Every constructor ends with these keywords.
pipeline_options read_pipeline_options(const std::string &device, const py::kwargs &keywords)
{
    pipeline_options options;
    options.device = device;
    for (const auto &[key, value] : keywords) {
        const auto name = key.cast<std::string>();
        auto whole = [item = value] { return py::module_::import("operator").attr("index")(item); };
        if (name == "max_latency")
            options.max_latency = py::float_(py::reinterpret_borrow<py::object>(value));
        else if (name == "slot_items")
            options.slot_items = whole().cast<int64_t>();
        else if (name == "slots")
            options.slots = whole().cast<int64_t>();
        else if (name == "threads")
            options.threads = whole().cast<int64_t>();
        else if (name == "trace")
            options.trace = value.is_none() ? "" : read_path(value);
        else
            throw py::type_error("unexpected keyword argument '" + name + "'");
    }
    return options;
}

ferry_type read_format(const std::string &name)
{
    static const std::map<std::string, ferry_type> formats = {
        {"cf32", FERRY_CF32},    {"ci16", FERRY_CI16},  {"ci8", FERRY_CI8},  {"cu8", FERRY_CU8},
        {"rf32", FERRY_FLOAT32}, {"ri16", FERRY_INT16}, {"ri8", FERRY_INT8}, {"ru8", FERRY_UINT8}};
    const auto found = formats.find(name);
    if (found == formats.end())
        throw py::value_error("format must be cf32, ci16, ci8, cu8, rf32, ri16, ri8 or ru8, not '" +
                              name + "'");
    return found->second;
}

ferry_type read_output_format(const std::string &name)
{
    if (name != "cf32" && name != "ci16" && name != "ci8")
        throw py::value_error("output_format must be cf32, ci16 or ci8, not '" + name + "'");
    return read_format(name);
}

py::dict read_counters(pipeline &self)
{
    const ferry_pipeline_counters counters = self.counters();
    return py::dict("submitted"_a = counters.submitted, "uploaded"_a = counters.uploaded,
                    "computed"_a = counters.computed, "downloaded"_a = counters.downloaded,
                    "released"_a = counters.released, "input_bytes"_a = counters.input_bytes,
                    "output_bytes"_a = counters.output_bytes);
}

// A pipeline and the block round it take the same arguments and have the same methods.
template <typename Class> Class &define_channelizer(Class &&bound)
{
    using T = typename Class::type;
    auto make = [](int numchans, const optional_list<float> &taps, double oversample_rate,
                   double atten, const std::string &device, const std::string &format, bool vector,
                   const optional_list<int> &select, double samp_rate,
                   const std::string &output_format, double gain, double offset, bool keep_edges,
                   bool flush, const py::kwargs &keywords) {
        return T::make({numchans, taps.value_or(std::vector<float>()), oversample_rate, atten,
                        read_format(format), vector, select.value_or(std::vector<int>()), samp_rate,
                        read_pipeline_options(device, keywords), read_output_format(output_format),
                        gain, offset, keep_edges, flush});
    };
    const py::call_guard<py::gil_scoped_release> unlocked;
    return bound
        .def(py::init(make), "numchans"_a, "taps"_a = py::none(), "oversample_rate"_a = 1,
             "atten"_a = 100, "device"_a = "auto", py::kw_only(), "format"_a = "cf32",
             "vector"_a = false, "select"_a = py::none(), "samp_rate"_a = 0,
             "output_format"_a = "cf32", "gain"_a = 1, "offset"_a = 0, "keep_edges"_a = false,
             "flush"_a = false)
        .def("set_taps", &T::set_taps, "taps"_a, unlocked)
        .def("taps", &T::taps, "A row of taps for each branch.")
        .def("set_channel_map", &T::set_channel_map, "newmap"_a, unlocked,
             "Output i becomes channel newmap[i].")
        .def("channel_map", &T::channel_map)
        .def("choice", &T::choice, "The device that it runs on, and why.")
        .def("clipped", &T::clipped, "How many values have not fitted the output format.")
        .def("declare_sample_delay", &T::declare_sample_delay, "delay"_a);
}

template <typename Class> void define_kernel(Class &&bound)
{
    auto make = [](const py::object &path, const std::string &name, int input_size, int output_size,
                   const std::string &device, int history, const std::string &defines,
                   const optional_list<float> &parameters, const py::kwargs &keywords) {
        return Class::type::make({read_path(path), name, input_size, output_size, history, defines,
                                  parameters.value_or(std::vector<float>()),
                                  read_pipeline_options(device, keywords)});
    };
    bound.def(py::init(make), "path"_a, "name"_a, "input_size"_a = sizeof(gr_complex),
              "output_size"_a = sizeof(gr_complex), "device"_a = "auto", py::kw_only(),
              "history"_a = 0, "defines"_a = "", "parameters"_a = py::none());
}

void define_pipelines(py::module_ &module)
{
    shared_class<pipeline>(module, "pipeline", "A ring of pinned slots on a device.")
        .def("set_max_latency", &pipeline::set_max_latency, "seconds"_a)
        .def("counters", read_counters, "How many slots have passed each stage in this run.")
        .def("failure", &pipeline::failure, "Why the blocks ended early; empty if they did not.");
    define_channelizer(shared_class<channelizer_pipeline, pipeline>(
        module, "channelizer_pipeline", py::multiple_inheritance(), "The channelizer's pipeline."));
    define_kernel(shared_class<kernel_pipeline, pipeline>(
        module, "kernel_pipeline", py::multiple_inheritance(), "A kernel file's pipeline."));
}

void define_blocks(py::module_ &module)
{
    shared_class<pipeline_sink, gr::sync_block, gr::block, gr::basic_block>(
        module, "pipeline_sink", "Fills a pipeline's slots.")
        .def(py::init(&pipeline_sink::make), "pipeline"_a);
    shared_class<pipeline_source, gr::sync_block, gr::block, gr::basic_block>(
        module, "pipeline_source", "Puts out a pipeline's results.")
        .def(py::init(&pipeline_source::make), "pipeline"_a);
    shared_class<pipeline_block, gr::hier_block2>(module, "pipeline_block",
                                                  "A pipeline's sink and source as one block.")
        .def(py::init(&pipeline_block::make), "pipeline"_a)
        .def("pipeline", &pipeline_block::pipeline)
        .def("leave_unconnected", &pipeline_block::leave_unconnected, "ports"_a,
             "Lets these outputs stay unconnected, even where later ones are connected.");

    define_kernel(shared_class<kernel, pipeline_block>(module, "kernel",
                                                       "Runs a kernel file over a stream."));
    define_channelizer(
        shared_class<channelizer, pipeline_block>(
            module, "channelizer", "The channelizer, with any input format and output form."))
        .def_static("create_taps", &channelizer::create_taps, "numchans"_a, "atten"_a = 100);

    auto make_ccf = [](int numchans, const optional_list<float> &taps, double oversample_rate,
                       double atten, const std::string &device, double samp_rate,
                       const py::kwargs &keywords) {
        return channelizer_ccf::make(numchans, taps.value_or(std::vector<float>()), oversample_rate,
                                     atten, samp_rate, read_pipeline_options(device, keywords));
    };
    shared_class<channelizer_ccf, channelizer>(module, "channelizer_ccf",
                                               "A drop-in for filter.pfb.channelizer_ccf.")
        .def(py::init(make_ccf), "numchans"_a, "taps"_a = py::none(), "oversample_rate"_a = 1,
             "atten"_a = 100, "device"_a = "auto", py::kw_only(), "samp_rate"_a = 0);
}

// A tuner's channel is None, or (offset, bandwidth[, rate]).
using channel_numbers = optional_list<double>;

port_channel read_channel(const channel_numbers &numbers)
{
    if (!numbers)
        return std::nullopt;
    if (numbers->size() != 2 && numbers->size() != 3)
        throw py::value_error("a channel is (offset, bandwidth[, rate]) in hertz, or None");
    const double rate = numbers->size() == 3 ? numbers->back() : 0;
    if (numbers->size() == 3 && !(rate >= 1 && rate < 0x1p63 && rate == std::floor(rate)))
        throw py::value_error("a channel's rate must be a whole number of hertz, above 0");
    return ferry_tuner_channel{(*numbers)[0], (*numbers)[1], static_cast<int64_t>(rate)};
}

std::vector<port_channel> read_channels(const std::vector<channel_numbers> &list)
{
    std::vector<port_channel> channels(list.size());
    std::transform(list.begin(), list.end(), channels.begin(), read_channel);
    return channels;
}

py::list list_channels(tuner &self)
{
    py::list list;
    for (const port_channel &channel : self.channels()) {
        if (channel)
            list.append(py::make_tuple(channel->offset, channel->bandwidth, channel->rate));
        else
            list.append(py::none());
    }
    return list;
}

void define_tuner(py::module_ &module)
{
    auto make = [](double samp_rate, const std::vector<channel_numbers> &channels, double atten,
                   const std::string &device, const std::string &format,
                   const std::string &output_format, double gain, bool flush, int64_t threads,
                   const py::object &trace) {
        return tuner::make({samp_rate, read_channels(channels), atten, device, read_format(format),
                            read_output_format(output_format), gain, flush, threads,
                            trace.is_none() ? "" : read_path(trace)});
    };
    auto set_channel = [](tuner &self, int port, const channel_numbers &channel) {
        self.set_channel(port, read_channel(channel));
    };
    auto set_channels = [](tuner &self, const std::vector<channel_numbers> &channels) {
        self.set_channels(read_channels(channels));
    };
    const py::call_guard<py::gil_scoped_release> unlocked;
    shared_class<tuner, gr::block, gr::basic_block>(
        module, "tuner", "An output for each (offset, bandwidth, rate); None is an idle one.")
        .def(py::init(make), "samp_rate"_a, "channels"_a, "atten"_a = 80, "device"_a = "auto",
             py::kw_only(), "format"_a = "cf32", "output_format"_a = "cf32", "gain"_a = 1,
             "flush"_a = false, "threads"_a = 0, "trace"_a = py::none())
        .def("set_channel", set_channel, "port"_a, "channel"_a, unlocked)
        .def("set_channels", set_channels, "channels"_a, unlocked)
        .def("channels", list_channels)
        .def("delay", &tuner::delay, "port"_a, "In seconds.")
        .def("clipped", &tuner::clipped, "How many outputs have not fitted the output format.")
        .def("choice", &tuner::choice, "The device that it runs on, and why.");
}

} // namespace

PYBIND11_MODULE(ferry, module)
{
    module.doc() =
        "Ferry's channelizer and tuner, and your own kernels, on a CPU or a GPU.\n\n"
        "Every constructor but those of the tuner, the sink, the source and their block also takes "
        "max_latency (seconds), slot_items, slots, threads and trace.";
    py::module_::import("gnuradio.gr");
    define_pipelines(module);
    define_blocks(module);
    define_tuner(module);
}
