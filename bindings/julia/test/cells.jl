function random_boxes(count, side)
    low = rand(3, count)
    return vcat(low, low .+ side .* rand(3, count))[[1, 4, 2, 5, 3, 6], :]
end

overlaps(a, b) = all(a[i] <= b[i+1] && b[i] <= a[i+1] for i in (1, 3, 5))
loop_within(bounds, boxes) = [findall(cell -> overlaps(cell, box), eachcol(bounds))
                              for box in eachcol(boxes)]

"A grid of unit cubes, numbered as a Julia array of size `dims` is."
function cubes(dims)
    numbers = LinearIndices(dims .+ 1)
    points = stack(Float64[Tuple(i)...] .- 1 for i in vec(CartesianIndices(numbers)))
    corners = CartesianIndex.([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0),
        (0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)])
    return points, [numbers[i+corner] for corner in corners, i in vec(CartesianIndices(dims))]
end

@testset "boxes equal the loop on $device" for device in DEVICES
    bounds, boxes = random_boxes(500, 0.1), random_boxes(60, 0.3)
    locator = CellLocator(bounds; device)
    expected = loop_within(bounds, boxes)
    hits = within_bounds(locator, boxes; sorted=true)
    @test hits == expected
    @test hits.offsets == cumsum([1; length.(expected)])
    @test within_bounds(locator, boxes[:, 7]; sorted=true) == expected[7]
    @test count_cells(locator, :box, boxes) == length.(expected)
    @test isempty(within_bounds(locator, zeros(6, 0)))
    @test isempty(within_bounds(locator, fill(NaN, 6)))

    moved = random_boxes(500, 0.1)
    @test within_bounds(refit!(locator, moved), boxes; sorted=true) == loop_within(moved, boxes)
end

@testset "points are located and probed on $device" for device in DEVICES
    points, cells = cubes((4, 3, 2))
    locator = CellLocator(points, cells, :hexahedron; device)
    @test repr(locator) == "CellLocator(24 cells)"
    inside = rand(3, 50) .* [4, 3, 2]
    expected = [LinearIndices((4, 3, 2))[ceil.(Int, p)...] for p in eachcol(inside)]
    @test locate(locator, inside) == expected
    @test locate(locator, [-0.01, 0.5, 0.5]) == 0
    @test locate(locator, [-0.01, 0.5, 0.5]; tolerance=0.1) == 1

    found = locate_weights(locator, inside)
    @test found.corners == cells[:, expected]
    @test found.parametric ≈ mod.(inside, 1)
    linear(columns) = vec([1 -2 3] * columns)
    @test probe(locator, [inside [9, 9, 9]], linear(points); outside=7) ≈ [linear(inside); 7]
    @test_throws DimensionMismatch probe(locator, inside, [1.0])
end

@testset "other shapes find their candidates" begin
    locator = CellLocator(cubes((4, 3, 2))..., 12)
    find(shape, query; options...) = find_cells(locator, shape, query; sorted=true, options...)
    @test find(:point, [0.9, 0.5, 0.5]) == [1]
    @test find(:point, [0.9, 0.5, 0.5]; margin=0.2) == [1, 2]
    @test find(:segment, [0.5, 0.5, 0.5, 0.5, 2.5, 0.5]) == [1, 5, 9]
    @test find(:sphere, [0.5, 0.5, 0.5, 0.6]) == [1, 2, 5, 13]
    @test find(:plane, [0, 0, 1.5, 0, 0, 1]) == 13:24
end

@testset "cells may differ in type" begin
    points = [0 1 1 0 2 3 3; 0 0 1 1 0 0 1]
    locator = CellLocator(points, [[1, 2, 3, 4], [2, 5, 3], [5, 6, 7]], [:quad, :triangle, 7])
    @test locate(locator, [0.5 1.2 9; 0.5 0.2 9; 0 0 0]) == [1, 2, 0]
    @test locate(locator, [2.8, 0.2, 0]; allow_undecided=true) == -1
    @test_throws FerryError locate(locator, [2.8, 0.2, 0])
end

@testset "bad arguments throw" begin
    points, cells = cubes((1, 1, 1))
    @test_throws "point 0 is outside 1:8" CellLocator(points, cells .- 1, :hexahedron)
    @test_throws "unknown cell type" CellLocator(points, cells, :cube)
    @test_throws ArgumentError CellLocator(zeros(5, 2))
    @test_throws ArgumentError within_bounds(CellLocator(zeros(6, 2)), zeros(2, 6))
end
