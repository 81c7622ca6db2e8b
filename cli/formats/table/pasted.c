#include "formats/table/pasted.h"

#include "failure.h"
#include "formats/table/fields.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define DIGITS "0123456789"
#define TIMES "\u00d7"
#define OPENERS "[{("
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:"
#define CONVERSIONS                                                                             \
    "array|asarray|matrix|tensor|list|tuple|single|double|float|float16|float32|float64|int16|" \
    "int32|int64"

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
    if (*c != '#')
        return *c == '%' || (c[0] == '/' && c[1] == '/');
    span word = {c, c + 1 + strcspn(c + 1, BLANKS ",;]})#")};
    return !field_is_error(word);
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

/* ---- Finding a list in code ---- */

/* Past the name of a call that leaves its argument's values as they are, such as np.array; else
 * where it was. */
static char *after_callee(char *c)
{
    if (!isalpha((uint8_t)*c))
        return c;
    char *end = c + strspn(c, NAME_LETTERS);
    const char *dot = memrchr(c, '.', (size_t)(end - c));
    return *end == '(' && span_is_among((span){dot ? dot + 1 : c, end}, CONVERSIONS) ? end : c;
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

/* As in "taps = 0.25, 0.5", but not "rate = 48000, order = 38" or "gain = 0,5". */
static bool starts_bare_list(char *c)
{
    if (!starts_number(c))
        return false;
    span first = {c, c + strcspn(c, BLANKS ",")};
    c += span_size(first);
    c += strspn(c, " \t");
    if (*c != ',')
        return starts_number(c);
    if (is_digit(c[1]))
        return span_holds(first, '.') || is_one_of(c[1 + strspn(c + 1, DIGITS)], ".,");
    return starts_number(after_blanks(c + 1));
}

/* Whether a value follows `c`: an equals sign, or the colon of a key or of IPython's "Out[3]:". */
static bool assigns(const char *line, const char *c)
{
    if (*c != ':' || c == line)
        return *c == '=';
    return is_one_of(c[-1], "\"']") || span_is((span){line, c}, "taps");
}

/* The start of a list that begins on this line, or NULL. */
static char *list_on_line(char *line)
{
    char *start = opener_at(line, false);
    const char *end = line_end(line);
    const char *brace = memchr(line, '{', (size_t)(end - line)); /* C++ needs no equals sign */
    for (char *c = line; !start && c < end; c++) {
        if (c > line && starts_comment(c))
            break;
        char *value = assigns(line, c) ? after_blanks(c + 1) : NULL;
        if (value)
            start = value < end && starts_bare_list(value) ? value : opener_at(value, true);
        else if (c == brace)
            start = opener_at(c, false);
    }
    return start;
}

/* C's "h[39] = {" declares 39; 0 if it is not such a line. */
static int64_t declared_count(const char *line, const char *start)
{
    const char *size = *start == '{' ? memrchr(line, '[', (size_t)(start - line)) : NULL;
    char *end;
    int64_t count = size ? strtoll(size + 1, &end, 10) : 0;
    return count > 0 && *end == ']' && size > line && size[-1] != ']' ? count : 0;
}

static bool is_code(char *line)
{
    return !starts_comment(line) || strncmp(line, "#define ", strlen("#define ")) == 0;
}

/* Looks for the start of a list, on the lines before any that starts with a number, and leaves
 * *line at the last that it looked at. */
static char *find_list(char **line)
{
    for (*line = after_blanks(*line); **line && !starts_number(*line);
         *line = after_blanks(line_end(*line))) {
        char *start = is_code(*line) ? list_on_line(*line) : NULL;
        if (start)
            return start;
    }
    return NULL;
}

/* ---- What could change a list's values ---- */

/* Arithmetic, a subscript or a second list in the rest of the statement, from `c` on; or NULL. */
static char *find_operator(char *c)
{
    if (starts_number(c + strspn(c, " \t,;)")))
        return c;
    for (char last = ']'; *c && !starts_comment(c); c++) {
        if (is_one_of(*c, "*/+-^[{"))
            return c;
        if (is_one_of(*c, "\r\n")) {
            c = after_blanks(c) - 1;
            if (last != ',' && c[1] != ')')
                break;
        } else if (!is_space(*c)) {
            last = *c;
        }
    }
    return NULL;
}

/* A line from `c` on that gives `name` a new value, as in "h /= sum(h)"; or NULL. */
static char *find_assignment(char *c, span name)
{
    for (c = after_blanks(c); *c && span_size(name) > 0; c = after_blanks(line_end(c))) {
        if (strncmp(c, name.begin, span_size(name)) != 0)
            continue;
        const char *sign = c + span_size(name);
        if (sign[strspn(sign, " \t*/+-")] == '=')
            return c;
    }
    return NULL;
}

/* A list that opens on a line before `end`, and goes on past that line; or NULL. */
static char *find_open_bracket(char *line, const char *end)
{
    for (line = after_blanks(line); line < end; line = after_blanks(line_end(line))) {
        char *c = line_end(line);
        while (c > line && !is_one_of(*c, "[]()"))
            c--;
        if (!starts_comment(line) && (*c == '[' || (*c == '(' && starts_number(c + 1))))
            return c;
    }
    return NULL;
}

/* ---- Unwrapping ---- */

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

/* `name` is the variable that holds the list, if any does. */
static bool unwrap_brackets(const code *in, char *c, span name)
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

    char *line = line_end(c);
    char *more = find_operator(c);
    more = more ? more : find_assignment(line, name);
    if (more || find_list(&line) || *line)
        return reject(in, more ? more : line, "more follows the list; leave only its numbers");
    blank(c, c + strlen(c));
    return true;
}

