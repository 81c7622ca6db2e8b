/* Rays on a torus of a million triangles, beside Embree in its robust mode. */
#include "race.h"
#include "workload.h"

#include <embree3/rtcore.h>
#include <math.h>

#define TORUS_TUBE 0.3 /* round a ring of radius 1 */
#define TORUS_TURN 6.283185307179586

typedef struct torus {
    int64_t point_count;
    int64_t cell_count;
    float *points; /* with one number to spare */
    uint32_t *corners;
} torus;

static void torus_point(double u, double v, double tube, double point[3])
{
    point[0] = (1 + tube * cos(TORUS_TURN * v)) * cos(TORUS_TURN * u);
    point[1] = (1 + tube * cos(TORUS_TURN * v)) * sin(TORUS_TURN * u);
    point[2] = tube * sin(TORUS_TURN * v);
}

/* `rings` of half as many squares, each two triangles: a million for 1,000. */
static torus torus_make(int64_t rings)
{
    int64_t around = rings / 2;
    torus made = {rings * around, 2 * rings * around, NULL, NULL};
    made.points = workload_alloc(3 * made.point_count + 1, sizeof(float));
    made.corners = workload_alloc(3 * made.cell_count, sizeof(uint32_t));
    for (int64_t i = 0; i < made.point_count; i++) {
        int64_t ring = i / around;
        double point[3];
        torus_point((double)ring / (double)rings, (double)(i % around) / (double)around, TORUS_TUBE,
                    point);
        int64_t beside = ring * around + (i + 1) % around;
        int64_t ahead = (i + around) % made.point_count;
        int64_t across = (beside + around) % made.point_count;
        const int64_t corners[6] = {i, ahead, across, i, across, beside};
        for (int k = 0; k < 6; k++) {
            made.points[3 * i + k % 3] = (float)point[k % 3];
            made.corners[6 * i + k] = (uint32_t)corners[k];
        }
    }
    return made;
}

typedef struct volley {
    int64_t count;
    float (*rays)[6]; /* the origin, then the direction */
    int32_t *cells;
    double *t;
    ferry_locator *locator;
    RTCScene scene;
} volley;

/* From anywhere within the torus's bounds, in any direction. */
static void aim(volley *all)
{
    rng random = {4};
    for (int64_t i = 0; i < all->count; i++) {
        double height = rng_uniform(&random, -1, 1);
        double angle = rng_uniform(&random, 0, TORUS_TURN);
        for (int axis = 0; axis < 3; axis++)
            all->rays[i][axis] = (float)(rng_uniform(&random, -1, 1) * (TORUS_TUBE + (axis < 2)));
        all->rays[i][3] = (float)(sqrt(1 - height * height) * cos(angle));
        all->rays[i][4] = (float)(sqrt(1 - height * height) * sin(angle));
        all->rays[i][5] = (float)height;
    }
}

static void run_ferry(void *state)
{
    volley *all = state;
    ferry_array origins = {.data = all->rays,
                           .type = FERRY_FLOAT32,
                           .rank = 2,
                           .shape = {all->count, 3},
                           .strides = {sizeof *all->rays, sizeof(float)}};
    ferry_array directions = origins;
    directions.data = all->rays[0] + 3;
    ferry_contacts hits = FERRY_INIT(
        ferry_contacts,
        .cells = {.data = all->cells, .type = FERRY_INT32, .rank = 1, .shape = {all->count}},
        .distances = {.data = all->t, .type = FERRY_FLOAT64, .rank = 1, .shape = {all->count}});
    race_require(ferry_locator_intersect(all->locator, &origins, &directions, NULL, &hits));
}

static void run_embree(void *state)
{
    volley *all = state;
    struct RTCIntersectContext context;
    rtcInitIntersectContext(&context);
    for (int64_t i = 0; i < all->count; i++) {
        const float *ray = all->rays[i];
        struct RTCRayHit query = {
            .ray = {ray[0], ray[1], ray[2], 0, ray[3], ray[4], ray[5], .tfar = INFINITY,
                    .mask = ~0U},
            .hit = {.primID = RTC_INVALID_GEOMETRY_ID, .geomID = RTC_INVALID_GEOMETRY_ID}};
        rtcIntersect1(all->scene, &context, &query);
        all->cells[i] = (int32_t)query.hit.primID;
        all->t[i] = query.ray.tfar;
    }
}

