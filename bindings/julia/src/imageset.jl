# Julia's first axis is the fastest, so it is the library's x: [u, v, channel, n] is [N, H, W, C].
const IMAGE_AXES = (4, 2, 1, 3)

struct CImageSetOptions
    size::Csize_t
    workload::Ptr{CWorkload}
end

"""
    ImageSet([images]; copy=true, query_size, reuse=1, device, threads)

Images that stay on a device for query after query of [`tile_scores`](@ref) and
[`tile_search`](@ref).

`images` is `[u, v]`, `[u, v, channel]` or `[u, v, channel, n]`, or a vector of such arrays, which
may differ in size. A stack of grey images is therefore `[u, v, 1, n]`. The element type is `UInt8`,
`UInt16`, `Float32` or `Float64`.

With `copy=false` the set reads the arrays where they are on each call, so it sees their changes and
may be larger than the device's memory. They must not be resized.

`"auto"` considers a GPU only if it is told the `query_size`, such as `(10, 10)`. `reuse` is the
number of searches to come.

`push!`, `empty!`, `length` and `close` work on a set. Tasks may search one at once, but nothing may
run beside a call that changes it.
"""
mutable struct ImageSet <: Resource
    handle::Ptr{Cvoid}
    const device::Device
    const borrowed::Vector{Any}
    pixel_type::Union{DataType,Nothing}
    first_size::Dims{2}
    white::Union{Float64,Nothing}

    function ImageSet(workload::CWorkload=CWorkload(); device=nothing, threads=nothing,
        inputs=())
        opened = resolve_device(device, threads, inputs...)
        handle = with_workload(workload) do hint
            options = CImageSetOptions(sizeof(CImageSetOptions), hint)
            new_handle() do set
                @checked ferry_image_set_create(
                    opened::Ptr{Cvoid}, options::Ref{CImageSetOptions}, set::Ref{Ptr{Cvoid}})
            end
        end
        return finalizer(close, new(handle, opened, [], nothing, (0, 0), nothing))
    end
end

# What an extension says of the arrays whose elements are whole pixels.

"The array as plain numbers, without a copy. Several channels get an axis after the first two."
numbers(array) = array
"Those of one element; `nothing` where the channels have an axis."
channel_count(::AbstractArray) = nothing
"The number that stands for white; `nothing` for plain numbers."
white_level(::AbstractArray) = nothing
"The mask that a query's alpha makes, or `nothing`."
opacity(::AbstractArray) = nothing

"Julia's axes for the library's N, H, W and C, where a third is that of the images."
const GREY_AXES = (3, 2, 1, 4)

axes_of(images) = channel_count(images) == 1 ? GREY_AXES : IMAGE_AXES

ImageSet(images::AbstractArray; options...) = ImageSet(AbstractArray[images]; options...)

"As if every array, whose axes `order` are the library's, were of the first one's size."
function tiles_workload(arrays, order, query_size; fields...)
    (isempty(arrays) || query_size === nothing) && return CWorkload()
    _, height, width, channels = size.((first(arrays),), order)
    return CWorkload(; type=type_code(eltype(first(arrays))), height, width, channels,
        images=sum(array -> size(array, order[1]), arrays), query_height=query_size[2],
        query_width=query_size[1], fields...)
end

function ImageSet(images::AbstractVector{<:AbstractArray}; copy=true, query_size=nothing,
    reuse=nothing, options...)
    calls = positive(:reuse, reuse)
    order = isempty(images) ? IMAGE_AXES : axes_of(first(images))
    workload = tiles_workload(map(numbers, images), order, query_size; calls, borrowed=!copy)
    set = ImageSet(workload; inputs=first(images, 1), options...)
    foreach(image -> push!(set, image; copy), images)
    return set
end

