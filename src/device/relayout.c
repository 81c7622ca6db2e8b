#include "device/relayout.h"

#include "base/checked.h"
#include "base/status.h"
#include "device/buffer.h"
#include "device/loops.h"
#include "device/program.h"
#include "device/queue.h"

typedef uint32_t u32;
typedef int64_t i64;
#include "device/relayout.cl"

_Static_assert(RELAYOUT_LEVELS == FERRY_MAX_RANK + 1, "the kernel has room for every loop");

extern const ferry_source fy_source_device_relayout;

enum {
    GROUP_ITEMS = 256,
    WIDEST_UNIT = 8,
    LAUNCH_BYTES = 1 << 30, /* so that the kernel can count in 32 bits */
    /* Runs this few are copied one by one, which needs no kernel. */
    FEW_RUNS = 4,
};

static ferry_status copy_runs(ferry_queue *queue, const fy_loops *loops, const ferry_array *source,
                              const ferry_array *target)
{
    int64_t run_bytes = loops->levels[0].count;
    for (int64_t index = 0; index < fy_loops_count_pieces(loops, run_bytes); index++) {
        fy_loops run = fy_loops_piece(loops, run_bytes, index);
        FY_TRY(ferry_queue_copy(queue, target->buffer, target->offset + run.starts[FY_LEADING],
                                source->buffer, source->offset + run.starts[FY_TRAILING],
                                run_bytes));
    }
    return FERRY_OK;
}

static struct relayout_loops describe(const fy_loops *loops, const ferry_array *source,
                                      const ferry_array *target)
{
    struct relayout_loops described = {
        .target_start = target->offset + loops->starts[FY_LEADING],
        .source_start = source->offset + loops->starts[FY_TRAILING],
        .depth = (u32)loops->depth,
    };
    int64_t bits = WIDEST_UNIT | loops->levels[0].count | described.target_start |
                   described.source_start | target->buffer->alignment | source->buffer->alignment;
    for (int level = 1; level < loops->depth; level++) {
        described.counts[level] = (u32)loops->levels[level].count;
        bits |= described.target_strides[level] = loops->levels[level].strides[FY_LEADING];
        bits |= described.source_strides[level] = loops->levels[level].strides[FY_TRAILING];
    }
    int64_t unit = bits & -bits;
    described.unit_bytes = (u32)unit;
    described.units = (u32)(fy_loops_bytes(loops) / unit);
    described.counts[0] = (u32)(loops->levels[0].count / unit);
    described.target_strides[0] = described.source_strides[0] = unit;
    return described;
}

static ferry_status launch_pieces(ferry_program *program, ferry_queue *queue, const fy_loops *loops,
                                  const ferry_array *source, const ferry_array *target)
{
    int64_t group_size;
    FY_TRY(ferry_program_max_group_size(program, "relayout", &group_size));
    group_size = fy_min(group_size, GROUP_ITEMS);
    for (int64_t index = 0; index < fy_loops_count_pieces(loops, LAUNCH_BYTES); index++) {
        fy_loops piece = fy_loops_piece(loops, LAUNCH_BYTES, index);
        struct relayout_loops described = describe(&piece, source, target);
        FY_TRY(FY_LAUNCH(program, queue, "relayout", fy_ceil_div(described.units, group_size),
                         group_size, FERRY_BUFFER(target->buffer), FERRY_BUFFER(source->buffer),
                         {.value = &described, .bytes = sizeof described}));
    }
    return FERRY_OK;
}

/* It uses no vendor's instructions, whose self-test would itself need copies. */
static ferry_status build_program(ferry_device *device, ferry_program **program)
{
    static const char key[] = "relayout";
    FY_TRY(fy_program_recall(device, key, program));
    if (*program)
        return FERRY_OK;
    FY_TRY(fy_program_compile(device,
                              &FERRY_INIT(ferry_program_options,
                                          .sources = &fy_source_device_relayout, .source_count = 1),
                              "FERRY_DIALECT=2 COMPUTE_CAPABILITY=0", program));
    ferry_status status = fy_program_remember(*program, key);
    if (status != FERRY_OK)
        ferry_program_destroy(*program);
    return status;
}

ferry_status fy_relayout(ferry_queue *queue, const ferry_array *source, const ferry_array *target)
{
    fy_loops loops = fy_loops_plan(target, source);
    if (fy_loops_bytes(&loops) / loops.levels[0].count <= FEW_RUNS)
        return copy_runs(queue, &loops, source, target);
    ferry_program *program;
    FY_TRY(build_program(queue->device, &program));
    ferry_status status = launch_pieces(program, queue, &loops, source, target);
    ferry_program_destroy(program);
    return status;
}
