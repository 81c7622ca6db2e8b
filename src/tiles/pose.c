#include "tiles/pose.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "device/array.h"

/* A position this close to a limit is within it. */
#define SLACK 1e-6

/* A box with a side below this would keep too few pixels if it lost its rim. */
#define LEAST_SIDE_WITHOUT_RIM 4

/* Clipping a rectangle by four lines gives at most eight corners, but rounding can repeat some. */
#define MOST_CORNERS 32

typedef struct point {
    double at[2]; /* along y and x */
} point;

/* From the window's axes to the box's, and back. */

static point into_box(const fy_pose *pose, point p)
{
    return (point){{p.at[0] * pose->cosine + p.at[1] * pose->sine,
                    p.at[1] * pose->cosine - p.at[0] * pose->sine}};
}

static point out_of_box(const fy_pose *pose, point p)
{
    return (point){{p.at[0] * pose->cosine - p.at[1] * pose->sine,
                    p.at[1] * pose->cosine + p.at[0] * pose->sine}};
}

/* How far from the centre the box's pixels count. The outer half of each edge pixel does not: in an
 * image of the turned object, it is blended with whatever lies behind. */
static double half_side(const fy_pose *pose, int axis)
{
    int32_t side = pose->box[axis];
    return (side - (side >= LEAST_SIDE_WITHOUT_RIM)) / 2.0 + SLACK;
}

ferry_status fy_tiles_pose_of(const fy_query *outline, double angle, double scale, fy_pose *pose)
{
    const double sides[] = {round((double)outline->height * scale),
                            round((double)outline->width * scale)};
    FY_REQUIRE(sides[0] >= 1 && sides[1] >= 1,
               "scales: %g leaves no pixels of a query %" PRId64 " wide and %" PRId64 " high",
               scale, outline->width, outline->height);
    if (sides[0] + sides[1] > INT32_MAX)
        return FY_FAIL(FERRY_ERROR_LIMIT, "scales: %g makes a query too large to count", scale);

    angle = fmod(angle, 360);
    bool square = fmod(angle, 90) == 0;
    double cosine = cos(angle * M_PI / 180);
    double sine = sin(angle * M_PI / 180);
    *pose = (fy_pose){
        .cosine = square ? round(cosine) : cosine,
        .sine = square ? round(sine) : sine,
        .box = {(int32_t)sides[0], (int32_t)sides[1]},
    };
    /* A window's side is odd or even as the box's nearer side is, which keeps the centre on the
     * same grid from one angle to the next. */
    for (int axis = 0; axis < 2; axis++) {
        double half =
            half_side(pose, axis) * fabs(pose->cosine) + half_side(pose, !axis) * fabs(pose->sine);
        bool odd = pose->box[fabs(pose->cosine) >= fabs(pose->sine) ? axis : !axis] % 2;
        pose->window[axis] = (int32_t)(odd ? 2 * floor(half) + 1 : 2 * floor(half + 0.5));
    }
    return FERRY_OK;
}

/* Sums over the pixels that are interpolated, each times its share. */
typedef struct blend {
    double value;
    double weight;
    double unmasked;
} blend;

static void add_bilinear(const fy_query *source, int64_t channel, point p, double share, blend *sum)
{
    double y = fmax(0, fmin(p.at[0], (double)source->height - 1));
    double x = fmax(0, fmin(p.at[1], (double)source->width - 1));
    const double down[] = {1 - (y - floor(y)), y - floor(y)};
    const double across[] = {1 - (x - floor(x)), x - floor(x)};
    int64_t first = (channel * source->height + (int64_t)y) * source->width + (int64_t)x;
    for (int corner = 0; corner < 4; corner++) {
        double part = share * down[corner / 2] * across[corner % 2];
        int64_t tap = first + corner / 2 * source->width + corner % 2;
        if (part > 0 && source->weights[tap] > 0) {
            sum->value += part * source->pixels[tap];
            sum->weight += part * source->weights[tap];
            sum->unmasked += part;
        }
    }
}

/* The source under one pixel of the box. Where that covers several, they are averaged. */
static blend sample(const fy_query *source, const fy_pose *pose, int64_t channel, point in_box)
{
    const double sides[] = {(double)source->height, (double)source->width};
    int64_t steps = fy_max(1, llround(sides[1] / pose->box[1]));
    blend sum = {0};
    for (int64_t step = 0; step < steps * steps; step++) {
        const int64_t places[] = {step / steps, step % steps};
        point p;
        for (int axis = 0; axis < 2; axis++) {
            double within = ((double)places[axis] + 0.5) / (double)steps - 0.5;
            p.at[axis] = (in_box.at[axis] + within) * (sides[axis] / pose->box[axis]) +
                         (sides[axis] - 1) / 2;
        }
        add_bilinear(source, channel, p, 1 / (double)(steps * steps), &sum);
    }
    return sum;
}

static void store(const ferry_array *array, int64_t index, double value)
{
    if (array->type == FERRY_UINT8)
        ((uint8_t *)array->data)[index] = (uint8_t)lround(value);
    else if (array->type == FERRY_UINT16)
        ((uint16_t *)array->data)[index] = (uint16_t)lround(value);
    else if (array->type == FERRY_FLOAT32)
        ((float *)array->data)[index] = (float)value;
    else
        ((double *)array->data)[index] = value;
}

