"""NumPy's `astype` for an array on a device, so that jobs take there all that they take here."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._array import Array, empty
from ._memory import PerThread
from ._program import Program
from ._queue import Queue

# An item converts one part: a real number, or half of a complex one.
KERNEL = """
typedef struct layout {
    i64 offset, shape[RANK], strides[RANK];
} layout;

DEVICE BITS load(GLOBAL const u8 *at)
{
    if (IS_PLAIN)
        return *(GLOBAL const BITS *)at;
    BITS bits = 0;
    for (int i = 0; i < sizeof(BITS); i++)
        bits |= (BITS)at[IS_SWAPPED ? sizeof(BITS) - 1 - i : i] << 8 * i;
    return bits;
}

DEVICE TARGET decode(BITS bits)
{
#if IS_HALF
    u32 exponent = bits >> 10 & 31;
    u32 fraction = bits & 1023;
    float size = exponent == 0 ? fraction * 0x1p-24f
                               : float_of_bits((exponent == 31 ? 255 : exponent + 112) << 23 |
                                               fraction << 13);
    return bits >> 15 ? -size : size;
#else
    union {
        BITS bits;
        SOURCE value;
    } same = {bits};
    return same.value;
#endif
}

KERNEL void convert(GLOBAL const u8 *source, layout from, GLOBAL TARGET *target, i64 count)
{
    i64 index = global_id(0);
    if (index >= count)
        return;
    int part = index % TARGET_PARTS;
    i64 rest = index / TARGET_PARTS;
    i64 at = from.offset + part * sizeof(BITS);
    UNROLL
    for (int axis = RANK - 1; axis > 0; axis--) {
        at += rest % from.shape[axis] * from.strides[axis];
        rest /= from.shape[axis];
    }
    target[index] = part < SOURCE_PARTS ? decode(load(source + at + rest * from.strides[0])) : 0;
}
"""

_queues = PerThread(Queue)  # the host does not wait for a conversion, so these outlast the call


def _parts(dtype: np.dtype[Any]) -> tuple[int, int, str]:
    """How many an element has, their bits, and the dialect's name for their type."""
    count = 2 if dtype.kind == "c" else 1
    bits = 8 * dtype.itemsize // count
    if dtype.kind not in "biufc" or bits > 64:
        raise TypeError(f"the array's type is {dtype}, which Ferry cannot convert on a device")
    if dtype.kind in "fc":
        return count, bits, "double" if bits == 64 else "float"
    return count, bits, f"{'i' if dtype.kind == 'i' else 'u'}{bits}"


def convert(array: Array, dtype: np.dtype[Any]) -> Array:
    """A row-major copy, which whatever uses it waits for."""
    source_parts, bits, source_type = _parts(array.dtype)
    target_parts, _, target_type = _parts(dtype)
    target = empty(array.shape, dtype, array.device)
    shape, strides = array.shape or (1,), array.strides or (0,)
    defines = {
        "RANK": len(shape),
        "BITS": f"u{bits}",
        "SOURCE": source_type,
        "SOURCE_PARTS": source_parts,
        "TARGET": target_type,
        "TARGET_PARTS": target_parts,
        "IS_HALF": int(array.dtype.char == "e"),
        "IS_SWAPPED": int(not array.dtype.isnative),
        "IS_PLAIN": int(array.dtype.isnative and array._is_aligned()),
    }
    program = Program(KERNEL, defines=defines, device=array.device)
    whole = Array(array._memory, np.dtype(np.uint8), (0,), (1,))
    layout = np.void(np.array([array._offset, *shape, *strides], np.int64).tobytes())
    count = target.size * target_parts
    program.launch(
        "convert",
        *(whole, layout, target, np.int64(count)),
        items=count,
        group_size=min(256, program.max_group_size("convert")),
        queue=_queues.on(array.device),
    )
    return target