/* As in "1x3 single row vector", with a multiplication sign. */
static bool is_size(span word)
{
    const char *sign = memmem(word.begin, span_size(word), TIMES, strlen(TIMES));
    int64_t side;
    return sign && span_to_integer((span){word.begin, sign}, &side) &&
           span_to_integer((span){sign + strlen(TIMES), word.end}, &side);
}

/* MATLAB and Octave print a long row under headings, between their prompts, and may take out a
 * common factor. */
static void unwrap_display(const code *in)
{
    for (char *line = after_blanks(in->text); *line; line = after_blanks(line_end(line))) {
        span rest = {line, line_end(line)};
        span first = span_take_word(&rest);
        span second = span_take_word(&rest);
        span third = span_take_word(&rest);
        bool heading = span_is_among(first, "Column|Columns") && span_size(second) > 0 &&
                       is_digit(*second.begin);
        bool prompt =
            span_is(first, ">>") || (span_starts_with(first, "octave:") && first.end[-1] == '>');
        bool factor = span_is(second, "*") && span_size(third) == 0 &&
                      span_to_double(first, &in->list->scale);
        if (heading || prompt || factor || is_size(first) || is_size(third))
            blank(line, rest.end);
        in->list->wrapped |= heading;
    }
}

/* Whether the lines from this one on were copied from between the brackets: "0.25f", or
 * "0.25, 0.5," with more to come. */
static bool starts_body(char *line)
{
    span first = {line, line + strcspn(line, BLANKS ",")};
    span whole = span_trimmed((span){line, line_end(line)});
    return *line && (is_one_of(first.end[-1], "fF") ||
                     (whole.end[-1] == ',' && memmem(line, span_size(whole), ", ", 2)));
}

static void unwrap_body(const code *in, char *c)
{
    for (tally seen = {0}; *c;)
        c = unwrap_piece(c, &seen);
    in->list->wrapped = true;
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
    char *line = text;
    char *start = find_list(&line);
    if (!start) {
        char *bracket = find_open_bracket(text, line);
        if (bracket)
            return reject(&in, bracket, "this list is part of a formula; leave only its numbers");
        if (starts_body(line))
            unwrap_body(&in, line);
        else
            unwrap_display(&in);
        return true;
    }
    if (is_one_of(*start, OPENERS) && is_one_of_a_column(start))
        return true;
    list->wrapped = true;
    list->count = declared_count(line, start);
    span variable = {line, line + strspn(line, NAME_LETTERS)};
    if (is_one_of(*start, OPENERS) && !unwrap_brackets(&in, start, variable))
        return false;
    blank(text, start);
    return true;
}
