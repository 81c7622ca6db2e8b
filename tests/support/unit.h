/* cmocka, with what it needs included first, and assertions on Ferry's statuses. */
#ifndef SUPPORT_UNIT_H
#define SUPPORT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include <ferry/ferry.h>

/* A wait this long is a hang. */
enum {
    HANG_SECONDS = 180
};

#define assert_ok(call) assert_outcome(call, FERRY_OK, "")

/* The call gives `status`, with a message that holds `words`. */
#define assert_outcome(call, status, words)                               \
    do {                                                                  \
        if ((call) != (status) || !strstr(ferry_last_error(), (words))) { \
            fail_msg("%s: %s", #call, ferry_last_error());                \
            abort();                                                      \
        }                                                                 \
    } while (0)

#define assert_between(value, least, most)                                                   \
    do {                                                                                     \
        double found_ = (value);                                                             \
        if (!(found_ >= (least) && found_ <= (most)))                                        \
            fail_msg("%s is %g, not %g to %g", #value, found_, 1.0 * (least), 1.0 * (most)); \
    } while (0)

/* `share` is the relative error allowed. */
#define assert_near(value, wanted, share) \
    assert_between(value, (wanted) * (1 - (share)), (wanted) * (1 + (share)))

#endif
