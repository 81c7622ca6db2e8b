import gc

import ferry
import numpy as np
import pytest
import reference
from ferry import CellLocator
from reference import lists

POINTS, CELLS = reference.tetra_mesh(4)
BOUNDS = reference.bounds_of(POINTS, CELLS)


@pytest.fixture
def boxes(rng):
    return reference.random_boxes(rng, 60)


@pytest.fixture
def locator():
    return CellLocator.from_arrays(POINTS, CELLS, "tetra")


def test_boxes_find_exactly_their_cells(boxes, device):
    expected = reference.overlapping(BOUNDS, boxes)
    with CellLocator.from_arrays(POINTS, CELLS, "tetra", device=device) as locator:
        hits = locator.within_bounds(boxes)
        assert (
            locator.within_bounds(boxes, ascending=True).ids.tolist()
            == np.concatenate(expected).tolist()
        )
        assert locator.count("box", boxes).tolist() == list(map(len, expected))
        resident = locator.within_bounds(ferry.upload(boxes, device), resident=True)
    with pytest.raises(ValueError, match="closed"):
        locator.within_bounds(boxes)
    gc.collect()
    assert (hits.offsets.dtype, hits.ids.dtype) == (np.int64, np.int32)
    assert isinstance(resident.ids, ferry.Array)
    assert lists(hits) == lists(resident) == expected


def test_every_way_to_build(boxes):
    flat = {"offsets": np.arange(len(CELLS) + 1) * 4}
    for locator in [
        CellLocator.from_bounds(np.asfortranarray(BOUNDS)),
        CellLocator.from_arrays(POINTS.astype("f4"), CELLS.astype("u2"), 10),
        CellLocator.from_arrays(POINTS.tolist(), CELLS[:, ::-1]),
        CellLocator.from_arrays(POINTS, CELLS.ravel(), [10] * len(CELLS), **flat),
    ]:
        assert (len(locator), locator.info.bounds) == (384, (0, 1) * 3)
        assert lists(locator.within_bounds(boxes)) == reference.overlapping(BOUNDS, boxes)


def test_lists_integers_and_nothing(locator):
    assert lists(locator.within_bounds([1, 2, 1, 2, 1, 2])) == [list(range(378, 384))]
    assert lists(locator.within_bounds([[1, 0, 0, 1, 0, 1], [np.nan] * 6])) == [[], []]
    assert locator.within_bounds([]).offsets.tolist() == [0]
    assert locator.locate([]).shape == (0,)
    assert lists(CellLocator.from_bounds([]).within_bounds([0, 1] * 3)) == [[]]


def test_out_takes_the_hits(boxes, device):
    locator = CellLocator.from_bounds(BOUNDS, device=device)
    earlier = locator.within_bounds(boxes)
    for make in (np.empty, lambda *layout: ferry.empty(*layout, device)):
        out = make(61, np.int64), make(5000, np.int32)
        for some in (boxes, boxes[::-1]):
            hits = locator.within_bounds(some, out=out)
            assert hits.offsets is out[0]
            assert lists(hits) == lists(out) == reference.overlapping(BOUNDS, some)
        with pytest.raises(ValueError, match="room for 10 of"):
            locator.within_bounds(boxes, out=(out[0], out[1][:10]))
    assert lists(earlier) == reference.overlapping(BOUNDS, boxes)


def test_parts_are_bounded_and_complete(locator, boxes):
    found = []
    for first, hits in locator.find_in_parts("box", boxes, 30):
        assert first == len(found)
        assert len(hits.ids) <= 30 or len(hits.offsets) == 2
        found += lists(hits)
    assert found == reference.overlapping(BOUNDS, boxes)


@pytest.mark.parametrize(
    ("shape", "row", "box"),
    [
        ("point", [0.1, 0.1, 0.6], [0.1, 0.1, 0.1, 0.1, 0.6, 0.6]),
        ("segment", [0.1, 0.1, 0.6, 0.9, 0.1, 0.6], [0.1, 0.9, 0.1, 0.1, 0.6, 0.6]),
        ("sphere", [0.125, 0.125, 0.625, 0.05], [0.1, 0.1, 0.1, 0.1, 0.6, 0.6]),
        ("plane", [0, 0, 0.6, 0, 0, 2], [0, 1, 0, 1, 0.6, 0.6]),
    ],
)
@pytest.mark.parametrize("margin", [0, 0.2])
def test_other_shapes(locator, shape, row, box, margin):
    expected = reference.overlapping(BOUNDS + [-margin, margin] * 3, np.array([box]))
    assert lists(locator.find(shape, [row], margin=margin)) == expected
    assert [sorted(locator.find_one(shape, row, margin=margin))] == expected


