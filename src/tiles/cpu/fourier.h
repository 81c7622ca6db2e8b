/* Scores by FFT, for large queries.
 *
 * The transforms are in double, which makes their error small enough to bound: integer scores
 * round to their exact values, and few others need recomputing. As the query is real, two tiles
 * go through each transform, as its real and imaginary parts.
 *
 * Without a mask one correlation is enough, as windows' means and energies are sums over boxes.
 * With one, they are correlations too, and the plan follows the whole of the query's expansion. */
#ifndef FY_TILES_CPU_FOURIER_H
#define FY_TILES_CPU_FOURIER_H

#include "tiles/cpu/batch.h"
#include "tiles/expansion.h"

#define FY_FOURIER_TILES 2

/* The sides of a transform are powers of two, and at least this. */
#define FY_FOURIER_MIN_SIDE 16

/* Doubles at the end of each row of a plane, so that a column does not fall in one cache set. */
#define FY_FOURIER_PADDING 16

/* Rows of sums are slid along in groups of this many. */
#define FY_FOURIER_ROW_GROUP 4

/* A query's spectrum at one size. */
typedef struct fy_fourier_plan {
    const fy_query *query;
    tiles_expansion expansion;
    bool by_boxes; /* then the expansion is cut down to its first sum */
    int64_t size[2];
    int64_t pitch;       /* of a plane, in doubles */
    int64_t plane;       /* doubles in a plane; a spectrum takes two */
    double *twiddles[2]; /* cos and -sin of 2 pi k / size, along each axis */
    double *spectra;     /* one for each filter, divided by the size */
    double *pivots;      /* under ssd, taken from each channel of the query and of the images */
    double *energies;    /* of each filter */
    double energy;       /* of them all */
    struct fy_fourier_plan *next;
} fy_fourier_plan;

typedef struct fy_fourier_memory {
    double *pixels;   /* the expansion's planes, as [plane][tile], padded with zeroes */
    double *sums;     /* the expansion's sums, likewise */
    double *spectrum; /* of one plane; with a mask, of each */
    double *product;  /* of the spectra, summed over the channels */
    double *strip;    /* the columns that are being transformed */
    double *columns;  /* rows: squares summed down a window, then each channel likewise */
    double *boxes;    /* the same, summed across it too */
    double *scores;   /* of one row of windows... */
    double *errors;   /* ...and how far each can be from the truth; not always finite */
    double *energies; /* of each plane */
    double energy;    /* of them all */
    void *base;
    int64_t capacity;
} fy_fourier_memory;

/* The bound on a sum's error is kept in its plane's padding. */
static inline double *fy_fourier_error(const fy_fourier_plan *plan, const fy_fourier_memory *memory,
                                       int64_t sum)
{
    return memory->sums + FY_FOURIER_TILES * sum * plan->plane + plan->size[1];
}

typedef struct fy_tiles_fourier_kernels {
    /* Sets a filter's spectrum from the first tile's first plane. The second tile's is zero. */
    void (*transform_filter)(fy_fourier_plan *plan, fy_fourier_memory *memory, int64_t filter);
    /* Sets the sums and the energies from the pixels. */
    void (*correlate)(const fy_fourier_plan *plan, const fy_tile_shape *shape,
                      fy_fourier_memory *memory);
    /* Then sets `scores` and `errors` for each row of a tile in turn, from the top. */
    void (*score_row)(const fy_fourier_plan *plan, const fy_tile_shape *shape,
                      const fy_fourier_memory *memory, int tile, int64_t y);
} fy_tiles_fourier_kernels;

FY_ISA_DECLARE(fy_tiles_fourier_kernels, fy_tiles_fourier_kernels);

#endif
