#include "formats/radio/output_type.h"

#include "failure.h"
#include "formats/io/path.h"
#include "formats/radio/samples.h"

#include <string.h>

static ferry_type type_named(const char *name)
{
    sample_format format;
    if (!sample_format_find(name, &format) || format.real || !sample_format_is_native(format))
        return 0;
    return sample_format_type(format) == FERRY_CU8 ? 0 : sample_format_type(format);
}

ferry_type output_type_of_path(const char *path)
{
    const char *dot = strrchr(path_base(path), '.');
    return dot ? type_named(dot + 1) : 0;
}

bool output_type_choose(const char *option, const char *path, ferry_type *type)
{
    ferry_type named = path ? output_type_of_path(path) : 0;
    *type = option ? type_named(option) : named ? named : FERRY_CF32;
    if (!*type)
        return FAIL_USAGE("--output-format takes cf32, ci16 or ci8, not '%s'", option);
    if (named && named != *type)
        return FAIL_USAGE("%s: its name disagrees with --output-format %s", path, option);
    return true;
}
