/* What the parts of the engine for devices that run kernels have in common. docs/cells-gpu.md
 * describes its methods. */
#ifndef FY_CELLS_GPU_GPU_H
#define FY_CELLS_GPU_GPU_H

#include "base/checked.h"
#include "cells/locator.h"
#include "device/call.h"
#include "device/program.h"

#include "cells/kernels/probe.cl"

#include "cells/kernels/curve.cl"
#include "cells/kernels/gpu_layout.cl"

typedef enum fy_cells_program {
    FY_PROGRAM_ORDER, /* scans, sorts and lists */
    FY_PROGRAM_BUILD,
    FY_PROGRAM_BOXES,
    FY_PROGRAM_CANDIDATES,
    FY_PROGRAM_RIM_CANDIDATES,
    /* These are compiled for the families of cells that the mesh has. */
    FY_PROGRAM_LOCATE,
    FY_PROGRAM_CLOSEST,
    FY_PROGRAM_RAYS,
    FY_PROGRAM_SIGNS,
    FY_PROGRAMS,
} fy_cells_program;

typedef struct fy_kernels {
    ferry_program *program;
    int64_t group; /* their GROUP */
} fy_kernels;

enum {
    FY_BUFFER_HEADER,
    FY_BUFFER_BOXES,
    FY_BUFFER_SLOT_CELLS,
    FY_BUFFER_EXACT,
    FY_BUFFER_MARKS,
    FY_BUFFER_DIRECTORY,
    /* The mesh. These are NULL where the host's copy has none. */
    FY_BUFFER_POINTS,
    FY_BUFFER_CORNERS,
    FY_BUFFER_STARTS,
    FY_BUFFER_TYPES,
    /* Its survey, likewise, from the first query that solves cells. */
    FY_BUFFER_FACET_STARTS,
    FY_BUFFER_FACETS,
    FY_BUFFER_BASES,
    FY_BUFFER_SIFTED_BOXES,
    FY_BUFFERS,
};

typedef struct fy_cells_gpu {
    fy_cells_engine base;
    ferry_locator *locator;
    struct tree_header header; /* of which the host knows only the tree's shape */
    bool imported;             /* the mesh's cells were checked here, and not by the host */
    bool sorts_queries;        /* false if the cells' keys are too coarse to sort them by */

    fy_guard guard; /* for what follows */
    ferry_buffer *buffers[FY_BUFFERS];
    fy_kernels kernels[FY_PROGRAMS];
    int64_t survey_version; /* of the buffers; 0 for none */
    /* The latest find, from which the next one guesses how much room its ids need. */
    int64_t latest_queries;
    int64_t latest_hits;

    pthread_mutex_t fetching; /* for the host's copy, and... */
    bool has_order;           /* ...whether that has what no refit changes */
} fy_cells_gpu;

static inline fy_cells_gpu *fy_cells_gpu_of(const ferry_locator *locator)
{
    return (fy_cells_gpu *)locator->engine;
}

/* The engine's functions. */
ferry_status fy_cells_gpu_build(ferry_locator *locator, const ferry_mesh *mesh,
                                const ferry_array *bounds, const ferry_progress *progress);
ferry_status fy_cells_gpu_refit(ferry_locator *locator, const ferry_array *moved);
ferry_status fy_cells_gpu_fetch(const ferry_locator *locator);
ferry_status fy_cells_gpu_find(const fy_request *request, ferry_hits *hits);
ferry_status fy_cells_gpu_find_resident(const fy_request *request, ferry_hits *hits);
ferry_status fy_cells_gpu_count(const fy_request *request, const ferry_array *counts);
ferry_status fy_cells_gpu_locate(const fy_request *request, const ferry_array outputs[FY_OUTPUTS]);
ferry_status fy_cells_gpu_closest(const fy_request *request, const ferry_array outputs[FY_OUTPUTS]);
ferry_status fy_cells_gpu_intersect(const fy_request *request,
                                    const ferry_array outputs[FY_OUTPUTS]);
ferry_status fy_cells_gpu_sample(const fy_request *request, const ferry_array outputs[FY_OUTPUTS]);

/* The rest run inside a call that has the guard. */

/* Builds a program, and FY_PROGRAM_ORDER, if that is still to do. */
ferry_status fy_cells_gpu_prepare(fy_cells_gpu *gpu, fy_cells_program program);

/* These make and free one of the locator's own buffers. Freeing an absent one does nothing. */
ferry_status fy_cells_gpu_keep(fy_cells_gpu *gpu, const fy_call *call, int buffer, int64_t bytes);
void fy_cells_gpu_drop(fy_cells_gpu *gpu, int buffer);

/* Sets `count` words of 32 bits. */
ferry_status fy_cells_gpu_fill(const fy_cells_gpu *gpu, const fy_call *call, ferry_buffer *words,
                               int64_t count, uint32_t value);

/* Turns `count` counts of 32 bits into count + 1 offsets of 64, which it writes from
 * offsets[first] on. They go on from the one that is there, or if `first` is 0 begin at `start`. */
ferry_status fy_cells_gpu_scan(const fy_cells_gpu *gpu, fy_call *call, const ferry_buffer *counts,
                               int64_t count, ferry_buffer *offsets, int64_t first, int64_t start);

/* Sorts 64-bit items, stably, by their upper halves, which have at most `bits`. It may exchange the
 * two buffers. */
ferry_status fy_cells_gpu_sort(const fy_cells_gpu *gpu, fy_call *call, ferry_buffer **items,
                               ferry_buffer **spare, int64_t count, int bits);

/* Kernels' arguments. */

static inline struct row_layout fy_row_layout_of(const ferry_array *view)
{
    return (struct row_layout){
        .offset = view->offset,
        .row_stride = view->strides[0],
        .column_stride = view->rank > 1 ? view->strides[1] : 0,
        .element_bytes = view->type != 0 ? ferry_type_bytes(view->type) : 0,
    };
}

#define FY_STRUCT(type, object) \
    ((ferry_argument){.value = (__typeof__(type)[1]){object}, .bytes = sizeof(type)})

/* A resident view, as a pointer and a row_layout. One with no type gives a null pointer. */
#define FY_ROWS(view) \
    FERRY_BUFFER((view)->buffer), FY_STRUCT(struct row_layout, fy_row_layout_of(view))

#define FY_KEPT(gpu, name) FERRY_BUFFER((gpu)->buffers[FY_BUFFER_##name])

/* For TREE_PARAMETERS. */
#define FY_TREE(gpu) \
    FY_KEPT(gpu, HEADER), FY_KEPT(gpu, BOXES), FY_KEPT(gpu, SLOT_CELLS), FY_KEPT(gpu, EXACT)

/* Launches at least `items` work-items, in groups of the kernels' own size. */
#define FY_RUN(kernels, call, name, items, ...)                                              \
    FY_LAUNCH((kernels)->program, (call)->queue, name, fy_ceil_div(items, (kernels)->group), \
              (kernels)->group, __VA_ARGS__)

/* The bits that the numbers up to `most` need. */
static inline int fy_bits_for(int64_t most)
{
    return most > 0 ? 64 - __builtin_clzll((uint64_t)most) : 0;
}

#endif
