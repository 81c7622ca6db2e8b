const TUNED = [(30_000, 12_500, 25_000), (70_001.5, 5000, 11_025)]

joined(calls...) = map(vcat, map(call -> map(Array, call), calls)...)

@testset "a tone comes out moved down and delayed, on $device" for device in DEVICES
    x = cispi.(2 * 31_000 * (0:9999) / 250_000)
    for (format, samples) in (:cf32 => x, :rf32 => 2real(x))
        tuner = Tuner(250_000, TUNED; format, device)
        tone, quiet = tune!(tuner, samples)
        @test (eltype(tone), length(tone), length(quiet)) == (ComplexF32, 1000, 441)
        times = (0:999) / 25_000 .- tuned_channels(tuner)[1].delay
        @test maximum(abs, (tone - cispi.(2000times))[500:end]) < 1e-3
        @test maximum(abs, quiet[220:end]) < 1e-4
        @test position(tuner) == 10_000
    end
end

@testset "cuts, queues and other channels change nothing, on $device" for device in DEVICES
    x = rand(Complex{Int16}, 3000)
    tuner = Tuner(250_000, TUNED; device)
    whole = joined(tune!(tuner, x), flush!(tuner))

    before = tune!(tuner, x[1:1001])
    move_channel!(push!(tuner, (0, 3000)), 3, 500)
    @test tuned_channels(tuner)[3][(:offset, :rate)] == (offset=500, rate=6000)
    during = tune!(tuner, x[1002:2000])[1:2]
    deleteat!(tuner, 3)
    rest, queue = DeviceArray(x[2001:end]; device), Ferry.Queue(device)
    after = tune!(tuner, rest; queue)
    @test joined(before, during, after, flush!(tuner; like=rest, queue)) == whole
end

@testset "narrow output counts what clips" begin
    tuner = Tuner(250_000, [(0, 12_500)]; output_format=:ci8, gain=2)
    y = only(tune!(tuner, fill(ComplexF32(0.75, -0.25), 5000)))
    @test y[end] === Complex{Int8}(127, -64)
    @test clipped(tuner; restart=true) > 400
    @test clipped(reset!(tuner)) == 0
end

@testset "a bad channel is refused by its index from 1" begin
    @test_throws r"channel 3: .*outside" Tuner(250_000, [TUNED; (130_000, 1000, 2000)])
    @test_throws r"channel 1: .*whole" Tuner(250_000, [(0, 1000, 2000.5)])
    tuner = Tuner(250_000, TUNED)
    @test_throws r"channel 2: .*outside" move_channel!(tuner, 2, 1e6)
    @test_throws "outside 1:2" deleteat!(tuner, 3)
    @test repr(tuner) == "Tuner(2 channels from 250000.0 Hz)"
end
