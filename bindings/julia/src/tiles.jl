struct CTilesQuery
    pixels::CArray
    mask::CArray
end

struct CTilesOptions
    size::Csize_t
    metric::Cint
    method::Cint
    progress::CProgress
    top::Int64
    threshold::Float64
    min_distance::Int64
    has_threshold::Bool
    per_image::Bool
    subpixel::Bool
    reserved::NTuple{5,UInt8}
    queue::Ptr{Cvoid}
    min_distance_y::Int64
    min_distance_x::Int64
    max_overlap::Float64
    has_max_overlap::Bool
    joint::Bool
    skip_flat::Bool
    skip_large::Bool
    angles::Ptr{Float64}
    angle_count::Int64
    scales::Ptr{Float64}
    scale_count::Int64
end

struct CMatch
    query::Int64
    image::Int64
    y::Int64
    x::Int64
    score::Float64
    subpixel_y::Float64
    subpixel_x::Float64
end

"""
    Match

One result of [`tile_search`](@ref). `index` is a `CartesianIndex` into the array that
[`tile_scores`](@ref) would return, and so holds the window's first pixel. `position` is its `u` and
`v`, refined if the search had `subpixel=true`.
"""
struct Match{N}
    index::CartesianIndex{N}
    score::Float64
    position::NTuple{2,Float64}
end

function Match{N}(match::CMatch) where {N}
    index = CartesianIndex((match.x + 1, match.y + 1, match.image + 1)[1:N])
    return Match{N}(index, match.score, (match.subpixel_x + 1, match.subpixel_y + 1))
end

const METHODS = (auto=0, direct=1, fft=2)
const QUERY_AXES = (2, 1, 3)
const MAP_AXES = (3, 2, 1)

const Queries = AbstractVector{<:AbstractArray}
const Images = Union{Pixels,AbstractVector{<:AbstractArray},ImageSet}

function metric_code(metric)
    code = Ref{Cint}()
    name = replace(String(metric), '_' => '-')
    @checked ferry_metric_from_name(name::Cstring, code::Ref{Cint})
    return code[]
end

function tiles_options(progress; metric, method, top=nothing, threshold=nothing, min_distance=0,
    per_image=false, subpixel=false)
    return CTilesOptions(sizeof(CTilesOptions), metric_code(metric),
        choose("method", METHODS, method), progress, positive(:top, top), something(threshold, 0),
        min_distance, threshold !== nothing, per_image, subpixel, reserved(5), C_NULL, 0, 0, 0,
        false, false, false, false, C_NULL, 0, C_NULL, 0)
end

"How many axes a map has: 2 for one image, and 3 for several."
map_axes(query, ::Images) = 3
function map_axes(query, images::Pixels)
    ndims(images) - ndims(query) in (0, 1) || throw(ArgumentError(
        "images need the query's $(ndims(query)) axes, or one more, not $(ndims(images))"))
    return ndims(images) - ndims(query) + 2
end

"Runs `use` on the images as a set, which borrows them."
function with_set(use, queries, images, metric, maps; options...)
    query = first(queries)
    order = images isa Pixels && ndims(query) == 2 ? (3, 2, 1, 4) : IMAGE_AXES
    workload = tiles_workload(images isa Pixels ? (images,) : images, order, size(query);
        queries=length(queries), metric=metric_code(metric), maps, borrowed=true)
    return closing(ImageSet(workload; options...)) do set
        if images isa Pixels
            add_images!(set, images, order, false)
        else
            foreach(image -> push!(set, image; copy=false), images)
        end
        use(set)
    end
end

function with_set(use, queries, set::ImageSet, metric, maps; device, threads)
    if device !== nothing || threads !== nothing
        throw(ArgumentError("an ImageSet already has its `device` and `threads`"))
    end
    return use(set)
end

mask_array(::Nothing) = nothing
mask_array(mask::AbstractArray{<:Union{Bool,UInt8}}) = strided(mask)
mask_array(mask::AbstractArray{<:Integer}) = Array(mask .!= 0)
mask_array(mask::AbstractArray{<:Real}) = floats(mask)

function query_view(name, array)
    array === nothing || ndims(array) in (2, 3) || throw(ArgumentError(
        "a $name is [i, j] or [i, j, channel], not of size $(size(array))"))
    return c_array(array, QUERY_AXES)
end

"Runs `use` on the library's view of the queries, which take the set's element type."
function with_queries(use, set, queries, mask)
    isempty(set) && throw(ArgumentError("there are no images"))
    masks = mask isa AbstractVector ? mask : fill(mask, length(queries))
    if length(masks) != length(queries)
        throw(DimensionMismatch("$(length(masks)) masks for $(length(queries)) queries"))
    end
    arrays = [(strided(q, set.pixel_type), mask_array(m)) for (q, m) in zip(queries, masks)]
    views = CTilesQuery[CTilesQuery(query_view("query", q), query_view("mask", m))
                        for (q, m) in arrays]
    return GC.@preserve arrays use(views)
end

function first_query(queries)
    isempty(queries) && throw(ArgumentError("there are no queries"))
    allequal(map(ndims, queries)) || throw(ArgumentError("the queries differ in their axes"))
    query_view("query", strided(first(queries)))
    return first(queries)
end

