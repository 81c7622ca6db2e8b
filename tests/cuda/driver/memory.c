/* Device memory and pinned memory.
 *
 * The address of device memory is a mapping that nobody may touch. Its bytes are kept in a second
 * mapping, between two guard pages, and only copies and kernels are told where that is. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "driver.h"

/* The bytes end as close to the upper guard as the alignment of a vector allows. */
enum {
    PAGE = 64 << 10,
    VECTOR_BYTES = 16,
    PADDING = 0x6B
};

typedef struct region {
    struct region *next;
    char *address; /* as the program knows it */
    char *storage; /* the same, for pinned memory */
    size_t bytes;
    char *mapping;
    size_t mapped_bytes;
} region;

static region *regions;
bool stalls_forbidden;

void test_driver_forbid_stalls(bool forbidden)
{
    stalls_forbidden = forbidden;
}

static size_t round_up(size_t bytes, size_t step)
{
    return (bytes + step - 1) / step * step;
}

static bool is_pinned(const region *each)
{
    return each->address == each->storage;
}

static region *region_at(uintptr_t address, size_t bytes)
{
    for (region *each = regions; each; each = each->next)
        if (address >= (uintptr_t)each->address &&
            address + bytes <= (uintptr_t)each->address + each->bytes)
            return each;
    return NULL;
}

/* The mapping is: a guard, the storage, a guard, the untouchable addresses, a guard. */
static region *create_region(size_t bytes, bool pinned)
{
    size_t span = round_up(bytes, PAGE);
    size_t mapped_bytes = 2 * span + 3 * PAGE;
    char *mapping = mmap(NULL, mapped_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED || mprotect(mapping + PAGE, span, PROT_READ | PROT_WRITE) != 0)
        violation("cannot map %zu bytes", bytes);
    char *end = mapping + PAGE + span;
    char *storage = end - round_up(bytes, VECTOR_BYTES);
    memset(mapping + PAGE, POISON, span);
    memset(storage + bytes, PADDING, end - (storage + bytes));

    region *made = allocate(sizeof *made);
    *made = (region){regions, pinned ? storage : end + PAGE, storage, bytes, mapping, mapped_bytes};
    live_objects++;
    return regions = made;
}

/* As in CUDA, freeing waits for the whole card. */
static CUresult free_region(uintptr_t address, bool pinned)
{
    if (stalls_forbidden)
        violation("a free, which waits for every stream, other libraries' too");
    finish_all_streams();
    region **link = &regions;
    while (*link && (uintptr_t)(*link)->address != address)
        link = &(*link)->next;
    region *found = *link;
    if (!found || is_pinned(found) != pinned)
        violation("freeing memory that was not allocated that way");
    *link = found->next;
    munmap(found->mapping, found->mapped_bytes);
    free(found);
    live_objects--;
    return SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes)
{
    IN_CONTEXT();
    if (bytes == 0)
        return INVALID_VALUE;
    *address = (uintptr_t)create_region(bytes, false)->address;
    return SUCCESS;
}

CUresult cuMemHostAlloc(void **host, size_t bytes, unsigned flags)
{
    IN_CONTEXT();
    if (bytes == 0 || flags != 0)
        return INVALID_VALUE;
    *host = create_region(bytes, true)->address;
    return SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address)
{
    IN_CONTEXT();
    return free_region(address, false);
}

CUresult cuMemFreeHost(void *host)
{
    IN_CONTEXT();
    return free_region((uintptr_t)host, true);
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
    IN_CONTEXT();
    const region *found = region_at(address, 1);
    if (found && attribute == FY_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
        *(int *)value = 0;
    else if (found && attribute == FY_CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
        *(unsigned *)value = is_pinned(found) ? FY_CU_MEMORYTYPE_HOST : FY_CU_MEMORYTYPE_DEVICE;
    else if (found && attribute == FY_CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
        *(CUdeviceptr *)value = (uintptr_t)found->address;
    else if (found && attribute == FY_CU_POINTER_ATTRIBUTE_RANGE_SIZE)
        *(size_t *)value = found->bytes;
    else
        return INVALID_VALUE;
    return SUCCESS;
}

char *storage_of(CUdeviceptr address, size_t bytes)
{
    const region *found = region_at(address, bytes);
    if (!found || is_pinned(found))
        violation("%zu bytes at %#llx are not device memory", bytes, address);
    return found->storage + (address - (uintptr_t)found->address);
}

void require_pinned(const void *host, size_t bytes)
{
    const region *found = region_at((uintptr_t)host, bytes);
    if (!found || !is_pinned(found))
        violation("an asynchronous copy of pageable memory, which may block");
}

void check_guards(const char *kernel)
{
    for (const region *each = regions; each; each = each->next) {
        bool intact = each->storage == each->mapping + PAGE || (uint8_t)each->storage[-1] == POISON;
        for (size_t i = each->bytes; i % VECTOR_BYTES != 0; i++)
            intact &= each->storage[i] == PADDING;
        if (!intact)
            violation("kernel %s went out of bounds", kernel);
    }
}

static struct sigaction earlier_actions[NSIG];

/* Somebody else's fault goes to the handler from before: Julia stops its threads with one. */
static void on_fault(int signal_number, siginfo_t *fault, void *context)
{
    if (running_kernel)
        violation("kernel %s went out of bounds, or made a misaligned access", running_kernel);
    const struct sigaction *earlier = &earlier_actions[signal_number];
    if (region_at((uintptr_t)fault->si_addr, 1))
        violation("the host dereferenced device memory");
    if (earlier->sa_flags & SA_SIGINFO)
        earlier->sa_sigaction(signal_number, fault, context);
    else
        sigaction(signal_number, earlier, NULL); /* and let it happen again */
}

void watch_for_faults(void)
{
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGSEGV, &action, &earlier_actions[SIGSEGV]);
    sigaction(SIGILL, &action, &earlier_actions[SIGILL]); /* the kernels' own checks trap */
    sigaction(SIGTRAP, &action, &earlier_actions[SIGTRAP]);
}
