/* The sizes of the channelizer's fused kernel, for more shapes and devices than can be compiled. */
#include "channelizer/gpu/fused.h"
#include "channelizer/options.h"
#include "support/unit.h"

enum {
    KB = 1024,
    H100_BYTES = 227 * KB,
};

typedef struct card {
    int64_t local_bytes;
    int64_t most_items;
} card;

/* Its `items` are 0 if the shape takes the general way. */
static fy_fused_form form_for(card limits, int64_t channels, int64_t step, fy_fused_case wanted)
{
    ferry_device device = {.info.max_launch_local_bytes = limits.local_bytes};
    fy_channelizer_gpu gpu = {.device = &device, .step = step};
    ferry_channelizer_options options =
        FERRY_INIT(ferry_channelizer_options, .channels = channels, .decimation = channels / step,
                   .format = wanted.type);
    assert_ok(fy_channelizer_options_read(&options, &gpu.spec));
    fy_fused fused = {0};
    if (!fy_channelizer_fused_fits(&gpu, &fused.fft))
        return (fy_fused_form){0};
    assert_int_equal(fused.fft.radix[0] * fused.fft.radix[1] * fused.fft.radix[2],
                     fy_spec_points(&gpu.spec));
    return fy_channelizer_fused_plan(&fused, &gpu, wanted, limits.most_items);
}

/* The kernel is compiled to leave registers for this many groups; tests/kernels sees to it that it
 * then does not spill. */
static void an_h100_gets_the_forms_that_were_fastest_on_it(void **state)
{
    (void)state;
    static const struct {
        int64_t channels, items, groups, run, width, kilobytes;
    } fastest[] = {
        {16, 128, 6, 16, 1, 17},  {64, 128, 6, 16, 1, 18},  {256, 128, 4, 16, 2, 34},
        {1024, 256, 2, 8, 2, 66}, {4096, 256, 2, 3, 4, 97},
    };
    for (size_t i = 0; i < sizeof fastest / sizeof *fastest; i++) {
        int64_t channels = fastest[i].channels;
        fy_fused_case wanted = {.tap_count = 16 * channels, .type = FERRY_CI16};
        fy_fused_form form = form_for((card){H100_BYTES, 1024}, channels, 1, wanted);
        assert_int_equal(form.items, fastest[i].items);
        assert_int_equal(form.groups, fastest[i].groups);
        assert_int_equal(form.run, fastest[i].run);
        assert_int_equal(form.width, fastest[i].width);
        assert_int_equal((form.lanes * form.stride * 8 + KB - 1) / KB, fastest[i].kilobytes);
    }
}

static void powers_of_two_and_small_smooth_sizes_are_fused(void **state)
{
    (void)state;
    static const int64_t smooth[] = {10, 12, 20, 48, 50, 96, 100, 120, 200, 400, 800, 1000};
    fy_fused_case wanted = {.tap_count = 1, .type = FERRY_CF32};
    for (int64_t step = 1; step <= 2; step++) {
        for (int64_t channels = 2; channels <= 4096; channels *= 2) {
            assert_true(form_for((card){H100_BYTES, 1024}, channels, step, wanted).items > 0);
            assert_true(channels * step > 1024 ||
                        form_for((card){32 * KB, 32}, channels, step, wanted).items > 0);
        }
        for (size_t i = 0; i < sizeof smooth / sizeof *smooth; i++)
            assert_true(form_for((card){H100_BYTES, 1024}, smooth[i], step, wanted).items > 0);
    }
    assert_int_equal(form_for((card){H100_BYTES, 1024}, 67, 1, wanted).items, 0);
}

static void check_form(card limits, int64_t channels, int64_t step, fy_fused_case wanted)
{
    fy_fused_form form = form_for(limits, channels, step, wanted);
    if (form.items == 0)
        return;
    assert_between(form.items, 1, limits.most_items);
    assert_between(form.groups * form.lanes * form.stride * 8, 1, limits.local_bytes);
    assert_between(form.groups * form.items, 1, 1024);
    assert_true(form.run >= 2 && form.lanes % (form.run * step) == 0);
    assert_int_equal(channels / step % form.width, 0);
}

static void every_form_fits_its_device(void **state)
{
    (void)state;
    static const card cards[] = {
        {9000, 1}, {32 * KB, 32}, {48 * KB, 256}, {64 * KB, 1024}, {H100_BYTES, 1024}};
    static const ferry_type types[] = {FERRY_CF32, FERRY_CI8, FERRY_INT16};
    for (int64_t channels = 1; channels <= 8192; channels += 1 + channels / 1024) {
        for (int64_t step = 1; step <= 8; step++) {
            for (int i = 0; i < 15 && channels % step == 0; i++) {
                fy_fused_case wanted = {(1 + 3 * i) * channels, types[i % 3], i % 2, false};
                check_form(cards[i % 5], channels, step, wanted);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_h100_gets_the_forms_that_were_fastest_on_it),
        cmocka_unit_test(powers_of_two_and_small_smooth_sizes_are_fused),
        cmocka_unit_test(every_form_fits_its_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
