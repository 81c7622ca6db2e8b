/* Most of the time goes in strtod, so the lines of a long table are shared out among threads. */
#include "formats/table/table.h"

#include "console.h"
#include "failure.h"
#include "formats/io/unicode.h"
#include "formats/table/parser.h"
#include "smaller.h"

#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#define LEAST_SHARE_BYTES (1 << 20)
#define MOST_SHARES 16

/* A stretch of the text, and its rows. */
typedef struct share {
    _Alignas(64) parser reader;
    table rows;
    int64_t capacity;
    pthread_t thread;
    bool has_thread;
    char failure[CONSOLE_LINE_BYTES]; /* empty if it had none */
} share;

static bool open_text(const input *file, const table_form *form, parser *reader, char **storage)
{
    span text;
    if (!unicode_text(file, &text, storage) || !unicode_check_text(file->name, text))
        return false;
    parser_start(reader, file->name, form, text);
    return true;
}

bool table_visit(const input *file, const table_form *form,
                 bool (*take)(void *user, const table_row *row), void *user)
{
    parser reader;
    char *storage;
    bool ok = open_text(file, form, &reader, &storage);
    reader.take = take;
    reader.user = user;
    ok = ok && parser_read(&reader, INT64_MAX) && parser_finish(&reader);
    free(storage);
    return ok;
}

static bool append(share *part, const double *values, int64_t rows)
{
    table *held = &part->rows;
    int columns = part->reader.form.columns;
    size_t row_bytes = (size_t)columns * sizeof *values;
    if (held->rows + rows > part->capacity) {
        part->capacity = 2 * held->rows + rows + 1024;
        double *grown = realloc(held->values, (size_t)part->capacity * row_bytes);
        if (!grown)
            return FAIL("%s: line %" PRId64 ": out of memory; split the file", part->reader.name,
                        part->reader.rest.lines);
        held->values = grown;
    }
    if (rows > 0)
        memcpy(held->values + held->rows * columns, values, (size_t)rows * row_bytes);
    held->rows += rows;
    return true;
}

static bool collect(void *user, const table_row *row)
{
    return append(user, row->values, 1);
}

static void *read_share(void *user)
{
    share *part = user;
    if (!parser_read(&part->reader, INT64_MAX))
        snprintf(part->failure, sizeof part->failure, "%s", failure_message());
    return NULL;
}

/* A quote may hide a line end, and then only a reading from the start finds the records. */
static int64_t count_shares(const parser *reader)
{
    span text = reader->rest.rest;
    cpu_set_t processors;
    if (span_holds(text, '"') || sched_getaffinity(0, sizeof processors, &processors) != 0)
        return 1;
    return smaller(smaller(CPU_COUNT(&processors), MOST_SHARES),
                   1 + (int64_t)span_size(text) / LEAST_SHARE_BYTES);
}

/* Gives each share a copy of the parser, and some whole lines. */
static void deal(const parser *origin, share *shares, int64_t count)
{
    records left = origin->rest;
    for (int64_t index = 0; index < count; index++) {
        share *part = &shares[index];
        part->reader = *origin;
        part->reader.user = part;
        part->reader.rest = left;
        const char *end = left.rest.begin + span_size(left.rest) / (size_t)(count - index);
        for (; index + 1 < count && left.rest.begin < end; left.lines++)
            span_take_line(&left.rest);
        if (index + 1 < count)
            part->reader.rest.rest.end = left.rest.begin;
    }
}

static bool read_shares(share *shares)
{
    if (!parser_read(&shares->reader, 2))
        return false;
    const parser origin = shares->reader;
    int64_t count = count_shares(&origin);
    deal(&origin, shares, count);
    for (share *part = shares + 1; part < shares + count; part++)
        part->has_thread = pthread_create(&part->thread, NULL, read_share, part) == 0;
    bool ok = true;
    for (share *part = shares; part < shares + count; part++) {
        if (part->has_thread)
            pthread_join(part->thread, NULL);
        else
            read_share(part);
        ok = ok && (!part->failure[0] || FAIL("%s", part->failure));
        if (part == shares)
            continue;
        ok = ok && append(shares, part->rows.values, part->rows.rows);
        parser_merge(&shares->reader, &part->reader, &origin);
        free(part->rows.values);
    }
    return ok && parser_finish(&shares->reader);
}

bool table_parse(const input *file, const table_form *form, table *result)
{
    share shares[MOST_SHARES] = {0};
    char *storage;
    bool ok = open_text(file, form, &shares->reader, &storage);
    shares->reader.take = collect;
    shares->reader.user = shares;
    ok = ok && read_shares(shares);
    free(storage);
    if (!ok)
        free(shares->rows.values);
    *result = ok ? shares->rows : (table){0};
    return ok;
}
