/* How many candidates a search holds. The conformance suite checks which ones it keeps. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "support/random.h"
#include "tiles/shortlist.h"

enum {
    SIDE = 200,
    DISTANCE = 8,
};

/* Offers every window of some maps of noise, and gives the most candidates held at once. */
static int64_t most_held(int64_t image_count, const ferry_tiles_options *options, int64_t *matches)
{
    fy_image_part part = {.view = {.rank = 4, .shape = {image_count, SIDE, SIDE, 1}}};
    fy_image_list images = {&part, 1, image_count};
    fy_pose pose = {.cosine = 1, .box = {1, 1}, .window = {1, 1}};
    fy_selection selection;
    fy_selection_rules rules = {&images, options, &pose, 0, 1};
    assert_int_equal(fy_tiles_selection_create(&rules, &selection), FERRY_OK);
    fy_shortlist shortlist = fy_tiles_shortlist_of(&selection, 0, 0);
    rng noise = {1};
    int64_t most = 0;
    for (int64_t image = 0; image < image_count; image++) {
        for (int32_t at = 0; at < SIDE * SIDE; at++) {
            fy_candidate window = {
                .cost = rng_uniform(&noise, 0, 1), .image = image, .y = at / SIDE, .x = at % SIDE};
            assert_int_equal(fy_tiles_shortlist_offer(&shortlist, &window, 1), FERRY_OK);
            most = fy_max(most, selection.rankings[0].best.count);
        }
        assert_int_equal(fy_tiles_shortlist_cover(&shortlist, image, 1, SIDE * SIDE), FERRY_OK);
    }
    const fy_candidates *found;
    bool again;
    assert_int_equal(fy_tiles_selection_end_round(&selection, &again), FERRY_OK);
    assert_false(again);
    assert_int_equal(fy_tiles_selection_finish(&selection, &found), FERRY_OK);
    *matches = found->count;
    fy_tiles_selection_destroy(&selection);
    return most;
}

static void distant_windows_set_the_cutoff_before_an_image_is_finished(void **state)
{
    (void)state;
    int64_t matches;
    ferry_tiles_options options = {.top = 10, .min_distance = DISTANCE};
    assert_in_range(most_held(1, &options, &matches), 10, 9 * 15 * 15 / 2);
    assert_int_equal(matches, 10);
}

static void finished_images_keep_only_their_matches(void **state)
{
    (void)state;
    int64_t matches;
    ferry_tiles_options options = {.has_threshold = true, .threshold = 1, .min_distance = DISTANCE};
    assert_in_range(most_held(12, &options, &matches), 13 * 13, SIDE * SIDE / 2);
    assert_in_range(matches, 12 * 13 * 13, 12 * 25 * 25);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(distant_windows_set_the_cutoff_before_an_image_is_finished),
        cmocka_unit_test(finished_images_keep_only_their_matches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
