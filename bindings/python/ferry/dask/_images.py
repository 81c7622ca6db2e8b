"""Reading image files on a worker, with the decoders of `ferry tiles`.

NumPy reads its own files, and Pillow the formats that the program does not.
"""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .._memory import DTYPES
from ._files import PathLike

try:
    from .._decoders import decode, formats
except ImportError:  # the package was built without the program
    formats = ""

if TYPE_CHECKING:
    from numpy.typing import NDArray

SUFFIXES = {
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".stk", ".webp", ".bmp"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".pam", ".npy"),
}
PASSED_OVER = {".avif", ".gif", ".heic", ".jxl", ".npz"}

_SIGNATURE = re.compile(
    rb"(?P<NPY>\x93NUMPY)|(?P<PNG>\x89PNG)|(?P<JPEG>\xff\xd8)|(?P<TIFF>II|MM)"
    rb"|(?P<WEBP>RIFF....WEBP)|(?P<BMP>BM)|(?P<PNM>P[1-7])",
    re.DOTALL,
)


def _files_below(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir(), key=os.fsencode):
        if entry.name.startswith("."):
            continue
        if entry.is_dir() and not entry.is_symlink():
            yield from _files_below(entry)
        elif entry.is_file() or not entry.exists():  # a broken link fails when it is read
            yield entry


def list_images(path: PathLike) -> list[PathLike]:
    """A file itself; or a folder's images and those of its subfolders, in byte order of names."""
    if not os.path.isdir(path):
        return [path]
    files = list(_files_below(Path(path)))
    images: list[PathLike] = [file for file in files if file.suffix.lower() in SUFFIXES]
    if not images:
        raise ValueError(f"{path}: this folder has no image files")
    if others := sum(file.suffix.lower() in PASSED_OVER for file in files):
        warnings.warn(f"{path}: passed over {others} images in other formats", stacklevel=2)
    return images


def read_images(path: PathLike, channels: int | None = None) -> list[NDArray[Any]]:
    """Each image or batch in a file, upright, and of a type that can be searched.

    The file's first bytes decide its format. Alpha is left out, unless it makes up the `channels`
    that are wanted.
    """
    with open(path, "rb") as file:
        signature = _SIGNATURE.match(file.read(12))
    kind = signature.lastgroup if signature else None
    if kind in formats.split():
        return [_searchable(image) for image in _decode(path, channels)]
    if kind not in (None, "NPY"):
        warnings.warn(
            f"this build of ferry lacks {kind}, so Pillow reads it, which may narrow 16-bit colour "
            "and miss the images of a stack",
            stacklevel=1,
        )
    try:
        arrays = [np.load(path)] if kind == "NPY" else _read_with_pillow(path)
        return [_searchable(array) for array in arrays]
    except (OSError, ValueError, EOFError, SyntaxError) as error:
        raise ValueError(f"{path}: {error}; save it another way, or give `read`") from None


def _decode(path: PathLike, channels: int | None) -> Iterator[NDArray[Any]]:
    for pixels, type_number, shape, has_alpha in decode(os.fsencode(path), Path(path).read_bytes()):
        image = np.frombuffer(pixels, DTYPES[type_number]).reshape(shape)
        is_surplus = shape[3] != channels and (has_alpha or (shape[3], channels) == (4, 3))
        yield image[..., :-1] if is_surplus else image


def _read_with_pillow(path: PathLike) -> Iterator[NDArray[Any]]:
    from PIL import Image, ImageOps, ImageSequence

    with Image.open(path) as file:
        for page in ImageSequence.Iterator(file) if file.format in ("TIFF", "WEBP") else [file]:
            image = ImageOps.exif_transpose(page) or page
            if image.mode in ("1", "LA"):
                image = image.convert("L")
            elif image.mode not in ("L", "F") and not image.mode.startswith("I"):
                image = image.convert("RGBA").convert("RGB")
            yield np.atleast_3d(np.asarray(image))[None]


def _searchable(array: NDArray[Any]) -> NDArray[Any]:
    """The narrowest type that the library searches and that holds the samples."""
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind not in "buif":
        raise ValueError(f"its samples are {array.dtype}, not real numbers")
    if kind in "bu" and size <= 2:
        return array.astype(f"u{size}", copy=False)
    is_narrow = size <= (4 if kind == "f" else 2)
    return array.astype(np.float32 if is_narrow else np.float64, copy=False)
