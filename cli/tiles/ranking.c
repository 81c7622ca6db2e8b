#include "tiles/ranking.h"

#include "failure.h"
#include "formats/io/json.h"
#include "formats/io/quote.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

ferry_match_box upright_box(const ferry_match *match, const int64_t size[2])
{
    return (ferry_match_box){.scale = 1,
                             .centre_y = match->subpixel_y + (double)(size[0] - 1) / 2,
                             .centre_x = match->subpixel_x + (double)(size[1] - 1) / 2,
                             .height = (double)size[0],
                             .width = (double)size[1]};
}

void ranking_free(match_ranking *ranking)
{
    free(ranking->matches);
    *ranking = (match_ranking){0};
}

bool ranking_add(match_ranking *ranking, ranked_match entry)
{
    if (ranking->count == ranking->capacity) {
        int64_t capacity = 2 * ranking->capacity + 64;
        ranked_match *grown = reallocarray(ranking->matches, capacity, sizeof *grown);
        if (!grown)
            return FAIL("out of memory after %" PRId64 " matches; limit them with --top",
                        ranking->count);
        ranking->matches = grown;
        ranking->capacity = capacity;
    }
    ranking->matches[ranking->count++] = entry;
    return true;
}

bool ranking_settle(match_ranking *ranking, const ferry_tiles_options *options)
{
    int64_t count = ranking->count;
    if (count == 0)
        return true;
    ferry_match *matches = calloc(count, sizeof *matches);
    int64_t *order = calloc(count, sizeof *order);
    ranked_match *settled = calloc(count, sizeof *settled);
    bool ok = (matches && order && settled) ||
              FAIL("out of memory for %" PRId64 " matches; limit them with --top", count);
    for (int64_t i = 0; ok && i < count; i++)
        matches[i] = ranking->matches[i].match;
    int64_t kept = 0;
    ok = ok && succeeded(ferry_tiles_merge(matches, count, options, order, &kept));
    for (int64_t i = 0; ok && i < kept; i++)
        settled[i] = ranking->matches[order[i]];
    free(matches);
    free(order);
    free(ok ? ranking->matches : settled);
    if (ok)
        *ranking = (match_ranking){settled, kept, count};
    return ok;
}

enum {
    MOST_FIGURES = 11
};

static double to_four_places(double coordinate)
{
    return round(coordinate * 1e4) / 1e4;
}

/* The columns after the file's name, up to one without a name. */
static void list_figures(const ranked_match *entry, ranking_style style,
                         json_member figures[MOST_FIGURES + 1])
{
    const ferry_match *match = &entry->match;
    const ferry_match_box *box = &entry->box;
    *figures++ = (json_member){"image", (double)entry->image};
    *figures++ = (json_member){"x", to_four_places(match->subpixel_x)};
    *figures++ = (json_member){"y", to_four_places(match->subpixel_y)};
    *figures++ = (json_member){"score", match->score};
    if (style.numbers_queries)
        *figures++ = (json_member){"query", (double)match->query};
    if (style.boxes) {
        *figures++ = (json_member){"angle", box->angle};
        *figures++ = (json_member){"scale", box->scale};
        *figures++ = (json_member){"centre_x", to_four_places(box->centre_x)};
        *figures++ = (json_member){"centre_y", to_four_places(box->centre_y)};
        *figures++ = (json_member){"width", box->width};
        *figures++ = (json_member){"height", box->height};
    }
    if (style.shifts) {
        *figures++ = (json_member){"from_x", (double)entry->from_x};
        *figures++ = (json_member){"from_y", (double)entry->from_y};
        *figures++ = (json_member){"dx", to_four_places(match->subpixel_x - (double)entry->from_x)};
        *figures++ = (json_member){"dy", to_four_places(match->subpixel_y - (double)entry->from_y)};
    }
    *figures = (json_member){0};
}

/* An exact score prints as the integer that it is, never with an exponent. */
static void print_row(const char *path, const json_member *figures, ranking_style style)
{
    csv_write_text(stdout, path);
    for (const json_member *figure = figures; figure->name; figure++) {
        bool is_coordinate = figure == figures + 1 || figure == figures + 2;
        putchar(',');
        if (is_coordinate && style.subpixel && !isnan(figure->value))
            printf("%.4f", figure->value);
        else if (fabs(figure->value) < 1e19 && figure->value == trunc(figure->value))
            printf("%.0f", figure->value + 0.0);
        else
            csv_write_number(stdout, figure->value);
    }
    putchar('\n');
}

bool ranking_print(const match_ranking *ranking, const file_list *list, ranking_style style)
{
    json_member figures[MOST_FIGURES + 1];
    if (!style.json) {
        list_figures(&(ranked_match){0}, style, figures);
        fputs("file", stdout);
        for (const json_member *figure = figures; figure->name; figure++)
            printf(",%s", figure->name);
        putchar('\n');
    }
    for (int64_t i = 0; i < ranking->count && !ferror(stdout); i++) {
        const char *path = list->files[ranking->matches[i].file].path;
        list_figures(&ranking->matches[i], style, figures);
        if (!style.json)
            print_row(path, figures, style);
        else if (!json_print_item(
                     stdout, i,
                     json_with_figures(json_pack("{so}", "file", json_text(path)), figures)))
            return false;
    }
    if (style.json)
        json_print_end(stdout, ranking->count);
    return true;
}
