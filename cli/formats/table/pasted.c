#include "formats/table/pasted.h"

#include "failure.h"
#include "formats/table/fields.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define OPENERS "[{("
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:"

/* NumPy and PyTorch show this many values on each side of what they leave out. */
#define EDGE_VALUES 3

typedef struct code {
    const char *name;
    char *text;
    pasted_list *list;
} code;

static bool reject(const code *in, const char *place, const char *problem)
{
    return FAIL("%s: line %" PRId64 ": %s", in->name, span_line_number(span_of(in->text), place),
                problem);
}

static char *blank(char *from, const char *to)
{
    for (; from < to; from++)
        if (*from != '\n' && *from != '\r')
            *from = ' ';
    return from;
}

static char *line_end(char *c)
{
    return c + strcspn(c, "\r\n");
}

static char *after_blanks(char *c)
{
    return c + strspn(c, BLANKS);
}

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static bool starts_number(const char *c)
{
    c += strncmp(c, "\xe2\x88\x92", 3) == 0 ? 3 : is_one_of(*c, "+-");
    return is_digit(c[*c == '.']);
}

static bool starts_comment(char *c)
{
    span word = {c, c + strcspn(c, BLANKS ",;]})")};
    return (*c == '#' && !field_is_error(word)) || *c == '%' || (c[0] == '/' && c[1] == '/');
}

static void blank_block_comments(char *c)
{
    for (const char *end; *c; c++) {
        if (starts_comment(c))
            c = line_end(c) - 1;
        else if (c[0] == '/' && c[1] == '*')
            c = (end = strstr(c + 2, "*/")) ? blank(c, end + 2) - 1 : c + strlen(c) - 1;
    }
}

/* Past a name that is called, such as np.array; else where it was. */
static char *after_callee(char *c)
{
    char *end = c + strspn(c, NAME_LETTERS);
    return isalpha((uint8_t)*c) && *end == '(' ? end : c;
}

/* The opening bracket of a list that starts at `c`, perhaps inside a call; else NULL. */
static char *opener_at(char *c, bool assigned)
{
    char *opener = after_callee(c);
    if (opener > c || (*c == '(' && is_one_of(*after_blanks(c + 1), "[{"))) {
        opener = after_blanks(opener + 1);
        return is_one_of(*opener, OPENERS) ? opener : NULL;
    }
    if (!is_one_of(*c, OPENERS))
        return NULL;
    char *first = after_callee(c + strspn(c, OPENERS BLANKS));
    return starts_number(first + (*first == '(')) || starts_comment(first) ||
                   (assigned && *c != '(')
               ? c
               : NULL;
}

/* As in "taps = 0.25, 0.5", but not "rate = 48000". */
static bool starts_bare_list(char *c)
{
    if (!starts_number(c))
        return false;
    c += strcspn(c, BLANKS ",");
    c += strspn(c, " \t");
    return (*c == ',' && !is_digit(c[1])) || (*c == ',' && memchr(c, '.', strcspn(c, "\r\n"))) ||
           starts_number(c);
}

/* Looks for the start of a list, on the lines before any that starts with a number. Once one list
 * has been found, such a line starts another. */
static char *find_list(const code *in, char *line)
{
    for (line = after_blanks(line); *line && !starts_number(line);
         line = after_blanks(line_end(line))) {
        if (starts_comment(line))
            continue;
        char *equals = memchr(line, '=', strcspn(line, "\r\n"));
        char *start = opener_at(line, false);
        if (start)
            return start;
        if (!equals)
            continue;
        char *value = after_blanks(equals + 1);
        start = opener_at(value, true);
        if (!start && value < line_end(line) && starts_bare_list(value))
            start = value;
        char *size = memchr(line, '[', (size_t)(equals - line));
        if (start && size && *start == '{')
            in->list->count = strtoll(size + 1, NULL, 10);
        if (start)
            return start;
    }
    return *line && in->list->wrapped ? line : NULL;
}

