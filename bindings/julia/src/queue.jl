# Work that goes on while the host does something else.

"""
    Ferry.Queue(device=nothing; native, owner, threads)
    Ferry.Queue(stream::CuStream)

Work that a device does in order. A job on resident arrays takes one as `queue`, and then returns at
once. Later uses of its arrays wait for it, and `wait(queue)` waits for all of its work.

`native` is a `CUstream` or `cl_command_queue` to use. It stays the caller's, and the queue keeps
`owner` alive. One task at a time may use a queue.
"""
mutable struct Queue <: Resource
    handle::Ptr{Cvoid}
    const device::Device
    const owner::Any
    const held::Vector{Any} # an event, and what the work before it uses; oldest first

    function Queue(device=nothing; native=nothing, owner=nothing, threads=nothing)
        opened = resolve_device(device, threads)
        handle = new_handle() do queue
            if native === nothing
                @checked ferry_queue_create(opened::Ptr{Cvoid}, queue::Ref{Ptr{Cvoid}})
            else
                stream = Ptr{Cvoid}(UInt(native))
                @checked ferry_queue_wrap(
                    opened::Ptr{Cvoid}, stream::Ptr{Cvoid}, queue::Ref{Ptr{Cvoid}})
            end
        end
        return finalizer(close, new(handle, opened, owner, []))
    end
end

destroy(::Queue, handle) = @unchecked ferry_queue_destroy(handle::Ptr{Cvoid})::Cvoid
describe(queue::Queue) = device_name(queue.device)
native(queue::Queue) = UInt(@ccall libferry.ferry_queue_native(queue::Ptr{Cvoid})::Ptr{Cvoid})

"""
    Ferry.Event(queue)

Passes once all that is now on the queue is complete. `isready(event)` looks, `wait(event)` waits,
and `timedwait(event, seconds)` gives `:ok` or `:timed_out`. Other tasks run during both waits.
"""
mutable struct Event <: Resource
    handle::Ptr{Cvoid}

    function Event(queue::Queue)
        handle = new_handle() do event
            @checked ferry_event_create(queue::Ptr{Cvoid}, event::Ref{Ptr{Cvoid}})
        end
        return finalizer(close, new(handle))
    end
end

destroy(::Event, handle) = @ccall libferry.ferry_event_destroy(handle::Ptr{Cvoid})::Cvoid
describe(event::Event) = isready(event) ? "passed" : "pending"

const STATUS_AGAIN = 1
const PATIENCE = 0.01 # the seconds for which a wait keeps its thread from other tasks

function passes_within(event::Event, seconds)
    status = @unchecked ferry_event_wait(event::Ptr{Cvoid}, seconds::Float64)::Cint
    status == STATUS_AGAIN && return false
    check(status)
    return true
end

Base.isready(event::Event) = passes_within(event, 0)

function Base.timedwait(event::Event, seconds::Real)
    seconds >= 0 || throw(ArgumentError("cannot wait for $seconds seconds"))
    deadline = time() + seconds
    while !passes_within(event, clamp(deadline - time(), 0, PATIENCE))
        time() < deadline || return :timed_out
        yield()
    end
    let_go()
    return :ok
end

Base.wait(event::Event) = (timedwait(event, Inf); nothing)
Base.wait(queue::Queue) = closing(wait, Event(queue))

"""
    Ferry.follow!(queue, event)

Makes later work on the queue wait for the event. The host does not wait.
"""
function follow!(queue::Queue, event::Event)
    @checked ferry_queue_wait_event(queue::Ptr{Cvoid}, event::Ptr{Cvoid})
    return queue
end

# Finalizers run in any order, so a queue and all that its work uses are kept from the garbage
# collector until that work has passed.
const BUSY_QUEUES = Base.IdSet{Queue}()
const BUSY_QUEUES_LOCK = ReentrantLock()

function hold(queue::Queue, event::Event, objects)
    let_go()
    @lock BUSY_QUEUES_LOCK begin
        push!(queue.held, event => objects)
        push!(BUSY_QUEUES, queue)
    end
end

function let_go()
    @lock BUSY_QUEUES_LOCK for queue in collect(BUSY_QUEUES)
        while !isempty(queue.held) && isready(queue.held[1].first)
            popfirst!(queue.held)
        end
        isempty(queue.held) && delete!(BUSY_QUEUES, queue)
    end
end
