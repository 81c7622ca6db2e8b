// SPDX-License-Identifier: GPL-3.0-or-later
// How many input items a ring may hold.
//
// Whatever is in the ring comes out before a change of channels does. Behind a slow consumer, such
// as a sound card, a full ring would be seconds of the old channel. So the limit follows the pace
// at which items have lately left: it is what leaves in a few times the latency. Where nothing
// downstream holds the flow back, each slot raises it, until it is no limit at all.
#ifndef GR_FERRY_BACKLOG_H
#define GR_FERRY_BACKLOG_H

#include <algorithm>
#include <chrono>
#include <cmath>
#include <deque>

namespace gr::ferry
{

class backlog
{
  public:
    using clock = std::chrono::steady_clock;

    // With 0 for `least`, there is never a limit.
    explicit backlog(int64_t least) : d_least(least)
    {
    }

    int64_t slots() const
    {
        return static_cast<int64_t>(d_slots.size());
    }

    bool is_full() const
    {
        return d_items >= limit();
    }

    // The most for one slot, so that another can fill while it is away.
    int64_t slot_limit() const
    {
        return limit() / 2;
    }

    void add_slot(int64_t items)
    {
        d_slots.push_back(items);
        d_items += items;
    }

    void remove_slot(clock::duration max_latency)
    {
        const clock::time_point now = clock::now();
        const std::chrono::duration<double> memory =
            memory_in_latencies * std::max(max_latency, shortest_latency);
        d_recent = d_recent * std::exp(-((now - d_last_removal) / memory)) +
                   static_cast<double>(d_slots.front());
        d_last_removal = now;
        d_items -= d_slots.front();
        d_slots.pop_front();
    }

    void clear()
    {
        *this = backlog(d_least);
    }

  private:
    static constexpr clock::duration shortest_latency = std::chrono::milliseconds(10);
    static constexpr int memory_in_latencies = 16;
    static constexpr double limit_in_latencies = 4;

    int64_t limit() const
    {
        const double paced = d_recent * limit_in_latencies / memory_in_latencies;
        return d_least == 0 ? INT64_MAX : d_least + static_cast<int64_t>(paced);
    }

    int64_t d_least;
    std::deque<int64_t> d_slots; // the items of each that is submitted and not yet released
    int64_t d_items = 0;
    double d_recent = 0; // the items that have left, each counting less as it ages
    clock::time_point d_last_removal;
};

} // namespace gr::ferry

#endif
