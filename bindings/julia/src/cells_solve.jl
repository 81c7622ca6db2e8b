# The queries that solve cells: locating points, closest points, rays and sampling.

struct CLocateOptions
    size::Csize_t
    progress::CProgress
    tolerance::Float64
    has_tolerance::Bool
    allow_undecided::Bool
    reserved::NTuple{6,UInt8}
    queue::Ptr{Cvoid}
end

struct CLocations
    size::Csize_t
    cells::CArray
    parametric::CArray
    weights::CArray
    corners::CArray
end

struct CClosestOptions
    size::Csize_t
    progress::CProgress
    queue::Ptr{Cvoid}
    radius::Float64
    has_radius::Bool
    is_signed::Bool
    reserved::NTuple{6,UInt8}
end

struct CIntersectOptions
    size::Csize_t
    progress::CProgress
    queue::Ptr{Cvoid}
    t_max::Float64
    has_t_max::Bool
    reserved::NTuple{7,UInt8}
end

struct CContacts
    size::Csize_t
    cells::CArray
    points::CArray
    distances::CArray
end

struct CField
    values::CArray
    samples::CArray
    on_cells::Bool
end

struct CSampleOptions
    size::Csize_t
    progress::CProgress
    queue::Ptr{Cvoid}
    tolerance::Float64
    snap::Float64
    fill::Float64
    has_tolerance::Bool
    has_fill::Bool
    allow_undecided::Bool
    reserved::NTuple{5,UInt8}
end

const Point = AbstractVector{<:Real}

outputs(arrays) =
    map(array -> array === nothing ? nothing : writable("result", array), Tuple(arrays))

# ---- Locating points ----

"Fills the arrays of `CLocations` that are not `nothing`, with the library's own indices."
function locate!(arrays, locator, points; tolerance=nothing, allow_undecided=false, batch...)
    with_batch(locator, floats(points), outputs(arrays)...; batch...) do reporter, on, view, out...
        options = CLocateOptions(sizeof(CLocateOptions), reporter, something(tolerance, 0),
            tolerance !== nothing, allow_undecided, reserved(6), on)
        @checked ferry_locator_locate(locator::Ptr{Cvoid}, view::Ref{CArray},
            options::Ref{CLocateOptions}, CLocations(sizeof(CLocations), out...)::Ref{CLocations})
    end
end

"""
    locate(locator, points; tolerance=1e-9, allow_undecided=false, queue, progress)

For each column of `points`, a cell that holds it, or 0. One point as a vector gives one cell. A
cell of a higher dimension is preferred.

`tolerance` is how far outside a cell a point may lie, as a fraction of the cell's size. If only a
cell of a type without a name in [`CellLocator`](@ref) could hold a point, that throws, or with
`allow_undecided` gives -1.
"""
function locate(locator::CellLocator, points::Columns; queue=nothing, options...)
    cells = result_for(points, Int64)
    locate!((cells, nothing, nothing, nothing), locator, points; queue, options...)
    return from_one!(cells, queue)
end

locate(locator::CellLocator, point::Point; options...) =
    only(locate(locator, reshape(point, :, 1); options...))

"""
    locate_weights(locator, points; options...)

Like [`locate`](@ref), but gives `(; cells, parametric, weights, corners)`, with a column for each
point: VTK's 3 parametric coordinates, and the interpolation weights of the mesh's points `corners`.
Those two have 8 rows, or as many as a curved cell or a polyhedron needs, which are 0 past a cell's
last point.
"""
function locate_weights(locator::CellLocator, points::Columns; queue=nothing, options...)
    rows = info(locator).max_weights
    found = (cells=result_for(points, Int64), parametric=result_for(points, Float64, 3),
        weights=result_for(points, Float64, rows), corners=result_for(points, Int64, rows))
    locate!(found, locator, points; queue, options...)
    from_one!(found.cells, queue)
    from_one!(found.corners, queue)
    return found
end

# ---- Closest points and rays ----

contacts_for(queries) =
    result_for(queries, Int64), result_for(queries, Float64, 3), result_for(queries, Float64)

"""
    closest(locator, points; radius=Inf, signed=false, queue, progress)

The mesh's closest point to each column of `points`, as `(; cells, points, distances)`: 0, `NaN` and
`Inf` if there is none within `radius`. Ties go to the lowest cell. One point as a vector gives
`(; cell, point, distance)`.

`signed` makes distances negative inside the mesh, which must be a closed surface.
"""
function closest(locator::CellLocator, points::Columns; radius=Inf, signed=false, queue=nothing,
    progress=nothing)
    found = contacts_for(points)
    arrays = (floats(points), outputs(found)...)
    with_batch(locator, arrays...; queue, progress) do reporter, on, view, out...
        options = CClosestOptions(
            sizeof(CClosestOptions), reporter, on, radius, true, signed, reserved(6))
        @checked ferry_locator_closest(locator::Ptr{Cvoid}, view::Ref{CArray},
            options::Ref{CClosestOptions}, CContacts(sizeof(CContacts), out...)::Ref{CContacts})
    end
    return (cells=from_one!(found[1], queue), points=found[2], distances=found[3])
end

function closest(locator::CellLocator, point::Point; options...)
    (; cells, points, distances) = closest(locator, reshape(point, :, 1); options...)
    return (cell=only(cells), point=vec(points), distance=only(distances))
end

