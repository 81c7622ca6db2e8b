/* A saved profile, and plans from it. */
#include "plan/profiles.h"
#include "plans.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    input file = input_of(bytes, size);
    ferry_profile *profile = NULL;
    if (accepted(profile_parse(&file, &profile)))
        check_profile(profile);
    ferry_profile_destroy(profile);
    return 0;
}
