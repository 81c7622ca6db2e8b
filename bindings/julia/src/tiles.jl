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

const METHODS = (auto=0, direct=1, fft=2)
const QUERY_AXES = (2, 1, 3)
const MAP_AXES = (3, 2, 1)

const Arrays = AbstractVector{<:AbstractArray}
const Images = Union{AbstractArray,ImageSet}

function metric_code(metric)
    code = Ref{Cint}()
    name = replace(String(metric), '_' => '-')
    @checked ferry_metric_from_name(name::Cstring, code::Ref{Cint})
    return code[]
end

"The caller preserves `queue`, and the vectors `angles` and `scales`."
function tiles_options(progress; metric, method=:auto, queue=nothing, top=nothing,
    threshold=nothing, min_distance=0, max_overlap=nothing, per_image=false, subpixel=false,
    joint=false, skip_flat=false, skip_large=false, angles=nothing, scales=nothing)
    length(min_distance) in (1, 2) ||
        throw(ArgumentError("min_distance is one distance or (du, dv), not $min_distance"))
    list(values) = values === nothing ? (C_NULL, 0) : (pointer(values), length(values))
    return CTilesOptions(sizeof(CTilesOptions), metric_code(metric),
        choose("method", METHODS, method), progress, positive(:top, top), something(threshold, 0),
        0, threshold !== nothing, per_image, subpixel, reserved(5),
        queue isa Queue ? Base.unsafe_convert(Ptr{Cvoid}, queue) : C_NULL, last(min_distance),
        first(min_distance), something(max_overlap, 0), max_overlap !== nothing, joint, skip_flat,
        skip_large, list(angles)..., list(scales)...)
end

"How many axes a map has: 2 for one image, and 3 for several."
map_axes(query, ::Union{Arrays,ImageSet}) = 3
function map_axes(query, images::AbstractArray)
    extra = ndims(numbers(images)) - ndims(query)
    extra in (0, 1) || throw(ArgumentError("images need the query's $(ndims(query)) axes, or " *
                                           "one more, not $(ndims(query) + extra)"))
    return extra + 2
end

"Runs `use` on the images as a set, which borrows them. `query` is one, as numbers."
function with_set(use, query, count, images, metric, maps; options...)
    parts = images isa Arrays ? images : (images,)
    order = !(images isa Arrays) && ndims(query) == 2 ? GREY_AXES : IMAGE_AXES
    workload = tiles_workload(map(numbers, parts), order, size(query);
        queries=count, metric=metric_code(metric), maps, borrowed=true)
    set = ImageSet(workload; inputs=first(parts, 1), options...)
    return closing(set) do set
        if images isa Arrays
            foreach(image -> push!(set, image; copy=false), images)
        else
            add_images!(set, images, order, false)
        end
        use(set)
    end
end

function with_set(use, query, count, set::ImageSet, metric, maps; device, threads)
    if device !== nothing || threads !== nothing
        throw(ArgumentError("an ImageSet already has its `device` and `threads`"))
    end
    return use(set)
end

mask_array(::Nothing) = nothing
mask_array(mask::AbstractArray{<:Union{Bool,UInt8}}) = strided(mask)
mask_array(mask::AbstractArray{<:Integer}) = Array(mask .!= 0)
mask_array(mask::AbstractArray{<:Real}) = floats(mask)

function check_query_axes(name, array)
    array === nothing || ndims(array) in (2, 3) || throw(ArgumentError(
        "a $name is [i, j] or [i, j, channel], not of size $(size(array))"))
    return array
end

"Queries in the set's element type and, if both are pixels, on its scale."
function like_images(set, queries)
    isempty(set) && throw(ArgumentError("there are no images"))
    white = white_level(queries)
    if white === nothing || set.white === nothing || white == set.white
        return strided(numbers(queries), set.pixel_type)
    end
    scaled = numbers(queries) .* (set.white / white)
    T = set.pixel_type
    return strided(T <: Integer ? round.(clamp.(scaled, 0, set.white)) : scaled, T)
end

"Each query and its mask, as arrays that the library can read."
function query_arrays(set, queries, mask)
    masks = mask isa AbstractVector ? mask : fill(mask, length(queries))
    if length(masks) != length(queries)
        throw(DimensionMismatch("$(length(masks)) masks for $(length(queries)) queries"))
    end
    return map(queries, masks) do query, given
        weights = mask_array(given === nothing ? opacity(query) : numbers(given))
        (check_query_axes("query", like_images(set, query)), check_query_axes("mask", weights))
    end
end

query_views(view, arrays) = CTilesQuery[CTilesQuery(view(query, QUERY_AXES), view(mask, QUERY_AXES))
                                        for (query, mask) in arrays]

"""
Runs `call` on the function that gives the library its views, while the arrays are kept alive; with
a queue, until the work has passed.
"""
function with_views(call, set, queue, arrays...)
    GC.@preserve arrays queue begin
        queue === nothing ||
            return queued(() -> call(c_view), queue, set, set.borrowed..., arrays...)
        foreach(array -> array isa DeviceArray && settle(array), set.borrowed)
        return call(c_array)
    end
end

