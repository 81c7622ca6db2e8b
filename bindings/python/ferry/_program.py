"""The user's own kernels."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from . import _native
from ._array import Array
from ._base import Resource, integer
from ._device import DeviceLike, open_device
from ._queue import Queue, packed

Grid = int | Sequence[int]
Source = str | os.PathLike[str]


def _axes(name: str, grid: Grid, least: int) -> tuple[int, ...]:
    sides = grid if isinstance(grid, Sequence) else [grid]
    if not 1 <= len(sides) <= 3:
        raise ValueError(f"{name} has {len(sides)} axes; it must have from 1 to 3")
    return (*(integer(name, side, least) for side in sides), 1, 1)[:3]


def _named_text(source: Source, index: int) -> tuple[str, str]:
    if isinstance(source, str):
        return f"<source {index}>", source
    with open(source, encoding="utf-8-sig") as file:
        return os.path.basename(source), file.read()


class Program(Resource):
    """Kernels in Ferry's dialect of C, compiled for OpenCL or CUDA and cached on disk.

    Args:
        source: the text, a `pathlib.Path` to it, or a list of either, compiled as one.
        defines: macros, as {"TAPS": 31}.
    """

    def __init__(
        self,
        source: Source | Sequence[Source],
        *,
        defines: Mapping[str, object] | None = None,
        device: DeviceLike = None,
        threads: int | None = None,
    ) -> None:
        sources = [source] if isinstance(source, str | os.PathLike) else source
        texts = tuple(_named_text(each, index) for index, each in enumerate(sources))
        words = [f"{name}={value}" for name, value in (defines or {}).items()]
        if spaced := [word for word in words if len(word.split()) > 1]:
            raise ValueError(f"defines: {spaced[0]!r} has a space in it")
        self.device = open_device(device, threads)
        self._handle = _native.program_create(self.device._handle, texts, " ".join(words))

    def max_group_size(self, kernel: str) -> int:
        """The largest work-group that `kernel` can run with."""
        return _native.program_max_group_size(self._handle, kernel)

    def launch(
        self,
        kernel: str,
        *arguments: Any,
        items: Grid | None = None,
        groups: Grid | None = None,
        group_size: Grid = 64,
        local_bytes: int = 0,
        queue: Queue | None = None,
    ) -> None:
        """Run a kernel; or with a `queue`, put it on that and return at once.

        Args:
            arguments: arrays on the device, NumPy scalars such as `np.int32(7)`, or None for null.
            items: work-items along each axis, rounded up to whole groups; or else
            groups: work-groups along each axis.
            local_bytes: for each group, if the kernel's last parameter is SHARED_AT_LAUNCH.
        """
        sizes = _axes("group_size", group_size, 1)
        if items is not None and groups is None:
            wanted = zip(_axes("items", items, 0), sizes, strict=True)
            counts = tuple(-(-count // size) for count, size in wanted)
        elif groups is not None and items is None:
            counts = _axes("groups", groups, 0)
        else:
            raise TypeError("give either items or groups")
        if not isinstance(queue, Queue | None):
            raise TypeError(f"queue: {queue!r} is not a ferry.Queue")

        on = queue or self._own_queue
        arrays: list[Array] = []
        values = tuple(_argument(value, index, arrays) for index, value in enumerate(arguments))
        program, grid = self._handle, (counts, sizes, integer("local_bytes", local_bytes))
        if all(counts):
            with on._putting(arrays, program) as handle:
                _native.program_launch(program, handle, kernel, *grid, values)
        if queue is None:
            on.finish()

    @cached_property
    def _own_queue(self) -> Queue:
        return Queue(self.device)


def _argument(value: Any, index: int, arrays: list[Array]) -> object:
    """A kernel's argument as the native module takes it. An array also joins `arrays`."""
    name = f"argument {index}"
    if value is None:
        return ()
    if isinstance(value, np.generic):
        return value.tobytes()
    if isinstance(value, int | float | complex):
        raise TypeError(f"{name}: give {value!r} the kernel's type, as with np.int32 or np.float32")
    array = packed(value, name)
    if array._offset:
        raise ValueError(f"{name} starts inside its buffer; pass all of that, and an offset")
    arrays.append(array)
    return array._memory.handle
