#include "device/loops.h"

#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/pool.h"
#include "base/streaming.h"
#include "device/array.h"

enum {
    /* One thread's share at a time. It is small, so that a thread that wakes late delays no one. */
    TASK_BYTES = 128 << 10,
    LEAST_STREAMED_RUN = 8 * FY_ALIGNMENT,
};

/* ---- Planning ---- */

static bool continues(const fy_loop *inner, const fy_loop *outer)
{
    return outer->strides[FY_LEADING] == inner->strides[FY_LEADING] * inner->count &&
           outer->strides[FY_TRAILING] == inner->strides[FY_TRAILING] * inner->count;
}

fy_loops fy_loops_plan(const ferry_array *leading, const ferry_array *trailing)
{
    fy_loops loops = {.depth = 1, .levels = {{ferry_type_bytes(leading->type), {1, 1}}}};
    fy_loop sorted[FERRY_MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < leading->rank; axis++) {
        fy_loop loop = {leading->shape[axis], {leading->strides[axis], trailing->strides[axis]}};
        if (loop.count == 1)
            continue;
        for (int side = 0; side < FY_SIDES && leading->strides[axis] < 0; side++) {
            loops.starts[side] += (loop.count - 1) * loop.strides[side];
            loop.strides[side] = -loop.strides[side];
        }
        int at = count++;
        for (; at > 0 && sorted[at - 1].strides[FY_LEADING] > loop.strides[FY_LEADING]; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = loop;
    }
    for (int index = 0; index < count; index++) {
        fy_loop *inner = &loops.levels[loops.depth - 1];
        if (continues(inner, &sorted[index]))
            inner->count *= sorted[index].count;
        else
            loops.levels[loops.depth++] = sorted[index];
    }
    return loops;
}

int64_t fy_loops_bytes(const fy_loops *loops)
{
    int64_t bytes = 1;
    for (int level = 0; level < loops->depth; level++)
        bytes *= loops->levels[level].count;
    return bytes;
}

bool fy_loops_lead_densely(const fy_loops *loops)
{
    int64_t bytes = 1;
    for (int level = 0; level < loops->depth; level++) {
        if (loops->levels[level].strides[FY_LEADING] != bytes)
            return false;
        bytes *= loops->levels[level].count;
    }
    return true;
}

/* A piece is up to `turns` turns of the loop at `level`, with all the loops inside it. */
typedef struct cut {
    int level;
    int64_t turns;
    int64_t pieces; /* that this loop makes */
} cut;

static cut find_cut(const fy_loops *loops, int64_t most_bytes)
{
    int level = 0;
    int64_t inner_bytes = 1;
    while (level + 1 < loops->depth && inner_bytes * loops->levels[level].count <= most_bytes)
        inner_bytes *= loops->levels[level++].count;
    int64_t turns = most_bytes / inner_bytes;
    return (cut){level, turns, fy_ceil_div(loops->levels[level].count, turns)};
}

int64_t fy_loops_count_pieces(const fy_loops *loops, int64_t most_bytes)
{
    cut at = find_cut(loops, most_bytes);
    int64_t pieces = at.pieces;
    for (int level = at.level + 1; level < loops->depth; level++)
        pieces *= loops->levels[level].count;
    return pieces;
}

static void skip_turns(fy_loops *loops, int level, int64_t turns)
{
    for (int side = 0; side < FY_SIDES; side++)
        loops->starts[side] += turns * loops->levels[level].strides[side];
}

fy_loops fy_loops_piece(const fy_loops *loops, int64_t most_bytes, int64_t index)
{
    cut at = find_cut(loops, most_bytes);
    fy_loops piece = *loops;
    int64_t first = index % at.pieces * at.turns;
    skip_turns(&piece, at.level, first);
    piece.levels[at.level].count = fy_min(at.turns, loops->levels[at.level].count - first);
    index /= at.pieces;
    for (int level = at.level + 1; level < loops->depth; level++) {
        skip_turns(&piece, level, index % loops->levels[level].count);
        index /= loops->levels[level].count;
    }
    piece.depth = at.level + 1;
    return piece;
}

/* ---- Copying on the host ---- */

typedef struct host_copy {
    fy_loops loops;
    char *const *first;
    int target; /* the side */
    bool streams;
} host_copy;

static inline __attribute__((always_inline)) void copy_runs(fy_loop loop, int side, char *target,
                                                            const char *source, int64_t bytes)
{
    int64_t target_stride = loop.strides[side];
    int64_t source_stride = loop.strides[!side];
    for (int64_t turn = 0; turn < loop.count; turn++)
        memcpy(target + turn * target_stride, source + turn * source_stride, bytes);
}

static void run_level(const host_copy *copy, int level, char *target, const char *source)
{
    int side = copy->target;
    int64_t run_bytes = copy->loops.levels[0].count;
    bool streams = copy->streams && run_bytes >= LEAST_STREAMED_RUN;
    fy_loop loop = level > 0 ? copy->loops.levels[level] : (fy_loop){.count = 1};
    if (level == 0 && streams) {
        fy_streaming_copy(target, source, run_bytes);
        return;
    }
    if (level > 1 || streams) {
        for (int64_t turn = 0; turn < loop.count; turn++)
            run_level(copy, level - 1, target + turn * loop.strides[side],
                      source + turn * loop.strides[!side]);
        return;
    }
    switch (run_bytes) { /* a memcpy of constant size is one move */
    case 1:
        copy_runs(loop, side, target, source, 1);
        break;
    case 2:
        copy_runs(loop, side, target, source, 2);
        break;
    case 4:
        copy_runs(loop, side, target, source, 4);
        break;
    case 8:
        copy_runs(loop, side, target, source, 8);
        break;
    default:
        copy_runs(loop, side, target, source, run_bytes);
    }
}

static void run_here(host_copy copy)
{
    /* A loop over three colour channels is all overhead: put the longer one inside it. */
    fy_loop *levels = copy.loops.levels;
    if (copy.loops.depth >= 3 && levels[1].count <= 4 && levels[2].count > 4) {
        fy_loop shorter = levels[1];
        levels[1] = levels[2];
        levels[2] = shorter;
    }
    int side = copy.target;
    run_level(&copy, copy.loops.depth - 1, copy.first[side] + copy.loops.starts[side],
              copy.first[!side] + copy.loops.starts[!side]);
    if (copy.streams)
        fy_streaming_end();
}

static ferry_status run_task(void *context, int64_t index, int worker)
{
    (void)worker;
    host_copy piece = *(const host_copy *)context;
    piece.loops = fy_loops_piece(&piece.loops, TASK_BYTES, index);
    run_here(piece);
    return FERRY_OK;
}

static void run_plainly(const fy_loops *loops, char *const first[FY_SIDES], int target)
{
    run_here((host_copy){.loops = *loops, .first = first, .target = target});
}

void fy_loops_stream(const fy_loops *loops, char *const first[FY_SIDES], int target, int threads)
{
    host_copy copy = {.loops = *loops, .first = first, .target = target, .streams = true};
    if (fy_loops_bytes(loops) < FY_LARGE_COPY_BYTES)
        run_plainly(loops, first, target);
    else
        (void)fy_parallel_for(threads, fy_loops_count_pieces(loops, TASK_BYTES), run_task, &copy,
                              NULL);
}

void fy_array_repack_on(int threads, const ferry_array *source, const ferry_array *target)
{
    if (fy_array_count(source) == 0)
        return;
    fy_loops loops = fy_loops_plan(target, source);
    fy_loops_stream(&loops, (char *[]){target->data, source->data}, FY_LEADING, threads);
}

void fy_array_repack(const ferry_array *source, const ferry_array *target)
{
    if (fy_array_count(source) == 0)
        return;
    fy_loops loops = fy_loops_plan(target, source);
    run_plainly(&loops, (char *[]){target->data, source->data}, FY_LEADING);
}
