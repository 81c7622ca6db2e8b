/* Binding a vendor's library at run time. */
#ifndef FY_LIBRARY_H
#define FY_LIBRARY_H

#include <ferry/base.h>

/* An API is listed once, as a macro that applies X(result, name, parameters) to each function.
 * These turn the list into a struct of pointers, and into a table of that struct's members. */
#define FY_API_POINTER(result, name, parameters) result(*name) parameters; /* NOLINT */
#define FY_API_SYMBOL(api, name) {#name, &(api).name},

typedef struct fy_symbol {
    const char *name;
    void *pointer; /* to the function pointer */
} fy_symbol;

/* Sets each pointer to find(library, name), where `find` is dlsym or acts like it. */
ferry_status fy_library_bind(void *library, const char *library_name,
                             void *(*find)(void *library, const char *name),
                             const fy_symbol *symbols, int64_t count);

#endif
