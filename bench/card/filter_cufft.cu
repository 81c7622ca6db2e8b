// The channelizer as a CUDA programmer would write it: one kernel that decodes and filters, and
// then cuFFT. Samples and frames stay on the card. It prints as ../race.c does.
//
//     nvcc -O3 -arch=native filter_cufft.cu -lcufft && ./a.out [--small]
#include <cufft.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

constexpr int TAPS_PER_BRANCH = 16;
constexpr int RUN = 64; // frames that a thread filters, so that it reads few samples twice
constexpr int BLOCK = 256;
constexpr int ROUNDS = 7;

#define REQUIRE(call) require(static_cast<int>(call), #call)

static void require(int status, const char *call)
{
    if (status != 0) {
        std::fprintf(stderr, "%s failed with %d\n", call, status);
        std::exit(1);
    }
}

// out[f][b] is the sum over t of taps[t][b] * samples[f + t][b]. A thread keeps one branch's taps
// and its latest samples in registers, and neighbouring threads take neighbouring branches.
__host__ __device__ static void filter_run(size_t thread, const short2 *__restrict__ samples,
                                           const float *__restrict__ taps, float2 *__restrict__ out,
                                           size_t channels)
{
    size_t branch = thread % channels;
    size_t first = thread / channels * RUN * channels + branch;
    float own[TAPS_PER_BRANCH];
    float2 latest[TAPS_PER_BRANCH];
#pragma unroll
    for (int t = 0; t < TAPS_PER_BRANCH; t++)
        own[t] = taps[t * channels + branch];
#pragma unroll
    for (int row = 0; row < RUN + TAPS_PER_BRANCH - 1; row++) {
        short2 sample = samples[first + row * channels];
        latest[row % TAPS_PER_BRANCH] = make_float2(sample.x, sample.y);
        int frame = row - (TAPS_PER_BRANCH - 1);
        if (frame < 0)
            continue;
        float2 sum = make_float2(0, 0);
#pragma unroll
        for (int t = 0; t < TAPS_PER_BRANCH; t++) {
            sum.x += own[t] * latest[(frame + t) % TAPS_PER_BRANCH].x;
            sum.y += own[t] * latest[(frame + t) % TAPS_PER_BRANCH].y;
        }
        out[first + frame * channels] = sum;
    }
}

__global__ static void filter(const short2 *samples, const float *taps, float2 *out,
                              size_t channels)
{
    filter_run(static_cast<size_t>(blockIdx.x) * BLOCK + threadIdx.x, samples, taps, out, channels);
}

template <class T> static T *upload(const std::vector<T> &host)
{
    T *resident;
    REQUIRE(cudaMalloc(&resident, host.size() * sizeof(T)));
    REQUIRE(cudaMemcpy(resident, host.data(), host.size() * sizeof(T), cudaMemcpyDefault));
    return resident;
}

// One channel of the frame whose first sample is `samples`, by its definition.
static std::complex<double> reference(const short2 *samples, const std::vector<float> &taps,
                                      size_t channels, size_t channel)
{
    std::complex<double> sum;
    for (size_t m = 0; m < taps.size(); m++) {
        double turns = static_cast<double>(channel * m % channels) / static_cast<double>(channels);
        sum += std::complex<double>(samples[m].x, samples[m].y) * static_cast<double>(taps[m]) *
               std::polar(1.0, -2 * M_PI * turns);
    }
    return sum;
}

static void measure(const std::vector<short2> &samples, const short2 *resident, size_t count,
                    size_t channels)
{
    std::vector<float> taps(TAPS_PER_BRANCH * channels);
    for (size_t m = 0; m < taps.size(); m++)
        taps[m] = static_cast<float>(std::sin(M_PI * (m + 0.5) / taps.size()) / 32768 / channels);
    float *resident_taps = upload(taps);
    float2 *frames;
    cufftHandle plan;
    REQUIRE(cudaMalloc(&frames, count * sizeof *frames));
    REQUIRE(cufftPlan1d(&plan, static_cast<int>(channels), CUFFT_C2C,
                        static_cast<int>(count / channels)));

    std::vector<double> times;
    for (int round = 0; round <= ROUNDS; round++) {
        auto start = std::chrono::steady_clock::now();
        filter<<<count / RUN / BLOCK, BLOCK>>>(resident, resident_taps, frames, channels);
        REQUIRE(cudaGetLastError());
        REQUIRE(cufftExecC2C(plan, frames, frames, CUFFT_FORWARD));
        REQUIRE(cudaDeviceSynchronize());
        std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
        times.push_back(taken.count());
    }

    std::complex<float> got;
    size_t last = count - channels;
    REQUIRE(cudaMemcpy(&got, frames + last + 5, sizeof got, cudaMemcpyDefault));
    std::complex<double> wanted = reference(&samples[last], taps, channels, 5);
    require(!(std::abs(std::complex<double>(got) - wanted) < 1e-5), "the check of a frame");

    std::sort(times.begin() + 1, times.end());
    std::printf("channelizer %zu channels ci16 resident\n  %-34s %10.3f ms\n", channels,
                "a filter and cuFFT", times[1 + ROUNDS / 2]);
    REQUIRE(cufftDestroy(plan));
    REQUIRE(cudaFree(frames));
    REQUIRE(cudaFree(resident_taps));
}

int main(int argc, char **)
{
    size_t count = argc > 1 ? RUN * 4096 : 1 << 26;
    std::vector<short2> samples(count + TAPS_PER_BRANCH * 4096);
    std::minstd_rand random;
    for (short2 &sample : samples)
        sample = make_short2(static_cast<short>(random()), static_cast<short>(random()));
    short2 *resident = upload(samples);
    for (size_t channels : {64, 1024, 4096})
        measure(samples, resident, count, channels);
    REQUIRE(cudaFree(resident));
}
