"""Queries over a mesh whose partitions are spread over the workers."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import dask
import dask.array
import distributed
import numpy as np
from dask.delayed import Delayed

from .._base import integer
from .._cell_batches import OUTSIDE, UNDECIDED, coordinates
from .._cell_solvers import Closest
from .._cells import CellLocator, Hits
from .._errors import UnsupportedError
from .._mesh_fields import VALID
from .._meshes import Mesh, read_mesh
from .._workload import Workload
from ._cluster import Resident, Spread, WorkerDevice, worker_device
from ._splitting import cell_bounds, compact_groups, part_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import Self


class _Partition(NamedTuple):
    locator: CellLocator
    ids: NDArray[np.int64] | None
    types: NDArray[Any] | None

    def global_ids(self, own: NDArray[Any], first: int) -> NDArray[np.int64]:
        """Negative ones stay as they are."""
        ids = own.astype(np.int64)
        found = ids >= 0
        ids[found] = ids[found] + first if self.ids is None else self.ids[ids[found]]
        return ids


class _Answers(NamedTuple):
    """What one partition knows of some points. Of several, the one with the least ranks wins."""

    cells: NDArray[np.int64]
    ranks: NDArray[np.float64]
    values: dict[str, NDArray[Any]]


CURVED_TYPES = range(21, 38)
DIMENSIONS = np.full(256, 3)
DIMENSIONS[[1, 2]] = 0
DIMENSIONS[[3, 4, 21, 35]] = 1
DIMENSIONS[[5, 6, 7, 8, 9, 22, 23, 28, 30, 34, 36]] = 2


def _build(
    workload: Workload | None, device: WorkerDevice, threads: int | None, cells: Any, ids: Any
) -> tuple[_Partition, int]:
    create = CellLocator if isinstance(cells, Mesh) else CellLocator.from_bounds
    locator = create(cells, workload=workload, device=worker_device(device, threads))
    info = locator.info
    if ids is not None:
        ids = np.asarray(ids)
        if ids.shape != (info.cells,) or (info.cells and ids.dtype.kind not in "iu"):
            raise ValueError(f"ids: {ids.dtype}{list(ids.shape)} cannot number {info.cells} cells")
        ids = ids.astype(np.int64, copy=False)
    partition = _Partition(locator, ids, cells.types if isinstance(cells, Mesh) else None)
    return partition, info.tree_bytes + info.exact_bytes + info.geometry_bytes


def _as_arrays(cells: Any) -> Any:
    return cells if isinstance(cells, np.ndarray) else read_mesh(cells)


def _load(build: partial[tuple[_Partition, int]], cells: Any, ids: Any) -> Resident[_Partition]:
    return Resident(partial(build, _as_arrays(cells), ids)).build()


def _describe(partition: Resident[_Partition]) -> tuple[int, tuple[float, ...], str]:
    locator = partition.get().locator
    return len(locator), locator.info.bounds, locator.device.name


def _is_curved(partition: Resident[_Partition]) -> bool:
    types = partition.get().types
    return types is not None and bool(np.isin(types, CURVED_TYPES).any())


def _find(partition: Resident[_Partition], boxes: NDArray[Any], first: int) -> Hits:
    own = partition.get()
    offsets, ids = own.locator.within_bounds(boxes)
    return Hits(offsets, own.global_ids(ids, first))


def _sample(
    names: list[str] | None,
    options: dict[str, Any],
    partition: Resident[_Partition],
    points: NDArray[Any],
    first: int,
) -> _Answers:
    """Ranks as one locator would: by the distance snapped, the dimension, and the tolerance."""
    own = partition.get()
    locator, tolerance = own.locator, options["tolerance"]
    known = locator._columns(names)
    cells, samples = locator._sample(points, list(known.values()), allow_undecided=True, **options)
    found = cells >= 0
    ranks = np.zeros((len(points), 3))
    if options["snap"] > 0:
        snapped = found & (locator.locate(points, tolerance=tolerance) < 0)
        ranks[snapped, 0] = locator.closest(points[snapped]).distances
    ranks[~found, 0] = math.inf
    if own.types is not None:
        ranks[found, 1] = -DIMENSIONS[own.types[cells[found]]]
    if tolerance:
        ranks[:, 2] = locator.locate(points, tolerance=0, allow_undecided=True) != cells
    ranks[cells == OUTSIDE, 1:] = math.inf
    return _Answers(own.global_ids(cells, first), ranks, dict(zip(known, samples, strict=True)))


def _closest(
    radius: float, partition: Resident[_Partition], points: NDArray[Any], first: int
) -> _Answers:
    own = partition.get()
    cells, nearest, distances = own.locator.closest(points, radius)
    values = {"points": nearest, "distances": distances}
    return _Answers(own.global_ids(cells, first), distances[:, None], values)


def _best(
    count: int, sent: Iterable[NDArray[Any]], answers: list[_Answers]
) -> tuple[NDArray[np.int64], dict[str, Any]]:
    """For each point, the cell and the values of the best answer. Ties go to the lowest id."""
    queries = np.concatenate(list(sent))
    ids = np.concatenate([answer.cells for answer in answers])
    ranks = np.concatenate([answer.ranks for answer in answers])
    order = np.lexsort((ids, *ranks.T[::-1], queries))
    wins = np.zeros(len(ids), bool)
    wins[order[np.diff(queries[order], prepend=-1) > 0]] = True

    cells = np.full(count, OUTSIDE, np.int64)
    cells[queries[wins]] = ids[wins]
    values: dict[str, Any] = {}
    start = 0
    for answer in answers:
        own = slice(start, start := start + len(answer.cells))
        for name, part in answer.values.items():
            if name not in values:
                values[name] = np.full((count, *part.shape[1:]), math.nan, part.dtype)
            values[name][queries[own][wins[own]]] = part[wins[own]]
    return cells, values


class PartitionedLocator(Spread):
    """A cell locator for each partition of a mesh, which stays on a worker's device.

    Args:
        partitions: for each, a mesh as `ferry.CellLocator` takes it, or the bounds [cells, 6] of
            its cells, or a `dask.delayed` or a future that gives either. A Dask array of bounds
            has a partition for each chunk.
        ids: for each partition, the global id of each of its cells; these too may be delayed. A
            ghost cell that several partitions hold is found once. Default: the cells are numbered
            through the partitions in order.
        client: default: the current one.
        workload: as in `ferry.CellLocator`, for each partition.

    Attributes:
        bounds: [partitions, 6], the box round each.
        devices: the name of the device that each was built on.
    """

    def __init__(
        self,
        partitions: Any,
        ids: Sequence[Any] | None = None,
        *,
        client: distributed.Client | None = None,
        workload: Workload | None = None,
        device: WorkerDevice = None,
        threads: int | None = 1,
    ) -> None:
        if isinstance(partitions, dask.array.Array):
            partitions = partitions.rechunk({1: -1}).to_delayed().flat
        parts = [_as_task(part, _as_arrays) for part in partitions]
        if not parts:
            raise ValueError("partitions: there are none")
        if ids is not None and len(ids) != len(parts):
            raise ValueError(f"ids: there are {len(ids)} lists for {len(parts)} partitions")
        numbers = [None] * len(parts) if ids is None else [_as_task(i, np.asarray) for i in ids]
        load = dask.delayed(partial(_load, partial(_build, workload, device, threads)))
        self._place(client or distributed.get_client(), list(map(load, parts, numbers)))

        counts, bounds, self.devices = map(list, zip(*self._ask_all(_describe), strict=True))
        self.bounds = np.array(bounds)
        self._starts = np.cumsum([0, *counts])
        self._make_solver: partial[PartitionedLocator] | None = None
        self._solver: PartitionedLocator | None = None

    @classmethod
    def split(cls, mesh: Any, partitions: int, **options: Any) -> Self:
        """Cut a mesh, or the bounds of its cells, into compact partitions. Cells keep their ids.

        The workers get the cells' bounds at once, and their points and fields at the first query
        that needs them.
        """
        cells = _as_arrays(mesh)
        bounds = cell_bounds(cells) if isinstance(cells, Mesh) else _rows(cells, "bounds")
        groups = compact_groups(bounds, integer("partitions", partitions, 1))
        self = cls([bounds[group] for group in groups], groups, **options)
        if isinstance(cells, Mesh):
            self._make_solver = partial(
                _split_mesh, cells, groups, {**options, "client": self.client}
            )
        return self

    def close(self) -> None:
        """Free the partitions."""
        super().close()
        self._make_solver = self._solver = None

    def touches(self, boxes: ArrayLike) -> NDArray[np.bool_]:
        """[boxes, partitions]: whether `within_bounds` sends each box to each partition."""
        rows = _rows(boxes, "boxes")
        return np.stack([_overlaps(rows, bounds) for bounds in self.bounds], axis=1)

    def within_bounds(self, boxes: ArrayLike) -> Hits:
        """As `ferry.CellLocator.within_bounds` with `ascending`, but with global ids, as int64."""
        rows = _rows(boxes, "boxes")
        sent = {index: np.flatnonzero(_overlaps(rows, b)) for index, b in enumerate(self.bounds)}
        sent = {index: which for index, which in sent.items() if len(which)}
        asked = {index: (rows[which], self._starts[index]) for index, which in sent.items()}
        answers = self._ask(_find, asked)

        none = np.empty(0, np.int64)
        ids = np.concatenate([none, *(hits.ids for hits in answers)])
        owners = map(np.repeat, sent.values(), (np.diff(hits.offsets) for hits in answers))
        queries = np.concatenate([none, *owners])
        order = np.lexsort((ids, queries))
        ids, queries = ids[order], queries[order]
        is_new = np.ones(len(ids), bool)
        is_new[1:] = (ids[1:] != ids[:-1]) | (queries[1:] != queries[:-1])
        return Hits(np.searchsorted(queries[is_new], np.arange(len(rows) + 1)), ids[is_new])

    def _solve(
        self, function: Any, points: ArrayLike, distance: float, tolerance: float
    ) -> tuple[NDArray[np.int64], dict[str, Any]]:
        """Send each point to the partitions that may have a cell within `distance` of it."""
        if self._make_solver is not None:
            self._solver = self._solver or self._make_solver()
            return self._solver._solve(function, points, distance, tolerance)
        rows = _rows(points, "points", 3)
        sent = {}
        for index, curved in enumerate(self._ask_all(_is_curved)):
            low, high = self.bounds[index, ::2], self.bounds[index, 1::2]
            size = max((high - low).max(), 0)
            with np.errstate(invalid="ignore"):  # an empty partition's bounds are infinite
                reach = (
                    distance
                    + size * (4 * tolerance + curved + 1e-8)
                    + 1e-14 * (abs(low) + abs(high))
                )
                sent[index] = np.flatnonzero(
                    ((rows >= low - reach) & (rows <= high + reach)).all(1)
                )
        # The first is always asked, as even an empty answer names the fields.
        sent = {index: which for index, which in sent.items() if len(which) or index == 0}
        asked = {index: (rows[which], self._starts[index]) for index, which in sent.items()}
        return _best(len(rows), sent.values(), self._ask(function, asked))

    def _locate(
        self,
        points: ArrayLike,
        names: list[str] | None,
        snap: float,
        tolerance: float | None,
        allow_undecided: bool,
    ) -> tuple[NDArray[np.int64], dict[str, Any]]:
        function = partial(_sample, names, {"snap": snap, "tolerance": tolerance})
        cells, values = self._solve(function, points, snap, tolerance or 0)
        if not allow_undecided and UNDECIDED in cells:
            raise UnsupportedError(
                f"point {np.argmax(cells == UNDECIDED)} may be in a cell in which points cannot be "
                "located; split such cells into linear or quadratic ones"
            )
        return cells, values

    def locate(
        self, points: ArrayLike, *, tolerance: float | None = None, allow_undecided: bool = False
    ) -> NDArray[np.int64]:
        """As `ferry.CellLocator.locate`, with global ids."""
        return self._locate(points, [], 0, tolerance, allow_undecided)[0]

    def sample(
        self,
        points: ArrayLike,
        names: str | Iterable[str] | None = None,
        snap: float = 0.0,
        *,
        tolerance: float | None = None,
        allow_undecided: bool = False,
    ) -> dict[str, NDArray[Any]]:
        """As `ferry.CellLocator.sample`."""
        listed = None if names is None else [names] if isinstance(names, str) else list(names)
        cells, values = self._locate(points, listed, snap, tolerance, allow_undecided)
        return {**values, VALID: cells >= 0}

    def closest(self, points: ArrayLike, radius: float = math.inf) -> Closest:
        """As `ferry.CellLocator.closest`, with global ids. A radius spares far partitions."""
        cells, values = self._solve(partial(_closest, radius), points, radius, 0)
        return Closest(cells, values["points"], np.where(cells < 0, math.inf, values["distances"]))


def _split_mesh(
    mesh: Mesh, groups: list[NDArray[Any]], options: dict[str, Any]
) -> PartitionedLocator:
    groups = [np.sort(group) for group in groups]  # so that ties go to the lowest global id
    return PartitionedLocator([part_of(mesh, group) for group in groups], groups, **options)


def _as_task(value: Any, convert: Any) -> Any:
    """Data from the client goes into the graph, from which the scheduler can send it again."""
    if isinstance(value, Delayed | distributed.Future | dask.array.Array):
        return value
    return dask.delayed(convert(value), traverse=False)


def _rows(queries: ArrayLike, name: str, width: int = 6) -> NDArray[np.float64]:
    rows = np.asarray(coordinates(queries, name, width), np.float64)
    if rows.shape[1:] != (width,):
        raise ValueError(f"{name}: the shape must be [n, {width}], not {list(rows.shape)}")
    return rows


def _overlaps(boxes: NDArray[np.float64], bounds: NDArray[np.float64]) -> NDArray[np.bool_]:
    lowest = np.maximum(boxes[:, ::2], bounds[::2])
    return np.logical_and.reduce(lowest <= np.minimum(boxes[:, 1::2], bounds[1::2]), axis=1)
