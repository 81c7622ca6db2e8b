struct CDeviceOptions
    size::Csize_t
    instruction_set::Ptr{UInt8}
    threads::Int64
    max_buffer_bytes::Int64
    max_local_bytes::Int64
    max_group_size::Int64
end

struct CDeviceInfo
    size::Csize_t
    name::NTuple{32,UInt8}
    description::NTuple{160,UInt8}
    driver::NTuple{160,UInt8}
    problem::NTuple{512,UInt8}
    instruction_set::NTuple{16,UInt8}
    threads::Int64
    compute_units::Int64
    memory_bytes::Int64
    max_buffer_bytes::Int64
    max_local_bytes::Int64
    max_group_size::Int64
    available::Bool
    runs_kernels::Bool
    is_gpu::Bool
    has_float64::Bool
    is_auto::Bool
    reserved::NTuple{3,UInt8}
end

"""
    Device(name=nothing; threads=nothing, max_buffer_bytes=nothing)

Opens `"auto"`, `"cpu"`, `"opencl[:N]"` or `"cuda[:N]"`; by default the one that `FERRY_DEVICE`
names, or else `"auto"`. A device that is missing throws a [`FerryError`](@ref) that says why.

`threads` is the number of host threads for one call, by default every core. They are the library's
own, so `julia -t` does not limit them. `max_buffer_bytes` caps each allocation on the device.

Wherever a job takes `device`, it takes a `Device`, or a name and optionally `threads`.
"""
mutable struct Device <: Resource
    handle::Ptr{Cvoid}

    Device(handle::Ptr{Cvoid}) = finalizer(close, new(handle))
end

c_name(name) = name === nothing ? C_NULL : String(name)

function Device(name=nothing; threads=nothing, max_buffer_bytes=nothing)
    options = CDeviceOptions(sizeof(CDeviceOptions), C_NULL, positive(:threads, threads),
        positive(:max_buffer_bytes, max_buffer_bytes), 0, 0)
    return Device(new_handle() do device
        @checked ferry_device_create(
            c_name(name)::Cstring, options::Ref{CDeviceOptions}, device::Ref{Ptr{Cvoid}})
    end)
end

destroy(::Device, handle) = @unchecked ferry_device_destroy(handle::Ptr{Cvoid})::Cvoid

from_c(text::NTuple{N,UInt8}) where {N} = String(collect(Iterators.takewhile(!iszero, text)))

function device_info(device)
    info = empty_info(CDeviceInfo)
    @checked ferry_device_get_info(device::Ptr{Cvoid}, info::Ref{CDeviceInfo})
    return info[]
end

device_name(device) = repr(from_c(device_info(device).name))
describe(device::Device) = "$(device_name(device)); threads=$(device_info(device).threads)"

"""
    devices()

This machine's devices, as named tuples of `name`, `description`, `available`, `problem` (why it is
not available), `is_gpu` and `memory_bytes`. The first is `"cpu"`.
"""
devices() = collect(Iterators.map(something,
    Iterators.takewhile(!isnothing, listed_device(index) for index in Iterators.countfrom(0))))

function listed_device(index)
    entry = empty_info(CDeviceInfo)
    status = @unchecked ferry_device_list(index::Int64, entry::Ref{CDeviceInfo})::Cint
    status == STATUS_END && return nothing
    check(status)
    info = entry[]
    return (; name=from_c(info.name), description=from_c(info.description), info.available,
        problem=from_c(info.problem), info.is_gpu, info.memory_bytes)
end

"The library keeps a named device open, with its kernels and its pools."
function resolve_device(name, threads)
    return Device(new_handle() do device
        @checked ferry_device_share(
            c_name(name)::Cstring, positive(:threads, threads)::Int64, device::Ref{Ptr{Cvoid}})
    end)
end

function resolve_device(device::Device, threads)
    threads === nothing || throw(ArgumentError("give `threads` to the Device when it is opened"))
    return device
end

struct CPoolCounters
    size::Csize_t
    device_used_bytes::Int64
    device_idle_bytes::Int64
    device_limit_bytes::Int64
    device_allocations::Int64
    pinned_used_bytes::Int64
    pinned_idle_bytes::Int64
    pinned_limit_bytes::Int64
    pinned_allocations::Int64
    queues_created::Int64
end

"""
    Ferry.pools(device)

The memory that Ferry has from a device's driver, as a named tuple: `device_used_bytes`,
`device_idle_bytes`, `device_limit_bytes` and `device_allocations`, the same four for `pinned`, and
`queues_created`.
"""
function pools(device)
    counters = empty_info(CPoolCounters)
    @checked ferry_device_get_pools(
        resolve_device(device, nothing)::Ptr{Cvoid}, counters::Ref{CPoolCounters})
    names = fieldnames(CPoolCounters)[2:end]
    return NamedTuple{names}(map(name -> getfield(counters[], name), names))
end

"""
    Ferry.limit_pools!(device; device_bytes, pinned_bytes)

Sets the most memory that may lie idle in a device's pools.
"""
function limit_pools!(device; device_bytes=pools(device).device_limit_bytes,
    pinned_bytes=pools(device).pinned_limit_bytes)
    @checked ferry_device_limit_pools(
        resolve_device(device, nothing)::Ptr{Cvoid}, device_bytes::Int64, pinned_bytes::Int64)
end

"""
    Ferry.trim_pools!(device)

Gives a device's idle memory back to its driver, for other packages to use.
"""
trim_pools!(device) =
    @unchecked ferry_device_trim_pools(resolve_device(device, nothing)::Ptr{Cvoid})::Cvoid
