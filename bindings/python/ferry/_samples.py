"""Radio samples as NumPy holds them. It has no complex integers, so [..., 2] stands for those."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ._array import Array, converted, view_of

if TYPE_CHECKING:
    from ._array import AnyArray

CF32 = np.dtype(np.complex64)
# The type of I and of Q in each format, or of a real sample.
PARTS: dict[str, np.dtype[Any]] = {
    "cf32": np.dtype("f4"),
    "ci16": np.dtype("i2"),
    "ci8": np.dtype("i1"),
    "cu8": np.dtype("u1"),
    "rf32": np.dtype("f4"),
    "ri16": np.dtype("i2"),
    "ri8": np.dtype("i1"),
    "ru8": np.dtype("u1"),
}
# As ferry_type numbers them.
OUTPUT_FORMATS = {"cf32": 11, "ci16": 12, "ci8": 13}
FORMATS = {**OUTPUT_FORMATS, "cu8": 14, "rf32": 9, "ri16": 6, "ri8": 5, "ru8": 1}


def is_real(format: str) -> bool:
    return format.startswith("r")


def layout(format: str) -> tuple[np.dtype[Any], tuple[int, ...]]:
    """The type of an array in this format, and the axes that each of its values takes."""
    if format == "cf32":
        return CF32, ()
    return PARTS[format], () if is_real(format) else (2,)


def _is_part(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "f" or dtype.newbyteorder("=") in PARTS.values()


def _as_real(samples: AnyArray, format: str) -> AnyArray:
    if samples.ndim == 1 and _is_part(samples.dtype):
        return samples
    if samples.shape == (0,):
        return np.empty(0, PARTS[format])
    raise TypeError(
        f"samples: {samples.dtype}{list(samples.shape)} is not [n] of int16, int8, uint8 or "
        f"floats, which the real format {format} needs"
    )


def as_samples(value: Any, format: str) -> AnyArray:
    """Complex numbers with one axis, [n, 2] of I and Q, or for a real format [n]. No copy."""
    samples = view_of(value)
    if is_real(format):
        return _as_real(samples, format)
    dtype, shape = samples.dtype, samples.shape
    if dtype.kind == "c":
        if len(shape) != 1:
            raise ValueError(f"samples: there are {len(shape)} axes; there must be one")
        return samples
    if _is_part(dtype) and shape[1:] == (2,):
        return samples
    if shape == (0,):
        return np.empty(0, CF32)
    is_flat = len(shape) == 1 and format != "cf32" and dtype.newbyteorder("=") == PARTS[format]
    if is_flat:
        if shape[0] % 2:
            raise ValueError(f"samples: {shape[0]} values of I and Q end in half a sample")
        return samples.reshape(-1, 2)
    raise TypeError(
        f"samples: {dtype}{list(shape)} is neither complex nor [n, 2] of int16, int8, uint8 or "
        "floats; use reshape(-1, 2) on interleaved I and Q, and for a real signal "
        'format="rf32" or astype(complex)'
    )


def is_readable(samples: AnyArray) -> bool:
    """Whether the library can read what `as_samples` gave where it lies."""
    dtype = samples.dtype
    if dtype != CF32 and dtype not in PARTS.values():
        return False
    if samples.ndim == 2 and samples.strides[1] != dtype.itemsize:
        return False
    if not isinstance(samples, Array):
        return samples.flags.aligned
    firsts = samples[:, 0] if samples.ndim == 2 else samples  # a kernel loads I and Q at once
    return firsts._is_aligned(dtype.itemsize * samples.ndim)


def readable(samples: AnyArray) -> AnyArray:
    """Those samples themselves if it can, and otherwise a copy that it can."""
    if is_readable(samples):
        return samples
    dtype = samples.dtype
    wanted = {"c": CF32, "f": PARTS["cf32"]}.get(dtype.kind, dtype.newbyteorder("="))
    if isinstance(samples, Array):
        return converted(samples, wanted)
    return np.array(samples, wanted, order="C")


def check_out(out: AnyArray, format: str, axes: int) -> None:
    """Fails unless `out` holds values of an output format, along that many axes."""
    dtype, pair = layout(format)
    if out.dtype != dtype:
        raise ValueError(f"out: the type is {out.dtype}; for {format} it must be {dtype}")
    if out.ndim != axes + len(pair) or out.shape[axes:] != pair:
        ending = ", the last of length 2" if pair else ""
        raise ValueError(
            f"out: the shape is {list(out.shape)}; it must have {axes + len(pair)} axes{ending}"
        )
    if pair and out.size and out.strides[-1] != dtype.itemsize:
        raise ValueError("out: I and Q must lie side by side")
