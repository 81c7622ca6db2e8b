// SPDX-License-Identifier: GPL-3.0-or-later
#include "bridge.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace gr::ferry
{

namespace
{

// The scheduler notices a finished neighbour only between calls of work(), and cannot interrupt a
// wait for the device.
constexpr std::chrono::milliseconds longest_wait{100};

constexpr double longest_latency = 3600;

template <typename Duration> double seconds(Duration duration)
{
    return std::max(0.0, std::chrono::duration<double>(duration).count());
}

} // namespace

bridge::bridge(shape sizes, const pipeline_options &options)
    : d_shape(sizes), d_trace(trace_file::of(options.trace)), d_in_flight(sizes.least_backlog)
{
    bridge::set_max_latency(options.max_latency);
}

const trace_file *bridge::trace() const
{
    return d_trace.get();
}

void bridge::write_trace()
{
    if (d_trace)
        d_trace->write();
}

std::shared_ptr<bridge> bridge::of(const pipeline::sptr &pipeline)
{
    auto found = std::dynamic_pointer_cast<bridge>(pipeline);
    if (!found)
        throw std::invalid_argument("pipeline must be a channelizer_pipeline or a kernel_pipeline");
    return found;
}

const bridge::shape &bridge::get_shape() const
{
    return d_shape;
}

void bridge::set_max_latency(double seconds)
{
    if (!(seconds >= 0 && seconds <= longest_latency))
        throw std::invalid_argument("max_latency must be from 0 to 3600 seconds");
    const thread::scoped_lock lock(d_mutex);
    d_max_latency =
        std::chrono::duration_cast<clock::duration>(std::chrono::duration<double>(seconds));
    d_changed.notify_all();
}

std::string bridge::failure()
{
    const thread::scoped_lock lock(d_mutex);
    return d_failure;
}

void bridge::record_failure(const std::string &message)
{
    const thread::scoped_lock lock(d_mutex);
    if (d_failure.empty())
        d_failure = message;
}

void bridge::connect_ports(int /*ports*/)
{
}

bool bridge::submit_ending()
{
    return false;
}

uint64_t bridge::output_index(uint64_t input_index) const
{
    return input_index;
}

void bridge::translate_tags(const std::vector<tag_t> &due, std::vector<port_tag> &tags)
{
    for (const tag_t &tag : due)
        tags.push_back({port_tag::every_port, tag});
}

// Or until a change. stop() and lock() interrupt this at once, with an exception that the scheduler
// expects, so no caller may have taken or given items yet.
void bridge::sleep_until(thread::scoped_lock &lock, clock::time_point time)
{
    const auto span = std::chrono::ceil<std::chrono::microseconds>(time - clock::now());
    d_changed.timed_wait(lock, boost::posix_time::microseconds(span.count()));
}

void bridge::flush()
{
    if (!d_slot)
        return;
    d_slot.reset();
    submit(d_filled);
    d_in_flight.add_slot(d_filled);
    d_changed.notify_all();
}

bool bridge::flush_if_due()
{
    const bool due = d_slot && clock::now() - d_first_fill >= d_max_latency;
    if (due)
        flush();
    return due;
}

thread::scoped_lock bridge::pause()
{
    thread::scoped_lock lock(d_mutex);
    flush();
    return lock;
}

// No block's work() runs until every block has started, so the source's state is safe to touch.
void bridge::start_input(bool new_stream)
{
    const thread::scoped_lock lock(d_mutex);
    d_input_ended = false;
    if (!new_stream)
        return;
    d_slot.reset();
    d_result.reset();
    d_tags.clear();
    d_in_flight.clear();
    d_pushed = 0;
    d_pulled = 0;
    reset();
}

bool bridge::await_slot(thread::scoped_lock &lock)
{
    auto is_full = [&] { return d_in_flight.slots() == slots() || d_in_flight.is_full(); };
    if (is_full())
        sleep_until(lock, clock::now() + longest_wait);
    if (is_full())
        return false;
    lock.unlock();
    const std::optional<ferry_slot> slot = acquire(seconds(longest_wait));
    lock.lock();
    d_slot = slot;
    if (slot)
        d_capacity = std::min(slot->bytes / d_shape.input_size, d_in_flight.slot_limit());
    d_filled = 0;
    d_first_fill = clock::now();
    d_changed.notify_all();
    return slot.has_value();
}

int bridge::push(const void *items, int count, const std::vector<tag_t> &tags)
{
    thread::scoped_lock lock(d_mutex);
    if (d_output_ended)
        return block::WORK_DONE;
    if (!d_slot && !await_slot(lock))
        return 0;

    const int64_t size = d_shape.input_size;
    const int64_t taken = std::min<int64_t>(count, d_capacity - d_filled);
    std::memcpy(static_cast<char *>(d_slot->data) + d_filled * size, items, taken * size);
    for (const tag_t &tag : tags)
        if (tag.offset < static_cast<uint64_t>(taken))
            d_tags.emplace(output_index(d_pushed + tag.offset), tag);
    d_filled += taken;
    d_pushed += taken;

    if (d_filled == d_capacity)
        flush();
    flush_if_due();
    return static_cast<int>(taken);
}

void bridge::end_input()
{
    const thread::scoped_lock lock(d_mutex);
    d_input_ended = true;
    d_changed.notify_all();
    flush();
}

void bridge::start_output(int ports)
{
    const thread::scoped_lock lock(d_mutex);
    d_output_ended = false;
    connect_ports(ports);
}

// The sink does not run while its input is silent, so this thread keeps the latency's clock.
// Returns false at the end of the stream.
bool bridge::await_result()
{
    const clock::time_point limit = clock::now() + longest_wait;
    auto wake_time = [&] { return d_slot ? std::min(limit, d_first_fill + d_max_latency) : limit; };

    thread::scoped_lock lock(d_mutex);
    while (!flush_if_due() && d_in_flight.slots() == 0) {
        if (d_input_ended) {
            if (!submit_ending())
                return false;
            d_in_flight.add_slot(0);
            break;
        }
        if (clock::now() >= limit)
            return true;
        sleep_until(lock, wake_time());
    }
    const double timeout = seconds(wake_time() - clock::now());
    lock.unlock();
    d_result = receive(timeout);
    d_result_taken = 0;
    return true;
}

std::vector<tag_t> bridge::take_tags(int64_t items)
{
    const thread::scoped_lock lock(d_mutex);
    std::vector<tag_t> due;
    const auto end = d_tags.lower_bound(d_pulled + items);
    for (auto entry = d_tags.begin(); entry != end; entry = d_tags.erase(entry)) {
        due.push_back(entry->second);
        due.back().offset = entry->first - d_pulled;
    }
    return due;
}

int bridge::pull(const gr_vector_void_star &ports, int count, std::vector<port_tag> &tags)
{
    if (!d_result && !await_result())
        return block::WORK_DONE;
    if (!d_result)
        return 0;

    const result ready = *d_result;
    const int64_t size = d_shape.output_size;
    const int64_t given = std::min<int64_t>(count, ready.items - d_result_taken);
    if (given > 0) {
        for (size_t port = 0; port < ports.size(); port++)
            std::memcpy(ports[port], ready.data + port * ready.port_stride + d_result_taken * size,
                        given * size);
        translate_tags(take_tags(given), tags);
    }
    d_result_taken += given;
    d_pulled += given;

    if (d_result_taken == ready.items) {
        d_result.reset();
        release();
        const thread::scoped_lock lock(d_mutex);
        d_in_flight.remove_slot(d_max_latency);
        d_changed.notify_all();
    }
    return static_cast<int>(given);
}

void bridge::end_output()
{
    const thread::scoped_lock lock(d_mutex);
    d_output_ended = true;
    d_changed.notify_all();
}

} // namespace gr::ferry
