# Builds libferry into deps/lib, unless one is provided. `Pkg.build` runs this, and so does
# `using Ferry` when it finds no library.

import LibGit2, Libdl, Pkg

include("paths.jl")

"Pkg keeps only the package's folder of a repository, so this fetches the C sources beside it."
function fetch_sources(folder)
    uuid = Base.UUID(Pkg.TOML.parsefile(joinpath(PACKAGE, "Project.toml"))["uuid"])
    package = Pkg.dependencies()[uuid]
    if package.git_source === nothing
        error("Ferry's C sources are not at hand; set FERRY_LIBRARY to a built $LIBRARY_FILE")
    end
    LibGit2.with(LibGit2.clone(package.git_source, folder)) do repository
        revision = package.git_revision
        is_branch = LibGit2.lookup_branch(repository, "origin/$revision", true) !== nothing
        object = LibGit2.GitObject(repository, is_branch ? "origin/$revision" : revision)
        commit = LibGit2.GitHash(LibGit2.peel(LibGit2.GitCommit, object))
        LibGit2.checkout!(repository, string(commit))
    end
    return folder
end

function build_library(scratch)
    if Sys.which("cmake") === nothing
        error("building libferry needs CMake and a C compiler; or set FERRY_LIBRARY to a built one")
    end
    sources = @something checkout() fetch_sources(joinpath(scratch, "sources"))
    build = joinpath(scratch, "build")
    run(`cmake -S $sources -B $build -DFERRY_CLI=OFF -DFERRY_CHECKS=OFF`)
    run(`cmake --build $build --target ferry --parallel $(Sys.CPU_THREADS)`)

    # A rename, so that no other process loads half a file.
    mkpath(dirname(OWN_LIBRARY))
    partial = "$OWN_LIBRARY.$(getpid())"
    cp(realpath(joinpath(build, LIBRARY_FILE)), partial; force=true)
    mv(partial, OWN_LIBRARY; force=true)
end

provided_library() === nothing && mktempdir(build_library)
