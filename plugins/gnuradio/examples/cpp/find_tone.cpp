// SPDX-License-Identifier: GPL-3.0-or-later
// Splits a tone at a quarter of the rate into 8 channels. It comes out of channel 2.
#include <gnuradio/blocks/vector_sink.h>
#include <gnuradio/blocks/vector_source.h>
#include <gnuradio/ferry/channelizer.h>
#include <gnuradio/top_block.h>

#include <cstdio>

int main()
{
    std::vector<gr_complex> tone(8000, 1);
    for (size_t i = 1; i < tone.size(); i++)
        tone[i] = tone[i - 1] * gr_complex(0, 1);

    gr::ferry::channelizer_options options;
    options.numchans = 8;
    options.vector = true;
    const auto channelizer = gr::ferry::channelizer::make(options);
    const auto frames = gr::blocks::vector_sink_c::make(8);
    const auto graph = gr::make_top_block("find_tone");
    graph->connect(gr::blocks::vector_source_c::make(tone), 0, channelizer, 0);
    graph->connect(channelizer, 0, frames, 0);
    graph->run();

    const std::vector<gr_complex> values = frames->data();
    for (size_t i = values.size() - 8; i < values.size(); i++)
        std::printf("%.2f%c", std::abs(values[i]), i + 1 < values.size() ? ' ' : '\n');
}
