/* Scores by FFT, for large queries.
 *
 * The transforms are in double, which makes their error small enough to bound: integer scores
 * round to their exact values, and few others need recomputing. As the queries are real, two tiles
 * go through each transform, as its real and imaginary parts. A pair of tiles is transformed once
 * for all the queries of a pass, and each of a query's sums (see expansion.cl) then costs one
 * transform back.
 *
 * That transform ends with strips of columns, which become scores while they are in the cache. For
 * that, each window first gets one more number, its measure: under a difference, its energy; under
 * the other normed metrics, one over the root of that; and otherwise 1. The measure is exactly 0 if
 * the window is null, which is to say that it equals the pivots or, under a centred metric, is
 * flat. It is NaN if nothing useful is known. Queries of one size without masks share their
 * measures. */
#ifndef FY_TILES_CPU_FOURIER_H
#define FY_TILES_CPU_FOURIER_H

#include "tiles/cpu/pass.h"
#include "tiles/expansion.h"

#define FY_FOURIER_TILES 2

/* The sides of a transform are powers of two, and at least this. */
#define FY_FOURIER_MIN_SIDE 16

/* Elements at the end of each row of a plane, so that a column does not fall in one cache set. */
#define FY_FOURIER_PADDING 16

/* The most windows across a strip. */
#define FY_STRIP_LANES 8

/* A rectangle within a query: rows from `top` to `bottom` - 1, and columns likewise. */
typedef struct fy_band {
    int32_t top;
    int32_t bottom;
    int32_t left;
    int32_t right;
} fy_band;

typedef struct fy_fourier_query {
    const fy_cpu_target *target;
    tiles_expansion expansion; /* without a mask, cut down to its first sum */
    double *spectra;           /* one for each filter, divided by the transform's size */
    double *energies;          /* of each filter */
    double energy;             /* under a difference: the query's, less the pass's pivots */
    int64_t *anchors;          /* for each channel, a tap that counts towards its mean */
    fy_band *bands;            /* which hang together, and cover all that the mask leaves */
    int64_t band_count;
} fy_fourier_query;

/* What the queries of a pass share. */
typedef struct fy_fourier_plan {
    const fy_query *query; /* the first, for the metric, the type and the channels */
    int64_t smallest[2];   /* of the queries' heights and widths */
    int64_t largest[2];
    int64_t squares; /* planes of them: 0, 1 or one for each channel */
    int64_t filters; /* of all the queries */
    int64_t size[2];
    int64_t pitch;       /* of a plane, in elements */
    int64_t plane;       /* elements in a plane; a spectrum takes two */
    double *twiddles[2]; /* cos and -sin of 2 pi k / size, along each axis */
    double *pivots;      /* under ssd, taken from each channel of the queries and of the images */
} fy_fourier_plan;

typedef struct fy_fourier_tile {
    fy_tile_place place;
    int64_t extent[2];  /* of its pixels; the rest of each row holds the pivots */
    int64_t windows[2]; /* that it has for the query in hand; 0 if the tile is a spare */
    bool spoiled;       /* some pixel is not finite, and the transforms take the pivot for it */
    double *pivots;
    void *pixels; /* [channel][y][x]: doubles if they are float64, and otherwise floats */
    double *measures;
    double *spare; /* a plane of windows */
} fy_fourier_tile;

/* Neighbouring windows in a row of a strip, of which at least one needs a closer look. */
typedef struct fy_fourier_hit {
    double scores[FY_STRIP_LANES];
    double errors[FY_STRIP_LANES]; /* how far each can be from the truth; not always finite */
    int64_t y;
} fy_fourier_hit;

/* One thread's pair of tiles. */
typedef struct fy_fourier_work {
    const fy_fourier_plan *plan;
    fy_fourier_tile tiles[FY_FOURIER_TILES];
    double *spectra;  /* of each channel, and then of each plane of squares */
    double *energies; /* likewise */
    double peak;      /* the largest magnitude of a pixel less its pivot */
    bool half_done;   /* the channels' spectra have yet to be transformed along their rows */
    double *product;  /* of spectra, on its way back */
    double *strip;
    double *table;        /* of summed areas, or of sliding sums */
    double sum_error;     /* of the sum in `product` */
    double measure_error; /* of the energies behind the measures */
    fy_fourier_hit *hits;
} fy_fourier_work;

typedef struct fy_tiles_fourier_kernels {
    int lanes; /* windows across a strip */
    /* Sets one of a query's spectra and its energy from the filter, which is [y][x]. */
    void (*transform_filter)(const fy_fourier_work *work, fy_fourier_query *query, int64_t index,
                             const double *filter);
    /* Reads a tile that has its place and extent. */
    void (*load)(const fy_fourier_plan *plan, const char *pixels, const int64_t strides[3],
                 fy_fourier_tile *tile);
    void (*transform)(fy_fourier_work *work);
    void (*measure)(fy_fourier_work *work, const fy_fourier_query *query);
    /* Starts the sum behind the scores on its way back. The `last` may spoil the spectra. */
    void (*correlate)(fy_fourier_work *work, const fy_fourier_query *query, bool last);
    /* Finishes that for the strip that starts at column `x`... */
    void (*finish_strip)(const fy_fourier_work *work, int64_t x);
    /* ...and scores one tile's part of it. A map is written at once, and the hits are where it may
     * be wrong. In a search they are where a window may be within the cutoff. Gives their count. */
    int64_t (*score_strip)(const fy_fourier_work *work, const fy_fourier_query *query, int tile,
                           int64_t x, double cutoff);
    /* One window term by term, in an order that does not depend on where it lies. */
    double (*score_window)(const fy_fourier_work *work, const fy_fourier_query *query, int tile,
                           int64_t y, int64_t x);
} fy_tiles_fourier_kernels;

FY_ISA_DECLARE(fy_tiles_fourier_kernels, fy_tiles_fourier_kernels);

/* A score goes into a map if its error is within `part` of it, plus `floor`. */
typedef struct fy_tolerance {
    double part;
    double floor;
} fy_tolerance;

static inline fy_tolerance fy_fourier_tolerance(const fy_query *query)
{
    return (fy_tolerance){fy_query_is_exact(query) ? 0 : FY_FOURIER_TOLERANCE,
                          query->metric == FERRY_METRIC_NCC ? 10 * FY_FOURIER_TOLERANCE : 0};
}

/* All of a plan but its size and its arrays. */
fy_fourier_plan fy_tiles_fourier_outline(const fy_cpu_pass *pass);
tiles_expansion fy_tiles_fourier_expansion(const fy_query *query);

/* Gives the plan the size with which the sweep costs least, and returns that cost; infinity if no
 * size will do. */
double fy_tiles_fourier_choose(const fy_cpu_pass *pass, const fy_sweep *sweep,
                               fy_fourier_plan *plan);

/* Points the work's arrays into `memory`, unless that is NULL, and gives the doubles they take. */
int64_t fy_tiles_fourier_lay_out(const fy_fourier_plan *plan, double *memory,
                                 fy_fourier_work *work);

/* Delivers one query's scores for a pair of tiles that has been transformed and measured. */
ferry_status fy_tiles_fourier_deliver(const fy_tiles_fourier_kernels *kernels,
                                      fy_fourier_work *work, const fy_fourier_query *query,
                                      fy_candidates lists[2]);

#endif
