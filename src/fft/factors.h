/* The arithmetic of lengths and roots of unity, which the host's and the kernels' FFTs share.
 * Complex tables hold the real and then the imaginary part of each entry. */
#ifndef FY_FFT_FACTORS_H
#define FY_FFT_FACTORS_H

#include <ferry/base.h>

#define FY_FFT_MAX_LENGTH (1 << 20)
#define FY_FFT_MAX_PASSES 16

/* The sign of the exponent. */
typedef enum fy_fft_direction {
    FY_FFT_FORWARD = -1,
    FY_FFT_INVERSE = 1,
} fy_fft_direction;

typedef struct fy_fft_radices {
    int count;
    int radix[FY_FFT_MAX_PASSES]; /* 2, 4, 8, 16 or an odd prime */
} fy_fft_radices;

/* Fails unless it is from 1 to FY_FFT_MAX_LENGTH. */
ferry_status fy_fft_check_length(int64_t length);

/* False if `length` has a prime factor above `largest_prime`. */
bool fy_fft_factor(int64_t length, int largest_prime, fy_fft_radices *radices);

/* The first length from `least` on that is quick to transform. For callers that may pad. */
int64_t fy_fft_good_length(int64_t least);

/* The height at which `length` points make the squarest matrix that is no taller than wide. */
int64_t fy_fft_split(int64_t length);

/* Writes exp(direction * 2 pi j * power / length). */
void fy_fft_root(int64_t power, int64_t length, fy_fft_direction direction, float *root);

/* Writes the cos and -sin of 2 pi k / count, for each k below the count, to the last bit. */
void fy_fft_double_roots(int64_t count, double *roots);

/* A real signal of 2 * `points` values may be transformed as that many complex ones, to Z. With
 * Y = conj(Z[points - k]), its own spectrum is then (Z[k] + Y) / 2 + (Z[k] - Y) * w[k]. This gives
 * w, from 0 to `points` inclusive; NULL without memory. */
float *fy_fft_unfolding_twiddles(int64_t points);

/* The [height][width] twiddles between the two halves of a split transform; NULL without memory. */
float *fy_fft_split_twiddles(int64_t height, int64_t width, fy_fft_direction direction);

#endif
