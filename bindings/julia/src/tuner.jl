struct CTunerChannel
    offset::Float64
    bandwidth::Float64
    rate::Int64
end

struct CTunerOptions
    size::Csize_t
    rate::Float64
    channels::Ptr{CTunerChannel}
    channel_count::Int64
    attenuation::Float64
    format::Cint
    output_format::Cint
    gain::Float64
    workload::Ptr{CWorkload}
end

struct CTunerInfo
    size::Csize_t
    rate::Float64
    attenuation::Float64
    channel_count::Int64
    position::Int64
    format::Cint
    output_format::Cint
end

struct CTunerChannelInfo
    size::Csize_t
    channel::CTunerChannel
    delay::Float64
    position::Int64
end

const TUNER_FLUSH = -1 # in place of a number of samples

"Checks a channel, which a failure calls by its index from 1."
function tuner_channel(options::CTunerOptions, index, offset::Real, bandwidth::Real, rate=nothing)
    rate === nothing || (isinteger(rate) && 0 < rate < 2.0^63) ||
        throw(ArgumentError("channel $index: the rate is $rate; it must be whole, and above 0"))
    channel = CTunerChannel(offset, bandwidth, something(rate, 0))
    status = @ccall libferry.ferry_tuner_check_channel(
        options::Ref{CTunerOptions}, channel::Ref{CTunerChannel})::Cint
    status == STATUS_OK && return channel
    message = unsafe_string(@ccall libferry.ferry_last_error()::Cstring)
    throw(ArgumentError("channel $index: $message"))
end

"""
    Tuner(rate, channels; attenuation=80, format=:cf32, output_format=:cf32, gain=1, samples,
          reuse=1, device, threads)

Takes any channels out of a stream at `rate` hertz; feed it with [`tune!`](@ref). Each channel is an
`(offset, bandwidth, rate)` in hertz. Its rate is whole, and at least 1.25 times its bandwidth; left
out, it is twice that. Gain is within 0.1 dB of one up to half the bandwidth from its centre, and
down by `attenuation` dB from three quarters on.

- `format`: with `:rf32`, `:ri16`, `:ri8` or `:ru8` the samples are real.
- `output_format`: `:ci16` and `:ci8` are rounded and saturated, after the `gain`.
- `samples`, `reuse`: the length and the number of the calls to come, without which `"auto"` is the
  CPU.

While it runs, `push!(tuner, channel)` adds a channel, [`move_channel!`](@ref) moves one and
`deleteat!(tuner, index)` removes one, with no gap in the others. One task at a time may use it.
"""
mutable struct Tuner <: Resource
    handle::Ptr{Cvoid}

    function Tuner(rate::Real, channels=(); attenuation=nothing, format=:cf32, output_format=:cf32,
        gain=1, samples=0, reuse=nothing, device=nothing, threads=nothing)
        iszero(gain) && throw(ArgumentError("gain is 0, which would leave nothing"))
        opened = resolve_device(device, threads)
        options(list, count, hint) = CTunerOptions(sizeof(CTunerOptions), rate, list, count,
            positive(:attenuation, attenuation), format_code(:format, format),
            format_code(:output_format, output_format), gain, hint)
        list = CTunerChannel[tuner_channel(options(C_NULL, 0, C_NULL), index, channel...)
                             for (index, channel) in enumerate(channels)]
        workload = CWorkload(; samples, calls=positive(:reuse, reuse))
        handle = GC.@preserve list with_workload(workload) do hint
            filled = options(list_pointer(list), length(list), hint)
            new_handle() do tuner
                @checked ferry_tuner_create(
                    opened::Ptr{Cvoid}, filled::Ref{CTunerOptions}, tuner::Ref{Ptr{Cvoid}})
            end
        end
        return finalizer(close, new(handle))
    end
end

destroy(::Tuner, handle) = @unchecked ferry_tuner_destroy(handle::Ptr{Cvoid})::Cvoid

read_choice!(result, tuner::Tuner) =
    @checked ferry_tuner_get_choice(tuner::Ptr{Cvoid}, result::Ref{CChoice})

function info(tuner::Tuner)
    result = empty_info(CTunerInfo)
    @checked ferry_tuner_get_info(tuner::Ptr{Cvoid}, result::Ref{CTunerInfo})
    return result[]
end

describe(tuner::Tuner) = "$(info(tuner).channel_count) channels from $(info(tuner).rate) Hz"

Base.position(tuner::Tuner) = info(tuner).position

"""
    tuned_channels(tuner)

The `offset`, `bandwidth`, `rate` and `delay` of each channel, as named tuples. Counting from 0, its
output `m` is the input at `m / rate - delay` seconds.
"""
function tuned_channels(tuner::Tuner)
    return map(0:info(tuner).channel_count-1) do index
        result = empty_info(CTunerChannelInfo)
        @checked ferry_tuner_get_channel(
            tuner::Ptr{Cvoid}, index::Int64, result::Ref{CTunerChannelInfo})
        (; offset, bandwidth, rate) = result[].channel
        (; offset, bandwidth, rate, result[].delay)
    end
