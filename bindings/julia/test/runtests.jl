using Ferry, Random, Test

const SEED = 20_000
Random.seed!(SEED)
println("seed $SEED, library $(Ferry.libferry)")

# With CI=true a missing OpenCL device fails its tests; elsewhere they are left out.
const HAS_OPENCL = get(ENV, "CI", "") == "true" ||
                   any(device -> device.available && startswith(device.name, "opencl"), devices())
const DEVICES = HAS_OPENCL ? ["cpu", "opencl"] : ["cpu"]
HAS_OPENCL || println("no OpenCL device: testing on cpu alone")
ENV["FERRY_DEVICE"] = "cpu"

# Pkg.test's `test_args` can name some of the files.
const FILES = !isempty(ARGS) ? ARGS :
              ["library", "runtime", "tiles", "images", "channelizer", "tuner", "cells"]

@testset "Ferry" begin
    @testset "$name" for name in FILES
        include("$name.jl")
    end
end
