struct CMesh
    size::Csize_t
    points::CArray
    connectivity::CArray
    offsets::CArray
    types::CArray
    cell_type::Int64
    faces::CArray
    face_offsets::CArray
    cell_faces::CArray
    ghosts::CArray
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
    survey_bytes::Int64
    max_weights::Int64
    solves_on_host::Int64
end

struct CFindOptions
    size::Csize_t
    progress::CProgress
    margin::Float64
    ascending::Bool
    resident::Bool
    reserved::NTuple{6,UInt8}
    queue::Ptr{Cvoid}
    capacity::Int64
end

const CELL_TYPES = (vertex=1, poly_vertex=2, line=3, poly_line=4, triangle=5, triangle_strip=6,
    polygon=7, pixel=8, quad=9, tetra=10, voxel=11, hexahedron=12, wedge=13, pyramid=14,
    pentagonal_prism=15, hexagonal_prism=16, quadratic_edge=21, quadratic_triangle=22,
    quadratic_quad=23, quadratic_tetra=24, quadratic_hexahedron=25, quadratic_wedge=26,
    quadratic_pyramid=27, biquadratic_quad=28, triquadratic_hexahedron=29, quadratic_linear_quad=30,
    quadratic_linear_wedge=31, biquadratic_quadratic_wedge=32, biquadratic_quadratic_hexahedron=33,
    biquadratic_triangle=34, cubic_line=35, quadratic_polygon=36, triquadratic_pyramid=37,
    polyhedron=42)
const SHAPES = (box=1, point=2, segment=3, sphere=4, plane=5)

const Columns = AbstractMatrix{<:Real}

# ---- Building ----

"""
    CellLocator(points, cells, cell_type; faces, ghosts, queries, reuse=1, progress, device,
        threads)
    CellLocator(bounds; queries, reuse=1, progress, device, threads)

Finds a mesh's cells in boxes, at points, near points and along rays. It copies what it needs, and
any number of tasks may query it at once. `length` gives the number of cells. Results lie where the
queries do, and with `queue` a batch of resident queries is put on that `Queue` and returns at once.

`points` has a column of 3 coordinates, or 2, for each point. `cells` has a column of point indices
for each cell, or is a vector of such vectors, with corners in VTK's order. `cell_type` is one
of `keys(Ferry.CELL_TYPES)`, such as `:tetra` or `:quadratic_wedge`, or one of VTK's numbers; or a
vector with one for each cell. Polyhedra need `faces`: for each cell a vector of its faces, each a
vector of points. `ghosts` has VTK's flags for each cell; one that is refined (8) or hidden (32) is
found only by its bounds.

`bounds` has a column of `xmin, xmax, ymin, ymax, zmin, zmax` for each cell. Such a locator finds
cells only by their bounds.

`"auto"` chooses for `reuse` batches of `queries` each; by default one, as long as the mesh.
"""
mutable struct CellLocator <: Resource
    handle::Ptr{Cvoid}

    function CellLocator(create::Function, input::Ref; queries=nothing, reuse=nothing,
        progress=nothing, device=nothing, threads=nothing)
        opened = resolve_device(device, threads, input[])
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
    return GC.@preserve columns CellLocator(Ref(columns); options...) do device, settings, locator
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

"The library's faces, face offsets and cells' faces."
face_lists(::Nothing, points) = nothing, nothing, nothing
function face_lists(faces, points)
    listed = Vector{Int64}[collect(face) for cell in faces for face in cell]
    return connectivity(listed, points)..., Int64[0; cumsum(map(length, faces))]
end

function CellLocator(points::Columns, cells::AbstractVecOrMat, cell_type; faces=nothing,
    ghosts=nothing, options...)
    coordinates, count = floats(points), size(points, 2)
    types = cell_type isa AbstractVector ? Int64[cell_type_code(t) for t in cell_type] : nothing
    lists = (coordinates, connectivity(cells, count)..., types)
    extras = (face_lists(faces, count)..., ghosts === nothing ? nothing : strided(ghosts, UInt8))
    mesh = CMesh(sizeof(CMesh), map(c_array, lists)...,
        types === nothing ? cell_type_code(cell_type) : 0, map(c_array, extras)...)
    arrays = Any[lists..., extras...]
    input = Ref(coordinates)
    return GC.@preserve arrays CellLocator(input; options...) do device, settings, locator
        @checked ferry_locator_create(device::Ptr{Cvoid}, mesh::Ref{CMesh},
            settings::Ref{CLocatorOptions}, locator::Ref{Ptr{Cvoid}})
    end
end

destroy(::CellLocator, handle) = @unchecked ferry_locator_destroy(handle::Ptr{Cvoid})::Cvoid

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

