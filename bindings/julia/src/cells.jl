struct CMesh
    size::Csize_t
    points::CArray
    connectivity::CArray
    offsets::CArray
    types::CArray
    cell_type::Int64
end

struct CLocatorOptions
    size::Csize_t
    progress::CProgress
    workload::Ptr{CWorkload}
end

struct CLocatorInfo
    size::Csize_t
    cells::Int64
    points::Int64
    unlocatable_cells::Int64
    bounds::NTuple{6,Float64}
    tree_bytes::Int64
    exact_bytes::Int64
    geometry_bytes::Int64
    device_bytes::Int64
end

struct CFindOptions
    size::Csize_t
    progress::CProgress
    margin::Float64
    ascending::Bool
    resident::Bool
    reserved::NTuple{6,UInt8}
end

struct CLocateOptions
    size::Csize_t
    progress::CProgress
    tolerance::Float64
    has_tolerance::Bool
    allow_undecided::Bool
    reserved::NTuple{6,UInt8}
end

struct CLocations
    size::Csize_t
    cells::CArray
    parametric::CArray
    weights::CArray
    corners::CArray
end

const CELL_TYPES = (triangle=5, pixel=8, quad=9, tetra=10, voxel=11, hexahedron=12, wedge=13,
    pyramid=14)
const SHAPES = (box=1, point=2, segment=3, sphere=4, plane=5)
const MAX_CORNERS = 8

const Columns = AbstractMatrix{<:Real}

# ---- Building ----

"""
    CellLocator(points, cells, cell_type; queries, reuse=1, progress, device, threads)
    CellLocator(bounds; queries, reuse=1, progress, device, threads)

Finds the cells of a mesh that lie in a box or hold a point. It copies what it needs, and any number
of tasks may query it at once. `length` gives the number of cells.

`points` has a column of 3 coordinates, or 2, for each point. `cells` has a column of point indices
for each cell, or is a vector of such vectors, with corners in VTK's order. `cell_type` is
`:triangle`, `:pixel`, `:quad`, `:tetra`, `:voxel`, `:hexahedron`, `:wedge`, `:pyramid` or one of
VTK's numbers; or a vector with one for each cell.

`bounds` has a column of `xmin, xmax, ymin, ymax, zmin, zmax` for each cell. Such a locator cannot
[`locate`](@ref) points.

`"auto"` chooses for `reuse` batches of `queries` each; by default one, as long as the mesh.
"""
mutable struct CellLocator <: Resource
    handle::Ptr{Cvoid}

    function CellLocator(create::Function; queries=nothing, reuse=nothing, progress=nothing,
        device=nothing, threads=nothing)
        opened = resolve_device(device, threads)
        workload = CWorkload(; queries=positive(:queries, queries), calls=positive(:reuse, reuse))
        return with_progress(progress) do reporter
            with_workload(workload) do hint
                options = CLocatorOptions(sizeof(CLocatorOptions), reporter, hint)
                finalizer(close, new(new_handle(locator -> create(opened, options, locator))))
            end
        end
    end
end

function CellLocator(bounds::Columns; options...)
    columns = floats(bounds)
    return GC.@preserve columns CellLocator(; options...) do device, settings, locator
        @checked ferry_locator_create_from_bounds(device::Ptr{Cvoid}, c_array(columns)::Ref{CArray},
            settings::Ref{CLocatorOptions}, locator::Ref{Ptr{Cvoid}})
    end
end

"The library's connectivity and offsets."
connectivity(cells::AbstractMatrix{<:Integer}, points) = from_zero("point", cells, points), nothing
function connectivity(cells::AbstractVector{<:Union{AbstractVector,Tuple}}, points)
    corners = Int64[corner for cell in cells for corner in cell]
    return from_zero("point", corners, points), Int64[0; cumsum(map(length, cells))]
end

cell_type_code(number::Integer) = Int64(number)
cell_type_code(name) = choose("cell type", CELL_TYPES, name)

