"The definition, with indices from 0 inside."
function loop_channelize(x, h, M, D)
    term(k, t, m) = h[m+1] * x[t-m+1] * cispi(-2 * mod(k * (t - m + D + 1), M) / M)
    return [sum(term(k, t, m) for m in 0:min(t, length(h) - 1))
            for k in 0:M-1, t in D-1:D:length(x)-1]
end

@testset "frames equal the loop on $device, however the stream is cut" for device in DEVICES
    x, h = randn(ComplexF32, 503), randn(Float32, 41)
    whole = channelize(x, 8; taps=h, decimation=6, device)
    @test whole isa Matrix{ComplexF32}
    @test whole ≈ loop_channelize(x, h, 8, 6) rtol = 1e-5

    channelizer = Channelizer(8; taps=h, decimation=6, device)
    parts = [channelize!(channelizer, view(x, part)) for part in [1:2, 3:2, 3:250, 251:503]]
    @test reduce(hcat, parts) == whole
    @test position(channelizer) == 503
    @test channelize!(reset!(channelizer), x) == whole
    @test channelize!(seek(channelizer, 120; before=x[81:120]), x[121:end]) == whole[:, 21:end]
    @test position(seek(channelizer, 7)) == 7
end

const SCALES = [(Int16, 0, 32768), (Int8, 0, 128), (UInt8, 127.5, 127.5), (Float64, 0, 1)]

@testset "$T samples are scaled" for (T, zero, unit) in SCALES
    x, h = complex.(rand(T, 200), rand(T, 200)), randn(Float32, 20)
    scaled = (x .- complex(float(zero), zero)) ./ unit
    @test channelize(x, 5; taps=h) ≈ loop_channelize(scaled, h, 5, 5) rtol = 1e-5
end

@testset "real $T samples give half of the channels" for (T, zero, unit) in SCALES
    x, h = rand(T, 200), randn(Float32, 20)
    wanted = loop_channelize((x .- float(zero)) ./ unit, h, 6, 6)
    @test channelize(x, 6; taps=h, format=:ri16) ≈ wanted[1:4, :] rtol = 1e-5
    @test channelize(x, 6; taps=h) ≈ loop_channelize(float(x), h, 6, 6) rtol = 1e-5
    @test_throws "real" channelize(complex(float(x)), 6; taps=h, format=Float32)
end

@testset "narrow frames are rounded, saturated and counted" begin
    x, h = randn(ComplexF32, 400), randn(Float32, 20)
    exact = round.(reinterpret(Float32, channelize(x, 4; taps=h)) .* 32)
    channelizer = Channelizer(4; taps=h, output_format=:ci8, gain=1 / 4)
    frames = channelize!(channelizer, x)
    @test frames isa Matrix{Complex{Int8}}
    @test reinterpret(Int8, frames) == clamp.(exact, -128, 127)
    @test clipped(channelizer) == count(any(reshape(exact .∉ Ref(-128:127), 2, :); dims=1)) > 0
end

@testset "a flush on $device ends the stream as zeros would, also on a queue" for device in DEVICES
    x, options = randn(ComplexF32, 30), (taps=randn(Float32, 41), decimation=6, device)
    padded = channelize([x; zeros(ComplexF32, 40)], 8; options...)
    @test channelize(x, 8; flush=true, options...) == padded
    @test_logs (:warn, r"fewer than") channelize(x, 8; options...)
    channelizer = Channelizer(8; options...)
    @test [channelize!(channelizer, x) flush!(channelizer)] == padded

    queue, resident = Ferry.Queue(device), DeviceArray(x; device)
    frames = channelize!(channelizer, resident; queue)
    rest = flush!(DeviceArray{ComplexF32}(undef, (8, 9); device), channelizer; queue)
    @test frames isa DeviceArray
    @test [Array(frames) Array(rest)] == padded
end

@testset "a channel keeps its edge, and a grid moves" begin
    tone = cispi.(2 * 2.5 / 8 * (0:1999))
    @test abs.(channelize(tone, 8; keep_edges=true)[3:4, end]) ≈ [1, 1] atol = 1e-3
    @test abs.(channelize(tone, 8; offset=0.5)[:, end]) ≈ (1:8 .== 3) atol = 1e-3
    @test channel_frequencies(4, 4; offset=0.5, real=true) == [0.5, 1.5, 2.5]
end

@testset "a tone lands in the channel at its frequency" begin
    frequencies = channel_frequencies(8, 800)
    @test frequencies == [0, 100, 200, 300, -400, -300, -200, -100]
    channelizer = Channelizer(8; measure_power=true, attenuation=80)
    @test taps(channelizer) == design_taps(8; attenuation=80)
    tone = cispi.(2 * frequencies[7] / 800 * (0:1999))
    channelize!(channelizer, tone)
    channel_power(channelizer; restart=true)
    channelize!(channelizer, tone)
    @test channel_power(channelizer) ≈ (1:8 .== 7) atol = 1e-4
    @test length(design_taps(8; pass_edge=0.2, stop_edge=0.8)) < length(design_taps(8))
end

@testset "taps and selection change while running" begin
    x, short, long = randn(ComplexF32, 160), randn(Float32, 9), randn(Float32, 30)
    channelizer = Channelizer(4; taps=short, select=[4, 1], max_tap_count=30)
    @test repr(channelizer) == "Channelizer(4 channels, decimation 4, 9 taps)"
    output = zeros(ComplexF32, 2, 25)
    @test channelize!(output, channelizer, x[1:80]) ≈ loop_channelize(x, short, 4, 4)[[4, 1], 1:20]
    @test iszero(output[:, 21:end])
    set_select!(set_taps!(channelizer, long), nothing)
    @test channelize!(channelizer, x[81:end]) ≈ loop_channelize(x, long, 4, 4)[:, 21:end]
    @test size(channelize!(set_select!(channelizer, 2:4), x)) == (3, 40)
end

@testset "bad arguments throw" begin
    @test_throws "decimation" Channelizer(4; decimation=5)
    @test_throws ArgumentError Channelizer(0)
    @test_throws "outside 1:4" Channelizer(4; select=[0])
    @test_throws "empty" Channelizer(4; taps=Float32[])
    @test_throws ArgumentError channel_power(Channelizer(4))
    @test_throws ArgumentError channelize!(zeros(ComplexF32, 4, 1), Channelizer(4), ones(8))
end
