/* Which of a vendor's instructions a device's kernels may use.
 *
 * Only a card can run them, so they prove themselves there: before a family's first use in a
 * process, one small kernel runs with the instructions and with their portable form. Unless it
 * compiles and gives the same results, the device's programs get the portable form.
 */
#ifndef FY_SELF_TEST_H
#define FY_SELF_TEST_H

#include <ferry/program.h>

typedef enum fy_instructions {
    FY_INSTRUCTIONS_BYTES,  /* bytes_sad and its kin: NATIVE_BYTES in a kernel */
    FY_INSTRUCTIONS_TEAMS,  /* team_shuffle and its kin: NATIVE_TEAMS */
    FY_INSTRUCTIONS_MATRIX, /* team_product: NATIVE_MATRIX */
    FY_INSTRUCTION_FAMILIES
} fy_instructions;

/* For an engine whose design depends on it. After the first call this costs a load. */
ferry_status fy_instructions_native(const ferry_device *device, fy_instructions family,
                                    bool *native);

enum {
    FY_INSTRUCTION_DEFINES_BYTES = 128
};

/* The defines that give a program the proven instructions of the families that its text names. */
ferry_status fy_instructions_choose(const ferry_device *device,
                                    const ferry_program_options *options,
                                    char defines[FY_INSTRUCTION_DEFINES_BYTES]);

#endif
