/* What the host tells the arithmetic about each channel. C includes this file too; engine.h
 * explains the steps that it speaks of.
 *
 * A turn is a phase, of which 2^64 make a circle, so that sums and multiples of turns are exact.
 */

#define FY_TUNER_OVERLAPS 4      /* a block is this many times as long as its overlap */
#define FY_TUNER_LEAST_POINTS 32 /* of a band, whose hop is then whole vectors */

/* What holds until the channels change. Tables and rings are given by where they start. */
typedef struct fy_tuner_path {
    /* Cutting out the band. */
    i64 weights; /* of the bins from bin - reach up to bin + reach */
    i64 row;     /* the points of all bands before this one, in the bank's order */
    u32 bin;     /* the nearest to the channel's centre */
    u32 reach;   /* a multiple of 8, and at most `points` */
    u32 points;  /* of the inverse transform: a power of two */

    /* Mixing. Sample i of block b is turned by first_turn + b * block_turn + i * sample_turn. */
    u32 ring_mask;
    i64 ring; /* of ring_mask + 1 samples, and then its first `taps` again */
    u64 first_turn;
    u64 block_turn;
    u64 sample_turn;

    /* Resampling. */
    i64 filter;        /* phases + 1 rows of taps, for delays from 0 to 1 sample */
    u64 step_fraction; /* the band's samples from one output to the next, in 2^-64ths... */
    u32 step;          /* ...and whole ones */
    u32 taps;          /* a multiple of 8 */
    u32 phases;
    u32 blends; /* whether outputs fall between two rows */
} fy_tuner_path;

/* A channel's outputs in one piece of the stream. */
typedef struct fy_tuner_span {
    i64 target;   /* the first one's index in the output array */
    u64 fraction; /* of a sample, in 2^-64ths: how far its time lies past... */
    u32 oldest;   /* ...the first sample that it reads, modulo 2^32 */
    u32 start;    /* the outputs of all channels before this one */
} fy_tuner_span;

/* How many of a ring's newest samples may still be read. An output reaches back by a hop and the
 * filter's length, and by a sample more if its time was rounded down. */
DEVICE u32 fy_tuner_history(u32 points, u32 taps)
{
    return points - points / FY_TUNER_OVERLAPS + taps + 1;
}

/* The span that output `index` of a piece belongs to. */
DEVICE u32 fy_tuner_span_of(GLOBAL const fy_tuner_span *spans, u32 count, u32 index)
{
    u32 low = 0;
    while (count > 1) {
        u32 half_count = count / 2;
        low += spans[low + half_count].start <= index ? half_count : 0;
        count -= half_count;
    }
    return low;
}

/* Moves a span on by `outputs`. It multiplies by halves, as a kernel has no wider integer. */
DEVICE fy_tuner_span fy_tuner_span_skip(fy_tuner_span span, GLOBAL const fy_tuner_path *path,
                                        u32 outputs)
{
    u64 low = (span.fraction & 0xffffffffU) + outputs * (path->step_fraction & 0xffffffffU);
    u64 high = (span.fraction >> 32) + outputs * (path->step_fraction >> 32) + (low >> 32);
    span.target += outputs;
    span.fraction += outputs * path->step_fraction;
    span.oldest += outputs * path->step + (u32)(high >> 32);
    return span;
}

/* The cosine and sine of a turn, to within 10^-7. The nearest quarter of a circle is taken out
 * exactly, and Taylor's series give the rest. */
DEVICE void fy_tuner_phasor(u64 turn, float *cosine, float *sine)
{
    u32 rounded = (u32)(turn >> 32) + (1U << 29);
    u32 quarters = rounded >> 30;
    float x = (float)((i32)(rounded & 0x3fffffffU) - (1 << 29)) * 1.4629180792671596e-9F;
    float xx = x * x;
    float c = 1 - xx * (1 / 2.0F - xx * (1 / 24.0F - xx * (1 / 720.0F - xx * (1 / 40320.0F))));
    float s =
        x - x * xx * (1 / 6.0F - xx * (1 / 120.0F - xx * (1 / 5040.0F - xx * (1 / 362880.0F))));
    float across = quarters & 1 ? -s : c;
    float up = quarters & 1 ? c : s;
    *cosine = quarters & 2 ? -across : across;
    *sine = quarters & 2 ? -up : up;
}

/* If Z is the transform of real samples taken in pairs, and Y[k] is the conjugate of Z[-k], then
 * the samples' own transform is Y + (Z - Y) * (1 - j exp(-2 pi j k / length)) / 2. This gives that
 * factor, from the turn k / length. */
DEVICE void fy_tuner_real_twiddle(u64 turn, float *real, float *imaginary)
{
    float cosine;
    float sine;
    fy_tuner_phasor(turn, &cosine, &sine);
    *real = (1 - sine) / 2;
    *imaginary = -cosine / 2;
}
