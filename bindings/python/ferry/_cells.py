"""The cell locator."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _native
from ._array import Array, accept, accept_out, device_for, empty, lend, upload, view_of
from ._base import Progress, Resource, integer, one_of
from ._device import Device, DeviceLike
from ._memory import Memory, Shape, window
from ._meshes import cell_type_number, read_mesh
from ._plan import Choice
from ._workload import Workload, encode

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import Self

    from ._array import AnyArray

OUTSIDE = -1
"""No cell holds the point."""
UNDECIDED = -2
"""The point is only in the bounds of a cell whose type points cannot be located in."""

# Each shape's number, and the length of its row.
SHAPES = {"box": (1, 6), "point": (2, 3), "segment": (3, 6), "sphere": (4, 4), "plane": (5, 6)}
MAX_CORNERS = 8
INT64, INT32, FLOAT64 = map(np.dtype, ("i8", "i4", "f8"))


class Hits(NamedTuple):
    """Query q found the cells ids[offsets[q]:offsets[q + 1]]."""

    offsets: Any
    """int64 [queries + 1]"""
    ids: Any
    """int32 [hits]"""


class Locations(NamedTuple):
    """Where points lie. Past a cell's last corner, and outside, corners are -1 and the rest 0."""

    cells: Any
    """int64 [points]"""
    parametric: Any
    """float64 [points, 3], as VTK defines them."""
    weights: Any
    """float64 [points, 8], for interpolating what is given at the corners."""
    corners: Any
    """int64 [points, 8], the ids of the cell's points."""


class LocatorInfo(NamedTuple):
    """A locator's size. `bounds` is the box round all its cells."""

    cells: int
    points: int
    unlocatable_cells: int
    bounds: tuple[float, ...]
    tree_bytes: int
    exact_bytes: int
    geometry_bytes: int
    device_bytes: int


def coordinates(value: Any, name: str, width: int) -> AnyArray:
    """Rows of floats. One row may come without its first axis, and none as an empty list."""
    array = view_of(value)
    if isinstance(array, np.ndarray) and array.dtype.kind in "iuf" and array.dtype.char not in "fd":
        array = array.astype(np.float64)
    if array.shape == (0,):
        return np.empty((0, width))
    return accept(array[None] if array.ndim == 1 else array, name)


def _indices(value: Any, name: str) -> AnyArray | None:
    if value is None:
        return None
    array = accept(value, name)
    return np.empty(array.shape, np.int64) if array.size == 0 else array


