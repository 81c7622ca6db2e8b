// The blocks' work() is called directly, so the scheduler costs the peer nothing.
#include <gnuradio/filter/firdes.h>
#include <gnuradio/filter/freq_xlating_fir_filter.h>

#include <vector>

#include "peers.h"

namespace
{

constexpr int64_t samples = 1 << 20; // of the workload's, which would take minutes

struct filter_bank {
    const workload *load;
    std::vector<gr::filter::freq_xlating_fir_filter_ccf::sptr> filters;
    std::vector<std::vector<gr_complex>> outputs;
};

void run(void *state)
{
    auto &bank = *static_cast<filter_bank *>(state);
    for (size_t i = 0; i < bank.filters.size(); i++) {
        gr_vector_const_void_star in = {bank.load->samples.data};
        gr_vector_void_star out = {bank.outputs[i].data()};
        bank.filters[i]->work(static_cast<int>(bank.outputs[i].size()), in, out);
    }
}

bool check(void *state)
{
    run(state); // a block's first call only takes up its taps
    const auto &bank = *static_cast<filter_bank *>(state);
    for (size_t i = 0; i < bank.outputs.size(); i++) {
        if (!workload_check(bank.load, static_cast<int64_t>(i), samples,
                            reinterpret_cast<const float *>(bank.outputs[i].data()),
                            static_cast<int64_t>(bank.outputs[i].size())))
            return false;
    }
    return true;
}

} // namespace

contender filter_bank_start(const workload *load)
{
    auto *bank = new filter_bank{load, {}, {}};
    for (const ferry_tuner_channel &channel : load->channels) {
        // Half the gain is at the middle of the transition. The window's shape is Kaiser's for
        // the attenuation, which then sets the length.
        auto taps = gr::filter::firdes::low_pass(
            1, INPUT_RATE, 0.625 * channel.bandwidth, 0.25 * channel.bandwidth,
            gr::fft::window::WIN_KAISER, 0.1102 * (ATTENUATION - 8.7));
        auto decimation = static_cast<int>(INPUT_RATE / channel.rate);
        bank->filters.push_back(gr::filter::freq_xlating_fir_filter_ccf::make(
            decimation, taps, channel.offset, INPUT_RATE));
        bank->outputs.emplace_back(samples / decimation);
    }
    return {"GNU Radio freq_xlating_fir_filter_ccf", run, check, bank,
            static_cast<double>(samples) / static_cast<double>(load->samples.shape[0])};
}

void filter_bank_end(const contender *peer)
{
    delete static_cast<filter_bank *>(peer->state);
}
