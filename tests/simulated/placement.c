/* Profiles, plans and "auto", on a machine whose true figures are known. */
#include <ftw.h>
#include <stdio.h>

#include "simulated/machine.h"
#include "support/unit.h"

static const machine_settings ordinary = {
    .start = 0.3,
    .compile = 0.08,
    .copy_latency = 10e-6,
    .upload_rate = 10e9,
    .download_rate = 5e9,
    .launch_latency = 5e-6,
    .item_rate = 1e11,
    .host_rate = 1e9,
    .driver = "1",
};

/* 25 MB of images, which take the host 25 ms for a query. */
static const ferry_workload search = {sizeof search,  FERRY_JOB_TILES,    .type = FERRY_FLOAT32,
                                      .images = 2000, .height = 32,       .width = 32,
                                      .channels = 3,  .query_height = 10, .query_width = 10};

static const ferry_device_options one_thread = {sizeof one_thread, .threads = 1};
static char folder[32];

static int start_afresh(void **state)
{
    (void)state;
    machine = ordinary;
    machine_calls = (machine_counters){0};
    strcpy(folder, "/tmp/ferry-cache-XXXXXX");
    return mkdtemp(folder) ? setenv("FERRY_CACHE_DIR", folder, 1) : -1;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    return remove(path);
}

