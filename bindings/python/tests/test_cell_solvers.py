"""Locating in every type of cell, closest points, rays and sampling."""

import ferry
import meshio
import numpy as np
import pytest
import pyvista
import reference
from ferry import CellLocator
from vtkmodules.vtkCommonDataModel import vtkGenericCell

POINTS, CELLS = reference.tetra_mesh(4)
CUBE = np.array([[x, y, z] for z in (0, 1) for x, y in [(0, 0), (1, 0), (1, 1), (0, 1)]], float)
SIDES = [[0, 1, 2, 3], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]]


def vtk_weights(cell, at):
    weights = [0.0] * cell.GetNumberOfPoints()
    cell.InterpolateFunctions(at, weights)
    return weights


@pytest.mark.parametrize("kind", [*range(21, 36), 37])
def test_curved_cells_have_vtks_coordinates_and_weights(rng, kind):
    generic = vtkGenericCell()
    generic.SetCellType(kind)
    cell = generic.GetRepresentativeCell()
    count, dimension = cell.GetNumberOfPoints(), cell.GetCellDimension()
    places = np.reshape(cell.GetParametricCoords(), (count, 3))
    nodes = places + rng.uniform(-0.03, 0.03, places.shape) * (0.2 if kind == 37 else 1)
    at = np.pad(rng.dirichlet([2] * (dimension + 1), 20)[:, 1:], ((0, 0), (0, 3 - dimension)))
    if kind == 35:  # its coordinate runs from -1
        at[:, 0] = 2 * at[:, 0] - 1
    if kind == 37:  # its coordinates fill a pyramid
        at = rng.dirichlet([1] * 5, 20) @ places[:5]
    weights = np.array([vtk_weights(cell, row) for row in at])

    found = CellLocator.from_arrays(nodes, [range(count)], kind).locations(weights @ nodes)
    assert not found.cells.any()
    assert found.weights.shape == (20, max(count, 8))
    np.testing.assert_allclose(found.parametric, at, atol=1e-11)
    np.testing.assert_allclose(found.weights[:, :count], weights, atol=1e-11)


@pytest.mark.parametrize(
    ("corners", "at"),
    [
        ("-3 -2 0 11 -2 3 15 7 2 5 10 -3 2 4 11 14 -3 8 15 6 5 2 6 11", [0.05, 0.05, 0.95]),
        ("5 -1 -3 6 -1 -3 9 15 1 -3 13 0 -4 -2 10 11 -3 13 15 13 11 -3 10 14", [0, 0, 0]),
    ],
)
def test_hexahedra_that_newtons_method_gets_lost_in(corners, at):
    corners = np.array(corners.split(), float).reshape(8, 3)
    point = np.where(CUBE, at, 1 - np.array(at)).prod(1) @ corners
    found = CellLocator.from_arrays(corners, [range(8)], "hexahedron").locations(point)
    np.testing.assert_allclose(found.parametric, [at], atol=1e-12)


def test_a_curved_cell_holds_what_bulges_past_its_nodes_but_boxes_keep_to_them():
    nodes = [[0, 0], [1, -0.3], [0.6, 0.8], [0.5, -0.15], [1, 0.25], [0.3, 0.4]]
    locator = CellLocator.from_arrays(nodes, [range(6)], "triangle6")
    assert locator.locate([[1.04, 0, 0], [1.06, 0, 0]]).tolist() == [0, -1]
    assert locator.count("box", [1.01, 2, -1, 1, 0, 0]) == 0


def test_a_quadratic_polygon_goes_through_the_middles_of_its_edges():
    corners = [[0, 0], [2, 0], [2, 2], [0, 2]]
    nodes = [*corners, [1, -0.5], [2, 1], [1, 1.5], [0, 1]]
    locator = CellLocator.from_arrays(nodes, [range(8)], "quadratic_polygon")
    assert locator.locate([[1, -0.4, 0], [1, 1.6, 0], [0.1, 1.9, 0]]).tolist() == [0, -1, 0]
    assert locator.probe([2, 1, 0], np.arange(8)) == pytest.approx(5)
    odd = CellLocator.from_arrays(nodes, [range(7)], "quadratic_polygon")
    with pytest.raises(ferry.UnsupportedError, match="wrong number of points"):
        odd.locate([1, 1, 0])


