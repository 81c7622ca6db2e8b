"""Reading image files on a worker, to the same pixels as `ferry tiles` reads.

Pillow decodes them. Left to itself it would narrow 16-bit colour to 8 bits, rescale deep PNM
files, and give only the first image of an ImageJ stack, so those get extra care. What it cannot
read whole is refused.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .._image_set import MOST_CHANNELS
from ._files import PathLike

if TYPE_CHECKING:
    from numpy.typing import NDArray

SUFFIXES = {
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".stk", ".webp", ".bmp"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".pam", ".npy"),
}

# TIFF's tags
BITS, COMPRESSION, DESCRIPTION, OFFSETS, PLANAR, SAMPLE_FORMAT = 258, 259, 270, 273, 284, 339

_GAP = rb"(?:\s|#[^\n\r]*)+"
_BINARY_PNM = re.compile(rb"\s*P([56])" + (_GAP + rb"(\d+)") * 3 + rb"\s")


def list_images(path: PathLike) -> list[PathLike]:
    """A file itself; or a folder's images and those of its subfolders, in byte order of names."""
    if not os.path.isdir(path):
        return [path]
    found: list[PathLike] = []
    for entry in sorted(Path(path).iterdir(), key=os.fsencode):
        is_wanted = not entry.is_symlink() if entry.is_dir() else entry.suffix.lower() in SUFFIXES
        if is_wanted and not entry.name.startswith("."):
            found += list_images(entry)
    return found


def read_images(path: PathLike, channels: int | None = None) -> list[NDArray[Any]]:
    """Each image or batch in a file, upright, without alpha, and of a type that can be searched.

    The file's first bytes decide its format. `channels` tells an .npy array of [H, W, C] from one
    of [N, H, W].
    """
    with open(path, "rb") as file:
        start = file.read(1024)
    try:
        if start.startswith(b"\x93NUMPY"):
            arrays = [_as_images(np.load(path), channels)]
        elif _BINARY_PNM.match(start):
            arrays = list(_read_pnm(Path(path).read_bytes()))
        else:
            arrays = list(_read_pages(path))
        return [_searchable(array) for array in arrays]
    except (OSError, ValueError, EOFError, SyntaxError) as error:
        raise ValueError(f"{path}: {error}; save it another way, or give `read`") from None


def _searchable(array: NDArray[Any]) -> NDArray[Any]:
    """The narrowest type that the library searches and that holds the samples."""
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind not in "buif":
        raise ValueError(f"its samples are {array.dtype}, not real numbers")
    if kind in "bu" and size <= 2:
        return array.astype(f"u{size}", copy=False)
    is_narrow = size <= (4 if kind == "f" else 2)
    return array.astype(np.float32 if is_narrow else np.float64, copy=False)


def _as_images(array: NDArray[Any], channels: int | None) -> NDArray[Any]:
    if array.ndim != 3:
        return array
    is_one = array.shape[2] <= MOST_CHANNELS or array.shape[2] == channels
    return array[None] if is_one else array[..., None]


