#include "formats/io/npy.h"

#include "failure.h"
#include "formats/io/bytes.h"
#include "formats/io/element.h"
#include "formats/io/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";
static const char host_order = HOST_IS_BIG_ENDIAN ? '>' : '<';

/* ---- Element types ---- */

static void convert_bool(const void *source, void *target)
{
    *(uint8_t *)target = *(const uint8_t *)source != 0;
}

static void convert_float16(const void *source, void *target)
{
    uint16_t bits;
    memcpy(&bits, source, sizeof bits);
    int exponent = bits >> 10 & 31;
    int fraction = bits & 1023;
    float magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                      : exponent == 0 ? ldexpf(fraction, -24)
                                      : ldexpf(fraction + 1024, exponent - 25);
    *(float *)target = bits >> 15 ? -magnitude : magnitude;
}

static void convert_long_double(const void *source, void *target)
{
    long double value;
    memcpy(&value, source, sizeof value);
    *(double *)target = (double)value;
}

static void narrow_float64(const void *source, void *target)
{
    double value;
    memcpy(&value, source, sizeof value);
    *(float *)target = (float)value;
}

/* A complex element is two parts, which are swapped and converted one by one. */
typedef struct dtype {
    const char *code;
    ferry_type type;
    int parts;
    int64_t part_bytes; /* in the file */
    void (*convert)(const void *source, void *target);
} dtype;

static const dtype dtypes[] = {
    {"u1", FERRY_UINT8, 1, 1, NULL},
    {"u2", FERRY_UINT16, 1, 2, NULL},
    {"u4", FERRY_UINT32, 1, 4, NULL},
    {"u8", FERRY_UINT64, 1, 8, NULL},
    {"i1", FERRY_INT8, 1, 1, NULL},
    {"i2", FERRY_INT16, 1, 2, NULL},
    {"i4", FERRY_INT32, 1, 4, NULL},
    {"i8", FERRY_INT64, 1, 8, NULL},
    {"f4", FERRY_FLOAT32, 1, 4, NULL},
    {"f8", FERRY_FLOAT64, 1, 8, NULL},
    {"c8", FERRY_CF32, 2, 4, NULL},
    {"b1", FERRY_UINT8, 1, 1, convert_bool},
    {"f2", FERRY_FLOAT32, 1, 2, convert_float16},
    {"c16", FERRY_CF32, 2, 8, narrow_float64},
#if __SIZEOF_LONG_DOUBLE__ == 16
    {"f16", FERRY_FLOAT64, 1, 16, convert_long_double},
#endif
    {0},
};

/* ---- The header: a Python dictionary of descr, fortran_order and shape ---- */

typedef struct header {
    char descr[32];
    bool fortran_order;
    int64_t rank; /* may exceed FERRY_MAX_RANK; -1 until it is read */
    int64_t shape[FERRY_MAX_RANK];
} header;

static bool accept(span *text, const char *token)
{
    size_t length = strlen(token);
    span_skip_space(text);
    if (span_size(*text) < length || memcmp(text->begin, token, length) != 0)
        return false;
    text->begin += length;
    return true;
}

static bool scan_string(span *text, char *string, size_t capacity)
{
    if (!accept(text, "'") && !accept(text, "\""))
        return false;
    span inside = {text->begin, memchr(text->begin, text->begin[-1], span_size(*text))};
    if (!inside.end || span_size(inside) >= capacity)
        return false;
    memcpy(string, inside.begin, span_size(inside));
    string[span_size(inside)] = '\0';
    text->begin = inside.end + 1;
    return true;
}

static bool scan_length(span *text, int64_t *length)
{
    span_skip_space(text);
    const char *start = text->begin;
    while (span_size(*text) > 0 && is_digit(*text->begin))
        text->begin++;
    span digits = {start, text->begin};
    accept(text, "L"); /* Python 2's long integers */
    return span_to_integer(digits, length);
}

