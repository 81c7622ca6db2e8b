"""What a job will be asked to do, for `plan` and for the device "auto"."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypedDict

from ._base import one_of
from ._memory import TYPE_NUMBERS, element_type
from ._samples import FORMATS, OUTPUT_FORMATS
from ._tile_matches import metric_of

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

JOBS = {"tiles": 1, "channelizer": 2, "cells": 3, "tuner": 4}


class Workload(TypedDict, total=False):
    """What one object will be asked to do in its life. As a hint to "auto", it limits nothing."""

    calls: int
    """The reuse: searches, process calls or batches. Default: 1."""
    queries: int
    """In each call. Default: 1 tile, or as many as there are cells."""
    dtype: DTypeLike
    """Of pixels, or the format of samples, such as "ci16". Default: uint8, or "cf32"."""
    channels: int
    """Of an image, a channelizer or a tuner."""
    resident: bool
    """Each call's input and results lie on the device."""
    pinned_input: bool
    """Each call's input is from `ferry.pinned`. The tile search sees this for itself."""
    pinned_output: bool
    """So is its `out`."""

    images: int
    height: int
    width: int
    query_height: int
    query_width: int
    metric: str
    maps: bool
    """The calls are `scores`, and not `search`."""
    borrowed: bool
    """The images stream from host memory on each call."""

    samples: int
    """In each call."""
    decimation: int
    tap_count: int
    outputs: int
    output_format: str
    rate: float
    """Samples a second, of a live stream."""
    max_latency: float
    """Seconds from such a sample's arrival to its frame. Default: 0.05."""

    cells: int
    hits: float
    """That a query finds, on average. Default: 8."""
    locates: bool
    """The calls are `locate`."""


def encode(job: str, workload: Mapping[str, Any] | None, **known: Any) -> dict[str, Any] | None:
    """A workload as the native module takes it. `known` is what the object can see for itself."""
    if workload is None:
        return None
    fields = {**known, **workload, "job": JOBS[job]}
    if (dtype := fields.pop("dtype", None)) is not None:
        is_format = isinstance(dtype, str) and dtype in FORMATS
        fields["type"] = FORMATS[dtype] if is_format else TYPE_NUMBERS[element_type("dtype", dtype)]
    if (name := fields.pop("output_format", None)) is not None:
        fields["output_type"] = one_of("output_format", name, OUTPUT_FORMATS)
    if "metric" in fields:
        fields["metric"] = metric_of(fields["metric"])
    return fields
