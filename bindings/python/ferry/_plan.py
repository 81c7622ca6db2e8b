"""Profiles and plans: whether a GPU pays for a workload."""

from __future__ import annotations

import os
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _native
from ._base import Progress, entries, one_of, positive
from ._workload import JOBS, Workload, encode

if TYPE_CHECKING:
    from typing_extensions import Unpack


class DeviceProfile(NamedTuple):
    """One device's measurements. Rates are in bytes a second, and overlaps from 0 to 1."""

    name: str
    description: str
    driver: str
    problem: str
    """Why it could not be measured; empty if it was."""
    is_gpu: bool
    start_seconds: float
    launch_seconds: float
    copy_seconds: float
    pin_rate: float
    pinned_upload_rate: float
    pinned_download_rate: float
    pageable_upload_rate: float
    pageable_download_rate: float
    host_copy_rate: float
    copy_overlap: float
    compute_overlap: float
    costs: dict[str, float]
    """The seconds of each unit of each job's work."""


class Profile:
    """The measurements of one machine's devices. `Profile(text)` reads one that was saved."""

    def __init__(self, text: str) -> None:
        self._handle = _native.profile_parse(text)

    @staticmethod
    def measure(
        job: str | None = None,
        *,
        fresh: bool = False,
        progress: Progress | None = None,
        device: str | None = None,
        threads: int | None = None,
    ) -> Profile:
        """Measure what the disk cache lacks, which takes seconds. "auto" then uses the results.

        Args:
            job: only "tiles", "channelizer", "tuner" or "cells".
            fresh: measure again what is in the cache.
            device: only "cpu" and this one. Default: $FERRY_DEVICE, else all.
        """
        options = {
            "job": None if job is None else one_of("job", job, JOBS),
            "fresh": fresh,
            "device": os.environ.get("FERRY_DEVICE") if device is None else device,
        }
        self = object.__new__(Profile)
        self._handle = _native.profile_measure(options, positive("threads", threads) or 0, progress)
        return self

    @property
    def text(self) -> str:
        """As `ferry profile -o FILE` saves it."""
        return _native.profile_text(self._handle)

    @property
    def devices(self) -> list[DeviceProfile]:
        """The first is "cpu"."""
        found = enumerate(entries(partial(_native.profile_device, self._handle)))
        cost = partial(_native.profile_cost, self._handle)
        return [DeviceProfile(**link, costs=dict(entries(partial(cost, i)))) for i, link in found]

    def __reduce__(self) -> tuple[Any, ...]:
        return Profile, (self.text,)


class Estimate(NamedTuple):
    """A workload on one device. For a live stream, a call is one second of it."""

    device: str
    verdict: str
    runs: bool
    """If not, the verdict says why and the numbers are 0."""
    wins: bool
    bottleneck: str
    compile_seconds: float
    """Once on a machine, as kernels are cached; not in the total."""
    start_seconds: float
    setup_seconds: float
    host_seconds: float
    upload_seconds: float
    compute_seconds: float
    download_seconds: float
    call_seconds: float
    """The four steps above, overlapped."""
    total_seconds: float
    break_even: int
    """The fewest calls, or for a channelizer samples, with which it beats "cpu"; 0 if never."""
    slot_bytes: int
    slots: int
    max_rate: float
    latency: float
    holds_rate: bool


class Plan(NamedTuple):
    """The winner, the reason in one sentence, and an estimate for each device by its name."""

    winner: str
    verdict: str
    estimates: dict[str, Estimate]

    def __str__(self) -> str:
        return self.verdict


class Choice(NamedTuple):
    """Where an object runs, and why. The slots are 0 where they were left to the job."""

    device: str
    reason: str
    slot_bytes: int
    slots: int


def plan(
    job: str,
    *,
    profile: Profile | None = None,
    started: bool = False,
    device: str | None = None,
    threads: int | None = None,
    **workload: Unpack[Workload],
) -> Plan:
    """Say which device would run a workload soonest, and from what reuse a GPU pays.

        ferry.plan("tiles", images=20_000, height=32, width=32, query_height=10, query_width=10)
        ferry.plan("channelizer", channels=64, dtype="ci16", rate=50e6)
        ferry.plan("cells", cells=1_000_000, queries=1_000_000, calls=5)

    Args:
        profile: of any machine. Default: `Profile.measure(job, device=device, threads=threads)`.
        started: the devices have run such jobs already, so starting costs nothing.
        workload: the fields of a `Workload`.
    """
    one_of("job", job, JOBS)
    if profile is None:
        profile = Profile.measure(job, device=device, threads=threads)
    elif not isinstance(profile, Profile):
        raise TypeError("profile: give a ferry.Profile, such as Profile(path.read_text())")
    elif device is not None or threads is not None:
        raise ValueError("a profile already has its `device` and `threads`")
    verdict, rows = _native.plan_create(profile._handle, encode(job, workload), started)
    estimates = {row["device"]: Estimate(**row, bottleneck=slowest) for row, slowest in rows}
    return Plan(next(name for name, each in estimates.items() if each.wins), verdict, estimates)
