"""What pipelines and channelizers share: a ring of pinned slots with two ends."""

from __future__ import annotations

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from ._base import Resource, T

if TYPE_CHECKING:
    from numpy.typing import NDArray

# A wait is cut into pieces this long, between which Python handles signals.
PATIENCE = 0.1


class Counters(NamedTuple):
    """Totals since a ring was created or reset: of blocks past each point, bytes and waits."""

    submitted: int
    uploaded: int
    computed: int
    downloaded: int
    released: int
    input_bytes: int
    output_bytes: int
    producer_stalls: int
    producer_stall_seconds: float
    consumer_stalls: int
    consumer_stall_seconds: float


def wait(attempt: Callable[[object, float], T], handle: object, timeout: float | None) -> T:
    """Make a native call that takes a timeout, so that Ctrl-C can end it."""
    if timeout is not None and not timeout >= 0:
        raise ValueError(f"timeout is {timeout}; it must be seconds, or None for no limit")
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    while True:
        left = max(deadline - time.monotonic(), 0)
        try:
            return attempt(handle, min(left, PATIENCE))
        except TimeoutError:
            if left <= PATIENCE:
                raise


class Ring(Resource, ABC):
    """One producer thread and one consumer thread may work at once, or one thread may be both."""

    @abstractmethod
    def acquire(self, timeout: float | None = None) -> NDArray[Any]: ...

    @abstractmethod
    def submit(self, count: int, tag: int = 0) -> None: ...

    @abstractmethod
    def cancel(self) -> None: ...

    @property
    @abstractmethod
    def counters(self) -> Counters: ...

    @property
    @abstractmethod
    def slots(self) -> int: ...

    def close(self) -> None:
        """Cancel what is in flight, which wakes any thread that waits, and let go of the slots."""
        if not self.closed:
            self.cancel()
        super().close()

    def _pump(self, chunks: Iterable[NDArray[Any]], take: Callable[[], T]) -> Iterator[T]:
        """Keep the ring full from one thread. `take` receives and releases a result."""
        counters = self.counters
        if counters.submitted != counters.released:
            raise ValueError("results are still in flight; receive them, or reset")
        slots, in_flight = self.slots, 0
        for chunk in chunks:
            while len(chunk):
                if in_flight == slots:
                    in_flight -= 1
                    yield take()
                slot = self.acquire()
                count = min(len(slot), len(chunk))
                slot[:count] = chunk[:count]
                self.submit(count)
                in_flight += 1
                chunk = chunk[count:]
        for _ in range(in_flight):
            yield take()
