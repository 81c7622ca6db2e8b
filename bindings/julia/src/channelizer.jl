struct CChannelizerOptions
    size::Csize_t
    channels::Int64
    decimation::Int64
    taps::Ptr{Float32}
    tap_count::Int64
    attenuation::Float64
    max_tap_count::Int64
    select::Ptr{Int64}
    select_count::Int64
    slot_samples::Int64
    slots::Int64
    format::Cint
    order::Cint
    measure_power::Bool
    reserved::NTuple{7,UInt8}
    workload::Ptr{CWorkload}
    gain::Float64
    output_format::Cint
    keep_edges::Bool
    reserved_2::NTuple{3,UInt8}
    offset::Float64
end

struct CChannelizerInfo
    size::Csize_t
    channels::Int64
    decimation::Int64
    tap_count::Int64
    outputs::Int64
    position::Int64
    slot_samples::Int64
    slots::Int64
    format::Cint
    order::Cint
    available_channels::Int64
    tail::Int64
    output_format::Cint
    reserved::NTuple{4,UInt8}
end

struct CDesignOptions
    size::Csize_t
    channels::Int64
    attenuation::Float64
    pass_edge::Float64
    stop_edge::Float64
end

const Sample = Union{ComplexF32,Complex{Int16},Complex{Int8},Complex{UInt8}}
const RealSample = Union{Float32,Int16,Int8,UInt8}

const SAMPLE_FORMATS = (cf32=ComplexF32, ci16=Complex{Int16}, ci8=Complex{Int8},
    cu8=Complex{UInt8}, rf32=Float32, ri16=Int16, ri8=Int8, ru8=UInt8)

"The library's code for a format, which is given by its name or by its element type."
function format_code(name, format)
    T = format isa Type ? format : get(SAMPLE_FORMATS, Symbol(format), nothing)
    T in SAMPLE_FORMATS ||
        throw(ArgumentError("$name is $format; it must be one of $(keys(SAMPLE_FORMATS))"))
    return type_code(T)
end

"Samples as the library reads them, for a stream whose format has the code `format`."
sample_array(::Nothing, format) = nothing
sample_array(samples::AbstractVector{<:Sample}, format) = strided(samples)

function sample_array(samples::AbstractVector{T}, format) where {T<:Number}
    T <: Real && ELEMENT_TYPES[format] <: Real || return strided(samples, ComplexF32)
    return strided(samples, T <: RealSample ? T : Float32)
end

# The library takes an empty list to mean the default, so here only `nothing` does.
function nonempty(name, values)
    isempty(values) && throw(ArgumentError("$name is empty"))
    return values
end

tap_list(::Nothing) = Float32[]
tap_list(taps::AbstractVector{<:Real}) = Vector{Float32}(nonempty("taps", taps))

select_list(::Nothing, channels) = Int64[]
select_list(select::AbstractVector{<:Integer}, channels) =
    from_zero("channel", nonempty("select", select), channels)

list_pointer(list::Vector{T}) where {T} = isempty(list) ? Ptr{T}(C_NULL) : pointer(list)

