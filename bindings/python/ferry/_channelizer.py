"""The polyphase channelizer."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from . import _native
from ._array import accept_out, empty, lend, view
from ._base import Progress, entries, integer, one_of, positive
from ._device import Device, DeviceLike, open_device
from ._memory import window
from ._plan import Choice
from ._queue import Queue, queued
from ._ring import Counters, Ring, wait
from ._samples import (
    CF32,
    FORMATS,
    OUTPUT_FORMATS,
    as_samples,
    check_out,
    is_readable,
    is_real,
    layout,
    readable,
)
from ._workload import Workload, encode

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from ._array import AnyArray

ORDERS = {"F": 0, "C": 1}  # frame-major and channel-major, as NumPy names them
BLOCK = 1 << 18  # samples that are converted at a time


class Frames(NamedTuple):
    """What one submission completed."""

    data: NDArray[Any]
    """[outputs, frames], of which there may be none; or [outputs, frames, 2] of integers."""
    select: NDArray[np.int64]
    """The channel of each output."""
    first_frame: int
    first_sample: int
    samples: int
    tag: int


def design_taps(
    channels: int, attenuation: float = 100, pass_edge: float = 0.4, stop_edge: float = 0.6
) -> NDArray[np.float32]:
    """A linear-phase low-pass filter with unit gain at DC, measured to meet `attenuation` in dB.

    The edges are in channel spacings.
    """
    options = {"attenuation": attenuation, "pass_edge": pass_edge, "stop_edge": stop_edge}
    for name, value in options.items():
        _require_above_zero(name, value)
    options["channels"] = channels
    taps = np.empty(_native.channelizer_design(options, None), np.float32)
    _native.channelizer_design(options, taps)
    return taps


def channel_frequencies(
    channels: int, rate: float = 1, center: float = 0, *, offset: float = 0, real: bool = False
) -> NDArray[np.float64]:
    """The centre of each channel: (k + offset) * rate / channels, less `rate` in the upper half.

    Real samples have only the channels from 0 to `channels // 2`, none of which is negative.
    """
    numbers: NDArray[Any] = np.arange(integer("channels", channels, 1))
    if real:
        numbers = numbers[: channels // 2 + 1]
    else:
        numbers = np.where(2 * numbers < channels, numbers, numbers - channels)
    return center + (numbers + offset) * (rate / channels)


def _require_above_zero(name: str, value: float | None) -> None:
    if value is not None and not value > 0:  # the library would take 0 for the default
        raise ValueError(f"{name} is {value}; it must be above 0")


def _list_of(name: str, values: ArrayLike | None, dtype: type[np.generic]) -> NDArray[Any] | None:
    if values is None:
        return None
    array = np.asarray(values)
    if array.ndim != 1 or array.size == 0:
        raise ValueError(f"{name}: the shape is {list(array.shape)}; give a list of one or more")
    if not np.can_cast(array.dtype, dtype, "same_kind") or array.dtype == np.bool_:
        raise TypeError(f"{name}: the type is {array.dtype}, which {dtype.__name__} cannot hold")
    return np.require(array, dtype, ("C", "A"))


def _report_part(progress: Progress, before: int, total: int, done: int, _: int) -> bool | None:
    return progress(before + done, total)


def _filled(out: Any, target: AnyArray, frames: int) -> Any:
    """The part of the output that was written, in the caller's own kind of array if it can be."""
    if target.shape[1] == frames:
        return target if out is None else out
    return (out if hasattr(out, "__getitem__") else target)[:, :frames]


