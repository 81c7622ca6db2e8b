/* The dialect's second set of words, each against its definition in plain C. */
#include <math.h>
#include <string.h>

#include "harness.h"

enum {
    LANES = 32,
    ITEMS = LANES, /* the most that every driver allows */
    GROUPS = 3,
    INPUTS = 10,
    RESULTS = 18
};

typedef uint32_t inputs[INPUTS];
typedef uint32_t results[RESULTS];

static const char words[] =
    "DEVICE_NOINLINE u32 high(u32 a, u32 b) { return multiply_high(a, b); }\n"
    "KERNEL GROUP_SIZE(32) void words(GLOBAL const u32 *RESTRICT inputs, GLOBAL u32 *results)\n"
    "{\n"
    "    MATRIX_TEAM(team, 32);\n"
    "    u32 in[10];\n"
    "    UNROLL_BY(10)\n"
    "    for (int i = 0; i < 10; i++)\n"
    "        in[i] = read_only(inputs + 10 * global_id(0) + i);\n"
    "    GLOBAL u32 *out = results + 18 * global_id(0);\n"
    "    out[0] = team_shuffle(team, in[0], in[1] % TEAM_SIZE);\n"
    "    out[1] = team_shuffle_xor(team, in[0], 13);\n"
    "    out[2] = team_ballot(team, in[0] & 4);\n"
    "    out[3] = team_sum_before(team, in[0]);\n"
    "    out[4] = team_sum(team, in[0]);\n"
    "    out[5] = team_min(team, in[0]);\n"
    "    out[6] = team_max(team, in[0]);\n"
    "    out[7] = team_or(team, 1u << in[0] % 32);\n"
    "    team_product(team, in + 6, in, in + 4);\n"
    "    NO_UNROLL\n"
    "    for (int i = 0; i < 4; i++)\n"
    "        out[8 + i] = in[6 + i];\n"
    "    out[12] = trailing_zeros(in[0] << team_lane() << 1);\n"
    "    out[13] = high(in[0], in[1]);\n"
    "    out[14] = round_to_i32((float)(i16)in[0] * 0.25f);\n"
    "    out[15] = 7;\n"
    "    out[16] = atomic_exchange_u32(out + 15, in[0] % 2);\n"
    "    out[17] = atomic_compare_exchange_u32(out + 15, 1, 9);\n"
    "}\n"
    "KERNEL GROUP_SIZE(32) void mirror(GLOBAL u32 *sums, u32 count, SHARED_AT_LAUNCH)\n"
    "{\n"
    "    SHARED u32 beside[64];\n"
    "    LOCAL u32 *room = shared_at_launch(u32);\n"
    "    beside[local_id(0)] = local_id(0);\n"
    "    for (u32 i = local_id(0); i < count; i += 32)\n"
    "        room[i] = i * i + group_id(0);\n"
    "    group_barrier();\n"
    "    u32 sum = beside[31 - local_id(0)];\n"
    "    for (u32 i = local_id(0); i < count; i += 32)\n"
    "        sum += room[count - 1 - i];\n"
    "    sums[global_id(0)] = sum;\n"
    "}\n";

static ferry_program *compile(test *t, const char *text, const char *defines)
{
    ferry_source source = {"words.cl", text};
    ferry_program *program;
    CHECK_OK(ferry_program_create(t->device,
                                  &FERRY_INIT(ferry_program_options, .sources = &source,
                                              .source_count = 1, .defines = defines),
                                  &program));
    return program;
}

static ferry_status run(test *t, ferry_program *program, const ferry_launch *launch)
{
    ferry_queue *queue;
    CHECK_OK(ferry_queue_create(t->device, &queue));
    ferry_status status = ferry_program_launch(program, queue, launch);
    if (status == FERRY_OK)
        status = ferry_queue_finish(queue);
    ferry_queue_destroy(queue);
    return status;
}

