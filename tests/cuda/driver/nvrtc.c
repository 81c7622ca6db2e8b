/* Stands in front of the real NVRTC, to put each program's source into its image and to collect
 * ptxas's report. FERRY_NVRTC names this library. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"

#define EXPORTED(result, name, parameters) EXPORT result name parameters;
FY_NVRTC_FUNCTIONS(EXPORTED)

#define POINTER(result, name, parameters) result(*name) parameters; /* NOLINT */
static struct {
    FY_NVRTC_FUNCTIONS(POINTER)
} real;

struct _nvrtcProgram {
    nvrtcProgram real;
    char *source;
};

static void bind(void *library, const char *name, void *pointer)
{
    void *address = library ? dlsym(library, name) : NULL;
    if (!address)
        violation("%s", dlerror());
    memcpy(pointer, &address, sizeof address);
}

/* Ferry asks this first. */
nvrtcResult nvrtcVersion(int *major, int *minor)
{
    void *library = dlopen(REAL_NVRTC, RTLD_NOW | RTLD_LOCAL);
#define BIND(result, name, parameters) bind(library, #name, &real.name);
    FY_NVRTC_FUNCTIONS(BIND)
    return real.nvrtcVersion(major, minor);
}

const char *nvrtcGetErrorString(nvrtcResult result)
{
    return real.nvrtcGetErrorString(result);
}

nvrtcResult nvrtcGetNumSupportedArchs(int *count)
{
    return real.nvrtcGetNumSupportedArchs(count);
}

nvrtcResult nvrtcGetSupportedArchs(int *architectures)
{
    return real.nvrtcGetSupportedArchs(architectures);
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *name,
                               int header_count, const char *const *headers,
                               const char *const *header_names)
{
    *program = allocate(sizeof **program);
    (*program)->source = memcpy(allocate(strlen(source) + 1), source, strlen(source) + 1);
    return real.nvrtcCreateProgram(&(*program)->real, source, name, header_count, headers,
                                   header_names);
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program)
{
    nvrtcResult result = real.nvrtcDestroyProgram(&(*program)->real);
    free((*program)->source);
    free(*program);
    return result;
}

static void add_log_to(const char *path, nvrtcProgram program)
{
    size_t bytes = 0;
    nvrtcGetProgramLogSize(program, &bytes);
    char *log = allocate(bytes + 1);
    nvrtcGetProgramLog(program, log);
    FILE *file = fopen(path, "a");
    if (!file || fputs(log, file) < 0 || fclose(file) != 0)
        violation("cannot write %s", path);
    free(log);
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options)
{
    const char *refused = getenv("FERRY_TEST_CUDA_REFUSE");
    char define[128];
    snprintf(define, sizeof define, "#define %s ", refused ? refused : "");
    if (refused && strstr(program->source, define))
        return FY_NVRTC_ERROR_COMPILATION;
    const char *usage = getenv("FERRY_TEST_CUDA_USAGE");
    const char **all = memcpy(allocate((count + 1) * sizeof *all), options, count * sizeof *all);
    all[count] = "--ptxas-options=-v";
    nvrtcResult result = real.nvrtcCompileProgram(program->real, count + (usage != NULL), all);
    free(all);
    if (usage)
        add_log_to(usage, program);
    return result;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *bytes)
{
    return real.nvrtcGetProgramLogSize(program->real, bytes);
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log)
{
    return real.nvrtcGetProgramLog(program->real, log);
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *bytes)
{
    nvrtcResult result = real.nvrtcGetCUBINSize(program->real, bytes);
    *bytes += strlen(IMAGE_MARK) + strlen(program->source) + 1;
    return result;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *image)
{
    char *cubin = stpcpy(stpcpy(image, IMAGE_MARK), program->source) + 1;
    return real.nvrtcGetCUBIN(program->real, cubin);
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t *bytes)
{
    return real.nvrtcGetPTXSize(program->real, bytes);
}

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char *ptx)
{
    return real.nvrtcGetPTX(program->real, ptx);
}