/* Fills zeroed, packed pixels and mask, and tells whether the mask is needed. */
static bool render(const fy_query *source, const fy_pose *pose, const ferry_tiles_query *posed)
{
    bool masked = source->masked;
    int64_t index = 0;
    for (int32_t y = 0; y < pose->window[0]; y++) {
        for (int32_t x = 0; x < pose->window[1]; x++, index += source->channels) {
            point p = into_box(
                pose, (point){{y - (pose->window[0] - 1) / 2.0, x - (pose->window[1] - 1) / 2.0}});
            bool inside =
                fabs(p.at[0]) <= half_side(pose, 0) && fabs(p.at[1]) <= half_side(pose, 1);
            masked |= !inside;
            for (int64_t channel = 0; inside && channel < source->channels; channel++) {
                blend sum = sample(source, pose, channel, p);
                if (sum.unmasked == 0)
                    continue;
                store(&posed->pixels, index + channel, sum.value / sum.unmasked);
                store(&posed->mask, index + channel, sum.weight);
            }
        }
    }
    return masked;
}

ferry_status fy_tiles_pose_prepare(const ferry_tiles_query *given, const char *name,
                                   ferry_metric metric, const fy_pose *pose, fy_query *query)
{
    if (pose->cosine == 1 && pose->sine == 0 && pose->box[0] == given->pixels.shape[0] &&
        pose->box[1] == given->pixels.shape[1])
        return fy_tiles_query_prepare(given, name, metric, query);

    *query = (fy_query){0};
    fy_query source; /* under sad, the weights are the mask itself */
    ferry_status status = fy_tiles_query_prepare(given, name, FERRY_METRIC_SAD, &source);
    ferry_tiles_query posed = {0};
    if (status == FERRY_OK) {
        const int64_t shape[] = {pose->window[0], pose->window[1], source.channels};
        int64_t terms = fy_size_mul(shape[0] * shape[1], shape[2]);
        bool weighted = source.masked && given->mask.type != FERRY_UINT8;
        posed.pixels =
            fy_array_packed(fy_alloc_zeroed(terms, sizeof(double)), source.pixel_type, 3, shape);
        posed.mask = fy_array_packed(fy_alloc_zeroed(terms, sizeof(double)),
                                     weighted ? FERRY_FLOAT64 : FERRY_UINT8, 3, shape);
        status = posed.pixels.data && posed.mask.data ? FERRY_OK : FERRY_ERROR_MEMORY;
    }
    if (status == FERRY_OK) {
        ferry_tiles_query bare = {.pixels = posed.pixels};
        status = fy_tiles_query_prepare(render(&source, pose, &posed) ? &posed : &bare, name,
                                        metric, query);
    }
    fy_free(posed.pixels.data);
    fy_free(posed.mask.data);
    fy_tiles_query_destroy(&source);
    return status;
}

/* Cuts off the part of a convex polygon where `sign` times a coordinate is over `limit`. */
static int clip(point *corners, int count, int axis, double sign, double limit)
{
    point kept[MOST_CORNERS];
    int kept_count = 0;
    for (int index = 0; index < count; index++) {
        point from = corners[index];
        point to = corners[index + 1 < count ? index + 1 : 0];
        double from_over = sign * from.at[axis] - limit;
        double to_over = sign * to.at[axis] - limit;
        if (from_over <= 0)
            kept[kept_count++] = from;
        if (from_over * to_over < 0) {
            point *crossing = &kept[kept_count++];
            crossing->at[axis] = sign * limit;
            crossing->at[!axis] = from.at[!axis] + (to.at[!axis] - from.at[!axis]) * from_over /
                                                       (from_over - to_over);
        }
    }
    memcpy(corners, kept, (size_t)kept_count * sizeof *kept);
    return kept_count;
}

static double intersect_turned(const fy_pose *a, const fy_pose *b, const double offset[2])
{
    static const double signs[4][2] = {{-1, -1}, {-1, 1}, {1, 1}, {1, -1}};
    point corners[MOST_CORNERS];
    for (int index = 0; index < 4; index++) {
        point p = out_of_box(
            b, (point){{signs[index][0] * b->box[0] / 2, signs[index][1] * b->box[1] / 2}});
        corners[index] = into_box(a, (point){{p.at[0] + offset[0], p.at[1] + offset[1]}});
    }
    int count = 4;
    for (int axis = 0; axis < 2; axis++)
        for (int sign = -1; sign <= 1; sign += 2)
            count = clip(corners, count, axis, sign, a->box[axis] / 2.0);
    double twice = 0;
    for (int index = 0, before = count - 1; index < count; before = index++)
        twice += corners[before].at[0] * corners[index].at[1] -
                 corners[before].at[1] * corners[index].at[0];
    return fabs(twice) < SLACK ? 0 : fabs(twice) / 2;
}

/* At right angles the box is the window, and the arithmetic is exact. */
static double intersect_upright(const fy_pose *a, const fy_pose *b, const double offset[2])
{
    double area = 1;
    for (int axis = 0; axis < 2; axis++) {
        double shared = ((double)a->window[axis] + b->window[axis]) / 2 - fabs(offset[axis]);
        area *= fmax(0, fmin(shared, (double)fy_min(a->window[axis], b->window[axis])));
    }
    return area;
}

double fy_tiles_pose_overlap(const fy_pose *a, const fy_pose *b, const double offset[2])
{
    bool upright = a->cosine * a->sine == 0 && b->cosine * b->sine == 0;
    double shared = (upright ? intersect_upright : intersect_turned)(a, b, offset);
    return shared / ((double)a->box[0] * a->box[1] + (double)b->box[0] * b->box[1] - shared);
}
