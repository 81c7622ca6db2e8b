#include "formats/mesh/cell_rows.h"

#include "failure.h"
#include "formats/io/npy.h"
#include "formats/io/path.h"
#include "formats/io/quote.h"

#include <inttypes.h>
#include <stdlib.h>

static void format_npy_header(const cell_rows *rows, char header[NPY_HEADER_BYTES])
{
    int64_t shape[] = {rows->count, 2 + rows->components};
    npy_format_header(header, rows->components ? FERRY_FLOAT64 : FERRY_INT64, 2, shape, false);
}

static bool write_csv_header(const cell_rows *rows)
{
    FILE *stream = output_stream(rows->out);
    fprintf(stream, "query,%s", rows->heading);
    for (int64_t i = 0; i < rows->components; i++) {
        char *numbered;
        if (asprintf(&numbered, "%s:%" PRId64, rows->field, i) < 0)
            return FAIL("out of memory");
        putc(',', stream);
        csv_write_text(stream, rows->components > 1 ? numbered : rows->field);
        free(numbered);
    }
    return output_print(rows->out, "\n");
}

bool cell_rows_open(cell_rows *rows, const char *path)
{
    rows->npy = has_extension(path, ".npy");
    if (rows->npy && rows->json)
        return FAIL_USAGE("--json does not go with an .npy output");
    rows->json |= has_extension(path, ".json");
    if (!output_open(path, &rows->out))
        return false;
    if (!rows->npy)
        return rows->json ? output_print(rows->out, "[") : write_csv_header(rows);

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
                    const double *value)
{
    char text[48];
    char *end = text + sizeof text;
    char *start = put_integer(end, answer);
    *--start = ',';
    start = put_integer(start, query);
    fwrite_unlocked(start, 1, (size_t)(end - start), stream);
    for (int64_t i = 0; i < rows->components; i++) {
        putc_unlocked(',', stream);
        csv_write_number(stream, value[i]);
    }
    putc_unlocked('\n', stream);
}

static void add_json(const cell_rows *rows, FILE *stream, int64_t query, int64_t answer,
                     const double *value)
{
    fprintf(stream, "%s\n  {\"query\": %" PRId64 ", \"%s\": %" PRId64, rows->count ? "," : "",
            query, rows->heading, answer);
    if (rows->components > 0)
        fputs(rows->components > 1 ? ", \"value\": [" : ", \"value\": ", stream);
    for (int64_t i = 0; i < rows->components; i++) {
        fputs(i > 0 ? ", " : "", stream);
        json_write_number(stream, value[i]);
    }
    fputs(rows->components > 1 ? "]}" : "}", stream);
}

static void add_npy(const cell_rows *rows, FILE *stream, int64_t query, int64_t answer,
                    const double *value)
{
    const int64_t integers[] = {query, answer};
    const double reals[] = {(double)query, (double)answer};
    if (rows->components == 0) {
        fwrite_unlocked(integers, sizeof integers, 1, stream);
        return;
    }
    fwrite(reals, sizeof reals, 1, stream);
    fwrite(value, sizeof *value, (size_t)rows->components, stream);
}

void cell_rows_add(cell_rows *rows, int64_t query, int64_t answer, const double *value)
{
    FILE *stream = output_stream(rows->out);
    if (rows->npy)
        add_npy(rows, stream, query, answer, value);
    else if (rows->json)
        add_json(rows, stream, query, answer, value);
    else
        add_csv(rows, stream, query, answer, value);
    rows->count++;
}

bool cell_rows_commit(cell_rows *rows)
{
    char header[NPY_HEADER_BYTES];
    format_npy_header(rows, header);
    if (rows->npy && !output_rewrite(rows->out, 0, header, sizeof header))
        return false;
    if (rows->json && !output_print(rows->out, "\n]\n"))
        return false;
    return output_commit(rows->out);
}
