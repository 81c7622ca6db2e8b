#include "formats/io/json.h"

#include "failure.h"
#include "formats/io/unicode.h"

#include <math.h>
#include <stdlib.h>

json_t *json_text(const char *text)
{
    char *mended = unicode_mend(text);
    json_t *value = json_string(mended);
    free(mended);
    return value;
}

json_t *json_figure(double value)
{
    if (!isfinite(value))
        return json_null();
    return value == trunc(value) && fabs(value) < 0x1p63 ? json_integer((json_int_t)value)
                                                         : json_real(value);
}

static json_t *unless_failed(json_t *value, int error)
{
    if (!error)
        return value;
    json_decref(value);
    return NULL;
}

json_t *json_with_member(json_t *object, const char *name, json_t *value)
{
    return unless_failed(object, json_object_set_new(object, name, value));
}

json_t *json_with_figures(json_t *object, const json_member *members)
{
    for (; members->name; members++)
        object = json_with_member(object, members->name, json_figure(members->value));
    return object;
}

json_t *json_with_item(json_t *array, json_t *item)
{
    return unless_failed(array, json_array_append_new(array, item));
}

static bool dump(FILE *stream, json_t *value, size_t flags)
{
    if (!value)
        return FAIL("out of memory");
    json_dumpf(value, stream, flags);
    json_decref(value);
    return true;
}

bool json_print(FILE *stream, json_t *value)
{
    bool ok = dump(stream, value, JSON_INDENT(2));
    putc('\n', stream);
    return ok;
}

bool json_print_item(FILE *stream, json_int_t index, json_t *item)
{
    fputs(index == 0 ? "[\n  " : ",\n  ", stream);
    return dump(stream, item, 0);
}

void json_print_end(FILE *stream, json_int_t count)
{
    fputs(count == 0 ? "[]\n" : "\n]\n", stream);
}
