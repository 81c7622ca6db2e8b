"""Traces: when each copy and kernel ran, by the device's own clock."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from . import _native
from ._base import Resource, entries, positive

LANES = ("upload", "compute", "download", "stall")


class Span(NamedTuple):
    """One copy, kernel or wait. `start` is in seconds since the trace was created."""

    device: str
    name: str
    lane: str
    start: float
    seconds: float
    bytes: int


class TraceCounters(NamedTuple):
    """Totals over a trace. A lane's seconds are those in which it holds any span."""

    spans: int
    dropped_spans: int
    upload_bytes: int
    download_bytes: int
    elapsed_seconds: float
    upload_seconds: float
    compute_seconds: float
    download_seconds: float
    overlap_seconds: float
    """In which at least two of those three lanes are busy."""
    idle_seconds: float
    stalls: int
    stall_seconds: float


class Trace(Resource):
    """Records the work of each `Device(..., trace=trace)`, up to `max_spans` (a million)."""

    def __init__(self, max_spans: int | None = None) -> None:
        self._handle = _native.trace_create(positive("max_spans", max_spans) or 0)

    def _lend(self) -> object:
        if self.closed:
            raise ValueError("trace: it is closed")
        return self._handle

    @property
    def spans(self) -> list[Span]:
        """The work that is complete, in the order in which it became known."""
        found = entries(partial(_native.trace_span, self._handle))
        return [Span(lane=LANES[span.pop("lane")], **span) for span in found]

    @property
    def counters(self) -> TraceCounters:
        """Bytes moved, overlap and stalls."""
        return TraceCounters(**_native.trace_counters(self._handle))

    def json(self) -> str:
        """In Chrome's trace format. Save it, and open it in Perfetto."""
        return _native.trace_json(self._handle)
