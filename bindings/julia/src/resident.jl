# Arrays that stay on a device, and who may still be working on them.

"Memory on a device, which an array shares with its views. `lender` is another package's array."
mutable struct Buffer <: Resource
    handle::Ptr{Cvoid}
    const device::Device
    const lender::Any
    last_work::Union{Event,Nothing}

    Buffer(make, device, lender) = finalizer(close, new(new_handle(make), device, lender, nothing))
end

destroy(::Buffer, handle) = @unchecked ferry_buffer_destroy(handle::Ptr{Cvoid})::Cvoid
describe(buffer::Buffer) = device_name(buffer.device)

"""
    DeviceArray(array; device, threads)
    DeviceArray{T}(undef, dims...; device, threads)

An array in a device's memory: a copy of `array`, or one whose contents start undefined. Jobs read
and write it with no trip over the bus, run on its device by default, and give their results for it
as `DeviceArray`s.

`Array(x)` downloads it, `copyto!` copies either way, and `view` by integers and ranges shares its
memory. Indexing and broadcasting work through the host, and so are slow. `close` frees it at once.
"""
struct DeviceArray{T,N} <: AbstractArray{T,N}
    buffer::Buffer
    offset::Int # in bytes
    dims::Dims{N}
    strides::Dims{N}
end

function byte_count(::Type{T}, dims) where {T}
    isbitstype(T) || throw(ArgumentError("$T is not a type of plain data"))
    all(>=(0), dims) || throw(ArgumentError("an array cannot have the size $dims"))
    return reduce(Base.checked_mul, dims; init=sizeof(T))
end

packed(::Type{T}, buffer, dims::Dims{N}) where {T,N} =
    DeviceArray{T,N}(buffer, 0, dims, Base.size_to_strides(1, dims...))

function DeviceArray{T}(::UndefInitializer, dims::Dims; device=nothing, threads=nothing) where {T}
    type_code(T)
    opened = resolve_device(device, threads)
    buffer = Buffer(opened, nothing) do made
        @checked ferry_buffer_create(
            opened::Ptr{Cvoid}, byte_count(T, dims)::Int64, made::Ref{Ptr{Cvoid}})
    end
    return packed(T, buffer, dims)
end

DeviceArray{T}(::UndefInitializer, dims::Integer...; options...) where {T} =
    DeviceArray{T}(undef, Dims(dims); options...)

DeviceArray(array::AbstractArray{T}; options...) where {T} =
    copy_array!(DeviceArray{T}(undef, size(array); options...), array)

Base.size(array::DeviceArray) = array.dims
Base.strides(array::DeviceArray) = array.strides
Base.close(array::DeviceArray) = close(array.buffer)
Base.isopen(array::DeviceArray) = isopen(array.buffer)

Base.Array{T,N}(array::DeviceArray{T,N}) where {T,N} =
    copy_array!(Array{T}(undef, size(array)), array)
Base.collect(array::DeviceArray) = Array(array)
Base.copy(array::DeviceArray) = DeviceArray(array; array.buffer.device)
Base.Broadcast.broadcastable(array::DeviceArray) = Array(array)
Base.copyto!(target::DeviceArray, source::Union{Array,DeviceArray}) = copy_array!(target, source)
Base.copyto!(target::Array, source::DeviceArray) = copy_array!(target, source)

Base.getindex(array::DeviceArray{T,N}, index::Vararg{Int,N}) where {T,N} =
    Array(view(array, index...))[]

function Base.setindex!(array::DeviceArray{T,N}, value, index::Vararg{Int,N}) where {T,N}
    copy_array!(view(array, index...), fill(convert(T, value)))
    return array
end

function Base.show(io::IO, array::DeviceArray)
    isopen(array) ? show(io, Array(array)) : print(io, "DeviceArray(closed)")
end

function Base.show(io::IO, ::MIME"text/plain", array::DeviceArray)
    print(io, summary(array), isopen(array) ? " on $(describe(array.buffer))" : ", closed")
end

const RegularIndex = Union{Integer,AbstractRange{<:Integer},Colon}

function Base.view(array::DeviceArray{T,N}, given::Vararg{RegularIndex,N}) where {T,N}
    indices = to_indices(array, given)
    checkbounds(array, indices...)
    kept = filter(axis -> !(indices[axis] isa Integer), ntuple(identity, N))
    skipped = any(isempty, indices) ? 0 : sum((first.(indices) .- 1) .* array.strides; init=0)
    return DeviceArray{T,length(kept)}(array.buffer, array.offset + skipped * sizeof(T),
        map(axis -> length(indices[axis]), kept),
        map(axis -> step(indices[axis]) * array.strides[axis], kept))
