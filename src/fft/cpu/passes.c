#include "fft/cpu/passes.h"

#include "base/memory.h"

static fy_fft_twiddle twiddle_of(int64_t power, int64_t length, fy_fft_direction direction)
{
    float root[2];
    fy_fft_root(power, length, direction, root);
    return (fy_fft_twiddle){{root[0], root[0]}, {-root[1], root[1]}};
}

static void plan_passes(fy_fft_passes *passes)
{
    fy_fft_twiddle *next = passes->twiddles;
    int64_t span = passes->length;
    for (int pass = 0; pass < passes->radices.count; pass++) {
        int radix = passes->radices.radix[pass];
        for (int power = 0; power < radix; power++)
            *next++ = twiddle_of(power, radix, passes->direction);
        for (int64_t butterfly = 1; butterfly < span / radix; butterfly++) {
            for (int leg = 1; leg < radix; leg++)
                *next++ = twiddle_of(butterfly * leg, span, passes->direction);
        }
        span /= radix;
        passes->steps[pass] = span;
    }
}

static int64_t reverse_digits(const fy_fft_radices *radices, int64_t frequency)
{
    int64_t place = 0;
    for (int pass = 0; pass < radices->count; pass++) {
        place = place * radices->radix[pass] + frequency % radices->radix[pass];
        frequency /= radices->radix[pass];
    }
    return place;
}

ferry_status fy_fft_passes_init(fy_fft_passes *passes, int64_t length, fy_fft_direction direction)
{
    passes->length = length;
    passes->direction = direction;
    fy_fft_factor(length, FY_FFT_LARGEST_RADIX, &passes->radices);

    /* A pass has span - span / radix + 1 twiddles, and that sum telescopes. */
    passes->twiddles = fy_alloc(length + passes->radices.count, sizeof *passes->twiddles);
    passes->place = fy_alloc(length, sizeof *passes->place);
    if (!passes->twiddles || !passes->place)
        return FERRY_ERROR_MEMORY;

    plan_passes(passes);
    for (int64_t frequency = 0; frequency < length; frequency++)
        passes->place[frequency] = (int32_t)reverse_digits(&passes->radices, frequency);
    return FERRY_OK;
}

void fy_fft_passes_free(fy_fft_passes *passes)
{
    fy_free(passes->twiddles);
    fy_free(passes->place);
}
