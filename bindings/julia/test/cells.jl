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
    locator = CellLocator(points, [[1, 2, 3, 4], [2, 5, 3], [5, 6, 7]], [:quad, :triangle, 69])
    @test locate(locator, [0.5 1.2 9; 0.5 0.2 9; 0 0 0]) == [1, 2, 0]
    @test locate(locator, [2.8, 0.2, 0]; allow_undecided=true) == -1
    @test_throws FerryError locate(locator, [2.8, 0.2, 0])
end

@testset "closest points and rays on $device" for device in ("cpu", "opencl")
    points = [0 1 0 0; 0 0 1 0; 0 0 0 1.0]
    surface = CellLocator(points, [1 1 1 2; 2 2 3 3; 3 4 4 4], :triangle; device)
    found = closest(surface, [0.2 0.1 9; 0.2 0.2 9; -2 0.3 9]; radius=3, signed=true)
    @test found.cells == [1, 3, 0]
    @test found.distances ≈ [2, -0.1, Inf]
    @test found.points[:, 1:2] ≈ [0.2 0; 0.2 0.2; 0 0.3]

    hits = intersect_rays(surface, [0.2 0.2 5; 0.2 0.2 5; -2 -9 5], [0, 0, 2]; t_max=4)
    @test (hits.cells, hits.t) == ([1, 0, 0], [1, Inf, Inf])
    @test intersect(surface, [0.2, 0.2, -2], [0, 0, 2]) == (cell=1, t=1, point=[0.2, 0.2, 0])

    queue, queries = Ferry.Queue(device), DeviceArray([0.2; 0.2; -2;;]; device)
    @test Array(closest(surface, queries; queue).cells) == [1]
    @test Array(count_cells(surface, :point, queries; margin=2, queue)) == [4]
    listed = find_cells(surface, :point, queries; margin=2, sorted=true, queue, capacity=4)
    @test (Array(listed.offsets), Array(listed.ids)) == ([1, 5], 1:4)
end

@testset "fields are sampled in polyhedra, and not in blanked cells" begin
    points, cells = cubes((2, 1, 1))
    sides = [[1, 2, 3, 4], [5, 6, 7, 8], [1, 2, 6, 5], [2, 3, 7, 6], [3, 4, 8, 7], [4, 1, 5, 8]]
    faces = [[cell[side] for side in sides] for cell in eachcol(cells)]
    locator = CellLocator(points, cells, :polyhedron; faces, ghosts=[0, 32])
    queries = [0.3 1.5 -0.05; 0.4 0.5 0.5; 0.9 0.5 0.5]
    gappy = [i == 1 ? missing : 1.0 for i in axes(points, 2)]
    found = sample_fields(locator, queries; point_data=(at=points, gappy), cell_data=(id=[7, 8],),
        snap=0.1)
    @test found.valid == [true, false, true]
    @test found.at[:, [1, 3]] ≈ [0.3 0; 0.4 0.5; 0.9 0.5]
    @test isequal(found.id, [7, NaN, 7])
    @test isnan(found.gappy[1])
    @test probe(locator, queries, im .* points[1, :]; outside=0) ≈ [0.3im, 0, 0]
end

@testset "bad arguments throw" begin
    points, cells = cubes((1, 1, 1))
    @test_throws "point 0 is outside 1:8" CellLocator(points, cells .- 1, :hexahedron)
    @test_throws "unknown cell type" CellLocator(points, cells, :cube)
    @test_throws ArgumentError CellLocator(zeros(5, 2))
    @test_throws ArgumentError within_bounds(CellLocator(zeros(6, 2)), zeros(2, 6))
end
