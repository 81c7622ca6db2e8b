# Julia's arrays as the library's views.

const MAX_RANK = 6

struct CArray
    data::Ptr{Cvoid}
    buffer::Ptr{Cvoid}
    offset::Int64
    type::Cint
    rank::Int32
    shape::NTuple{MAX_RANK,Int64}
    strides::NTuple{MAX_RANK,Int64}
    literal_strides::Bool
end

# In the order of ferry_type, which starts at 1.
const ELEMENT_TYPES = (UInt8, UInt16, UInt32, UInt64, Int8, Int16, Int32, Int64, Float32, Float64,
    ComplexF32, Complex{Int16}, Complex{Int8}, Complex{UInt8})

function type_code(::Type{T}) where {T}
    code = findfirst(==(T === Bool ? UInt8 : T), ELEMENT_TYPES)
    code === nothing && throw(ArgumentError("Ferry takes no arrays of $T"))
    return code
end

padded(values) = ntuple(axis -> axis <= length(values) ? values[axis] : 0, Val(MAX_RANK))

"""
Describes Julia's axes `order`, in that order, as the library's. An axis past the last has length 1.
"""
function layout(::Type{T}, dims, steps, order; data=C_NULL, buffer=C_NULL, offset=0) where {T}
    shape = map(axis -> get(dims, axis, 1), order)
    bytes = map(axis -> get(steps, axis, prod(dims)) * sizeof(T), order)
    return CArray(
        data, buffer, offset, type_code(T), length(order), padded(shape), padded(bytes), true)
end

reversed_axes(::AbstractArray{T,N}) where {T,N} = ntuple(axis -> N + 1 - axis, N)
reversed_axes(::Nothing) = ()

"""
A view of a strided array, which the caller must preserve; `nothing` gives a zeroed one. The library
lists the slowest axis first, so by default the axes are reversed.
"""
c_view(array) = c_view(array, reversed_axes(array))
c_view(array::AbstractArray{T}, order) where {T} =
    layout(T, size(array), strides(array), order; data=pointer(array))
c_view(array::DeviceArray{T}, order) where {T} = layout(T, size(array), strides(array), order;
    buffer=Base.unsafe_convert(Ptr{Cvoid}, array.buffer), array.offset)
c_view(::Nothing, order) = CArray(C_NULL, C_NULL, 0, 0, 0, padded(()), padded(()), false)

"The same, once nobody is working on the array. Inside `queued`, `c_view` will do."
function c_array(array, order=reversed_axes(array))
    settle(array)
    return c_view(array, order)
end

"Whether the elements lie in host memory at regular steps."
is_strided(array::AbstractArray) = array isa StridedArray && is_strided(parent(array))
is_strided(array::DenseArray) = pointer(array) isa Ptr
is_strided(array::PermutedDimsArray) = is_strided(parent(array))
is_strided(array::SubArray) =
    is_strided(parent(array)) && all(index -> index isa Union{Integer,AbstractRange{<:Integer}},
        parentindices(array))
is_strided(array::Union{Adjoint{<:Real},Transpose{<:Real}}) = is_strided(parent(array))

"""
The array itself if the library can read it in place as `T`, and otherwise a copy. One that lies on
a device comes as a `DeviceArray`.
"""
function strided(array::AbstractArray, ::Type{T}=eltype(array)) where {T}
    Base.require_one_based_indexing(array)
    shared = resident(array)
    shared === nothing || return eltype(array) === T ? shared : strided(T.(array))
    return eltype(array) === T && is_strided(array) ? array : Array{T}(array)
end

"An array that the library is to write to. One that lies on a device comes as a `DeviceArray`."
function writable(name, array::AbstractArray)
    shared = resident(array)
    shared === nothing || return shared
    is_strided(array) || throw(ArgumentError("$name must be an Array or a strided view of one"))
    return array
end

"Float32 stays, and every other real type becomes Float64."
floats(array::AbstractArray{<:Real}) = strided(array, eltype(array) === Float32 ? Float32 : Float64)

"Checks indices that start at 1, and returns them starting at 0."
function from_zero(what, given::AbstractArray{<:Integer}, limit)
    indices = on_host(given)
    bad = findfirst(!in(1:limit), indices)
    bad === nothing || throw(ArgumentError("$what $(indices[bad]) is outside 1:$limit"))
    return Array{Int64}(indices .- 1)
end

"The array itself, or a copy if it lies on a device."
on_host(array) = resident(array) === nothing ? array : Array(resident(array))

"Copies between any two arrays that the library can reach."
function copy_array!(target, source)
    size(target) == size(source) ||
        throw(DimensionMismatch("cannot copy size $(size(source)) to size $(size(target))"))
    to, from = writable("target", target), strided(source, eltype(target))
    GC.@preserve to from @checked ferry_array_copy(
        c_array(from)::Ref{CArray}, c_array(to)::Ref{CArray})
    return target
end

"""
    pinned(T, dims...; device, threads)

An `Array` that travels to and from `device` with no staging copy, as do its views. Its contents
start undefined. Pinning is slow and takes memory from the system, so keep such an array for many
calls. On `"cpu"`, and on `"auto"`, it is ordinary memory.
"""
function pinned(::Type{T}, dims::Dims; device=nothing, threads=nothing) where {T}
    opened = resolve_device(device, threads)
    handle = new_handle() do made
        @checked ferry_pinned_create(
            opened::Ptr{Cvoid}, byte_count(T, dims)::Int64, made::Ref{Ptr{Cvoid}})
    end
    data = @ccall libferry.ferry_pinned_data(handle::Ptr{Cvoid})::Ptr{T}
    array = unsafe_wrap(Array, data, dims)
    # From Julia 1.11 on, a reshaped array keeps alive not the array but its Memory.
    finalizer(@static VERSION >= v"1.11" ? array.ref.mem : array) do _
        @unchecked ferry_pinned_destroy(handle::Ptr{Cvoid})::Cvoid
    end
    return array
end

pinned(::Type{T}, dims::Integer...; options...) where {T} = pinned(T, Dims(dims); options...)