end

# ---- Other packages' arrays ----
#
# An extension adds methods to `resident`, `lender_queue` and `result_like` for its dense arrays.

"An array on a device as a `DeviceArray` that shares its memory, and any other as `nothing`."
resident(::Any) = nothing
resident(array::DeviceArray) = array
resident(array::PermutedDimsArray{T,N,order}) where {T,N,order} = permuted(array, order)
resident(array::Union{Adjoint{<:Real,<:AbstractMatrix},Transpose{<:Number,<:AbstractMatrix}}) =
    permuted(array, (2, 1))

function resident(array::SubArray)
    whole, indices = resident(parent(array)), parentindices(array)
    is_regular = whole !== nothing && indices isa NTuple{ndims(whole),RegularIndex}
    return is_regular ? view(whole, indices...) : nothing
end

function permuted(array::AbstractArray{T,N}, order) where {T,N}
    whole = resident(parent(array))
    whole === nothing && return nothing
    steps = map(axis -> whole.strides[axis], order)
    return DeviceArray{T,N}(whole.buffer, whole.offset, size(array), steps)
end

"The packed array `lender`, which lies at `address` on the named device."
function borrow(lender::AbstractArray{T}, name, address::UInt) where {T}
    device = resolve_device(name, nothing)
    buffer = Buffer(device, lender) do made
        @checked ferry_buffer_wrap(device::Ptr{Cvoid}, Ptr{Cvoid}(address)::Ptr{Cvoid},
            byte_count(T, size(lender))::Int64, made::Ref{Ptr{Cvoid}})
    end
    return packed(T, buffer, size(lender))
end

"A new `Queue` on the stream where the lender's package works on it."
function lender_queue end

"A new array of the kind that `input` is, and on its device."
function result_like(input, ::Type{T}, dims::Dims) where {T}
    shared = resident(input)
    shared === nothing && return Array{T}(undef, dims)
    (; lender, device) = shared.buffer
    return lender === nothing ? DeviceArray{T}(undef, dims; device) : result_like(lender, T, dims)
end

"The device that was asked for; by default, the one where some of the data already lies."
function resolve_device(device, threads, input, others...)
    shared = device === nothing || device in ("auto", :auto) ? resident(input) : nothing
    shared === nothing && return resolve_device(device, threads, others...)
    home = shared.buffer.device
    return threads === nothing ? home : resolve_device(from_c(device_info(home).name), threads)
end

# ---- Order ----

"Waits until nobody is working on an array."
settle(::Any) = nothing

function settle(array::DeviceArray)
    (; lender, last_work) = array.buffer
    lender === nothing || closing(wait, lender_queue(lender))
    last_work === nothing || wait(last_work)
    return nothing
end

"Runs `use` on the queue of a buffer's lender, unless it has none or that is `queue` itself."
function with_other_stream(use, buffer::Buffer, queue::Queue)
    buffer.lender === nothing && return
    closing(lender_queue(buffer.lender)) do theirs
        native(theirs) == native(queue) || use(theirs)
    end
end

"""
Runs `call`, which puts a job on the queue. The work comes after all that is queued on the arrays,
by Ferry or by the packages that own them, and before all that is queued on them later. They and the
job are kept alive until it has passed. The host waits for none of this.
"""
function queued(call, queue, job, arrays...)
    queue isa Queue || throw(ArgumentError("queue must be a Ferry.Queue, not a $(typeof(queue))"))
    buffers = unique(objectid, Buffer[x.buffer for x in arrays if x isa DeviceArray])
    for buffer in buffers
        buffer.last_work === nothing || follow!(queue, buffer.last_work)
        with_other_stream(buffer, queue) do theirs
            @checked ferry_queue_wait(queue::Ptr{Cvoid}, theirs::Ptr{Cvoid})
        end
    end
    try
        return GC.@preserve arrays call()
    finally # a call that fails may have queued some of its work
        event = Event(queue)
        hold(queue, event, (job, arrays))
        for buffer in buffers
            buffer.last_work = event
            with_other_stream(theirs -> follow!(theirs, event), buffer, queue)
        end
    end
end
