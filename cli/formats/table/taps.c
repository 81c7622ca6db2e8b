#include "formats/table/taps.h"

#include "failure.h"
#include "formats/io/npy.h"
#include "formats/io/output.h"
#include "formats/io/unicode.h"
#include "formats/table/pasted.h"
#include "formats/table/table.h"

#include <ferry/channelizer.h>

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool check_count(const char *name, int64_t count)
{
    return (count > 0 && count <= FERRY_MAX_TAPS) ||
           FAIL("%s: it holds %" PRId64 " taps; give from 1 to %d", name, count, FERRY_MAX_TAPS);
}

static bool parse_npy(const input *file, table *list)
{
    npy_array npy;
    if (!npy_parse(file, &npy))
        return false;
    int long_axes = 0;
    for (int axis = 0; axis < npy.array.rank; axis++)
        long_axes += npy.array.shape[axis] > 1;

    bool ok;
    if (npy.array.type == FERRY_CF32)
        ok = FAIL("%s: its taps are complex; save real ones", file->name);
    else if (long_axes > 1)
        ok = FAIL("%s: it has %d axes; save the taps as one list", file->name, npy.array.rank);
    else
        ok = check_count(file->name, npy.count) && npy_to_doubles(file->name, &npy, &list->values);
    list->rows = npy.count;
    npy_free(&npy);
    return ok;
}

static bool parse_code(const char *name, char *text, table *list)
{
    pasted_list pasted;
    if (!pasted_unwrap(name, text, &pasted))
        return false;
    table_form form = {
        .row = "tap",
        .columns = 1,
        .names = {"taps|tap|h|b|coefficients|coefficient|coeffs|coeff|coef|value|weight"},
        .wrapped = pasted.wrapped};
    if (!table_parse(&(input){.name = name, .bytes = (uint8_t *)text, .size = strlen(text)}, &form,
                     list))
        return false;
    for (int64_t i = 0; i < list->rows; i++)
        list->values[i] *= pasted.scale;
    return pasted.count == 0 || pasted.count == list->rows ||
           FAIL("%s: it declares %" PRId64 " taps and holds %" PRId64 "; paste the whole list",
                name, pasted.count, list->rows);
}

static bool parse_text(const input *file, table *list)
{
    span text;
    char *storage;
    char *copy = NULL;
    bool ok =
        unicode_text(file, &text, &storage) && unicode_check_text(file->name, text) &&
        ((copy = strndup(text.begin, span_size(text))) || FAIL("%s: out of memory", file->name)) &&
        parse_code(file->name, copy, list);
    free(copy);
    free(storage);
    return ok;
}

static bool narrow(const char *name, const table *list, float **taps)
{
    if (!check_count(name, list->rows))
        return false;
    *taps = malloc((size_t)list->rows * sizeof **taps);
    if (!*taps)
        return FAIL("%s: out of memory; use fewer taps", name);
    for (int64_t i = 0; i < list->rows; i++) {
        if (!(fabs(list->values[i]) <= FLT_MAX))
            return FAIL("%s: tap %" PRId64 " is %g; each must be a finite float32", name, i,
                        list->values[i]);
        (*taps)[i] = (float)list->values[i];
    }
    return true;
}

bool taps_parse(const input *file, float **taps, int64_t *count)
{
    table list = {0};
    *taps = NULL;
    bool ok = npy_recognise(file) ? parse_npy(file, &list) : parse_text(file, &list);
    ok = ok && narrow(file->name, &list, taps);
    *count = list.rows;
    free(list.values);
    return ok;
}

bool taps_read(const char *path, float **taps, int64_t *count)
{
    input file = {0};
    bool ok = output_protect(path) && input_open(path, &file) && taps_parse(&file, taps, count);
    input_close(&file);
    return ok;
}
