#include "base/checked.h"
#include "channelizer/cpu/filter.h"
#include "channelizer/engine.h"
#include "fft/cpu/complex.h"

#define LANES FY_COMPLEX_LANES
#define LINE_BYTES 64

/* The sums of RUN frames take half of the registers, and HELD taps a quarter. */
#define RUN (FY_VECTOR_REGISTERS / 2)
#define HELD (FY_VECTOR_REGISTERS / 4)

/* At 16 taps a branch, a fetch every so many rows spreads a block's fetches over its filter. */
#define FETCH_ROWS (FY_VECTOR_BYTES == 64 ? 3 : 12)

/* Rows of a multiple of CROWDED_FLOATS are filtered in strips, which fit the first-level cache. */
#define CROWDED_FLOATS 1024
#define STRIP_FLOATS 128
#define STRIP_ROWS 48

/* ---- Mixing ---- */

FY_INLINE fy_f32v mixed(fy_f32v samples, fy_f32v factors, fy_f32v common)
{
    return fy_complex_multiply(fy_complex_multiply(samples, factors), common);
}

static void mix(float *samples, const float *factors, const float *common, int64_t count)
{
    fy_f32v spread = fy_complex_splat(common);
    int64_t i = 0;
    for (; i + FY_LANES <= 2 * count; i += FY_LANES)
        fy_store(samples + i, mixed(fy_load(samples + i), fy_load(factors + i), spread));
    for (; i < 2 * count; i += 2) {
        fy_f32v one = mixed(fy_complex_splat(samples + i), fy_complex_splat(factors + i), spread);
        memcpy(samples + i, &one, FY_SAMPLE_BYTES);
    }
}

/* ---- Filtering ---- */

/* Into the second-level cache, which can wait for many more lines at once than the first. */
FY_INLINE void fetch_line(fy_upcoming *upcoming)
{
    if (upcoming->bytes > 0) {
        __builtin_prefetch(upcoming->next, 0, 2);
        upcoming->next += LINE_BYTES;
        upcoming->bytes -= LINE_BYTES;
    }
}

FY_INLINE void fetch(fy_filter_block *block)
{
    fetch_line(&block->input);
    fetch_line(&block->output);
}

