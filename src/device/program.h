/* Programs, as the library sees them.
 *
 * The build embeds src/LAYER/NAME.cl or src/LAYER/kernels/NAME.cl as `fy_source_LAYER_NAME`; its
 * user writes `extern const ferry_source fy_source_LAYER_NAME;`.
 */
#ifndef FY_PROGRAM_H
#define FY_PROGRAM_H

#include <ferry/program.h>

/* ferry_program_create for embedded sources, with every word of the dialect and the defines written
 * as by printf. To build a program again takes a microsecond, and asks the driver nothing. */
__attribute__((format(printf, 5, 6))) ferry_status
fy_program_build(ferry_device *device, const ferry_source *sources, int64_t source_count,
                 ferry_program **program, const char *defines, ...);

/* The same, with GROUP defined as `*group_size`. A compiled kernel may allow a smaller group than
 * its device does, so that size is first lowered to the largest power of two that every kernel of
 * the program allows, if it is too large for one. */
__attribute__((format(printf, 6, 7))) ferry_status
fy_program_fit(ferry_device *device, const ferry_source *sources, int64_t source_count,
               int64_t *group_size, ferry_program **program, const char *defines, ...);

/* The largest group with which all the kernels can run. One that can run with its own GROUP_SIZE
 * does not count. For an engine whose other defines follow from the size of a group. */
ferry_status fy_program_group_limit(ferry_program *program, int64_t *limit);

/* What lies under those: it checks nothing, and leaves the choice of instructions to the caller. */
ferry_status fy_program_compile(ferry_device *device, const ferry_program_options *options,
                                const char *dialect_defines, ferry_program **program);

/* A key stands for a text that is slow to write out. The second gives NULL if the device has no
 * program with that key. */
ferry_status fy_program_remember(ferry_program *program, const char *key);
ferry_status fy_program_recall(ferry_device *device, const char *key, ferry_program **program);

/* Frees the programs that a device remembers, as it closes. */
void fy_program_forget_all(ferry_device *device);

/* Launches `group_count` groups of `items` along one axis. The rest are ferry_arguments. */
#define FY_LAUNCH(program, queue, name, group_count, items, ...) \
    FY_LAUNCH_SHARED(program, queue, name, group_count, items, 0, __VA_ARGS__)

/* The same for a kernel whose last parameter is SHARED_AT_LAUNCH, which gets `bytes`. */
#define FY_LAUNCH_SHARED(program, queue, name, group_count, items, bytes, ...)                   \
    ferry_program_launch((program), (queue),                                                     \
                         &FERRY_INIT(ferry_launch, .kernel = (name), .groups = {group_count},    \
                                     .group_size = {items}, .local_bytes = (bytes),              \
                                     .arguments = (ferry_argument[]){__VA_ARGS__},               \
                                     .argument_count = sizeof((ferry_argument[]){__VA_ARGS__}) / \
                                                       sizeof(ferry_argument)))

#endif
