"""Tile search, a channelizer, a tuner and a mesh cell locator, on CPU vectors, OpenCL and CUDA.

    matches = ferry.tiles.search(images, patch, top=10)
    frames = ferry.Channelizer(64).process(samples)
    (voice,) = ferry.Tuner(2.4e6, [(-300e3, 12.5e3, 48_000)]).process(samples)
    offsets, ids = ferry.CellLocator(mesh).within_bounds(boxes)

Functions and constructors take `device` ("auto", "cpu", "opencl[:N]", "cuda[:N]" or a `Device`)
and `threads`. Arrays go in with any strides, from NumPy or through DLPack or
`__cuda_array_interface__`. `ferry.dask` spreads the jobs over a cluster.
"""

from __future__ import annotations

import importlib
from types import ModuleType

from . import _native, tiles
from ._array import Array, empty, pinned, upload, wrap
from ._cell_batches import OUTSIDE, UNDECIDED, LocatorInfo
from ._cell_solvers import Closest, Intersections, Locations
from ._cells import CellLocator, Hits
from ._channelizer import Channelizer, Frames, channel_frequencies, design_taps
from ._device import Device, DeviceInfo, Instructions, Pools, devices, instruction_sets
from ._errors import (
    CancelledError,
    CompileError,
    DeviceError,
    Error,
    UnavailableError,
    UnsupportedError,
)
from ._image_set import ImageSet
from ._pipeline import Block, Pipeline, Result
from ._plan import Choice, DeviceProfile, Estimate, Plan, Profile, plan
from ._program import Program
from ._queue import Event, Queue
from ._ring import Counters
from ._trace import Span, Trace, TraceCounters
from ._tuner import Channel, Tuner
from ._workload import Workload

__version__ = _native.version

__all__ = [
    "OUTSIDE",
    "UNDECIDED",
    "Array",
    "Block",
    "CancelledError",
    "CellLocator",
    "Channel",
    "Channelizer",
    "Choice",
    "Closest",
    "CompileError",
    "Counters",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "DeviceProfile",
    "Error",
    "Estimate",
    "Event",
    "Frames",
    "Hits",
    "ImageSet",
    "Instructions",
    "Intersections",
    "Locations",
    "LocatorInfo",
    "Pipeline",
    "Plan",
    "Pools",
    "Profile",
    "Program",
    "Queue",
    "Result",
    "Span",
    "Trace",
    "TraceCounters",
    "Tuner",
    "UnavailableError",
    "UnsupportedError",
    "Workload",
    "channel_frequencies",
    "design_taps",
    "devices",
    "empty",
    "instruction_sets",
    "pinned",
    "plan",
    "tiles",
    "upload",
    "wrap",
]


def __getattr__(name: str) -> ModuleType:
    if name == "dask":  # slow to import, and not always installed
        return importlib.import_module(".dask", __name__)
    raise AttributeError(f"module 'ferry' has no attribute {name!r}")
