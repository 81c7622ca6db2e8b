/* Modules and launches. An image carries its source, which the host's compiler builds; the real
 * cubin beside it gives the kernels' names. */
#include <dlfcn.h>
#include <elf.h>
#include <inttypes.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver.h"

enum {
    MAX_KERNELS = 64,
    ARGUMENT_BYTES = 4096,
    ARGUMENT_ALIGNMENT = 16
};

struct CUfunc_st {
    const host_module *module;
    const host_kernel *kernel;
};

struct CUmod_st {
    struct CUfunc_st functions[MAX_KERNELS];
    int count;
};

static void list_kernels(FILE *file, const char *cubin)
{
    Elf64_Ehdr header;
    memcpy(&header, cubin, sizeof header);
    for (int i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr table;
        Elf64_Shdr names;
        memcpy(&table, cubin + header.e_shoff + i * sizeof table, sizeof table);
        if (table.sh_type != SHT_SYMTAB)
            continue;
        memcpy(&names, cubin + header.e_shoff + table.sh_link * sizeof names, sizeof names);
        for (size_t at = 0; at < table.sh_size; at += sizeof(Elf64_Sym)) {
            Elf64_Sym symbol;
            memcpy(&symbol, cubin + table.sh_offset + at, sizeof symbol);
            if (symbol.st_info == ELF64_ST_INFO(STB_GLOBAL, STT_FUNC) &&
                symbol.st_shndx != SHN_UNDEF)
                fprintf(file, "KERNEL_ON_HOST(%s) ", cubin + names.sh_offset + symbol.st_name);
        }
    }
}

static void build_for_host(const char *source, const char *cubin, const char *library)
{
    char path[PATH_MAX + 32];
    char built[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s.%d.cpp", library, getpid());
    snprintf(built, sizeof built, "%s.%d", library, getpid());
    mkdir(MODULE_FOLDER, 0777);
    FILE *file = fopen(path, "w");
    if (!file)
        violation("cannot write %s", path);
    fprintf(file, "#include \"%s\"\n%s\nMODULE_ON_HOST(", PRELUDE, source);
    list_kernels(file, cubin);
    fputs(")\n", file);
    fclose(file);

    /* A misaligned access is an error on a card, and an index past an array is one anywhere. */
    char *command[] = {HOST_COMPILER,
                       "-std=c++17",
                       "-O1",
                       "-w",
                       "-shared",
                       "-fPIC",
                       "-fvisibility=hidden",
                       "-ffp-contract=off",
                       "-fno-strict-aliasing",
                       "-fsanitize=alignment,bounds",
                       "-fsanitize-undefined-trap-on-error",
                       "-o",
                       built,
                       path,
                       NULL};
    pid_t child;
    int status = 1;
    if (posix_spawn(&child, HOST_COMPILER, NULL, NULL, command, environ) == 0)
        waitpid(child, &status, 0);
    if (status != 0 || rename(built, library) != 0)
        violation("the host's compiler failed on %s", path);
    unlink(path);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    IN_CONTEXT();
    if (strncmp(image, IMAGE_MARK, strlen(IMAGE_MARK)) != 0)
        return INVALID_VALUE;
    const char *source = (const char *)image + strlen(IMAGE_MARK);

    /* The first line names the target, which is nothing to the host. */
    uint64_t hash = 0;
    for (const char *c = source + strcspn(source, "\n"); *c; c++)
        hash = rng_next(&(rng){hash ^ (unsigned char)*c});
    char library[PATH_MAX];
    snprintf(library, sizeof library, "%s/%016" PRIx64 ".so", MODULE_FOLDER, hash);
    if (access(library, R_OK) != 0)
        build_for_host(source, source + strlen(source) + 1, library);

    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    const host_module *loaded = handle ? dlsym(handle, "module_on_host") : NULL;
    if (!loaded)
        violation("%s", dlerror());
    CUmodule made = *module = allocate(sizeof *made);
    for (; made->count < MAX_KERNELS && loaded->kernels[made->count].name; made->count++)
        made->functions[made->count] = (struct CUfunc_st){loaded, &loaded->kernels[made->count]};
    live_objects++;
    return SUCCESS;
}

CUresult cuModuleUnload(CUmodule module)
{
    IN_CONTEXT();
    free(module);
    live_objects--;
    return SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    IN_CONTEXT();
    for (int i = 0; i < module->count; i++) {
        *function = &module->functions[i];
        if (!strcmp(name, (*function)->kernel->name))
            return SUCCESS;
    }
    return FY_CUDA_ERROR_NOT_FOUND;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    IN_CONTEXT();
    (void)function;
    *value = 1024;
    return attribute == FY_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? SUCCESS : INVALID_VALUE;
}

static size_t offset_of_parameter(const host_kernel *kernel, size_t index)
{
    size_t offset = 0;
    for (size_t i = 0; i < index; i++)
        offset += (kernel->parameter_bytes[i] + ARGUMENT_ALIGNMENT - 1) & -ARGUMENT_ALIGNMENT;
    return offset;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *bytes)
{
    IN_CONTEXT();
    if (index >= function->kernel->parameter_count)
        return INVALID_VALUE;
    *offset = offset_of_parameter(function->kernel, index);
    *bytes = function->kernel->parameter_bytes[index];
    return SUCCESS;
}

typedef struct launch {
    _Alignas(ARGUMENT_ALIGNMENT) char values[ARGUMENT_BYTES];
    struct CUfunc_st function;
    triple group_count;
    triple group_size;
} launch;

static void run_launch(void *work)
{
    launch *job = work;
    const host_kernel *kernel = job->function.kernel;
    void *arguments[MAX_PARAMETERS];
    for (unsigned i = 0; i < kernel->parameter_count; i++) {
        arguments[i] = job->values + offset_of_parameter(kernel, i);
        CUdeviceptr *address = arguments[i];
        if (kernel->is_pointer[i] && *address)
            *address = (uintptr_t)storage_of(*address, 0);
    }
    job->function.module->state->group_count = job->group_count;
    job->function.module->state->group_size = job->group_size;
    run_grid(job->function.module, kernel, arguments);
}

CUresult cuLaunchKernel(CUfunction function, unsigned groups_x, unsigned groups_y,
                        unsigned groups_z, unsigned size_x, unsigned size_y, unsigned size_z,
                        unsigned shared_bytes, CUstream stream, void **arguments, void **extra)
{
    IN_CONTEXT();
    const host_kernel *kernel = function->kernel;
    uint64_t items = (uint64_t)size_x * size_y * size_z;
    if (!groups_x || !groups_y || !groups_z || groups_y > 65535 || groups_z > 65535 || !items ||
        items > 1024 || size_z > 64 || shared_bytes || extra ||
        offset_of_parameter(kernel, kernel->parameter_count) > ARGUMENT_BYTES)
        return INVALID_VALUE;
    launch *job = allocate(sizeof *job);
    job->function = *function;
    job->group_count = (triple){groups_x, groups_y, groups_z};
    job->group_size = (triple){size_x, size_y, size_z};
    for (unsigned i = 0; i < kernel->parameter_count; i++)
        memcpy(job->values + offset_of_parameter(kernel, i), arguments[i],
               kernel->parameter_bytes[i]);
    enqueue(stream, run_launch, job);
    return SUCCESS;
}
