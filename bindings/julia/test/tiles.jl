"The definition of `metric` for one query and one window."
function window_score(metric, query, window, mask)
    weights = mask .* ones(size(query))
    centred(x) = x .- sum(weights .* x; dims=(1, 2)) ./ sum(weights; dims=(1, 2))
    a, b = Float64.(query), Float64.(window)
    if metric in (:ccoeff, :ncc)
        a, b = centred(a), centred(b)
    end
    a, b = a .* weights, b .* weights
    norm = metric in (:ssd_normed, :ccorr_normed, :ncc) ? sqrt(sum(abs2, a) * sum(abs2, b)) : 1
    metric === :sad && return sum(abs, a - b)
    return (metric in (:ssd, :ssd_normed) ? sum(abs2, a - b) : sum(a .* b)) / norm
end

"The plain loop that `tile_scores` replaces."
function loop_scores(query, images)
    query, images = Array{Float64}(query), Array{Float64}(images)
    dists = zeros((size(images)[1:2] .- size(query)[1:2] .+ 1)..., size(images, 4))
    for n in axes(dists, 3), v in axes(dists, 2), u in axes(dists, 1)
        for c in axes(query, 3), j in axes(query, 2), i in axes(query, 1)
            dists[u, v, n] += abs(query[i, j, c] - images[u+i-1, v+j-1, c, n])
        end
    end
    return dists
end

best_first(dists) = CartesianIndices(dists)[sortperm(vec(dists))]
indices(matches) = [match.index for match in matches]

@testset "the headline shape equals the loop on $device" for device in DEVICES
    images = rand(UInt8, 32, 32, 3, 50)
    query = images[4:13, 20:29, :, 37]
    expected = loop_scores(query, images)
    dists = tile_scores(query, images; device)
    @test dists isa Array{UInt32,3}
    @test dists == expected
    @test tile_scores(query, Float32.(images); device) == expected

    set = ImageSet(images; device)
    matches = tile_search(query, set; top=10)
    @test first(matches) == Match(CartesianIndex(4, 20, 37), 0.0, (4.0, 20.0))
    @test indices(matches) == best_first(expected)[1:10]
    @test [match.score for match in matches] == dists[indices(matches)]
    @test repr(set) == "ImageSet(50 images on \"$(device == "cpu" ? "cpu" : "opencl:0")\")"
end

@testset "$T pixels give $S scores" for (T, S) in
                                        [UInt16 => UInt32, Float32 => Float32, Float64 => Float64]
    images, query = rand(T, 13, 9, 2, 3), rand(T, 5, 3, 2)
    dists = tile_scores(query, images)
    @test dists isa Array{S,3}
    @test dists ≈ loop_scores(query, images)
end

const METRICS = [:sad, :ssd, :ssd_normed, :ccorr, :ccorr_normed, :ccoeff, :ncc]

@testset "$metric follows its definition" for metric in METRICS
    image, query = rand(Float32, 12, 9, 3) .+ 1, rand(Float32, 4, 3, 3) .+ 1
    binary = [1 0 1; 1 1 0; 0 1 1; 1 1 1]
    for mask in [nothing, binary, binary .> 0, rand(4, 3), rand(Float32, 4, 3, 3)]
        expected = [window_score(metric, query, image[u:u+3, v:v+2, :], something(mask, 1))
                    for u in 1:9, v in 1:7]
        for method in [:auto, :direct, :fft]
            @test tile_scores(query, image; metric, mask, method) ≈ expected rtol = 1e-4
        end
        best = metric in (:sad, :ssd, :ssd_normed) ? argmin(expected) : argmax(expected)
        @test indices(tile_search(query, image; metric, mask)) == [best]
    end
end

@testset "the query's axes say what the images' are" begin
    images, query = rand(UInt8, 9, 8, 4), rand(UInt8, 3, 2)
    expected = loop_scores(query, reshape(images, 9, 8, 1, 4))
    @test tile_scores(query, images) == expected
    @test tile_scores(query, images[:, :, 2]) == expected[:, :, 2]
    @test tile_scores(query, collect(eachslice(images; dims=3))) == expected
    @test size(tile_scores(rand(UInt8, 3, 2, 4), images)) == (7, 7)
end