static int clean_up(void **state)
{
    (void)state;
    return nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static ferry_profile *measure(void)
{
    ferry_profile *profile;
    assert_ok(ferry_profile_measure(
        &FERRY_INIT(ferry_profile_options, .device_options = &one_thread, .job = FERRY_JOB_TILES),
        &profile));
    return profile;
}

static ferry_device_profile measure_link(void)
{
    ferry_profile *profile = measure();
    ferry_device_profile link = FERRY_EMPTY(ferry_device_profile);
    assert_ok(ferry_profile_get_device(profile, 1, &link));
    ferry_profile_destroy(profile);
    return link;
}

/* For "sim:0". */
static ferry_estimate estimate(const ferry_workload *workload)
{
    ferry_profile *profile = measure();
    ferry_plan *plan;
    ferry_estimate result = FERRY_EMPTY(ferry_estimate);
    assert_ok(ferry_plan_create(profile, workload, NULL, &plan));
    assert_ok(ferry_plan_get_estimate(plan, 1, &result));
    ferry_plan_destroy(plan);
    ferry_profile_destroy(profile);
    return result;
}

static ferry_workload with_calls(ferry_workload workload, int64_t calls)
{
    workload.calls = calls;
    return workload;
}

/* What an image set on "auto" reports. */
static ferry_choice choose(ferry_workload workload)
{
    ferry_device *device;
    ferry_image_set *set;
    ferry_choice choice = FERRY_EMPTY(ferry_choice);
    ferry_device_info info = FERRY_EMPTY(ferry_device_info);
    assert_ok(ferry_device_create("auto", &one_thread, &device));
    assert_ok(ferry_image_set_create(
        device, &FERRY_INIT(ferry_image_set_options, .workload = &workload), &set));
    assert_ok(ferry_image_set_get_choice(set, &choice));
    assert_ok(ferry_device_get_info(ferry_image_set_device(set), &info));
    assert_string_equal(info.name, choice.device);
    ferry_image_set_destroy(set);
    ferry_device_destroy(device);
    return choice;
}

static void assert_choice(ferry_workload workload, const char *device, const char *words)
{
    ferry_choice choice = choose(workload);
    if (strcmp(choice.device, device) != 0 || !strstr(choice.reason, words))
        fail_msg("it chose %s: %s", choice.device, choice.reason);
}

/* From opening the device to the end of the last call, with the kernels in the cache. */
static double run(const char *name, ferry_workload workload)
{
    ferry_timing timing = FERRY_EMPTY(ferry_timing);
    double start = 0;
    for (int rounds = 0; rounds < 2; rounds++) {
        ferry_device *device;
        start = clock_now();
        assert_ok(ferry_device_create(name, &one_thread, &device));
        assert_ok(ferry_workload_time(device, &workload, rounds * (workload.calls - 1), &timing));
        ferry_device_destroy(device);
    }
    return clock_now() - start;
}

static void a_profile_finds_the_devices_true_figures(void **state)
{
    (void)state;
    ferry_device_profile link = measure_link();
    assert_string_equal(link.name, "sim:0");
    assert_near(link.start_seconds, machine.start, 0.01);
    assert_near(link.launch_seconds, machine.launch_latency, 0.01);
    assert_near(link.copy_seconds, machine.copy_latency, 0.01);
    assert_near(link.pinned_upload_rate, machine.upload_rate, 0.01);
    assert_near(link.pinned_download_rate, machine.download_rate, 0.01);
    assert_near(link.pageable_upload_rate, machine.upload_rate, 0.1);
    assert_near(link.pageable_download_rate, machine.download_rate, 0.1);
    assert_between(link.copy_overlap, 0.99, 1);
    assert_between(link.compute_overlap, 0.99, 1);

    double programs = estimate(&search).compile_seconds / machine.compile;
    assert_between(programs, 0.99, 3.01);
}

static void a_profile_is_kept_until_the_driver_changes(void **state)
{
    (void)state;
    measure_link();
    machine.one_copy_engine = true;
    machine_calls.launches = 0;
    assert_between(measure_link().copy_overlap, 0.99, 1);
    assert_int_equal(machine_calls.launches, 0);
    machine.driver = "2";
    assert_between(measure_link().copy_overlap, 0, 0.01);
}

static void the_choice_flips_at_the_predicted_break_even_point(void **state)
{
    (void)state;
    const double host_rates[] = {0.3e9, 1e9, 4e9};
    for (int host = 0; host < 3; host++) {
        assert_int_equal(clean_up(state) | start_afresh(state), 0);
        machine.host_rate = host_rates[host];
        int64_t even = estimate(&search).break_even;
        assert_in_range(even, 2, 1000);

        ferry_workload before = with_calls(search, even - 1);
        ferry_workload after = with_calls(search, even);
        char words[64];
        snprintf(words, sizeof words, "sim:0 wins from the %d", (int)even);
        assert_choice(before, "cpu", words);
        assert_choice(after, "sim:0", words);
        assert_true(run("cpu", before) < run("sim", before));
        assert_true(run("sim", after) < run("cpu", after));
    }
}

static void a_plan_names_the_bottleneck_and_predicts_the_time(void **state)
{
    (void)state;
    assert_int_equal(estimate(&search).bottleneck, FERRY_BOTTLENECK_START);

    ferry_workload streamed = with_calls(search, 300);
    streamed.borrowed = true;
    ferry_estimate up = estimate(&streamed);
    assert_int_equal(up.bottleneck, FERRY_BOTTLENECK_UPLOAD);
    assert_near(run("auto", streamed), up.total_seconds, 0.05);

    ferry_workload mapped = with_calls(search, 500);
    mapped.maps = true;
    ferry_estimate down = estimate(&mapped);
    assert_int_equal(down.bottleneck, FERRY_BOTTLENECK_DOWNLOAD);
    assert_near(run("auto", mapped), down.total_seconds, 0.05);
}

static void auto_takes_the_plans_slots(void **state)
{
    (void)state;
    ferry_workload streamed = with_calls(search, 300);
    streamed.borrowed = true;
    ferry_estimate planned = estimate(&streamed);
    ferry_choice choice = choose(streamed);
    assert_true(planned.slot_bytes > 0 && planned.slots >= 2);
    assert_int_equal(choice.slot_bytes, planned.slot_bytes);
    assert_int_equal(choice.slots, planned.slots);
}

static void a_slow_link_never_wins(void **state)
{
    (void)state;
    machine.upload_rate = machine.host_rate / 2;
    ferry_workload streamed = with_calls(search, 1000000);
    streamed.borrowed = true;
    assert_int_equal(estimate(&streamed).break_even, 0);
    assert_choice(streamed, "cpu", "never wins: with its copies");
}

static void a_small_job_neither_loads_a_driver_nor_measures(void **state)
{
    (void)state;
    assert_choice(search, "cpu", "too little to repay");
    assert_choice(FERRY_EMPTY(ferry_workload), "cpu", "too little is known");
    assert_int_equal(machine_calls.listings, 0);
    assert_choice(with_calls(search, 200), "cpu", "too little to repay measuring");
    assert_int_equal(machine_calls.opens, 0);

    /* Nor does it once the machine is known. */
    measure_link();
    machine_calls = (machine_counters){0};
    assert_choice(search, "cpu", "cpu wins here");
    assert_int_equal(machine_calls.listings + machine_calls.opens, 0);
}

static void a_long_job_measures_for_itself(void **state)
{
    (void)state;
    assert_choice(with_calls(search, 100000), "sim:0", "wins from");
    assert_true(machine_calls.launches > 0);
}

static void a_processor_behind_a_driver_never_wins(void **state)
{
    (void)state;
    machine.is_processor = true;
    ferry_workload endless = with_calls(search, 100000);
    ferry_estimate planned = estimate(&endless);
    assert_true(planned.call_seconds < 1e-3 && !planned.wins);
    assert_choice(endless, "cpu", "no GPU");
}

static void a_card_that_has_gone_leaves_the_job_to_the_host(void **state)
{
    (void)state;
    measure_link();
    machine.absent = true;
    assert_choice(with_calls(search, 30), "cpu", "sim:0 would win, but");
    assert_choice(with_calls(search, 30), "cpu", "no GPU");
}

static void one_off_calls_start_the_card_once_together_they_repay_it(void **state)
{
    (void)state;
    ferry_workload one_off = search;
    one_off.borrowed = true;
    ferry_estimate cold = estimate(&one_off);
    double saving = 25e6 / machine.host_rate - cold.call_seconds;
    int64_t expected = (int64_t)(cold.start_seconds / saving) + 1;
    assert_in_range(expected, 10, 20);

    ferry_device *device;
    int64_t first_on_card = 0;
    assert_ok(ferry_device_create("auto", &one_thread, &device));
    for (int64_t call = 1; call <= 2 * expected; call++) {
        ferry_device *chosen;
        ferry_choice choice = FERRY_EMPTY(ferry_choice);
        assert_ok(ferry_device_choose(device, &one_off, &chosen, &choice));
        ferry_device_destroy(chosen);
        if (!first_on_card && strstr(choice.reason, "repays its start"))
            first_on_card = call;
        assert_string_equal(choice.device, first_on_card ? "sim:0" : "cpu");
    }
    ferry_device_destroy(device);
    assert_in_range(first_on_card, expected - 1, expected + 1);
}

/* Plans a warm call on the H100, and checks the plan against the call's time. */
static ferry_estimate check_warm_plan(const ferry_workload *workload, int64_t threads)
{
    machine = machine_h100;
    machine.item_rate = ordinary.item_rate;
    machine.host_rate = ordinary.host_rate;
    ferry_device_options options = FERRY_INIT(ferry_device_options, .threads = threads);
    ferry_profile *profile;
    ferry_plan *plan;
    ferry_device *device;
    ferry_estimate planned = FERRY_EMPTY(ferry_estimate);
    ferry_timing timing = FERRY_EMPTY(ferry_timing);
    assert_ok(ferry_profile_measure(
        &FERRY_INIT(ferry_profile_options, .device_options = &options, .job = FERRY_JOB_TILES),
        &profile));
    assert_ok(ferry_plan_create(profile, workload, &FERRY_INIT(ferry_plan_options, .started = true),
                                &plan));
    assert_ok(ferry_plan_get_estimate(plan, 1, &planned));
    assert_ok(ferry_device_create("sim", &options, &device));
    assert_ok(ferry_workload_time(device, workload, 3, &timing));
    assert_near(planned.total_seconds, timing.call_seconds, 0.15);
    ferry_device_destroy(device);
    ferry_plan_destroy(plan);
    ferry_profile_destroy(profile);
    return planned;
}

static void a_plan_counts_the_staging_of_what_is_not_pinned(void **state)
{
    (void)state;
    ferry_workload streamed = search;
    streamed.borrowed = true;
    streamed.images = 8000;
    for (int64_t threads = 1; threads <= 16; threads *= 16)
        assert_int_equal(check_warm_plan(&streamed, threads).bottleneck, FERRY_BOTTLENECK_HOST);

    ferry_workload mapped = streamed;
    mapped.maps = mapped.pinned_input = true;
    assert_int_equal(check_warm_plan(&mapped, 1).bottleneck, FERRY_BOTTLENECK_HOST);
    mapped.pinned_output = true;
    ferry_estimate planned = check_warm_plan(&mapped, 1);
    assert_true(planned.host_seconds == 0);
    assert_int_equal(planned.bottleneck, FERRY_BOTTLENECK_UPLOAD);
}

static void auto_takes_the_card_that_only_pinned_arrays_make_the_faster(void **state)
{
    (void)state;
    machine.copy_rate = machine.host_rate / 2;
    ferry_workload streamed = with_calls(search, 1000);
    streamed.borrowed = true;
    measure_link();
    assert_choice(streamed, "cpu", "never wins: with its copies");
    streamed.pinned_input = true;
    assert_choice(streamed, "sim:0", "wins from");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start_afresh, clean_up)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_profile_finds_the_devices_true_figures),
        TEST(a_profile_is_kept_until_the_driver_changes),
        TEST(the_choice_flips_at_the_predicted_break_even_point),
        TEST(a_plan_names_the_bottleneck_and_predicts_the_time),
        TEST(one_off_calls_start_the_card_once_together_they_repay_it),
        TEST(a_plan_counts_the_staging_of_what_is_not_pinned),
        TEST(auto_takes_the_card_that_only_pinned_arrays_make_the_faster),
        TEST(auto_takes_the_plans_slots),
        TEST(a_slow_link_never_wins),
        TEST(a_small_job_neither_loads_a_driver_nor_measures),
        TEST(a_long_job_measures_for_itself),
        TEST(a_processor_behind_a_driver_never_wins),
        TEST(a_card_that_has_gone_leaves_the_job_to_the_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
