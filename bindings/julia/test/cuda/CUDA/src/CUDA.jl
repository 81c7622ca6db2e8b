"""
A stand-in for CUDA.jl, with only the names that Ferry's extension and its tests use. It calls
CUDA's driver directly, which in the tests is the test driver.

As in CUDA.jl, each task has a non-blocking stream of its own; `copyto!` from the host is queued on
it; taking a pointer hands an array over to it; and indexing one element is an error.
"""
module CUDA

export CuArray, CuMatrix, CuPtr, CuStream, CuVector

"The number of times that an array has been copied to the host."
const DOWNLOADS = Ref(0)

function address_of(name)
    found = Ref(C_NULL)
    status = @ccall "libcuda.so.1".cuGetProcAddress(
        name::Cstring, found::Ref{Ptr{Cvoid}}, 11030::Cint, 1::UInt64)::Cint
    return status == 0 ? found[] : error("the driver has no $name")
end

macro driver(call)
    name, arguments... = call.args
    invocation = :(@ccall $(Expr(:$, :entry))($(arguments...))::Cint)
    return esc(:(let entry = address_of($(String(name)))
        $invocation == 0 || error($("$name failed"))
    end))
end

const CONTEXT = Ref(C_NULL)

function __init__()
    @ccall "libcuda.so.1".cuInit(0::Cuint)::Cint
    @driver cuDevicePrimaryCtxRetain(CONTEXT::Ref{Ptr{Cvoid}}, 0::Cint)
end

function in_context(action)
    @driver cuCtxPushCurrent(CONTEXT[]::Ptr{Cvoid})
    try
        return action()
    finally
        @driver cuCtxPopCurrent(C_NULL::Ref{Ptr{Cvoid}})
    end
end

function created(create)
    handle = Ref(C_NULL)
    in_context(() -> create(handle))
    return handle[]
end

struct CuDevice
    handle::Cint
end

device() = CuDevice(0)
deviceid(device::CuDevice) = Int(device.handle)
device!(action::Function, ::CuDevice) = action()

mutable struct CuStream
    const handle::Ptr{Cvoid}
end

CuStream() = CuStream(created(made -> @driver cuStreamCreate(made::Ref{Ptr{Cvoid}}, 1::Cuint)))
stream() = get!(CuStream, task_local_storage(), :CuStream)::CuStream

synchronize(stream::CuStream=stream()) =
    in_context(() -> @driver cuStreamSynchronize(stream.handle::Ptr{Cvoid}))

primitive type CuPtr{T} 64 end
Base.UInt(pointer::CuPtr) = reinterpret(UInt, pointer)

mutable struct CuArray{T,N} <: DenseArray{T,N}
    const address::UInt
    const dims::Dims{N}
    stream::CuStream
end

const CuVector{T} = CuArray{T,1}
const CuMatrix{T} = CuArray{T,2}

function CuArray{T}(::UndefInitializer, dims::Dims{N}) where {T,N}
    bytes = prod(dims) * sizeof(T)
    address = bytes == 0 ? C_NULL :
              created(made -> @driver cuMemAlloc(made::Ref{Ptr{Cvoid}}, bytes::Csize_t))
    return CuArray{T,N}(UInt(address), dims, stream())
end

CuArray(host::AbstractArray{T}) where {T} = copyto!(CuArray{T}(undef, size(host)), Array(host))

device(::CuArray) = device()
Base.size(array::CuArray) = array.dims
Base.getindex(::CuArray, ::Int...) = error("Scalar indexing is disallowed.")

function Base.pointer(array::CuArray{T}) where {T}
    array.stream === stream() || synchronize(array.stream)
    array.stream = stream()
    return reinterpret(CuPtr{T}, array.address)
end

"Pinned memory, which is never freed: a free would wait for every stream, and hide a missing wait."
function staging(::Type{T}, dims) where {T}
    bytes = max(prod(dims) * sizeof(T), 1)
    data = created(made -> @driver cuMemHostAlloc(made::Ref{Ptr{Cvoid}}, bytes::Csize_t, 0::Cuint))
    return unsafe_wrap(Array, Ptr{T}(data), dims)
end

function Base.copyto!(target::CuArray{T}, source::Array{T}) where {T}
    staged = copyto!(staging(T, size(target)), source)
    isempty(staged) || in_context() do
        @driver cuMemcpyHtoDAsync(UInt(pointer(target))::UInt, staged::Ptr{T},
            sizeof(staged)::Csize_t, stream().handle::Ptr{Cvoid})
    end
    return target
end

function download(source::CuArray{T}) where {T}
    staged = staging(T, size(source))
    isempty(staged) || in_context() do
        @driver cuMemcpyDtoHAsync(staged::Ptr{T}, UInt(pointer(source))::UInt,
            sizeof(staged)::Csize_t, stream().handle::Ptr{Cvoid})
    end
    synchronize()
    return copy(staged)
end

Base.Array{T,N}(source::CuArray{T,N}) where {T,N} = (DOWNLOADS[] += 1; download(source))

"Stands for a broadcast's kernel."
Base.Broadcast.broadcasted(::Type{T}, source::CuArray) where {T<:Number} =
    CuArray(T.(download(source)))

end
