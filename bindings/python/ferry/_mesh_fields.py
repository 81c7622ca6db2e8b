"""The fields of meshes, by name and as the library samples them. Each is read when needed."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ._array import Array, accept, converted, empty, upload, view_of
from ._program import Program
from ._queue import Queue

if TYPE_CHECKING:
    from ._array import AnyArray

VALID = "valid"
FLAGS = "vtkGhostType"

IS_CELL = """
KERNEL void is_cell(GLOBAL const i64 *cells, GLOBAL u8 *valid, i64 count)
{
    if (global_id(0) < count)
        valid[global_id(0)] = cells[global_id(0)] >= 0;
}
"""


class _LazyFields(Mapping[str, Any]):
    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, name: object) -> bool:
        return any(name == own for own in self)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class VtkFields(_LazyFields):
    """The named arrays of numbers in a data set's point data or cell data, as they are now."""

    def __init__(self, attributes: Any) -> None:
        self._attributes = attributes

    def __iter__(self) -> Iterator[str]:
        arrays = map(self._attributes.GetArray, range(self._attributes.GetNumberOfArrays()))
        return (array.GetName() for array in arrays if array is not None and array.GetName())

    def __getitem__(self, name: str) -> Any:
        from vtkmodules.util.numpy_support import vtk_to_numpy
        from vtkmodules.vtkCommonCore import vtkUnsignedCharArray

        array = self._attributes.GetArray(name)
        if array is None:
            raise KeyError(name)
        if array.IsA("vtkBitArray"):
            bits, array = array, vtkUnsignedCharArray()
            array.DeepCopy(bits)
        return vtk_to_numpy(array)


class BlockFields(_LazyFields):
    """The fields of (block, number of rows), end to end. A block that lacks one has NaN."""

    def __init__(self, blocks: list[tuple[Mapping[str, Any], int]]) -> None:
        self._blocks = [block for block in blocks if block[1] > 0] or blocks[:1]

    def __iter__(self) -> Iterator[str]:
        return iter({name: None for fields, _ in self._blocks for name in fields})

    def __getitem__(self, name: str) -> Any:
        parts = [fields.get(name) for fields, _ in self._blocks]
        shapes = {np.shape(part)[1:] for part in parts if part is not None}
        if not shapes:
            raise KeyError(name)
        if len(shapes) > 1:
            raise ValueError(
                f"the field {name!r} has a different number of components in each block"
            )
        if len(parts) == 1:
            return parts[0]
        shape = shapes.pop()
        return np.concatenate(
            [
                np.full((rows, *shape), math.nan) if part is None else _unmasked(part)
                for part, (_, rows) in zip(parts, self._blocks, strict=True)
            ]
        )


def _unmasked(values: Any) -> Any:
    if not np.ma.isMaskedArray(values):
        return values
    return values.astype(np.result_type(values.dtype, np.float32)).filled(math.nan)


class Column(NamedTuple):
    """A field as real numbers with one or two axes, and what is needed to give it back its form."""

    values: AnyArray
    on_cells: bool
    shape: tuple[int, ...]
    is_complex: bool

    def restore(self, samples: Any) -> Any:
        if not self.is_complex and samples.shape[1:] == self.shape:
            return samples
        if isinstance(samples, Array):
            dtype = np.dtype(np.complex128 if self.is_complex else np.float64)
            shape = (len(samples), *self.shape)
            strides = np.empty((1, *self.shape), dtype).strides
            return Array(samples._memory, dtype, shape, strides)
        numbers = samples.view(np.complex128) if self.is_complex else samples
        return numbers.reshape(len(samples), *self.shape)


def column_of(field: Any, name: str, rows: int, on_cells: bool) -> Column:
    values = view_of(_unmasked(field))
    shape, is_complex = values.shape[1:], values.dtype.kind == "c"
    if values.shape[:1] != (rows,):
        raise ValueError(
            f"{name}: the shape is {list(values.shape)}; the mesh has {rows} "
            + ("cells" if on_cells else "points")
        )
    if values.dtype.kind not in "biufc":
        raise TypeError(f"{name}: it holds {values.dtype}, not numbers")
    if is_complex or len(shape) > 1:
        if isinstance(values, Array):
            raise ValueError(f"{name}: on a device it must be real, with one axis or two")
        values = values.reshape(rows, math.prod(shape))
        if is_complex:
            values = np.ascontiguousarray(values, np.complex128).view(np.float64)
    if values.dtype.char not in "fd":
        values = converted(values, np.float64)
    return Column(accept(values, name), on_cells, shape, is_complex)


def choose_fields(
    names: str | Iterable[str] | None, *kinds: tuple[Mapping[str, Any], int]
) -> dict[str, Column]:
    """From the point data and then the cell data, each with its number of rows."""
    known: dict[str, tuple[Mapping[str, Any], str, int, bool]] = {}
    for on_cells, (data, rows) in zip((False, True), kinds, strict=True):
        for name in data:
            is_taken = name in known or name == VALID
            label = f"{name} ({'cells' if on_cells else 'points'})" if is_taken else name
            known[label] = (data, name, rows, on_cells)

    columns = {}
    for label in known if names is None else [names] if isinstance(names, str) else names:
        if label == VALID:
            continue
        if label not in known:
            listed = ", ".join(map(repr, known)) or "none"
            raise ValueError(f"names: the mesh has no field {label!r}; it has {listed}")
        data, name, rows, on_cells = known[label]
        values = _unmasked(data[name])
        if names is not None or (name != FLAGS and view_of(values).dtype.kind in "biufc"):
            columns[label] = column_of(values, f"the field {label!r}", rows, on_cells)
    return columns


def is_cell(cells: AnyArray, queue: Queue | None) -> Any:
    """Whether each id is a cell's, worked out where the ids lie."""
    if not isinstance(cells, Array):
        return cells >= 0
    device = cells.device
    if device.info.runs_kernels and len(cells):
        valid = empty(len(cells), np.uint8, device)
        program = Program(IS_CELL, device=device)
        group = min(256, program.max_group_size("is_cell"))
        arguments = cells, valid, np.int64(len(cells))
        program.launch("is_cell", *arguments, items=len(cells), group_size=group, queue=queue)
    else:
        valid = upload((np.asarray(cells) >= 0).view(np.uint8), device)
    return Array(valid._memory, np.dtype(np.bool_), valid.shape, valid.strides)