def test_quadratic_polygons_make_a_closed_surface():
    points = [*CUBE, *((a + b) / 2 for a in CUBE for b in CUBE)]
    cells = [[*s, *(8 + 8 * s[i] + s[(i + 1) % 4] for i in range(4))] for s in SIDES]
    locator = CellLocator.from_arrays(points, cells, "quadratic_polygon")
    found = locator.closest([[0.5, 0.4, 0.25], [0.5, 0.4, 2]], signed=True)
    assert found.distances.tolist() == [-0.25, 1]


def polyhedra():
    stream = [6, *(number for side in SIDES for number in (4, *side))]
    yield CellLocator(pyvista.UnstructuredGrid([len(stream), *stream], [42], CUBE))
    yield CellLocator(meshio.Mesh(CUBE, [("polyhedron8", [SIDES])]))
    yield CellLocator.from_arrays(CUBE, [range(8)], "polyhedron", faces=[SIDES])


def test_polyhedra_come_with_their_faces(rng):
    points = rng.uniform(-0.2, 1.2, (200, 3))
    inside = ((points >= 0) & (points <= 1)).all(1, keepdims=True)
    for locator in polyhedra():
        np.testing.assert_allclose(locator.probe(points, CUBE), np.where(inside, points, np.nan))
    with pytest.raises(ValueError, match="cell 0 is an open polyhedron"):
        CellLocator.from_arrays(CUBE, [range(8)], "polyhedron", faces=[SIDES[1:]]).locate(points)


def test_closest_points_and_rays(device):
    locator = CellLocator(pyvista.Cube().triangulate(), device=device)
    near = locator.closest([[2, 0.1, 0], [0.1, 0, 0.4], [9, 9, 9]], 3, signed=True)
    np.testing.assert_allclose(near.distances, [1.5, -0.1, np.inf])
    np.testing.assert_allclose(near.points, [[0.5, 0.1, 0], [0.1, 0, 0.5], [np.nan] * 3])
    assert (near.cells < 0).tolist() == [False, False, True]

    directions = [[2, 0, 0], [0, 0, 0], [0, 0.01, 0]]
    for origin in ([0, 0, 0], ferry.upload(np.zeros((1, 3)), device)):
        hits = locator.intersect(origin, directions, t_max=10)
        assert hits.t.tolist() == [0.25, np.inf, np.inf]
        assert hits.points[0].tolist() == [0.5, 0, 0]
    with pytest.raises(ValueError, match="open: 4 edges"):
        CellLocator(pyvista.Plane(i_resolution=1, j_resolution=1)).closest([0, 0, 1], signed=True)


def test_batches_run_on_the_callers_queue(rng, device):
    fields = {"point_data": {"at": POINTS}, "cell_data": {"id": np.arange(len(CELLS))}}
    locator = CellLocator.from_arrays(POINTS, CELLS, "tetra", device=device, **fields)
    points = rng.uniform(-0.2, 1.2, (50, 3))
    resident, queue = ferry.upload(points, device), ferry.Queue(device)
    calls = [
        lambda rows, **on: [locator.locate(rows, **on), locator.count("point", rows, **on)],
        lambda rows, **on: locator.closest(rows, **on),
        lambda rows, **on: locator.intersect(rows, rows, **on),
        lambda rows, **on: locator.sample(rows, snap=0.1, **on).values(),
    ]
    for call in calls:
        for queued, waited in zip(call(resident, queue=queue), call(points), strict=True):
            assert isinstance(queued, ferry.Array)
            np.testing.assert_array_equal(np.asarray(queued), waited, strict=True)

    wanted = locator.find("point", points)
    hits = locator.find("point", resident, queue=queue, capacity=len(wanted.ids))
    assert reference.lists(hits) == reference.lists(wanted)


def test_every_field_is_sampled_as_it_is_now():
    grid = pyvista.ImageData(dimensions=(3, 2, 2))
    grid.point_data["p"] = grid.points[:, 0]
    grid.cell_data["p"] = [3, 4]
    grid.cell_data["name"] = ["left", "right"]
    locator = CellLocator(grid)
    grid.point_data["wind"] = grid.points
    points = [[0.5, 0.5, 0.5], [2.05, 0.5, 0.5], [3, 0, 0]]

    found = locator.sample(points, snap=0.1)
    assert list(found) == ["p", "wind", "p (cells)", "valid"]
    np.testing.assert_array_equal(found["p (cells)"], [3, 4, np.nan])
    np.testing.assert_allclose(found["wind"], [[0.5] * 3, [2, 0.5, 0.5], [np.nan] * 3])
    assert found["valid"].tolist() == [True, True, False]
    assert locator.sample(points, "p", fill=-1)["p"].tolist() == [0.5, -1, -1]
    with pytest.raises(ValueError, match="no field 'q'; it has 'p', 'wind'"):
        locator.sample(points, ["q"])


