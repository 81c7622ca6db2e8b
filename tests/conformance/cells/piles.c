/* Piles of identical cells give the results of one cell. */
#include <math.h>
#include <string.h>

#include "specimens.h"

/* The mesh, and then copies of it with points of their own. */
static test_mesh pile_up(const test_mesh *mesh, int64_t layers)
{
    test_mesh pile =
        empty_mesh(layers * mesh->cell_count, layers * mesh->offsets[mesh->cell_count]);
    while (pile.cell_count < layers * mesh->cell_count) {
        const int64_t *range = mesh->offsets + pile.cell_count % mesh->cell_count;
        int count = (int)(range[1] - range[0]);
        double(*nodes)[3] = add_cell(&pile, mesh->types[pile.cell_count % mesh->cell_count], count);
        for (int node = 0; node < count; node++)
            memcpy(nodes[node], mesh->points[mesh->connectivity[range[0] + node]], sizeof *nodes);
    }
    return pile;
}

static void check_same(const contacts *got, const contacts *wanted, bool keeps_signs)
{
    for (int64_t i = 0; i < got->count; i++)
        CHECK(got->cells[i] == wanted->cells[i] &&
              got->distances[i] ==
                  (keeps_signs ? wanted->distances[i] : fabs(wanted->distances[i])));
}

/* A surface that is there an even number of times has no inside. */
static void check_like(test *t, const ferry_locator *pile, const ferry_locator *single,
                       bool is_signed, int64_t layers)
{
    contacts got = new_contacts(t->small ? 4 : 200);
    contacts wanted = new_contacts(got.count);
    wanted.queries = got.queries;
    wanted.directions = got.directions;
    for (int64_t i = 0; i < 3 * got.count; i++) {
        got.queries[i / 3][i % 3] = rng_uniform(&t->rng, -0.3, 1.2);
        got.directions[i / 3][i % 3] = rng_uniform(&t->rng, -1, 1);
    }
    CHECK_OK(find_closest(pile, &got, INFINITY, is_signed));
    CHECK_OK(find_closest(single, &wanted, INFINITY, is_signed));
    check_same(&got, &wanted, layers % 2 == 1);
    CHECK_OK(cast_rays(pile, &got, INFINITY));
    CHECK_OK(cast_rays(single, &wanted, INFINITY));
    check_same(&got, &wanted, true);
    locate_cells(pile, &got);
    locate_cells(single, &wanted);
    check_same(&got, &wanted, true);
}

static void check_pile(test *t, const test_mesh *mesh, bool is_signed, int64_t layers)
{
    test_describe("%d layers of type %d", (int)layers, mesh->types[0]);
    test_mesh one = pile_up(mesh, 1);
    test_mesh many = pile_up(mesh, layers);
    ferry_locator *single = locator_of_mesh(t->device, &one);
    ferry_locator *pile = locator_of_mesh(t->device, &many);
    check_like(t, pile, single, is_signed, layers);
    check_locator_has(t, pile, bounds_of_mesh(&many), 4);
    ferry_locator_destroy(pile);
    ferry_locator_destroy(single);
}

TEST(cells_in_piles_give_the_lowest_id_and_keep_their_signs)
{
    test_mesh triangles = cube_surface(t, FERRY_CELL_TRIANGLE, t->small ? 1 : 2, true);
    check_pile(t, &triangles, true, 33);
    if (t->small)
        return;
    check_pile(t, &triangles, true, 100);
    test_mesh solids = block_mesh(t, FERRY_CELL_TETRA, 2, 0.1);
    check_pile(t, &solids, false, 50);
}

static int64_t survey_bytes_of(const ferry_locator *locator)
{
    ferry_locator_info info = FERRY_EMPTY(ferry_locator_info);
    CHECK_OK(ferry_locator_get_info(locator, &info));
    return info.survey_bytes;
}

/* Triangle i is lifted to the height i * step. A ray from above then hits the highest. */
static void check_lifted(ferry_locator *locator, test_mesh *mesh, double step)
{
    for (int64_t point = 0; point < mesh->point_count; point++)
        mesh->points[point][2] = step * floor((double)point / 3);
    ferry_array moved = describe_mesh(mesh).points;
    CHECK_OK(ferry_locator_refit(locator, &moved));
    mesh->points[0][2] = NAN;
    CHECK_FAILS(ferry_locator_refit(locator, &moved), FERRY_ERROR_ARGUMENT, "finite");

    contacts all = new_contacts(1);
    memcpy(all.queries, (double[]){0.25, 0.25, 100}, sizeof *all.queries);
    memcpy(all.directions, (double[]){0, 0, -1}, sizeof *all.directions);
    CHECK_OK(cast_rays(locator, &all, INFINITY));
    CHECK(all.cells[0] == (step > 0 ? mesh->cell_count - 1 : 0));
    CHECK((survey_bytes_of(locator) > 0) == (step == 0));
}

TEST(cells_in_piles_form_and_part_with_a_refit)
{
    test_mesh one = empty_mesh(1, 3);
    memcpy(add_cell(&one, FERRY_CELL_TRIANGLE, 3), (double[9]){0, 0, 0, 1, 0, 0, 0, 1, 0},
           9 * sizeof(double));
    test_mesh mesh = pile_up(&one, 70);
    ferry_locator *locator = locator_of_mesh(t->device, &mesh);
    CHECK(survey_bytes_of(locator) == 0);
    for (int round = 0; round < 4; round++)
        check_lifted(locator, &mesh, round % 2);
    ferry_locator_destroy(locator);
}
