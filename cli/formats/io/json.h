/* Results as JSON, which Jansson writes. A value that memory ran out for is NULL, and each of these
 * passes that on, as json_pack's "o" does. */
#ifndef CLI_FORMATS_IO_JSON_H
#define CLI_FORMATS_IO_JSON_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* A user's text, such as a path. Bytes that are not UTF-8 become U+FFFD. */
json_t *json_text(const char *text);

/* An integer if it is whole, and null if it is not finite. */
json_t *json_figure(double value);

typedef struct json_member {
    const char *name; /* NULL ends a list */
    double value;
} json_member;

/* These give their first argument back with more in it, and take over `item` or `value`. */
json_t *json_with_figures(json_t *object, const json_member *members);
json_t *json_with_member(json_t *object, const char *name, json_t *value);
json_t *json_with_item(json_t *array, json_t *item);

/* These write a value and release it; the caller checks the stream for errors. A list that is too
 * long to hold is written an item at a time, counting from 0, and then ended. */
bool json_print(FILE *stream, json_t *value);
bool json_print_item(FILE *stream, json_int_t index, json_t *item);
void json_print_end(FILE *stream, json_int_t count);

#endif
