/* A program that was built when a struct was shorter: each call gets structs that end at their last
 * required field, right before a page that cannot be touched. */
#include <sys/mman.h>
#include <unistd.h>

#include "support/unit.h"

static void *cut_short(const void *whole, size_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(pages != MAP_FAILED);
    assert_int_equal(mprotect(pages + page, page, PROT_NONE), 0);
    char *copy = memcpy(pages + page - bytes, whole, bytes);
    return memcpy(copy, &bytes, sizeof bytes);
}

/* As it was before `field` came. The second is for the library to fill in. */
#define BEFORE(type, field, ...) \
    ((type *)cut_short(&FERRY_INIT(type, __VA_ARGS__), offsetof(type, field)))
#define EMPTY_BEFORE(type, field) ((type *)cut_short(&FERRY_EMPTY(type), offsetof(type, field)))

static ferry_status pass_on(void *user, ferry_block *block)
{
    (void)user, (void)block;
    return FERRY_OK;
}

static void devices_traces_and_pipelines(void **state)
{
    (void)state;
    ferry_device *device;
    ferry_device_info *info = EMPTY_BEFORE(ferry_device_info, compute_units);
    assert_ok(ferry_device_list(0, info));
    assert_ok(ferry_device_create(
        "opencl", BEFORE(ferry_device_options, max_buffer_bytes, .threads = 3), &device));
    assert_ok(ferry_device_get_info(device, info));
    assert_int_equal(info->threads, 3);

    ferry_program *program;
    ferry_queue *queue;
    const ferry_source source = {"idle.cl", "KERNEL void idle(void) {}"};
    assert_ok(ferry_program_create(
        device, BEFORE(ferry_program_options, defines, .sources = &source, .source_count = 1),
        &program));
    assert_ok(ferry_queue_create(device, &queue));
    assert_ok(ferry_program_launch(
        program, queue, BEFORE(ferry_launch, group_size, .kernel = "idle", .groups = {1})));
    ferry_queue_destroy(queue);
    ferry_program_destroy(program);

    ferry_pipeline *pipeline;
    ferry_pipeline_counters *counters = EMPTY_BEFORE(ferry_pipeline_counters, uploaded);
    assert_ok(ferry_pipeline_create(device, BEFORE(ferry_pipeline_options, user, .stage = pass_on),
                                    &pipeline));
    assert_ok(ferry_pipeline_acquire(pipeline, 0, &(ferry_slot){0}));
    assert_ok(ferry_pipeline_submit(pipeline, 0, 0));
    assert_ok(ferry_pipeline_get_counters(pipeline, counters));
    assert_int_equal(counters->submitted, 1);
    ferry_pipeline_destroy(pipeline);
    ferry_device_destroy(device);

    ferry_trace *trace;
    assert_ok(ferry_trace_create(EMPTY_BEFORE(ferry_trace_options, max_spans), &trace));
    assert_ok(ferry_trace_get_counters(trace, EMPTY_BEFORE(ferry_trace_counters, upload_bytes)));
    ferry_trace_destroy(trace);
}

static void tiles(void **state)
{
    (void)state;
    uint8_t pixels[] = {1, 5, 3};
    ferry_array image = {.data = pixels, .type = FERRY_UINT8, .rank = 2, .shape = {1, 3}};
    ferry_tiles_query query = {
        .pixels = {.data = pixels, .type = FERRY_UINT8, .rank = 2, .shape = {1, 1}}};
    ferry_tiles_options *options =
        BEFORE(ferry_tiles_options, progress, .metric = FERRY_METRIC_SSD);
    ferry_image_set *set;
    ferry_matches *matches;
    uint32_t scores[3];
    assert_ok(ferry_image_set_create(NULL, EMPTY_BEFORE(ferry_image_set_options, workload), &set));
    assert_ok(ferry_image_set_get_choice(set, EMPTY_BEFORE(ferry_choice, reason)));
    assert_ok(ferry_image_set_add(set, &image));
    assert_ok(ferry_tiles_search(set, &query, 1, options, &matches));
    assert_int_equal(ferry_matches_count(matches), 1);
    assert_ok(ferry_tiles_scores(
        set, &query, 1, options,
        &(ferry_array){.data = scores, .type = FERRY_UINT32, .rank = 2, .shape = {1, 3}}));
    assert_int_equal(scores[1], 16);
    ferry_matches_destroy(matches);
    ferry_image_set_destroy(set);
}

