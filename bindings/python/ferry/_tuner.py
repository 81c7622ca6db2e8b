"""The tuner."""

from __future__ import annotations

import numbers
import struct
import threading
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _native
from ._array import accept_out, empty, lend, view
from ._base import Progress, Resource, integer, one_of
from ._device import Device, DeviceLike, open_device
from ._plan import Choice
from ._queue import Queue, queued
from ._samples import FORMATS, OUTPUT_FORMATS, as_samples, check_out, layout, readable
from ._workload import Workload, encode

if TYPE_CHECKING:
    from ._array import AnyArray

FLUSH = -1  # in place of a number of samples


class Channel(NamedTuple):
    """One of a tuner's channels, in hertz."""

    offset: float
    """From the input's centre."""
    bandwidth: float
    rate: int
    """Of its output."""


def _packed(name: str, channel: Iterable[float | None]) -> bytes:
    """As the library's struct, in which a rate of 0 is the default."""
    parts = tuple(channel) if isinstance(channel, Iterable) else ()
    offset, bandwidth, rate = (*parts, None)[:3] if len(parts) in (2, 3) else (None,) * 3
    if not all(isinstance(x, numbers.Real) for x in (offset, bandwidth, rate or 0)):
        raise TypeError(f"{name}: {channel!r} is not (offset, bandwidth[, rate]) in hertz")
    if rate is not None and not (1 <= rate < 2**63 and rate == int(rate)):
        raise ValueError(f"{name}: the rate is {rate}; it must be a whole number of hertz, above 0")
    return struct.pack("ddq", offset, bandwidth, int(rate or 0))


