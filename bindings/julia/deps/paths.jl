# Where libferry may be. The package and its build script share this.

const PACKAGE = dirname(@__DIR__)
const LIBRARY_FILE = "libferry.$(Libdl.dlext)"
const OWN_LIBRARY = joinpath(PACKAGE, "deps", "lib", LIBRARY_FILE)

"The repository round this package, or `nothing` if Pkg installed the package's folder alone."
function checkout()
    root = dirname(dirname(PACKAGE))
    return isfile(joinpath(root, "include", "ferry", "ferry.h")) ? root : nothing
end

"A library that the user named, built with `make` or installed; otherwise `nothing`."
function provided_library()
    named = get(ENV, "FERRY_LIBRARY", "")
    isempty(named) || return named
    root = checkout()
    if root !== nothing
        made = joinpath(root, "build", LIBRARY_FILE)
        isfile(made) && return made
    end
    installed = Libdl.find_library(["$LIBRARY_FILE.0", LIBRARY_FILE])
    return isempty(installed) ? nothing : installed
end
