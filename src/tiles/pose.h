/* A query turned by an angle and resized by a scale. */
#ifndef FY_TILES_POSE_H
#define FY_TILES_POSE_H

#include "tiles/query.h"

/* The query's box is resized to whole pixels, and then turned anticlockwise about its centre. The
 * window is the upright rectangle around that, and has the same centre. */
typedef struct fy_pose {
    double cosine;
    double sine;
    int32_t box[2]; /* height and width */
    int32_t window[2];
} fy_pose;

/* The angle is in degrees, and finite. Fails, naming `scales`, if no pixels are left. */
ferry_status fy_tiles_pose_of(const fy_query *outline, double angle, double scale, fy_pose *pose);

/* Prepares the query as it looks in the pose, with the window's corners masked out. Destroy it even
 * if this fails. */
ferry_status fy_tiles_pose_prepare(const ferry_tiles_query *given, const char *name,
                                   ferry_metric metric, const fy_pose *pose, fy_query *query);

/* The intersection over the union of two boxes. The second's centre is `offset` from the first's,
 * along y and x. */
double fy_tiles_pose_overlap(const fy_pose *a, const fy_pose *b, const double offset[2]);

#endif