end

"Runs `call` on one array for all the channels, which lies where `like` does, and slices it."
function with_outputs(call, tuner::Tuner, samples, like)
    (; channel_count, output_format) = info(tuner)
    counts = Vector{Int64}(undef, channel_count)
    total = @ccall libferry.ferry_tuner_count(
        tuner::Ptr{Cvoid}, samples::Int64, counts::Ptr{Int64})::Int64
    output = result_like(like, ELEMENT_TYPES[output_format], (total,))
    target = writable("output", output)
    GC.@preserve target call(target)
    return [view(output, stop-count+1:stop) for (count, stop) in zip(counts, cumsum(counts))]
end

"""
    tune!(tuner, samples; progress, queue)

Takes the next samples of the stream, as [`channelize!`](@ref) does, and returns a vector for each
channel. They have the same bits however the stream is cut into calls, and lie where the samples do.
With a [`Queue`](@ref) the samples are on the device, and the call returns at once.
"""
function tune!(tuner::Tuner, samples::AbstractVector; progress=nothing, queue=nothing)
    input = sample_array(samples, info(tuner).format)
    return with_outputs(tuner, length(samples), input) do target
        if queue === nothing
            GC.@preserve input with_progress(progress) do reporter
                @checked ferry_tuner_process(tuner::Ptr{Cvoid}, c_array(input)::Ref{CArray},
                    c_array(target)::Ref{CArray}, reporter::Ref{CProgress})
            end
        else
            progress === nothing || throw(ArgumentError("work on a queue reports no progress"))
            queued(queue, tuner, input, target) do
                @checked ferry_tuner_enqueue(tuner::Ptr{Cvoid}, queue::Ptr{Cvoid},
                    c_view(input)::Ref{CArray}, c_view(target)::Ref{CArray})
            end
        end
    end
end

"""
    flush!(tuner; like, queue)

Ends the stream, and returns what each channel's filter still holds, in the kind of array that
`like` is; by default on the host. The next sample starts a new stream.
"""
function flush!(tuner::Tuner; like::AbstractArray=Float32[], queue=nothing)
    return with_outputs(tuner, TUNER_FLUSH, like) do target
        if queue === nothing
            @checked ferry_tuner_flush(tuner::Ptr{Cvoid}, c_array(target)::Ref{CArray})
        else
            queued(queue, tuner, target) do
                @checked ferry_tuner_enqueue_flush(
                    tuner::Ptr{Cvoid}, queue::Ptr{Cvoid}, c_view(target)::Ref{CArray})
            end
        end
    end
end

"""
    clipped(tuner; restart=false)

How many outputs have not fitted the output format since the last `restart`.
"""
function clipped(tuner::Tuner; restart::Bool=false)
    count = Ref{Int64}()
    @checked ferry_tuner_get_clipped(tuner::Ptr{Cvoid}, restart::Bool, count::Ref{Int64})
    return count[]
end

"""
    reset!(tuner)
    seek(tuner, position)

Starts a new stream with the same channels; with `seek`, as if `position` zeros had passed.
"""
reset!(tuner::Tuner) = seek(tuner, 0)

function Base.seek(tuner::Tuner, position::Integer)
    @checked ferry_tuner_seek(tuner::Ptr{Cvoid}, position::Int64)
    return tuner
end

function checked_channel(tuner::Tuner, index, channel)
    (; rate, attenuation, format) = info(tuner)
    options = CTunerOptions(sizeof(CTunerOptions), rate, C_NULL, 0, attenuation, format, 0, 0,
        C_NULL)
    return tuner_channel(options, index, channel...)
end

channel_from_zero(tuner, index) = only(from_zero("channel", [index], info(tuner).channel_count))

function Base.push!(tuner::Tuner, channel)
    added = checked_channel(tuner, info(tuner).channel_count + 1, channel)
    @checked ferry_tuner_add(tuner::Ptr{Cvoid}, added::Ref{CTunerChannel}, 1::Int64)
    return tuner
end

function Base.deleteat!(tuner::Tuner, index::Integer)
    @checked ferry_tuner_remove(tuner::Ptr{Cvoid}, channel_from_zero(tuner, index)::Int64)
    return tuner
end

"""
    move_channel!(tuner, index, offset)

Gives a channel a new offset from the next sample on. Its outputs go on without a gap.
"""
function move_channel!(tuner::Tuner, index::Integer, offset::Real)
    place = channel_from_zero(tuner, index)
    (; bandwidth, rate) = tuned_channels(tuner)[index]
    checked_channel(tuner, index, (offset, bandwidth, rate))
    @checked ferry_tuner_move(tuner::Ptr{Cvoid}, place::Int64, offset::Float64)
    return tuner
end