static double height_over_torus(const float *ray, double t)
{
    double ring = hypot(ray[0] + t * ray[3], ray[1] + t * ray[4]) - 1;
    return hypot(ring, ray[2] + t * ray[5]) - TORUS_TUBE;
}

/* A hit lies on the true torus, and up to there a ray keeps to one side of it. */
static bool check_hits(void *state)
{
    const double facets = 0.01; /* how far the smallest mesh is from the true surface */
    const volley *all = state;
    for (int64_t i = 0; i < all->count; i += 37) {
        double end = all->cells[i] >= 0 ? all->t[i] : 4;
        double side = copysign(1, height_over_torus(all->rays[i], 0));
        bool is_clear = fabs(height_over_torus(all->rays[i], 0)) > facets;
        for (int step = 1; step <= 100 && is_clear; step++) {
            if (side * height_over_torus(all->rays[i], end * step / 100) < -facets)
                return false;
        }
        if (all->cells[i] >= 0 && fabs(height_over_torus(all->rays[i], end)) > facets)
            return false;
    }
    return true;
}

static RTCScene embree_scene(RTCDevice device, const torus *surface)
{
    RTCScene scene = rtcNewScene(device);
    RTCGeometry geometry = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_TRIANGLE);
    rtcSetSceneFlags(scene, RTC_SCENE_FLAG_ROBUST);
    rtcSetSharedGeometryBuffer(geometry, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3,
                               surface->points, 0, 3 * sizeof(float), (size_t)surface->point_count);
    rtcSetSharedGeometryBuffer(geometry, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3,
                               surface->corners, 0, 3 * sizeof(uint32_t),
                               (size_t)surface->cell_count);
    rtcCommitGeometry(geometry);
    rtcAttachGeometry(scene, geometry);
    rtcReleaseGeometry(geometry);
    rtcCommitScene(scene);
    return scene;
}

int main(int argc, char **argv)
{
    const race_settings *settings = race_begin(argc, argv);
    if (settings->threads != 1) {
        fprintf(stderr, "Embree answers on one thread here; leave out --threads\n");
        return EXIT_FAILURE;
    }
    torus surface = torus_make(settings->small ? 60 : 1000);
    volley all = {.count = settings->small ? 512 : 1000000};
    all.rays = race_alloc(all.count, sizeof *all.rays);
    all.cells = race_alloc(all.count, sizeof *all.cells);
    all.t = race_alloc(all.count, sizeof *all.t);
    aim(&all);

    ferry_mesh mesh = FERRY_INIT(ferry_mesh,
                                 .points = {.data = surface.points,
                                            .type = FERRY_FLOAT32,
                                            .rank = 2,
                                            .shape = {surface.point_count, 3}},
                                 .connectivity = {.data = surface.corners,
                                                  .type = FERRY_UINT32,
                                                  .rank = 2,
                                                  .shape = {surface.cell_count, 3}},
                                 .cell_type = FERRY_CELL_TRIANGLE);
    race_require(ferry_locator_create(settings->device, &mesh, NULL, &all.locator));
    RTCDevice embree = rtcNewDevice("threads=1");
    all.scene = embree_scene(embree, &surface);

    const contender field[2] = {{"ferry", run_ferry, check_hits, &all, 0},
                                {"embree, robust", run_embree, check_hits, &all, 0}};
    race_run(&(race){"cells rays on a torus", (double)all.count / 1e6, "M rays/s", field, 2});

    rtcReleaseScene(all.scene);
    rtcReleaseDevice(embree);
    ferry_locator_destroy(all.locator);
    free(all.rays);
    free(all.cells);
    free(all.t);
    free(surface.points);
    free(surface.corners);
    return race_end();
}