@testset "views are read in place" begin
    whole, query = rand(UInt8, 20, 18, 3, 6), rand(UInt8, 4, 5, 3)
    interleaved = PermutedDimsArray(rand(UInt8, 3, 20, 18, 6), (2, 3, 1, 4))
    layouts = (view(whole, 19:-2:1, 2:17, :, 2:3:6), interleaved, view(interleaved, 3:9, :, :, :),
        reshape(view(whole, :, :, :, 2:3), 10, 36, 3, 2), reinterpret(UInt16, whole))
    for images in layouts
        @test Ferry.strided(images) === images
        @test tile_scores(query, images) == loop_scores(query, images)
    end
    image = rand(9, 7)'
    @test Ferry.strided(image) === image
    @test tile_scores(ones(2, 3), image) ≈ loop_scores(ones(2, 3), image)[:, :, 1]

    scattered = view(whole, :, :, :, [5, 1, 2])
    @test tile_scores(query, scattered) == loop_scores(query, scattered)

    large = view(rand(UInt8, 64, 64, 3, 400), 2:63, :, :, :)
    tile_search(query, large)
    @test @allocated(tile_search(query, large)) < length(large) ÷ 100
end

@testset "tile_scores! fills a view and nothing round it" begin
    images, query = rand(UInt8, 9, 8, 3, 2), rand(UInt8, 3, 3, 3)
    canvas = zeros(UInt32, 9, 6, 2)
    dists = view(canvas, 2:8, :, :)
    @test tile_scores!(dists, query, images) === dists
    @test dists == loop_scores(query, images)
    @test iszero(canvas[[1, 9], :, :])
    @test_throws ArgumentError tile_scores!(canvas, query, images)
    @test_throws ArgumentError tile_scores!(zeros(7, 6, 2), query, images)
    @test_throws "strided" tile_scores!(view(canvas, collect(2:8), :, :), query, images)
end

@testset "search options" begin
    images, query = rand(0x00:0x03, 11, 9, 1, 4), rand(0x00:0x03, 3, 2, 1)
    dists = loop_scores(query, images)
    order = best_first(dists)
    @test indices(tile_search(query, images; top=10^6)) == order
    @test indices(tile_search(query, images; threshold=5)) == filter(i -> dists[i] <= 5, order)
    @test tile_search(query, images; threshold=-1) == Match{3}[]
    @test indices(tile_search(query, images; per_image=true)) == unique(i -> i[3], order)

    apart = foldl(order; init=CartesianIndex{3}[]) do kept, i
        any(k -> k[3] == i[3] && maximum(abs, Tuple(k - i)) < 3, kept) ? kept : push!(kept, i)
    end
    @test indices(tile_search(query, images; top=12, min_distance=3)) == apart[1:12]

    blob(n, centre) = [exp(-sum(abs2, (u, v) .- centre) / 18) for u in 1:n, v in 1:n]
    match = only(tile_search(blob(15, (8, 8)), blob(40, (20.3, 17.8)); metric=:ssd, subpixel=true))
    @test collect(match.position) ≈ [13.3, 10.8] atol = 0.03
end

@testset "many queries, and images of different sizes" begin
    images = [rand(UInt8, 12, 7, 3), rand(UInt8, 6, 15, 3, 2)]
    queries = [images[2][2:4, 9:14, :, 2], images[1][3:11, 2:3, :]]
    found = tile_search(queries, images; mask=[nothing, trues(9, 2)])
    @test indices.(found) == [[CartesianIndex(2, 9, 3)], [CartesianIndex(3, 2, 1)]]
    @test tile_scores(queries, images[1]) == [loop_scores(q, images[1])[:, :, 1] for q in queries]
    @test_throws ArgumentError tile_scores(queries[1], images)
    @test_throws DimensionMismatch tile_search(queries, images; mask=[nothing])
end

@testset "a set copies or borrows" begin
    image, query = zeros(UInt8, 4, 4), zeros(UInt8, 4, 4)
    set = push!(ImageSet(image), image; copy=false)
    push!(set, fill(0x02, 4, 4); copy=false)
    image .= 1
    GC.gc()
    @test vec(tile_scores(query, set)) == [0, 16, 32]
    @test_throws ArgumentError push!(set, zeros(Float32, 4, 4))
    @test length(set) == 3
    @test_throws "no images" tile_search(query, empty!(set))
    @test tile_scores(query, push!(set, fill(0.5, 5, 4))) == fill(8.0, 2, 1, 1)
end

@testset "a set reads the caller's memory on $name" for name in DEVICES
    images, query = rand(UInt8, 32, 32, 3, 5), rand(UInt8, 10, 10, 3)
    device, made = Device(name), Ref(C_NULL)
    Ferry.check(@ccall Ferry.libferry.ferry_buffer_create(
        device::Ptr{Cvoid}, sizeof(images)::Int64, made::Ref{Ptr{Cvoid}})::Cint)
    native = @ccall Ferry.libferry.ferry_buffer_native(made[]::Ptr{Cvoid})::Ptr{Cvoid}
    set = ImageSet(native, UInt8, size(images); device)
    for _ in 1:2
        Ferry.check(@ccall Ferry.libferry.ferry_buffer_write(
            made[]::Ptr{Cvoid}, 0::Int64, rand!(images)::Ptr{UInt8}, sizeof(images)::Int64)::Cint)
        @test tile_scores(query, set) == loop_scores(query, images)
    end
    close(set)
    @ccall Ferry.libferry.ferry_buffer_destroy(made[]::Ptr{Cvoid})::Cvoid
