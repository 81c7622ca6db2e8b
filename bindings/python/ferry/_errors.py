"""The exception for each of the library's statuses."""

from __future__ import annotations


class Error(RuntimeError):
    """A failure in Ferry other than a bad argument, a timeout or a lack of memory."""


class UnavailableError(Error, ValueError):
    """The named device or instruction set is not there."""


class UnsupportedError(Error, ValueError):
    """A valid request that this device or data does not allow."""


class CompileError(Error):
    """A kernel did not compile. The message holds the log, with the source's line numbers."""


class DeviceError(Error):
    """The driver failed. The object can only be closed."""


class CancelledError(Error):
    """A call was stopped by `cancel`, or by a progress callback that returned False."""


_BY_STATUS: dict[int, type[Exception]] = {
    1: TimeoutError,
    2: EOFError,
    3: CancelledError,
    -1: ValueError,
    -2: MemoryError,
    -3: ValueError,
    -4: UnsupportedError,
    -5: UnavailableError,
    -6: CompileError,
    -7: DeviceError,
}


def for_status(status: int) -> type[Exception]:
    return _BY_STATUS.get(status, Error)
