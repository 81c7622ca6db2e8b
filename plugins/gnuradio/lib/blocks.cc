// SPDX-License-Identifier: GPL-3.0-or-later
// The sink, the source and the block that joins them.
//
// The scheduler calls stop() both at a block's end and for a lock() or a stop() of the flowgraph.
// Only at the end is the block's detail marked done.
#include "bridge.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/io_signature.h>

#include <algorithm>
#include <set>
#include <stdexcept>

namespace gr::ferry
{

namespace
{

io_signature::sptr no_ports()
{
    return io_signature::make(0, 0, 0);
}

io_signature::sptr input_port(const bridge &link)
{
    return io_signature::make(1, 1, link.get_shape().input_size);
}

io_signature::sptr output_ports(const bridge &link, int least)
{
    return io_signature::make(least, link.get_shape().ports, link.get_shape().output_size);
}

// One side of a bridge, which is claimed for as long as the block lives.
class endpoint
{
  public:
    endpoint(std::shared_ptr<bridge> link, std::atomic<bool> bridge::*claim, logger_ptr logger)
        : d_link(std::move(link)), d_claim(claim), d_logger(std::move(logger))
    {
        if (((*d_link).*d_claim).exchange(true))
            throw std::invalid_argument("a pipeline takes one sink and one source");
    }

    endpoint(const endpoint &) = delete;
    endpoint &operator=(const endpoint &) = delete;

    ~endpoint()
    {
        (*d_link).*d_claim = false;
    }

    // An exception would end the block's thread and leave its neighbours waiting for ever, so a
    // failure is recorded and the block then ends in the usual way.
    template <typename Action> bool attempt(Action action)
    {
        try {
            action(*d_link);
        } catch (const std::exception &error) {
            d_logger->error("{:s}", error.what());
            d_link->record_failure(error.what());
            d_failed = true;
        }
        return !d_failed;
    }

  private:
    std::shared_ptr<bridge> d_link;
    std::atomic<bool> bridge::*d_claim;
    logger_ptr d_logger;
    bool d_failed = false;
};

class sink_impl : public pipeline_sink
{
  public:
    explicit sink_impl(const std::shared_ptr<bridge> &link)
        : sync_block("ferry_sink", input_port(*link), no_ports()),
          d_endpoint(link, &bridge::has_sink, d_logger)
    {
    }

    // unlock() keeps a block's detail, where start() makes a new one.
    bool start() override
    {
        const bool new_stream = d_run.lock() != detail();
        d_run = detail();
        return d_endpoint.attempt([&](bridge &link) { link.start_input(new_stream); });
    }

    bool stop() override
    {
        return !detail()->done() || d_endpoint.attempt([](bridge &link) { link.end_input(); });
    }

    int work(int count, gr_vector_const_void_star &inputs,
             gr_vector_void_star & /*outputs*/) override
    {
        get_tags_in_window(d_tags, 0, 0, count);
        for (tag_t &tag : d_tags)
            tag.offset -= nitems_read(0);
        int taken = 0;
        auto push = [&](bridge &link) { taken = link.push(inputs[0], count, d_tags); };
        return d_endpoint.attempt(push) ? taken : WORK_DONE;
    }

  private:
    endpoint d_endpoint;
    std::weak_ptr<block_detail> d_run;
    std::vector<tag_t> d_tags;
};

class source_impl : public pipeline_source
{
  public:
    explicit source_impl(const std::shared_ptr<bridge> &link)
        : sync_block("ferry_source", no_ports(), output_ports(*link, 1)),
          d_endpoint(link, &bridge::has_source, d_logger)
    {
        // work() does its own waiting; the scheduler must not add to it when nothing comes out.
        set_blkd_input_timer_value(0);
        // The usual 64 KB would hold only a few frames of a vector. More items than a port of
        // complex samples holds would only put off a retune.
        constexpr long vector_bytes = 1 << 20;
        constexpr long usual_items = 8192;
        const long item_bytes = link->get_shape().output_size;
        if (link->get_shape().ports == 1 && item_bytes > static_cast<long>(sizeof(gr_complex)))
            set_min_output_buffer(0, std::clamp(vector_bytes / item_bytes, 4L, usual_items));
    }

    bool start() override
    {
        return d_endpoint.attempt([&](bridge &link) { link.start_output(detail()->noutputs()); });
    }

    bool stop() override
    {
        return d_endpoint.attempt([&](bridge &link) {
            if (detail()->done())
                link.end_output();
            link.write_trace();
        });
    }

    int work(int count, gr_vector_const_void_star & /*inputs*/,
             gr_vector_void_star &outputs) override
    {
        int given = 0;
        d_tags.clear();
        if (!d_endpoint.attempt([&](bridge &link) { given = link.pull(outputs, count, d_tags); }))
            return WORK_DONE;
        for (auto &[port, tag] : d_tags) {
            const bool all = port == port_tag::every_port;
            const size_t end = all ? outputs.size() : port + 1;
            tag.offset += nitems_written(0);
            for (size_t i = all ? 0 : port; i < end; i++)
                add_item_tag(i, tag);
        }
        return given;
    }

  private:
    endpoint d_endpoint;
    std::vector<port_tag> d_tags;
};

// Takes the place of a connection.
class stopper : public sync_block
{
  public:
    explicit stopper(int item_size)
        : sync_block("ferry_unconnected", io_signature::make(1, 1, item_size), no_ports())
    {
    }

    int work(int count, gr_vector_const_void_star & /*inputs*/,
             gr_vector_void_star & /*outputs*/) override
    {
        return count;
    }
};

} // namespace

pipeline_sink::sptr pipeline_sink::make(const pipeline::sptr &pipeline)
{
    return gnuradio::make_block_sptr<sink_impl>(bridge::of(pipeline));
}

pipeline_source::sptr pipeline_source::make(const pipeline::sptr &pipeline)
{
    return gnuradio::make_block_sptr<source_impl>(bridge::of(pipeline));
}

pipeline_block::sptr pipeline_block::make(const ferry::pipeline::sptr &pipeline)
{
    return gnuradio::make_block_sptr<pipeline_block>("ferry_pipeline", pipeline);
}

pipeline_block::pipeline_block(const std::string &name, const ferry::pipeline::sptr &pipeline)
    : hier_block2(name, input_port(*bridge::of(pipeline)),
                  output_ports(*bridge::of(pipeline), bridge::of(pipeline)->get_shape().ports)),
      d_pipeline(pipeline), d_source(pipeline_source::make(pipeline))
{
    connect(self(), 0, pipeline_sink::make(pipeline), 0);
    for (int port = 0; port < output_signature()->max_streams(); port++)
        connect(d_source, port, self(), port);
}

// Those at the end need nothing, and stay out of the download. But one port must be in use.
void pipeline_block::leave_unconnected(const std::vector<int> &ports)
{
    int end = output_signature()->max_streams();
    std::set<int> unused(ports.begin(), ports.end());
    if (!unused.empty() && (*unused.begin() < 0 || *unused.rbegin() >= end))
        throw std::invalid_argument("ports must be from 0 to " + std::to_string(end - 1));
    while (end > 1 && unused.erase(end - 1))
        end--;
    const int item_size = output_signature()->sizeof_stream_item(0);
    for (const int port : unused)
        connect(d_source, port, gnuradio::make_block_sptr<stopper>(item_size), 0);
}

pipeline::sptr pipeline_block::pipeline() const
{
    return d_pipeline;
}

} // namespace gr::ferry
