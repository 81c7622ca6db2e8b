/* Finding NVRTC, which comes with the toolkit, conda and NVIDIA's wheels but not with the driver.
 * A machine often has several, and not each of them suits its card. */
#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "device/cuda/cuda.h"

typedef struct search {
    int driver_version;
    int capability;
    fy_nvrtc *found;
    char objection[512]; /* to the latest one that loaded */
} search;

/* Code for one of these runs on that chip alone. Thor is 101 before NVRTC 13, and 110 since. */
static bool is_jetson(int architecture)
{
    static const int jetsons[] = {32, 53, 62, 72, 87, 88, 101, 110};
    for (int64_t i = 0; i < FY_COUNT(jetsons); i++)
        if (architecture == jetsons[i])
            return true;
    return false;
}

/* Machine code runs on later cards of its generation. Beyond that only PTX does, and a Jetson takes
 * no machine code but its own. */
void fy_nvrtc_choose_architecture(fy_nvrtc *nvrtc, const int *known, int count, int capability)
{
    nvrtc->architecture = 0;
    for (int i = 0; i < count; i++) {
        bool suits = known[i] == capability || (known[i] < capability && !is_jetson(known[i]));
        if (suits && known[i] > nvrtc->architecture)
            nvrtc->architecture = known[i];
    }
    nvrtc->emits_ptx = is_jetson(capability) ? nvrtc->architecture != capability
                                             : nvrtc->architecture / 10 != capability / 10;
}

static ferry_status choose_architecture(fy_nvrtc *nvrtc, int capability)
{
    int known[256];
    int count = 0;
    if (nvrtc->nvrtcGetNumSupportedArchs(&count) != FY_NVRTC_SUCCESS || count > FY_COUNT(known) ||
        nvrtc->nvrtcGetSupportedArchs(known) != FY_NVRTC_SUCCESS)
        count = 0;
    fy_nvrtc_choose_architecture(nvrtc, known, count, capability);
    if (nvrtc->architecture == 0)
        return FY_FAIL(FERRY_ERROR_UNAVAILABLE, "NVRTC %d.%d no longer compiles for sm_%d",
                       nvrtc->major, nvrtc->minor, capability);
    return FERRY_OK;
}

#define SYMBOL(result, name, parameters) FY_API_SYMBOL(*nvrtc, name)

static ferry_status examine(void *library, const char *path, const search *wanted, fy_nvrtc *nvrtc)
{
    const fy_symbol symbols[] = {FY_NVRTC_FUNCTIONS(SYMBOL)};
    FY_TRY(fy_library_bind(library, path, dlsym, symbols, FY_COUNT(symbols)));
    nvrtc->nvrtcVersion(&nvrtc->major, &nvrtc->minor);
    FY_TRY(choose_architecture(nvrtc, wanted->capability));
    /* A driver loads the machine code of its whole major version, but no PTX newer than itself. */
    int needed = 1000 * nvrtc->major + (nvrtc->emits_ptx ? 10 * nvrtc->minor : 0);
    if (needed > wanted->driver_version)
        return FY_FAIL(FERRY_ERROR_UNAVAILABLE, "NVRTC %d.%d is newer than the driver",
                       nvrtc->major, nvrtc->minor);
    return FERRY_OK;
}

/* NVRTC loads this companion by its bare name, which fails in a folder that the loader does not
 * search unless it is in the process already. */
static void preload_builtins(void *library, const fy_nvrtc *nvrtc)
{
    char folder[PATH_MAX];
    char path[PATH_MAX + 64];
    if (dlinfo(library, RTLD_DI_ORIGIN, folder) != 0)
        return;
    snprintf(path, sizeof path, "%s/libnvrtc-builtins.so.%d.%d", folder, nvrtc->major,
             nvrtc->minor);
    dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

static bool try_file(search *wanted, const char *path)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return false;
    fy_nvrtc nvrtc = {0};
    if (examine(library, path, wanted, &nvrtc) != FERRY_OK) {
        snprintf(wanted->objection, sizeof wanted->objection, "%s", ferry_last_error());
        return false;
    }
    preload_builtins(library, &nvrtc);
    *wanted->found = nvrtc;
    return true;
}

/* Looks under an installation's root: a toolkit, a conda prefix or a Python prefix. */
static bool try_root(search *wanted, const char *root, const char *below)
{
    if (!root || !*root)
        return false;
    char pattern[PATH_MAX + 256];
    snprintf(pattern, sizeof pattern,
             "%s%s/{lib64,lib,lib/python3*/*-packages/nvidia/*/lib}/libnvrtc.so.[1-9]*", root,
             below);
    glob_t files;
    bool found = false;
    if (glob(pattern, GLOB_BRACE, NULL, &files) == 0)
        for (size_t i = 0; i < files.gl_pathc && !found; i++)
            found = try_file(wanted, files.gl_pathv[i]);
    globfree(&files);
    return found;
}

/* Looks under the grandparent of a file: PREFIX for PREFIX/bin/python. */
static bool try_beside(search *wanted, const char *file, const char *below)
{
    char root[PATH_MAX];
    if (!file || !realpath(file, root))
        return false;
    for (int level = 0; level < 2 && strchr(root, '/'); level++)
        *strrchr(root, '/') = '\0';
    return try_root(wanted, root, below);
}

static bool try_everywhere(search *wanted)
{
    static const char *const variables[] = {"CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV",
                                            "CONDA_PREFIX"};
    for (int64_t i = 0; i < FY_COUNT(variables); i++)
        if (try_root(wanted, secure_getenv(variables[i]), ""))
            return true;
    Dl_info self = {0}; /* in a wheel, this library is site-packages/ferry/libferry.so */
    dladdr(variables, &self);
    if (try_beside(wanted, self.dli_fname, "{,/nvidia/*}"))
        return true;
    for (int major = wanted->driver_version / 1000; major >= 11; major--) {
        char name[32];
        snprintf(name, sizeof name, major == 11 ? "libnvrtc.so.%d.2" : "libnvrtc.so.%d", major);
        if (try_file(wanted, name))
            return true;
    }
    return try_beside(wanted, "/proc/self/exe", "") ||
           try_root(wanted, secure_getenv("HOME"), "/.local") ||
           try_root(wanted, "{/usr/local/cuda*,/opt/cuda,/usr/local}", "");
}

ferry_status fy_nvrtc_find(int driver_version, int capability, fy_nvrtc *nvrtc)
{
    search wanted = {driver_version, capability, nvrtc, "NVRTC was not found"};
    const char *chosen = secure_getenv("FERRY_NVRTC");
    if (chosen && *chosen) {
        if (try_file(&wanted, chosen))
            return FERRY_OK;
        return FY_FAIL(FERRY_ERROR_UNAVAILABLE, "FERRY_NVRTC=%s: %s", chosen, wanted.objection);
    }
    if (try_everywhere(&wanted))
        return FERRY_OK;
    return FY_FAIL(FERRY_ERROR_UNAVAILABLE,
                   "%s; install one for CUDA %d or earlier (the toolkit, conda's cuda-nvrtc or "
                   "NVIDIA's wheel), or set FERRY_NVRTC to its libnvrtc.so",
                   wanted.objection, driver_version / 1000);
}
