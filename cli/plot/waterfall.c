#include "plot/waterfall.h"

#include "failure.h"
#include "formats/radio/output_type.h"
#include "plot/canvas.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The layout, in pixels. */
enum {
    LEFT = 104,
    WIDTH = 1024,
    RIGHT = 120,
    BARS_TOP = 76,
    BARS_HEIGHT = 112,
    TOP = BARS_TOP + BARS_HEIGHT + 12,
    HEIGHT = 512,
    BOTTOM = 68,
    SCALE = 2, /* of text */
    TEXT_HEIGHT = SCALE * CANVAS_GLYPH_HEIGHT,
    TICK = 5,
};

enum {
    MOST_ROWS = 2 * HEIGHT, /* then pairs of rows merge, which still leaves one for each pixel */
};

#define WIDEST_DECIBELS 100.0
#define NARROWEST_DECIBELS 20.0

typedef struct placed_output {
    int64_t offset; /* from the centre, in channels */
    int64_t output;
} placed_output;

struct waterfall {
    const channel_plan *plan;
    placed_output *order; /* by frequency */
    int64_t columns;      /* outputs share one if there are more of them than pixels */
    double *energy;       /* of each output, in the row that is being filled */
    int64_t row_frames;   /* in that row so far */
    int64_t frames_per_row;
    int64_t frames;
    int64_t rows;
    float power[MOST_ROWS][WIDTH];
};

typedef struct decibel_range {
    double low;
    double high;
} decibel_range;

static int by_offset(const void *a, const void *b)
{
    return (int)(((const placed_output *)a)->offset - ((const placed_output *)b)->offset);
}

bool waterfall_create(const channel_plan *plan, waterfall **plot)
{
    waterfall *made = *plot = calloc(1, sizeof *made);
    if (!made)
        return FAIL("out of memory");
    made->plan = plan;
    made->columns = plan->outputs < WIDTH ? plan->outputs : WIDTH;
    made->frames_per_row = 1;
    made->order = calloc((size_t)plan->outputs, sizeof *made->order);
    made->energy = calloc((size_t)plan->outputs, sizeof *made->energy);
    if (!made->order || !made->energy)
        return FAIL("out of memory");
    for (int64_t i = 0; i < plan->outputs; i++)
        made->order[i] = (placed_output){channel_offset(plan, plan->select[i]), i};
    qsort(made->order, (size_t)plan->outputs, sizeof *made->order, by_offset);
    return true;
}

void waterfall_destroy(waterfall *plot)
{
    if (!plot)
        return;
    free(plot->energy);
    free(plot->order);
    free(plot);
}

static void halve_rows(waterfall *plot)
{
    plot->rows /= 2;
    plot->frames_per_row *= 2;
    for (int64_t row = 0; row < plot->rows; row++)
        for (int64_t column = 0; column < plot->columns; column++)
            plot->power[row][column] =
                0.5f * (plot->power[2 * row][column] + plot->power[2 * row + 1][column]);
}

/* A column shows the strongest of its outputs, so that a narrow signal stays visible. */
static void close_row(waterfall *plot)
{
    float *row = plot->power[plot->rows++];
    memset(row, 0, sizeof *plot->power);
    for (int64_t i = 0; i < plot->plan->outputs; i++) {
        float *power = &row[i * plot->columns / plot->plan->outputs];
        double mean = plot->energy[plot->order[i].output] / (double)plot->row_frames;
        if (isfinite((float)mean))
            *power = fmaxf(*power, (float)mean);
    }
    memset(plot->energy, 0, (size_t)plot->plan->outputs * sizeof *plot->energy);
    plot->row_frames = 0;
    if (plot->rows == MOST_ROWS)
        halve_rows(plot);
}

void waterfall_add(waterfall *plot, const ferry_channelizer_result *result, ferry_type type,
                   double gain)
{
    double scale = pow(gain, -2);
    for (int64_t frame = 0; frame < result->frames; frame++) {
        for (int64_t i = 0; i < result->outputs; i++) {
            int64_t index = frame * result->frame_stride + i * result->output_stride;
            plot->energy[i] += scale * output_sample_energy(type, result->values, index);
        }
        if (++plot->row_frames == plot->frames_per_row)
            close_row(plot);
    }
    plot->frames += result->frames;
}

