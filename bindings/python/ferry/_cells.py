"""The cell locator."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _native
from ._array import Array, accept, accept_out, device_for, lend, upload
from ._base import Progress, integer, one_of
from ._cell_batches import IDS, INT32, INT64, OUTSIDE, coordinates
from ._cell_solvers import Solvers
from ._device import Device, DeviceLike
from ._memory import Memory, window
from ._meshes import cell_type_number, faces_of_lists, read_mesh
from ._plan import Choice
from ._queue import Queue, queued
from ._workload import Workload, encode

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import Self

    from ._array import AnyArray

# Each shape's number, and the length of its row.
SHAPES = {"box": (1, 6), "point": (2, 3), "segment": (3, 6), "sphere": (4, 4), "plane": (5, 6)}
LIST_NAMES = ("cells", "offsets", "cell_type", "faces", "faces", "faces", "ghosts")
NO_FACES = (None, None, None)


class Hits(NamedTuple):
    """Query q found the cells ids[offsets[q]:offsets[q + 1]]."""

    offsets: Any
    """int64 [queries + 1]"""
    ids: Any
    """int32 [hits]"""


def _indices(value: Any, name: str) -> AnyArray | None:
    if value is None:
        return None
    array = accept(value, name)
    return np.empty(array.shape, np.int64) if array.size == 0 else array


class CellLocator(Solvers):
    """Finds a mesh's cells in boxes, at points, near points and along rays, and samples its fields.

    It copies the mesh's points and cells, and reads its fields when they are sampled. Any number of
    threads may query it at once. Every batch takes `progress`; its queries may lie on the device,
    and `resident=True` leaves the results there. With `queue`, a batch of resident queries is put
    on that queue and returns at once, with resident results.

    Args:
        mesh: of PyVista, VTK or meshio. Cell ids are VTK's; they run through the blocks of a
            meshio mesh or a multiblock data set in order.
        workload: the queries to come, from which "auto" chooses the device.

    Attributes:
        point_data, cell_data: the fields that `sample` reads, by name. They may be replaced.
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
        read = read_mesh(mesh)
        lists = (
            read.connectivity,
            read.offsets,
            read.types,
            *(read.faces or NO_FACES),
            read.ghosts,
        )
        self._build(read.points, lists, 0, progress, workload, device, threads)
        self.point_data = {} if read.point_data is None else read.point_data
        self.cell_data = {} if read.cell_data is None else read.cell_data

    @classmethod
    def from_arrays(
        cls,
        points: Any,
        cells: Any,
        cell_type: Any = None,
        *,
        offsets: Any = None,
        faces: Any = None,
        ghosts: Any = None,
        point_data: Mapping[str, Any] | None = None,
        cell_data: Mapping[str, Any] | None = None,
        progress: Progress | None = None,
        workload: Workload | None = None,
        device: DeviceLike = None,
        threads: int | None = None,
    ) -> Self:
        """Build from the mesh's arrays.

        Args:
            points: [points, 3], or [points, 2] in the plane z = 0.
            cells: the points of each cell: [cells, k]; or one list, which `offsets` divides.
            cell_type: meshio's name, such as "tetra" or "hexahedron20", or VTK's number; or an
                array with a number for each cell.
            faces: for polyhedra. For each cell, a list of its faces, each a list of points.
            ghosts: VTK's flags for each cell. One that is refined (8) or hidden (32) is found only
                by its bounds.
            point_data, cell_data: fields to sample, by name.
        """
        one_type = cell_type is None or isinstance(cell_type, str | int | np.integer)
        types, number = (None, cell_type_number(cell_type or 0)) if one_type else (cell_type, 0)
        self = object.__new__(cls)
        lists = (
            cells,
            offsets,
            types,
            *(NO_FACES if faces is None else faces_of_lists(faces)),
            ghosts,
        )
        self._build(points, lists, number, progress, workload, device, threads)
        self.point_data = {} if point_data is None else point_data
        self.cell_data = {} if cell_data is None else cell_data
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
        """Build from the cells' boxes, [cells, 6]. Such a locator finds only by bounds."""
        boxes = coordinates(bounds, "bounds", 6)
        self = object.__new__(cls)
        opened, hint = device_for(device, threads, boxes), encode("cells", workload)
        handle = _native.locator_create_from_bounds(opened._handle, lend(boxes), hint, progress)
        self._handle, self._spare_hits = handle, []
        self.point_data, self.cell_data = {}, {}
        return self

    def _build(
        self,
        points: Any,
        lists: Iterable[Any],
        cell_type: int,
        progress: Progress | None,
        workload: Workload | None,
        device: DeviceLike,
        threads: int | None,
    ) -> None:
        points = coordinates(points, "points", 3)
        indices = list(map(_indices, lists, LIST_NAMES))
        mesh = (lend(points), *map(lend, indices), cell_type)
        opened, hint = device_for(device, threads, points), encode("cells", workload)
        self._handle = _native.locator_create(opened._handle, mesh, hint, progress)
        self._spare_hits: list[object] = []  # for the calls that have an `out`

    def close(self) -> None:
        """Free the tree, once the calls in progress have ended. Results stay valid."""
        super().close()
        self._spare_hits = []
        self.point_data, self.cell_data = {}, {}

    @property
    def choice(self) -> Choice:
        """The name of its device, and why that was chosen."""
        return Choice(**_native.locator_choice(self._handle))

    def __len__(self) -> int:
        return self.info.cells

    def refit(self, moved: Any) -> None:
        """Take new points or new bounds, whichever it was built from, as many as before."""
        _native.locator_refit(self._handle, lend(coordinates(moved, "moved", 3)))

    def within_bounds(
        self,
        boxes: Any,
        *,
        ascending: bool = False,
        out: tuple[Any, Any] | None = None,
        resident: bool = False,
        queue: Queue | None = None,
        capacity: int = 0,
        progress: Progress | None = None,
    ) -> Hits:
        """Exactly the cells whose bounds overlap each box, as (offsets, ids).

        Args:
            boxes: rows of xmin, xmax, ymin, ymax, zmin, zmax.
            ascending: sort each box's ids. Otherwise they come in the tree's order.
            out: int64 [boxes + 1] for the offsets, and int32 with room for the ids. The filled
                part of that is returned.
            capacity: on a queue, the length of the ids. The offsets are complete, and end with the
                true number of hits. A box's list is whole if it ends within the capacity.
        """
        return self.find(
            "box",
            boxes,
            ascending=ascending,
            out=out,
            resident=resident,
            queue=queue,
            capacity=capacity,
            progress=progress,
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
        queue: Queue | None = None,
        capacity: int = 0,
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
        if queue is not None and out is not None:
            raise ValueError("out: on a queue the hits stay where they are made; give `capacity`")
        resident = resident or queue is not None
        targets = None if out is None else _hit_targets(out, rows)
        if targets:
            resident = isinstance(targets[1], Array)
        hits = self._take_spare_hits() if targets else _native.hits_create()
        options = {
            "margin": margin,
            "ascending": ascending,
            "resident": resident,
            "capacity": capacity,
        }
        with self._lending(queue, rows, keep=hits) as lent:
            offsets, ids = _native.locator_find(
                self._handle, number, options, progress, *lent, hits
            )
        found = Hits(
            self._list(*offsets, INT64, hits, resident), self._list(*ids, INT32, hits, resident)
        )
        if queue is not None:
            with queued(queue, None, *found):  # whatever reads them waits for the search
                return found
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
        queue: Queue | None = None,
        progress: Progress | None = None,
    ) -> Any:
        """Only how many cells `find` would give for each query, as int64."""
        number, width = one_of("shape", shape, SHAPES)
        rows = coordinates(queries, "queries", width)
        counts, targets = self._results([out], [IDS], resident or queue is not None, rows)
        with self._lending(queue, rows, *targets) as lent:
            _native.locator_count(self._handle, number, {"margin": margin}, progress, *lent)
        return counts[0]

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
            part = self.find(
                shape, rows[first:last], margin=margin, ascending=ascending, resident=resident
            )
            yield first, part
            first = last

    def find_one(self, shape: str, query: ArrayLike, *, margin: float = 0) -> NDArray[np.int64]:
        """The cells that one query finds. It runs on the calling thread, whatever the device."""
        number, width = one_of("shape", shape, SHAPES)
        row = np.array(query, np.float64)
        if row.shape != (width,):
            raise ValueError(f"query: a {shape} is {width} numbers, not {list(row.shape)}")
        ids = np.empty(256, np.int64)
        while True:
            count = _native.locator_find_one(self._handle, number, row, margin, ids)
            if count <= len(ids):
                return ids[:count]
            ids = np.empty(count, np.int64)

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


def _hit_targets(out: tuple[Any, Any], rows: AnyArray) -> tuple[AnyArray, AnyArray]:
    if not (isinstance(out, tuple | list) and len(out) == 2):
        raise TypeError("out: give a pair of arrays, for the offsets and the ids")
    offsets = accept_out(out[0], rows)
    ids = accept_out(out[1], rows, offsets)
    if (offsets.dtype, offsets.shape, ids.dtype, ids.ndim) != (INT64, (len(rows) + 1,), INT32, 1):
        raise ValueError(f"out: the offsets must be int64 [{len(rows) + 1}], and the ids int32 [n]")
    return offsets, ids
