"""The pipeline, for streams through the user's own kernels."""

from __future__ import annotations

import atexit
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _native
from ._array import Array, accept_out
from ._base import entries, integer
from ._device import DeviceLike, open_device
from ._memory import Memory, element_type, window
from ._queue import Held, Queue
from ._ring import Counters, Ring, wait

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray


class Block(NamedTuple):
    """One submission, as its stage sees it. It is good only until the stage returns.

    The two arrays are NumPy's on "cpu", and otherwise on the device.
    """

    input: Any
    """The history, and then the items that were submitted."""
    output: Any
    """Room for the pipeline's `output_size` items."""
    size: int
    """The items that were submitted."""
    position: int
    """The items that were submitted before this block."""
    sequence: int
    """The blocks that were submitted before this one."""
    tag: int
    queue: Queue
    """For the stage's kernels. It starts on them once the upload is complete."""


class Result(NamedTuple):
    """The output of one block."""

    data: NDArray[Any]
    sequence: int
    tag: int


Stage = Callable[[Block], "int | None"]


class _BlockMemory(Memory):
    """A slot's buffer. Whatever holds one keeps the pipeline alive."""

    def settle(self) -> None:
        work = self.last_work
        super().settle()
        self.last_work = work  # since the stage may queue more


class _BlockQueue(Queue):
    """The pipeline's compute queue, which is gone when the stage returns.

    So the user's arrays must not remember it; their work is complete when the result is received.
    """

    def _hold(self, memories: list[Memory], keep: object) -> None:
        own = [memory.handle for memory in memories if not isinstance(memory, _BlockMemory)]
        self._held.append((None, (keep, own)))

    def _let_go(self) -> None:
        """The slot's next block does that."""


class _BlockWork(NamedTuple):
    """Whatever is on a block's queue, its upload included."""

    queue: Queue

    def wait(self) -> None:
        self.queue.finish()

    def _precede(self, queue: object) -> None:
        if queue is not self.queue._queue:
            _native.queue_wait(queue, self.queue._queue)