static void expect_of_team(const inputs *team, int lane, results wanted)
{
    wanted[0] = team[team[lane][1] % LANES][0];
    wanted[1] = team[lane ^ 13][0];
    wanted[5] = UINT32_MAX;
    for (int other = 0; other < LANES; other++) {
        uint32_t value = team[other][0];
        wanted[2] |= (uint32_t)((value & 4) != 0) << other;
        wanted[3] += other < lane ? value : 0;
        wanted[4] += value;
        wanted[5] = value < wanted[5] ? value : wanted[5];
        wanted[6] = value > wanted[6] ? value : wanted[6];
        wanted[7] |= 1U << value % 32;
    }
}

/* Gathers the two matrices as docs/kernels.md lays them out, and multiplies them. */
static void expect_product(const inputs *team, int lane, uint32_t wanted[4])
{
    uint8_t a[16][32];
    uint8_t b_transposed[8][32];
    for (size_t other = 0; other < LANES; other++) {
        size_t g = other / 4;
        size_t k = other % 4 * 4;
        for (size_t i = 0; i < 4; i++)
            memcpy(&a[g + i % 2 * 8][k + i / 2 * 16], &team[other][i], 4);
        for (size_t i = 0; i < 2; i++)
            memcpy(&b_transposed[g][k + 16 * i], &team[other][4 + i], 4);
    }
    for (int i = 0; i < 4; i++) {
        wanted[i] = team[lane][6 + i];
        for (int k = 0; k < 32; k++)
            wanted[i] += a[lane / 4 + i / 2 * 8][k] * b_transposed[lane % 4 * 2 + i % 2][k];
    }
}

static void check_lane(const inputs *team, int lane, const results got)
{
    results wanted = {0};
    expect_of_team(team, lane, wanted);
    expect_product(team, lane, wanted + 8);
    uint32_t first = team[lane][0];
    uint32_t shifted = first << lane << 1;
    wanted[12] = shifted ? __builtin_ctz(shifted) : 32;
    wanted[13] = (uint32_t)((uint64_t)first * team[lane][1] >> 32);
    wanted[14] = (uint32_t)lrint((int16_t)first * 0.25);
    wanted[15] = first % 2 * 9;
    wanted[16] = 7;
    wanted[17] = first % 2;
    for (int i = 0; i < RESULTS; i++)
        CHECK_THAT(got[i] == wanted[i], "result %d of lane %d is %#x, not %#x", i, lane, got[i],
                   wanted[i]);
}

TEST_WHERE(runtime_dialect_teams_and_products_mean_the_same_on_every_device,
           t->info.max_group_size >= ITEMS)
{
    inputs in[GROUPS * ITEMS];
    results got[GROUPS * ITEMS];
    for (int item = 0; item < GROUPS * ITEMS; item++)
        for (int i = 0; i < INPUTS; i++)
            in[item][i] = (uint32_t)rng_next(&t->rng) | (item < ITEMS && i > 1 ? UINT32_MAX : 0);
    ferry_buffer *from;
    ferry_buffer *to;
    CHECK_OK(ferry_buffer_create(t->device, sizeof in, &from));
    CHECK_OK(ferry_buffer_create(t->device, sizeof got, &to));
    CHECK_OK(ferry_buffer_write(from, 0, in, sizeof in));
    ferry_program *program = compile(t, words, "FERRY_DIALECT=2");
    const ferry_argument arguments[] = {FERRY_BUFFER(from), FERRY_BUFFER(to)};
    CHECK_OK(run(t, program,
                 &FERRY_INIT(ferry_launch, .kernel = "words", .groups = {GROUPS},
                             .group_size = {ITEMS}, .arguments = arguments, .argument_count = 2)));
    CHECK_OK(ferry_buffer_read(to, 0, got, sizeof got));
    for (int item = 0; item < GROUPS * ITEMS; item++)
        check_lane((const inputs *)in + (item - item % LANES), item % LANES, got[item]);
    ferry_program_destroy(program);
    ferry_buffer_destroy(from);
    ferry_buffer_destroy(to);
}

