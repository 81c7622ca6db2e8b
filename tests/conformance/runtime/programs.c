/* Programs and the dialect. */
#include <stdlib.h>
#include <string.h>

#include "harness.h"

static ferry_status compile(test *t, const char *text, const char *defines, ferry_program **program)
{
    ferry_source source = {"mine.cl", text};
    return ferry_program_create(t->device,
                                &FERRY_INIT(ferry_program_options, .sources = &source,
                                            .source_count = 1, .defines = defines),
                                program);
}

enum {
    ITEMS = 32,
    GROUPS = 6,
    WORDS = ITEMS * GROUPS,
    RESULTS = 9
};

static const char exercise[] =
    "TABLE u32 offsets[2] = {BIAS, 2 * BIAS};\n"
    "KERNEL GROUP_SIZE(ITEMS) void exercise(GLOBAL const u32 *RESTRICT words, GLOBAL u32 "
    "*results,\n"
    "                                       GLOBAL u32 *totals, GLOBAL u32 *absent, float "
    "near_one)\n"
    "{\n"
    "    SHARED u32 staged[ITEMS];\n"
    "    i64 i = global_id(0) + group_id(1) * group_count(0) * local_size(0);\n"
    "    u32 a = words[i];\n"
    "    staged[local_id(0)] = a;\n"
    "    group_barrier();\n"
    "    u32 b = staged[ITEMS - 1 - local_id(0)];\n"
    "    GLOBAL u32 *out = results + 9 * i;\n"
    "    out[0] = bytes_sad(a, b, 5);\n"
    "    out[1] = bytes_dot(a, b, 7);\n"
    "    out[2] = bytes_distance(a, b);\n"
    "    out[3] = bytes_window(a, b, i % 4);\n"
    "    out[4] = count_ones(a);\n"
    "    out[5] = leading_zeros(a);\n"
    "    out[6] = offsets[i % 2] + (absent != 0);\n"
    "    float2 pair = make_float2(near_one, float_of_bits(0x3f801000u));\n"
    "    out[7] = bits_of_float(pair.x * near_one - pair.y);\n"
    "    out[8] = bits_of_float(fma(pair.x, near_one, -pair.y));\n"
    "    atomic_add_u32(&totals[0], a);\n"
    "    atomic_max_u32(&totals[1], a);\n"
    "}\n";

static void check_item(const uint32_t *words, int i, const uint32_t *got)
{
    uint32_t a = words[i];
    uint32_t b = words[i / ITEMS * ITEMS + ITEMS - 1 - i % ITEMS];
    /* (1 + 2^-12)^2 - (1 + 2^-11) is 0 if the product is rounded, and 2^-24 if it is fused. */
    uint32_t wanted[RESULTS] = {5, 7, [6] = 1000 * (1 + i % 2), [7] = 0, [8] = 0x33800000};
    for (int shift = 0; shift < 32; shift += 8) {
        int x = (int)(a >> shift & 255);
        int y = (int)(b >> shift & 255);
        wanted[0] += abs(x - y);
        wanted[1] += x * y;
        wanted[2] |= (uint32_t)abs(x - y) << shift;
    }
    wanted[3] = (uint32_t)(((uint64_t)b << 32 | a) >> 8 * (i % 4));
    wanted[4] = __builtin_popcount(a);
    wanted[5] = a ? __builtin_clz(a) : 32;
    for (int k = 0; k < RESULTS; k++)
        CHECK_THAT(got[k] == wanted[k], "result %d of item %d is %#x, not %#x", k, i, got[k],
                   wanted[k]);
}