class _Stager:
    """Runs on the pipeline's thread.

    The native pipeline owns it, out of the garbage collector's sight. So it holds neither the
    `Pipeline` nor the stage, which is often a method of the pipeline's owner.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = weakref.ref(pipeline)
        self.held: dict[int, list[Held]] = {}  # what the kernels of each slot's block use

    def __call__(self, *block: Any) -> int:
        """The bytes of the block's output, or -1."""
        pipeline = self.pipeline()
        if pipeline is None:
            return -1
        try:
            return self.run(pipeline, *block) * pipeline.output_dtype.itemsize
        except BaseException as failure:
            pipeline._failure = failure
            return -1

    def run(
        self, pipeline: Pipeline, lent: object, source: object, target: object, *numbers: int
    ) -> int:
        input_bytes, bytes_before, sequence, slot, tag = numbers
        device = pipeline.device
        self.held[slot] = []
        queue = object.__new__(_BlockQueue)._adopt(device, lent, self.held[slot])

        def array(buffer: object, dtype: np.dtype[Any], size: int) -> Any:
            memory = _BlockMemory(device, buffer)
            memory.last_work = _BlockWork(queue)
            whole = Array(memory, dtype, (size,), (dtype.itemsize,))
            return (
                whole
                if device.info.runs_kernels
                else window(memory.address, (size,), dtype, buffer)
            )

        size, position = (count // pipeline.dtype.itemsize for count in (input_bytes, bytes_before))
        inputs = array(source, pipeline.dtype, pipeline.history + size)
        outputs = array(target, pipeline.output_dtype, pipeline.output_size)
        made = pipeline._stage(Block(inputs, outputs, size, position, sequence, tag, queue))
        made = integer("the stage's result", size if made is None else made)
        if made > len(outputs):
            raise ValueError(f"the stage made {made} items, but a slot holds {len(outputs)}")
        return made


class Pipeline(Ring):
    """A ring of pinned slots, whose uploads, compute and downloads overlap.

    `process` and `stream` drive it from one thread. Otherwise a producer calls `acquire`, `submit`
    and at last `finish`, while a consumer calls `receive` or iterates over the pipeline.

    Args:
        stage: takes each `Block` in order, on the pipeline's own thread, and launches kernels on
            its queue. It returns the number of items in the output, or None for as many as were
            submitted. If it raises, the calls of the producer and the consumer raise the same.
        block_size: the items that a slot holds.
        dtype: their type.
        history: this many items of the stream so far precede each block; zeroes at the start.
        output_size, output_dtype: of a slot's output. Default: as of its input.
        slots: from 1 to 64.
    """

    def __init__(
        self,
        stage: Stage,
        block_size: int,
        dtype: DTypeLike,
        *,
        history: int = 0,
        output_size: int | None = None,
        output_dtype: DTypeLike | None = None,
        slots: int = 4,
        device: DeviceLike = None,
        threads: int | None = None,
    ) -> None:
        if not callable(stage):
            raise TypeError(f"stage: {stage!r} cannot be called")
        self.device = open_device(device, threads)
        self.dtype = element_type("dtype", dtype)
        self.output_dtype = element_type(
            "output_dtype", dtype if output_dtype is None else output_dtype
        )
        self.block_size = integer("block_size", block_size, 1)
        self.output_size = integer(
            "output_size", block_size if output_size is None else output_size
        )
        self.history = integer("history", history)
        self._slots = integer("slots", slots, 1)
        self._stage = stage
        self._failure: BaseException | None = None
        options = {
            "input_bytes": self.block_size * self.dtype.itemsize,
            "output_bytes": self.output_size * self.output_dtype.itemsize,
            "history_bytes": self.history * self.dtype.itemsize,
            "slots": slots,
        }
        self._handle = _native.pipeline_create(self.device._handle, _Stager(self), options)
        _open.add(self)

    @contextmanager
    def _blaming_the_stage(self) -> Iterator[None]:
        """The library knows only that a stage has failed."""
        try:
            yield
        except ValueError:
            if self._failure is None or self.closed:
                raise
            raise self._failure from self._failure.__cause__

    def process(self, items: ArrayLike, *, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Send the next part of the stream through, and return all of its output.

        With `out`, the result is the part of that which was filled.
        """
        if out is None:
            return np.concatenate([np.empty(0, self.output_dtype), *self.stream([items])])
        source = self._items(items)
        target = accept_out(out, source)
        wanted = self.output_dtype, 1
        if not isinstance(target, np.ndarray) or (target.dtype, target.ndim) != wanted:
            raise ValueError(f"out must be {self.output_dtype} in host memory, with one axis")
        filled = 0
        for _ in self._pump([source], lambda: None):
            data = self.receive(copy=False).data
            if filled + len(data) > len(target):
                raise ValueError(
                    f"out is full at {len(target)} items; reset, and give a longer one"
                )
            target[filled : filled + len(data)] = data
            filled += len(data)
            self.release()
        return target[:filled]

    def stream(self, chunks: Iterable[ArrayLike]) -> Iterator[NDArray[Any]]:
        """Send chunks of any length through, and yield the output of each block in turn."""
        return self._pump(map(self._items, chunks), lambda: self.receive().data)

    def _items(self, chunk: ArrayLike) -> NDArray[Any]:
        items = np.asarray(chunk)
        if items.ndim != 1:
            raise ValueError(f"items: there are {items.ndim} axes; there must be one")
        floats = items.dtype.kind in "fc" and np.can_cast(items.dtype, self.dtype, "same_kind")
        if not (floats or np.can_cast(items.dtype, self.dtype)):
            raise TypeError(f"items: the type is {items.dtype}, which {self.dtype} cannot hold")
        return items

    def acquire(self, timeout: float | None = None) -> NDArray[Any]:
        """Wait for a free slot, to be filled in place. Raises TimeoutError if none comes."""
        handle = self._handle
        with self._blaming_the_stage():
            address, _ = wait(_native.pipeline_acquire, handle, timeout)
        return window(address, (self.block_size,), self.dtype, handle)

    def submit(self, count: int, tag: int = 0) -> None:
        """Send the first `count` items of the acquired slot on their way, without waiting."""
        if integer("count", count) > self.block_size:
            raise ValueError(f"count is {count}, but a slot holds {self.block_size}")
        with self._blaming_the_stage():
            _native.pipeline_submit(self._handle, count * self.dtype.itemsize, integer("tag", tag))

    def finish(self) -> None:
        """End the input. What was submitted is still delivered."""
        with self._blaming_the_stage():
            _native.pipeline_finish(self._handle)

    def receive(self, timeout: float | None = None, *, copy: bool = True) -> Result:
        """Wait for the oldest result. Raises TimeoutError, or EOFError after the last.

        Without `copy`, the data is the slot itself, which is the caller's until `release`.
        """
        handle = self._handle
        with self._blaming_the_stage():
            address, size, sequence, tag = wait(_native.pipeline_receive, handle, timeout)
        data = window(address, (size // self.output_dtype.itemsize,), self.output_dtype, handle)
        if copy:
            data = data.copy()
            self.release()
        return Result(data, sequence, tag)

    def __iter__(self) -> Iterator[Result]:
        """Receive each result, until the input is finished."""
        return entries(lambda _: self.receive())

    def release(self) -> None:
        """Return the slot of `receive(copy=False)` to the ring."""
        _native.pipeline_release(self._handle)

    def cancel(self) -> None:
        """From any thread: wake every wait. Until `reset`, calls raise `CancelledError`."""
        _native.pipeline_cancel(self._handle)

    def reset(self) -> None:
        """Drop all that is in flight and start a new stream, with no history."""
        _native.pipeline_reset(self._handle)
        self._failure = None

    @property
    def slots(self) -> int:
        """The length of the ring."""
        return self._slots

    @property
    def counters(self) -> Counters:
        """How far the blocks have come."""
        return Counters(**_native.pipeline_counters(self._handle))


_open: weakref.WeakSet[Pipeline] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    """A stage cannot run once Python has begun to end."""
    for pipeline in list(_open):
        with suppress(RuntimeError, ValueError):  # it is closed, or a daemon thread is using it
            pipeline.reset()  # which waits for the stage
        pipeline.close()
