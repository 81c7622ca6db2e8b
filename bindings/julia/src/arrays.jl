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
function layout(::Type{T}, dims, steps, order; data=C_NULL, buffer=C_NULL) where {T}
    shape = map(axis -> get(dims, axis, 1), order)
    bytes = map(axis -> get(steps, axis, prod(dims)) * sizeof(T), order)
    return CArray(data, buffer, 0, type_code(T), length(order), padded(shape), padded(bytes), true)
end

"""
A view of a strided array, which the caller must preserve; `nothing` gives a zeroed one. The library
lists the slowest axis first, so by default the axes are reversed.
"""
function c_array(array::AbstractArray{T,N}, order=ntuple(axis -> N + 1 - axis, N)) where {T,N}
    return layout(T, size(array), strides(array), order; data=pointer(array))
end

c_array(::Nothing, order=()) = CArray(C_NULL, C_NULL, 0, 0, 0, padded(()), padded(()), false)

"Whether the elements lie in host memory at regular steps."
is_strided(array::AbstractArray) = array isa StridedArray && is_strided(parent(array))
is_strided(array::DenseArray) = pointer(array) isa Ptr
is_strided(array::PermutedDimsArray) = is_strided(parent(array))
is_strided(array::SubArray) =
    is_strided(parent(array)) && all(index -> index isa Union{Integer,AbstractRange{<:Integer}},
        parentindices(array))
is_strided(array::Union{Adjoint{<:Real},Transpose{<:Real}}) = is_strided(parent(array))

"The array itself if the library can read it in place as `T`, and otherwise a copy."
function strided(array::AbstractArray, ::Type{T}=eltype(array)) where {T}
    Base.require_one_based_indexing(array)
    return eltype(array) === T && is_strided(array) ? array : Array{T}(array)
end

"An array that the library is to write to."
function writable(name, array::AbstractArray)
    is_strided(array) || throw(ArgumentError("$name must be an Array or a strided view of one"))
    return array
end

"Float32 stays, and every other real type becomes Float64."
floats(array::AbstractArray{<:Real}) = strided(array, eltype(array) === Float32 ? Float32 : Float64)

"Checks indices that start at 1, and returns them starting at 0."
function from_zero(what, indices::AbstractArray{<:Integer}, limit)
    bad = findfirst(!in(1:limit), indices)
    bad === nothing || throw(ArgumentError("$what $(indices[bad]) is outside 1:$limit"))
    return Array{Int64}(indices .- 1)
end
