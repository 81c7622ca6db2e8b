/* The arrays of numbers in mesh files. Whatever their type they are read as doubles, which hold
 * every coordinate and every valid index exactly. Failures name the cause but not the place. */
#ifndef CLI_FORMATS_MESH_NUMBERS_H
#define CLI_FORMATS_MESH_NUMBERS_H

#include "formats/table/fields.h"

#include <ferry/array.h>

typedef struct numbers {
    double *values; /* NULL until the array is read */
    int64_t count;
} numbers;

/* The type that a legacy or XML file calls `name`, or 0 if that is no type of number. */
ferry_type number_type_named(span name);

/* What a number may come to take, in its piece and then in the mesh. */
#define BYTES_PER_NUMBER 12

/* Fails unless memory could hold so many. */
bool numbers_check_room(double count);

/* Reals in text may have decimal commas, as programs write them in some locales. This starts as
 * zeroes, and is checked after the last. */
typedef struct decimal_marks {
    bool seen[MARK_DOUBTFUL_COMMA + 1];
} decimal_marks;
bool number_from_word(span word, ferry_type type, decimal_marks *marks, double *value);
bool numbers_check_marks(const decimal_marks *marks);

/* A few of them, such as a grid's origin. */
bool numbers_take_reals(span *rest, int count, double *values);

/* These replace what `array` held. */
bool numbers_allocate(numbers *array, int64_t count);
bool numbers_from_text(numbers *array, int64_t count, ferry_type type, span *rest);
bool numbers_from_bytes(numbers *array, int64_t count, ferry_type type, const void *bytes,
                        bool big_endian);

void numbers_free(numbers *array);

/* Whether `value` is a whole number from 0 to `last`. */
static inline bool is_index(double value, int64_t last)
{
    return value >= 0 && value <= (double)last && value == (double)(int64_t)value;
}

#endif
