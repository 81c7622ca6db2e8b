#include "formats/radio/tunings.h"

#include "failure.h"
#include "formats/io/json.h"

#include <inttypes.h>
#include <stdlib.h>

bool tunings_list(const recording_info *source, double center, tunings *list)
{
    size_t count = recording_capture_count(source);
    list->each = calloc(count + 1, sizeof *list->each);
    if (!list->each)
        return FAIL("out of memory");

    double shift = isnan(center - source->center) ? 0 : center - source->center;
    recording_capture *latest = list->each;
    latest->center = center;
    for (size_t i = 1; i < count; i++) {
        recording_capture next = recording_capture_at(source, i);
        if (isnan(next.center) || next.center + shift == latest->center)
            continue;
        latest += next.start > latest->start;
        *latest = (recording_capture){next.start, next.center + shift};
    }
    list->count = latest - list->each + 1;
    return true;
}

int64_t tunings_reached(const tunings *list, int64_t samples)
{
    int64_t count = 1;
    while (count < list->count && list->each[count].start < samples)
        count++;
    return count;
}

void tunings_end_header(FILE *stream, const tunings *list)
{
    fputs(list->count > 1 ? ",capture,sample_start\n" : "\n", stream);
}

void tunings_end_row(FILE *stream, const tunings *list, int64_t index)
{
    if (list->count > 1)
        fprintf(stream, ",%" PRId64 ",%" PRId64, index, list->each[index].start);
    fputc('\n', stream);
}

json_t *tunings_describe(json_t *object, const tunings *list, int64_t samples,
                         json_t *(*outputs)(const void *user, int64_t index), const void *user)
{
    object = json_with_member(object, "outputs", outputs(user, 0));
    if (list->count == 1)
        return object;
    json_t *captures = json_array();
    for (int64_t index = 0, count = tunings_reached(list, samples); index < count; index++) {
        const json_member figures[] = {
            {"sample_start", (double)list->each[index].start},
            {"center", list->each[index].center},
            {0},
        };
        json_t *item = json_with_figures(json_object(), figures);
        captures =
            json_with_item(captures, json_with_member(item, "outputs", outputs(user, index)));
    }
    return json_with_member(object, "captures", captures);
}