function first_query(queries)
    isempty(queries) && throw(ArgumentError("there are no queries"))
    allequal(map(ndims ∘ numbers, queries)) ||
        throw(ArgumentError("the queries differ in their axes"))
    return check_query_axes("query", numbers(first(queries)))
end

function score_type(view::CTilesQuery, metric)
    code = Ref{Cint}()
    @checked ferry_tiles_score_type(view::Ref{CTilesQuery}, metric_code(metric)::Cint,
        code::Ref{Cint})
    return ELEMENT_TYPES[code[]]
end

"A result lies where the images do. One that must be `resident` lies on the set's device."
function allocate_result(set, ::Type{T}, dims, resident) where {T}
    images = isempty(set.borrowed) ? nothing : first(set.borrowed)
    images isa DeviceArray && return result_like(images, T, dims)
    return resident ? DeviceArray{T}(undef, dims; device=images_device(set)) : Array{T}(undef, dims)
end

function allocate_map(set, view::CTilesQuery, metric, axes, resident)
    height, width = view.pixels.shape
    dims = (max.(set.first_size .- (width, height) .+ 1, 0)..., length(set))
    return allocate_result(set, score_type(view, metric), dims[1:axes], resident)
end

"Fills `maps`, or new arrays if that is `nothing`."
function score!(maps, queries, images; metric=:sad, mask=nothing, method=:auto, progress=nothing,
    queue=nothing, device=nothing, threads=nothing)
    query = first_query(queries)
    axes = map_axes(query, images)
    return with_set(query, length(queries), images, metric, true; device, threads) do set
        arrays = query_arrays(set, queries, mask)
        filled = @something maps [allocate_map(set, view, metric, axes, queue !== nothing)
                                  for view in query_views(c_view, arrays)]
        targets = [writable("dists", map) for map in filled]
        with_views(set, queue, Iterators.flatten(arrays)..., targets...) do view
            with_progress(progress) do reporter
                options = tiles_options(reporter; metric, method, queue)
                @checked ferry_tiles_scores(set::Ptr{Cvoid},
                    query_views(view, arrays)::Ptr{CTilesQuery}, length(arrays)::Int64,
                    options::Ref{CTilesOptions},
                    [view(target, MAP_AXES) for target in targets]::Ptr{CArray})
            end
        end
        filled
    end
end

"""
    tile_scores(query, images; metric=:sad, mask, method=:auto, progress, queue, device, threads)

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
- `queue`: puts the work on a `Ferry.Queue` and returns at once. The images must be on its device.

With ColorTypes.jl loaded, as Images.jl loads it, images and queries may be arrays of pixels such as
`RGB{N0f8}`, without the channel's axis. A query's alpha is then its mask.
"""
tile_scores(query::AbstractArray, images::Images; options...) =
    only(score!(nothing, [query], images; options...))
tile_scores(queries::Arrays, images::Images; options...) =
    score!(nothing, queries, images; options...)

"""
    tile_scores!(dists, query, images; options...)

Like [`tile_scores`](@ref), into an array or strided view of the size and type that it returns.
"""
function tile_scores!(dists::AbstractArray, query::AbstractArray, images::Images; options...)
    ndims(dists) in (2, 3) || throw(DimensionMismatch("dists must be [u, v] or [u, v, n]"))
    return only(score!([dists], [query], images; options...))
end

"Runs `use` on a set of the pairs' images, on their queries, and on the queries' order of axes."
function with_pairs(use, queries, images, metric, maps; options...)
    plain = numbers(queries)
    ndims(plain) in (3, 4) || throw(ArgumentError(
        "queries are [i, j, n] or [i, j, channel, n], not of size $(size(plain))"))
    opacity(queries) === nothing ||
        throw(ArgumentError("queries: they are partly transparent, and pairs take no mask"))
    typical = Array{Nothing}(undef, size(plain)[1:end-1])
    return with_set(typical, 1, images, metric, maps; options...) do set
        use(set, like_images(set, queries), ndims(plain) == 3 ? GREY_AXES : IMAGE_AXES)
    end
end

"""
    tile_scores_pairs(queries, images; metric=:sad, method, progress, queue, device, threads)

`dists[u, v, n]` of query `n` in image `n` alone. `queries` is `[i, j, n]` or `[i, j, channel, n]`.
Both it and the images may be strided views. The rest is as in [`tile_scores`](@ref).
"""
function tile_scores_pairs(queries::AbstractArray, images::Images; metric=:sad, method=:auto,
    progress=nothing, queue=nothing, device=nothing, threads=nothing)
    return with_pairs(queries, images, metric, true; device, threads) do set, pixels, order
        blank = zeros(eltype(pixels), size(pixels)[1:end-1])
        dists = GC.@preserve blank allocate_map(
            set, only(query_views(c_view, [(blank, nothing)])), metric, 3, queue !== nothing)
        target = writable("dists", dists)
        with_views(set, queue, pixels, target) do view
            with_progress(progress) do reporter
                options = tiles_options(reporter; metric, method, queue)
                @checked ferry_tiles_scores_pairs(set::Ptr{Cvoid}, view(pixels, order)::Ref{CArray},
                    options::Ref{CTilesOptions}, view(target, MAP_AXES)::Ref{CArray})
            end
        end
        dists
    end
end
