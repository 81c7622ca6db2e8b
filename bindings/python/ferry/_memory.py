"""The memory under arrays: its element types, its extent, and who may still be writing it."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol

import numpy as np

from . import _native
from ._base import T
from ._device import Device, open_device
from ._errors import Error

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from ._queue import Event

# In the order of ferry_type, which starts at 1.
DTYPES = dict(enumerate(map(np.dtype, "u1 u2 u4 u8 i1 i2 i4 i8 f4 f8 c8".split()), 1))  # noqa: SIM905
TYPE_NUMBERS = {dtype: number for number, dtype in DTYPES.items()}

Shape = tuple[int, ...]


def element_type(name: str, dtype: DTypeLike) -> np.dtype[Any]:
    """Check that the library has a type."""
    dtype = np.dtype(dtype)
    if dtype not in TYPE_NUMBERS:
        raise TypeError(
            f"{name}: the type is {dtype}; Ferry takes integers, float32, float64 and complex64"
        )
    return dtype


def packed_strides(shape: Sequence[int], itemsize: int) -> Shape:
    """The strides of a row-major array."""
    strides = []
    for length in reversed(shape):
        strides.append(itemsize)
        itemsize *= max(length, 1)
    return tuple(reversed(strides))


def extent(shape: Shape, strides: Shape, itemsize: int) -> tuple[int, int]:
    """Where an array's bytes start and end, from its first element."""
    if 0 in shape:
        return 0, 0
    reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    return sum(r for r in reaches if r < 0), sum(r for r in reaches if r > 0) + itemsize


class _Window:
    def __init__(self, interface: dict[str, object], owner: object) -> None:
        self.__array_interface__ = interface
        self.owner = owner


_NOWHERE = np.empty(2, np.complex128)


def window(
    address: int,
    shape: Shape,
    dtype: np.dtype[Any],
    owner: object,
    strides: Shape | None = None,
    read_only: bool = False,
) -> NDArray[Any]:
    """A NumPy array on host memory that lasts as long as `owner`."""
    # NumPy takes a null address for no address, even where there are no elements.
    data = (address or _NOWHERE.ctypes.data, read_only)
    layout = {"shape": shape, "strides": strides, "typestr": dtype.str}
    return np.asarray(_Window({"version": 3, "data": data, **layout}, owner))


class Pinned(NamedTuple):
    """The owner of a window on pinned memory."""

    handle: object


def is_pinned(array: object) -> bool:
    """Whether it is an array that `ferry.pinned` made for a GPU, or a view of one."""
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, _Window) and isinstance(array.owner, Pinned)


class PerThread(threading.local, Generic[T]):
    """One object for each thread and device. Handles on a device come and go, and all share it."""

    def __init__(self, make: Callable[[Device], T]) -> None:
        self.make = make
        self.by_name: dict[str, T] = {}

    def on(self, device: Device) -> T:
        name = device.info.name
        if name not in self.by_name:
            self.by_name[name] = self.make(open_device(name))
        return self.by_name[name]


def _native_queue(device: Device) -> object:
    return _native.queue_create(device._handle, None)


own_queues = PerThread(_native_queue)  # through which a thread waits for other libraries


class Lender(Protocol):
    """Another library, whose array Ferry is using. None of this makes the host wait."""

    def precede(self, queue: object) -> None:
        """Make later work on a native queue wait for the library's work on the array."""

    def follow(self, event: Event) -> None:
        """Make the library's later work on the array wait for the event."""

    def forbids_writing(self) -> bool:
        """Whether it holds the array to be immutable."""


class Work(Protocol):
    """Work that Ferry has queued."""

    def wait(self) -> None:
        """Make the host wait for it."""

    def _precede(self, queue: object) -> None:
        """Make later work on a native queue wait for it."""


class _Loan:
    """Keeps the memory alive for a library that has borrowed it."""

    def __init__(self, memory: Memory | None) -> None:
        self.memory = memory


_releasing = PerThread(_native_queue)


def _outlast_borrowers(device: Device, buffer: object) -> None:
    """Freed memory is used again at once, but a borrower may have left work queued on it."""
    with suppress(Error, ValueError):  # the device has failed or been closed
        queue = _releasing.on(device)
        _native.queue_wait_all(queue)
        _native.queue_hold(queue, buffer)


class Memory:
    """A buffer on a device, which an array shares with its views."""

    last_work: Work | None = None  # None if it is known to be complete
    _loans: weakref.WeakSet[_Loan] | None = None
    _has_borrowers = False  # or has had some, whose work nothing has waited for

    def __init__(
        self,
        device: Device,
        handle: object,
        *,
        read_only: bool = False,
        lender: Lender | None = None,
    ) -> None:
        self.device = device
        self.handle = handle
        self.address = _native.buffer_native(handle)
        self.lender = lender
        self._read_only = read_only

    @property
    def read_only(self) -> bool:
        return self._read_only or (self.lender is not None and self.lender.forbids_writing())

    def lend(self, for_good: bool = False) -> object:
        """Note that another library may queue work on it, for as long as the result is alive."""
        if self._loans is None:
            self._loans = weakref.WeakSet()
            ending: Any = weakref.finalize(self, _outlast_borrowers, self.device, self.handle)
            ending.atexit = False
        loan = _Loan(None if for_good else self)
        self._loans.add(loan)
        self._has_borrowers = True
        if for_good:
            self._lasting_loan = loan
        return loan

    def precede(self, queue: object) -> None:
        """Make later work on a native queue wait for everybody's work on the memory."""
        if self.lender:
            self.lender.precede(queue)
        if self._has_borrowers:
            # A borrower may use any of its streams, and destroy them, without a word.
            self._has_borrowers = bool(self._loans)
            _native.queue_wait_all(queue)
        if work := self.last_work:
            work._precede(queue)

    def settle(self) -> None:
        """Wait until nobody is working on it."""
        if self.lender or self._has_borrowers:
            own = own_queues.on(self.device)
            self.precede(own)
            _native.queue_finish(own)
        if work := self.last_work:
            work.wait()
            if self.last_work is work:
                self.last_work = None
