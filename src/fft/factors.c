#include "fft/factors.h"

#include <inttypes.h>
#include <math.h>

#include "base/checked.h"
#include "base/memory.h"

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

float *fy_fft_unfolding_twiddles(int64_t points)
{
    float *twiddles = fy_alloc(2 * (points + 1), sizeof *twiddles);
    for (int64_t k = 0; twiddles && k <= points; k++) {
        float root[2];
        fy_fft_root(k, 2 * points, FY_FFT_FORWARD, root);
        twiddles[2 * k] = root[1] / 2;
        twiddles[2 * k + 1] = -root[0] / 2;
    }
    return twiddles;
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

void fy_fft_double_roots(int64_t count, double *roots)
{
    for (int64_t k = 0; k < count; k++) {
        long double angle = 2 * M_PIl * (long double)k / (long double)count;
        roots[2 * k] = (double)cosl(angle);
        roots[2 * k + 1] = (double)-sinl(angle);
    }
}
