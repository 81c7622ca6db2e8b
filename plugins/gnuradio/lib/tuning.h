// SPDX-License-Identifier: GPL-3.0-or-later
// Turns the input's rx_rate and rx_freq tags into each channel's own.
#ifndef GR_FERRY_TUNING_H
#define GR_FERRY_TUNING_H

#include "bridge.h"

namespace gr::ferry
{

// The tag's value, if it has this key and is a real number.
std::optional<double> number_under(const char *key, const tag_t &tag);

struct channel_grid {
    int channels;
    int decimation;
    double offset; // in spacings
    bool real;     // then no channel lies below the centre
};

class tuning
{
  public:
    tuning(channel_grid grid, bool vector, double rate);

    // Forgets what tags have said.
    void reset();

    // The channels of the frames that follow. Outputs that change are tagged again.
    void follow(const int64_t *select, int64_t outputs);

    // As bridge::translate_tags.
    void translate(const std::vector<tag_t> &due, std::vector<port_tag> &tags);

  private:
    bool absorb(const tag_t &tag, std::vector<port_tag> &tags);
    void announce(uint64_t offset, std::vector<port_tag> &tags);

    const channel_grid d_grid;
    const bool d_vector;
    const double d_initial_rate;
    double d_rate;
    std::optional<tag_t> d_center; // the latest rx_freq tag
    std::vector<int64_t> d_select;
    bool d_remapped = false;
    bool d_warned = false;
};

} // namespace gr::ferry

#endif
