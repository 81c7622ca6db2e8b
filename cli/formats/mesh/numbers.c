#include "formats/mesh/numbers.h"

#include "failure.h"
#include "formats/io/bytes.h"
#include "formats/io/element.h"
#include "memory_limit.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

ferry_type number_type_named(span name)
{
    static const struct {
        const char *name;
        ferry_type type;
    } legacy_names[] = {
        {"char", FERRY_INT8},
        {"signed_char", FERRY_INT8},
        {"unsigned_char", FERRY_UINT8},
        {"short", FERRY_INT16},
        {"unsigned_short", FERRY_UINT16},
        {"int", FERRY_INT32},
        {"unsigned_int", FERRY_UINT32},
        {"vtkIdType", FERRY_INT32},
        {"long", FERRY_INT64},
        {"unsigned_long", FERRY_UINT64},
        {"float", FERRY_FLOAT32},
        {"double", FERRY_FLOAT64},
    };
    for (size_t i = 0; i < sizeof legacy_names / sizeof *legacy_names; i++)
        if (span_is(name, legacy_names[i].name))
            return legacy_names[i].type;

    /* The rest are Ferry's own names, as in "Float32" and "vtktypeint64". */
    if (span_starts_with(name, "vtktype"))
        name.begin += strlen("vtktype");
    for (ferry_type type = FERRY_UINT8; type <= FERRY_FLOAT64; type++)
        if (span_is(name, ferry_type_name(type)))
            return type;
    return 0;
}

bool numbers_allocate(numbers *array, int64_t count)
{
    numbers_free(array);
    array->values = calloc((size_t)count + 1, sizeof *array->values);
    if (!array->values)
        return FAIL("out of memory for %" PRId64 " numbers; use a smaller mesh", count);
    array->count = count;
    return true;
}

void numbers_free(numbers *array)
{
    free(array->values);
    *array = (numbers){0};
}

bool numbers_check_room(double count)
{
    return count * BYTES_PER_NUMBER <= memory_limit() ||
           FAIL("%.15g numbers need more memory than there is; split the mesh", count);
}

static bool to_single(span word, double *value)
{
    float single = 0;
    bool ok = span_to_float(word, &single);
    *value = single;
    return ok;
}

bool number_from_word(span word, ferry_type type, decimal_marks *marks, double *value)
{
    int64_t whole;
    if (!is_floating(type) && span_to_integer(word, &whole)) {
        *value = (double)whole;
        return true;
    }
    if (!is_floating(type))
        return span_to_double(word, value);
    decimal_mark mark;
    /* A comma at either end separates numbers, and marks no decimals. */
    if (span_size(word) == 0 || *word.begin == ',' || word.end[-1] == ',' ||
        !field_to_number(word, type == FERRY_FLOAT32 ? to_single : span_to_double, value, &mark))
        return false;
    marks->seen[mark] = true;
    return true;
}

bool numbers_check_marks(const decimal_marks *marks)
{
    const bool *seen = marks->seen;
    if (seen[MARK_POINT] && (seen[MARK_COMMA] || seen[MARK_DOUBTFUL_COMMA]))
        return FAIL(
            "some numbers have a comma and some a point; write them all with decimal points");
    return seen[MARK_COMMA] || !seen[MARK_DOUBTFUL_COMMA] ||
           FAIL("a comma before three digits could mark decimals or thousands; write decimal "
                "points");
}

bool numbers_from_text(numbers *array, int64_t count, ferry_type type, span *rest)
{
    if (count > (int64_t)(span_size(*rest) + 1) / 2)
        return FAIL("%" PRId64 " numbers cannot fit in the %zu bytes left; the count is wrong or "
                    "the file is cut short",
                    count, span_size(*rest));
    if (!numbers_allocate(array, count))
        return false;
    decimal_marks marks = {0};
    for (int64_t i = 0; i < count; i++) {
        span word = span_take_word(rest);
        if (span_size(word) == 0)
            return FAIL("only %" PRId64 " of %" PRId64 " numbers are there; the count is wrong or "
                        "the file is cut short",
                        i, count);
        if (!number_from_word(word, type, &marks, &array->values[i]))
            return FAIL("\"%.*s\" stands where number %" PRId64 " of %" PRId64 " should; correct "
                        "it or the count",
                        SPAN_SHOWN(word), i + 1, count);
    }
    return numbers_check_marks(&marks);
}

bool numbers_take_reals(span *rest, int count, double *values)
{
    decimal_marks marks = {0};
    for (int i = 0; i < count; i++) {
        span word = span_take_word(rest);
        if (!number_from_word(word, FERRY_FLOAT64, &marks, &values[i]))
            return FAIL("\"%.*s\" is not a number; write %d of them", SPAN_SHOWN(word), count);
    }
    return numbers_check_marks(&marks);
}

static double number_from_bytes(const uint8_t *bytes, int64_t size, ferry_type type,
                                bool big_endian)
{
    if (is_floating(type))
        return real_from_bytes(bytes, size, big_endian);
    uint64_t bits = unsigned_from_bytes(bytes, size, big_endian);
    switch (type) {
    case FERRY_INT8:
        return (int8_t)bits;
    case FERRY_INT16:
        return (int16_t)bits;
    case FERRY_INT32:
        return (int32_t)bits;
    case FERRY_INT64:
        return (double)(int64_t)bits;
    default:
        return (double)bits;
    }
}

bool numbers_from_bytes(numbers *array, int64_t count, ferry_type type, const void *bytes,
                        bool big_endian)
{
    if (!numbers_allocate(array, count))
        return false;
    int64_t size = ferry_type_bytes(type);
    for (int64_t i = 0; i < count; i++)
        array->values[i] =
            number_from_bytes((const uint8_t *)bytes + i * size, size, type, big_endian);
    return true;
}
