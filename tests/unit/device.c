/* Opening devices, the kernel cache, and what is left of both after a fork. */
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "device/cache.h"
#include "support/unit.h"

static char folder[] = "/tmp/ferry-cache-XXXXXX";

static void bad_names_and_absent_devices_say_why(void **state)
{
    (void)state;
    ferry_device *device;
    const char *const bad[] = {"gpu",     "opencl:", "opencl:x",
                               "cuda:-1", "cpu ",    "opencl:99999999999"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_outcome(ferry_device_create(bad[i], NULL, &device), FERRY_ERROR_ARGUMENT, bad[i]);
    assert_outcome(ferry_device_create("opencl:99", NULL, &device), FERRY_ERROR_UNAVAILABLE,
                   "numbered from 0");
    assert_outcome(ferry_device_create("cuda:99", NULL, &device), FERRY_ERROR_UNAVAILABLE,
                   "cuda:99");
    assert_outcome(
        ferry_device_create("cpu", &FERRY_INIT(ferry_device_options, .isa = "mmx"), &device),
        FERRY_ERROR_ARGUMENT, "mmx");
    assert_null(device);
}

static void environment_chooses_the_default_device_and_instruction_set(void **state)
{
    (void)state;
    setenv("FERRY_DEVICE", "opencl", 1);
    setenv("FERRY_ISA", "baseline", 1);
    ferry_device *device;
    ferry_device_info info = FERRY_EMPTY(ferry_device_info);
    assert_ok(ferry_device_create(NULL, NULL, &device));
    assert_ok(ferry_device_get_info(device, &info));
    assert_string_equal(info.name, "opencl:0");
    assert_string_equal(info.isa, ferry_isa_list(0));
    ferry_device_destroy(device);
    unsetenv("FERRY_DEVICE");
    unsetenv("FERRY_ISA");
}

static const char *only_cache_file(void)
{
    static char path[128];
    snprintf(path, sizeof path, "%s/*", folder);
    glob_t found;
    assert_int_equal(glob(path, 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 1);
    snprintf(path, sizeof path, "%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

static void damaged_cache_entry_is_a_miss(void **state)
{
    (void)state;
    void *data;
    int64_t bytes;
    fy_cache_store("key", "binary", 6);
    assert_false(fy_cache_load("other key", &data, &bytes));
    assert_true(fy_cache_load("key", &data, &bytes));
    assert_int_equal(bytes, 6);
    assert_memory_equal(data, "binary", 6);
    fy_free(data);

    const char *path = only_cache_file();
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    for (long at = 0; at < status.st_size; at++) {
        fy_cache_store("key", "binary", 6);
        FILE *file = fopen(path, "r+b");
        fseek(file, at, SEEK_SET);
        int byte = fgetc(file);
        fseek(file, at, SEEK_SET);
        fputc(byte ^ 1, file);
        fclose(file);
        assert_false(fy_cache_load("key", &data, &bytes));
        assert_int_equal(truncate(path, at), 0);
        assert_false(fy_cache_load("key", &data, &bytes));
    }
    unlink(path);
}

/* Compiles one program on a new device. */
static void compile(void)
{
    ferry_source source = {"one.cl", "KERNEL void one(GLOBAL u32 *x) { x[0] = 1; }"};
    ferry_device *device;
    ferry_program *program;
    int64_t group_size;
    assert_ok(ferry_device_create("opencl", NULL, &device));
    assert_ok(ferry_program_create(
        device, &FERRY_INIT(ferry_program_options, .sources = &source, .source_count = 1),
        &program));
    assert_ok(ferry_program_max_group_size(program, "one", &group_size));
    ferry_program_destroy(program);
    ferry_device_destroy(device);
}

static void program_is_compiled_once_and_again_if_its_entry_is_damaged(void **state)
{
    (void)state;
    struct stat first;
    struct stat later;
    compile();
    assert_int_equal(stat(only_cache_file(), &first), 0);
    compile();
    assert_int_equal(stat(only_cache_file(), &later), 0);
    assert_int_equal(first.st_ino, later.st_ino); /* a store would have replaced the file */

    assert_int_equal(truncate(only_cache_file(), 100), 0);
    compile();
    assert_int_equal(stat(only_cache_file(), &later), 0);
    assert_true(later.st_size > 100);
    unlink(only_cache_file());

    setenv("FERRY_CACHE_DIR", "/dev/null/unwritable", 1);
    compile();
    setenv("FERRY_CACHE_DIR", folder, 1);
}

static ferry_status pass(void *user, ferry_block *block)
{
    (void)user, (void)block;
    return FERRY_OK;
}

static void child_of_a_fork_gets_an_error_or_the_cpu(void **state)
{
    (void)state;
    ferry_device *device;
    ferry_buffer *buffer;
    ferry_pipeline *pipeline;
    assert_ok(ferry_device_create("opencl", NULL, &device));
    assert_ok(ferry_buffer_create(device, 4, &buffer));
    assert_ok(ferry_pipeline_create(device, &FERRY_INIT(ferry_pipeline_options, .stage = pass),
                                    &pipeline));
    pid_t child = fork();
    if (child == 0) {
        alarm(HANG_SECONDS);
        ferry_slot slot;
        ferry_device *other;
        bool right = ferry_buffer_write(buffer, 0, "abcd", 4) == FERRY_ERROR_DEVICE &&
                     strstr(ferry_last_error(), "fork") &&
                     ferry_pipeline_acquire(pipeline, FERRY_FOREVER, &slot) < 0 &&
                     ferry_device_create("opencl", NULL, &other) == FERRY_ERROR_UNAVAILABLE &&
                     ferry_device_create("cpu", NULL, &other) == FERRY_OK;
        ferry_pipeline_destroy(pipeline);
        ferry_buffer_destroy(buffer);
        ferry_device_destroy(device);
        _exit(!right);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_ok(ferry_buffer_write(buffer, 0, "abcd", 4));
    ferry_pipeline_destroy(pipeline);
    ferry_buffer_destroy(buffer);
    ferry_device_destroy(device);
}

int main(void)
{
    if (!mkdtemp(folder))
        return 1;
    setenv("FERRY_CACHE_DIR", folder, 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_names_and_absent_devices_say_why),
        cmocka_unit_test(environment_chooses_the_default_device_and_instruction_set),
        cmocka_unit_test(damaged_cache_entry_is_a_miss),
        cmocka_unit_test(program_is_compiled_once_and_again_if_its_entry_is_damaged),
        cmocka_unit_test(child_of_a_fork_gets_an_error_or_the_cpu),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rmdir(folder);
    return failures;
}
