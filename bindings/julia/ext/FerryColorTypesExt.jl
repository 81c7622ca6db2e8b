"""
Lets the tile search read the pixel types of Images.jl where they lie. A colour image `[u, v]` is
searched as `[u, v, channel]`, and `N0f8` and its kin as the integers that they store.
"""
module FerryColorTypesExt

import Ferry
using ColorTypes: Colorant
using FixedPointNumbers: Normed

const Pixel = Union{Colorant,Normed}

stored_type(::Type{<:Colorant{T}}) where {T} = stored_type(T)
stored_type(::Type{<:Normed{T}}) where {T} = T
stored_type(::Type{T}) where {T<:Real} = T

"The stored number that stands for 1."
white(::Type{<:Colorant{T}}) where {T} = white(T)
white(::Type{Normed{T,f}}) where {T,f} = 2.0^f - 1
white(::Type{<:Real}) = 1.0

"Where a pixel's colours lie among its stored numbers, and its alpha or `nothing`; both from 0."
places(::Type{<:Normed}) = (0:0, nothing)
function places(::Type{C}) where {T,N,C<:Colorant{T,N}}
    isconcretetype(C) || throw(ArgumentError("the pixels must be of one concrete type, not $C"))
    names = fieldnames(C)
    # RGB24, Gray24 and their kin are one UInt32 whose bytes are blue, green, red and alpha.
    names == (:color,) && return (N <= 2 ? (0:0) : (2:-1:0), iseven(N) ? 3 : nothing)
    colours = findall(!in((:alpha, :alphadummy)), names) .- 1
    alpha = findfirst(==(:alpha), names)
    order = first(colours):last(colours)
    is_reversed = names[first(order)+1] === :b
    return (is_reversed ? reverse(order) : order, alpha === nothing ? alpha : alpha - 1)
end

"Some of the numbers that an array of pixels stores, as a strided array that keeps it alive."
struct Components{T,N,A} <: AbstractArray{T,N}
    pixels::A
    first::Int
    dims::Dims{N}
    steps::Dims{N}
end

"Several `channels` get an axis after the first two."
function Components(image::AbstractArray{P}, channels::AbstractRange) where {P}
    Base.require_one_based_indexing(image)
    pixels = Ferry.is_strided(image) ? image : Array(image)
    T = stored_type(P)
    dims, steps = size(pixels), strides(pixels) .* (sizeof(P) ÷ sizeof(T))
    if length(channels) > 1 && ndims(pixels) >= 2
        dims = (dims[1:2]..., length(channels), dims[3:end]...)
        steps = (steps[1:2]..., step(channels), steps[3:end]...)
    end
    return Components{T,length(dims),typeof(pixels)}(pixels, first(channels), dims, steps)
end

Base.size(array::Components) = array.dims
Base.strides(array::Components) = array.steps
Base.pointer(array::Components{T}) where {T} =
    Ptr{T}(pointer(array.pixels)) + array.first * sizeof(T)
Ferry.is_strided(::Components) = true

function Base.getindex(array::Components{T,N}, index::Vararg{Int,N}) where {T,N}
    @boundscheck checkbounds(array, index...)
    return GC.@preserve array unsafe_load(pointer(array), 1 + sum((index .- 1) .* array.steps))
end

Ferry.numbers(image::AbstractArray{P}) where {P<:Pixel} = Components(image, places(P)[1])
Ferry.channel_count(::AbstractArray{P}) where {P<:Pixel} = length(places(P)[1])
Ferry.white_level(::AbstractArray{P}) where {P<:Pixel} = white(P)

function Ferry.opacity(image::AbstractArray{P}) where {P<:Colorant}
    alpha = places(P)[2]
    alpha === nothing && return nothing
    weights = Components(image, alpha:alpha) ./ white(P)
    all(isone, weights) && return nothing
    return all(in((0, 1)), weights) ? Array(weights .== 1) : weights
end

end
