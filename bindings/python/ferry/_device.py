"""Devices: where a job runs."""

from __future__ import annotations

import os
from functools import partial
from itertools import count, takewhile
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _native
from ._base import Resource, entries, integer, positive

if TYPE_CHECKING:
    from ._trace import Trace


class DeviceInfo(NamedTuple):
    """What a device is and can do. `problem` says why one that is not `available` is not."""

    name: str
    description: str
    driver: str
    problem: str
    isa: str
    threads: int
    compute_units: int
    memory_bytes: int
    max_buffer_bytes: int
    max_local_bytes: int
    max_group_size: int
    available: bool
    runs_kernels: bool
    is_gpu: bool
    has_float64: bool
    is_auto: bool
    max_launch_local_bytes: int = 0
    compute_capability: int = 0


class Pools(NamedTuple):
    """The memory that Ferry has from a device's driver: in use, or idle until it is wanted again.

    The limits are on what may lie idle. The counts are of all that the driver was ever asked for.
    """

    device_used_bytes: int
    device_idle_bytes: int
    device_limit_bytes: int
    device_allocations: int
    pinned_used_bytes: int
    pinned_idle_bytes: int
    pinned_limit_bytes: int
    pinned_allocations: int
    queues_created: int


class Instructions(NamedTuple):
    """Whether kernels use a family of NVIDIA's instructions, or else why they do not."""

    name: str
    problem: str
    native: bool
    failed: bool


def _check_name(name: object) -> None:
    if not (name is None or isinstance(name, str)):
        raise TypeError(f"device: {name!r} is neither a name nor a ferry.Device")


class Device(Resource):
    """An open device: "auto", "cpu", "opencl[:N]" or "cuda[:N]".

    Wherever a `device` is taken, its name will do. This class is for the options below. The
    default is $FERRY_DEVICE, else "auto". A device that is not there raises `UnavailableError`.

    Args:
        threads: host threads for one call. Default: all in the affinity mask.
        isa: one of `instruction_sets()`. Default: $FERRY_ISA, else the best.
        max_buffer_bytes, max_local_bytes, max_group_size: ceilings below the device's own.
        without_float64: keeps double precision out of kernels.
        trace: records the device's work.
    """

    info: DeviceInfo

    def __init__(
        self,
        name: str | None = None,
        *,
        threads: int | None = None,
        isa: str | None = None,
        max_buffer_bytes: int | None = None,
        max_local_bytes: int | None = None,
        max_group_size: int | None = None,
        without_float64: bool = False,
        trace: Trace | None = None,
    ) -> None:
        _check_name(name)
        options: dict[str, Any] = {
            "threads": positive("threads", threads),
            "isa": isa,
            "max_buffer_bytes": max_buffer_bytes,
            "max_local_bytes": max_local_bytes,
            "max_group_size": max_group_size,
            "without_float64": without_float64,
        }
        self._adopt(_native.device_create(name, options, None if trace is None else trace._lend()))
        self._options = options

    def _adopt(self, handle: object) -> Device:
        self._handle = handle
        self.info = DeviceInfo(**_native.device_info(handle))
        self._options = {"threads": self.info.threads, "isa": self.info.isa}
        return self

    @staticmethod
    def _of(handle: object) -> Device:
        return object.__new__(Device)._adopt(handle)

    @property
    def name(self) -> str:
        """Its full name, such as "cuda:0"."""
        return "auto" if self.info.is_auto else self.info.name

    @property
    def native(self) -> int:
        """The address of its cl_context or CUcontext; 0 on "cpu"."""
        return _native.device_native(self._handle)

    @property
    def pools(self) -> Pools:
        """The state of its pools, which all who have opened the device share."""
        return Pools(**_native.device_pools(self._handle))

    def limit_pools(self, device_bytes: int | None = None, pinned_bytes: int | None = None) -> None:
        """Set the most that may lie idle in each pool. None leaves a limit as it is."""
        now = self.pools
        device_bytes = now.device_limit_bytes if device_bytes is None else device_bytes
        pinned_bytes = now.pinned_limit_bytes if pinned_bytes is None else pinned_bytes
        limits = integer("device_bytes", device_bytes), integer("pinned_bytes", pinned_bytes)
        _native.device_limit_pools(self._handle, *limits)

    def trim_pools(self) -> None:
        """Give idle memory back to the driver, for other libraries to use."""
        _native.device_trim_pools(self._handle)

    def instructions(self) -> list[Instructions]:
        """The verdict of each family's self-test, which runs now if it has not yet."""
        families = entries(partial(_native.device_instructions, self._handle))
        return [Instructions(**family) for family in families]

    def __repr__(self) -> str:
        return f"ferry.Device({self.name!r}, threads={self.info.threads})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens a device of the same name and options, without the trace."""
        return partial(Device, **self._options), (self.name,)


DeviceLike = Device | str | None

# The library keeps open the devices that were asked for by name. Its answers are remembered here,
# since to ask again would add a tenth to a tiny call.
_shared: dict[tuple[object, ...], Device] = {}
os.register_at_fork(after_in_child=_shared.clear)


def open_device(device: DeviceLike, threads: int | None = None) -> Device:
    """The device that a call's `device` and `threads` ask for."""
    if isinstance(device, Device):
        if threads is not None and threads != device.info.threads:
            raise ValueError(f"threads is {threads}, but the device was opened with its own number")
        return device
    key = (os.environ.get("FERRY_DEVICE") if device is None else device, threads)
    found = _shared.get(key)
    if found is None or found._handle is None:
        _check_name(device)
        found = Device._of(_native.device_share(device, positive("threads", threads) or 0))
        found._options = {"threads": threads}
        _shared[key] = found
    return found


def devices() -> list[DeviceInfo]:
    """This machine's devices, "cpu" first. A back end without one has an entry that says why."""
    return [DeviceInfo(**entry) for entry in entries(_native.device_list)]


def instruction_sets() -> list[str]:
    """Those that this processor runs, from the plainest to the best."""
    return [str(name) for name in takewhile(bool, map(_native.isa_list, count()))]
