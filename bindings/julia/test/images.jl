# The extension for Images.jl's pixels. The packages in images/ stand in for the real ones, which
# cannot be installed without a registry.
push!(LOAD_PATH, joinpath(@__DIR__, "images"))
using ColorTypes, FixedPointNumbers

bytes = rand(UInt8, 14, 17, 3, 2)
r, g, b = (N0f8.(bytes[:, :, channel, :]) for channel in 1:3)
opaque = N0f8(0xff)
wanted = tile_scores(bytes[3:7, 5:8, :, 2], bytes)

@testset "every order of channels gives the scores of the bytes" begin
    word(r, g, b) = ARGB32(0xff000000 | UInt32(r.i) << 16 | UInt32(g.i) << 8 | b.i)
    query = RGB.(r, g, b)[3:7, 5:8, 2]
    for images in (RGB.(r, g, b), BGR.(b, g, r), XRGB.(opaque, r, g, b), word.(r, g, b))
        @test tile_scores(query, images) == wanted
        @test tile_scores(images[3:7, 5:8, 2], view(images, :, :, 1)) == wanted[:, :, 1]
    end
end

@testset "pixels are read where they lie" begin
    images = Gray.(r)
    set = ImageSet(images; copy=false)
    @test length(set) == 2
    fill!(view(images, 9:10, 4:5, 2), Gray(N0f8(0x07)))
    @test only(tile_search(fill(Gray(N0f8(0x07)), 2, 2), set)).index == CartesianIndex(9, 4, 2)
    @test tile_scores(r[1:3, 1:3, 1], r) == tile_scores(bytes[1:3, 1:3, 1, 1], bytes[:, :, 1, :])
end

@testset "a query's alpha is its mask, and an image's is ignored" begin
    alpha = rand((0x00, 0xff), 5, 4)
    alpha[1] = 0xff
    query = ARGB.(N0f8.(alpha), r[3:7, 5:8, 2], g[3:7, 5:8, 2], b[3:7, 5:8, 2])
    @test tile_scores(query, RGBA.(r, g, b, g)) ==
          tile_scores(bytes[3:7, 5:8, :, 2], bytes; mask=alpha)
    alpha[2] = 0x00
    sheer = ARGB.(N0f8.(alpha), r[3:7, 5:8, :], g[3:7, 5:8, :], b[3:7, 5:8, :])
    @test_throws "pairs take no mask" tile_search_pairs(sheer, RGB.(r, g, b))
end

@testset "a query of another depth is brought to the images' scale" begin
    query = Gray.(Float32.(bytes[3:7, 5:8, 1, 2]) ./ 255)
    @test only(tile_search(query, Gray.(r))) == Match(CartesianIndex(3, 5, 2), 0.0, (3.0, 5.0))
    deep = Gray.(N4f12.(round.(UInt16, bytes[:, :, 1, :] .* (4095 / 255))))
    @test only(tile_search(Gray.(r[3:7, 5:8, 2]), deep)).score == 0
    @test_throws "white is 255.0 in these" push!(ImageSet(deep), Gray.(r))
end
