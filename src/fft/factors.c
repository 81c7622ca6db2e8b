#include "fft/factors.h"

#include <inttypes.h>
#include <math.h>

#include "base/checked.h"
#include "base/memory.h"
#include "fft/cpu/fft.h"

ferry_status fy_fft_check_length(int64_t length)
{
    if (length < 1 || length > FY_FFT_MAX_LENGTH)
        return FY_FAIL(FERRY_ERROR_LIMIT, "an FFT has from 1 to %d points, not %" PRId64,
                       FY_FFT_MAX_LENGTH, length);
    return FERRY_OK;
}

bool fy_fft_factor(int64_t length, int largest_prime, fy_fft_radices *radices)
{
    radices->count = 0;

    /* The twos are shared evenly among the fewest passes. */
    int twos = __builtin_ctzll((uint64_t)length);
    length >>= twos;
    for (int passes = (twos + 3) / 4; passes > 0; passes--) {
        int share = (twos + passes - 1) / passes;
        radices->radix[radices->count++] = 1 << share;
        twos -= share;
    }

    for (int prime = 3; prime <= largest_prime; prime += 2) {
        for (; length % prime == 0; length /= prime)
            radices->radix[radices->count++] = prime;
    }
    return length == 1;
}

int64_t fy_fft_good_length(int64_t least)
{
    /* A power of two, times so small an odd number that the length fills whole vectors. */
    static const int64_t odd_parts[] = {1, 3, 5, 9, 15};
    int64_t best = INT64_MAX;
    for (int64_t i = 0; i < FY_COUNT(odd_parts); i++) {
        int64_t length = i == 0 ? 1 : 8 * odd_parts[i];
        while (length < least)
            length *= 2;
        best = fy_min(best, length);
    }
    return best;
}

int64_t fy_fft_split(int64_t length)
{
    int64_t height = (int64_t)sqrt((double)length);
    while (length % height != 0)
        height--;
    return height;
}

void fy_fft_root(int64_t power, int64_t length, fy_fft_direction direction, float *root)
{
    double angle = 2 * M_PI * (double)(power % length) / (double)length;
    root[0] = (float)cos(angle);
    root[1] = (float)(direction * sin(angle));
}

float *fy_fft_split_twiddles(int64_t height, int64_t width, fy_fft_direction direction)
{
    float *twiddles = fy_alloc(2 * height * width, sizeof *twiddles);
    if (!twiddles)
        return NULL;
    for (int64_t row = 0; row < height; row++) {
        for (int64_t column = 0; column < width; column++) {
            float *twiddle = twiddles + 2 * (row * width + column);
            fy_fft_root(row * column, height * width, direction, twiddle);
        }
    }
    return twiddles;
}

/* On the baseline, so that the table is the same on every device and instruction set. */
static ferry_status transform_once(float *points, int64_t length)
{
    fy_fft *plan;
    FY_TRY(fy_fft_create(length, FY_FFT_FORWARD, FY_ISA_BASELINE, &plan));
    float *scratch = fy_alloc(fy_fft_scratch_floats(plan), sizeof *scratch);
    ferry_status status = scratch ? FERRY_OK : FERRY_ERROR_MEMORY;
    if (scratch) {
        fy_fft_view view = {points, length, 1};
        fy_fft_run(plan, view, view, 1, scratch);
    }
    fy_free(scratch);
    fy_fft_destroy(plan);
    return status;
}

ferry_status fy_fft_chirp_init(fy_fft_chirp *chirp, int64_t length, fy_fft_direction direction)
{
    int64_t padded = fy_fft_good_length(2 * length - 1);
    chirp->padded = padded;
    chirp->chirp = fy_alloc(2 * length, sizeof(float));
    chirp->response = fy_alloc_zeroed(2 * padded, sizeof(float));
    if (!chirp->chirp || !chirp->response)
        return FERRY_ERROR_MEMORY;

    for (int64_t n = 0; n < length; n++) {
        float *root = chirp->chirp + 2 * n;
        fy_fft_root(n * n, 2 * length, direction, root);
        float *ahead = chirp->response + 2 * n;
        float *behind = chirp->response + 2 * ((padded - n) % padded);
        ahead[0] = behind[0] = root[0] / (float)padded;
        ahead[1] = behind[1] = -root[1] / (float)padded;
    }
    return transform_once(chirp->response, padded);
}

void fy_fft_chirp_free(fy_fft_chirp *chirp)
{
    fy_free(chirp->chirp);
    fy_free(chirp->response);
}
