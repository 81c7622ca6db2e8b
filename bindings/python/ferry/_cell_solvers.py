"""The queries that solve cells: locating points, closest points, rays and sampling."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _native
from ._array import Array
from ._base import Progress
from ._cell_batches import FLOAT64, IDS, INT64, NUMBERS, VECTORS, Batches, coordinates
from ._mesh_fields import VALID, Column, choose_fields, column_of, is_cell
from ._queue import Queue

if TYPE_CHECKING:
    from ._array import AnyArray


class Locations(NamedTuple):
    """Where points lie. Past a cell's last corner, and outside, corners are -1 and the rest 0."""

    cells: Any
    """int64 [points]"""
    parametric: Any
    """float64 [points, 3], as VTK defines them."""
    weights: Any
    """float64 [points, info.max_weights], for interpolating what is given at the corners."""
    corners: Any
    """int64, likewise: the ids of the cell's points."""


class Closest(NamedTuple):
    """The mesh's closest points. Where there is none: -1, NaN and infinity."""

    cells: Any
    """int64 [points]"""
    points: Any
    """float64 [points, 3]"""
    distances: Any
    """float64 [points]"""


class Intersections(NamedTuple):
    """Where rays first hit the mesh. For a miss: -1, infinity and NaN."""

    cells: Any
    """int64 [rays]"""
    t: Any
    """float64 [rays]"""
    points: Any
    """float64 [rays, 3]: origin + t * direction."""