def test_one_query_may_find_every_cell(locator):
    assert sorted(locator.find_one("box", [0, 1] * 3)) == list(range(384))


def test_nearest(locator):
    point = np.array([1.3, 0.31, 0.58])
    distances = np.linalg.norm(POINTS[CELLS].mean(axis=1) - point, axis=1)
    asked = []
    found = locator.nearest(point, lambda cell: asked.append(cell) or distances[cell])
    assert found == (distances.argmin(), distances.min())
    assert len(asked) < len(CELLS) / 2
    assert locator.nearest(point, distances.__getitem__, 0.31) == (-1, np.inf)
    with pytest.raises(ZeroDivisionError):
        locator.nearest(point, lambda cell: 1 / 0)


def test_points_are_located_and_fields_probed(rng, device):
    locator = CellLocator.from_arrays(POINTS, CELLS, "tetra", device=device)
    cells, weights = rng.integers(0, len(CELLS), 50), rng.dirichlet([2] * 4, 50)
    points = np.vstack([np.einsum("pk,pkx->px", weights, POINTS[CELLS[cells]]), [2, 0, 0]])
    expected = [*cells, ferry.OUTSIDE]
    out = np.empty(51, np.int32)
    assert locator.locate(points).tolist() == expected
    assert locator.locate(points, out=out) is out
    assert out.tolist() == expected

    found = ferry.Locations(*map(np.asarray, locator.locations(points, resident=True)))
    assert found.cells.tolist() == expected
    np.testing.assert_array_equal(found.corners[:-1, :4], CELLS[cells])
    np.testing.assert_allclose(found.weights[:-1, :4], weights)
    np.testing.assert_allclose(found.parametric[:-1], weights[:, 1:])
    np.testing.assert_allclose(locator.probe(points, POINTS), [*points[:-1], [np.nan] * 3])
    np.testing.assert_allclose(locator.probe(points, POINTS[:, 1], fill=0), points[:, 1])


def test_tolerance_and_undecided_points(locator):
    near = [-1e-10, 0.1, 0.2]
    assert locator.locate(near) >= 0
    assert locator.locate(near, tolerance=0) == ferry.OUTSIDE
    lagrange = CellLocator.from_arrays([[0, 0], [1, 0], [0, 1]], [[0, 1, 2]], 69)
    with pytest.raises(ferry.UnsupportedError):
        lagrange.locate([0.1, 0.1, 0])
    assert lagrange.locate([0.1, 0.1, 0], allow_undecided=True) == ferry.UNDECIDED


def test_refit(locator, boxes):
    locator.refit(POINTS**2)
    expected = reference.overlapping(reference.bounds_of(POINTS**2, CELLS), boxes)
    assert lists(locator.within_bounds(boxes)) == expected


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda _: CellLocator("mesh.vtu"), TypeError, "PyVista, VTK or meshio"),
        (lambda _: CellLocator.from_arrays(POINTS, CELLS, "cube"), ValueError, "none of"),
        (lambda _: CellLocator.from_arrays(POINTS, CELLS, 256), ValueError, "255"),
        (lambda _: CellLocator.from_arrays(POINTS, CELLS, "wedge"), ValueError, "6"),
        (lambda _: CellLocator.from_arrays(POINTS, CELLS + 1, "tetra"), ValueError, "125"),
        (lambda _: CellLocator.from_arrays(POINTS, CELLS / 1, "tetra"), ValueError, "float64"),
        (lambda _: CellLocator.from_arrays(POINTS + np.nan, CELLS), ValueError, "finite|NaN"),
        (lambda _: CellLocator.from_bounds(BOUNDS[:, :5]), ValueError, "6"),
        (lambda locator: locator.within_bounds(np.zeros((2, 5))), ValueError, "6"),
        (lambda locator: locator.within_bounds(None), TypeError, "queries"),
        (lambda locator: locator.within_bounds(BOUNDS, out=BOUNDS), TypeError, "pair"),
        (lambda locator: locator.find("cone", []), ValueError, "none of box"),
        (lambda locator: locator.find_one("sphere", [0, 0, 0]), ValueError, "4 numbers"),
        (lambda locator: locator.locate(POINTS, tolerance=2), ValueError, "tolerance"),
        (lambda locator: locator.probe(POINTS, [1, 2]), ValueError, "125 points"),
        (lambda locator: locator.refit(POINTS[1:]), ValueError, "125"),
    ],
)
def test_bad_arguments_say_what_is_wrong(locator, call, error, message):
    with pytest.raises(error, match=message):
        call(locator)
