"A stand-in for FixedPointNumbers.jl, with its layout of `Normed` and none of its arithmetic."
module FixedPointNumbers

export Normed, N0f8, N4f12

struct Normed{T<:Unsigned,f} <: Real
    i::T
end

const N0f8 = Normed{UInt8,8}
const N4f12 = Normed{UInt16,12}

end