class Solvers(Batches):
    """The part of `CellLocator` that needs the shapes of its cells."""

    point_data: Mapping[str, Any]
    cell_data: Mapping[str, Any]

    # ---- Points ----

    def locate(
        self,
        points: Any,
        *,
        tolerance: float | None = None,
        allow_undecided: bool = False,
        out: Any = None,
        resident: bool = False,
        queue: Queue | None = None,
        progress: Progress | None = None,
    ) -> Any:
        """The id of a cell that holds each of `points`, [points, 3], or -1.

        A cell of a higher dimension is preferred, and one that is blanked holds nothing.

        Args:
            tolerance: how far outside a cell a point may lie, as a fraction of the cell's size.
                Default: 1e-9.
            allow_undecided: give `UNDECIDED` for a point in the bounds of a cell of unknown shape,
                such as a Lagrange cell, and in no other, instead of raising `UnsupportedError`.
            out: int32 or int64 [points].
        """
        rows = coordinates(points, "points", 3)
        cells, targets = self._results([out], [IDS], resident or queue is not None, rows)
        options = _locating(tolerance, allow_undecided)
        with self._lending(queue, rows, *targets) as lent:
            _native.locator_locate(self._handle, options, progress, *lent, None, None, None)
        return cells[0]

    def locations(
        self,
        points: Any,
        *,
        tolerance: float | None = None,
        allow_undecided: bool = False,
        out: Locations | None = None,
        resident: bool = False,
        queue: Queue | None = None,
        progress: Progress | None = None,
    ) -> Locations:
        """Like `locate`, with each point's parametric coordinates and interpolation weights."""
        rows = coordinates(points, "points", 3)
        width = (self.info.max_weights,)
        columns = [IDS, VECTORS, (width, FLOAT64), (width, INT64)]
        results, targets = self._results(out, columns, resident or queue is not None, rows)
        options = _locating(tolerance, allow_undecided)
        with self._lending(queue, rows, *targets) as lent:
            _native.locator_locate(self._handle, options, progress, *lent)
        return Locations(*results)

    def closest(
        self,
        points: Any,
        radius: float = math.inf,
        signed: bool = False,
        *,
        out: Closest | None = None,
        resident: bool = False,
        queue: Queue | None = None,
        progress: Progress | None = None,
    ) -> Closest:
        """The mesh's closest point to each of `points`, [points, 3]. Ties go to the lowest id.

        Args:
            radius: nothing farther is found.
            signed: make distances negative inside the mesh, which must be a closed surface.
        """
        rows = coordinates(points, "points", 3)
        columns = [IDS, VECTORS, NUMBERS]
        results, targets = self._results(out, columns, resident or queue is not None, rows)
        options = {"radius": radius, "is_signed": signed}
        with self._lending(queue, rows, *targets) as lent:
            _native.locator_closest(self._handle, options, progress, *lent)
        return Closest(*results)

    def intersect(
        self,
        origins: Any,
        directions: Any,
        t_max: float = math.inf,
        *,
        out: Intersections | None = None,
        resident: bool = False,
        queue: Queue | None = None,
        progress: Progress | None = None,
    ) -> Intersections:
        """Where each ray first meets a surface cell or a solid's face, for t from 0 to `t_max`.

        No ray slips between cells that share an edge or a vertex, and ties go to the lowest id.

        Args:
            origins, directions: [rays, 3]. Either may be one row, for all the rays.
        """
        rays = coordinates(origins, "origins", 3), coordinates(directions, "directions", 3)
        rays = _repeated(rays[0], len(rays[1])), _repeated(rays[1], len(rays[0]))
        columns = [IDS, NUMBERS, VECTORS]
        results, targets = self._results(out, columns, resident or queue is not None, *rays)
        with self._lending(queue, *rays, *targets) as lent:
            _native.locator_intersect(self._handle, {"t_max": t_max}, progress, *lent)
        return Intersections(*results)

    # ---- Fields ----

    def _sample(
        self,
        points: Any,
        fields: list[Column],
        *,
        snap: float = 0.0,
        fill: complex = math.nan,
        tolerance: float | None = None,
        allow_undecided: bool = False,
        resident: bool = False,
        queue: Queue | None = None,
        progress: Progress | None = None,
    ) -> tuple[Any, list[Any]]:
        """The cells, and each field's samples."""
        resident, fill = resident or queue is not None, complex(fill)
        # The library fills both parts of a complex number alike, which only the host can put right.
        is_alike = fill == 0 or math.isnan(fill.real)
        if resident and not is_alike and any(field.is_complex for field in fields):
            raise ValueError("fill: resident samples of a complex field can only have NaN or 0")
        rows = coordinates(points, "points", 3)
        values = [field.values for field in fields]
        columns = [IDS, *((array.shape[1:], FLOAT64) for array in values)]
        (cells, *samples), _ = self._results(None, columns, resident, rows)
        options = {**_locating(tolerance, allow_undecided), "snap": snap, "fill": fill.real}
        with self._lending(queue, rows, cells, *values, *samples) as lent:
            on_cells = [field.on_cells for field in fields]
            listed = zip(lent[3 : 3 + len(fields)], lent[3 + len(fields) :], on_cells, strict=True)
            _native.locator_sample(self._handle, options, progress, *lent[:3], list(listed))
        samples = [field.restore(s) for field, s in zip(fields, samples, strict=True)]
        for field, numbers in zip(fields, samples, strict=True):
            if field.is_complex and not resident:
                numbers[cells < 0] = fill
        return cells, samples

    def _columns(self, names: str | Iterable[str] | None) -> dict[str, Column]:
        info = self.info
        return choose_fields(names, (self.point_data, info.points), (self.cell_data, info.cells))

    def sample(
        self,
        points: Any,
        names: str | Iterable[str] | None = None,
        snap: float = 0.0,
        **options: Any,
    ) -> dict[str, Any]:
        """The mesh's point and cell fields at `points` by name, and "valid": where a cell is.

        Samples are float64 or complex128, and NaN where there is no cell. A value that is NaN or
        masked spoils only the samples in which it has weight.

        Args:
            names: default: all that hold numbers. A cell field that shares a point field's name is
                "NAME (cells)".
            snap: a point outside the mesh gets the values at its closest point, if this near.
            options: `fill`, in place of NaN; and `tolerance`, `allow_undecided`, `resident`,
                `queue` and `progress`, as `locate` takes them.
        """
        fields = self._columns(names)
        cells, samples = self._sample(points, list(fields.values()), snap=snap, **options)
        valid = is_cell(cells, options.get("queue"))
        return {**dict(zip(fields, samples, strict=True)), VALID: valid}

    def probe(self, points: Any, field: Any, *, fill: complex = math.nan, **options: Any) -> Any:
        """Interpolate `field`, [mesh points, ...], at `points`. Those outside get `fill`.

        It takes `snap` and the other options of `sample`.
        """
        column = column_of(field, "field", self.info.points, on_cells=False)
        _, (samples,) = self._sample(points, [column], fill=fill, **options)
        return samples


def _locating(tolerance: float | None, allow_undecided: bool) -> dict[str, Any]:
    return {
        "tolerance": tolerance,
        "has_tolerance": tolerance is not None,
        "allow_undecided": allow_undecided,
    }


def _repeated(rows: AnyArray, count: int) -> AnyArray:
    """One row as `count` of them, without a copy."""
    if rows.shape != (1, 3):
        return rows
    if isinstance(rows, Array):
        return Array(rows._memory, rows.dtype, (count, 3), (0, rows.strides[1]), rows._offset)
    return np.broadcast_to(rows, (count, 3))
