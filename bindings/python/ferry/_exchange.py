"""Arrays to and from other libraries, by DLPack and by __cuda_array_interface__.

What is taken may have any of NumPy's types. _lenders.py orders the two libraries' work on it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._device import Device, open_device
from ._lenders import DLPackLender, InterfaceLender
from ._memory import Memory, Shape, element_type, extent, packed_strides

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ._array import Array

    Parts = tuple[Memory, np.dtype[Any], Shape, Shape, int]  # what makes an Array

# DLPack's numbers for devices and for kinds of element.
CPU, CUDA, CUDA_PINNED, OPENCL, CUDA_MANAGED = 1, 2, 3, 4, 13
HOST = (CPU, 0)
BACKENDS = {CPU: "cpu", CUDA: "cuda", OPENCL: "opencl", CUDA_MANAGED: "cuda"}
KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
KIND_CODES = {kind: code for code, kind in KINDS.items()}

# Two of DLPack's streams: no ordering at all, and CUDA's default stream of whichever thread.
UNORDERED, PER_THREAD_STREAM = -1, 2


def dlpack_device(device: Device) -> tuple[int, int]:
    backend, _, number = device.info.name.partition(":")
    return next(code for code, name in BACKENDS.items() if name == backend), int(number or 0)


def is_on_a_device(value: Any) -> bool:
    if hasattr(value, "__dlpack_device__"):
        return value.__dlpack_device__()[0] not in (CPU, CUDA_PINNED)
    return hasattr(value, "__cuda_array_interface__")


# ---- Taking ----


def take(array: Any, as_type: Callable[[str], np.dtype[Any]] = np.dtype) -> Parts:
    """Another library's array on a device. `as_type` may refuse its type."""
    if hasattr(array, "__dlpack__"):
        return _take_dlpack(array, as_type)
    return _take_cuda_interface(array, as_type)


def _share(
    device: Device,
    address: int,
    dtype: np.dtype[Any],
    shape: Shape,
    strides: Shape,
    owner: object,
    offset: int = 0,
    **options: Any,
) -> Parts:
    """`offset` leads from `address` to the first element. Only in OpenCL must they stay apart."""
    start, end = extent(shape, strides, dtype.itemsize)
    if dlpack_device(device)[0] != OPENCL:
        address, offset = address + offset + start, -start
    handle = _native.buffer_wrap(device._handle, address, offset + end, owner)
    return Memory(device, handle, **options), dtype, shape, strides, offset


def take_host(array: NDArray[Any]) -> Parts:
    layout = element_type("array", array.dtype), array.shape, array.strides
    read_only = not array.flags.writeable
    return _share(open_device("cpu"), array.ctypes.data, *layout, array, read_only=read_only)


def _signed(number: int) -> int:
    """CuPy divides its strides as unsigned numbers, so a negative one is right only modulo 2^64."""
    return (number + (1 << 63)) % (1 << 64) - (1 << 63)


def _take_dlpack(array: Any, as_type: Callable[[str], np.dtype[Any]]) -> Parts:
    code, number = array.__dlpack_device__()
    if code not in BACKENDS:
        raise TypeError(f"the array is on DLPack's device type {int(code)}, which Ferry lacks")
    device = open_device(f"{BACKENDS[code]}:{number}")
    lender = DLPackLender(array, device, None if code == OPENCL else number)
    tensor, owner = _native.dlpack_take(lender.ask())
    address, _, (kind, bits), shape, steps, offset, read_only = tensor
    if kind not in KINDS or bits % 8:
        raise TypeError(f"the array has DLPack's type {kind} of {bits} bits, which Ferry lacks")
    dtype = as_type(f"{KINDS[kind]}{bits // 8}")
    strides = tuple(_signed(step * dtype.itemsize) for step in steps or packed_strides(shape, 1))
    layout = dtype, shape, strides
    return _share(device, address, *layout, owner, offset, read_only=read_only, lender=lender)


def _on_its_card(share: Callable[[Device], Parts]) -> Parts:
    """The interface does not name the card, so each is asked in turn, the default first."""
    default = open_device(None)
    if dlpack_device(default)[0] == CUDA:
        try:
            return share(default)
        except ValueError:
            pass
    number = 0
    device = open_device("cuda:0")
    while True:
        try:
            return share(device)
        except ValueError as refusal:
            number += 1
            try:
                device = open_device(f"cuda:{number}")
            except ValueError:
                raise refusal from None


def _take_cuda_interface(array: Any, as_type: Callable[[str], np.dtype[Any]]) -> Parts:
    interface = array.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise ValueError("the array has a mask; Ferry takes plain arrays")
    if interface.get("stream") == 0:
        raise ValueError("the array's stream is 0, which __cuda_array_interface__ does not allow")
    dtype = as_type(interface["typestr"])
    shape = tuple(interface["shape"])
    strides = tuple(interface.get("strides") or packed_strides(shape, dtype.itemsize))
    address, read_only = interface["data"]

    def share(device: Device) -> Parts:
        layout, lender = (dtype, shape, strides), InterfaceLender(array, device)
        return _share(device, address, *layout, array, read_only=read_only, lender=lender)

    return _on_its_card(share)


# ---- Giving ----


def _order_before(memory: Memory, stream: int | None) -> None:
    if stream is None or stream == PER_THREAD_STREAM:
        memory.settle()
    elif stream != UNORDERED:
        memory.precede(_native.queue_wrap(memory.device._handle, stream))


def give_dlpack(array: Array, stream: int | None, has_version: bool, is_copy: bool) -> object:
    memory, itemsize = array._memory, array.dtype.itemsize
    device = dlpack_device(memory.device)
    if any(stride % itemsize for stride in array.strides):
        raise BufferError("DLPack needs strides that are whole elements")
    if memory.read_only and not has_version:
        raise BufferError("the array is read-only, which DLPack cannot say before version 1.0")
    _order_before(memory, stream if device[0] == CUDA else None)

    address, offset = memory.address, array._offset
    if device[0] != OPENCL:
        address, offset = address + offset, 0
    element = KIND_CODES[array.dtype.kind], 8 * itemsize
    steps = tuple(stride // itemsize for stride in array.strides)
    tensor = address, device, element, array.shape, steps, offset, memory.read_only
    if device[0] == OPENCL:  # where only the driver knows of the borrower's queues
        _native.buffer_forgo_pool(memory.handle)
    owner = memory.lend() if device[0] == CUDA else memory
    return _native.dlpack_give(tensor, owner, has_version, is_copy)


def give_cuda_interface(array: Array) -> dict[str, object]:
    memory = array._memory
    if dlpack_device(memory.device)[0] != CUDA:
        raise AttributeError(f"an array on {memory.device.name} has no __cuda_array_interface__")
    memory.settle()  # rather than name a stream: PyTorch ignores that, and others wait for it
    memory.lend(for_good=True)  # since nothing tells when this borrower has done
    return {
        "version": 3,
        "shape": array.shape,
        "typestr": array.dtype.str,
        "strides": None if array._is_packed() else array.strides,
        "data": (memory.address + array._offset if array.size else 0, memory.read_only),
        "stream": None,
    }
