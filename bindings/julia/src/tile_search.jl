struct CMatch
    query::Int64
    image::Int64
    y::Int64
    x::Int64
    score::Float64
    subpixel_y::Float64
    subpixel_x::Float64
end

struct CMatchBox
    angle::Float64
    scale::Float64
    centre_y::Float64
    centre_x::Float64
    height::Float64
    width::Float64
end

"""
    Match

One result of [`tile_search`](@ref). `index` is a `CartesianIndex` into the array that
[`tile_scores`](@ref) would return, and so holds the window's first pixel. `position` is its `u` and
`v`, refined if the search had `subpixel=true`.

In a joint ranking, `query` says which it is of. In a search with angles or scales, the window is
the upright rectangle around the turned query, whose `centre`, `angle` and `scale` are given too.
Otherwise those four are `nothing`.
"""
struct Match{N}
    index::CartesianIndex{N}
    score::Float64
    position::NTuple{2,Float64}
    query::Union{Int,Nothing}
    angle::Union{Float64,Nothing}
    scale::Union{Float64,Nothing}
    centre::Union{NTuple{2,Float64},Nothing}
end

Match{N}(index, score, position) where {N} =
    Match{N}(index, score, position, nothing, nothing, nothing, nothing)
Match(index::CartesianIndex{N}, score, position) where {N} = Match{N}(index, score, position)

# The library's x is Julia's first axis, so its angles run the other way.
function convert_match(::Type{Match{N}}, match::CMatch, box, joint) where {N}
    index = CartesianIndex((match.x + 1, match.y + 1, match.image + 1)[1:N])
    pose = box === nothing ? (nothing, nothing, nothing) :
           (0 - box.angle, box.scale, (box.centre_x + 1, box.centre_y + 1))
    return Match{N}(index, match.score, (match.subpixel_x + 1, match.subpixel_y + 1),
        joint ? match.query + 1 : nothing, pose...)
end

"Copies the library's matches, a vector for each ranking, and destroys them."
function take_matches(handle, rankings, ::Type{M}; joint=false) where {M<:Match}
    try
        count = @ccall libferry.ferry_matches_count(handle::Ptr{Cvoid})::Int64
        data = @ccall libferry.ferry_matches_data(handle::Ptr{Cvoid})::Ptr{CMatch}
        boxes = @ccall libferry.ferry_matches_boxes(handle::Ptr{Cvoid})::Ptr{CMatchBox}
        results = [M[] for _ in 1:rankings]
        for index in 1:count
            match = unsafe_load(data, index)
            box = boxes == C_NULL ? nothing : unsafe_load(boxes, index)
            push!(results[rankings == 1 ? 1 : match.query + 1], convert_match(M, match, box, joint))
        end
        return results
    finally
        @ccall libferry.ferry_matches_destroy(handle::Ptr{Cvoid})::Cvoid
    end
end

number_list(name, ::Nothing, sign) = nothing
function number_list(name, values, sign)
    isempty(values) && throw(ArgumentError("$name is empty; give one or more, or leave it out"))
    return Float64[sign * value for value in values]
end

"""
    tile_search(query, images; top, threshold, per_image=false, min_distance=0, subpixel=false,
                max_overlap, angles, scales, options...)

The best windows as a vector of [`Match`](@ref), without storing every score. They come best first,
and ties come in the order of the array that [`tile_scores`](@ref) returns. The arguments and the
other options are those of `tile_scores`, but the images may differ in size.

- `top`: at most this many; by default 1, or with a threshold every match.
- `threshold`: only scores that are this good or better.
- `per_image`: `top` counts within each image.
- `min_distance`: drops a window that is less than this far from a better match along both axes. It
  is one distance, or `(du, dv)`.
- `max_overlap`: drops a window whose intersection over union with a better match is above this.
- `angles`, `scales`: tries the query at each, in one ranking. Angles are in degrees, and 90 is
  `rotl90`.
- `subpixel`: refines each match's `position`.

A vector of queries gives a vector of rankings, or with `joint=true` one ranking of them all. With
`skip_flat=true` a flat query gets no matches, and with `skip_large=true` one that fits no image.
"""
tile_search(query::AbstractArray, images::Images; options...) =
    only(rank_windows([query], images; options...))