static bool scan_shape(span *text, header *fields)
{
    if (!accept(text, "("))
        return false;
    for (fields->rank = 0; !accept(text, ")"); fields->rank++) {
        if (!scan_length(text, &fields->shape[fields->rank % FERRY_MAX_RANK]))
            return false;
        accept(text, ",");
    }
    return true;
}

static bool scan_value(span *text, const char *key, header *fields)
{
    if (strcmp(key, "descr") == 0)
        return scan_string(text, fields->descr, sizeof fields->descr);
    if (strcmp(key, "shape") == 0)
        return scan_shape(text, fields);
    if (strcmp(key, "fortran_order") != 0)
        return false;
    fields->fortran_order = accept(text, "True");
    return fields->fortran_order || accept(text, "False");
}

static bool scan_header(const char *name, span text, header *fields)
{
    *fields = (header){.rank = -1};
    bool valid = accept(&text, "{");
    while (valid && !accept(&text, "}")) {
        char key[16];
        valid = scan_string(&text, key, sizeof key) && accept(&text, ":");
        if (valid && strcmp(key, "descr") == 0 && accept(&text, "["))
            return FAIL("%s: holds records with named fields; save a plain numeric array", name);
        valid = valid && scan_value(&text, key, fields);
        accept(&text, ",");
    }
    if (!valid || !fields->descr[0] || fields->rank < 0)
        return FAIL("%s: the .npy header is damaged; save the array again", name);
    if (fields->rank > FERRY_MAX_RANK)
        return FAIL("%s: has %" PRId64 " axes; reshape it to %d or fewer", name, fields->rank,
                    FERRY_MAX_RANK);
    return true;
}

/* Finds the header's text. The elements start where it ends. */
static bool locate_header(const input *file, span *text)
{
    const char *name = file->name;
    const uint8_t *bytes = file->bytes;
    if (input_starts_with(file, "PK\3\4"))
        return FAIL("%s: is an .npz archive; save one array with numpy.save", name);
    if (!npy_recognise(file) || file->size < 12)
        return FAIL("%s: does not start with an .npy header; save it with numpy.save", name);
    if (bytes[6] < 1 || bytes[6] > 3)
        return FAIL("%s: is .npy version %d; save it as version 1, 2 or 3", name, bytes[6]);

    size_t start = bytes[6] == 1 ? 10 : 12;
    size_t length = unsigned_from_bytes(bytes + 8, (int64_t)start - 8, false);
    if (length > file->size - start)
        return FAIL("%s: ends inside its .npy header; copy or save it again", name);
    *text = (span){(const char *)bytes + start, (const char *)bytes + start + length};
    return true;
}

/* ---- Reading ---- */

bool npy_recognise(const input *file)
{
    return input_starts_with(file, magic);
}

static const dtype *find_dtype(const char *descr)
{
    const char *code = descr + (strchr("<>|=", descr[0]) != NULL);
    for (const dtype *entry = dtypes; entry->code; entry++)
        if (strcmp(entry->code, code) == 0)
            return entry;
    return NULL;
}

/* Fills in the shape, strides and count. False if the strides overflow. */
static bool lay_out(const header *fields, ferry_type type, npy_array *npy)
{
    npy->array = (ferry_array){.type = type, .rank = (int32_t)fields->rank};
    npy->fortran_order = fields->fortran_order;
    int64_t stride = ferry_type_bytes(type);
    for (int64_t i = 0; i < fields->rank; i++) {
        int64_t axis = fields->fortran_order ? i : fields->rank - 1 - i;
        npy->array.shape[axis] = fields->shape[axis];
        npy->array.strides[axis] = stride;
        if (__builtin_mul_overflow(stride, fields->shape[axis], &stride))
            return false;
    }
    npy->count = stride / ferry_type_bytes(type);
    return true;
}

