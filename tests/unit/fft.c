/* The inner FFT against the DFT in double, at the lengths and strides that no job's own tests
 * need reach. Kernels run on "opencl". */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <complex.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "device/buffer.h"
#include "fft/cpu/fft.h"
#include "fft/gpu/fft.h"
#include "support/random.h"

#define PROBES 40 /* frequencies of each transform */

typedef struct batch {
    int64_t length;
    int64_t count;
    fy_fft_direction direction;
    int64_t row_stride;       /* of the source */
    int64_t transform_stride; /* of the result */
    int64_t point_stride;
    int64_t points; /* in each array, with the gaps */
    float complex *source;
    float complex *result; /* starts as a copy of the source */
} batch;

static batch batch_create(int64_t length, int64_t count, fy_fft_direction direction, bool columns)
{
    batch made = {
        .length = length,
        .count = count,
        .direction = direction,
        .row_stride = length + 1,
        .transform_stride = columns ? 1 : length + 1,
        .point_stride = columns ? count + 1 : 1,
        .points = (length + 1) * (count + 1),
    };
    made.source = test_malloc((size_t)made.points * sizeof *made.source);
    made.result = test_malloc((size_t)made.points * sizeof *made.result);
    rng generator = {(uint64_t)length};
    for (int64_t i = 0; i < 2 * made.points; i++)
        ((float *)made.source)[i] = (float)rng_uniform(&generator, -1, 1);
    memcpy(made.result, made.source, (size_t)made.points * sizeof *made.source);
    return made;
}

static void check_and_free(batch *given)
{
    int64_t length = given->length;
    double complex *roots = test_malloc((size_t)length * sizeof *roots);
    for (int64_t n = 0; n < length; n++)
        roots[n] = cexp(given->direction * 2 * M_PI * I * (double)n / (double)length);

    for (int64_t i = 0; i < given->count; i++) {
        int64_t first = i * given->transform_stride;
        for (int64_t k = length - 1; k >= 0; k -= length / PROBES | 1) {
            double complex wanted = 0;
            for (int64_t n = 0; n < length; n++)
                wanted += given->source[i * given->row_stride + n] * roots[n * k % length];
            double error = cabs(given->result[first + k * given->point_stride] - wanted);
            if (!(error <= 2e-6 * sqrt((double)length)))
                fail_msg("length %d, transform %d, point %d is off by %g", (int)length, (int)i,
                         (int)k, error);
        }
    }
    test_free(roots);
    test_free(given->source);
    test_free(given->result);
}

/* Variants run through both directions, two counts, and rows in place or columns apart. */
static void check_host(fy_isa isa, int64_t length, int variant)
{
    fy_fft_direction direction = variant & 1 ? FY_FFT_INVERSE : FY_FFT_FORWARD;
    int64_t count = length > 1000 ? 2 : variant & 2 ? 11 : 8;
    fy_fft *plan;
    assert_int_equal(fy_fft_create(length, direction, isa, &plan), FERRY_OK);
    bool columns = variant & 4 && fy_fft_suits_columns(plan);
    batch given = batch_create(length, count, direction, columns);
    float *scratch = fy_alloc(fy_fft_scratch_floats(plan), sizeof *scratch);
    assert_non_null(scratch);
    fy_fft_view source = {(float *)(columns ? given.source : given.result), given.row_stride, 1};
    fy_fft_view target = {(float *)given.result, given.transform_stride, given.point_stride};
    fy_fft_run(plan, source, target, count, scratch);
    check_and_free(&given);
    fy_free(scratch);
    fy_fft_destroy(plan);
}

static void host_matches_the_dft(void **state)
{
    (void)state;
    static const int64_t every_way[] = {1, 6, 64, 67, 120};
    static const int64_t long_ones[] = {2048, 3721, 4099, 19683, 30030};
    for (int64_t index = 0; ferry_isa_list(index); index++) {
        fy_isa isa;
        assert_int_equal(fy_isa_choose(ferry_isa_list(index), &isa), FERRY_OK);
        for (int length = 1; length <= 200; length++)
            check_host(isa, length, length + length / 8 + (int)index);
        for (int variant = 0; variant < 8 * 5; variant++)
            check_host(isa, every_way[variant / 8], variant);
        for (int i = 0; i < 5; i++)
            check_host(isa, long_ones[i], i + (int)index);
    }
}

static void check_kernels(ferry_device *device, ferry_queue *queue, int64_t length)
{
    fy_fft_gpu *plan;
    assert_int_equal(fy_fft_gpu_create(device, length, &plan), FERRY_OK);
    batch given = batch_create(length, 11, FY_FFT_FORWARD, false);
    int64_t bytes = given.points * (int64_t)sizeof *given.source;
    fy_fft_gpu_view view = {.transform_stride = given.row_stride};
    assert_int_equal(fy_buffer_create_from(device, given.source, bytes, &view.buffer), FERRY_OK);
    assert_int_equal(fy_fft_gpu_run(plan, queue, view, view, given.count), FERRY_OK);
    assert_int_equal(ferry_queue_finish(queue), FERRY_OK);
    assert_int_equal(ferry_buffer_read(view.buffer, 0, given.result, bytes), FERRY_OK);
    check_and_free(&given);
    ferry_buffer_destroy(view.buffer);
    fy_fft_gpu_destroy(plan);
}

/* One tile's length serves alone, as both halves of a split, and for both kinds of Bluestein's. */
static void kernels_match_the_dft(void **state)
{
    (void)state;
    ferry_device *device;
    ferry_queue *queue;
    if (ferry_device_create("opencl", NULL, &device) != FERRY_OK)
        fail_msg("%s", ferry_last_error());
    assert_int_equal(ferry_queue_create(device, &queue), FERRY_OK);
    static const int64_t lengths[] = {128, 16384, 61, 8191};
    for (int i = 0; i < 4; i++)
        check_kernels(device, queue, lengths[i]);
    ferry_queue_destroy(queue);
    ferry_device_destroy(device);
}

static void good_lengths_are_never_much_longer(void **state)
{
    (void)state;
    for (int64_t least = 1; least < 200000; least += least / 50 + 1) {
        int64_t length = fy_fft_good_length(least);
        fy_fft_radices radices;
        assert_true(fy_fft_factor(length, 5, &radices));
        assert_in_range(length, least, least < 64 ? 2 * least : least + least / 4);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(host_matches_the_dft),
        cmocka_unit_test(kernels_match_the_dft),
        cmocka_unit_test(good_lengths_are_never_much_longer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
