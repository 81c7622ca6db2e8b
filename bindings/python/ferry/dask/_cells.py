"""Box queries over a mesh whose partitions are spread over the workers."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import dask
import dask.array
import distributed
import numpy as np
from dask.delayed import Delayed

from .._base import integer
from .._cells import CellLocator, Hits, coordinates
from .._meshes import Mesh, read_mesh
from .._workload import Workload
from ._cluster import Resident, Spread, WorkerDevice, worker_device

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import Self


class _Partition(NamedTuple):
    locator: CellLocator
    ids: NDArray[np.int64] | None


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
    return _Partition(locator, ids), info.tree_bytes + info.exact_bytes + info.geometry_bytes


def _as_arrays(cells: Any) -> Any:
    return cells if isinstance(cells, np.ndarray) else read_mesh(cells)


def _load(build: partial[tuple[_Partition, int]], cells: Any, ids: Any) -> Resident[_Partition]:
    return Resident(partial(build, _as_arrays(cells), ids)).build()


def _describe(partition: Resident[_Partition]) -> tuple[int, tuple[float, ...], str]:
    locator = partition.get().locator
    return len(locator), locator.info.bounds, locator.device.name


def _find(partition: Resident[_Partition], boxes: NDArray[Any], first: int) -> Hits:
    locator, numbers = partition.get()
    offsets, ids = locator.within_bounds(boxes)
    return Hits(offsets, ids.astype(np.int64) + first if numbers is None else numbers[ids])


def _cell_bounds(mesh: Mesh) -> NDArray[np.float64]:
    """Inverted for a cell without points."""
    bounds = np.tile([np.inf, -np.inf], (len(mesh.types), 3))
    has_points = np.diff(mesh.offsets) > 0
    starts = mesh.offsets[:-1][has_points]
    bounds[has_points] = 0  # a plane mesh lies at z = 0
    for axis, column in enumerate(mesh.points.T if len(starts) else ()):
        values = column[mesh.connectivity]
        bounds[has_points, 2 * axis] = np.minimum.reduceat(values, starts)
        bounds[has_points, 2 * axis + 1] = np.maximum.reduceat(values, starts)
    return bounds


def _bisect(centres: NDArray[Any], ids: NDArray[Any], count: int) -> list[NDArray[Any]]:
    """Cut cells into `count` compact groups of equal size, each time across the longest side."""
    if count == 1:
        return [ids]
    if len(ids):
        axis = np.ptp(centres[ids], axis=0).argmax()
        ids = ids[np.argsort(centres[ids, axis], kind="stable")]
    low = count // 2
    cut = len(ids) * low // count
    return _bisect(centres, ids[:cut], low) + _bisect(centres, ids[cut:], count - low)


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

    @classmethod
    def split(cls, mesh: Any, partitions: int, **options: Any) -> Self:
        """Cut a mesh, or the bounds of its cells, into compact partitions. Cells keep their ids."""
        cells = _as_arrays(mesh)
        bounds = _cell_bounds(cells) if isinstance(cells, Mesh) else _rows(cells, "bounds")
        finite = np.nan_to_num(bounds, posinf=0, neginf=0)
        centres = finite[:, ::2] / 2 + finite[:, 1::2] / 2
        groups = _bisect(centres, np.arange(len(bounds)), integer("partitions", partitions, 1))
        return cls([bounds[group] for group in groups], groups, **options)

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


def _as_task(value: Any, convert: Any) -> Any:
    """Data from the client goes into the graph, from which the scheduler can send it again."""
    if isinstance(value, Delayed | distributed.Future | dask.array.Array):
        return value
    return dask.delayed(convert(value), traverse=False)


def _rows(boxes: ArrayLike, name: str) -> NDArray[np.float64]:
    rows = np.asarray(coordinates(boxes, name, 6), np.float64)
    if rows.shape[1:] != (6,):
        raise ValueError(f"{name}: the shape must be [n, 6], not {list(rows.shape)}")
    return rows


def _overlaps(boxes: NDArray[np.float64], bounds: NDArray[np.float64]) -> NDArray[np.bool_]:
    lowest = np.maximum(boxes[:, ::2], bounds[::2])
    return np.logical_and.reduce(lowest <= np.minimum(boxes[:, 1::2], bounds[1::2]), axis=1)
