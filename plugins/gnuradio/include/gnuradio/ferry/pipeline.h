// SPDX-License-Identifier: GPL-3.0-or-later
// A Ferry pipeline in a flowgraph. A sink fills its pinned slots and a source empties them, each
// on its own thread, so neither waits for a transfer or a kernel that the other started.
#ifndef GR_FERRY_PIPELINE_H
#define GR_FERRY_PIPELINE_H

#include <ferry/pipeline.h>
#include <gnuradio/hier_block2.h>
#include <gnuradio/sync_block.h>

#include <memory>
#include <string>
#include <vector>

#define GR_FERRY_API __attribute__((visibility("default")))

namespace gr::ferry
{

struct pipeline_options {
    std::string device = "auto";
    // The longest that an item waits for its slot to fill, in seconds.
    double max_latency = 0.01;
    // For each of these, 0 is the default.
    int64_t slot_items = 0;
    int64_t slots = 0;
    int64_t threads = 0;
    // A file for the device's work, in Chrome's trace format. It is written whenever the flowgraph
    // stops, and pipelines that name the same one share it.
    std::string trace{};
};

// Made by channelizer_pipeline or kernel_pipeline. Any thread may make any call. Bad arguments
// throw std::invalid_argument, and other failures std::runtime_error.
class GR_FERRY_API pipeline
{
  public:
    using sptr = std::shared_ptr<pipeline>;
    virtual ~pipeline() = default;

    virtual void set_max_latency(double seconds) = 0;

    // How many slots have passed each stage in this run.
    virtual ferry_pipeline_counters counters() = 0;

    // Why the blocks ended the flowgraph early; empty if they did not.
    virtual std::string failure() = 0;
};

// A pipeline has one sink and one source at a time, which belong in the same flowgraph.
class GR_FERRY_API pipeline_sink : virtual public sync_block
{
  public:
    using sptr = std::shared_ptr<pipeline_sink>;
    static sptr make(const pipeline::sptr &pipeline);
};

class GR_FERRY_API pipeline_source : virtual public sync_block
{
  public:
    using sptr = std::shared_ptr<pipeline_source>;
    static sptr make(const pipeline::sptr &pipeline);
};

// The sink and the source, joined as one block.
class GR_FERRY_API pipeline_block : public hier_block2
{
  public:
    using sptr = std::shared_ptr<pipeline_block>;
    static sptr make(const ferry::pipeline::sptr &pipeline);
    pipeline_block(const std::string &name, const ferry::pipeline::sptr &pipeline);

    ferry::pipeline::sptr pipeline() const;

    // GNU Radio allows only the last outputs to stay unconnected. After this, these may too.
    void leave_unconnected(const std::vector<int> &ports);

  private:
    ferry::pipeline::sptr d_pipeline;
    pipeline_source::sptr d_source;
};

} // namespace gr::ferry

#endif