/* The mean over rows first to end - 1, in decibels. */
static double mean_decibels(const waterfall *plot, int64_t column, int64_t first, int64_t end)
{
    double sum = 0;
    for (int64_t row = first; row < end; row++)
        sum += plot->power[row][column];
    return 10 * log10(sum / (double)(end - first));
}

/* From the level of the quietest fifth of the cells, which is noise, to the peak. */
static decibel_range choose_range(const waterfall *plot)
{
    float peak = 0;
    for (int64_t row = 0; row < plot->rows; row++)
        for (int64_t column = 0; column < plot->columns; column++)
            peak = fmaxf(peak, plot->power[row][column]);
    double high = peak > 0 ? 10 * log10f(peak) : 0;

    int64_t cells_at[(int)WIDEST_DECIBELS + 1] = {0}; /* by decibels below the peak */
    for (int64_t row = 0; row < plot->rows; row++) {
        for (int64_t column = 0; column < plot->columns; column++) {
            double below = high - mean_decibels(plot, column, row, row + 1);
            cells_at[(int)fmax(0, fmin(below, WIDEST_DECIBELS))]++;
        }
    }
    int depth = (int)WIDEST_DECIBELS;
    int64_t quieter = cells_at[depth];
    while (depth > NARROWEST_DECIBELS && 5 * quieter < plot->rows * plot->columns)
        quieter += cells_at[--depth];
    return (decibel_range){high - depth - 4, high};
}

static double level_of(decibel_range range, double decibels)
{
    return fmin(1, fmax(0, (decibels - range.low) / (range.high - range.low)));
}

/* The least of 1, 2, 5, 10, 20 and so on, in either direction, that is at least `step`. */
static double round_step(double step)
{
    double unit = pow(10, floor(log10(step)));
    return unit * (step <= unit ? 1 : step <= 2 * unit ? 2 : step <= 5 * unit ? 5 : 10);
}

static int column_edge(const waterfall *plot, int64_t column)
{
    return LEFT + (int)(column * WIDTH / plot->columns);
}

static void draw_power(const waterfall *plot, decibel_range range, canvas *picture)
{
    for (int64_t column = 0; column < plot->columns; column++) {
        int x = column_edge(plot, column);
        int width = column_edge(plot, column + 1) - x;
        for (int y = 0; y < HEIGHT; y++) {
            int64_t first = y * plot->rows / HEIGHT;
            int64_t end = (y + 1) * plot->rows / HEIGHT;
            double decibels = mean_decibels(plot, column, first, end > first ? end : first + 1);
            canvas_fill(picture, x, TOP + y, width, 1, colour_map(level_of(range, decibels)));
        }
        double level = level_of(range, mean_decibels(plot, column, 0, plot->rows));
        int height = (int)lround(level * BARS_HEIGHT);
        int gap = width >= 6;
        canvas_fill(picture, x + gap, BARS_TOP + BARS_HEIGHT - height, width - 2 * gap, height,
                    COLOUR_SECOND);
    }
}

/* `anchor` is the part of the text's width that lies left of x. */
static void draw_label(canvas *picture, int x, int y, double anchor, const char *text)
{
    int left = x - (int)(anchor * canvas_text_width(text, SCALE));
    canvas_text(picture, left, y - TEXT_HEIGHT / 2 + 1, SCALE, COLOUR_MUTED, "%s", text);
}

static void draw_colour_scale(decibel_range range, canvas *picture)
{
    const int x = LEFT + WIDTH + 16;
    const int width = 14;
    for (int y = 0; y < HEIGHT; y++)
        canvas_fill(picture, x, TOP + y, width, 1, colour_map(1 - y / (HEIGHT - 1.0)));
    canvas_box(picture, x, TOP, width, HEIGHT, 1, COLOUR_GRID);

    int step = (int)round_step((range.high - range.low) / 9);
    for (int value = step * (int)ceil(range.low / step); value <= range.high; value += step) {
        int y = TOP + (int)((1 - level_of(range, value)) * (HEIGHT - 1));
        char text[16];
        snprintf(text, sizeof text, "%d", value);
        canvas_fill(picture, x + width, y, TICK, 1, COLOUR_MUTED);
        draw_label(picture, x + width + 2 * TICK, y, 0, text);
    }
    draw_label(picture, x, TOP + HEIGHT + 20, 0, "dBFS");
}

