#include "formats/table/header.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* A family is a set of columns whose names have the same words round them, as pos_x, pos_y and
 * pos_z do. They are looked for among this many fields. */
#define FAMILY_FIELDS 128

static const char lengths[] = "m|mm|cm|km|um|nm|in|ft|inch|inches|feet|meter|meters|metre|metres";
static const char positions[] =
    "p|c|o|pos|position|coord|coords|coordinate|coordinates|point|points|"
    "center|centre|centroid|origin|loc|location|box|bbox|bounds";
/* These may stand for an axis, if the other axes are in their usual places. */
static const char stand_ins[] =
    "h|height|depth|elev|elevation|alt|altitude|level|lon|long|longitude|"
    "lat|latitude|east|easting|north|northing|size|dist|distance";
static const char labels[] = "id|no|nr|index|idx|name|label|node|row|time";

typedef struct word {
    char letters[40];
} word;

typedef struct family {
    word prefix;
    word suffix;
} family;

static word word_of(span field)
{
    word made = {0};
    size_t count = 0;
    for (const char *c = field.begin; c < field.end && *c != '(' && *c != '['; c++)
        if (isalnum((uint8_t)*c) && count + 1 < sizeof made.letters)
            made.letters[count++] = (char)tolower((uint8_t)*c);
    return made;
}

static bool is_among(word given, const char *names)
{
    return span_is_among(span_of(given.letters), names);
}

bool header_field_is(span field, const char *names)
{
    return is_among(word_of(field), names);
}

static bool is_member(word given, const family *kin, const char *names)
{
    size_t length = strlen(given.letters);
    size_t before = strlen(kin->prefix.letters);
    size_t after = strlen(kin->suffix.letters);
    return length > before + after && strncmp(given.letters, kin->prefix.letters, before) == 0 &&
           strcmp(given.letters + length - after, kin->suffix.letters) == 0 &&
           span_is_among((span){given.letters + before, given.letters + length - after}, names);
}

/* Whether it is one of a column's names, alone or with a unit after it, as in freq_mhz. */
static bool is_name(word given, const table_form *form, int column)
{
    span name = span_of(given.letters);
    for (const char *unit = name.begin + 1; form->units && unit < name.end; unit++)
        if (span_is_among((span){unit, name.end}, form->units) &&
            span_is_among((span){name.begin, unit}, form->names[column]))
            return true;
    return span_is_among(name, form->names[column]);
}

static int first_lacking(const header *found, const table_form *form)
{
    int column = 0;
    while (column < form->columns && (found->places[column] >= 0 || form->optional >> column & 1))
        column++;
    return column;
}

/* A field is a column under its plain name, or else as a member of the family. */
static header match(record fields, const table_form *form, const family *kin)
{
    header found = {.kind = HEADER_NONE};
    memset(found.places, -1, sizeof found.places);
    for (span field; record_next(&fields, &field); found.width++) {
        word given = word_of(field);
        int column = 0;
        while (column < form->columns && !is_name(given, form, column))
            column++;
        for (int other = 0; kin && column == form->columns && other < form->columns; other++)
            if (is_member(given, kin, form->names[other]))
                column = other;
        /* Of two labels, such as a name and a description, the first will do. */
        if (column == form->columns || (found.places[column] >= 0 && form->textual >> column & 1))
            continue;
        if (found.places[column] >= 0) {
            found.kind = HEADER_DOUBLED;
            found.culprit = column;
        }
        found.places[column] = found.width;
        found.headings[column] = field;
    }
    if (first_lacking(&found, form) < form->columns)
        found.kind = HEADER_NONE;
    else if (found.kind == HEADER_NONE)
        found.kind = HEADER_NAMED;
    return found;
}

/* Whether its words could only be those of a position, and not of a velocity, say. */
static bool is_positional(const family *kin)
{
    word prefix = kin->prefix;
    word suffix = kin->suffix;
    return (!prefix.letters[0] || is_among(prefix, positions)) &&
           (!suffix.letters[0] || is_among(suffix, positions) || is_among(suffix, lengths));
}

