#include "base/isa.h"

#include <ferry/device.h>

#include <stdlib.h>
#include <string.h>

#include "base/status.h"

static fy_isa best_isa(void)
{
#ifdef __x86_64__
    /* These also check that the system saves the wider registers. */
    if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
          __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")))
        return FY_ISA_BASELINE;
    if (!(__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")))
        return FY_ISA_AVX2;
    return FY_ISA_AVX512;
#else
    return FY_ISA_BASELINE;
#endif
}

const char *fy_isa_name(fy_isa isa)
{
#ifdef __aarch64__
    static const char *const names[] = {"neon", "avx2", "avx512"};
#else
    static const char *const names[] = {"baseline", "avx2", "avx512"};
#endif
    return names[isa];
}

const char *ferry_isa_list(int64_t index)
{
    return index >= 0 && index <= best_isa() ? fy_isa_name((fy_isa)index) : NULL;
}

ferry_status fy_isa_choose(const char *name, fy_isa *isa)
{
    const char *origin = name ? "isa" : "FERRY_ISA";
    if (!name)
        name = getenv("FERRY_ISA");
    *isa = best_isa();
    if (!name || !*name)
        return FERRY_OK;

    for (fy_isa level = FY_ISA_BASELINE; level <= *isa; level++) {
        if (!strcmp(name, fy_isa_name(level)) || !strcmp(name, "baseline")) {
            *isa = level;
            return FERRY_OK;
        }
    }
    FY_REQUIRE(!strcmp(name, "avx2") || !strcmp(name, "avx512") || !strcmp(name, "neon"),
               "%s: '%s' is not baseline, avx2, avx512 or neon", origin, name);
    return FY_FAIL(FERRY_ERROR_UNAVAILABLE, "%s: this processor cannot run %s; its best is %s",
                   origin, name, fy_isa_name(*isa));
}
