// SPDX-License-Identifier: GPL-3.0-or-later
// The tuner: an output for each channel, at its own frequency, bandwidth and rate.
#ifndef GR_FERRY_TUNER_H
#define GR_FERRY_TUNER_H

#include <ferry/tuner.h>
#include <gnuradio/block.h>
#include <gnuradio/ferry/pipeline.h>

#include <optional>
#include <vector>

namespace gr::ferry
{

// What an output carries. With no channel it is idle, and puts out nothing until it is given one.
using port_channel = std::optional<ferry_tuner_channel>;

struct tuner_options {
    double samp_rate = 0;
    std::vector<port_channel> channels; // one for each output
    double atten = 80;
    std::string device = "auto";
    ferry_type format = FERRY_CF32; // an input item is one sample of this type, complex or real
    ferry_type output_format = FERRY_CF32; // or FERRY_CI16 or FERRY_CI8
    double gain = 1;
    bool flush = false; // when the input ends, put out what the filters still hold
    int64_t threads = 0;
    std::string trace; // as in pipeline_options
};

// Changes apply from the next input item, and leave no gap in the other outputs. They may also come
// as dicts on the message port "command": a `port`, and any of `offset`, `bandwidth` and `rate`. A
// bandwidth of 0 makes the port idle.
class GR_FERRY_API tuner : virtual public block
{
  public:
    using sptr = std::shared_ptr<tuner>;
    static sptr make(const tuner_options &options);

    virtual void set_channel(int port, const port_channel &channel) = 0;

    // Sets those that differ. Outputs past the end of the list become idle.
    virtual void set_channels(const std::vector<port_channel> &channels) = 0;
    virtual std::vector<port_channel> channels() = 0;

    // In seconds; 0 for an idle output.
    virtual double delay(int port) = 0;

    // How many outputs have not fitted the output format.
    virtual int64_t clipped() = 0;

    // The device that it runs on, and why.
    virtual std::string choice() = 0;
};

} // namespace gr::ferry

#endif