function allocate_map(set, view::CTilesQuery, metric, axes)
    code = Ref{Cint}()
    @checked ferry_tiles_score_type(view::Ref{CTilesQuery}, metric_code(metric)::Cint,
        code::Ref{Cint})
    height, width = view.pixels.shape
    dims = (max.(set.first_size .- (width, height) .+ 1, 0)..., length(set))
    return Array{ELEMENT_TYPES[code[]]}(undef, dims[1:axes])
end

"Fills `maps`, or new arrays if that is `nothing`."
function score!(maps, queries, images; metric=:sad, mask=nothing, method=:auto, progress=nothing,
    device=nothing, threads=nothing)
    query = first_query(queries)
    axes = map_axes(query, images)
    return with_set(queries, images, metric, true; device, threads) do set
        with_queries(set, queries, mask) do views
            filled = @something maps [allocate_map(set, view, metric, axes) for view in views]
            targets = [c_array(map, MAP_AXES) for map in filled]
            GC.@preserve filled with_progress(progress) do reporter
                options = tiles_options(reporter; metric, method)
                @checked ferry_tiles_scores(set::Ptr{Cvoid}, views::Ptr{CTilesQuery},
                    length(views)::Int64, options::Ref{CTilesOptions}, targets::Ptr{CArray})
            end
            filled
        end
    end
end

"""
    tile_scores(query, images; metric=:sad, mask, method=:auto, progress, device, threads)

Slides `query[i, j, channel]` over `images[u, v, channel, n]`, and returns `dists[u, v, n]`, which
under `:sad` is

    sum(abs(query[i, j, c] - images[u + i - 1, v + j - 1, c, n]) for i, j, c)

A grey query may be `[i, j]`, with images `[u, v, n]`. One image has no `n`, and nor has its result.
`images` may also be an [`ImageSet`](@ref) or a vector of images. Arrays and strided views are read
in place, and the query is converted to their element type. A vector of queries gives a vector of
results.

Without weights, `:sad` and `:ssd` of integers are exact, in `UInt32` or `UInt64`. Other scores are
`Float32`, or `Float64` for `Float64` images.

- `metric`: `:sad`, `:ssd` or `:ssd_normed`, where the lowest is best; or `:ccorr`, `:ccorr_normed`,
  `:ccoeff` or `:ncc`, where the highest is.
- `mask`: `[i, j]` or `[i, j, channel]`; on or off if `Bool` or integer, and otherwise weights.
  Several queries share one or take a vector.
- `method`: `:direct` or `:fft` overrides the library's choice.
- `progress`: called as `progress(done, total)`; returning `false` cancels.
"""
tile_scores(query::Pixels, images::Images; options...) =
    only(score!(nothing, [query], images; options...))
tile_scores(queries::Queries, images::Images; options...) =
    score!(nothing, queries, images; options...)

"""
    tile_scores!(dists, query, images; options...)

Like [`tile_scores`](@ref), into an array or strided view of the size and type that it returns.
"""
function tile_scores!(dists::AbstractArray, query::Pixels, images::Images; options...)
    ndims(dists) in (2, 3) || throw(DimensionMismatch("dists must be [u, v] or [u, v, n]"))
    return only(score!([writable("dists", dists)], [query], images; options...))
end

"Copies the library's matches, a vector for each query, and destroys them."
function take_matches(handle, query_count, ::Type{M}) where {M<:Match}
    try
        count = @ccall libferry.ferry_matches_count(handle::Ptr{Cvoid})::Int64
        data = @ccall libferry.ferry_matches_data(handle::Ptr{Cvoid})::Ptr{CMatch}
        results = [M[] for _ in 1:query_count]
        for index in 1:count
            match = unsafe_load(data, index)
            push!(results[match.query+1], M(match))
        end
        return results
    finally
        @ccall libferry.ferry_matches_destroy(handle::Ptr{Cvoid})::Cvoid
    end
end

"""
    tile_search(query, images; top, threshold, per_image=false, min_distance=0, subpixel=false,
                options...)

The best windows as a vector of [`Match`](@ref), without storing every score. They come best first,
and ties come in the order of the array that [`tile_scores`](@ref) returns. The arguments and the
other options are those of `tile_scores`, but the images may differ in size.

- `top`: at most this many; by default 1, or with a threshold every match.
- `threshold`: only scores that are this good or better.
- `per_image`: `top` counts within each image.
- `min_distance`: drops a window that is less than this far from a better match along both axes.
- `subpixel`: refines each match's `position`.
"""
tile_search(query::Pixels, images::Images; options...) =
    only(tile_search([query], images; options...))

function tile_search(queries::Queries, images::Images; metric=:sad, mask=nothing, method=:auto,
    top=nothing, threshold=nothing, per_image=false, min_distance=0, subpixel=false,
    progress=nothing, device=nothing, threads=nothing)
    query = first_query(queries)
    match_type = Match{map_axes(query, images)}
    return with_set(queries, images, metric, false; device, threads) do set
        with_queries(set, queries, mask) do views
            with_progress(progress) do reporter
                options = tiles_options(reporter; metric, method, top, threshold, per_image,
                    min_distance, subpixel)
                found = Ref(C_NULL)
                @checked ferry_tiles_search(set::Ptr{Cvoid}, views::Ptr{CTilesQuery},
                    length(views)::Int64, options::Ref{CTilesOptions}, found::Ref{Ptr{Cvoid}})
                take_matches(found[], length(views), match_type)
            end
        end
    end
end
