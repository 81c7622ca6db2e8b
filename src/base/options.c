#include "base/options.h"

#include <string.h>

#include "base/status.h"

/* No struct of ours will come near this; a larger size is memory that was never set. */
enum {
    LARGEST_STRUCT = 4096
};

static ferry_status read_size(const void *given, size_t *size)
{
    memcpy(size, given, sizeof *size);
    FY_REQUIRE(*size >= sizeof *size && *size <= LARGEST_STRUCT,
               "a struct's size field is %zu; make the struct with FERRY_INIT or FERRY_EMPTY",
               *size);
    return FERRY_OK;
}

ferry_status fy_options_read(void *own, size_t own_size, const void *given)
{
    memset(own, 0, own_size);
    if (given) {
        size_t size;
        FY_TRY(read_size(given, &size));
        for (size_t at = own_size; at < size; at++)
            if (((const unsigned char *)given)[at])
                return FY_FAIL(FERRY_ERROR_UNSUPPORTED,
                               "an option is set that Ferry %s does not have; upgrade the library",
                               ferry_version());
        memcpy(own, given, size < own_size ? size : own_size);
    }
    memcpy(own, &own_size, sizeof own_size);
    return FERRY_OK;
}

ferry_status fy_options_write(void *given, const void *own, size_t own_size)
{
    FY_REQUIRE(given, "the struct to be filled is NULL");
    size_t size;
    FY_TRY(read_size(given, &size));
    memset(given, 0, size);
    memcpy(given, own, size < own_size ? size : own_size);
    memcpy(given, &size, sizeof size);
    return FERRY_OK;
}
