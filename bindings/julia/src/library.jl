# Loading libferry, calling it, and owning its handles.

libferry::String = ""

function find_or_build_library()
    provided = provided_library()
    provided === nothing || return provided
    if !isfile(OWN_LIBRARY)
        @info "Building libferry; this happens once"
        script = joinpath(PACKAGE, "deps", "build.jl")
        build = `$(Base.julia_cmd()) --startup-file=no --project=$(Base.active_project()) $script`
        run(pipeline(addenv(build, "JULIA_LOAD_PATH" => "@:@stdlib"); stdout=devnull))
    end
    return OWN_LIBRARY
end

function __init__()
    global libferry = Libdl.dlpath(Libdl.dlopen(find_or_build_library()))
    found = VersionNumber(unsafe_string(@ccall libferry.ferry_version()::Cstring))
    needed = pkgversion(@__MODULE__)
    if found.major != needed.major || found.minor < needed.minor
        error("$libferry is version $found, and this package needs $needed")
    end
end

"""
    FerryError

A failure of the library, such as a device that is missing or out of memory. `message` is the
library's own, and `status` is `:memory`, `:limit`, `:unsupported`, `:unavailable`, `:compile`,
`:device` or `:cancelled`. A bad argument throws an `ArgumentError` instead.
"""
struct FerryError <: Exception
    status::Symbol
    message::String
end

Base.showerror(io::IO, error::FerryError) = print(io, "FerryError: ", error.message)

const STATUS_OK, STATUS_END, STATUS_ARGUMENT = 0, 2, -1
const STATUS_NAMES = Dict(3 => :cancelled, -2 => :memory, -3 => :limit, -4 => :unsupported,
    -5 => :unavailable, -6 => :compile, -7 => :device)

# The message belongs to the thread, so the task must not yield between a call and its check.
function check(status::Cint)
    status == STATUS_OK && return nothing
    message = unsafe_string(@ccall libferry.ferry_last_error()::Cstring)
    status == STATUS_ARGUMENT && throw(ArgumentError(message))
    throw(FerryError(get(STATUS_NAMES, status, :unknown), message))
end

"""
`@unchecked f(argument::Type, ...)::Result` calls a function of the library that may take long. From
Julia 1.12 on, other threads can collect garbage meanwhile.
"""
macro unchecked(call)
    (name, arguments...), result = call.args[1].args, call.args[2]
    target = :(libferry.$name($(arguments...))::$result)
    return esc(VERSION >= v"1.12" ? :(@ccall gc_safe=true $target) : :(@ccall $target))
end

"`@checked f(argument::Type, ...)` is the same for one that gives a status, and throws if it fails."
macro checked(call)
    return esc(:(check(@unchecked $call::Cint)))
end

"Runs `make` on the place where the library puts a new handle, and returns the handle."
function new_handle(make)
    handle = Ref(C_NULL)
    make(handle)
    return handle[]
end

"""
An object that owns a `handle` of the library, and has a `destroy` method. The garbage collector
cannot see how much memory that holds, so `close` frees it at once.
"""
abstract type Resource end

function Base.close(resource::Resource)
    handle, resource.handle = resource.handle, C_NULL
    destroy(resource, handle)
    return nothing
end

Base.isopen(resource::Resource) = resource.handle != C_NULL

# Passing the object itself to ccall keeps it from being finalized during the call.
function Base.unsafe_convert(::Type{Ptr{Cvoid}}, resource::Resource)
    isopen(resource) || throw(ArgumentError("this $(nameof(typeof(resource))) is closed"))
    return resource.handle
end

Base.deepcopy_internal(resource::Resource, ::IdDict) =
    throw(ArgumentError("a $(nameof(typeof(resource))) cannot be copied"))

function Base.show(io::IO, resource::Resource)
    print(io, nameof(typeof(resource)), "(", isopen(resource) ? describe(resource) : "closed", ")")
end

"Runs `use` on a resource, and then closes it."
function closing(use, resource::Resource)
    try
        return use(resource)
    finally
        close(resource)
    end
end

"A struct of zeroes that starts with its own size, for the library to fill in."
function empty_info(::Type{T}) where {T}
    words = zeros(Csize_t, sizeof(T) ÷ sizeof(Csize_t))
    words[1] = sizeof(T)
    return Ref(GC.@preserve words unsafe_load(Ptr{T}(pointer(words))))
end

reserved(count) = ntuple(_ -> 0x00, count)

struct CProgress
    report::Ptr{Cvoid}
    user::Ptr{Cvoid}
end

mutable struct Watcher
    const callback::Any
    exception::Any
end

# An exception must not unwind through C, so it cancels the call and is thrown again afterwards.
function report_progress(user::Ptr{Cvoid}, done::Int64, total::Int64)::Bool
    watcher = unsafe_pointer_to_objref(user)::Watcher
    try
        return watcher.callback(done, total) !== false
    catch exception
        watcher.exception = exception
        return false
    end
end

"Runs `call` on the `CProgress` that reports to `callback`."
with_progress(call, ::Nothing) = call(CProgress(C_NULL, C_NULL))

function with_progress(call, callback)
    watcher = Watcher(callback, nothing)
    report = @cfunction(report_progress, Bool, (Ptr{Cvoid}, Int64, Int64))
    try
        return GC.@preserve watcher call(CProgress(report, pointer_from_objref(watcher)))
    finally
        watcher.exception === nothing || throw(watcher.exception)
    end
end

"For options in which the library takes zero to mean the default."
positive(::Symbol, ::Nothing) = 0
positive(name::Symbol, value::Real) =
    value > 0 ? value : throw(ArgumentError("$name must be positive, not $value"))

"Looks a name up in a table of the library's numbers."
function choose(what, table::NamedTuple, name)
    return get(table, Symbol(name)) do
        throw(ArgumentError("unknown $what $(repr(name)); use one of $(keys(table))"))
    end
end