class CellLocator(Resource):
    """Finds the cells of a mesh in boxes, at points and near other shapes.

    It copies what it needs from the mesh. Any number of threads may query it at once. Every batch
    takes `progress`; its queries may lie on the device, and `resident=True` leaves the results
    there.

    Args:
        mesh: of PyVista, VTK or meshio. Cell ids are VTK's; they run through the blocks of a
            meshio mesh or a multiblock data set in order.
        workload: the queries to come, from which "auto" chooses the device.
    """

    def __init__(
        self,
        mesh: Any,
        *,
        progress: Progress | None = None,
        workload: Workload | None = None,
        device: DeviceLike = None,
        threads: int | None = None,
    ) -> None:
        self._build(*read_mesh(mesh), 0, progress, workload, device, threads)

    @classmethod
    def from_arrays(
        cls,
        points: Any,
        cells: Any,
        cell_type: Any = None,
        *,
        offsets: Any = None,
        progress: Progress | None = None,
        workload: Workload | None = None,
        device: DeviceLike = None,
        threads: int | None = None,
    ) -> Self:
        """Build from the mesh's arrays.

        Args:
            points: [points, 3], or [points, 2] in the plane z = 0.
            cells: the points of each cell: [cells, k]; or one list, which `offsets` divides.
            cell_type: "tetra", "hexahedron", "voxel", "wedge", "pyramid", "triangle", "quad",
                "pixel" or any of VTK's numbers; or an array with a number for each cell.
        """
        one_type = cell_type is None or isinstance(cell_type, str | int | np.integer)
        types, number = (None, cell_type_number(cell_type or 0)) if one_type else (cell_type, 0)
        self = object.__new__(cls)
        self._build(points, cells, offsets, types, number, progress, workload, device, threads)
        return self

    @classmethod
    def from_bounds(
        cls,
        bounds: Any,
        *,
        progress: Progress | None = None,
        workload: Workload | None = None,
        device: DeviceLike = None,
        threads: int | None = None,
    ) -> Self:
        """Build from the cells' boxes, [cells, 6]. Such a locator cannot locate points."""
        boxes = coordinates(bounds, "bounds", 6)
        self = object.__new__(cls)
        opened, hint = device_for(device, threads, boxes), encode("cells", workload)
        handle = _native.locator_create_from_bounds(opened._handle, lend(boxes), hint, progress)
        self._handle, self._spare_hits = handle, []
        return self

    def _build(
        self,
        points: Any,
        cells: Any,
        offsets: Any,
        types: Any,
        cell_type: int,
        progress: Progress | None,
        workload: Workload | None,
        device: DeviceLike,
        threads: int | None,
    ) -> None:
        points = coordinates(points, "points", 3)
        lists = _indices(cells, "cells"), _indices(offsets, "offsets"), _indices(types, "cell_type")
        mesh = (lend(points), *map(lend, lists), cell_type)
        opened, hint = device_for(device, threads, points), encode("cells", workload)
        self._handle = _native.locator_create(opened._handle, mesh, hint, progress)
        self._spare_hits: list[object] = []  # for the calls that have an `out`

    def close(self) -> None:
        """Free the tree, once the calls in progress have ended. Results stay valid."""
        super().close()
        self._spare_hits = []

    @property
    def device(self) -> Device:
        """Where batches run."""
        return Device._of(_native.locator_device(self._handle))

    @property
    def choice(self) -> Choice:
        """That device, and why."""
        return Choice(**_native.locator_choice(self._handle))

    @property
    def info(self) -> LocatorInfo:
        """Its counts, bounds and memory."""
        fields, bounds = _native.locator_info(self._handle)
        return LocatorInfo(bounds=bounds, **fields)

    def __len__(self) -> int:
        return self.info.cells

    def refit(self, moved: Any) -> None:
        """Take new points or new bounds, whichever it was built from, as many as before."""
        _native.locator_refit(self._handle, lend(coordinates(moved, "moved", 3)))

    def _result(
        self, out: Any, shape: Shape, dtype: np.dtype[Any], resident: bool, source: AnyArray
    ) -> tuple[Any, object]:
        """The array that the caller gets, and the same as the native module takes it."""
        if out is not None:
            return out, lend(accept_out(out, source))
        made = empty(shape, dtype, self.device) if resident else np.empty(shape, dtype)
        return made, lend(made)

    # ---- By bounds ----

    def within_bounds(
        self,
        boxes: Any,
        *,
        ascending: bool = False,
        out: tuple[Any, Any] | None = None,
        resident: bool = False,
        progress: Progress | None = None,
    ) -> Hits:
        """Exactly the cells whose bounds overlap each box, as (offsets, ids).

        Args:
            boxes: rows of xmin, xmax, ymin, ymax, zmin, zmax.
            ascending: sort each box's ids. Otherwise they come in the tree's order.
            out: int64 [boxes + 1] for the offsets, and int32 with room for the ids. The filled
                part of that is returned.
        """
        return self.find(
            "box", boxes, ascending=ascending, out=out, resident=resident, progress=progress
        )

    def find(
        self,
        shape: str,
        queries: Any,
        *,
        margin: float = 0,
        ascending: bool = False,
        out: tuple[Any, Any] | None = None,
        resident: bool = False,
        progress: Progress | None = None,
    ) -> Hits:
        """Like `within_bounds`, for every cell whose bounds, widened by `margin`, touch a shape.

        Args:
            shape: "box"; "point" (x, y, z); "segment" (both ends); "sphere" (the centre and the
                radius); or "plane" (a point and a normal). All but a box may also find a cell that
                misses by a rounding error.
        """
        number, width = one_of("shape", shape, SHAPES)
        rows = coordinates(queries, "queries", width)
        targets = None if out is None else _hit_targets(out, rows)
        if targets:
            resident = isinstance(targets[1], Array)
        hits = self._take_spare_hits() if targets else _native.hits_create()
        options = {"margin": margin, "ascending": ascending, "resident": resident}
        offsets, ids = _native.locator_find(
            self._handle, number, lend(rows), options, progress, hits
        )
        found = Hits(
            self._list(*offsets, INT64, hits, resident), self._list(*ids, INT32, hits, resident)
        )
        if out is None or targets is None:
            return found
        count = len(found.ids)
        if count > len(targets[1]):
            raise ValueError(f"out: the ids have room for {len(targets[1])} of {count} hits")
        _native.array_copy(lend(found.offsets), lend(targets[0]))
        _native.array_copy(lend(found.ids), lend(targets[1][:count]))
        self._spare_hits.append(hits)
        return Hits(out[0], (out[1] if hasattr(out[1], "__getitem__") else targets[1])[:count])

    def _take_spare_hits(self) -> object:
        try:
            return self._spare_hits.pop()
        except IndexError:
            return _native.hits_create()

    def _list(
        self, place: Any, length: int, dtype: np.dtype[Any], hits: object, resident: bool
    ) -> AnyArray:
        """Offsets or ids, where the library has left them."""
        if not isinstance(place, int):
            memory = Memory(Device._of(_native.buffer_device(place)), place)
            return Array(memory, dtype, (length,), (dtype.itemsize,))
        on_host = window(place, (length,), dtype, hits)
        return upload(on_host, self.device) if resident else on_host

    def count(
        self,
        shape: str,
        queries: Any,
        *,
        margin: float = 0,
        out: Any = None,
        resident: bool = False,
        progress: Progress | None = None,
    ) -> Any:
        """Only how many cells `find` would give for each query, as int64."""
        number, width = one_of("shape", shape, SHAPES)
        rows = coordinates(queries, "queries", width)
        counts, lent = self._result(out, rows.shape[:1], INT64, resident, rows)
        _native.locator_count(self._handle, number, lend(rows), {"margin": margin}, progress, lent)
        return counts

    def find_in_parts(
        self,
        shape: str,
        queries: Any,
        max_hits: int,
        *,
        margin: float = 0,
        ascending: bool = False,
        resident: bool = False,
    ) -> Iterator[tuple[int, Hits]]:
        """For results too large to hold: yield (first query, hits) for runs of whole queries.

        A part has at most `max_hits` hits, unless it is one query that has more.
        """
        limit = integer("max_hits", max_hits, 1)
        rows = coordinates(queries, "queries", one_of("shape", shape, SHAPES)[1])
        ends = np.concatenate([[0], self.count(shape, rows, margin=margin)]).cumsum()
        first = 0
        while first < len(rows):
            most = min(int(ends[first]) + limit, int(ends[-1]))
            last = max(int(np.searchsorted(ends, most, "right")) - 1, first + 1)
            yield (
                first,
                self.find(
                    shape, rows[first:last], margin=margin, ascending=ascending, resident=resident
                ),
            )
            first = last

    def find_one(self, shape: str, query: ArrayLike, *, margin: float = 0) -> NDArray[np.int64]:
        """The cells that one query finds. It runs on the calling thread, whatever the device."""
        number, width = one_of("shape", shape, SHAPES)
        row = np.array(query, np.float64)
        if row.shape != (width,):
            raise ValueError(f"query: a {shape} is {width} numbers, not {list(row.shape)}")
        ids = np.empty(256, np.int64)
        while (count := _native.locator_find_one(self._handle, number, row, margin, ids)) > len(
            ids
        ):
            ids = np.empty(count, np.int64)
        return ids[:count]

    def nearest(
        self, point: ArrayLike, distance: Callable[[int], float], radius: float = math.inf
    ) -> tuple[int, float]:
        """The closest cell within `radius` of a point and its distance, or (-1, inf).

        `distance` takes a cell's id, and returns how far that cell truly is from the point. It is
        asked only about cells whose bounds are no farther than the best so far.
        """
        best = (math.inf, OUTSIDE)

        def visit(cell: int) -> float:
            nonlocal best
            reach = float(distance(cell))
            if not reach >= 0:
                raise ValueError(f"distance: it gave {reach} for cell {cell}")
            if reach <= radius:
                best = min(best, (reach, cell))
            return reach

        _native.locator_visit_nearest(self._handle, tuple(np.asarray(point).flat), radius, visit)
        return best[1], best[0]

    # ---- Points ----

    def _locate(
        self,
        rows: AnyArray,
        lent: list[object],
        tolerance: float | None,
        allow_undecided: bool,
        progress: Progress | None,
    ) -> None:
        options = {
            "tolerance": tolerance,
            "has_tolerance": tolerance is not None,
            "allow_undecided": allow_undecided,
        }
        _native.locator_locate(self._handle, lend(rows), options, progress, *lent)

    def locate(
        self,
        points: Any,
        *,
        tolerance: float | None = None,
        allow_undecided: bool = False,
        out: Any = None,
        resident: bool = False,
        progress: Progress | None = None,
    ) -> Any:
        """The id of a cell that holds each of `points`, [points, 3], or -1.

        Args:
            tolerance: how far outside a cell a point may lie, as a fraction of the cell's size.
                Default: 1e-9.
            allow_undecided: give `UNDECIDED` for a point in the bounds of a polygon, polyhedron or
                higher-order cell and in no other, instead of raising `UnsupportedError`.
            out: int32 or int64 [points].
        """
        rows = coordinates(points, "points", 3)
        cells, lent = self._result(out, rows.shape[:1], INT64, resident, rows)
        self._locate(rows, [lent, None, None, None], tolerance, allow_undecided, progress)
        return cells

    def locations(
        self,
        points: Any,
        *,
        tolerance: float | None = None,
        allow_undecided: bool = False,
        out: Locations | None = None,
        resident: bool = False,
        progress: Progress | None = None,
    ) -> Locations:
        """Like `locate`, with each point's parametric coordinates and interpolation weights."""
        rows = coordinates(points, "points", 3)
        columns = [((), INT64), ((3,), FLOAT64), ((MAX_CORNERS,), FLOAT64), ((MAX_CORNERS,), INT64)]
        pairs = [
            self._result(given, rows.shape[:1] + width, dtype, resident, rows)
            for given, (width, dtype) in zip(out or [None] * 4, columns, strict=True)
        ]
        self._locate(rows, [lent for _, lent in pairs], tolerance, allow_undecided, progress)
        return Locations(*(array for array, _ in pairs))

    def probe(
        self, points: Any, field: ArrayLike, *, fill: float = math.nan, **options: Any
    ) -> NDArray[Any]:
        """Interpolate `field`, [mesh points, ...], at `points`. Those outside get `fill`.

        It takes `tolerance`, `allow_undecided` and `progress`, as `locate` does.
        """
        values, count = np.asarray(field), self.info.points
        if values.shape[:1] != (count,):
            raise ValueError(
                f"field: the shape is {list(values.shape)}; the mesh has {count} points"
            )
        cells, _, weights, corners = self.locations(points, **options)
        result = np.zeros(cells.shape + values.shape[1:], np.result_type(values, np.float64))
        for weight, corner in zip(weights.T, corners.T, strict=True):
            used = corner >= 0
            result[used] += (weight[used] * values[corner[used]].T).T
        result[cells < 0] = fill
        return result


def _hit_targets(out: tuple[Any, Any], rows: AnyArray) -> tuple[AnyArray, AnyArray]:
    if not (isinstance(out, tuple | list) and len(out) == 2):
        raise TypeError("out: give a pair of arrays, for the offsets and the ids")
    offsets = accept_out(out[0], rows)
    ids = accept_out(out[1], rows, offsets)
    if (offsets.dtype, offsets.shape, ids.dtype, ids.ndim) != (INT64, (len(rows) + 1,), INT32, 1):
        raise ValueError(f"out: the offsets must be int64 [{len(rows) + 1}], and the ids int32 [n]")
    return offsets, ids
