// SPDX-License-Identifier: GPL-3.0-or-later
// What a sink and a source share: a ring of slots, the tags that travel beside it, and the news
// that one side has ended.
//
// The ring itself is never finished or cancelled. GNU Radio stops and starts its blocks round each
// lock(), and the stream must then go on with all that is in flight.
#ifndef GR_FERRY_BRIDGE_H
#define GR_FERRY_BRIDGE_H

#include "backlog.h"
#include "trace_file.h"

#include <gnuradio/ferry/pipeline.h>
#include <gnuradio/thread/thread.h>

#include <atomic>
#include <chrono>
#include <map>
#include <optional>

namespace gr::ferry
{

struct port_tag {
    static constexpr int every_port = -1;
    int port;
    tag_t tag;
};

class bridge : virtual public pipeline
{
  public:
    struct shape {
        int input_size;  // of an item, in bytes
        int output_size; // likewise
        int ports;       // the most outputs
        // For a ring whose outputs can be retuned: the input items that it may always hold. See
        // backlog.h.
        int64_t least_backlog = 0;
    };

    static std::shared_ptr<bridge> of(const pipeline::sptr &pipeline);

    const shape &get_shape() const;
    void set_max_latency(double seconds) override;
    std::string failure() override;
    void record_failure(const std::string &message);

    std::atomic<bool> has_sink{false};
    std::atomic<bool> has_source{false};

    // The sink's side. push returns how many items it took, or WORK_DONE, after a short wait at
    // most. The offsets of `tags` count from `items`.
    void start_input(bool new_stream);
    int push(const void *items, int count, const std::vector<tag_t> &tags);
    void end_input();

    // The source's side, likewise.
    void start_output(int ports);
    int pull(const gr_vector_void_star &ports, int count, std::vector<port_tag> &tags);
    void end_output();
    void write_trace();

  protected:
    struct result {
        const char *data;
        int64_t items;
        int64_t port_stride; // in bytes
    };

    bridge(shape sizes, const pipeline_options &options);

    // For open_device; it may be null.
    const trace_file *trace() const;

    // The ring. An empty optional is a timeout.
    virtual int64_t slots() const = 0;
    virtual std::optional<ferry_slot> acquire(double timeout) = 0;
    virtual void submit(int64_t items) = 0;
    virtual std::optional<result> receive(double timeout) = 0;
    virtual void release() = 0;
    virtual void reset() = 0;
    virtual void connect_ports(int ports);

    // Once the input has ended and the ring is empty: submits one more slot, if there is any.
    virtual bool submit_ending();

    // The output item that gets the tags of an input item; it must not be complete without it.
    virtual uint64_t output_index(uint64_t input_index) const;

    // Adds to `tags` what the source is to emit for `due`, whose offsets rise.
    virtual void translate_tags(const std::vector<tag_t> &due, std::vector<port_tag> &tags);

    // Sends the slot that is being filled, and keeps more items out while the lock is held.
    thread::scoped_lock pause();
    thread::mutex d_mutex;

  private:
    using clock = std::chrono::steady_clock;

    void sleep_until(thread::scoped_lock &lock, clock::time_point time);
    void flush();
    bool flush_if_due();
    bool await_slot(thread::scoped_lock &lock);
    bool await_result();
    std::vector<tag_t> take_tags(int64_t items);

    const shape d_shape;
    const std::shared_ptr<trace_file> d_trace;

    // Guarded by d_mutex.
    thread::condition_variable d_changed;
    clock::duration d_max_latency{};
    std::optional<ferry_slot> d_slot; // being filled, and never empty
    int64_t d_capacity = 0;
    int64_t d_filled = 0;
    clock::time_point d_first_fill;
    backlog d_in_flight;
    uint64_t d_pushed = 0;
    std::multimap<uint64_t, tag_t> d_tags; // by output index
    bool d_input_ended = false;
    bool d_output_ended = false;
    std::string d_failure;

    // The source's own.
    std::optional<result> d_result;
    int64_t d_result_taken = 0;
    uint64_t d_pulled = 0;
};

} // namespace gr::ferry

#endif