def _read_pnm(contents: bytes) -> Iterator[NDArray[Any]]:
    at = 0
    while header := _BINARY_PNM.match(contents, at):
        kind, width, height, brightest = map(int, header.groups())
        shape = (1, height, width, 1 if kind == 5 else 3)
        dtype = ">u2" if brightest > 255 else "u1"
        image = np.frombuffer(contents, dtype, height * width * shape[3], header.end())
        at = header.end() + image.nbytes
        if brightest == 0 or image.max(initial=0) > brightest:
            raise ValueError("a sample is above the header's maximum")
        if brightest < 255:
            image = ((image.astype(int) * 255 + brightest // 2) // brightest).astype(np.uint8)
        yield image.reshape(shape)
    if contents[at:].strip():
        raise ValueError("its last image is followed by something else")


def _read_pages(path: PathLike) -> Iterator[NDArray[Any]]:
    from PIL import Image

    with Image.open(path) as file:
        count = getattr(file, "n_frames", 1) if file.format in ("TIFF", "WEBP") else 1
        for index in range(count):
            file.seek(index)
            page = _read_deep_colour(path, index) if _is_deep_colour(file) else _read_page(file)
            yield page.reshape(1, *page.shape[:2], -1)
        if file.format == "TIFF" and count == 1:
            yield from _read_rest_of_stack(path, file, page)


def _upright(page: Any) -> Any:
    from PIL import ImageOps

    return ImageOps.exif_transpose(page) or page


def _read_page(page: Any) -> NDArray[Any]:
    image = _upright(page)
    if image.mode in ("1", "LA"):
        return np.asarray(image.convert("L"))
    if image.mode not in ("L", "F") and not image.mode.startswith("I"):
        colours = np.asarray(image.convert("RGBA" if image.mode != "LAB" else "RGB"))[..., :3]
        palette = np.reshape(image.getpalette() or [0, 0, 1], (-1, 3))
        is_grey = page.format == "BMP" and (palette == palette[:, :1]).all()
        return colours[..., 0] if is_grey else colours
    pixels = np.asarray(image)
    if page.format == "TIFF" and image.mode in ("L", "I") and _bits(page) >= 8:
        kind = "i" if page.tag_v2.get(SAMPLE_FORMAT, (1,))[0] == 2 else "u"
        return pixels.astype(f"{kind}{-(-_bits(page) // 8)}")
    return pixels.astype(np.uint16) if image.mode == "I" else pixels


def _bits(page: Any) -> int:
    return int(page.tag_v2.get(BITS, (1,))[0])


def _raw_mode(arguments: Any) -> str:
    return str(arguments if isinstance(arguments, str) else arguments[0])


def _is_deep_colour(page: Any) -> bool:
    if page.format == "TIFF":
        return _bits(page) == 16 and page.mode in ("RGB", "RGBA")
    return page.format == "PNG" and page.mode[:3] == "RGB" and ";16" in _raw_mode(page.tile[0][3])


def _decode_as(path: PathLike, index: int, raw_mode: str) -> NDArray[np.uint16]:
    """Decodes a page as if its samples were stored in another way."""
    from PIL import Image

    with Image.open(path) as file:
        file.seek(index)
        page: Any = file
        for at, tile in enumerate(page.tile):
            arguments = raw_mode if isinstance(tile[3], str) else (raw_mode, *tile[3][1:])
            page.tile[at] = tile._replace(args=arguments)
        return np.asarray(_upright(page), np.uint16)


def _read_deep_colour(path: PathLike, index: int) -> NDArray[np.uint16]:
    """Pillow keeps the high byte of each sample. Told the other byte order, it keeps the low."""
    from PIL import Image

    with Image.open(path) as file:
        file.seek(index)
        page: Any = file
        if page.format == "TIFF" and page.tag_v2.get(PLANAR, 1) != 1:
            raise ValueError("Pillow cannot read 16-bit colour that is stored a plane at a time")
        bands, order = _raw_mode(page.tile[0][3]).split(";16")
    if bands == "LA":
        both = _decode_as(path, index, "RGBA")
        return (both[..., 0] << 8 | both[..., 1]).astype(np.uint16, copy=False)
    is_big = order == "B" or (order == "N" and sys.byteorder == "big")
    high, low = (_decode_as(path, index, f"{bands};16{end}") for end in ("BL" if is_big else "LB"))
    return (high << 8 | low)[..., :3].astype(np.uint16, copy=False)


def _read_rest_of_stack(path: PathLike, file: Any, first: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """ImageJ gives a large stack one directory, and stores the other images after the first."""
    claim = re.match(r"ImageJ=.*?\bimages=(\d+)", str(file.tag_v2.get(DESCRIPTION, "")), re.S)
    if not claim or int(claim[1]) <= 1:
        return
    if file.tag_v2.get(COMPRESSION, 1) != 1 or file.mode == "P":
        raise ValueError(f"it claims {claim[1]} images, of which Pillow reads only the first")
    dtype = first.dtype.newbyteorder("<" if file.tag_v2.prefix == b"II" else ">")
    offset = file.tag_v2[OFFSETS][0] + first.nbytes
    rest = np.fromfile(path, dtype, (int(claim[1]) - 1) * first.size, offset=offset)
    if rest.size < (int(claim[1]) - 1) * first.size:
        raise ValueError(f"it claims {claim[1]} images, but ends before them")
    yield rest.reshape(-1, *first.shape[:2], first.size // (first.shape[0] * first.shape[1]))