"""
    Channelizer(channels; decimation=channels, taps, attenuation=100, keep_edges=false, offset=0,
                select, format=:cf32, output_format=:cf32, gain=1, max_tap_count,
                measure_power=false, samples, reuse=1, device, threads)

Splits a stream of samples into evenly spaced channels; feed it with [`channelize!`](@ref).
Channel 1 is centred at zero, and the rest follow in the order of an FFT.

- `decimation`: samples per frame, from 1 to `channels`.
- `taps`: the low-pass filter; by default that of [`design_taps`](@ref) at `attenuation` dB.
- `keep_edges`: design taps that are flat past the channels' edges, so that no signal falls between
  two channels. The decimation then defaults to `channels ÷ 2`.
- `offset`: moves every channel up by this many spacings, from -1 to 1.
- `format`: with `:rf32`, `:ri16`, `:ri8` or `:ru8` the samples are real, and give only the first
  `channels ÷ 2 + 1` channels.
- `output_format`, `gain`: frames are multiplied by the gain, and with `:ci16` or `:ci8` are rounded
  and saturated to `Complex{Int16}` or `Complex{Int8}`. See [`clipped`](@ref).
- `select`: the channels to give, in any order; by default all.
- `max_tap_count`: the most taps that [`set_taps!`](@ref) can switch to without a transient.
- `measure_power`: allows [`channel_power`](@ref).
- `samples`, `reuse`: the length and the number of the calls to come, without which `"auto"` is the
  CPU.

One task at a time may use a channelizer. `position` gives the number of samples so far.
"""
mutable struct Channelizer <: Resource
    handle::Ptr{Cvoid}

    function Channelizer(channels::Integer; decimation=nothing, taps=nothing, attenuation=nothing,
        keep_edges=false, offset=0, select=nothing, format=:cf32, output_format=:cf32, gain=1,
        max_tap_count=nothing, measure_power=false, samples=0, reuse=nothing, device=nothing,
        threads=nothing)
        iszero(gain) && throw(ArgumentError("gain is 0, which would leave nothing"))
        input_type = format_code(:format, format)
        available = ELEMENT_TYPES[input_type] <: Real ? channels ÷ 2 + 1 : channels
        opened = resolve_device(device, threads)
        filter, outputs = tap_list(taps), select_list(select, available)
        workload = CWorkload(; samples, calls=positive(:reuse, reuse))
        handle = GC.@preserve filter outputs with_workload(workload) do hint
            options = CChannelizerOptions(sizeof(CChannelizerOptions), channels,
                positive(:decimation, decimation), list_pointer(filter), length(filter),
                positive(:attenuation, attenuation), positive(:max_tap_count, max_tap_count),
                list_pointer(outputs), length(outputs), 0, 0, input_type, 0, measure_power,
                reserved(7), hint, gain, format_code(:output_format, output_format), keep_edges,
                reserved(3), offset)
            new_handle() do channelizer
                @checked ferry_channelizer_create(opened::Ptr{Cvoid},
                    options::Ref{CChannelizerOptions}, channelizer::Ref{Ptr{Cvoid}})
            end
        end
        return finalizer(close, new(handle))
    end
end

destroy(::Channelizer, handle) =
    @unchecked ferry_channelizer_destroy(handle::Ptr{Cvoid})::Cvoid

read_choice!(result, channelizer::Channelizer) =
    @checked ferry_channelizer_get_choice(channelizer::Ptr{Cvoid}, result::Ref{CChoice})

function info(channelizer::Channelizer)
    result = empty_info(CChannelizerInfo)
    @checked ferry_channelizer_get_info(channelizer::Ptr{Cvoid}, result::Ref{CChannelizerInfo})
    return result[]
end

function describe(channelizer::Channelizer)
    (; channels, decimation, tap_count) = info(channelizer)
    return "$channels channels, decimation $decimation, $tap_count taps"
end

Base.position(channelizer::Channelizer) = info(channelizer).position

"The element type and the size of the frames that the next `count` samples will complete."
function frames_for(channelizer, count)
    (; outputs, output_format) = info(channelizer)
    frames = @ccall libferry.ferry_channelizer_frames(channelizer::Ptr{Cvoid}, count::Int64)::Int64
    return ELEMENT_TYPES[output_format], (outputs, frames)
end

"""
    channelize!(channelizer, samples; progress, queue)
    channelize!(output, channelizer, samples; progress, queue)

Takes the next samples of the stream, and returns the frames that they complete as
`ComplexF32[channel, frame]`, in the kind of array that the samples are. The result has the same
bits however the stream is cut into calls. With `output`, it is a view of the first columns of that.

`Complex{Int16}` stands for `v / 32768`, `Complex{Int8}` for `v / 128` and `Complex{UInt8}` for
`(v - 127.5) / 127.5`, and a real stream's integers scale alike. These and 32-bit floats are read in
place; other numbers are converted.

With a `queue`, the arrays must be on the device, and the call returns at once.
"""
function channelize!(channelizer::Channelizer, samples::AbstractVector; options...)
    output = result_like(samples, frames_for(channelizer, length(samples))...)
    channelize!(output, channelizer, samples; options...)
    return output
