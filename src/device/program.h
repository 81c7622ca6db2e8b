/* Programs, as the library sees them.
 *
 * The build embeds src/LAYER/kernels/NAME.cl as `fy_source_LAYER_NAME`; its user writes
 * `extern const ferry_source fy_source_LAYER_NAME;`.
 */
#ifndef FY_PROGRAM_H
#define FY_PROGRAM_H

#include <ferry/program.h>

/* ferry_program_create, with the defines written as by printf. */
__attribute__((format(printf, 5, 6))) ferry_status
fy_program_build(ferry_device *device, const ferry_source *sources, int64_t source_count,
                 ferry_program **program, const char *defines, ...);

/* Frees the programs that a device remembers, as it closes. */
void fy_program_forget_all(ferry_device *device);

/* Launches `group_count` groups of `items` along one axis. The rest are ferry_arguments. */
#define FY_LAUNCH(program, queue, name, group_count, items, ...)                                 \
    ferry_program_launch((program), (queue),                                                     \
                         &FERRY_INIT(ferry_launch, .kernel = (name), .groups = {group_count},    \
                                     .group_size = {items},                                      \
                                     .arguments = (ferry_argument[]){__VA_ARGS__},               \
                                     .argument_count = sizeof((ferry_argument[]){__VA_ARGS__}) / \
                                                       sizeof(ferry_argument)))

#endif
