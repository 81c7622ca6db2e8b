"""Arrays that stay on a device."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import _exchange, _native
from ._base import Resource, integer, one_of
from ._device import Device, DeviceLike, open_device
from ._memory import (
    TYPE_NUMBERS,
    Memory,
    Pinned,
    Shape,
    element_type,
    extent,
    packed_strides,
    window,
)

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

MAX_RANK = 6


class Array(Resource):
    """An array in a device's memory. Get one from `upload`, `empty` or `wrap`.

    Jobs read and write it with no trip over the bus. Indexing by integers and slices gives a view,
    and assigning to one copies. Other libraries take it through DLPack or
    `__cuda_array_interface__`.

    Attributes:
        shape, dtype, strides: as NumPy's.
    """

    def __init__(
        self, memory: Memory, dtype: np.dtype[Any], shape: Shape, strides: Shape, offset: int = 0
    ) -> None:
        if len(shape) > MAX_RANK:
            raise ValueError(f"an array has {len(shape)} axes; the limit is {MAX_RANK}")
        self._handle = memory
        self._offset = offset
        self.dtype = dtype
        self.shape = shape
        self.strides = strides

    @property
    def _memory(self) -> Memory:
        if not isinstance(self._handle, Memory):
            raise ValueError("the array is closed")
        return self._handle

    @property
    def device(self) -> Device:
        """Where it lies."""
        return self._memory.device

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The bytes of its elements."""
        return self.size * self.dtype.itemsize

    def __len__(self) -> int:
        return len(self._outline())

    def __repr__(self) -> str:
        place = "closed" if self.closed else f"on {self.device.info.name}"
        return f"<ferry.Array {self.dtype}{list(self.shape)} {place}>"

    def _view(self) -> tuple[object, ...]:
        """As the native module takes it."""
        memory = self._memory
        return memory.handle, self._offset, TYPE_NUMBERS[self.dtype], self.shape, self.strides

    def _is_packed(self) -> bool:
        return self._outline().flags.c_contiguous

    def _is_aligned(self, alignment: int | None = None) -> bool:
        """Whether each element is; by default, as NumPy would have it.

        OpenCL hides a buffer's address, but aligns it for any type.
        """
        memory = self._memory
        bits = self._offset + (
            0 if memory.device.info.name.startswith("opencl") else memory.address
        )
        for length, stride in zip(self.shape, self.strides, strict=True):
            bits |= stride if length > 1 else 0
        return bits % (alignment or self.dtype.alignment) == 0

    def _as_bytes(self) -> Array:
        return Array(self._memory, np.dtype(np.uint8), self.shape, self.strides, self._offset)

    def _as_pairs(self) -> Array:
        """Of complex128: the real and imaginary parts, along one more axis."""
        shape, strides = (*self.shape, 2), (*self.strides, 8)
        return Array(self._memory, np.dtype(np.float64), shape, strides, self._offset)

    def _outline(self) -> NDArray[Any]:
        """NumPy works out views from this, whose elements are nowhere and must not be touched."""
        return window(0, self.shape, self.dtype, None, self.strides)

    def _like(self, outline: NDArray[Any]) -> Array:
        moved = outline.ctypes.data - self._outline().ctypes.data if outline.size else 0
        return Array(self._memory, self.dtype, outline.shape, outline.strides, self._offset + moved)

    def __getitem__(self, key: Any) -> Array:
        parts = []
        for part in key if isinstance(key, tuple) else (key,):
            if part is None or part is Ellipsis or isinstance(part, slice):
                parts.append(part)
            elif isinstance(part, int | np.integer):
                parts.append(int(part))  # type: ignore[arg-type]
            else:
                raise TypeError("a ferry.Array is indexed by integers and slices alone")
        # With an ellipsis, even one element comes as a view.
        return self._like(self._outline()[(*parts, ...) if ... not in parts else tuple(parts)])

    def __setitem__(self, key: Any, source: Any) -> None:
        target = self[key]
        if isinstance(source, int | float | complex | list | tuple):
            source = np.asarray(source, self.dtype)
        source = accept(source, "source")
        if isinstance(source, np.ndarray):
            source = np.broadcast_to(source, target.shape)
        _native.array_copy(lend(source), lend(accept_out(target, source)))

    def transpose(self, *axes: int) -> Array:
        """A view with the axes in this order; by default, reversed."""
        return self._like(self._outline().transpose(*axes))

    def reshape(self, *shape: Any) -> Array:
        """A view of a packed, row-major array with another shape, as NumPy's method takes it."""
        if not self._is_packed():
            raise ValueError("only a packed, row-major ferry.Array can be reshaped")
        return self._like(self._outline().reshape(*shape))

    T = property(transpose, doc="A view with the axes reversed.")

    def numpy(self, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Download a copy, into `out` if that is given."""
        if out is None:
            out = np.empty(self.shape, self.dtype)
        source, target = self, out
        if self.dtype == np.bool_:
            target = out.view(np.uint8)
        elif self.dtype == np.complex128:  # samples of a complex field; the library lacks the type
            source, target = self._as_pairs(), out[..., None].view(out.real.dtype)
        _native.array_copy(lend(accept(source, "array")), lend(accept_out(target, self)))
        return out

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """A view on "cpu", and otherwise a download."""
        memory = self._memory
        if memory.device.info.runs_kernels:
            if copy is False:
                raise ValueError(f"an array on {memory.device.name} has to be copied to the host")
            return self.numpy().astype(dtype or self.dtype, copy=False)
        address = memory.address + self._offset
        shared = window(address, self.shape, self.dtype, memory, self.strides, memory.read_only)
        return shared.astype(dtype or self.dtype, copy=bool(copy))

    def __dlpack_device__(self) -> tuple[int, int]:
        return _exchange.dlpack_device(self.device)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """Lend the array to another library, whose `stream` then waits for queued work on it."""
        moves = dl_device is not None and tuple(dl_device) != self.__dlpack_device__()
        if moves and (copy is False or tuple(dl_device or ()) != _exchange.HOST):
            raise BufferError(f"an array on {self.device.name} can only be copied to the host")
        lent = upload(self, "cpu" if moves else self.device) if moves or copy else self
        has_version = max_version is not None and max_version[0] >= 1
        return _exchange.give_dlpack(lent, stream, has_version, is_copy=lent is not self)

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        return _exchange.give_cuda_interface(self)


def _measure(shape: int | Sequence[int], dtype: np.dtype[Any]) -> tuple[Shape, int]:
    """A checked shape, and its bytes."""
    sides = shape if isinstance(shape, Sequence) else [operator.index(shape)]
    lengths = tuple(integer("shape", side) for side in sides)
    return lengths, integer("shape", math.prod(lengths) * dtype.itemsize)


def pinned(
    shape: int | Sequence[int],
    dtype: DTypeLike,
    device: DeviceLike = None,
    *,
    order: Literal["C", "F"] = "C",
    threads: int | None = None,
) -> NDArray[Any]:
    """A NumPy array that travels to and from `device` with no staging copy, as do its views.

    Its contents start undefined. Pinning is slow and takes memory from the system, so keep such
    an array for many calls. On "cpu", and on "auto", it is ordinary memory.
    """
    dtype = np.dtype(dtype)
    if dtype.hasobject or dtype.itemsize == 0:
        raise TypeError(f"dtype: {dtype} is not a type of plain data")
    lengths, size = _measure(shape, dtype)
    order = one_of("order", order, {"C": "C", "F": "F"})
    opened = open_device(device, threads)
    handle, address = _native.pinned_create(opened._handle, size)
    owner = Pinned(handle) if opened.info.runs_kernels else handle
    data = window(address, (size,), np.dtype(np.uint8), owner)
    return np.ndarray(lengths, dtype, data, order=order)


def empty(
    shape: int | Sequence[int],
    dtype: DTypeLike,
    device: DeviceLike = None,
    *,
    threads: int | None = None,
) -> Array:
    """A row-major array on `device`, whose contents start undefined."""
    dtype = element_type("dtype", dtype)
    lengths, size = _measure(shape, dtype)
    opened = open_device(device, threads)
    memory = Memory(opened, _native.buffer_create(opened._handle, size))
    return Array(memory, dtype, lengths, packed_strides(lengths, dtype.itemsize))


def upload(array: Any, device: DeviceLike = None, *, threads: int | None = None) -> Array:
    """A row-major copy on `device` of an array that lies anywhere and has any strides."""
    source = accept(array, "array")
    resident = empty(source.shape, source.dtype, device, threads=threads)
    _native.array_copy(lend(source), resident._view())
    return resident


def wrap(array: Any) -> Array:
    """Share another library's array without a copy: by DLPack, or `__cuda_array_interface__`.

    Jobs do this themselves for their arguments. Each use waits for the work that the other
    library has queued on the array.
    """
    if isinstance(array, Array):
        return array
    if isinstance(array, np.ndarray) or not _exchange.is_on_a_device(array):
        return Array(*_exchange.take_host(_on_host(array)))
    return Array(*_exchange.take(array, partial(element_type, "array")))


def _on_host(value: Any) -> NDArray[Any]:
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    return np.asarray(value)


# ---- Arguments ----

if TYPE_CHECKING:
    AnyArray = NDArray[Any] | Array


def view_of(value: Any) -> AnyArray:
    """An argument as a NumPy array or an Array, of whatever type. Arrays are not copied."""
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, Array):
        return value if value.device.info.runs_kernels else value.__array__()
    return Array(*_exchange.take(value)) if _exchange.is_on_a_device(value) else _on_host(value)


def accept(value: Any, name: str) -> AnyArray:
    """An input as the library can read it. Only swapped or unaligned bytes need a copy."""
    array = value if type(value) is np.ndarray else view_of(value)
    is_aligned = array._is_aligned() if isinstance(array, Array) else array.flags.aligned
    if is_aligned and array.dtype in TYPE_NUMBERS:
        return array
    if array.dtype == np.bool_:
        return array._as_bytes() if isinstance(array, Array) else array.view(np.uint8)
    return converted(array, element_type(name, array.dtype.newbyteorder("=")))


def converted(array: AnyArray, dtype: DTypeLike) -> AnyArray:
    """A copy with another type, made where the array lies."""
    if not isinstance(array, Array):
        return array.astype(dtype)
    from ._convert import convert  # which is built on this module

    return convert(array, np.dtype(dtype))


def _overlap(a: AnyArray, b: AnyArray) -> bool:
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return np.may_share_memory(a, b)
    if not (isinstance(a, Array) and isinstance(b, Array)):
        return False
    if not a.device.name.startswith("cuda") and a._memory.address != b._memory.address:
        return False  # only CUDA's buffers have addresses that can be compared
    (a_start, a_end), (b_start, b_end) = (
        [
            x._memory.address + x._offset + end
            for end in extent(x.shape, x.strides, x.dtype.itemsize)
        ]
        for x in (a, b)
    )
    return max(a_start, b_start) < min(a_end, b_end)


def accept_out(value: Any, *inputs: AnyArray) -> AnyArray:
    """An output, which must be writable where it lies and clear of the call's inputs."""
    if not any(hasattr(value, name) for name in ("__dlpack__", "__cuda_array_interface__")):
        raise TypeError(f"out: a {type(value).__name__} is not an array")
    array = view_of(value)
    element_type("out", array.dtype)
    if array._memory.read_only if isinstance(array, Array) else not array.flags.writeable:
        raise ValueError("out: the array is read-only")
    if any(_overlap(array, other) for other in inputs):
        raise ValueError("out: the array overlaps an input")
    return array


def lend(array: AnyArray | None) -> object:
    """An accepted array as the native module takes it, once nobody is working on it."""
    if isinstance(array, Array):
        array._memory.settle()
        return array._view()
    return array


def view(array: AnyArray | None) -> object:
    """`lend` without the wait, for a job that `queued` has put in order."""
    return array._view() if isinstance(array, Array) else array


def device_for(device: DeviceLike, threads: int | None, *arrays: object) -> Device:
    """The device that was asked for; by default, the one where some of the data already lies."""
    if device is None or device == "auto":
        for array in arrays:
            if isinstance(array, Array):
                home = array.device
                return home if threads is None else open_device(home.name, threads)
    return open_device(device, threads)