def test_fields_keep_their_shape_and_may_be_complex():
    locator = CellLocator.from_arrays(POINTS, CELLS, "tetra")
    tensor = (POINTS[:, :, None] * [1, 2j]).astype(np.complex64)
    found = locator.probe([[0.25, 0.5, 0.125], [2, 0, 0]], tensor, fill=1j)
    np.testing.assert_allclose(found[0], np.outer([0.25, 0.5, 0.125], [1, 2j]), rtol=1e-6)
    assert (found[1] == 1j).all()


def test_a_complex_field_is_filled_as_asked_and_can_be_downloaded(device):
    fields = {"wave": POINTS[:, :2] * (1 + 2j)}
    locator = CellLocator.from_arrays(POINTS, CELLS, "tetra", point_data=fields, device=device)
    points, inside = [[0.25, 0.5, 0.125], [2, 0, 0]], [0.25 + 0.5j, 0.5 + 1j]
    np.testing.assert_allclose(locator.sample(points, fill=-1)["wave"], [inside, [-1, -1]])

    resident = locator.sample(points, fill=0, resident=True)["wave"]
    np.testing.assert_allclose(resident.numpy(), [inside, [0, 0]])
    np.testing.assert_allclose(np.asarray(resident[:, 1]), [inside[1], 0])
    with pytest.raises(ValueError, match="NaN or 0"):
        locator.sample(points, fill=-1, resident=True)


def test_blocks_are_joined_with_their_fields():
    left, right = pyvista.ImageData(dimensions=(2, 2, 2)), pyvista.Cube(center=(5, 0, 0))
    left["a"], right["b"] = np.ones(8), np.arange(6)
    found = CellLocator(pyvista.MultiBlock([left, right])).sample([[0.5] * 3, [5.5, 0, 0]], "a")
    np.testing.assert_array_equal(found["a"], [1, np.nan])

    blocks = [("line", [[0, 1]]), ("tetra", [[0, 1, 3, 4]])]
    mesh = meshio.Mesh(CUBE, blocks, cell_data={"tag": [[7], [8]]})
    assert CellLocator(mesh).sample([0.5, 0, 0])["tag"].tolist() == [8]


def test_a_missing_value_counts_only_where_it_has_weight():
    locator = CellLocator.from_arrays([[0, 0], [1, 0], [0, 1.0]], [[0, 1, 2]], "triangle")
    for field in ([1, 2, np.nan], np.ma.masked_equal([1, 2, -9999], -9999)):
        found = locator.probe([[0, 0, 0], [0.5, 0, 0], [0.3, 0.3, 0]], field)
        np.testing.assert_array_equal(found, [1, 1.5, np.nan])


@pytest.mark.parametrize("cast", ["copy", "cast_to_unstructured_grid", "cast_to_structured_grid"])
@pytest.mark.parametrize(
    ("where", "flags", "valid"),
    [
        ("cell_data", [1, 32, 8], [True, False, False]),
        ("point_data", [0, 0, 0, 2] + [0] * 12, [True, True, False]),
    ],
)
def test_blanked_and_refined_cells_give_no_value(cast, where, flags, valid):
    grid = getattr(pyvista.ImageData(dimensions=(4, 2, 2)), cast)()
    getattr(grid, where)["vtkGhostType"] = np.array(flags, np.uint8)
    found = CellLocator(grid).sample([[x, 0.5, 0.5] for x in (0.5, 1.5, 2.5)])
    assert {name: values.tolist() for name, values in found.items()} == {"valid": valid}


def test_only_solving_cells_takes_more_memory():
    locator = CellLocator(pyvista.Sphere())
    locator.within_bounds([0, 1, 0, 1, 0, 1])
    assert locator.info.survey_bytes == 0
    locator.closest([0, 0, 0])
    assert locator.info.survey_bytes >= 36 * len(locator)
