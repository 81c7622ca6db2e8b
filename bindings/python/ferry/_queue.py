"""Queues, and the user's own kernels."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from . import _native
from ._array import Array, accept_out, view_of
from ._base import Resource, integer
from ._device import Device, DeviceLike, open_device
from ._memory import Memory, element_type

Grid = int | Sequence[int]
Source = str | os.PathLike[str]

# A queue that is never finished would hold every array that it has ever seen.
MOST_HELD = 1024


def _packed(value: Any, name: str) -> Array:
    array = value if isinstance(value, Array) else view_of(value)
    if not isinstance(array, Array):
        raise TypeError(f"{name} is in host memory; put it on the device with ferry.upload")
    if not array._is_packed():
        raise ValueError(f"{name} must be packed and row-major")
    if array.dtype == np.bool_:
        return array._as_bytes()
    element_type(name, array.dtype)
    if not array._is_aligned():
        raise ValueError(f"{name}: its {array.dtype} elements are not aligned")
    return array


class Queue(Resource):
    """Work that a device does in order, while the host goes on.

    An array remembers the queue that last had work on it. Jobs, copies, other queues and other
    libraries wait for that work before they use the array.

    Args:
        native: the address of a CUstream or cl_command_queue to use, which stays the caller's.
    """

    def __init__(
        self, device: DeviceLike = None, *, native: int | None = None, threads: int | None = None
    ) -> None:
        opened = open_device(device, threads)
        held: list[object] = []
        if native is None:
            self._adopt(opened, _native.queue_create(opened._handle, held), held)
        else:
            self._adopt(opened, _native.queue_wrap(opened._handle, native, held), held)

    def _adopt(self, device: Device, handle: object, held: list[object]) -> Queue:
        self.device = device
        self._handle = handle
        self._queue = handle  # for arrays to wait on, even while it is being closed
        self._lock = threading.RLock()
        self._held = held  # what the queued work uses; it lasts at least as long as the handle
        return self

    @property
    def native(self) -> int:
        """The address of its CUstream or cl_command_queue."""
        return _native.queue_native(self._handle)

    def _is_on(self, device: Device) -> bool:
        return device.info.name == self.device.info.name

    @contextmanager
    def _putting(self, arrays: Sequence[object], keep: object = None) -> Iterator[object]:
        """Surrounds the queueing of work on `arrays`, and gives the native queue. See `queued`."""
        handle = self._handle
        on_host = [array for array in arrays if not isinstance(array, Array)]
        memories = list({array._memory: 0 for array in arrays if isinstance(array, Array)})
        for memory in memories:
            if not self._is_on(memory.device):
                raise ValueError(
                    f"an array is on {memory.device.info.name}, "
                    f"but the queue is on {self.device.info.name}"
                )
        with self._lock:
            for memory in memories:
                memory.order_others_before(handle)
            for other in {memory.queue for memory in memories}:
                if other and other is not self:
                    _native.queue_wait(handle, other._queue)
            try:
                yield handle
            finally:  # a call that fails may have queued some of its work
                self._hold(memories, (keep, on_host))

    def _hold(self, memories: list[Memory], keep: object) -> None:
        self._held.append((keep, [memory.handle for memory in memories]))
        for memory in memories:
            memory.last_queue = self
            if memory.lender:
                memory.lender.follow(self)
        if len(self._held) > MOST_HELD:
            self.finish()

    def copy(self, target: Any, source: Any) -> None:
        """Queue a copy between packed arrays of one type and shape on the device."""
        to, origin = _packed(target, "target"), _packed(source, "source")
        accept_out(to)
        if (to.dtype, to.shape) != (origin.dtype, origin.shape):
            raise ValueError(f"target is {to!r}, but source is {origin!r}")
        with self._putting([to, origin]) as handle:
            _native.queue_copy(handle, to._view(), origin._view(), to.nbytes)

    def fill(self, target: Any, byte: int = 0) -> None:
        """Queue setting every byte of a packed array on the device."""
        to = _packed(target, "target")
        accept_out(to)
        if integer("byte", byte) > 255:
            raise ValueError(f"byte is {byte}; it must be at most 255")
        with self._putting([to]) as handle:
            _native.queue_fill(handle, to._view(), byte, to.nbytes)

    def wait(self, other: Queue) -> None:
        """Make later work on this queue wait for all that is now on `other`."""
        if not isinstance(other, Queue):
            raise TypeError(f"other: {other!r} is not a ferry.Queue")
        with self._lock:
            _native.queue_wait(self._handle, other._handle)

    def finish(self) -> None:
        """Sleep until all that is on the queue is complete."""
        with self._lock:
            _native.queue_finish(self._queue)
            self._held.clear()

    def close(self) -> None:
        """Finish the queue, and let go of it."""
        if self._held:
            self.finish()
        super().close()


def queued(queue: object, job: object, *arrays: object) -> AbstractContextManager[object]:
    """Surrounds the native call that puts a job on the caller's queue, and gives the native queue.

    The work comes after all that is queued on the arrays, by Ferry or by the libraries that own
    them, and before all that is queued on them later. They and the job's handle are kept alive
    until it has passed. The host waits for none of this.
    """
    if not isinstance(queue, Queue):
        raise TypeError(f"queue: {queue!r} is not a ferry.Queue")
    return queue._putting(arrays, job)


def _axes(name: str, grid: Grid, least: int) -> tuple[int, ...]:
    sides = grid if isinstance(grid, Sequence) else [grid]
    if not 1 <= len(sides) <= 3:
        raise ValueError(f"{name} has {len(sides)} axes; it must have from 1 to 3")
    return (*(integer(name, side, least) for side in sides), 1, 1)[:3]


def _named_text(source: Source, index: int) -> tuple[str, str]:
    if isinstance(source, str):
        return f"<source {index}>", source
    return Path(source).name, Path(source).read_text(encoding="utf-8-sig")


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
        queue: Queue | None = None,
    ) -> None:
        """Run a kernel; or with a `queue`, put it on that and return at once.

        Args:
            arguments: arrays on the device, NumPy scalars such as `np.int32(7)`, or None for null.
            items: work-items along each axis, rounded up to whole groups; or else
            groups: work-groups along each axis.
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
        program, grid = self._handle, (counts, sizes)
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
    array = _packed(value, name)
    if array._offset:
        raise ValueError(f"{name} starts inside its buffer; pass all of that, and an offset")
    arrays.append(array)
    return array._memory.handle