KERNEL_TEST(runtime_program_dialect_means_the_same_on_every_device)
{
    uint32_t words[WORDS];
    uint32_t sum = 0;
    uint32_t largest = 0;
    for (int i = 0; i < WORDS; i++) {
        words[i] = (uint32_t)(rng_next(&t->rng) >> 32 >> (i % 3 ? 0 : i % 33));
        sum += words[i];
        largest = words[i] > largest ? words[i] : largest;
    }
    uint32_t results[WORDS][RESULTS];
    uint32_t totals[2];
    const int64_t sizes[] = {sizeof words, sizeof results, sizeof totals};
    ferry_buffer *buffers[3];
    for (int i = 0; i < 3; i++)
        CHECK_OK(ferry_buffer_create(t->device, sizes[i], &buffers[i]));
    ferry_program *program;
    ferry_queue *queue;
    CHECK_OK(compile(t, exercise, " ITEMS=32  BIAS=1000", &program));
    CHECK_OK(ferry_queue_create(t->device, &queue));
    CHECK_OK(ferry_buffer_write(buffers[0], 0, words, sizeof words));
    CHECK_OK(ferry_queue_fill(queue, buffers[2], 0, 0, sizeof totals));

    ferry_argument arguments[] = {FERRY_BUFFER(buffers[0]), FERRY_BUFFER(buffers[1]),
                                  FERRY_BUFFER(buffers[2]), FERRY_BUFFER(NULL),
                                  FERRY_VALUE(float, 1 + 0x1p-12F)};
    const ferry_launch launch =
        FERRY_INIT(ferry_launch, .kernel = "exercise", .groups = {3, 2}, .group_size = {ITEMS},
                   .arguments = arguments, .argument_count = 5);
    CHECK_OK(ferry_program_launch(program, queue, &launch));
    CHECK_OK(ferry_queue_finish(queue));
    CHECK_OK(ferry_buffer_read(buffers[1], 0, results, sizeof results));
    CHECK_OK(ferry_buffer_read(buffers[2], 0, totals, sizeof totals));
    for (int i = 0; i < WORDS; i++)
        check_item(words, i, results[i]);
    CHECK(totals[0] == sum && totals[1] == largest);

    ferry_launch bad = launch;
    bad.kernel = "exorcise";
    CHECK_FAILS(ferry_program_launch(program, queue, &bad), FERRY_ERROR_ARGUMENT, "exorcise");
    bad = launch;
    bad.argument_count = 4;
    CHECK_FAILS(ferry_program_launch(program, queue, &bad), FERRY_ERROR_ARGUMENT, "takes 5");
    bad = launch;
    bad.group_size[0] = t->info.max_group_size + 1;
    CHECK_FAILS(ferry_program_launch(program, queue, &bad), FERRY_ERROR_LIMIT, "limit");
    arguments[4] = FERRY_VALUE(int16_t, 1);
    CHECK_FAILS(ferry_program_launch(program, queue, &launch), FERRY_ERROR_ARGUMENT, "argument 4");

    ferry_queue_destroy(queue);
    ferry_program_destroy(program);
    for (int i = 0; i < 3; i++)
        ferry_buffer_destroy(buffers[i]);
}

TEST(runtime_program_that_cannot_compile_says_why)
{
    ferry_program *program;
    ferry_status status =
        compile(t, "KERNEL void f(int x)\n{\n    misspelt = x;\n}\n", "", &program);
    if (t->info.runs_kernels) {
        CHECK_FAILS(status, FERRY_ERROR_COMPILE, "misspelt");
        const char *place = strstr(t->info.name, "cuda") ? "mine.cl(3)" : "mine.cl:3";
        CHECK_FAILS(status, FERRY_ERROR_COMPILE, place);
    } else {
        CHECK_FAILS(status, FERRY_ERROR_UNSUPPORTED, "runs no kernels");
    }
    CHECK(program == NULL);
}

KERNEL_TEST(runtime_program_and_its_device_may_close_while_a_launch_is_queued)
{
    test other = *t;
    ferry_program *program;
    ferry_queue *queue;
    ferry_buffer *buffer;
    CHECK_OK(ferry_device_create(t->info.name, &t->device_options, &other.device));
    CHECK_OK(compile(&other, "KERNEL void mark(GLOBAL u32 *word) { *word = 7; }", NULL, &program));
    CHECK_OK(ferry_queue_create(t->device, &queue));
    CHECK_OK(ferry_buffer_create(t->device, sizeof(uint32_t), &buffer));
    CHECK_OK(
        ferry_program_launch(program, queue,
                             &FERRY_INIT(ferry_launch, .kernel = "mark", .groups = {1},
                                         .arguments = &FERRY_BUFFER(buffer), .argument_count = 1)));
    ferry_program_destroy(program);
    ferry_device_destroy(other.device);

    uint32_t word = 0;
    CHECK_OK(ferry_buffer_read(buffer, 0, &word, sizeof word));
    CHECK(word == 7);
    ferry_buffer_destroy(buffer);
    ferry_queue_destroy(queue);
}
