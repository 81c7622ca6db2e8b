#include "tiles/ranking.h"

#include "failure.h"
#include "formats/io/quote.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

match_ranking ranking_start(const ferry_tiles_options *options)
{
    int64_t top = options->top ? options->top : !options->has_threshold;
    return (match_ranking){.limit = options->per_image ? 0 : top,
                           .lowest_is_best = ferry_metric_lowest_is_best(options->metric)};
}

void ranking_free(match_ranking *ranking)
{
    free(ranking->matches);
    *ranking = (match_ranking){0};
}

bool ranking_add(match_ranking *ranking, int64_t file, ferry_match match)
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
    double cost = ranking->lowest_is_best ? match.score : -match.score;
    ranking->matches[ranking->count++] = (ranked_match){file, match, cost};
    return true;
}

static int compare_matches(const void *left, const void *right)
{
    const ranked_match *a = left;
    const ranked_match *b = right;
    if (a->match.query == b->match.query && a->cost != b->cost)
        return a->cost < b->cost ? -1 : 1;
    const int64_t differences[] = {a->match.query - b->match.query, a->file - b->file,
                                   a->match.image - b->match.image, a->match.y - b->match.y,
                                   a->match.x - b->match.x};
    for (size_t i = 0; i < sizeof differences / sizeof *differences; i++)
        if (differences[i] != 0)
            return differences[i] < 0 ? -1 : 1;
    return 0;
}

void ranking_settle(match_ranking *ranking)
{
    ranked_match *matches = ranking->matches;
    if (ranking->count > 1)
        qsort(matches, ranking->count, sizeof *matches, compare_matches);
    int64_t limit = ranking->limit;
    if (limit == 0)
        return;
    int64_t kept = 0;
    for (int64_t i = 0; i < ranking->count; i++)
        if (kept < limit || matches[kept - limit].match.query != matches[i].match.query)
            matches[kept++] = matches[i];
    ranking->count = kept;
}

static void print_coordinate(int64_t whole, double refined, ranking_style style)
{
    if (style.subpixel)
        printf("%.4f", refined);
    else
        printf("%" PRId64, whole);
}

/* An exact score prints as the integer that it is, never with an exponent. */
static void print_score(double score, ranking_style style)
{
    if (fabs(score) < 1e19 && score == trunc(score))
        printf("%.0f", score + 0.0);
    else if (style.json)
        json_write_number(stdout, score);
    else
        csv_write_number(stdout, score);
}

static void print_match(const ferry_match *match, const char *path, ranking_style style)
{
    if (style.json) {
        printf("  {\"file\": ");
        json_write_text(stdout, path);
    } else {
        csv_write_text(stdout, path);
    }
    printf(style.json ? ", \"image\": %" PRId64 ", \"x\": " : ",%" PRId64 ",", match->image);
    print_coordinate(match->x, match->subpixel_x, style);
    fputs(style.json ? ", \"y\": " : ",", stdout);
    print_coordinate(match->y, match->subpixel_y, style);
    fputs(style.json ? ", \"score\": " : ",", stdout);
    print_score(match->score, style);
    if (style.numbers_queries)
        printf(style.json ? ", \"query\": %" PRId64 : ",%" PRId64, match->query);
}

void ranking_print(const match_ranking *ranking, const file_list *list, ranking_style style)
{
    if (style.json)
        puts("[");
    else
        printf("file,image,x,y,score%s\n", style.numbers_queries ? ",query" : "");
    for (int64_t i = 0; i < ranking->count && !ferror(stdout); i++) {
        const ranked_match *entry = &ranking->matches[i];
        print_match(&entry->match, list->files[entry->file].path, style);
        puts(!style.json ? "" : i + 1 < ranking->count ? "}," : "}");
    }
    if (style.json)
        puts("]");
}