class Channelizer(Ring):
    """Splits a stream of samples into evenly spaced channels, and keeps its state.

    `process` takes the stream in parts of any length, and the frames do not depend on the cuts.
    `stream` and the slot calls overlap transfers with compute, as those of `Pipeline` do.

    Args:
        channels: M, up to 65,536. `channel_frequencies` gives their centres.
        taps: real. Default: those of `design_taps`, at `attenuation` dB.
        decimation: D, from 1 to M. Default: M, or M // 2 with `keep_edges`.
        keep_edges: design taps that are flat past the channels' edges, so that no signal falls
            between two channels.
        offset: move every channel up by this many spacings, from -1 to 1.
        select: the channels to give, in any order. Default: all.
        order: how frames lie in memory: "F" keeps a frame together and is the faster, and "C" a
            channel.
        format: of the slots, and of flat arrays of integers: "cf32", "ci16", "ci8" or "cu8".
            With "rf32", "ri16", "ri8" or "ru8" the samples are real, and give channels 0 to M // 2.
        output_format: "cf32", or "ci16" or "ci8" for [outputs, frames, 2] of integers on the scale
            of that input format, rounded and saturated. See `clipped`.
        gain: by which frames are multiplied, on the device.
        max_tap_count: remember enough samples to switch to this many taps without a transient.
        slot_samples, slots: the size and the number of the slots.
        measure_power: for `power`.
        workload: the stream to come, from which "auto" chooses the device.
    """

    def __init__(
        self,
        channels: int,
        taps: ArrayLike | None = None,
        decimation: int | None = None,
        *,
        attenuation: float | None = None,
        select: ArrayLike | None = None,
        order: Literal["F", "C"] = "F",
        format: str = "cf32",
        output_format: str = "cf32",
        gain: float = 1.0,
        keep_edges: bool = False,
        offset: float = 0.0,
        max_tap_count: int | None = None,
        slot_samples: int | None = None,
        slots: int | None = None,
        measure_power: bool = False,
        workload: Workload | None = None,
        device: DeviceLike = None,
        threads: int | None = None,
    ) -> None:
        _require_above_zero("attenuation", attenuation)
        if gain == 0:  # the library would take it for the default
            raise ValueError("gain is 0, which would leave nothing")
        options = {
            "channels": channels,
            "output_format": one_of("output_format", output_format, OUTPUT_FORMATS),
            "gain": gain,
            "keep_edges": keep_edges,
            "offset": offset,
            "decimation": positive("decimation", decimation),
            "attenuation": attenuation,
            "order": one_of("order", order, ORDERS),
            "format": one_of("format", format, FORMATS),
            "max_tap_count": max_tap_count,
            "slot_samples": positive("slot_samples", slot_samples),
            "slots": positive("slots", slots),
            "measure_power": measure_power,
        }
        self.order = order
        self.format = format
        self.output_format = output_format
        self._is_complex_to_cf32 = output_format == "cf32" and not is_real(format)
        self._handle = _native.channelizer_create(
            open_device(device, threads)._handle,
            _list_of("taps", taps, np.float32),
            _list_of("select", select, np.int64),
            options,
            encode("channelizer", workload),
        )

    def _info(self, name: str) -> int:
        return _native.channelizer_info(self._handle)[name]

    @property
    def device(self) -> Device:
        """Where it runs."""
        return Device._of(_native.channelizer_device(self._handle))

    @property
    def choice(self) -> Choice:
        """The name of its device, and why that was chosen."""
        return Choice(**_native.channelizer_choice(self._handle))

    @property
    def channels(self) -> int:
        """M."""
        return self._info("channels")

    @property
    def decimation(self) -> int:
        """D."""
        return self._info("decimation")

    @property
    def outputs(self) -> int:
        """The number of selected channels."""
        return self._info("outputs")

    @property
    def position(self) -> int:
        """The index in the stream of the next sample."""
        return self._info("position")

    @property
    def clipped(self) -> int:
        """How many values have not fitted the output format, since the start or a `reset`."""
        return _native.channelizer_clipped(self._handle)

    @property
    def slot_samples(self) -> int:
        """The samples that a slot holds."""
        return self._info("slot_samples")

    @property
    def slots(self) -> int:
        """The length of the ring."""
        return self._info("slots")

    @property
    def taps(self) -> NDArray[np.float32]:
        """A copy of the filter."""
        taps = np.empty(_native.channelizer_get_taps(self._handle, None), np.float32)
        return taps[: _native.channelizer_get_taps(self._handle, taps)]

    def frames(self, samples: int) -> int:
        """How many frames the next `samples` samples will complete."""
        return _native.channelizer_shape(self._handle, integer("samples", samples))[1]

    def process(
        self,
        samples: Any,
        *,
        out: Any = None,
        resident: bool = False,
        progress: Progress | None = None,
        queue: Queue | None = None,
    ) -> Any:
        """Take the next samples, and give the frames they complete: complex64 [outputs, frames].

        A call that is interrupted has consumed the samples up to `position`.

        Args:
            samples: complex numbers; or [n, 2] of I and Q, where int16 stands for v / 32768, int8
                for v / 128 and uint8 for (v - 127.5) / 127.5; or for a real format, [n] of such.
                They may lie on the device.
            out: the array to write to, with at least as many frames. The filled part is returned.
            resident: leave the frames on the device, as a `ferry.Array`.
            queue: put the work on this, and return at once. The arrays must be on the device.
        """
        handle = self._handle
        if out is None and queue is None and not resident and self._is_plain(samples):
            frames = np.empty(_native.channelizer_shape(handle, len(samples)), CF32, self.order)
            _native.channelizer_process(handle, samples, frames, progress)
            return frames

        samples = as_samples(samples, self.format)
        shape = _native.channelizer_shape(handle, samples.shape[0])
        target = self._target(shape, out, resident or queue is not None, samples)
        if queue is not None:
            if progress is not None:
                raise ValueError("progress: work on a queue reports none")
            self._enqueue(queue, readable(samples), target)
        elif is_readable(samples):
            _native.channelizer_process(handle, lend(samples), lend(target), progress)
        else:
            self._process_in_blocks(samples, target, shape, progress)
        return _filled(out, target, shape[1])

    def flush(self, *, out: Any = None, resident: bool = False, queue: Queue | None = None) -> Any:
        """End the stream, and give the frames that the filter still holds, as `process` does.

        They are those that `len(taps) - 1` zeros would complete. The next sample starts a new
        stream, and `power` and `clipped` go on counting.
        """
        shape = _native.channelizer_shape(self._handle, self._info("tail"))
        target = self._target(shape, out, resident or queue is not None)
        if queue is None:
            _native.channelizer_flush(self._handle, lend(target))
        else:
            self._enqueue(queue, None, target)
        return _filled(out, target, shape[1])

    def _is_plain(self, samples: Any) -> bool:
        """Whether it is complex64 to complex64 on the host, whose short calls are kept quick."""
        return (
            type(samples) is np.ndarray
            and samples.dtype == CF32
            and samples.ndim == 1
            and samples.flags.aligned
            and self._is_complex_to_cf32
        )

    def _target(
        self, shape: tuple[int, int], out: Any, resident: bool, *inputs: AnyArray
    ) -> AnyArray:
        if out is not None:
            target = accept_out(out, *inputs)
            check_out(target, self.output_format, 2)
            return target
        dtype, stored, axes = self._storage(shape)
        made = empty(stored, dtype, self.device) if resident else np.empty(stored, dtype)
        return made.transpose(*axes)

    def _storage(self, shape: tuple[int, int]) -> tuple[np.dtype[Any], tuple[int, ...], list[int]]:
        """The row-major array in which frames lie, and its axes as [outputs, frames, ...]."""
        dtype, pair = layout(self.output_format)
        axes = [1, 0] if self.order == "F" else [0, 1]
        return dtype, (shape[axes[0]], shape[axes[1]], *pair), axes + [2] * len(pair)

    def _enqueue(self, queue: Queue, samples: AnyArray | None, target: AnyArray) -> None:
        with queued(queue, self._handle, samples, target) as native:
            _native.channelizer_enqueue(self._handle, native, view(samples), view(target))

    def _process_in_blocks(
        self, samples: AnyArray, target: AnyArray, shape: tuple[int, int], progress: Progress | None
    ) -> None:
        if target.shape[1] < shape[1]:
            raise ValueError(f"out: the shape is {list(target.shape)}; it must hold {list(shape)}")
        total, frames = len(samples), 0
        for first in range(0, max(total, 1), BLOCK):
            block = readable(samples[first : first + BLOCK])
            report = progress and partial(_report_part, progress, first, total)
            frames += _native.channelizer_process(
                self._handle, lend(block), lend(target[:, frames:]), report
            )

    def reset(self) -> None:
        """Drop all that is in flight, and start a new stream with the same taps and selection."""
        _native.channelizer_reset(self._handle)

    def seek(self, position: int, before: Any = None) -> None:
        """Like `reset`, but the next sample has index `position`.

        Given the `len(taps) - 1` samples `before` it, the frames equal those of an unbroken stream.
        """
        history = None if before is None else readable(as_samples(before, self.format))
        _native.channelizer_seek(self._handle, integer("position", position), lend(history))

    def set_taps(self, taps: ArrayLike) -> None:
        """Change the filter, from the next `process` or `submit` on. Any thread may."""
        _native.channelizer_set_taps(self._handle, _list_of("taps", taps, np.float32))

    def set_select(self, select: ArrayLike | None) -> None:
        """Change the channels that are given, as `set_taps` changes the filter. None is all."""
        _native.channelizer_set_select(self._handle, _list_of("select", select, np.int64))

    def power(self, restart: bool = False) -> NDArray[np.float64]:
        """The mean of |y|^2 in each channel, selected or not, since the last `restart`."""
        power = np.empty(self._info("available_channels"))
        _native.channelizer_power(self._handle, restart, power)
        return power

    # ---- Slots ----

    def stream(self, chunks: Iterable[Any]) -> Iterator[NDArray[Any]]:
        """Send chunks of samples in `format` through the slots, and yield each slot's frames."""
        return self._pump(map(self._for_a_slot, chunks), lambda: self.receive().data)

    def _for_a_slot(self, chunk: Any) -> NDArray[Any]:
        samples = np.asarray(as_samples(chunk, self.format))
        dtype, wanted = samples.dtype.newbyteorder("="), layout(self.format)[0]
        suits = dtype == wanted if wanted.kind in "iu" else dtype.kind == wanted.kind
        if len(samples) and not suits:
            raise TypeError(f"samples: the type is {dtype}, but the slots' format is {self.format}")
        return samples

    def acquire(self, timeout: float | None = None) -> NDArray[Any]:
        """Wait for a free slot, to be filled in place: [n], or [n, 2] of complex integers."""
        handle = self._handle
        address, size = wait(_native.channelizer_acquire, handle, timeout)
        dtype, pair = layout(self.format)
        return window(address, (size // dtype.itemsize // math.prod(pair), *pair), dtype, handle)

    def submit(self, count: int, tag: int = 0) -> None:
        """Send the first `count` samples of the acquired slot on their way, without waiting."""
        _native.channelizer_submit(self._handle, integer("count", count), integer("tag", tag))

    def finish(self) -> None:
        """End the input. What was submitted is still delivered."""
        _native.channelizer_finish(self._handle)

    def receive(self, timeout: float | None = None, *, copy: bool = True) -> Frames:
        """Wait for the oldest result. Raises TimeoutError, or EOFError after the last.

        Without `copy`, the data is the slot itself, which must not be touched after `release`.
        """
        handle = self._handle
        address, shape, select, *numbers = wait(_native.channelizer_receive, handle, timeout)
        dtype, stored, axes = self._storage(shape)
        data = window(address, stored, dtype, handle)
        if copy:
            data = data.copy()
            self.release()
        return Frames(data.transpose(*axes), np.frombuffer(select, np.int64), *numbers)

    def __iter__(self) -> Iterator[Frames]:
        """Receive each result, until the input is finished."""
        return entries(lambda _: self.receive())

    def release(self) -> None:
        """Return the slot of `receive(copy=False)` to the ring."""
        _native.channelizer_release(self._handle)

    def cancel(self) -> None:
        """From any thread: wake every wait. Until `reset`, calls raise `CancelledError`."""
        _native.channelizer_cancel(self._handle)

    @property
    def counters(self) -> Counters:
        """How far the slots have come."""
        return Counters(**_native.channelizer_counters(self._handle))
