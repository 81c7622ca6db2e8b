@testset "a DeviceArray is copied, viewed and closed on $device" for device in DEVICES
    host = rand(Float32, 4, 5, 3)
    array = DeviceArray(host; device)
    @test Array(array) == host
    @test Array(view(array, 4:-2:1, 2, :)) == host[4:-2:1, 2, :]
    @test size(view(array, 3:2, :, :)) == (0, 5, 3)
    @test_throws BoundsError view(array, 5, :, :)
    array[2, 3, 1] = host[2, 3, 1] = 7
    @test array[2, 3, 1] == 7
    @test array .+ 1 == host .+ 1
    @test Array(Ferry.resident(PermutedDimsArray(array, (3, 1, 2)))) == permutedims(host, (3, 1, 2))
    @test Array(Ferry.resident(view(array, :, :, 2)')) == host[:, :, 2]'
    copyto!(view(array, :, 1, 1), zeros(4))
    @test copyto!(similar(host), copy(array))[:, 1:2, 1] == [zeros(4) host[:, 2, 1]]
    @test_throws DimensionMismatch copyto!(array, zeros(2))
    @test occursin(device, repr("text/plain", array))
    close(array)
    @test_throws "is closed" Array(array)
    @test_throws ArgumentError DeviceArray{Float16}(undef, 2; device)
    @test_throws ArgumentError DeviceArray{UInt8}(undef, -2; device)
end

@testset "indices are made to start at 1 where they lie on $device" for device in DEVICES
    indices = DeviceArray(Int32.(-1:998); device)
    Ferry.from_one!(view(indices, 2:1000))
    Ferry.from_one!(view(indices, 1:999:1000))
    @test Array(indices) == [0:998; 1000]
end

@testset "an event passes on $device" for device in DEVICES
    queue = Ferry.Queue(device)
    indices = DeviceArray(zeros(Int64, 100); device)
    Ferry.from_one!(indices, queue)
    event = Ferry.Event(queue)
    wait(Ferry.follow!(Ferry.Queue(device), event))
    @test isready(event) && timedwait(event, 0) == :ok
    @test isempty(Ferry.BUSY_QUEUES)
    @test Array(indices) == ones(100)
    @test_throws ArgumentError timedwait(event, -1)
end

HAS_OPENCL && @testset "a pinned array lasts as its memory is used, and pools are trimmed" begin
    used() = (GC.gc(); GC.gc(); Ferry.pools("opencl").pinned_used_bytes)
    before = used()
    kept = Ref{Any}()
    keep_reshaped() = (kept[] = vec(fill!(pinned(Int32, 1000, 1000; device="opencl"), 3)); nothing)
    keep_reshaped()
    @test used() - before >= 4_000_000
    @test (() -> sum(Array(DeviceArray(kept[]; device="opencl"))))() == 3_000_000
    kept[] = nothing
    @test used() == before
    @test Ferry.pools("opencl").pinned_idle_bytes > 0
    Ferry.trim_pools!("opencl")
    @test Ferry.pools("opencl").pinned_idle_bytes == 0

    limit = Ferry.pools("opencl").device_limit_bytes
    Ferry.limit_pools!("opencl"; device_bytes=0)
    close(DeviceArray{UInt8}(undef, 1 << 20; device="opencl"))
    @test Ferry.pools("opencl").device_idle_bytes == 0
    Ferry.limit_pools!("opencl"; device_bytes=limit)
    @test_throws ArgumentError pinned(String, 2)
end

@testset "a named device is opened once" begin
    @test Ferry.resolve_device("cpu", 2).handle == Ferry.resolve_device(:cpu, 2).handle
    @test Ferry.resolve_device("cpu", 2).handle != Ferry.resolve_device("cpu", 3).handle
end

# A collection that had to wait for the call could not end while its map is half written.
VERSION >= v"1.12" && Threads.nthreads() > 1 &&
@testset "other threads collect garbage during a long call" begin
    images, query = rand(Float32, 600, 600), rand(Float32, 100, 100)
    dists = fill(NaN32, 501, 501)
    score() = tile_scores!(dists, query, images; method=:direct, threads=1)
    is_midway() = !isnan(dists[1]) && isnan(dists[end])
    collected_midway = any(1:5) do _
        fill!(dists, NaN32)
        call = Threads.@spawn score()
        while isnan(dists[1]) && !istaskdone(call)
            yield()
        end
        GC.gc(false)
        midway = is_midway()
        wait(call)
        midway
    end
    @test collected_midway
end
