#include "plan/profiles.h"

#include "console.h"
#include "formats/io/output.h"
#include "formats/io/unicode.h"

#include <stdlib.h>
#include <string.h>

bool profile_measure(const invocation *run, ferry_job job, bool fresh, ferry_profile **profile)
{
    ferry_device_options device = options_for_device(run);
    ferry_profile_options options = FERRY_INIT(
        ferry_profile_options, .device = run->device ? run->device : getenv("FERRY_DEVICE"),
        .device_options = &device, .progress = console_reporter("measuring"), .job = job,
        .fresh = fresh);
    ferry_status status = ferry_profile_measure(&options, profile);
    console_clear();
    return options_device_succeeded(run, status);
}

static bool parse_text(const char *name, span text, ferry_profile **profile)
{
    if (memchr(text.begin, '\0', span_size(text)))
        return FAIL("%s: is not text; save a profile with 'ferry profile -o FILE'", name);
    char *string = strndup(text.begin, span_size(text));
    if (!string)
        return FAIL("%s: out of memory", name);
    bool ok = ferry_profile_parse(string, profile) == FERRY_OK ||
              FAIL("%s: %s", name, ferry_last_error());
    free(string);
    return ok;
}

bool profile_parse(const input *file, ferry_profile **profile)
{
    span text;
    char *converted;
    bool ok = unicode_text(file, &text, &converted) && parse_text(file->name, text, profile);
    free(converted);
    return ok;
}

bool profile_read(const char *path, ferry_profile **profile)
{
    input file = {0};
    bool ok = output_protect(path) && input_open(path, &file) && profile_parse(&file, profile);
    input_close(&file);
    return ok;
}