end

function channelize!(output::AbstractMatrix, channelizer::Channelizer, samples::AbstractVector;
    progress=nothing, queue=nothing)
    input, target = sample_array(samples, info(channelizer).format), writable("output", output)
    frames = Ref{Int64}()
    if queue === nothing
        GC.@preserve input target with_progress(progress) do reporter
            @checked ferry_channelizer_process(channelizer::Ptr{Cvoid}, c_array(input)::Ref{CArray},
                c_array(target, (1, 2))::Ref{CArray}, reporter::Ref{CProgress}, frames::Ref{Int64})
        end
    else
        progress === nothing || throw(ArgumentError("work on a queue reports no progress"))
        queued(queue, channelizer, input, target) do
            @checked ferry_channelizer_enqueue(channelizer::Ptr{Cvoid}, queue::Ptr{Cvoid},
                c_view(input)::Ref{CArray}, c_view(target, (1, 2))::Ref{CArray}, frames::Ref{Int64})
        end
    end
    return view(output, :, 1:frames[])
end

"""
    flush!(channelizer)
    flush!(output, channelizer; queue)

Ends the stream, and returns the frames that the filter still holds: those that one fewer zeros than
there are taps would complete. The next sample starts a new stream.
"""
function flush!(channelizer::Channelizer)
    T, dims = frames_for(channelizer, info(channelizer).tail)
    return parent(flush!(Matrix{T}(undef, dims), channelizer))
end

function flush!(output::AbstractMatrix, channelizer::Channelizer; queue=nothing)
    target = writable("output", output)
    frames = Ref{Int64}()
    if queue === nothing
        GC.@preserve target @checked ferry_channelizer_flush(
            channelizer::Ptr{Cvoid}, c_array(target, (1, 2))::Ref{CArray}, frames::Ref{Int64})
    else
        queued(queue, channelizer, target) do
            @checked ferry_channelizer_enqueue_flush(channelizer::Ptr{Cvoid}, queue::Ptr{Cvoid},
                c_view(target, (1, 2))::Ref{CArray}, frames::Ref{Int64})
        end
    end
    return view(output, :, 1:frames[])
end

"""
    channelize(samples, channels; flush=false, options...)

Splits a whole recording into `ComplexF32[channel, frame]`, with the options of
[`Channelizer`](@ref). With `flush`, the frames of [`flush!`](@ref) are included.
"""
function channelize(samples::AbstractVector, channels::Integer; flush=false, progress=nothing,
    device=nothing, threads=nothing, options...)
    count, opened = length(samples), resolve_device(device, threads, samples)
    return closing(Channelizer(channels; samples=count, device=opened, options...)) do channelizer
        (; tap_count) = info(channelizer)
        if 0 < count < tap_count && !flush
            @warn "$count samples are fewer than the filter's $tap_count taps, so the frames \
                come out too weak; `flush=true` gives the rest"
        end
        tail = flush && count > 0 ? tap_count - 1 : 0
        output = result_like(samples, frames_for(channelizer, count + tail)...)
        done = size(channelize!(output, channelizer, samples; progress), 2)
        flush && flush!(view(output, :, done+1:size(output, 2)), channelizer)
        return output
    end
end

"""
    reset!(channelizer)

Starts a new stream with the same taps and selection.
"""
function reset!(channelizer::Channelizer)
    @checked ferry_channelizer_reset(channelizer::Ptr{Cvoid})
    return channelizer
end