"""
Runs `call` on the library's progress, its queue and a view of each array. With a `queue`, the work
is ordered on that; without, it starts once nobody is working on the arrays.
"""
function with_batch(call, job, arrays...; queue=nothing, progress=nothing)
    return with_progress(progress) do reporter
        if queue === nothing
            return GC.@preserve arrays call(reporter, C_NULL, map(c_array, arrays)...)
        end
        queued(queue, job, arrays...) do
            call(reporter, Base.unsafe_convert(Ptr{Cvoid}, queue), map(c_view, arrays)...)
        end
    end
end

"An array of `T` with a column for each query, of the kind that the queries are."
result_for(queries, ::Type{T}, rows...) where {T} =
    result_like(queries, T, (rows..., size(queries, 2)))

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

"The library's hits."
mutable struct HitStore <: Resource
    handle::Ptr{Cvoid}

    HitStore() =
        finalizer(close, new(new_handle(made -> @checked ferry_hits_create(made::Ref{Ptr{Cvoid}}))))
end

destroy(::HitStore, handle) = @unchecked ferry_hits_destroy(handle::Ptr{Cvoid})::Cvoid

function lists_in(store::HitStore)
    offsets, ids = Ref{CArray}(), Ref{CArray}()
    @checked ferry_hits_get(store::Ptr{Cvoid}, offsets::Ref{CArray}, ids::Ref{CArray})
    return offsets[], ids[]
end

"A copy of a resident list, made on the queue, with indices that start at 1."
function resident_copy(::Type{T}, list::CArray, store, queries, queue) where {T}
    copy = result_like(queries, T, (list.shape[1],))
    isempty(copy) && return copy
    target = writable("hits", copy)
    queued(queue, store, target) do
        @checked ferry_queue_copy(queue::Ptr{Cvoid}, target.buffer::Ptr{Cvoid},
            target.offset::Int64, list.buffer::Ptr{Cvoid}, list.offset::Int64,
            (length(copy) * sizeof(T))::Int64)
    end
    return from_one!(copy, queue)
end

"""
    find_cells(locator, shape, queries; margin=0, sorted=false, queue, capacity=0, progress)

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

For queries on a GPU it gives `(; offsets, ids)`, both there too. On a `queue` those have room for
`capacity` ids: the offsets are complete, and a query's list is whole if it ends within that.
"""
function find_cells(locator::CellLocator, shape, queries::Columns; margin=0, sorted=false,
    queue=nothing, capacity=0, progress=nothing)
    store, code = HitStore(), choose("shape", SHAPES, shape)
    columns = floats(queries)
    stays = queue !== nothing ||
            columns isa DeviceArray && device_info(columns.buffer.device).runs_kernels
    with_batch((locator, store), columns; queue, progress) do reporter, on, view
        options = CFindOptions(sizeof(CFindOptions), reporter, margin, sorted, stays,
            reserved(6), on, capacity)
        @checked ferry_locator_find(locator::Ptr{Cvoid}, code::Cint, view::Ref{CArray},
            options::Ref{CFindOptions}, store::Ptr{Cvoid})
    end
    offsets, ids = lists_in(store)
    stays || return closing(_ -> Hits(from_one(Int64, offsets), from_one(Int32, ids)), store)
    copier = @something queue Queue(columns.buffer.device)
    found = (offsets=resident_copy(Int64, offsets, store, queries, copier),
        ids=resident_copy(Int32, ids, store, queries, copier))
    queue === nothing && (closing(wait, copier); close(store))
    return found
end

find_cells(locator::CellLocator, shape, query::AbstractVector{<:Real}; options...) =
    find_cells(locator, shape, reshape(query, :, 1); options...).ids

"""
    within_bounds(locator, boxes; sorted=false, queue, capacity=0, progress)

Exactly the cells whose bounds overlap each box, as closed intervals; see [`find_cells`](@ref). A
box is a column of `xmin, xmax, ymin, ymax, zmin, zmax`. An inverted or NaN box finds nothing.
"""
within_bounds(locator::CellLocator, boxes; options...) =
    find_cells(locator, :box, boxes; options...)

"""
    count_cells(locator, shape, queries; margin=0, queue, progress)

How many cells [`find_cells`](@ref) would give for each query.
"""
function count_cells(locator::CellLocator, shape, queries::Columns; margin=0, sorted=false,
    batch...)
    counts, code = result_for(queries, Int64), choose("shape", SHAPES, shape)
    arrays = floats(queries), writable("counts", counts)
    with_batch(locator, arrays...; batch...) do reporter, on, view, out
        options = CFindOptions(
            sizeof(CFindOptions), reporter, margin, sorted, false, reserved(6), on, 0)
        @checked ferry_locator_count(locator::Ptr{Cvoid}, code::Cint, view::Ref{CArray},
            options::Ref{CFindOptions}, out::Ref{CArray})
    end
    return counts
end