end

@testset "tasks share a set" begin
    images = rand(UInt8, 32, 32, 3, 40)
    set = ImageSet(images)
    tasks = [Threads.@spawn tile_search(images[2:11, 5:14, :, n], set) for n in 1:40]
    @test [only(fetch(task)).index for task in tasks] == CartesianIndex.(2, 5, 1:40)
end

@testset "progress reports, cancels and passes exceptions on" begin
    images, query = rand(UInt8, 32, 32, 3, 4000), rand(UInt8, 10, 10, 3)
    reports = []
    tile_scores(query, images; progress=(done, total) -> push!(reports, done / total))
    @test issorted(reports) && last(reports) == 1
    failure = @test_throws FerryError tile_search(query, images; progress=(_, _) -> false)
    @test failure.value.status === :cancelled
    @test_throws DomainError tile_search(query, images; progress=(_, _) -> sqrt(-1))
end

@testset "bad arguments throw" begin
    images, query = rand(UInt8, 9, 8, 3, 2), rand(UInt8, 3, 3, 3)
    @test_throws "channel" tile_scores(query[:, :, 1:2], images)
    @test_throws "flat" tile_scores(zero(query), images; metric=:ncc)
    @test_throws ArgumentError tile_scores(rand(UInt8, 12, 3, 3), images)
    @test_throws ArgumentError tile_scores(query, images; metric=:sum)
    @test_throws ArgumentError tile_scores(query, images; method=:guess)
    @test_throws ArgumentError tile_scores(query, Int.(images))
    @test_throws ArgumentError tile_scores(query, Float16.(images))
    @test_throws ArgumentError tile_scores(query[:, :, 1], images)
    @test_throws ArgumentError tile_scores(images, images)
    @test_throws ArgumentError tile_search(query, images; top=0)
    @test_throws ArgumentError tile_search(query, ImageSet(images); device="cpu")
    @test_throws ArgumentError ImageSet(rand(UInt8, 5))
    @test_throws InexactError tile_scores(query .+ 0.5, images)
end

@testset "one ranking over queries, angles and scales" begin
    image = rand(UInt8, 40, 50)
    query = rand(UInt8, 7, 9)
    image[11:19, 21:27] = rotl90(query)
    match = only(tile_search(query, image; metric=:ncc, angles=0:45:315, scales=[1, 1.5]))
    @test (match.index, match.score) == (CartesianIndex(11, 21), 1)
    @test (match.angle, match.scale, match.centre) == (90, 1, (15, 24))
    @test_throws "angles" tile_search(query, image; angles=Float64[])

    queries = [zeros(UInt8, 3, 3), image[2:6, 3:9], image[2:6, 4:10], image[30:34, 3:9]]
    joint = tile_search(queries, image; metric=:ncc, top=2, joint=true, skip_flat=true,
        max_overlap=0.25)
    @test [match.query for match in joint] == [2, 4]
    apart = tile_search(zeros(UInt8, 2, 2), zeros(UInt8, 9, 9); top=99, min_distance=(4, 8))
    @test [Tuple(match.index) for match in apart] == [(1, 1), (5, 1)]
end

@testset "pairs" begin
    images = rand(Float32, 12, 10, 5)
    queries = view(images, 3:8, 4:7, :)
    maps = tile_scores_pairs(queries, images; metric=:ssd)
    @test maps[:, :, 4] ≈ tile_scores(queries[:, :, 4], images[:, :, 4]; metric=:ssd)
    images[:, :, 2] .= 1
    matches = tile_search_pairs(queries, images; metric=:ncc, subpixel=true)
    @test matches[5].position == (3, 4) && isnan(matches[2].score)
    @test_throws "queries" tile_search_pairs(queries[:, :, 1:4], images)
end

@testset "results stay on the caller's queue on $name" for name in DEVICES
    device = Device(name)
    queue = Ferry.Queue(device)
    images = rand(UInt8, 9, 8, 3)
    query = images[2:4, 3:5, 3]
    resident = DeviceArray(images; device)
    @test Array(tile_scores(query, resident; queue)) == tile_scores(query, images)
    found = tile_search_resident([query], resident; threshold=0, capacity=2, queue)
    @test Array(found.positions)[:, :, 1] == [3 0; 3 0; 2 0]
    @test Array(found.counts) == [1]
end
