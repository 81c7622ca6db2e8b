# What "auto" is told of an object's work, and what it chose.

Base.@kwdef struct CWorkload
    size::Csize_t = sizeof(CWorkload)
    job::Cint = 0
    type::Cint = 0
    calls::Int64 = 0
    queries::Int64 = 0
    channels::Int64 = 0
    images::Int64 = 0
    height::Int64 = 0
    width::Int64 = 0
    query_height::Int64 = 0
    query_width::Int64 = 0
    samples::Int64 = 0
    decimation::Int64 = 0
    tap_count::Int64 = 0
    outputs::Int64 = 0
    rate::Float64 = 0
    max_latency::Float64 = 0
    cells::Int64 = 0
    hits::Float64 = 0
    metric::Cint = 0
    maps::Bool = false
    borrowed::Bool = false
    locates::Bool = false
    resident::Bool = false
end

struct CChoice
    size::Csize_t
    device::NTuple{32,UInt8}
    reason::NTuple{256,UInt8}
end

"Runs `use` on a pointer to the workload."
function with_workload(use, workload::CWorkload)
    place = Ref(workload)
    return GC.@preserve place use(Base.unsafe_convert(Ptr{CWorkload}, place))
end

"""
    choice(object)

The `device` that an [`ImageSet`](@ref), a [`Channelizer`](@ref), a [`Tuner`](@ref) or a
[`CellLocator`](@ref) runs on, and the `reason`, as a named tuple.
"""
function choice(object::Resource)
    result = empty_info(CChoice)
    read_choice!(result, object)
    return (; device=from_c(result[].device), reason=from_c(result[].reason))
end