function CellLocator(points::Columns, cells::AbstractVecOrMat, cell_type; options...)
    coordinates = floats(points)
    corners, offsets = connectivity(cells, size(points, 2))
    types = cell_type isa AbstractVector ? Int64[cell_type_code(t) for t in cell_type] : nothing
    mesh = CMesh(sizeof(CMesh), c_array(coordinates), c_array(corners), c_array(offsets),
        c_array(types), types === nothing ? cell_type_code(cell_type) : 0)
    arrays = [coordinates, corners, offsets, types]
    return GC.@preserve arrays CellLocator(; options...) do device, settings, locator
        @checked ferry_locator_create(device::Ptr{Cvoid}, mesh::Ref{CMesh},
            settings::Ref{CLocatorOptions}, locator::Ref{Ptr{Cvoid}})
    end
end

destroy(::CellLocator, handle) = @ccall libferry.ferry_locator_destroy(handle::Ptr{Cvoid})::Cvoid

read_choice!(result, locator::CellLocator) =
    @checked ferry_locator_get_choice(locator::Ptr{Cvoid}, result::Ref{CChoice})

function info(locator::CellLocator)
    result = empty_info(CLocatorInfo)
    @checked ferry_locator_get_info(locator::Ptr{Cvoid}, result::Ref{CLocatorInfo})
    return result[]
end

Base.length(locator::CellLocator) = info(locator).cells
describe(locator::CellLocator) = "$(length(locator)) cells"

"""
    refit!(locator, moved)

Takes new points or new bounds, whichever the locator was built from. Results stay exact, though
queries slow down as neighbours part. No other call on the locator may run beside it.
"""
function refit!(locator::CellLocator, moved::Columns)
    columns = floats(moved)
    GC.@preserve columns @checked ferry_locator_refit(
        locator::Ptr{Cvoid}, c_array(columns)::Ref{CArray})
    return locator
end

# ---- Finding cells by their bounds ----

"""
    Hits

The cells that a batch of queries found. `hits[q]` is a view of those of query `q`, which are
`hits.ids[hits.offsets[q]:hits.offsets[q+1]-1]`.
"""
struct Hits <: AbstractVector{SubArray{Int32,1,Vector{Int32},Tuple{UnitRange{Int64}},true}}
    offsets::Vector{Int64}
    ids::Vector{Int32}
end

Base.size(hits::Hits) = (length(hits.offsets) - 1,)
Base.getindex(hits::Hits, q::Int) = view(hits.ids, hits.offsets[q]:hits.offsets[q+1]-1)

from_one(::Type{T}, list::CArray) where {T} =
    list.shape[1] == 0 ? T[] : unsafe_wrap(Array, Ptr{T}(list.data), list.shape[1]) .+ one(T)

"Runs `fill` on the library's hits, and returns a copy of them."
function collect_hits(fill)
    hits = new_handle(made -> @checked ferry_hits_create(made::Ref{Ptr{Cvoid}}))
    try
        fill(hits)
        offsets, ids = Ref{CArray}(), Ref{CArray}()
        @checked ferry_hits_get(hits::Ptr{Cvoid}, offsets::Ref{CArray}, ids::Ref{CArray})
        return Hits(from_one(Int64, offsets[]), from_one(Int32, ids[]))
    finally
        @ccall libferry.ferry_hits_destroy(hits::Ptr{Cvoid})::Cvoid
    end
end

"Runs `call` on the shape's number, a view of the queries and the options."
function with_find_arguments(call, shape, queries; margin=0, sorted=false, progress=nothing)
    columns = floats(queries)
    return GC.@preserve columns with_progress(progress) do reporter
        options = CFindOptions(sizeof(CFindOptions), reporter, margin, sorted, false, reserved(6))
        call(choose("shape", SHAPES, shape), c_array(columns), options)
    end
end

"""
    find_cells(locator, shape, queries; margin=0, sorted=false, progress)

The cells whose bounds, widened by `margin`, touch each column of `queries`, as [`Hits`](@ref). One
query as a vector gives one vector of cells.

| `shape` | Column |
|:---|:---|
| `:box` | `xmin, xmax, ymin, ymax, zmin, zmax`; takes no margin |
| `:point` | `x, y, z` |
| `:segment` | `x, y, z` of one end, then of the other |
| `:sphere` | `x, y, z` of the centre, then the radius |
| `:plane` | `x, y, z` of a point on it, then of a normal |

Boxes are exact. The others may also find cells that miss by a rounding error.
"""
function find_cells(locator::CellLocator, shape, queries::Columns; options...)
    return with_find_arguments(shape, queries; options...) do code, view, settings
        collect_hits() do hits
            @checked ferry_locator_find(locator::Ptr{Cvoid}, code::Cint, view::Ref{CArray},
                settings::Ref{CFindOptions}, hits::Ptr{Cvoid})
        end
    end
