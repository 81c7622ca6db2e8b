/* What every part of Ferry shares: versions, statuses, options and progress.
 *
 * Conventions:
 *  - A call that can fail returns a ferry_status, and ferry_last_error() then names the argument
 *    and the cause. A failed call sets a new handle to NULL, and leaves its object as it was
 *    unless its comment says otherwise. The library never prints, aborts or exits.
 *  - A handle comes from a `create` call and ends at its `destroy`, which accepts NULL and must
 *    not run beside any other call on that handle. Objects keep alive the handles that they
 *    depend on, so they may be destroyed in any order.
 *  - Pointers are borrowed for the length of the call, unless a comment says otherwise.
 */
#ifndef FERRY_BASE_H
#define FERRY_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FERRY_VERSION_MAJOR 0
#define FERRY_VERSION_MINOR 2
#define FERRY_VERSION_PATCH 0

#define FERRY_API __attribute__((visibility("default")))

/* clang-format off */
#ifdef __cplusplus
#define FERRY_BEGIN_DECLS extern "C" {
#define FERRY_END_DECLS }
#else
#define FERRY_BEGIN_DECLS
#define FERRY_END_DECLS
#endif
/* clang-format on */

/* A struct that may grow starts with its own size, and its zeroes are the defaults:
 *
 *     ferry_device_options options = FERRY_INIT(ferry_device_options, .threads = 2);
 *     ferry_device_info info = FERRY_EMPTY(ferry_device_info);
 *
 * A NULL pointer to options asks for every default.
 */
#ifdef __cplusplus
#define FERRY_INIT(type, ...) (type{.size = sizeof(type), __VA_ARGS__})
#define FERRY_EMPTY(type) (type{sizeof(type)}) /* NOLINT(bugprone-macro-parentheses) */
#else
#define FERRY_INIT(type, ...) ((type){.size = sizeof(type), __VA_ARGS__})
#define FERRY_EMPTY(type) ((type){.size = sizeof(type)})
#endif

FERRY_BEGIN_DECLS

typedef enum ferry_status {
    FERRY_OK = 0,

    /* Outcomes of a wait. */
    FERRY_AGAIN = 1,     /* the timeout passed; nothing changed */
    FERRY_END = 2,       /* the stream is finished and everything has been received */
    FERRY_CANCELLED = 3, /* by a cancel call or a progress callback */

    /* Errors are negative. */
    FERRY_ERROR_ARGUMENT = -1,    /* a bad argument, or a call out of order */
    FERRY_ERROR_MEMORY = -2,      /* the host or the device is out of memory */
    FERRY_ERROR_LIMIT = -3,       /* a size beyond a documented limit */
    FERRY_ERROR_UNSUPPORTED = -4, /* a valid request that this device or data does not allow */
    FERRY_ERROR_UNAVAILABLE = -5, /* the named device or instruction set is not there */
    FERRY_ERROR_COMPILE = -6,     /* a kernel did not compile; the message holds the log */
    FERRY_ERROR_DEVICE = -7,      /* the driver failed; the handle can only be destroyed */
} ferry_status;

/* The version of the library that is running, such as "0.2.0". */
FERRY_API const char *ferry_version(void);

/* A few fixed words for a status, such as "out of memory". */
FERRY_API const char *ferry_status_name(ferry_status status);

/* Why this thread's latest call that did not return FERRY_OK failed. Never NULL. The text is
 * valid until the thread's next Ferry call. */
FERRY_API const char *ferry_last_error(void);

/* Reports on a long call, from the thread that made it. `done` rises to `total`, in units of the
 * call's choosing. Returning false stops the call, which then returns FERRY_CANCELLED. */
typedef struct ferry_progress {
    bool (*report)(void *user, int64_t done, int64_t total);
    void *user;
} ferry_progress;

FERRY_END_DECLS

#endif
