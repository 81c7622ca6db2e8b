#include "formats/mesh/cell_rows.h"

#include "failure.h"
#include "formats/io/json.h"
#include "formats/io/npy.h"
#include "formats/io/path.h"
#include "formats/io/quote.h"

#include <inttypes.h>
#include <stdlib.h>

static void format_npy_header(const cell_rows *rows, char header[NPY_HEADER_BYTES])
{
    int64_t shape[] = {rows->count, 2 + rows->width};
    npy_format_header(header, rows->width ? FERRY_FLOAT64 : FERRY_INT64, 2, shape, false);
}

static bool write_csv_header(const cell_rows *rows)
{
    FILE *stream = output_stream(rows->out);
    fprintf(stream, "query,%s", rows->heading);
    if (rows->measure)
        fprintf(stream, ",%s,x,y,z", rows->measure);
    for (int64_t index = 0; index < rows->field_count; index++) {
        const mesh_field *field = &rows->fields[index];
        for (int64_t i = 0; i < field->components; i++) {
            char *numbered;
            if (asprintf(&numbered, "%s:%" PRId64, field->name, i) < 0)
                return FAIL("out of memory");
            putc(',', stream);
            csv_write_text(stream, field->components > 1 ? numbered : field->name);
            free(numbered);
        }
    }
    return output_print(rows->out, "\n");
}

bool cell_rows_open(cell_rows *rows, const char *path)
{
    rows->width = rows->measure ? 4 : 0;
    for (int64_t i = 0; i < rows->field_count; i++)
        rows->width += rows->fields[i].components;
    rows->npy = has_extension(path, ".npy");
    if (rows->npy && rows->json)
        return FAIL_USAGE("--json does not go with an .npy output");
    rows->json |= has_extension(path, ".json");
    if (!output_open(path, &rows->out))
        return false;
    if (!rows->npy)
        return rows->json || write_csv_header(rows);

    if (!output_can_rewrite(rows->out))
        return FAIL("%s: .npy cannot be streamed; name a regular file", path);
    char header[NPY_HEADER_BYTES];
    format_npy_header(rows, header);
    return output_write(rows->out, header, sizeof header);
}

/* Writes backwards from `end`, and returns the start. With printf, printing the hits would take
 * ten times as long as finding them. */
static char *put_integer(char *end, int64_t value)
{
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do {
        *--end = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (value < 0)
        *--end = '-';
    return end;
}

static void add_csv(const cell_rows *rows, FILE *stream, int64_t query, int64_t answer,
                    const double *numbers)
{
    char text[48];
    char *end = text + sizeof text;
    char *start = put_integer(end, answer);
    *--start = ',';
    start = put_integer(start, query);
    fwrite_unlocked(start, 1, (size_t)(end - start), stream);
    for (int64_t i = 0; i < rows->width; i++) {
        putc_unlocked(',', stream);
        csv_write_number(stream, numbers[i]);
    }
    putc_unlocked('\n', stream);
}

/* One number alone, and several as an array. */
static json_t *json_of_numbers(const double *numbers, int64_t count)
{
    if (count == 1)
        return json_figure(numbers[0]);
    json_t *list = json_array();
    for (int64_t i = 0; i < count; i++)
        list = json_with_item(list, json_figure(numbers[i]));
    return list;
}

static json_t *json_of_fields(const cell_rows *rows, const double *numbers)
{
    json_t *values = json_object();
    for (int64_t i = 0; i < rows->field_count && values; i++) {
        const mesh_field *field = &rows->fields[i];
        json_t *name = json_text(field->name);
        values = json_with_member(values, json_string_value(name),
                                  json_of_numbers(numbers, field->components));
        json_decref(name);
        numbers += field->components;
    }
    return values;
}

static json_t *json_of_row(const cell_rows *rows, json_int_t query, json_int_t answer,
                           const double *numbers)
{
    if (rows->measure)
        return json_pack("{sI sI so so}", "query", query, rows->heading, answer, rows->measure,
                         json_figure(numbers[0]), "point", json_of_numbers(numbers + 1, 3));
    if (rows->field_count == 0)
        return json_pack("{sI sI}", "query", query, rows->heading, answer);
    bool one = rows->field_count == 1;
    return json_pack("{sI sI so}", "query", query, rows->heading, answer, one ? "value" : "values",
                     one ? json_of_numbers(numbers, rows->width) : json_of_fields(rows, numbers));
}

static void add_npy(const cell_rows *rows, FILE *stream, int64_t query, int64_t answer,
                    const double *numbers)
{
    const int64_t integers[] = {query, answer};
    const double reals[] = {(double)query, (double)answer};
    if (rows->width == 0) {
        fwrite_unlocked(integers, sizeof integers, 1, stream);
        return;
    }
    fwrite(reals, sizeof reals, 1, stream);
    fwrite(numbers, sizeof *numbers, (size_t)rows->width, stream);
}

void cell_rows_add(cell_rows *rows, int64_t query, int64_t answer, const double *numbers)
{
    FILE *stream = output_stream(rows->out);
    if (rows->npy)
        add_npy(rows, stream, query, answer, numbers);
    else if (rows->json)
        rows->out_of_memory |=
            !json_print_item(stream, rows->count, json_of_row(rows, query, answer, numbers));
    else
        add_csv(rows, stream, query, answer, numbers);
    rows->count++;
}

bool cell_rows_check(const cell_rows *rows)
{
    return output_check(rows->out) && (!rows->out_of_memory || FAIL("out of memory"));
}

bool cell_rows_commit(cell_rows *rows)
{
    char header[NPY_HEADER_BYTES];
    format_npy_header(rows, header);
    if (rows->npy && !output_rewrite(rows->out, 0, header, sizeof header))
        return false;
    if (rows->json)
        json_print_end(output_stream(rows->out), rows->count);
    return cell_rows_check(rows) && output_commit(rows->out);
}
