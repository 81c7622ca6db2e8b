# The extension, against the stand-in beside this file. The test CUDA driver runs a stream only when
# something waits for it, so a missing wait reads old data.

using CUDA, Ferry, Random, Test

Random.seed!(20_000)
ENV["FERRY_DEVICE"] = "auto"

"The contents as they are now, whatever is queued on the array."
peek(array::CuArray) = fetch(@async Array(typeof(array)(array.address, array.dims, CUDA.stream())))

"What a call gives, and whether it left every `CuArray` on the card."
function on_the_card(call)
    before = CUDA.DOWNLOADS[]
    result = call()
    @test CUDA.DOWNLOADS[] == before
    return result
end

@testset "CUDA.jl" begin
    images = rand(UInt8, 12, 11, 3, 4)
    query = images[2:6, 3:6, :, 3]
    dists = tile_scores(query, images; device="cpu")

    @testset "the driver shows a missing wait" begin
        @test peek(CuArray(images)) != images
    end

    @testset "tiles take and give CuArrays, and their views" begin
        found = on_the_card(() -> tile_scores(CuArray(query), CuArray(images)))
        @test found isa CuArray && Array(found) == dists
        @test tile_search(query, CuArray(images))[1].index == CartesianIndex(2, 3, 3)
        turned = PermutedDimsArray(CuArray(permutedims(images, (3, 1, 2, 4))), (2, 3, 1, 4))
        @test Array(tile_scores(query, view(turned, 2:12, :, :, 4:-1:1))) == dists[2:end, :, 4:-1:1]
        target = CuArray(zero(dists))
        @test tile_scores!(target, query, CuArray(images)) === target
        @test Array(target) == dists
        mask = rand(Bool, 5, 4) .| (1:5 .== 1)
        @test Array(tile_scores(query, CuArray(images); mask=CuArray(mask))) ==
              tile_scores(query, images; mask, device="cpu")
    end

    @testset "a set that borrows sees each write, from any task" begin
        borrowed = CuArray(zero(images))
        set = ImageSet(borrowed; copy=false)
        @test choice(set).device == "cuda:0"
        copyto!(borrowed, images)
        @test Array(tile_scores(query, set)) == dists
        wait(@async copyto!(borrowed, reverse(images; dims=4)))
        @test Array(tile_scores(query, set)) == reverse(dists; dims=3)
    end

    @testset "a queued job is in order with the task's stream, and the host does not wait" begin
        for queue in (Ferry.Queue("cuda"), Ferry.Queue(CUDA.stream()))
            source, target = CuArray(zero(images)), CuArray(zero(dists))
            set = ImageSet(source; copy=false)
            CUDA.synchronize()
            copyto!(source, images)
            tile_scores!(target, query, set; queue)
            @test iszero(peek(target))
            copyto!(source, zero(images))
            @test Array(target) == dists
        end
    end

    @testset "the channelizer takes and gives CuArrays" begin
        samples = randn(ComplexF64, 640)
        frames = channelize(samples, 16; device="cpu")
        found = on_the_card(() -> channelize(CuArray(samples), 16))
        @test found isa CuArray && Array(found) ≈ frames
        channelizer, queue = Channelizer(16; device="cuda"), Ferry.Queue("cuda")
        target = CuArray(zero(frames))
        channelize!(target, channelizer, CuArray(ComplexF32.(samples)); queue)
        @test Array(target) ≈ frames
    end

    @testset "the tuner takes and gives CuArrays" begin
        samples, channels = randn(ComplexF32, 2000), [(1000, 400, 800)]
        wanted = only(tune!(Tuner(8000, channels; device="cpu"), samples))
        for queue in (nothing, Ferry.Queue("cuda"))
            tuner = Tuner(8000, channels; device="cuda")
            found = only(on_the_card(() -> tune!(tuner, CuArray(samples); queue)))
            @test parent(found) isa CuArray && Array(parent(found)) ≈ wanted
        end
    end

    @testset "the locator takes and gives CuArrays" begin
        points, cells = [0.0 1 0 0 1; 0 0 1 0 1; 0 0 0 1 1], [1 2; 2 3; 3 4; 4 5]
        locator = CellLocator(CuArray(points), CuArray(cells), :tetra)
        @test choice(locator).device == "cuda:0"
        probes = [0.1 9 0.6; 0.1 9 0.6; 0.1 9 0.6]
        found = on_the_card(() -> locate(locator, CuArray(probes)))
        @test found isa CuArray && Array(found) == [1, 0, 2]
        on_the_card(() -> refit!(locator, CuArray(points .+ 2)))
        boxes = [2 0; 2.5 1; 2 0; 2.5 1; 2 0; 2.5 1]
        hits = on_the_card(() -> within_bounds(locator, CuArray(boxes); sorted=true))
        @test hits.ids isa CuArray && (Array(hits.offsets), Array(hits.ids)) == ([1, 3, 3], [1, 2])
        @test Array(count_cells(locator, :box, CuArray(boxes))) == [2, 0]
    end
end
