#include "base/dot_products.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

static bool has_dot_products[FY_ISA_AVX512 + 1];

static void find_dot_products(void)
{
#if defined(__x86_64__)
    const unsigned avx_vnni = 1U << 4; /* in EAX of leaf 7, subleaf 1 */
    unsigned registers[4];
    has_dot_products[FY_ISA_AVX2] =
        __get_cpuid_count(7, 1, &registers[0], &registers[1], &registers[2], &registers[3]) &&
        registers[0] & avx_vnni;
    has_dot_products[FY_ISA_AVX512] = __builtin_cpu_supports("avx512vnni");
#elif defined(__aarch64__)
    has_dot_products[FY_ISA_BASELINE] = getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#endif
}

bool fy_isa_has_dot_products(fy_isa isa)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_dot_products);
    const char *setting = getenv("FERRY_DOT_PRODUCTS");
    return has_dot_products[isa] && !(setting && strcmp(setting, "0") == 0);
}
