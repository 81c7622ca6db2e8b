"""Reading recordings on a worker."""

from __future__ import annotations

import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base import one_of
from .._samples import PARTS, layout

if TYPE_CHECKING:
    from numpy.typing import NDArray

PathLike = str | os.PathLike[str]

FORMAT_OF_EXTENSION = {
    **{f".{name}": name for name in PARTS},
    ".cfile": "cf32",
    ".cs16": "ci16",
    ".cs8": "ci8",
}


class RawRecording:
    """A file of little-endian samples, which Dask slices like an array."""

    def __init__(self, path: PathLike, format: str | None) -> None:
        self.path = Path(path).absolute()
        format = format or FORMAT_OF_EXTENSION.get(self.path.suffix.lower())
        if format is None:
            raise ValueError(f"{path}: its extension names no raw format; give `format`")
        one_of("format", format, PARTS)
        dtype, pair = layout(format)
        count, rest = divmod(self.path.stat().st_size, dtype.itemsize * (2 if pair else 1))
        if rest:
            warnings.warn(f"{path}: it ends in part of a sample, which is left out", stacklevel=3)
        self.format = format
        self.dtype = dtype.newbyteorder("<")
        self.shape = (count, *pair)
        self.ndim = len(self.shape)

    def __getitem__(self, key: Any) -> NDArray[Any]:
        if self.shape[0] == 0:
            return np.empty(self.shape, self.dtype)[key]
        return np.asarray(np.memmap(self.path, self.dtype, "r", shape=self.shape)[key])
