#include "device/library.h"

#include <string.h>

#include "base/status.h"

ferry_status fy_library_bind(void *library, const char *library_name,
                             void *(*find)(void *library, const char *name),
                             const fy_symbol *symbols, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        void *address = find(library, symbols[i].name);
        if (!address)
            return FY_FAIL(FERRY_ERROR_UNAVAILABLE, "%s lacks %s; install a newer one",
                           library_name, symbols[i].name);
        memcpy(symbols[i].pointer, &address, sizeof address);
    }
    return FERRY_OK;
}