/* fy_fma in place. Left to itself, GCC moves the sums from register to register. */
FY_INLINE fy_f32v accumulate(fy_f32v sum, fy_f32v tap, fy_f32v x)
{
#if defined(FY_X86_REGISTERS) && !defined(FY_TARGET_BASELINE)
    __asm__("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(tap), "v"(x));
    return sum;
#else
    return fy_fma(tap, x, sum);
#endif
}

/* Adds `count` taps to the sums of RUN frames that are a row apart. Each sample is loaded once and
 * meets every tap that is held, so there are several products to a load. */
FY_INLINE void slide(fy_filter_block *block, fy_f32v *sums, const float *samples,
                     int64_t row_floats, const float *bank, int count)
{
    fy_f32v taps[HELD];
    FY_UNROLL
    for (int tap = 0; tap < count; tap++)
        taps[tap] = fy_load(bank + tap * FY_LANES);
    FY_UNROLL
    for (int row = 0; row < RUN + count - 1; row++) {
        if (row % FETCH_ROWS == 0)
            fetch(block);
        fy_f32v x = fy_load(samples);
        samples += row_floats;
        __asm__("" : "+r"(samples)); /* one moving pointer, not an offset for each row */
        FY_UNROLL
        for (int tap = 0; tap < count; tap++) {
            if (row - tap >= 0 && row - tap < RUN)
                sums[row - tap] = accumulate(sums[row - tap], taps[tap], x);
        }
    }
}

/* Columns `first` up to `end` of the rows that a run of frames reads, counted in floats. */
typedef struct strip {
    const float *samples;
    int64_t row_floats;
    int64_t first;
    int64_t end;
} strip;

/* Frames first, first + step, ... of the block, one vector of branches at a time. */
FY_INLINE void filter_strip(fy_filter_block *given, int64_t first, strip part)
{
    fy_filter_block block = *given; /* so that what is fetched is counted in registers */
    const float *bank = block.bank + part.first * block.branch_taps;
    for (int64_t column = part.first; column < part.end; column += FY_LANES) {
        const float *samples = part.samples + (column - part.first);
        fy_f32v sums[RUN];
        FY_UNROLL
        for (int frame = 0; frame < RUN; frame++)
            sums[frame] = fy_splat(0);

        int64_t left = block.branch_taps;
        for (; left >= HELD; left -= HELD) {
            slide(&block, sums, samples, part.row_floats, bank, HELD);
            samples += HELD * part.row_floats;
            bank += HELD * FY_LANES;
        }
        for (; left > 0; left--, samples += part.row_floats, bank += FY_LANES)
            slide(&block, sums, samples, part.row_floats, bank, 1);

        FY_UNROLL
        for (int frame = 0; frame < RUN; frame++)
            fy_store(block.rows[first + frame * block.step] + column, sums[frame]);
    }
    given->input = block.input;
    given->output = block.output;
}

/* Where rows are a large power of two apart, a column falls in a few sets of the cache, and each
 * of its lines is lost before its next use. Strips of such rows are first copied side by side. */
static __attribute__((noinline)) void filter_crowded_run(fy_filter_block *block, int64_t first,
                                                         strip whole, int64_t rows)
{
    _Alignas(LINE_BYTES) float copy[STRIP_ROWS][STRIP_FLOATS];
    for (int64_t column = 0; column < whole.end; column += STRIP_FLOATS) {
        for (int64_t row = 0; row < rows; row++) {
            const float *source = whole.samples + row * whole.row_floats + column;
            FY_UNROLL
            for (int i = 0; i < STRIP_FLOATS; i += FY_LANES)
                fy_store(copy[row] + i, fy_load(source + i));
        }
        filter_strip(block, first, (strip){copy[0], STRIP_FLOATS, column, column + STRIP_FLOATS});
    }
}

static void filter_run(fy_filter_block *block, int64_t first)
{
    int64_t row_floats = block->row_floats;
    int64_t rows = RUN + block->branch_taps - 1;
    strip whole = {block->window + first * block->frame_floats, row_floats, 0, row_floats};
    if (row_floats % CROWDED_FLOATS == 0 && rows <= STRIP_ROWS)
        filter_crowded_run(block, first, whole, rows);
    else
        filter_strip(block, first, whole);
}

/* Any `count` consecutive frames, which share their taps but not their samples. */
FY_INLINE void filter_frames(fy_filter_block *block, int64_t first, int count)
{
    int64_t row_floats = block->row_floats;
    int64_t frame_floats = block->frame_floats;
    const float *bank = block->bank;
    for (int64_t column = 0; column < row_floats; column += FY_LANES) {
        const float *samples = block->window + first * frame_floats + column;
        for (int64_t done = 0; done < block->branch_taps; done += FY_SEGMENT_TAPS) {
            fy_f32v sums[HELD * 2];
            FY_UNROLL
            for (int frame = 0; frame < count; frame++)
                sums[frame] = fy_splat(0);

            int64_t left = fy_min(block->branch_taps - done, FY_SEGMENT_TAPS);
            for (; left > 0; left--, samples += row_floats, bank += FY_LANES) {
                if (left % (2 * LINE_BYTES / FY_VECTOR_BYTES) == 0)
                    fetch(block);
                fy_f32v tap = fy_load(bank);
                FY_UNROLL
                for (int frame = 0; frame < count; frame++)
                    sums[frame] = fy_fma(tap, fy_load(samples + frame * frame_floats), sums[frame]);
            }

            FY_UNROLL
            for (int frame = 0; frame < count; frame++) {
                float *target = block->rows[first + frame] + column;
                fy_store(target, done == 0 ? sums[frame] : fy_load(target) + sums[frame]);
            }
        }
    }
}

static void filter(const fy_filter_block *given)
{
    fy_filter_block block = *given;
    int64_t done = 0;
    if (block.step > 0 && block.branch_taps <= FY_SEGMENT_TAPS) {
        for (; done + RUN * block.step <= block.frames; done += RUN * block.step) {
            for (int64_t phase = 0; phase < block.step; phase++)
                filter_run(&block, done + phase);
        }
    }
    for (; done + 8 <= block.frames; done += 8)
        filter_frames(&block, done, 8);
    for (; done < block.frames; done++)
        filter_frames(&block, done, 1);
    while (block.input.bytes > 0 || block.output.bytes > 0)
        fetch(&block);
}

/* ---- Results ---- */

/* Channels k and points - k come from the same two points, so each step makes both. */
FY_INLINE void unfold_pair(fy_f32v *low, fy_f32v *high, fy_f32v twiddles)
{
    fy_f32v mirror = fy_complex_conjugate(*high);
    fy_f32v sum = *low + mirror;
    fy_f32v turned = fy_complex_multiply(*low - mirror, twiddles);
    *low = fy_fma(sum, fy_splat(0.5F), turned);
    *high = fy_complex_conjugate(fy_fma(sum, fy_splat(0.5F), -turned));
}

/* From both ends to the middle, where the last two vectors may overlap. */
FY_INLINE void unfold_long_row(const float *row, float *target, int64_t points,
                               const float *twiddles)
{
    for (int64_t k = 1; k <= points / 2; k += LANES) {
        int64_t opposite = points - k - (LANES - 1);
        fy_f32v low = fy_load(row + 2 * k);
        fy_f32v high = fy_complex_reverse(fy_load(row + 2 * opposite));
        unfold_pair(&low, &high, fy_load(twiddles + 2 * k));
        fy_store(target + 2 * k, low);
        fy_store(target + 2 * opposite, fy_complex_reverse(high));
    }
}

FY_INLINE void unfold_short_row(const float *row, float *target, int64_t points,
                                const float *twiddles)
{
    for (int64_t k = 1; k <= points / 2; k++) {
        fy_f32v low = fy_complex_splat(row + 2 * k);
        fy_f32v high = fy_complex_splat(row + 2 * (points - k));
        unfold_pair(&low, &high, fy_complex_splat(twiddles + 2 * k));
        memcpy(target + 2 * k, &low, FY_SAMPLE_BYTES);
        memcpy(target + 2 * (points - k), &high, FY_SAMPLE_BYTES);
    }
}

static void unfold(fy_fft_view source, fy_fft_view target, int64_t frames, int64_t points,
                   const float *twiddles)
{
    for (int64_t frame = 0; frame < frames; frame++) {
        const float *row = source.data + 2 * frame * source.transform_stride;
        float *channels = target.data + 2 * frame * target.transform_stride;
        memcpy(channels, (float[]){row[0] + row[1], 0}, FY_SAMPLE_BYTES);
        if (points >= 2 * LANES)
            unfold_long_row(row, channels, points, twiddles);
        else
            unfold_short_row(row, channels, points, twiddles);
        memcpy(channels + 2 * points, (float[]){row[0] - row[1], 0}, FY_SAMPLE_BYTES);
    }
}

/* The last square each way steps back to end with them. */
static void transpose(const float *rows, int64_t stride, int64_t frames, int64_t channels,
                      float *target, int64_t target_stride)
{
    for (int64_t next_channel = 0; next_channel < channels; next_channel += LANES) {
        int64_t channel = fy_min(next_channel, channels - LANES);
        for (int64_t next_frame = 0; next_frame < frames; next_frame += LANES) {
            int64_t frame = fy_min(next_frame, frames - LANES);
            fy_f32v square[LANES];
            FY_UNROLL
            for (int i = 0; i < LANES; i++)
                square[i] = fy_load(rows + 2 * ((frame + i) * stride + channel));
            fy_complex_transpose(square);
            FY_UNROLL
            for (int i = 0; i < LANES; i++)
                fy_store(target + 2 * ((channel + i) * target_stride + frame), square[i]);
        }
    }
}

static void add_power(const float *rows, int64_t stride, int64_t frames, int64_t channels,
                      double *power)
{
    int64_t first = 0;
    for (; first + LANES <= channels; first += LANES) {
        fy_f32v squares = fy_splat(0);
        for (int64_t frame = 0; frame < frames; frame++) {
            fy_f32v y = fy_load(rows + 2 * (frame * stride + first));
            squares = fy_fma(y, y, squares);
        }
        for (int lane = 0; lane < LANES; lane++)
            power[first + lane] += squares[2 * lane] + squares[2 * lane + 1];
    }
    for (; first < channels; first++) {
        float squares = 0;
        for (int64_t frame = 0; frame < frames; frame++) {
            const float *y = rows + 2 * (frame * stride + first);
            squares += y[0] * y[0] + y[1] * y[1];
        }
        power[first] += squares;
    }
}

const struct fy_channelizer_filter_kernels FY_ISA_NAME(fy_channelizer_filter_kernels) = {
    .lanes = LANES,
    .run = RUN,
    .filter = filter,
    .mix = mix,
    .unfold = unfold,
    .transpose = transpose,
    .add_power = add_power,
};