static void draw_time_axis(const waterfall *plot, canvas *picture)
{
    const channel_plan *plan = plot->plan;
    double span = (double)plot->frames;
    const char *unit = "frame";
    if (plan->rate > 0) {
        span *= (double)plan->decimation / plan->rate;
        unit = span < 1 ? "ms" : "s";
        span *= span < 1 ? 1e3 : 1;
    }
    double step = round_step(plan->rate > 0 ? span / 9 : fmax(1, span / 9));
    for (int tick = 0; tick * step <= span; tick++) {
        int y = TOP + (int)(tick * step / span * (HEIGHT - 1));
        char text[32];
        snprintf(text, sizeof text, "%g", tick * step);
        canvas_fill(picture, LEFT - TICK, y, TICK, 1, COLOUR_MUTED);
        draw_label(picture, LEFT - 2 * TICK, y, 1, text);
    }
    draw_label(picture, LEFT - 2 * TICK, TOP + HEIGHT + 48, 1, unit);
}

static void draw_frequency_axis(const waterfall *plot, canvas *picture)
{
    const channel_plan *plan = plot->plan;
    double reach = plan->rate / 2 + (isnan(plan->center) ? 0 : fabs(plan->center));
    double unit = plan->rate == 0 ? 1 : reach >= 1e6 ? 1e6 : reach >= 1e3 ? 1e3 : 1;
    const char *name = unit == 1e6 ? "MHz" : unit == 1e3 ? "kHz" : "Hz";

    const int labels = 8;
    int64_t stride = (plan->outputs + labels - 1) / labels;
    for (int64_t i = plan->outputs / 2 % stride; i < plan->outputs; i += stride) {
        int x = LEFT + (int)((2 * i + 1) * WIDTH / (2 * plan->outputs));
        double frequency = channel_frequency(plan, plan->select[plot->order[i].output]);
        char text[32];
        snprintf(text, sizeof text, "%.*g", plan->rate == 0 ? 4 : 7, frequency / unit);
        canvas_fill(picture, x, TOP + HEIGHT, 1, TICK, COLOUR_MUTED);
        draw_label(picture, x, TOP + HEIGHT + 20, 0.5, text);
    }
    char title[48];
    snprintf(title, sizeof title, "%s%s", plan->rate == 0 ? "cycles a sample" : name,
             plan->rate > 0 && isnan(plan->center) ? " from the centre" : "");
    draw_label(picture, LEFT + WIDTH / 2, TOP + HEIGHT + 48, 0.5, title);
}

bool waterfall_write(waterfall *plot, const char *title, output *out)
{
    if (plot->row_frames > 0)
        close_row(plot);
    canvas picture;
    if (!canvas_create(&picture, LEFT + WIDTH + RIGHT, TOP + HEIGHT + BOTTOM))
        return false;

    canvas_text(&picture, LEFT, 18, SCALE, COLOUR_TEXT, "%s", title);
    canvas_text(&picture, LEFT, 44, SCALE, COLOUR_MUTED,
                "Power in %" PRId64 " of %" PRId64 " channels over %" PRId64 " frames",
                plot->plan->outputs, plot->plan->channels, plot->frames);
    canvas_box(&picture, LEFT, BARS_TOP, WIDTH, BARS_HEIGHT, 1, COLOUR_GRID);
    canvas_box(&picture, LEFT, TOP, WIDTH, HEIGHT, 1, COLOUR_GRID);
    draw_label(&picture, LEFT - 2 * TICK, BARS_TOP + BARS_HEIGHT / 2, 1, "mean");
    draw_frequency_axis(plot, &picture);
    if (plot->rows > 0) {
        decibel_range range = choose_range(plot);
        draw_power(plot, range, &picture);
        draw_colour_scale(range, &picture);
        draw_time_axis(plot, &picture);
    }
    bool ok = canvas_write_png(&picture, out);
    canvas_destroy(&picture);
    return ok;
}
