// SPDX-License-Identifier: GPL-3.0-or-later
// The polyphase channelizer.
#ifndef GR_FERRY_CHANNELIZER_H
#define GR_FERRY_CHANNELIZER_H

#include <ferry/array.h>
#include <gnuradio/ferry/pipeline.h>

#include <vector>

namespace gr::ferry
{

struct channelizer_options {
    int numchans = 0;
    std::vector<float> taps;    // if empty, they are designed for `atten`
    double oversample_rate = 1; // numchans / D, for any whole D from 1 to numchans
    double atten = 100;
    ferry_type format = FERRY_CF32; // an input item is one sample of this type, complex or real
    bool vector = false;            // one port of frames, in place of a port for each channel
    std::vector<int> select;        // the channels that are put out; if empty, all
    double samp_rate = 0;           // corrects rx_freq tags until an rx_rate tag comes
    pipeline_options pipeline;
    ferry_type output_format = FERRY_CF32; // or FERRY_CI16 or FERRY_CI8
    double gain = 1;
    double offset = 0;       // moves every channel up by this many spacings
    bool keep_edges = false; // design taps that are flat past the channels' edges
    bool flush = false;      // when the input ends, put out the frames that the filter still holds
};

// Changes apply to exactly the samples that the sink has not yet consumed.
class GR_FERRY_API channelizer_pipeline : virtual public pipeline
{
  public:
    using sptr = std::shared_ptr<channelizer_pipeline>;
    static sptr make(const channelizer_options &options);

    virtual void set_taps(const std::vector<float> &taps) = 0;

    // As the stock block gives them: a row for each branch, padded with zeros.
    virtual std::vector<std::vector<float>> taps() = 0;

    // Output i becomes channel map[i]. Outputs past the end of the map stay as they are.
    virtual void set_channel_map(const std::vector<int> &map) = 0;
    virtual std::vector<int> channel_map() = 0;

    // The device that it runs on, and why.
    virtual std::string choice() = 0;

    // Moves tags later by `delay` times numchans input samples, as the stock block does.
    virtual void declare_sample_delay(unsigned delay) = 0;

    // How many values have not fitted the output format in this run.
    virtual int64_t clipped() = 0;
};

// That pipeline as one block.
class GR_FERRY_API channelizer : public pipeline_block
{
  public:
    using sptr = std::shared_ptr<channelizer>;
    static sptr make(const channelizer_options &options);
    explicit channelizer(const channelizer_pipeline::sptr &pipeline);

    static std::vector<float> create_taps(int numchans, double atten = 100);

    void set_taps(const std::vector<float> &taps);
    std::vector<std::vector<float>> taps();
    void set_channel_map(const std::vector<int> &map);
    std::vector<int> channel_map();
    std::string choice();
    void declare_sample_delay(unsigned delay);
    int64_t clipped();

  private:
    channelizer_pipeline::sptr d_channelizer;
};

// The same, with the arguments of filter.pfb.channelizer_ccf.
class GR_FERRY_API channelizer_ccf : public channelizer
{
  public:
    using sptr = std::shared_ptr<channelizer_ccf>;
    static sptr make(int numchans, const std::vector<float> &taps = {}, double oversample_rate = 1,
                     double atten = 100, double samp_rate = 0,
                     const pipeline_options &options = {});
    using channelizer::channelizer;
};

} // namespace gr::ferry

#endif
