"""Keeping Ferry's work in order with that of a library whose array it is using."""

from __future__ import annotations

import sys
import weakref
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from . import _native
from ._memory import own_queues

if TYPE_CHECKING:
    from ._device import Device
    from ._queue import Event, Queue

DEFAULT_STREAM = 1  # as both protocols, and CUDA itself, number the legacy default stream


def stream_of(queue: object) -> int:
    return _native.queue_native(queue) or DEFAULT_STREAM


def order_stream(device: Device, stream: int, event: Event) -> None:
    """Make later work on another library's stream wait for the event."""
    if stream != stream_of(event._queue._queue):
        event._precede(_native.queue_wrap(device._handle, stream))


def _library_of(array: Any, module: str, kind: str) -> Any:
    """The module, if the array is of that class of it. A library that is not loaded made none."""
    library = sys.modules.get(module)
    return library if isinstance(array, getattr(library, kind, ())) else None


class InterfaceLender:
    """A library that has __cuda_array_interface__."""

    def __init__(self, array: Any, device: Device) -> None:
        self.array = array
        self.device = device

    def stream(self) -> int:
        """None should mean that no work is queued, but Numba says it of its default stream."""
        return self.array.__cuda_array_interface__.get("stream") or DEFAULT_STREAM

    def precede(self, queue: object) -> None:
        if (stream := self.stream()) != stream_of(queue):
            _native.queue_wait(queue, _native.queue_wrap(self.device._handle, stream))

    def follow(self, event: Event) -> None:
        order_stream(self.device, self.stream(), event)

    def forbids_writing(self) -> bool:
        return False  # the interface has said so already


# The queues with work on an array whose library cannot be told of it. Each later use of any such
# array waits for them, since Ferry is given a new view of it every time.
_unannounced: weakref.WeakValueDictionary[int, Queue] = weakref.WeakValueDictionary()


class DLPackLender:
    """A library that has __dlpack__. `card` is None unless the array is on CUDA."""

    def __init__(self, array: Any, device: Device, card: int | None) -> None:
        self.array = array
        self.device = device
        self.card = card
        self.torch = _library_of(array, "torch", "Tensor")

    def _on_its_card(self) -> AbstractContextManager[object]:
        """PyTorch refuses a tensor that is not on the current card, and CuPy would take that
        card's stream for the array's."""
        if self.torch:
            return self.torch.cuda.device(self.card)  # type: ignore[no-any-return]
        return self.array.device if _library_of(self.array, "cupy", "ndarray") else nullcontext()

    def ask(self, queue: object = None) -> object:
        """A capsule. DLPack has streams for CUDA; elsewhere the work is complete when it comes."""
        stream = None if self.card is None else stream_of(queue or own_queues.on(self.device))
        with self._on_its_card():
            try:
                return self.array.__dlpack__(stream=stream, max_version=(1, 0))
            except TypeError:  # from before DLPack 1.0
                return self.array.__dlpack__(stream=stream)

    def _interface(self) -> dict[str, Any]:
        """What DLPack cannot say, if the library has the other protocol too."""
        with self._on_its_card():
            return getattr(self.array, "__cuda_array_interface__", {})

    def precede(self, queue: object) -> None:
        self.ask(queue)
        for other in list(_unannounced.values()):
            if other._is_on(self.device):
                other._precede(queue)

    def follow(self, event: Event) -> None:
        if self.torch:
            stream = self.torch.cuda.current_stream(self.card).cuda_stream
        elif _library_of(self.array, "jax", "Array"):
            return  # nothing can write it, and asking for its interface would make the host wait
        elif interface := self._interface():
            stream = interface.get("stream")
        else:
            _unannounced[id(event._queue)] = event._queue
            return
        order_stream(self.device, stream or DEFAULT_STREAM, event)

    def forbids_writing(self) -> bool:
        """JAX's arrays are immutable, though its capsules have no version and so cannot say it."""
        if _library_of(self.array, "jax", "Array"):
            return True
        return not self.torch and bool(self._interface().get("data", (0, False))[1])