"""
    ImageSet(pointer, T, dims; device, owner=nothing)

A set over the caller's memory on `device`, without a copy: a packed array of `T` and size `dims`.
`pointer` is a host pointer on `"cpu"`, a device pointer on CUDA and a `cl_mem` on OpenCL. The set
keeps `owner` alive. Work that writes the memory must have finished before each search. A `CuArray`
needs none of this: give it to `ImageSet(images; copy=false)`.
"""
function ImageSet(pointer, ::Type{T}, dims::Dims; device, threads=nothing, owner=nothing) where {T}
    check_image_axes(dims)
    set = ImageSet(; device, threads)
    bytes = reduce(Base.checked_mul, dims; init=sizeof(T))
    buffer = new_handle() do wrapped
        @checked ferry_buffer_wrap(set.device::Ptr{Cvoid}, Ptr{Cvoid}(UInt(pointer))::Ptr{Cvoid},
            bytes::Int64, wrapped::Ref{Ptr{Cvoid}})
    end
    try
        view = layout(T, dims, (1, cumprod(dims)...), IMAGE_AXES; buffer)
        @checked ferry_image_set_borrow(set::Ptr{Cvoid}, view::Ref{CArray})
    finally
        # The set keeps the buffer alive.
        @ccall libferry.ferry_buffer_destroy(buffer::Ptr{Cvoid})::Cvoid
    end
    push!(set.borrowed, owner)
    return note_images!(set, T, dims)
end

function destroy(set::ImageSet, handle)
    @ccall libferry.ferry_image_set_destroy(handle::Ptr{Cvoid})::Cvoid
    empty!(set.borrowed)
end

read_choice!(result, set::ImageSet) =
    @checked ferry_image_set_get_choice(set::Ptr{Cvoid}, result::Ref{CChoice})

function check_image_axes(dims)
    2 <= length(dims) <= 4 || throw(ArgumentError(
        "images are [u, v], [u, v, channel] or [u, v, channel, n], not of size $dims"))
end

function note_images!(set, ::Type{T}, dims) where {T}
    if set.pixel_type === nothing
        set.pixel_type = T === Bool ? UInt8 : T
        set.first_size = dims[1:2]
    end
    return set
end

"Adds an array whose axes `order` are the library's N, H, W and C."
function add_images!(set, images, order, copy)
    white = white_level(images)
    if !isempty(set) && white !== nothing && set.white !== nothing && white != set.white
        throw(ArgumentError("images: white is $white in these and $(set.white) in the set's; " *
                            "convert them to one pixel type"))
    end
    pixels = strided(numbers(images))
    view = c_array(pixels, order)
    if copy
        GC.@preserve pixels @checked ferry_image_set_add(set::Ptr{Cvoid}, view::Ref{CArray})
    else
        GC.@preserve pixels @checked ferry_image_set_borrow(set::Ptr{Cvoid}, view::Ref{CArray})
        push!(set.borrowed, pixels)
    end
    set.pixel_type === nothing && (set.white = white)
    return note_images!(set, eltype(pixels), size(pixels))
end

function Base.push!(set::ImageSet, images::AbstractArray; copy=true)
    check_image_axes(size(numbers(images)))
    return add_images!(set, images, axes_of(images), copy)
end

function Base.empty!(set::ImageSet)
    @ccall libferry.ferry_image_set_clear(set::Ptr{Cvoid})::Cvoid
    empty!(set.borrowed)
    set.pixel_type = nothing
    return set
end

Base.length(set::ImageSet) = @ccall libferry.ferry_image_set_count(set::Ptr{Cvoid})::Int64
Base.isempty(set::ImageSet) = length(set) == 0

"The device that was given, or the one that \"auto\" chose."
function images_device(set::ImageSet)
    name = choice(set).device
    return name == from_c(device_info(set.device).name) ? set.device : resolve_device(name, nothing)
end

function describe(set::ImageSet)
    device = GC.@preserve set device_name(
        @ccall libferry.ferry_image_set_device(set::Ptr{Cvoid})::Ptr{Cvoid})
    return "$(length(set)) images on $device"
end
