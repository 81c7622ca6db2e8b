"""What all of a locator's batches share: their queries, their results and their queue."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _native
from ._array import accept, accept_out, converted, empty, lend, view, view_of
from ._base import Resource
from ._device import Device
from ._memory import Shape
from ._queue import Queue, queued

if TYPE_CHECKING:
    from ._array import AnyArray

OUTSIDE = -1
"""No cell holds the point."""
UNDECIDED = -2
"""The point is only in the bounds of a cell whose type points cannot be located in."""

INT64, INT32, FLOAT64 = map(np.dtype, ("i8", "i4", "f8"))
IDS, NUMBERS, VECTORS = ((), INT64), ((), FLOAT64), ((3,), FLOAT64)  # the rows of results


class _Sizes(NamedTuple):
    cells: int
    points: int
    unlocatable_cells: int
    bounds: tuple[float, ...]
    tree_bytes: int
    exact_bytes: int
    geometry_bytes: int
    device_bytes: int


class LocatorInfo(_Sizes):
    """A locator's size. `bounds` is the box round all its cells.

    As with `os.stat`, the later attributes are not part of the tuple.
    """

    survey_bytes: int = 0
    """What queries other than by bounds have needed so far."""
    max_weights: int = 8
    """The columns of `Locations.weights`."""
    solves_on_host: bool = False
    """The device lacks float64, so those queries run on the processor."""


def coordinates(value: Any, name: str, width: int) -> AnyArray:
    """Rows of floats. One row may come without its first axis, and none as an empty list."""
    array = view_of(value)
    if array.dtype.kind in "iuf" and array.dtype.char not in "fd":
        array = converted(array, np.float64)
    if array.shape == (0,):
        return np.empty((0, width))
    return accept(array[None] if array.ndim == 1 else array, name)


class Batches(Resource):
    """The part of `CellLocator` that its queries are built on."""

    @property
    def device(self) -> Device:
        """Where batches run."""
        return Device._of(_native.locator_device(self._handle))

    @property
    def info(self) -> LocatorInfo:
        """Its counts, bounds and memory."""
        fields, bounds = _native.locator_info(self._handle)
        info = LocatorInfo(
            bounds=bounds, **{k: v for k, v in fields.items() if k in _Sizes._fields}
        )
        info.survey_bytes, info.max_weights = fields["survey_bytes"], fields["max_weights"]
        info.solves_on_host = bool(fields["solves_on_host"])
        return info

    def _results(
        self,
        out: Any,
        columns: list[tuple[Shape, np.dtype[Any]]],
        resident: bool,
        *inputs: AnyArray,
    ) -> tuple[list[Any], list[AnyArray]]:
        """Arrays with a row for each query: as the caller gets them, and as accepted."""
        if out is not None and len(out) != len(columns):
            raise ValueError(f"out: give {len(columns)} arrays, not {len(out)}")
        returned, accepted = [], []
        for given, (width, dtype) in zip(out or [None] * len(columns), columns, strict=True):
            if given is None:
                shape = inputs[0].shape[:1] + width
                made = empty(shape, dtype, self.device) if resident else np.empty(shape, dtype)
                returned.append(made)
                accepted.append(made)
            else:
                returned.append(given)
                accepted.append(accept_out(given, *inputs))
        return returned, accepted

    def _lending(
        self, queue: Queue | None, *arrays: AnyArray | None, keep: object = None
    ) -> AbstractContextManager[list[object]]:
        """Surrounds a batch, and gives its queue and its arrays as the native module takes them."""
        if queue is None:
            return nullcontext([None, *map(lend, arrays)])  # a generator would slow tiny calls
        return _queueing(queue, (self._handle, keep), arrays)


@contextmanager
def _queueing(queue: Queue, job: object, arrays: tuple[Any, ...]) -> Iterator[list[object]]:
    with queued(queue, job, *arrays) as native:
        yield [native, *map(view, arrays)]
