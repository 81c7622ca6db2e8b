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
end

struct CDesignOptions
    size::Csize_t
    channels::Int64
    attenuation::Float64
    pass_edge::Float64
    stop_edge::Float64
end

const Sample = Union{ComplexF32,Complex{Int16},Complex{Int8},Complex{UInt8}}

sample_array(::Nothing) = nothing
sample_array(samples::AbstractVector{<:Sample}) = strided(samples)
sample_array(samples::AbstractVector{<:Number}) = strided(samples, ComplexF32)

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
    Channelizer(channels; decimation=channels, taps, attenuation=100, select, max_tap_count,
                measure_power=false, samples, reuse=1, device, threads)

Splits a stream of complex samples into evenly spaced channels; feed it with [`channelize!`](@ref).
Channel 1 is centred at zero, and the rest follow in the order of an FFT.

- `decimation`: samples per frame, from 1 to `channels`.
- `taps`: the low-pass filter; by default that of [`design_taps`](@ref) at `attenuation` dB.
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
        select=nothing, max_tap_count=nothing, measure_power=false, samples=0, reuse=nothing,
        device=nothing, threads=nothing)
        opened = resolve_device(device, threads)
        filter, outputs = tap_list(taps), select_list(select, channels)
        workload = CWorkload(; samples, calls=positive(:reuse, reuse))
        handle = GC.@preserve filter outputs with_workload(workload) do hint
            options = CChannelizerOptions(sizeof(CChannelizerOptions), channels,
                positive(:decimation, decimation), list_pointer(filter), length(filter),
                positive(:attenuation, attenuation), positive(:max_tap_count, max_tap_count),
                list_pointer(outputs), length(outputs), 0, 0, 0, 0, measure_power, reserved(7),
                hint)
            new_handle() do channelizer
                @checked ferry_channelizer_create(opened::Ptr{Cvoid},
                    options::Ref{CChannelizerOptions}, channelizer::Ref{Ptr{Cvoid}})
            end
        end
        return finalizer(close, new(handle))
    end
end

destroy(::Channelizer, handle) =
    @ccall libferry.ferry_channelizer_destroy(handle::Ptr{Cvoid})::Cvoid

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

frame_count(channelizer, samples) = @ccall libferry.ferry_channelizer_frames(
    channelizer::Ptr{Cvoid}, length(samples)::Int64)::Int64

"""
    channelize!(channelizer, samples; progress)
    channelize!(output, channelizer, samples; progress)

Takes the next samples of the stream, and returns the frames that they complete as
`ComplexF32[channel, frame]`. The result has the same bits however the stream is cut into calls.
With `output`, it is a view of the first columns of that.

`Complex{Int16}` stands for `v / 32768`, `Complex{Int8}` for `v / 128` and `Complex{UInt8}` for
`(v - 127.5) / 127.5`. These and `ComplexF32` are read in place; other numbers are converted.
"""
function channelize!(channelizer::Channelizer, samples::AbstractVector; options...)
    output = Matrix{ComplexF32}(undef, info(channelizer).outputs, frame_count(channelizer, samples))
    channelize!(output, channelizer, samples; options...)
    return output
end

function channelize!(output::AbstractMatrix, channelizer::Channelizer, samples::AbstractVector;
    progress=nothing)
    input = sample_array(samples)
    source, target = c_array(input), c_array(writable("output", output), (1, 2))
    frames = Ref{Int64}()
    GC.@preserve input output with_progress(progress) do reporter
        @checked ferry_channelizer_process(channelizer::Ptr{Cvoid}, source::Ref{CArray},
            target::Ref{CArray}, reporter::Ref{CProgress}, frames::Ref{Int64})
    end
    return view(output, :, 1:frames[])
end

"""
    channelize(samples, channels; options...)

Splits a whole recording into `ComplexF32[channel, frame]`, with the options of
[`Channelizer`](@ref).
"""
function channelize(samples::AbstractVector, channels::Integer; progress=nothing, options...)
    return closing(Channelizer(channels; samples=length(samples), options...)) do channelizer
        channelize!(channelizer, samples; progress)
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
    history = sample_array(before)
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
    list = select_list(select, info(channelizer).channels)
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
    power = Vector{Float64}(undef, info(channelizer).channels)
    @checked ferry_channelizer_get_power(
        channelizer::Ptr{Cvoid}, restart::Bool, power::Ptr{Float64}, C_NULL::Ptr{Int64})
    return power
end

"""
    channel_frequencies(channels, rate=1)

The centre of each channel at a sample rate of `rate`.
"""
channel_frequencies(channels::Integer, rate=1) =
    [(2k < channels ? k : k - channels) * rate / channels for k in 0:channels-1]
