/* Choosing an instruction set at run time.
 *
 * A file named *_simd.c is compiled once for each level. It includes
 * base/simd.h and defines one table of functions, named through FY_ISA_NAME:
 *
 *     FY_ISA_DECLARE(struct fy_thing_kernels, fy_thing_kernels);                 in a header
 *     const struct fy_thing_kernels FY_ISA_NAME(fy_thing_kernels) = {...};       in the file
 *     const struct fy_thing_kernels *k = FY_ISA_PICK(fy_thing_kernels, isa);     in its user
 */
#ifndef FY_ISA_H
#define FY_ISA_H

#include <ferry/base.h>

typedef enum fy_isa {
    FY_ISA_BASELINE, /* 16-byte vectors: SSE2, or NEON on AArch64 */
    FY_ISA_AVX2,     /* with FMA and BMI2 */
    FY_ISA_AVX512,   /* F, BW, DQ and VL */
} fy_isa;

#ifdef __x86_64__
#define FY_ISA_DECLARE(type, name) extern const type name##_baseline, name##_avx2, name##_avx512
#define FY_ISA_PICK(name, isa)               \
    ((isa) == FY_ISA_AVX512 ? &name##_avx512 \
     : (isa) == FY_ISA_AVX2 ? &name##_avx2   \
                            : &name##_baseline)
#else
#define FY_ISA_DECLARE(type, name) extern const type name##_baseline
#define FY_ISA_PICK(name, isa) ((void)(isa), &name##_baseline)
#endif

/* The level called `name`; if that is NULL, the one in $FERRY_ISA, else the best there is. */
ferry_status fy_isa_choose(const char *name, fy_isa *isa);

const char *fy_isa_name(fy_isa isa);

#endif