end

find_cells(locator::CellLocator, shape, query::AbstractVector{<:Real}; options...) =
    find_cells(locator, shape, reshape(query, :, 1); options...).ids

"""
    within_bounds(locator, boxes; sorted=false, progress)

Exactly the cells whose bounds overlap each box, as closed intervals; see [`find_cells`](@ref). A
box is a column of `xmin, xmax, ymin, ymax, zmin, zmax`. An inverted or NaN box finds nothing.
"""
within_bounds(locator::CellLocator, boxes; options...) =
    find_cells(locator, :box, boxes; options...)

"""
    count_cells(locator, shape, queries; margin=0, progress)

How many cells [`find_cells`](@ref) would give for each query.
"""
function count_cells(locator::CellLocator, shape, queries::Columns; options...)
    counts = Vector{Int64}(undef, size(queries, 2))
    GC.@preserve counts with_find_arguments(shape, queries; options...) do code, view, settings
        @checked ferry_locator_count(locator::Ptr{Cvoid}, code::Cint, view::Ref{CArray},
            settings::Ref{CFindOptions}, c_array(counts)::Ref{CArray})
    end
    return counts
end

# ---- Locating points ----

"Fills the arrays of `CLocations` that are not `nothing`, with the library's own indices."
function locate!(arrays, locator, points; tolerance=nothing, allow_undecided=false,
    progress=nothing)
    columns = floats(points)
    locations = CLocations(sizeof(CLocations), map(c_array, arrays)...)
    GC.@preserve arrays columns with_progress(progress) do reporter
        options = CLocateOptions(sizeof(CLocateOptions), reporter, something(tolerance, 0),
            tolerance !== nothing, allow_undecided, reserved(6))
        @checked ferry_locator_locate(locator::Ptr{Cvoid}, c_array(columns)::Ref{CArray},
            options::Ref{CLocateOptions}, locations::Ref{CLocations})
    end
end

"""
    locate(locator, points; tolerance=1e-9, allow_undecided=false, progress)

For each column of `points`, a cell that holds it, or 0. One point as a vector gives one cell.

`tolerance` is how far outside a cell a point may lie, as a fraction of the cell's size. If only a
cell of a type without a name in [`CellLocator`](@ref) could hold a point, that throws, or with
`allow_undecided` gives -1.
"""
function locate(locator::CellLocator, points::Columns; options...)
    cells = Vector{Int64}(undef, size(points, 2))
    locate!((cells, nothing, nothing, nothing), locator, points; options...)
    return cells .+= 1
end

locate(locator::CellLocator, point::AbstractVector{<:Real}; options...) =
    only(locate(locator, reshape(point, :, 1); options...))

"""
    locate_weights(locator, points; options...)

Like [`locate`](@ref), but gives `(; cells, parametric, weights, corners)`, with a column for each
point: VTK's 3 parametric coordinates, and the interpolation weights of the mesh's points `corners`.
Those two have 8 rows, which are 0 past a cell's last corner.
"""
function locate_weights(locator::CellLocator, points::Columns; options...)
    count = size(points, 2)
    found = (cells=Vector{Int64}(undef, count), parametric=Matrix{Float64}(undef, 3, count),
        weights=Matrix{Float64}(undef, MAX_CORNERS, count),
        corners=Matrix{Int64}(undef, MAX_CORNERS, count))
    locate!(Tuple(found), locator, points; options...)
    found.cells .+= 1
    found.corners .+= 1
    return found
end

"""
    probe(locator, points, field; outside=NaN, options...)

Interpolates `field`, a vector with a value for each point of the mesh, at each column of `points`.
The options are those of [`locate`](@ref).
"""
function probe(locator::CellLocator, points::Columns, field::AbstractVector; outside=NaN,
    options...)
    Base.require_one_based_indexing(field)
    (; cells, weights, corners) = locate_weights(locator, points; options...)
    if length(field) != info(locator).points
        throw(DimensionMismatch("$(length(field)) values for $(info(locator).points) points"))
    end
    value(p) = sum(weights[k, p] * field[corners[k, p]] for k in 1:MAX_CORNERS if corners[k, p] > 0)
    return [cells[p] > 0 ? value(p) : outside for p in eachindex(cells)]
end
