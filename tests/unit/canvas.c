#include "plot/canvas.h"

#include <limits.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const colour white = {255, 255, 255};

/* Checks that the white pixels are the '#' of `expected`, row by row, and destroys the canvas. */
static void assert_drawn(canvas *picture, const char *expected)
{
    char found[128] = {0};
    for (int i = 0; i < picture->width * picture->height; i++)
        found[i] = picture->pixels[i].red == 255 ? '#' : '.';
    canvas_destroy(picture);
    assert_string_equal(found, expected);
}

static void a_box_lies_outside_its_rectangle_and_is_clipped(void **state)
{
    (void)state;
    canvas picture;
    assert_true(canvas_create(&picture, 5, 4));
    canvas_box(&picture, 0, 1, 3, 2, 1, white);
    canvas_fill(&picture, INT_MAX, INT_MIN, INT_MAX, 9, white);
    assert_drawn(&picture, "####."
                           "...#."
                           "...#."
                           "####.");
}

static void lines_are_clipped_however_far_they_reach(void **state)
{
    (void)state;
    canvas picture;
    assert_true(canvas_create(&picture, 5, 3));
    canvas_line(&picture, -1e12, -1e12, 1e12, 1e12, white);
    canvas_line(&picture, 4, 1e300, 4, 1, white);
    canvas_line(&picture, 0, 2, NAN, 2, white);
    assert_drawn(&picture, "#...."
                           ".#..#"
                           "..#.#");
}

static void a_character_outside_ascii_takes_one_place(void **state)
{
    (void)state;
    canvas picture;
    assert_true(canvas_create(&picture, 12, 3));
    canvas_text(&picture, 0, 0, 1, white, "%s", "\xe7\x8c\xabT");
    assert_int_equal(canvas_text_width("\xe7\x8c\xabT", 2), 4 * CANVAS_GLYPH_WIDTH);
    assert_drawn(&picture, "......#####."
                           "#####...#..."
                           "#...#...#...");
}

static void the_heat_map_brightens_steadily(void **state)
{
    (void)state;
    int previous = -1;
    for (int step = 0; step <= 50; step++) {
        colour ink = colour_map(step / 50.0);
        int brightness = 299 * ink.red + 587 * ink.green + 114 * ink.blue;
        assert_true(brightness > previous);
        previous = brightness;
    }
    assert_int_equal(colour_map(NAN).blue, colour_map(0).blue);
    assert_int_equal(colour_map(INFINITY).blue, colour_map(1).blue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_box_lies_outside_its_rectangle_and_is_clipped),
        cmocka_unit_test(lines_are_clipped_however_far_they_reach),
        cmocka_unit_test(a_character_outside_ascii_takes_one_place),
        cmocka_unit_test(the_heat_map_brightens_steadily),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
