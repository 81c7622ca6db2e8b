"""Ferry's objects on Dask's workers."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Any, Generic

import distributed

from .._base import Resource, T
from .._device import Device, DeviceLike, open_device

WorkerDevice = DeviceLike | Callable[[], DeviceLike]


def worker_device(device: WorkerDevice, threads: int | None) -> Device:
    chosen = device() if callable(device) else device
    return chosen if isinstance(chosen, Device) else open_device(chosen, threads)


class Resident(Generic[T]):
    """An object that is built where it is first used.

    Dask may move or spill any result, and a device's memory cannot be pickled. So this travels as
    the function that makes it, which gives the object and the bytes that it holds.
    """

    def __init__(self, make: Callable[[], tuple[T, int]]) -> None:
        self._make = make
        self._built: tuple[T, int] | None = None
        self._lock = threading.Lock()

    def get(self) -> T:
        with self._lock:
            if self._built is None:
                self._built = self._make()
            return self._built[0]

    def build(self) -> Resident[T]:
        self.get()
        return self

    def __sizeof__(self) -> int:
        """Tells the scheduler that moving a task is cheaper than moving this."""
        return self._built[1] if self._built else 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Resident, (self._make,)


def count_threads(client: distributed.Client) -> int:
    return max(sum(client.nthreads().values()), 1)


class Spread(Resource):
    """Something whose parts stay on the workers until it is closed or collected."""

    def _place(self, client: distributed.Client, tasks: Sequence[Any]) -> None:
        """Each task gives a Resident."""
        self.client = client
        self._handle = client.compute(list(tasks))

    @property
    def _parts(self) -> list[distributed.Future[Any]]:
        if not isinstance(self._handle, list):
            raise ValueError("the object is closed")
        return self._handle

    def _ask(self, function: Callable[..., T], arguments: dict[int, tuple[Any, ...]]) -> list[T]:
        """Call `function(part, *arguments)` for each part named, where it lies if that can be."""
        parts = self._parts
        homes = self.client.who_has(parts)
        answers = []
        for index, rest in arguments.items():
            home = homes.get(parts[index].key) or None
            place = {"workers": home, "allow_other_workers": home is not None}
            answers.append(self.client.submit(function, parts[index], *rest, pure=False, **place))
        return self.client.gather(answers)

    def _ask_all(self, function: Callable[..., T], *arguments: Any) -> list[T]:
        return self._ask(function, dict.fromkeys(range(len(self._parts)), arguments))