/* What has been seen between the brackets. */
typedef struct tally {
    int depth;
    int64_t values;
    int64_t rows; /* inner lists */
    int64_t ellipses;
    const char *ellipsis;  /* the last... */
    int64_t values_before; /* ...and how many came before it */
} tally;

/* Steps over one piece of a list. */
static char *unwrap_piece(char *c, tally *seen)
{
    if (starts_comment(c))
        return blank(c, line_end(c));
    if (strncmp(c, "...", 3) == 0) {
        seen->ellipses++;
        seen->ellipsis = c;
        seen->values_before = seen->values;
        char *next = c + 3 + strspn(c + 3, " \t");
        return next == line_end(next) || *next == '%' ? blank(c, c + 3) : c + 3;
    }
    if (after_callee(c) > c)
        return blank(c, after_callee(c));
    if (is_one_of(*c, OPENERS "]})\\")) {
        seen->rows += seen->depth == 1 && *c != '(' && is_one_of(*c, OPENERS);
        seen->depth += is_one_of(*c, OPENERS) - is_one_of(*c, "]})");
        return blank(c, c + 1);
    }
    size_t length = strcspn(c, BLANKS ",;]})");
    if (length == 0)
        return c + 1;
    seen->values++;
    if (length > 1 && starts_number(c) && is_one_of(c[length - 1], "fFlL"))
        c[length - 1] = ' ';
    return c + length;
}

static bool unwrap_brackets(const code *in, char *c)
{
    const char *opener = c;
    tally seen = {0};
    do
        c = unwrap_piece(c, &seen);
    while (*c && seen.depth > 0);
    if (seen.depth > 0)
        return reject(in, opener, "the bracket here is never closed; paste the whole list");
    /* At the end of a line it could also be MATLAB's mark that the line goes on. */
    if (seen.ellipses == 1 && seen.values_before == EDGE_VALUES &&
        seen.values == 2 * (int64_t)EDGE_VALUES)
        return reject(in, seen.ellipsis,
                      "the \"...\" may stand for values that were not printed; print them all, or "
                      "save an .npy file");
    if (seen.rows > 1 && seen.values > seen.rows)
        return reject(in, opener, "this has both rows and columns; write one list");

    char *next = find_list(in, line_end(c));
    char *tail = c + strspn(c, " \t,;).'");
    if (next || starts_number(tail) || (is_one_of(*tail, "*/+-[{") && !starts_comment(tail)))
        return reject(in, next ? next : tail, "more follows the list; leave only its numbers");
    blank(c, c + strlen(c));
    return true;
}

/* MATLAB and Octave print a long row under headings, and may take out a common factor. */
static void unwrap_display(const code *in)
{
    for (char *line = after_blanks(in->text); *line; line = after_blanks(line_end(line))) {
        span rest = {line, line_end(line)};
        span first = span_take_word(&rest);
        span second = span_take_word(&rest);
        bool heading = span_is_among(first, "Column|Columns") && span_size(second) > 0 &&
                       is_digit(*second.begin);
        if (heading || (span_is(second, "*") && span_size(span_take_word(&rest)) == 0 &&
                        span_to_double(first, &in->list->scale)))
            blank(line, rest.end);
        in->list->wrapped |= heading;
    }
}

/* Some programs put each value in brackets, on a line of its own. */
static bool is_one_of_a_column(char *opener)
{
    char *next = after_blanks(line_end(opener));
    size_t inside = strcspn(opener + 1, OPENERS "]})\r\n");
    return is_one_of(opener[1 + inside], "]})") && *next == *opener;
}

bool pasted_unwrap(const char *name, char *text, pasted_list *list)
{
    *list = (pasted_list){.scale = 1};
    code in = {name, text, list};
    blank_block_comments(text);
    char *start = find_list(&in, text);
    if (!start) {
        unwrap_display(&in);
        return true;
    }
    if (is_one_of(*start, OPENERS) && is_one_of_a_column(start))
        return true;
    list->wrapped = true;
    blank(text, start);
    return !is_one_of(*start, OPENERS) || unwrap_brackets(&in, start);
}
