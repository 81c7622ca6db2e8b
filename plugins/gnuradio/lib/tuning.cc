// SPDX-License-Identifier: GPL-3.0-or-later
#include "tuning.h"

#include <ferry/channelizer.h>

#include <gnuradio/logger.h>

#include <algorithm>
#include <utility>

namespace gr::ferry
{

std::optional<double> number_under(const char *key, const tag_t &tag)
{
    if (!pmt::is_symbol(tag.key) || pmt::symbol_to_string(tag.key) != key)
        return std::nullopt;
    if (pmt::is_uint64(tag.value))
        return static_cast<double>(pmt::to_uint64(tag.value));
    if (pmt::is_real(tag.value) || pmt::is_integer(tag.value))
        return pmt::to_double(tag.value);
    return std::nullopt;
}

tuning::tuning(channel_grid grid, bool vector, double rate)
    : d_grid(grid), d_vector(vector), d_initial_rate(rate), d_rate(rate)
{
}

void tuning::reset()
{
    d_rate = d_initial_rate;
    d_center.reset();
}

void tuning::follow(const int64_t *select, int64_t outputs)
{
    if (std::equal(select, select + outputs, d_select.begin(), d_select.end()))
        return;
    d_select.assign(select, select + outputs);
    d_remapped = true;
}

// Returns whether the tag moves the channels.
bool tuning::absorb(const tag_t &tag, std::vector<port_tag> &tags)
{
    if (const auto center = number_under("rx_freq", tag)) {
        d_center = tag;
        d_center->value = pmt::from_double(*center);
        return true;
    }
    tags.push_back({port_tag::every_port, tag});
    const auto rate = number_under("rx_rate", tag);
    if (!rate)
        return false;
    tags.back().tag.value = pmt::from_double(*rate / d_grid.decimation);
    return std::exchange(d_rate, *rate) != *rate;
}

void tuning::announce(uint64_t offset, std::vector<port_tag> &tags)
{
    if (!d_center)
        return;
    if (!(d_rate > 0)) {
        if (!std::exchange(d_warned, true))
            logger("ferry_channelizer")
                .warn("rx_freq is held back until an rx_rate tag comes; "
                      "set samp_rate if none will");
        return;
    }

    std::vector<double> frequencies;
    for (const int64_t channel : d_select) {
        const int64_t place =
            d_grid.real ? channel : ferry_channel_offset(d_grid.channels, channel);
        const double spacings = static_cast<double>(place) + d_grid.offset;
        frequencies.push_back(pmt::to_double(d_center->value) +
                              spacings * d_rate / d_grid.channels);
    }
    tag_t tag = *d_center;
    tag.offset = offset;
    for (size_t port = 0; port < (d_vector ? 1 : frequencies.size()); port++) {
        tag.value = d_vector ? pmt::init_f64vector(frequencies.size(), frequencies)
                             : pmt::from_double(frequencies[port]);
        tags.push_back({static_cast<int>(port), tag});
    }
}

// A frame's frequencies are announced after all of its tags, as rx_rate may follow rx_freq.
void tuning::translate(const std::vector<tag_t> &due, std::vector<port_tag> &tags)
{
    uint64_t offset = 0;
    bool moved = std::exchange(d_remapped, false);
    for (const tag_t &tag : due) {
        if (tag.offset != offset && std::exchange(moved, false))
            announce(offset, tags);
        offset = tag.offset;
        moved |= absorb(tag, tags);
    }
    if (moved)
        announce(offset, tags);
}

} // namespace gr::ferry