class Tuner(Resource):
    """Takes any channels out of a stream, each at its own frequency, bandwidth and rate.

    Gain is within 0.1 dB of one up to half a channel's bandwidth from its centre, and down by the
    attenuation from three quarters on. Phase is linear; see `delays`. `process` takes the stream in
    parts of any length, and the outputs depend neither on the cuts nor on the other channels.

    Threads may share a tuner: one can change the channels while another feeds it.

    Args:
        rate: of the input, in hertz.
        channels: an (offset, bandwidth, rate) for each, in hertz. Its rate is whole, and at least
            1.25 times its bandwidth; left out, it is twice that.
        attenuation: in dB, from 10 to 130.
        format: "cf32", or for flat arrays of interleaved integers "ci16", "ci8" or "cu8". With
            "rf32", "ri16", "ri8" or "ru8" the samples are real, and offsets count up from 0 Hz.
        output_format: "cf32", or "ci16" or "ci8" for [n, 2] of integers on the scale of that input
            format, rounded and saturated. See `clipped`.
        gain: by which outputs are multiplied, on the device.
        workload: the stream to come, from which "auto" chooses the device.
    """

    def __init__(
        self,
        rate: float,
        channels: Iterable[Sequence[float]] = (),
        attenuation: float = 80,
        *,
        format: str = "cf32",
        output_format: str = "cf32",
        gain: float = 1.0,
        workload: Workload | None = None,
        device: DeviceLike = None,
        threads: int | None = None,
    ) -> None:
        for name, value in [("attenuation", attenuation), ("gain", gain)]:
            if value == 0:  # the library would take it for the default
                raise ValueError(f"{name} must not be 0")
        options = {
            "rate": rate,
            "attenuation": attenuation,
            "format": one_of("format", format, FORMATS),
            "output_format": one_of("output_format", output_format, OUTPUT_FORMATS),
            "gain": gain,
        }
        self.format = format
        self.output_format = output_format
        self._lock = threading.RLock()
        self._handle = _native.tuner_create(
            open_device(device, threads)._handle,
            b"".join(_packed(f"channel {i}", channel) for i, channel in enumerate(channels)),
            options,
            encode("tuner", workload),
        )

    def _info(self, name: str) -> Any:
        with self._lock:
            return _native.tuner_info(self._handle)[name]

    def _described(self) -> list[tuple[float, float, int, float]]:
        with self._lock:
            count = self._info("channel_count")
            return [_native.tuner_channel(self._handle, index) for index in range(count)]

    @property
    def device(self) -> Device:
        """Where it runs."""
        return Device._of(_native.tuner_device(self._handle))

    @property
    def choice(self) -> Choice:
        """The name of its device, and why that was chosen."""
        return Choice(**_native.tuner_choice(self._handle))

    @property
    def rate(self) -> float:
        """Of the input."""
        return float(self._info("rate"))

    @property
    def position(self) -> int:
        """The index in the stream of the next sample."""
        return int(self._info("position"))

    @property
    def channels(self) -> list[Channel]:
        """In the order of their outputs."""
        return [Channel(*channel[:3]) for channel in self._described()]

    @property
    def delays(self) -> list[float]:
        """For each channel, in seconds: its output m is the input at the time m / rate - delay."""
        return [channel[3] for channel in self._described()]

    @property
    def clipped(self) -> int:
        """How many outputs have not fitted the output format, since the start or a `reset`."""
        with self._lock:
            return _native.tuner_clipped(self._handle, False)

    def counts(self, samples: int) -> list[int]:
        """How many outputs the next `samples` samples will give each channel."""
        return self._counts(integer("samples", samples))

    def _counts(self, samples: int) -> list[int]:
        with self._lock:
            counts = np.empty(self._info("channel_count"), np.int64)
            _native.tuner_count(self._handle, samples, counts)
        return list(counts.tolist())

    def process(
        self,
        samples: Any,
        *,
        out: Any = None,
        resident: bool = False,
        progress: Progress | None = None,
        queue: Queue | None = None,
    ) -> list[Any]:
        """Take the next samples, and give a list with a complex64 array for each channel.

        They are slices of one array. N samples in all give ceil(N * channel's rate / rate) outputs.
        A call that is interrupted has consumed the samples up to `position`.

        Args:
            samples: complex numbers; or [n, 2] of I and Q, where int16 stands for v / 32768, int8
                for v / 128 and uint8 for (v - 127.5) / 127.5; or for a real format, [n] of such.
                They may lie on the device.
            out: that one array, with room for the sum of the `counts`.
            resident: leave the outputs on the device, as `ferry.Array`s.
            queue: put the work on this, and return at once. The arrays must be on the device.
        """
        if queue is not None and progress is not None:
            raise ValueError("progress: work on a queue reports none")
        return self._feed(
            readable(as_samples(samples, self.format)), out, resident, progress, queue
        )

    def flush(
        self, *, out: Any = None, resident: bool = False, queue: Queue | None = None
    ) -> list[Any]:
        """End the stream, and give the outputs that the filters still hold, as `process` does.

        The next sample starts a new stream.
        """
        return self._feed(None, out, resident, None, queue)

    def _feed(
        self,
        samples: AnyArray | None,
        out: Any,
        resident: bool,
        progress: Progress | None,
        queue: Queue | None,
    ) -> list[Any]:
        with self._lock:
            ends = [0, *accumulate(self._counts(FLUSH if samples is None else len(samples)))]
            target = self._target(ends[-1], out, resident or queue is not None, samples)
            if queue is None:
                _native.tuner_process(self._handle, lend(samples), lend(target), progress)
            else:
                with queued(queue, self._handle, samples, target) as native:
                    _native.tuner_enqueue(self._handle, native, view(samples), view(target))
        whole = out if hasattr(out, "__getitem__") else target
        return [whole[start:end] for start, end in pairwise(ends)]

    def _target(self, count: int, out: Any, resident: bool, samples: AnyArray | None) -> AnyArray:
        if out is not None:
            target = accept_out(out) if samples is None else accept_out(out, samples)
            check_out(target, self.output_format, 1)
            return target
        dtype, pair = layout(self.output_format)
        shape = (count, *pair)
        return empty(shape, dtype, self.device) if resident else np.empty(shape, dtype)

    def reset(self) -> None:
        """Start a new stream with the same channels."""
        self.seek(0)

    def seek(self, position: int) -> None:
        """Like `reset`, but the next sample has index `position`. Earlier ones count as zero."""
        with self._lock:
            _native.tuner_seek(self._handle, integer("position", position))
            _native.tuner_clipped(self._handle, True)

    def add(self, offset: float, bandwidth: float, rate: float | None = None) -> int:
        """Add a channel after the last, from the next sample on, and give its index."""
        with self._lock:
            index: int = self._info("channel_count")
            _native.tuner_add(self._handle, _packed(f"channel {index}", (offset, bandwidth, rate)))
        return index

    def move(self, index: int, offset: float) -> None:
        """Give a channel a new offset. Its outputs go on without a gap."""
        with self._lock:
            _native.tuner_move(self._handle, self._index(index), offset)

    def remove(self, index: int) -> None:
        """Drop a channel. Those after it move down one place."""
        with self._lock:
            _native.tuner_remove(self._handle, self._index(index))

    def _index(self, index: int) -> int:
        count: int = self._info("channel_count")
        if not -count <= index < count:
            raise IndexError(f"index is {index}, but the tuner has {count} channels")
        return index % count
