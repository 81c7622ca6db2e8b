/* Compiling for drivers that no test can run: their targets, their messages and their limits. */
#include "base/checked.h"
#include "device/cuda/cuda.h"
#include "device/program.h"
#include "device/program_text.h"
#include "support/unit.h"

static void a_jetsons_code_goes_to_that_jetson_alone(void **state)
{
    (void)state;
    /* What NVRTC 11.7 and 12.8 compile for. */
    static const int older[] = {35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87};
    static const int newer[] = {50, 52, 53, 60, 61, 62,  70,  72, 75,
                                80, 86, 87, 89, 90, 100, 101, 120};
    static const struct {
        int version;
        int card;
        int architecture;
        bool emits_ptx;
    } cases[] = {
        {117, 86, 86, false},   {117, 87, 87, false},  {117, 89, 86, false},
        {117, 90, 86, true},    {117, 88, 86, true},   {117, 101, 86, true},
        {128, 53, 53, false},   {128, 90, 90, false},  {128, 101, 101, false},
        {128, 103, 100, false}, {128, 110, 100, true}, {128, 121, 120, false},
    };
    for (int i = 0; i < FY_COUNT(cases); i++) {
        fy_nvrtc nvrtc = {0};
        if (cases[i].version == 128)
            fy_nvrtc_choose_architecture(&nvrtc, newer, FY_COUNT(newer), cases[i].card);
        else
            fy_nvrtc_choose_architecture(&nvrtc, older, FY_COUNT(older), cases[i].card);
        assert_int_equal(nvrtc.architecture, cases[i].architecture);
        assert_int_equal(nvrtc.emits_ptx, cases[i].emits_ptx);
    }
}

static void a_place_in_the_whole_text_is_given_its_source_and_line(void **state)
{
    (void)state;
    static const char text[] = "// target\n#define A 1\n"
                               "#line 1 \"dialect.cl\"\none\ntwo\n"
                               "#line 1 \"my dir/mine.cl\"\none\r\n\r\nthree\n#line 40\nforty\n";
    static const char *const cases[][2] = {
        {"log: <kernel>:9:5: error: x\n<kernel>:5:1: note: y",
         "log: my dir/mine.cl:3:5: error: x\ndialect.cl:2:1: note: y"},
        {"input.cl:11:2: z", "my dir/mine.cl:40:2: z"},
        {"error: /tmp/a1.cl:7:1: z", "error: my dir/mine.cl:1:1: z"},
        {"<source>:2:9: z", "defines:2:9: z"},
        /* These are right already, or are not in the text. */
        {"my dir/mine.cl:3:5: z", NULL},
        {"my dir/mine.cl(3): error", NULL},
        {"opencl-c.h:9:1: note; <built-in>:4:1: z; a ? 1:2: <kernel>:", NULL},
    };
    for (int i = 0; i < FY_COUNT(cases); i++) {
        fy_set_message("%s", cases[i][0]);
        fy_program_name_places(text);
        assert_string_equal(ferry_last_error(), cases[i][cases[i][1] != NULL]);
    }
}

static int compilations;
static int limit_queries;

static ferry_status count_target(fy_context *context, char *text, size_t capacity)
{
    compilations++;
    return fy_opencl_backend.target(context, text, capacity);
}

/* A kernel whose limit falls as it is rebuilt, as one's may whose items then have more to do. */
static ferry_status falling_limit(fy_context *context, void *module, int64_t *limit)
{
    (void)context;
    (void)module;
    *limit = limit_queries++ == 0 ? 96 : 32;
    return FERRY_OK;
}

static void a_program_is_fitted_to_its_kernels_limit_once(void **state)
{
    (void)state;
    static const ferry_source source = {
        "fit.cl", "KERNEL GROUP_SIZE(GROUP) void f(GLOBAL u32 *out) { out[local_id(0)] = N; }"};
    ferry_device *device;
    assert_ok(ferry_device_create("opencl", NULL, &device));
    fy_backend backend = *device->backend;
    backend.target = count_target;
    backend.module_group_limit = falling_limit;
    device->backend = &backend;
    for (int round = 0; round < 2; round++) {
        int64_t group_size = 200;
        ferry_program *program;
        assert_ok(fy_program_fit(device, &source, 1, &group_size, &program, "N=%d", 7));
        assert_int_equal(group_size, 32);
        assert_int_equal(compilations, 3); /* for 200, 64 and 32 */
        assert_int_equal(limit_queries, 3);
        ferry_program_destroy(program);
    }
    device->backend = &fy_opencl_backend;
    ferry_device_destroy(device);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_jetsons_code_goes_to_that_jetson_alone),
        cmocka_unit_test(a_place_in_the_whole_text_is_given_its_source_and_line),
        cmocka_unit_test(a_program_is_fitted_to_its_kernels_limit_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