static void channelizer(void **state)
{
    (void)state;
    int64_t taps;
    assert_ok(ferry_channelizer_design(
        BEFORE(ferry_channelizer_design_options, attenuation, .channels = 4), NULL, 0, &taps));
    ferry_channelizer *made;
    ferry_channelizer_info *info = EMPTY_BEFORE(ferry_channelizer_info, outputs);
    ferry_channelizer_result *result = EMPTY_BEFORE(ferry_channelizer_result, frames);
    assert_ok(ferry_channelizer_create(
        NULL, BEFORE(ferry_channelizer_options, decimation, .channels = 4), &made));
    assert_ok(ferry_channelizer_get_info(made, info));
    assert_int_equal(info->tap_count, taps);
    assert_ok(ferry_channelizer_acquire(made, 0, &(ferry_slot){0}));
    assert_ok(ferry_channelizer_submit(made, 0, 0));
    assert_ok(ferry_channelizer_receive(made, FERRY_FOREVER, result));
    assert_int_equal(result->outputs, 4);
    ferry_channelizer_destroy(made);
}

static void cells(void **state)
{
    (void)state;
    double corners[] = {0, 0, 0, 1, 0, 0, 0, 1, 0};
    ferry_array points = {.data = corners, .type = FERRY_FLOAT64, .rank = 2, .shape = {3, 3}};
    ferry_array list = {.data = (int[]){0, 1, 2}, .type = FERRY_INT32, .rank = 2, .shape = {1, 3}};
    ferry_locator *locator;
    assert_ok(ferry_locator_create(
        NULL, BEFORE(ferry_mesh, offsets, .points = points, .connectivity = list),
        EMPTY_BEFORE(ferry_locator_options, progress), &locator));
    ferry_locator_info *info = EMPTY_BEFORE(ferry_locator_info, points);
    assert_ok(ferry_locator_get_info(locator, info));
    assert_int_equal(info->cells, 1);

    int64_t answers[3];
    ferry_array each = {.data = answers, .type = FERRY_INT64, .rank = 1, .shape = {3}};
    assert_ok(ferry_locator_count(locator, FERRY_SHAPE_POINT, &points,
                                  EMPTY_BEFORE(ferry_find_options, margin), &each));
    assert_int_equal(answers[2], 1);
    assert_outcome(ferry_locator_locate(locator, &points,
                                        EMPTY_BEFORE(ferry_locate_options, tolerance),
                                        BEFORE(ferry_locations, parametric, .cells = each)),
                   FERRY_ERROR_UNSUPPORTED, "type");
    ferry_locator_destroy(locator);
}

static void plans(void **state)
{
    (void)state;
    ferry_workload *workload = BEFORE(ferry_workload, decimation, .job = FERRY_JOB_CHANNELIZER,
                                      .channels = 4, .samples = 100);
    assert_ok(ferry_workload_time(NULL, workload, 1, EMPTY_BEFORE(ferry_timing, first_seconds)));
    ferry_profile *profile;
    ferry_plan *plan;
    ferry_estimate *estimate = EMPTY_BEFORE(ferry_estimate, verdict);
    assert_ok(ferry_profile_measure(BEFORE(ferry_profile_options, job, .device = "cpu"), &profile));
    assert_ok(ferry_profile_get_device(profile, 0, EMPTY_BEFORE(ferry_device_profile, driver)));
    assert_ok(
        ferry_plan_create(profile, workload, EMPTY_BEFORE(ferry_plan_options, started), &plan));
    assert_ok(ferry_plan_get_estimate(plan, 0, estimate));
    assert_string_equal(estimate->device, "cpu");
    ferry_plan_destroy(plan);
    ferry_profile_destroy(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(devices_traces_and_pipelines),
        cmocka_unit_test(tiles),
        cmocka_unit_test(channelizer),
        cmocka_unit_test(cells),
        cmocka_unit_test(plans),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