static void convert_parts(const dtype *stored, bool swap, const uint8_t *source, int64_t parts,
                          uint8_t *target)
{
    int64_t source_bytes = stored->part_bytes;
    int64_t target_bytes = ferry_type_bytes(stored->type) / stored->parts;
    for (int64_t i = 0; i < parts; i++, source += source_bytes, target += target_bytes) {
        uint8_t part[16];
        for (int64_t b = 0; b < source_bytes; b++)
            part[b] = source[swap ? source_bytes - 1 - b : b];
        if (stored->convert)
            stored->convert(part, target);
        else
            memcpy(target, part, source_bytes);
    }
}

bool npy_parse(const input *file, npy_array *npy)
{
    const char *name = file->name;
    *npy = (npy_array){0};
    span text;
    header fields;
    if (!locate_header(file, &text) || !scan_header(name, text, &fields))
        return false;
    const dtype *stored = find_dtype(fields.descr);
    if (!stored)
        return FAIL("%s: holds elements of type '%s'; save plain numbers", name, fields.descr);

    const uint8_t *elements = (const uint8_t *)text.end;
    int64_t held = (file->bytes + file->size - elements) / stored->part_bytes / stored->parts;
    if (!lay_out(&fields, stored->type, npy) || npy->count > held)
        return FAIL("%s: its header claims more than the %" PRId64
                    " elements that the file holds; copy or save it again",
                    name, held);

    bool swap = stored->part_bytes > 1 && fields.descr[0] == (HOST_IS_BIG_ENDIAN ? '<' : '>');
    bool aligned = (uintptr_t)elements % (stored->part_bytes * stored->parts) == 0;
    if (!swap && aligned && !stored->convert) {
        npy->array.data = (void *)elements;
        return true;
    }
    npy->converted = malloc(npy->count * ferry_type_bytes(stored->type) + 1);
    if (!npy->converted)
        return FAIL("%s: out of memory for %" PRId64 " elements", name, npy->count);
    convert_parts(stored, swap, elements, npy->count * stored->parts, npy->converted);
    npy->array.data = npy->converted;
    return true;
}

void npy_free(npy_array *npy)
{
    free(npy->converted);
    *npy = (npy_array){0};
}

bool npy_to_doubles(const char *name, const npy_array *npy, double **values)
{
    const ferry_array *array = &npy->array;
    *values = NULL;
    if (array->type == FERRY_CF32)
        return FAIL("%s: holds complex numbers; save real ones", name);
    *values = calloc(npy->count + 1, sizeof **values);
    if (!*values)
        return FAIL("%s: out of memory for %" PRId64 " elements", name, npy->count);

    int64_t index[FERRY_MAX_RANK] = {0};
    int64_t offset = 0;
    for (int64_t i = 0; i < npy->count; i++) {
        (*values)[i] = ferry_element_value(array->type, (const char *)array->data + offset);
        for (int axis = array->rank - 1; axis >= 0; axis--) {
            offset += array->strides[axis];
            if (++index[axis] < array->shape[axis])
                break;
            offset -= index[axis] * array->strides[axis];
            index[axis] = 0;
        }
    }
    return true;
}

/* ---- Writing ---- */

void npy_format_header(char header_bytes[NPY_HEADER_BYTES], ferry_type type, int rank,
                       const int64_t *shape, bool fortran_order)
{
    const dtype *stored = dtypes;
    while (stored->code && stored->type != type)
        stored++;

    const char version_and_length[4] = {1, 0, (char)(NPY_HEADER_BYTES - 10), 0};
    char *at = stpcpy(header_bytes, magic);
    at = mempcpy(at, version_and_length, sizeof version_and_length);
    at += sprintf(at, "{'descr': '%c%s', 'fortran_order': %s, 'shape': (",
                  stored->part_bytes == 1 ? '|' : host_order, stored->code ? stored->code : "V0",
                  fortran_order ? "True" : "False");
    for (int axis = 0; axis < rank; axis++)
        at += sprintf(at, "%" PRId64 ", ", shape[axis]);
    at = stpcpy(at, ")}");
    memset(at, ' ', header_bytes + NPY_HEADER_BYTES - at);
    header_bytes[NPY_HEADER_BYTES - 1] = '\n';
}
