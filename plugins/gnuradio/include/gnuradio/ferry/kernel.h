// SPDX-License-Identifier: GPL-3.0-or-later
// The user's own kernel, in Ferry's dialect, run over a stream:
//
//     KERNEL void name(GLOBAL const IN *in, GLOBAL OUT *out, i64 count, i64 position,
//                      GLOBAL const float *parameters)
//
// Work-item i < count writes out[i]. Its own input is in[history + i], which is item position + i
// of the stream; the `history` items before in[history] are the ones that came before it.
#ifndef GR_FERRY_KERNEL_H
#define GR_FERRY_KERNEL_H

#include <gnuradio/ferry/pipeline.h>

#include <vector>

namespace gr::ferry
{

struct kernel_options {
    std::string path;
    std::string name;
    int input_size = sizeof(gr_complex); // of an item, in bytes
    int output_size = sizeof(gr_complex);
    int history = 0;     // also defined for the kernel, as HISTORY
    std::string defines; // "NAME" or "NAME=VALUE", separated by spaces
    std::vector<float> parameters;
    pipeline_options pipeline; // "auto" is the first GPU, else any device that runs kernels
};

class GR_FERRY_API kernel_pipeline : virtual public pipeline
{
  public:
    using sptr = std::shared_ptr<kernel_pipeline>;
    static sptr make(const kernel_options &options);
};

// That pipeline as one block.
class GR_FERRY_API kernel : public pipeline_block
{
  public:
    using sptr = std::shared_ptr<kernel>;
    static sptr make(const kernel_options &options);
    using pipeline_block::pipeline_block;
};

} // namespace gr::ferry

#endif