/* Tries each family that has `given` as its first column. */
static void try_families(word given, record fields, const table_form *form, header *best,
                         int *count)
{
    size_t length = strlen(given.letters);
    for (size_t begin = 0; begin < length; begin++) {
        for (size_t end = begin + 1; end <= length; end++) {
            if (!span_is_among((span){given.letters + begin, given.letters + end}, form->names[0]))
                continue;
            family kin = {0};
            memcpy(kin.prefix.letters, given.letters, begin);
            memcpy(kin.suffix.letters, given.letters + end, length - end);
            header found = match(fields, form, &kin);
            /* With fewer than three other columns, nothing else could be the position. */
            if (found.kind == HEADER_NAMED &&
                (is_positional(&kin) || found.width < form->columns + 3)) {
                *best = found;
                ++*count;
                return;
            }
        }
    }
}

static char axis_of(span field)
{
    word given = word_of(field);
    size_t length = strlen(given.letters);
    if (length > 0 && strchr("xyz", given.letters[0]))
        return given.letters[0];
    return length > 0 && strchr("xyz", given.letters[length - 1]) ? given.letters[length - 1]
                                                                  : '\0';
}

static bool has_axes(const table_form *form)
{
    return form->names[0][0] == 'x';
}

static bool names_any(const header *found, const table_form *form)
{
    for (int column = 0; column < form->columns; column++)
        if (found->places[column] >= 0)
            return true;
    return false;
}

/* A record with a field for each coordinate, but without all their names. */
static header_kind judge_order(record fields, const table_form *form, const header *found)
{
    enum {
        X = 1,
        XYZ = 7
    };
    unsigned axes = 0; /* a bit for each that it mentions */
    bool all_axes = true;
    bool shuffled = false;
    bool misplaced = false;
    bool unknown = false;
    int column = 0;
    for (span field; record_next(&fields, &field); column++) {
        const char *names = form->names[column];
        char axis = axis_of(field);
        char usual = axis_of((span){names, names + strcspn(names, "|")});
        axes |= axis ? 1U << (axis - 'x') : 0;
        all_axes &= axis || !usual;
        shuffled |= usual && axis && axis != usual;
        misplaced |= found->places[column] >= 0 ? found->places[column] != column
                                                : header_field_is(field, labels);
        unknown |= usual && axis != usual && !header_field_is(field, stand_ins);
    }
    /* X1, X2 and X3 only number the columns. */
    if (shuffled && (all_axes ? axes != X : axes == XYZ))
        return HEADER_SHUFFLED;
    return !all_axes && (misplaced || (unknown && names_any(found, form))) ? HEADER_LACKING
                                                                           : HEADER_NONE;
}

header header_read(record fields, const table_form *form)
{
    header found = match(fields, form, NULL);
    if (found.kind != HEADER_NONE || form->columns == 1)
        return found;

    header kindred;
    int families = 0;
    record rest = fields;
    for (span field; found.width <= FAMILY_FIELDS && record_next(&rest, &field);)
        try_families(word_of(field), fields, form, &kindred, &families);
    if (families == 1)
        return kindred;
    found.culprit = first_lacking(&found, form);
    if (families > 1)
        found.kind = HEADER_DOUBLED;
    else if (has_axes(form) && found.width == form->columns)
        found.kind = judge_order(fields, form, &found);
    else if (!has_axes(form) && table_allows_width(form, found.width) && names_any(&found, form))
        found.kind = HEADER_LACKING;
    return found;
}

static bool is_unit(span field, const table_form *form)
{
    while (span_size(field) > 0 && (*field.begin == '(' || (uint8_t)*field.begin >= 0x80))
        field.begin++; /* as of micrometres */
    return header_field_is(field, form->units ? form->units : lengths);
}

static bool is_rule(span field)
{
    for (const char *c = field.begin; c < field.end; c++)
        if (!strchr("-=_:+| ", *c))
            return false;
    return span_size(field) >= 3;
}

bool header_is_continued(const header *above, const table_form *form, record fields)
{
    if (is_rule(fields.rest))
        return true;
    int units = 0;
    int64_t place = 0;
    for (span field; record_next(&fields, &field); place++) {
        for (int column = 0; column < form->columns; column++) {
            if (above->places[column] != place || span_size(field) == 0 || span_is(field, "-"))
                continue;
            if (!is_unit(field, form) && !is_rule(field))
                return false;
            units++;
        }
    }
    return units > 0;
}

void header_take_captions(header *above, const table_form *form, record fields)
{
    int64_t place = 0;
    for (span field; record_next(&fields, &field); place++)
        for (int column = 0; column < form->columns; column++)
            if (above->places[column] == place && !is_rule(field))
                above->captions[column] = field;
}
