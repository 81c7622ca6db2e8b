#include "fft/gpu/rows.h"

#include <stdio.h>

#include "base/memory.h"

#define LARGEST_RADIX 32
#define LARGEST_ODD_PART 13

/* With one pass an item has a whole row, and longer rows would leave too few items. */
#define LARGEST_LONE_RADIX 16

static bool is_radix(int64_t radix)
{
    return radix <= LARGEST_RADIX && radix / (radix & -radix) <= LARGEST_ODD_PART;
}

/* Finds the split whose largest radix, the first, is the smallest. */
static bool split(int64_t points, int passes, int64_t *radix)
{
    for (int64_t a = 1; a <= (passes == 1 ? LARGEST_LONE_RADIX : LARGEST_RADIX); a++) {
        for (int64_t b = passes == 3 ? a : 1; b >= 1; b--) {
            int64_t c = points / (a * b);
            bool ordered = passes == 1 ? c == 1 : c <= a;
            if (a * b * c == points && ordered && is_radix(a) && is_radix(b) && is_radix(c)) {
                radix[0] = a;
                radix[1] = b;
                radix[2] = c;
                return true;
            }
        }
    }
    return false;
}

bool fy_fft_rows_plan(int64_t points, fy_fft_rows *plan)
{
    int64_t *radix = plan->radix;
    if (!split(points, 1, radix) && !split(points, 2, radix) && !split(points, 3, radix))
        return false;
    int64_t part = radix[1] * radix[2];
    plan->stride = part == 1 ? points | 1 : radix[0] * (part | 1);
    snprintf(plan->defines, sizeof plan->defines, "RADIX_A=%d RADIX_B=%d RADIX_C=%d", (int)radix[0],
             (int)radix[1], (int)radix[2]);
    return true;
}

/* [legs][span] twiddles, for a pass over transforms of legs * span points. */
static void fill_pass(float *table, int64_t legs, int64_t span)
{
    for (int64_t i = 0; i < legs * span; i++)
        fy_fft_root(i / span * (i % span), legs * span, FY_FFT_FORWARD, table + 2 * i);
}

ferry_status fy_fft_rows_twiddles(ferry_device *device, const fy_fft_rows *plan,
                                  ferry_buffer **twiddles)
{
    int64_t part = plan->radix[1] * plan->radix[2];
    int64_t points = plan->radix[0] * part;
    float *table = fy_alloc(2 * (points + part), sizeof *table);
    if (table) {
        fill_pass(table, plan->radix[0], part);
        fill_pass(table + 2 * points, plan->radix[1], plan->radix[2]);
    }
    return fy_fft_table_upload(device, table, points + part, twiddles);
}