static void check_mirror(const uint32_t *sums, uint32_t count)
{
    for (uint32_t item = 0; item < GROUPS * ITEMS; item++) {
        uint32_t wanted = ITEMS - 1 - item % ITEMS;
        for (uint32_t i = item % ITEMS; i < count; i += ITEMS)
            wanted += (count - 1 - i) * (count - 1 - i) + item / ITEMS;
        CHECK_THAT(sums[item] == wanted, "item %u has %u, not %u", item, sums[item], wanted);
    }
}

TEST_WHERE(runtime_dialect_local_memory_is_sized_at_launch_up_to_the_limit,
           t->info.max_group_size >= ITEMS && t->info.max_launch_local_bytes >= 2048)
{
    const int64_t limit = t->info.max_launch_local_bytes;
    const int64_t sizes[] = {4, limit < 256 << 10 ? limit - 512 : 256 << 10, 1000};
    uint32_t sums[GROUPS * ITEMS];
    ferry_buffer *buffer;
    CHECK_OK(ferry_buffer_create(t->device, sizeof sums, &buffer));
    ferry_program *program = compile(t, words, "FERRY_DIALECT=2");
    uint32_t count = 0;
    const ferry_argument arguments[] = {FERRY_BUFFER(buffer), {.value = &count, .bytes = 4}};
    ferry_launch launch =
        FERRY_INIT(ferry_launch, .kernel = "mirror", .groups = {GROUPS}, .group_size = {ITEMS},
                   .arguments = arguments, .argument_count = 2);
    for (int i = 0; i < 3; i++) {
        launch.local_bytes = sizes[i];
        count = sizes[i] / 4;
        test_describe("%u words", count);
        CHECK_OK(run(t, program, &launch));
        CHECK_OK(ferry_buffer_read(buffer, 0, sums, sizeof sums));
        check_mirror(sums, count);
    }

    launch.local_bytes = limit + 1;
    CHECK_FAILS(run(t, program, &launch), FERRY_ERROR_LIMIT, "local_bytes");
    launch.local_bytes = -1;
    CHECK_FAILS(run(t, program, &launch), FERRY_ERROR_ARGUMENT, "local_bytes");
    launch.local_bytes = 0;
    CHECK_FAILS(run(t, program, &launch), FERRY_ERROR_ARGUMENT, "takes 3");
    launch.local_bytes = 16;
    launch.kernel = "words";
    CHECK_FAILS(run(t, program, &launch), FERRY_ERROR_ARGUMENT, "SHARED_AT_LAUNCH");
    ferry_program_destroy(program);
    ferry_buffer_destroy(buffer);
}

KERNEL_TEST(runtime_dialect_leaves_its_later_names_to_a_kernel_that_does_not_ask)
{
    static const char text[] = "#define TEAM(x) x\n"
                               "DEVICE float team_sum(float a) { return a; }\n"
                               "DEVICE float trailing_zeros(float read_only_value) { return 0; }\n"
                               "KERNEL void own(GLOBAL float *launch_shared)\n"
                               "{ launch_shared[0] = TEAM(team_sum(trailing_zeros(1))); }\n";
    ferry_program_destroy(compile(t, text, ""));
}

KERNEL_TEST(runtime_dialect_instructions_that_the_device_has_pass_their_self_test)
{
    ferry_instructions_info family = FERRY_EMPTY(ferry_instructions_info);
    for (int64_t i = 0; i < 3; i++) {
        CHECK_OK(ferry_instructions_list(t->device, i, &family));
        CHECK_THAT(!family.failed, "%s: %s", family.name, family.problem);
        CHECK(family.native == (family.problem[0] == '\0'));
        CHECK(!family.native || t->info.compute_capability > 0);
    }
    CHECK_FAILS(ferry_instructions_list(t->device, 3, &family), FERRY_END, "no more");
}