function tile_search(queries::Arrays, images::Images; joint=false, options...)
    rankings = rank_windows(queries, images; joint, options...)
    return joint ? only(rankings) : rankings
end

function rank_windows(queries, images; metric=:sad, mask=nothing, method=:auto, top=nothing,
    threshold=nothing, per_image=false, min_distance=0, subpixel=false, max_overlap=nothing,
    angles=nothing, scales=nothing, joint=false, skip_flat=false, skip_large=false,
    progress=nothing, device=nothing, threads=nothing)
    query = first_query(queries)
    match_type = Match{map_axes(query, images)}
    turns, sizes = number_list("angles", angles, -1), number_list("scales", scales, 1)
    return with_set(query, length(queries), images, metric, false; device, threads) do set
        arrays = query_arrays(set, queries, mask)
        with_views(set, nothing, arrays, turns, sizes) do view
            with_progress(progress) do reporter
                options = tiles_options(reporter; metric, method, top, threshold, per_image,
                    min_distance, subpixel, max_overlap, joint, skip_flat, skip_large,
                    angles=turns, scales=sizes)
                found = Ref(C_NULL)
                @checked ferry_tiles_search(set::Ptr{Cvoid},
                    query_views(view, arrays)::Ptr{CTilesQuery}, length(arrays)::Int64,
                    options::Ref{CTilesOptions}, found::Ref{Ptr{Cvoid}})
                take_matches(found[], joint ? 1 : length(arrays), match_type; joint)
            end
        end
    end
end

"""
    tile_search_pairs(queries, images; metric=:sad, subpixel=false, options...)

One [`Match`](@ref) for each pair of [`tile_scores_pairs`](@ref). A pair with nothing to match has
the score `NaN`.
"""
function tile_search_pairs(queries::AbstractArray, images::Images; metric=:sad, subpixel=false,
    method=:auto, progress=nothing, device=nothing, threads=nothing)
    return with_pairs(queries, images, metric, false; device, threads) do set, pixels, order
        with_views(set, nothing, pixels) do view
            with_progress(progress) do reporter
                options = tiles_options(reporter; metric, method, subpixel)
                found = Ref(C_NULL)
                @checked ferry_tiles_search_pairs(set::Ptr{Cvoid}, view(pixels, order)::Ref{CArray},
                    options::Ref{CTilesOptions}, found::Ref{Ptr{Cvoid}})
                only(take_matches(found[], 1, Match{3}))
            end
        end
    end
end

"""
    tile_search_resident(queries, images; top, threshold, capacity=top, queue, options...)

A search for a vector of queries that leaves its matches on the device, as a named tuple:

- `positions[:, rank, query]`: `n`, `v` and `u`; 0 beyond the query's count.
- `scores[rank, query]`
- `counts[query]`: how many matches there are, even beyond the capacity.

With a `Ferry.Queue`, the work goes on that and the call returns at once. It also takes `metric`,
`mask`, `method`, `device` and `threads`.
"""
function tile_search_resident(queries::Arrays, images::Images; metric=:sad, mask=nothing,
    method=:auto, top=nothing, threshold=nothing, capacity=something(top, 1), queue=nothing,
    device=nothing, threads=nothing)
    count = length(queries)
    return with_set(first_query(queries), count, images, metric, false; device, threads) do set
        arrays = query_arrays(set, queries, mask)
        T = score_type(first(query_views(c_view, arrays)), metric)
        found = (positions=allocate_result(set, Int64, (3, capacity, count), true),
            scores=allocate_result(set, T, (capacity, count), true),
            counts=allocate_result(set, Int64, (count,), true))
        positions, scores, counts = (writable("result", array) for array in found)
        with_views(set, queue, Iterators.flatten(arrays)..., positions, scores, counts) do view
            with_progress(nothing) do reporter
                options = tiles_options(reporter; metric, method, top, threshold, queue)
                @checked ferry_tiles_search_into(set::Ptr{Cvoid},
                    query_views(view, arrays)::Ptr{CTilesQuery}, count::Int64,
                    options::Ref{CTilesOptions}, view(positions)::Ref{CArray},
                    view(scores)::Ref{CArray}, view(counts)::Ref{CArray})
            end
        end
        from_one!(found.positions, queue)
        found
    end
end
