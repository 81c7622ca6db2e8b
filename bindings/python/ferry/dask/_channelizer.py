"""Channelizing a long recording, chunk by chunk."""

from __future__ import annotations

import os
import warnings
from functools import partial
from typing import TYPE_CHECKING, Any

import dask
import dask.array
import numpy as np

from .._base import integer
from .._channelizer import Channelizer
from .._samples import as_samples, is_real, layout
from ._cluster import WorkerDevice, worker_device
from ._files import RawRecording

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


def _tail(block: NDArray[Any], count: int) -> NDArray[Any]:
    return block[len(block) - count :].copy()


def _process(
    options: dict[str, Any],
    device: WorkerDevice,
    threads: int | None,
    taps: NDArray[np.float32],
    position: int,
    flush: bool,
    block: NDArray[Any],
    *before: NDArray[Any],
) -> NDArray[Any]:
    opened = worker_device(device, threads)
    with Channelizer(
        taps=taps, **options, workload={"samples": max(len(block), 1)}, device=opened
    ) as one:
        one.seek(position, np.concatenate(before) if before else None)
        frames = one.process(block)
        return np.concatenate([frames, one.flush()], 1) if flush else frames


def _history(blocks: list[Any], lengths: tuple[int, ...], index: int, count: int) -> list[Any]:
    """Tasks for the `count` samples before block `index`, cut off where each piece of them lies."""
    pieces: list[Any] = []
    while count > 0 and index > 0:
        index -= 1
        taken = min(count, lengths[index])
        pieces.insert(0, dask.delayed(_tail)(blocks[index], taken))
        count -= taken
    return pieces


def channelize(
    samples: Any,
    channels: int,
    taps: ArrayLike | None = None,
    decimation: int | None = None,
    *,
    attenuation: float | None = None,
    select: ArrayLike | None = None,
    format: str | None = None,
    output_format: str = "cf32",
    gain: float = 1.0,
    keep_edges: bool = False,
    offset: float = 0.0,
    flush: bool = False,
    chunk: int = 1 << 23,
    device: WorkerDevice = None,
    threads: int | None = 1,
) -> dask.array.Array:
    """The frames of `ferry.Channelizer(...).process(samples)`, as a lazy Dask array.

    Each chunk starts from the end of those before it, at the right phase, so chunks may be of any
    length. On one kind of device the frames are the same bits as from one process.

    Args:
        samples: a Dask or NumPy array, complex or [n, 2] of I and Q; or the name of a raw
            recording that every worker can read.
        format: as `Channelizer` takes it. An array needs it only if its samples are real. Default
            for a recording: from its extension.
        flush: add the frames of `Channelizer.flush`.
        chunk: the samples in each chunk, unless they are a Dask array already.
    """
    if isinstance(samples, str | os.PathLike):
        samples = RawRecording(samples, format)
        format = samples.format
    if format is None or not is_real(format):
        format = "cf32"  # which takes any complex samples, but no flat array of I and Q
    as_samples(np.empty((1, *samples.shape[1:]), samples.dtype), format)
    if not isinstance(samples, dask.array.Array):
        chunks = (integer("chunk", chunk, 1), *samples.shape[1:])
        meta = np.empty((0,) * samples.ndim, samples.dtype)
        samples = dask.array.from_array(samples, chunks, name=False, meta=meta)
    if np.isnan(samples.shape[0]):
        raise ValueError("samples: the chunks' sizes are unknown; call compute_chunk_sizes()")
    if samples.ndim == 2:
        samples = samples.rechunk({1: -1})

    options: dict[str, Any] = {
        "channels": channels,
        "select": select,
        "format": format,
        "output_format": output_format,
        "gain": gain,
        "offset": offset,
    }
    design: dict[str, Any] = {"attenuation": attenuation, "keep_edges": keep_edges}
    with Channelizer(taps=taps, decimation=decimation, **design, **options, device="cpu") as model:
        filter_taps, step, outputs = model.taps, model.decimation, model.outputs
    if step <= len(samples) < len(filter_taps) and not flush:
        warnings.warn(
            f"{len(samples)} samples are fewer than the filter's {len(filter_taps)} taps, so the "
            "frames come out too weak; flush=True gives the rest",
            stacklevel=2,
        )
    shared_taps = dask.delayed(filter_taps)
    process = dask.delayed(partial(_process, {**options, "decimation": step}, device, threads))

    blocks, lengths = list(samples.to_delayed().flat), samples.chunks[0]
    dtype, pair = layout(output_format)
    parts, position = [], 0
    for index, length in enumerate(lengths):
        flushes = flush and index == len(lengths) - 1 and position + length > 0
        end = position + length + (len(filter_taps) - 1 if flushes else 0)
        if frames := end // step - position // step:
            before = _history(blocks, lengths, index, len(filter_taps) - 1)
            task = process(shared_taps, position, flushes, blocks[index], *before)
            parts.append(dask.array.from_delayed(task, (outputs, frames, *pair), dtype))
        position += length
    if not parts:
        return dask.array.empty((outputs, 0, *pair), dtype=dtype)
    return dask.array.concatenate(parts, 1)
