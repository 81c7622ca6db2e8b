#include "formats/io/npy.h"
#include "tiles/feed.h"

#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    FILES = 1000,
    THREADS = 8,
    HANG_SECONDS = 180,
};

/* Each is an image of one pixel that holds the file's number. Every seventh lacks that pixel. */
static struct {
    char header[NPY_HEADER_BYTES];
    int64_t pixel;
} contents[FILES];
static listed_file files[FILES];
static const file_list list = {files, FILES, FILES};

static bool is_damaged(int64_t file)
{
    return file % 7 == 3;
}

static int make_files(void **state)
{
    (void)state;
    for (int64_t i = 0; i < FILES; i++) {
        npy_format_header(contents[i].header, FERRY_INT64, 2, (int64_t[]){1, 1}, false);
        contents[i].pixel = i;
        files[i].held = (input){.name = "test",
                                .bytes = (const uint8_t *)&contents[i],
                                .size = sizeof contents[i] - is_damaged(i)};
    }
    return 0;
}

/* Takes and checks the first `count` items, and then stops the feed. */
static void consume(int64_t budget, int64_t count)
{
    image_feed *feed;
    feed_item item;
    assert_true(feed_start(&list, 1, THREADS, budget, &feed));
    for (int64_t i = 0; i < count; i++) {
        assert_true(feed_next(feed, &item));
        assert_int_equal(item.file, i);
        assert_int_equal(item.problem != NULL, is_damaged(i));
        if (!is_damaged(i))
            assert_int_equal(image_value(&item.stack->pixels, 0, 0, 0), i);
    }
    assert_int_equal(feed_next(feed, &item), count < FILES);
    feed_stop(feed);
}

static void files_arrive_in_order_under_any_budget(void **state)
{
    (void)state;
    consume(0, FILES);
    consume(3 * sizeof *contents, FILES);
    consume(INT32_MAX, FILES);
}

static void stopping_early_releases_waiting_decoders(void **state)
{
    (void)state;
    for (int64_t count = 0; count < 20; count++) {
        consume(0, count);
        consume(INT32_MAX, count);
    }
}

int main(void)
{
    alarm(HANG_SECONDS);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_arrive_in_order_under_any_budget),
        cmocka_unit_test(stopping_early_releases_waiting_decoders),
    };
    return cmocka_run_group_tests(tests, make_files, NULL);
}
