/* Builds transforms of any length from the passes of passes.h. */
#include "fft/cpu/fft.h"

#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "fft/cpu/passes.h"

/* Short transforms go several at a time, to share the cost of each pass. */
#define GROUP_POINTS 512

enum method {
    DIRECT,
    FOLDED,
    BLUESTEIN,
};

struct fy_fft {
    const struct fy_fft_kernels *kernels;
    enum method method;
    int64_t length;
    int64_t group; /* transforms at a time */
    int64_t scratch_floats;

    fy_fft_passes passes; /* DIRECT and FOLDED */
    float *twiddles;      /* FOLDED */
    fy_fft_chirp chirp;   /* BLUESTEIN */
    fy_fft *forward;
    fy_fft *inverse;
};

static int64_t aligned_floats(int64_t points)
{
    return fy_round_up(2 * points, FY_ALIGNMENT / sizeof(float));
}

static fy_fft_view skip(fy_fft_view view, int64_t transforms)
{
    view.data += 2 * transforms * view.transform_stride;
    return view;
}

/* ---- Rows folded over the lanes, which need one transposition and little cache ---- */

static ferry_status plan_folded(fy_fft *plan, fy_fft_direction direction)
{
    int64_t lanes = plan->kernels->lanes;
    plan->method = FOLDED;
    plan->group = fy_ceil_div(GROUP_POINTS, plan->length);
    plan->scratch_floats = aligned_floats(plan->group * plan->length);
    FY_TRY(fy_fft_passes_init(&plan->passes, plan->length / lanes, direction));
    plan->twiddles = fy_fft_split_twiddles(lanes, plan->length / lanes, direction);
    return plan->twiddles ? FERRY_OK : FERRY_ERROR_MEMORY;
}

/* ---- Bluestein's method; see fft.h ---- */

static ferry_status plan_bluestein(fy_fft *plan, fy_fft_direction direction, fy_isa isa)
{
    plan->method = BLUESTEIN;
    FY_TRY(fy_fft_chirp_init(&plan->chirp, plan->length, direction));
    int64_t padded = plan->chirp.padded;
    FY_TRY(fy_fft_create(padded, FY_FFT_FORWARD, isa, &plan->forward));
    FY_TRY(fy_fft_create(padded, FY_FFT_INVERSE, isa, &plan->inverse));
    plan->group = plan->forward->group;
    plan->scratch_floats = aligned_floats(plan->group * padded) + plan->forward->scratch_floats;
    return FERRY_OK;
}

static void chirp_in(const fy_fft *plan, const float *source, float *row)
{
    plan->kernels->multiply(source, plan->chirp.chirp, row, plan->length);
    memset(row + 2 * plan->length, 0, 2 * (plan->chirp.padded - plan->length) * sizeof *row);
}

static void run_bluestein(const fy_fft *plan, fy_fft_view source, fy_fft_view target, int64_t count,
                          float *scratch)
{
    int64_t padded = plan->chirp.padded;
    fy_fft_view rows = {scratch, padded, 1};
    float *inner_scratch = scratch + aligned_floats(plan->group * padded);

    for (int64_t i = 0; i < count; i++)
        chirp_in(plan, skip(source, i).data, skip(rows, i).data);
    fy_fft_run(plan->forward, rows, rows, count, inner_scratch);
    for (int64_t i = 0; i < count; i++) {
        float *row = skip(rows, i).data;
        plan->kernels->multiply(row, plan->chirp.response, row, padded);
    }
    fy_fft_run(plan->inverse, rows, rows, count, inner_scratch);
    for (int64_t i = 0; i < count; i++)
        plan->kernels->multiply(skip(rows, i).data, plan->chirp.chirp, skip(target, i).data,
                                plan->length);
}

/* ---- Plans ---- */

static ferry_status choose_method(fy_fft *plan, fy_fft_direction direction, fy_isa isa)
{
    fy_fft_radices radices;
    if (!fy_fft_factor(plan->length, FY_FFT_LARGEST_RADIX, &radices))
        return plan_bluestein(plan, direction, isa);
    int64_t lanes = plan->kernels->lanes;
    if (plan->length % lanes == 0 && plan->length >= lanes * lanes)
        return plan_folded(plan, direction);

    plan->method = DIRECT;
    plan->group = fy_round_up(fy_ceil_div(GROUP_POINTS, plan->length), lanes);
    plan->scratch_floats = 2 * plan->group * plan->length;
    return fy_fft_passes_init(&plan->passes, plan->length, direction);
}

ferry_status fy_fft_create(int64_t length, fy_fft_direction direction, fy_isa isa, fy_fft **plan)
{
    *plan = NULL;
    FY_TRY(fy_fft_check_length(length));
    fy_fft *made = fy_alloc_zeroed(1, sizeof *made);
    if (!made)
        return FERRY_ERROR_MEMORY;
    made->kernels = FY_ISA_PICK(fy_fft_kernels, isa);
    made->length = length;

    ferry_status status = choose_method(made, direction, isa);
    if (status == FERRY_OK)
        *plan = made;
    else
        fy_fft_destroy(made);
    return status;
}

void fy_fft_destroy(fy_fft *plan)
{
    if (!plan)
        return;
    fy_fft_passes_free(&plan->passes);
    fy_free(plan->twiddles);
    fy_fft_chirp_free(&plan->chirp);
    fy_fft_destroy(plan->forward);
    fy_fft_destroy(plan->inverse);
    fy_free(plan);
}

int64_t fy_fft_scratch_floats(const fy_fft *plan)
{
    return plan->scratch_floats;
}

void fy_fft_run(const fy_fft *plan, fy_fft_view source, fy_fft_view target, int64_t count,
                float *scratch)
{
    for (int64_t i = 0; i < count; i += plan->group) {
        int64_t group = fy_min(plan->group, count - i);
        if (plan->method == DIRECT)
            plan->kernels->transform(&plan->passes, skip(source, i), skip(target, i), group,
                                     scratch);
        else if (plan->method == FOLDED)
            plan->kernels->transform_folded(&plan->passes, plan->twiddles, skip(source, i),
                                            skip(target, i), group, scratch);
        else
            run_bluestein(plan, skip(source, i), skip(target, i), group, scratch);
    }
}

bool fy_fft_suits_columns(const fy_fft *plan)
{
    return plan->method == DIRECT;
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
