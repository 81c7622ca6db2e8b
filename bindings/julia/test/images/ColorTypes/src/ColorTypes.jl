"""
A stand-in for ColorTypes.jl, with the type parameters, field names and field order of some of its
pixels. Unlike the real ones, its constructors take the fields in that order.
"""
module ColorTypes

using FixedPointNumbers

export Colorant, ARGB, ARGB32, BGR, Gray, RGB, RGBA, XRGB

abstract type Colorant{T,N} end

for (name, count, fields) in ((:Gray, 1, [:val]), (:RGB, 3, [:r, :g, :b]), (:BGR, 3, [:b, :g, :r]),
    (:XRGB, 3, [:alphadummy, :r, :g, :b]), (:RGBA, 4, [:r, :g, :b, :alpha]),
    (:ARGB, 4, [:alpha, :r, :g, :b]))
    @eval struct $name{T} <: Colorant{T,$count}
        $((:($field::T) for field in fields)...)
    end
end

struct ARGB32 <: Colorant{N0f8,4}
    color::UInt32
end

end
