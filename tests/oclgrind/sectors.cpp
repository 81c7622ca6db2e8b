// An Oclgrind plug-in that models a GPU's traffic to global memory, ignoring caches.
//
// A request is one execution of a load or store by a warp of 32 consecutive work-items, and costs
// the 32-byte sectors that it touches. The minimum is each sector that the launch reads, once, plus
// each that it writes, once. After every launch a line goes to standard error:
//
//     sectors KERNEL MODELLED MINIMUM

#include <oclgrind/Context.h>
#include <oclgrind/KernelInvocation.h>
#include <oclgrind/Memory.h>
#include <oclgrind/Plugin.h>
#include <oclgrind/WorkItem.h>

#include <cstdio>
#include <map>
#include <set>
#include <tuple>
#include <unordered_set>

// Oclgrind's own header for this class needs all of LLVM's.
class oclgrind::Kernel
{
  public:
    const std::string &getName() const;
};

namespace
{

using namespace oclgrind;

constexpr size_t warp_items = 32;
constexpr size_t sector_bytes = 32;

class SectorCounter : public Plugin
{
  public:
    using Plugin::memoryLoad;
    using Plugin::memoryStore;
    using Plugin::Plugin;

    bool isThreadSafe() const override
    {
        return false; // so groups run one after another
    }

    void kernelBegin(const KernelInvocation *launch) override
    {
        group_size = launch->getLocalSize();
        modelled = 0;
        read.clear();
        written.clear();
    }

    void memoryLoad(const Memory *memory, const WorkItem *item, size_t address,
                    size_t bytes) override
    {
        touch(memory, item, address, bytes, read);
    }

    void memoryStore(const Memory *memory, const WorkItem *item, size_t address, size_t bytes,
                     const uint8_t *) override
    {
        touch(memory, item, address, bytes, written);
    }

    void workGroupBarrier(const WorkGroup *, uint32_t) override
    {
        reconverge();
    }

    void workGroupComplete(const WorkGroup *) override
    {
        reconverge();
    }

    void kernelEnd(const KernelInvocation *launch) override
    {
        std::fprintf(stderr, "sectors %s %zu %zu\n", launch->getKernel()->getName().c_str(),
                     modelled, read.size() + written.size());
    }

  private:
    void touch(const Memory *memory, const WorkItem *item, size_t address, size_t bytes,
               std::unordered_set<size_t> &footprint)
    {
        if (memory->getAddressSpace() != AddrSpaceGlobal)
            return;
        Size3 id = item->getLocalID();
        size_t index = (id.z * group_size.y + id.y) * group_size.x + id.x;
        const void *instruction = item->getCurrentInstruction();
        size_t execution = executions[{instruction, index}]++;
        for (size_t sector = address / sector_bytes; sector * sector_bytes < address + bytes;
             sector++) {
            requested.emplace(instruction, index / warp_items, execution, sector);
            footprint.insert(sector);
        }
    }

    void reconverge()
    {
        modelled += requested.size();
        requested.clear();
        executions.clear();
    }

    Size3 group_size;
    std::map<std::pair<const void *, size_t>, size_t> executions;
    std::set<std::tuple<const void *, size_t, size_t, size_t>> requested;
    std::unordered_set<size_t> read;
    std::unordered_set<size_t> written;
    size_t modelled = 0;
};

std::map<Context *, SectorCounter> counters;

} // namespace

extern "C" void initializePlugins(Context *context)
{
    context->registerPlugin(&counters.try_emplace(context, context).first->second);
}

extern "C" void releasePlugins(Context *context)
{
    context->unregisterPlugin(&counters.at(context));
    counters.erase(context);
}
