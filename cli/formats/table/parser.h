/* Reading a table's records as rows. A copy that is made after the first row can read any later
 * stretch of the text. */
#ifndef CLI_FORMATS_TABLE_PARSER_H
#define CLI_FORMATS_TABLE_PARSER_H

#include "formats/table/header.h"

typedef struct parser {
    const char *name;
    table_form form;
    bool (*take)(void *user, const table_row *row);
    void *user;
    records rest;
    char layout[128]; /* the names, joined by commas */
    bool is_list;

    header head;
    int64_t header_line;
    span header_text;
    bool header_is_comment;

    int64_t mark_lines[MARK_DOUBTFUL_COMMA + 1]; /* the first line with each decimal mark */
    int64_t lines_read;
    int64_t rows;
    bool has_title;
    int64_t empty_line; /* the first since the last row that has separators and nothing else */
    int64_t blank_line; /* the line before this one, if that is blank */
    int64_t gaps;       /* rows that came after such a line */
    int64_t first_gap;
    bool warned;
} parser;

/* Sets all but `take` and `user`. */
void parser_start(parser *p, const char *name, const table_form *form, span text);

/* Reads until `lines` more have held rows, or the text ends. */
bool parser_read(parser *p, int64_t lines);

/* Adds what `later`, which began as a copy of `origin`, has seen of the stretch that follows. */
void parser_merge(parser *p, const parser *later, const parser *origin);

/* The checks that need the whole table. */
bool parser_finish(const parser *p);

#endif