"""
    intersect_rays(locator, origins, directions; t_max=Inf, queue, progress)
    intersect(locator, origins, directions; options...)

Where each ray first meets a surface cell or a solid's face, as `(; cells, t, points)`: 0, `Inf` and
`NaN` for a miss. A hit is at `origin + t * direction`, with `t` from 0 to `t_max`. No ray slips
between cells that share an edge or a vertex, and ties go to the lowest cell.

Either argument may be one vector, for all the rays. Two vectors give `(; cell, t, point)`.
"""
function intersect_rays(locator::CellLocator, origins::Columns, directions::Columns; t_max=Inf,
    queue=nothing, progress=nothing)
    found = contacts_for(origins)
    arrays = (floats(origins), floats(directions), outputs(found)...)
    with_batch(locator, arrays...; queue, progress) do reporter, on, from, along, out...
        options = CIntersectOptions(
            sizeof(CIntersectOptions), reporter, on, t_max, true, reserved(7))
        @checked ferry_locator_intersect(locator::Ptr{Cvoid}, from::Ref{CArray}, along::Ref{CArray},
            options::Ref{CIntersectOptions}, CContacts(sizeof(CContacts), out...)::Ref{CContacts})
    end
    return (cells=from_one!(found[1], queue), t=found[3], points=found[2])
end

"A column for each of `others`, where those lie."
repeated(vector, others) =
    copy_array!(result_for(others, Float64, length(vector)), repeat(vector, 1, size(others, 2)))

intersect_rays(locator::CellLocator, origin::Point, directions::Columns; options...) =
    intersect_rays(locator, repeated(origin, directions), directions; options...)
intersect_rays(locator::CellLocator, origins::Columns, direction::Point; options...) =
    intersect_rays(locator, origins, repeated(direction, origins); options...)

function intersect_rays(locator::CellLocator, origin::Point, direction::Point; options...)
    (; cells, t, points) = intersect_rays(locator, reshape(origin, :, 1), direction; options...)
    return (cell=only(cells), t=only(t), point=vec(points))
end

Base.intersect(locator::CellLocator, origins::AbstractVecOrMat, directions::AbstractVecOrMat;
    options...) = intersect_rays(locator, origins, directions; options...)

# ---- Fields ----

field_values(values::AbstractVecOrMat{<:Real}) = floats(values)
field_values(values::AbstractVecOrMat{<:Union{Missing,Real}}) = Float64.(coalesce.(values, NaN))

"Gives the cells, from 1, and the samples of each pair of values and whether they are on cells."
function sample_list(locator, points, fields; snap=0, outside=NaN, tolerance=nothing,
    allow_undecided=false, queue=nothing, progress=nothing)
    sizes = info(locator)
    for (values, on_cells) in fields
        wanted, items = on_cells ? (sizes.cells, "cells") : (sizes.points, "points")
        given = last(size(values))
        given == wanted || throw(DimensionMismatch("$given values for $wanted $items"))
    end
    values = [field_values(first(field)) for field in fields]
    samples = [result_for(points, Float64, size(array)[1:end-1]...) for array in values]
    cells = result_for(points, Int64)
    arrays = (floats(points), writable("cells", cells), values..., outputs(samples)...)
    with_batch(locator, arrays...; queue, progress) do reporter, on, view, out, rest...
        listed = CField[CField(rest[i], rest[length(fields)+i], last(field))
                        for (i, field) in enumerate(fields)]
        options = CSampleOptions(sizeof(CSampleOptions), reporter, on, something(tolerance, 0),
            snap, outside, tolerance !== nothing, true, allow_undecided, reserved(5))
        @checked ferry_locator_sample(locator::Ptr{Cvoid}, view::Ref{CArray}, listed::Ptr{CField},
            length(listed)::Int64, options::Ref{CSampleOptions}, out::Ref{CArray})
    end
    return from_one!(cells, queue), samples
end

"""
    sample_fields(locator, points; point_data, cell_data, snap=0, outside=NaN, options...)

The mesh's fields at each column of `points`, as a named tuple. `point_data` and `cell_data` are
named tuples or dictionaries of real vectors, or of matrices with a column for each point or cell. A
value that is `NaN` or `missing` spoils only the samples in which it has weight.

The result also has `cells`, as [`locate`](@ref) gives them, and for points in host memory `valid`.
A point outside the mesh gets the values at its closest point if that is within `snap`, and
otherwise `outside`. The other options are those of `locate`.
"""
function sample_fields(locator::CellLocator, points::Columns; point_data=(;), cell_data=(;),
    options...)
    names = Symbol[Symbol(name) for data in (point_data, cell_data) for name in keys(data)]
    allunique([names; :cells; :valid]) ||
        throw(ArgumentError("fields need different names, other than `cells` and `valid`"))
    kinds = (point_data, false), (cell_data, true)
    fields = [(data[name], on_cells) for (data, on_cells) in kinds for name in keys(data)]
    cells, samples = sample_list(locator, points, fields; options...)
    found = (; zip(names, samples)..., cells)
    return cells isa Array ? (; found..., valid=cells .> 0) : found
end

"""
    probe(locator, points, field; outside=NaN, options...)

Interpolates `field`, a vector with a value for each point of the mesh, at each column of `points`.
The values may be of any type that can be scaled and added. The options are those of
[`locate`](@ref), and for real values also `snap`.
"""
function probe(locator::CellLocator, points::Columns, field::AbstractVector; outside=NaN,
    options...)
    Base.require_one_based_indexing(field)
    if eltype(field) <: Union{Base.IEEEFloat,Base.BitInteger} && outside isa Real
        return only(last(sample_list(locator, points, [(field, false)]; outside, options...)))
    end
    if length(field) != info(locator).points
        throw(DimensionMismatch("$(length(field)) values for $(info(locator).points) points"))
    end
    (; cells, weights, corners) = map(on_host, locate_weights(locator, points; options...))
    value(p) = sum(w * field[k] for (w, k) in zip(weights[:, p], corners[:, p]) if w != 0)
    return [cells[p] > 0 ? value(p) : outside for p in eachindex(cells)]
end
