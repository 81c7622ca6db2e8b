/* Modules and launches. An image carries its source, which the host's compiler builds; the real
 * cubin beside it gives the kernels' names and limits. */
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
    ARGUMENT_ALIGNMENT = 16,
    USUAL_SHARED_BYTES = 48 << 10
};

struct CUfunc_st {
    const host_module *module;
    const host_kernel *kernel;
    int most_items;
    int declared_shared_bytes;
    int launch_shared_bytes; /* the most that a launch may ask for */
    int64_t queued_launches;
};

struct CUmod_st {
    struct CUfunc_st functions[MAX_KERNELS];
    int count;
};

/* From the table of compute capabilities in NVIDIA's programming guide. */
int most_shared_bytes(void)
{
    const char *setting = getenv("FERRY_TEST_CUDA_SM");
    long capability = setting ? strtol(setting, NULL, 10) : 90;
    int kibibytes = capability < 70                        ? 48
                    : capability < 75                      ? 96
                    : capability == 75                     ? 64
                    : capability == 80 || capability == 87 ? 163
                    : capability >= 90 && capability < 120 ? 227
                                                           : 99;
    return kibibytes << 10;
}

/* The section `prefix` + `kernel`, or an empty one. */
static Elf64_Shdr find_section(const char *cubin, const char *prefix, const char *kernel)
{
    Elf64_Ehdr header;
    Elf64_Shdr names;
    char wanted[256];
    memcpy(&header, cubin, sizeof header);
    memcpy(&names, cubin + header.e_shoff + header.e_shstrndx * sizeof names, sizeof names);
    snprintf(wanted, sizeof wanted, "%s%s", prefix, kernel);
    for (int i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr section;
        memcpy(&section, cubin + header.e_shoff + i * sizeof section, sizeof section);
        if (!strcmp(cubin + names.sh_offset + section.sh_name, wanted))
            return section;
    }
    return (Elf64_Shdr){0};
}

/* What __launch_bounds__ allows. A kernel's attributes are records of a format, a kind and 16 bits,
 * which in one format count the bytes that follow. */
static int launch_bound(const char *cubin, const char *kernel)
{
    enum {
        SIZED = 4,
        MAX_THREADS = 5
    };
    Elf64_Shdr info = find_section(cubin, ".nv.info.", kernel);
    const uint8_t *record = (const uint8_t *)cubin + info.sh_offset;
    for (const uint8_t *end = record + info.sh_size; record < end;) {
        if (record[0] == SIZED && record[1] == MAX_THREADS) {
            triple most;
            memcpy(&most, record + 4, sizeof most);
            return (int)(most.x * most.y * most.z);
        }
        record += 4 + (record[0] == SIZED ? record[2] | record[3] << 8 : 0);
    }
    return 1024;
}

static struct CUfunc_st describe_function(const host_module *module, const host_kernel *kernel,
                                          const char *cubin)
{
    /* From sm_90 on, the section starts with a kilobyte of the driver's own. */
    int declared = (int)find_section(cubin, ".nv.shared.", kernel->name).sh_size;
    if (declared >= 1024 && find_section(cubin, ".nv.shared.", "reserved.0").sh_name != 0)
        declared -= 1024;
    return (struct CUfunc_st){
        module, kernel, launch_bound(cubin, kernel->name), declared, USUAL_SHARED_BYTES - declared,
        0};
}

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
    fprintf(file, "#include \"%s\"\n", PRELUDE);
    translate_for_host(file, source);
    fputs("\nMODULE_ON_HOST(", file);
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
    const char *cubin = source + strlen(source) + 1;
    if (access(library, R_OK) != 0)
        build_for_host(source, cubin, library);

    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    const host_module *loaded = handle ? dlsym(handle, "module_on_host") : NULL;
    if (!loaded)
        violation("%s", dlerror());
    CUmodule made = *module = allocate(sizeof *made);
    for (; made->count < MAX_KERNELS && loaded->kernels[made->count].name; made->count++)
        made->functions[made->count] =
            describe_function(loaded, &loaded->kernels[made->count], cubin);
    live_objects++;
    return SUCCESS;
}

CUresult cuModuleUnload(CUmodule module)
{
    IN_CONTEXT();
    for (int i = 0; i < module->count; i++)
        if (module->functions[i].queued_launches > 0)
            violation("unloading a module whose kernel is still queued");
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
    if (attribute == FY_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        *value = function->most_items;
    else if (attribute == FY_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
        *value = function->declared_shared_bytes;
    else
        return INVALID_VALUE;
    return SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    IN_CONTEXT();
    if (attribute != FY_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value < 0 ||
        value > most_shared_bytes() - function->declared_shared_bytes)
        return INVALID_VALUE;
    function->launch_shared_bytes = value;
    return SUCCESS;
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
    CUfunction function;
    triple group_count;
    triple group_size;
    size_t shared_bytes;
} launch;

static void run_launch(void *work)
{
    launch *job = work;
    const host_kernel *kernel = job->function->kernel;
    void *arguments[MAX_PARAMETERS];
    for (unsigned i = 0; i < kernel->parameter_count; i++) {
        arguments[i] = job->values + offset_of_parameter(kernel, i);
        CUdeviceptr *address = arguments[i];
        if (kernel->is_pointer[i] && *address)
            *address = (uintptr_t)storage_of(*address, 0);
    }
    job->function->module->state->group_count = job->group_count;
    job->function->module->state->group_size = job->group_size;
    run_grid(job->function->module, kernel, arguments, job->shared_bytes);
    job->function->queued_launches--;
}

CUresult cuLaunchKernel(CUfunction function, unsigned groups_x, unsigned groups_y,
                        unsigned groups_z, unsigned size_x, unsigned size_y, unsigned size_z,
                        unsigned shared_bytes, CUstream stream, void **arguments, void **extra)
{
    IN_CONTEXT();
    const host_kernel *kernel = function->kernel;
    uint64_t items = (uint64_t)size_x * size_y * size_z;
    if (!groups_x || !groups_y || !groups_z || groups_y > 65535 || groups_z > 65535 || !items ||
        items > (uint64_t)function->most_items || size_z > 64 ||
        shared_bytes > (unsigned)function->launch_shared_bytes || extra ||
        offset_of_parameter(kernel, kernel->parameter_count) > ARGUMENT_BYTES)
        return INVALID_VALUE;
    launch *job = allocate(sizeof *job);
    job->function = function;
    function->queued_launches++;
    job->shared_bytes = shared_bytes;
    job->group_count = (triple){groups_x, groups_y, groups_z};
    job->group_size = (triple){size_x, size_y, size_z};
    for (unsigned i = 0; i < kernel->parameter_count; i++)
        memcpy(job->values + offset_of_parameter(kernel, i), arguments[i],
               kernel->parameter_bytes[i]);
    enqueue(stream, run_launch, job);
    return SUCCESS;
}
