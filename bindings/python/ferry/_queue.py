"""Queues and events: work that goes on while the host does something else."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np

from . import _native
from ._array import Array, accept_out, view_of
from ._base import Resource, integer
from ._device import Device, DeviceLike, open_device
from ._memory import Memory, element_type
from ._ring import wait

Held = tuple[object, object]  # a native event, and what the work before it uses


def packed(value: Any, name: str) -> Array:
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


class Event(Resource):
    """A point in a queue, which passes when the work before it is complete. See `Queue.event`.

    Any number of threads may poll it and wait for it.
    """

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        with queue._lock:
            self._handle = _native.event_create(queue._handle)

    def poll(self) -> bool:
        """Whether it has passed. This does not wait."""
        has_passed = _native.event_poll(self._handle)
        if has_passed:
            self._queue._let_go()
        return has_passed

    def wait(self, timeout: float | None = None) -> None:
        """Wait until it has passed. Raises TimeoutError after `timeout` seconds."""
        wait(_native.event_wait, self._handle, timeout)
        self._queue._let_go()

    def _precede(self, queue: object) -> None:
        if queue is not self._queue._queue:
            _native.queue_wait_event(queue, self._handle)


class Queue(Resource):
    """Work that a device does in order, while the host goes on.

    A job on resident data takes one as `queue=`, and then returns at once. An array remembers the
    last work that was queued on it. Jobs, copies, other queues and other libraries wait for that
    work before they use the array. Keep a queue for as long as it has work, since closing or
    collecting it waits.

    Args:
        native: the address of a CUstream or cl_command_queue to use, which stays the caller's:
            `torch.cuda.current_stream().cuda_stream`, or `cupy.cuda.get_current_stream().ptr`.
    """

    def __init__(
        self, device: DeviceLike = None, *, native: int | None = None, threads: int | None = None
    ) -> None:
        opened = open_device(device, threads)
        held: list[Held] = []
        if native is None:
            self._adopt(opened, _native.queue_create(opened._handle, held), held)
        else:
            self._adopt(opened, _native.queue_wrap(opened._handle, native, held), held)

    def _adopt(self, device: Device, handle: object, held: list[Held]) -> Queue:
        self.device = device
        self._handle = handle
        self._queue = handle  # for its events, even once it is closed
        self._lock = threading.RLock()
        self._held = held  # oldest first; it lasts at least as long as the handle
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
                memory.precede(handle)
            try:
                yield handle
            finally:  # a call that fails may have queued some of its work
                self._hold(memories, (keep, on_host))

    def _hold(self, memories: list[Memory], keep: object) -> None:
        self._let_go()
        event = Event(self)
        self._held.append((event._handle, (keep, [memory.handle for memory in memories])))
        for memory in memories:
            memory.last_work = event
            if memory.lender:
                memory.lender.follow(event)

    def _let_go(self) -> None:
        """Of what only complete work has used."""
        if self._held and self._lock.acquire(blocking=False):
            try:
                while self._held and _native.event_poll(self._held[0][0]):
                    del self._held[0]
            finally:
                self._lock.release()

    def _precede(self, queue: object) -> None:
        """Make later work on a native queue wait for the work that Ferry has put on this one."""
        if queue is not self._queue:
            for event, _ in self._held[-1:]:
                _native.queue_wait_event(queue, event)

    def copy(self, target: Any, source: Any) -> None:
        """Queue a copy between packed arrays of one type and shape on the device."""
        to, origin = packed(target, "target"), packed(source, "source")
        accept_out(to)
        if (to.dtype, to.shape) != (origin.dtype, origin.shape):
            raise ValueError(f"target is {to!r}, but source is {origin!r}")
        with self._putting([to, origin]) as handle:
            _native.queue_copy(handle, to._view(), origin._view(), to.nbytes)

    def fill(self, target: Any, byte: int = 0) -> None:
        """Queue setting every byte of a packed array on the device."""
        to = packed(target, "target")
        accept_out(to)
        if integer("byte", byte) > 255:
            raise ValueError(f"byte is {byte}; it must be at most 255")
        with self._putting([to]) as handle:
            _native.queue_fill(handle, to._view(), byte, to.nbytes)

    def event(self) -> Event:
        """An event that passes once all that is now on the queue is complete."""
        return Event(self)

    def wait(self, other: Queue | Event) -> None:
        """Make later work on this queue wait for an event, or for all that is now on a queue."""
        if not isinstance(other, Queue | Event):
            raise TypeError(f"other: {other!r} is neither a ferry.Queue nor a ferry.Event")
        event = other if isinstance(other, Event) else other.event()
        with self._lock:
            _native.queue_wait_event(self._handle, event._handle)

    def finish(self) -> None:
        """Wait until all that is on the queue is complete."""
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
