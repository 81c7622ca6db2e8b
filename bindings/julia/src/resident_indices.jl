# Making the library's indices start at 1, without bringing them to the host.

struct CSource
    name::Ptr{UInt8}
    text::Ptr{UInt8}
end

struct CProgramOptions
    size::Csize_t
    sources::Ptr{CSource}
    source_count::Int64
    defines::Ptr{UInt8}
end

struct CArgument
    buffer::Ptr{Cvoid}
    value::Ptr{Cvoid}
    bytes::Csize_t
end

struct CLaunch
    size::Csize_t
    kernel::Ptr{UInt8}
    groups::NTuple{3,Int64}
    group_size::NTuple{3,Int64}
    arguments::Ptr{CArgument}
    argument_count::Int64
end

const ADD_ONE = """
    KERNEL void add_one(GLOBAL INDEX *indices, i64 first, i64 count)
    {
        if (global_id(0) < count)
            indices[first + global_id(0)] += 1;
    }"""

"A compiled `ADD_ONE`. The device remembers it, so only the first is slow to make."
mutable struct Adder <: Resource
    handle::Ptr{Cvoid}

    function Adder(device::Device, ::Type{T}) where {T<:Signed}
        sources, defines = [CSource(C_NULL, pointer(ADD_ONE))], "INDEX=i$(8sizeof(T))"
        options = CProgramOptions(sizeof(CProgramOptions), pointer(sources), 1, pointer(defines))
        handle = GC.@preserve sources defines new_handle() do program
            @checked ferry_program_create(
                device::Ptr{Cvoid}, options::Ref{CProgramOptions}, program::Ref{Ptr{Cvoid}})
        end
        return finalizer(close, new(handle))
    end
end

destroy(::Adder, handle) = @unchecked ferry_program_destroy(handle::Ptr{Cvoid})::Cvoid

function launch(adder::Adder, queue::Queue, indices::DeviceArray{T}) where {T}
    kernel, limit = "add_one", Ref{Int64}()
    @checked ferry_program_max_group_size(adder::Ptr{Cvoid}, kernel::Cstring, limit::Ref{Int64})
    items = min(limit[], 256)
    values = Int64[indices.offset÷sizeof(T), length(indices)]
    arguments = [CArgument(indices.buffer.handle, C_NULL, 0),
        CArgument(C_NULL, pointer(values, 1), 8), CArgument(C_NULL, pointer(values, 2), 8)]
    settings = CLaunch(sizeof(CLaunch), pointer(kernel), (cld(length(indices), items), 1, 1),
        (items, 1, 1), pointer(arguments), length(arguments))
    GC.@preserve kernel values arguments @checked ferry_program_launch(
        adder::Ptr{Cvoid}, queue::Ptr{Cvoid}, settings::Ref{CLaunch})
end

"Adds 1 to each index where it lies. On a device that goes on `queue`, if there is one."
function from_one!(indices::AbstractArray{T}, queue=nothing) where {T<:Signed}
    shared = resident(indices)
    shared === nothing && return indices .+= one(T)
    device = shared.buffer.device
    is_packed = strides(shared) == Base.size_to_strides(1, size(shared)...)
    if !is_packed || !device_info(device).runs_kernels
        return copy_array!(indices, Array(shared) .+ one(T))
    end
    adder, on = Adder(device, T), @something queue Queue(device)
    queued(() -> launch(adder, on, shared), on, adder, shared)
    queue === nothing && closing(wait, on)
    return indices
end