"""
    seek(channelizer, position; before)

Starts a new stream as if `position` samples had passed, the last of which were `before`. Given one
fewer of those than there are taps, the frames that follow equal those of an unbroken stream.
"""
function Base.seek(channelizer::Channelizer, position::Integer; before=nothing)
    history = sample_array(before, info(channelizer).format)
    view = history === nothing ? C_NULL : Ref(c_array(history))
    GC.@preserve history @checked ferry_channelizer_seek(
        channelizer::Ptr{Cvoid}, position::Int64, view::Ptr{CArray})
    return channelizer
end

"Calls `fetch(taps, capacity, count)` once for the count, and again for the taps."
function fetch_taps(fetch)
    count = Ref{Int64}()
    fetch(C_NULL, 0, count)
    result = Vector{Float32}(undef, count[])
    fetch(result, length(result), count)
    return result
end

"""
    taps(channelizer)

A copy of the filter in use.
"""
function taps(channelizer::Channelizer)
    return fetch_taps() do target, capacity, count
        @checked ferry_channelizer_get_taps(
            channelizer::Ptr{Cvoid}, target::Ptr{Float32}, capacity::Int64, count::Ref{Int64})
    end
end

"""
    design_taps(channels; attenuation=100, pass_edge=0.4, stop_edge=0.6)

A linear-phase low-pass filter with unit gain at zero. The attenuation is in dB, and the edges are
in channel spacings.
"""
function design_taps(channels::Integer; attenuation=nothing, pass_edge=nothing, stop_edge=nothing)
    options = CDesignOptions(sizeof(CDesignOptions), channels, positive(:attenuation, attenuation),
        positive(:pass_edge, pass_edge), positive(:stop_edge, stop_edge))
    return fetch_taps() do target, capacity, count
        @checked ferry_channelizer_design(
            options::Ref{CDesignOptions}, target::Ptr{Float32}, capacity::Int64, count::Ref{Int64})
    end
end

"""
    set_taps!(channelizer, taps)

Changes the filter from the next sample on.
"""
function set_taps!(channelizer::Channelizer, taps::AbstractVector{<:Real})
    list = tap_list(taps)
    @checked ferry_channelizer_set_taps(
        channelizer::Ptr{Cvoid}, list::Ptr{Float32}, length(list)::Int64)
    return channelizer
end

"""
    set_select!(channelizer, select)

Changes the channels that are given from the next sample on; `nothing` selects all.
"""
function set_select!(channelizer::Channelizer, select)
    list = select_list(select, info(channelizer).available_channels)
    GC.@preserve list @checked ferry_channelizer_set_select(
        channelizer::Ptr{Cvoid}, list_pointer(list)::Ptr{Int64}, length(list)::Int64)
    return channelizer
end

"""
    channel_power(channelizer; restart=false)

The mean power of every channel, selected or not, since the last `restart`. The channelizer needs
`measure_power=true`.
"""
function channel_power(channelizer::Channelizer; restart::Bool=false)
    power = Vector{Float64}(undef, info(channelizer).available_channels)
    @checked ferry_channelizer_get_power(
        channelizer::Ptr{Cvoid}, restart::Bool, power::Ptr{Float64}, C_NULL::Ptr{Int64})
    return power
end

"""
    clipped(channelizer)

How many values have not fitted the output format, since the start or a [`reset!`](@ref).
"""
function clipped(channelizer::Channelizer)
    count = Ref{Int64}()
    @checked ferry_channelizer_get_clipped(channelizer::Ptr{Cvoid}, false::Bool, count::Ref{Int64})
    return count[]
end

"""
    channel_frequencies(channels, rate=1; offset=0, real=false)

The centre of each channel at a sample rate of `rate`. Real samples have no negative ones.
"""
function channel_frequencies(channels::Integer, rate=1; offset=0, real=false)
    places = real ? (0:channels÷2) : [2k < channels ? k : k - channels for k in 0:channels-1]
    return [(k + offset) * rate / channels for k in places]
end
