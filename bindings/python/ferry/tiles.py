"""Tile search: slide a query over images, and score every window where it fits.

The metrics are "sad", "ssd" and "ssd-normed", whose lowest score is the best, and "ccorr",
"ccorr-normed", "ccoeff" and "ncc", whose highest is. To search the same images many times, or with
many queries at once, use an `ImageSet`.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ._array import accept, device_for
from ._base import Progress, one_of
from ._device import DeviceLike
from ._image_set import ImageSet, accept_query, describe_images, is_list_of_arrays
from ._memory import Shape
from ._queue import Queue
from ._tile_matches import ResidentMatches, Search, metric_of, plain_search, scoring
from ._workload import JOBS

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ._array import AnyArray
    from ._image_set import Query
    from ._tile_matches import Matches

__all__ = [
    "TM_CCOEFF",
    "TM_CCOEFF_NORMED",
    "TM_CCORR",
    "TM_CCORR_NORMED",
    "TM_SQDIFF",
    "TM_SQDIFF_NORMED",
    "ImageSet",
    "ResidentMatches",
    "match_template",
    "scores",
    "scores_pairs",
    "search",
    "search_pairs",
]

TM_SQDIFF, TM_SQDIFF_NORMED, TM_CCORR, TM_CCORR_NORMED, TM_CCOEFF, TM_CCOEFF_NORMED = range(6)
_OPENCV_METRICS = dict(enumerate(["ssd", "ssd-normed", "ccorr", "ccorr-normed", "ccoeff", "ncc"]))


def _as_library_has(images: AnyArray, query: AnyArray) -> AnyArray:
    """The query's axes tell a batch of grey images from one image with channels."""
    extra = images.ndim - query.ndim
    if query.ndim not in (2, 3):
        raise ValueError(f"query: the shape must be [h, w] or [h, w, C], not {list(query.shape)}")
    if extra not in (0, 1):
        raise ValueError(
            f"images: there are {images.ndim} axes; with this query one image has {query.ndim}, "
            f"and a batch {query.ndim + 1}"
        )
    return images[..., None] if extra and query.ndim == 2 else images


def _set_for(
    images: Any,
    query: Any,
    mask: Any,
    metric: str,
    maps: bool,
    device: DeviceLike,
    threads: int | None,
) -> tuple[ImageSet, Query, Shape]:
    """A set that borrows the images for one call, the query, and the batch axis if there is one."""
    is_list = type(images) is not np.ndarray and is_list_of_arrays(images)
    arrays = [accept(each, "images") for each in images] if is_list else [accept(images, "images")]
    pixels, mask = accept_query(query, mask, arrays[0].dtype if arrays else None)
    parts = [_as_library_has(array, pixels) for array in arrays]
    held = _borrow(parts, pixels.shape, metric, maps, device, threads)
    return held, (pixels, mask), (len(held),) if is_list or parts[0].ndim == 4 else ()


def _borrow(
    parts: list[AnyArray],
    query: Shape,
    metric: str,
    maps: bool,
    device: DeviceLike,
    threads: int | None,
) -> ImageSet:
    opened = device_for(device, threads, *parts)
    hint = None
    if opened.info.is_auto:
        hint = describe_images(parts)
        hint.update(job=JOBS["tiles"], metric=metric_of(metric), maps=maps, borrowed=True)
        hint["query_height"], hint["query_width"] = query[:2]
    held = object.__new__(ImageSet)._open(opened, hint)
    for part in parts:
        held._take(part, copy=False)
    return held


def scores(
    images: Any,
    query: Any,
    metric: str = "sad",
    mask: Any = None,
    *,
    out: Any = None,
    resident: bool = False,
    method: str = "auto",
    progress: Progress | None = None,
    queue: Queue | None = None,
    device: DeviceLike = None,
    threads: int | None = None,
) -> Any:
    """Score every window: the map [N, H-h+1, W-w+1], without the N for one image.

    "sad" and "ssd" of integers are exact, as uint32 or uint64. Other maps are float32, or float64
    for float64 pixels.

    Args:
        images: one image, with as many axes as the query; a batch, with one more; or a list of
            images. They are uint8, uint16, float32 or float64, with any strides, anywhere.
        query: [h, w] or [h, w, C], of the images' type.
        mask: [h, w] or [h, w, C]; bool or uint8 for a binary one, floats for weights.
        out: the array to write the map to, in host memory or on the device.
        resident: leave the map on the device, as a `ferry.Array`.
        method: "auto", "direct" (no pruning and no FFT) or "fft".
        queue: put the work on this queue and return at once. The images must be on its device,
            and the map stays there.
    """
    held, accepted, batch = _set_for(images, query, mask, metric, True, device, threads)
    options = scoring(metric, method)
    return held._scores([accepted], batch, options, [out], resident, progress, queue)[0]


def search(
    images: Any,
    query: Any,
    metric: str = "sad",
    top: int | None = None,
    *,
    mask: Any = None,
    threshold: float | None = None,
    min_distance: int | tuple[int, int] = 0,
    max_overlap: float | None = None,
    angles: Iterable[float] | None = None,
    scales: Iterable[float] | None = None,
    per_image: bool = False,
    subpixel: bool = False,
    skip_flat: bool = False,
    method: str = "auto",
    progress: Progress | None = None,
    device: DeviceLike = None,
    threads: int | None = None,
) -> Matches:
    """Find the best windows without storing the map: records of image, y, x and score.

    They come best first; ties go by image, then y, then x. `images`, `query`, `mask` and `method`
    are as in `scores`, but the images of a list may differ in size.

    Args:
        top: at most this many matches. Default: 1, or with a threshold every match.
        threshold: only scores that are this good or better.
        min_distance: drop a window if a better match in its image is less than this far away along
            both y and x. It is one distance, or (dy, dx).
        max_overlap: drop a window whose intersection over union with a better match is above this.
        angles, scales: try the query at each angle, in degrees anticlockwise, and at each scale, in
            one ranking. Records gain angle and scale, and the turned box's centre_y, centre_x,
            height and width; y and x are the corner of the upright window around that box.
        per_image: `top` counts within each image.
        subpixel: add the fields subpixel_y and subpixel_x, where the score peaks between pixels.
        skip_flat: a flat query gets no matches. Under "ncc" it is otherwise an error.
    """
    is_plain = threshold is None and max_overlap is None and angles is None and scales is None
    is_plain &= type(min_distance) is int and not (min_distance or per_image or subpixel)
    if is_plain and not skip_flat and method == "auto":
        asked = plain_search(metric, top)
    else:
        asked = Search(
            metric,
            top,
            threshold=threshold,
            min_distance=min_distance,
            max_overlap=max_overlap,
            angles=angles,
            scales=scales,
            per_image=per_image,
            subpixel=subpixel,
            skip_flat=skip_flat,
            method=method,
        )
    held, accepted, _ = _set_for(images, query, mask, metric, False, device, threads)
    return held._search([accepted], asked, progress)[0]


def _set_for_pairs(
    images: Any, queries: Any, metric: str, maps: bool, device: DeviceLike, threads: int | None
) -> tuple[ImageSet, AnyArray]:
    images, queries = accept(images, "images"), accept(queries, "queries")
    for name, array in ("images", images), ("queries", queries):
        if array.ndim not in (3, 4):
            raise ValueError(f"{name}: pairs need 3 axes, or 4 with channels, not {array.ndim}")
    batch = images[..., None] if images.ndim == 3 else images
    return _borrow([batch], queries.shape[1:], metric, maps, device, threads), queries


def scores_pairs(
    images: Any,
    queries: Any,
    metric: str = "sad",
    *,
    device: DeviceLike = None,
    threads: int | None = None,
    **options: Any,
) -> Any:
    """The maps [N, H-h+1, W-w+1] of query n in image n alone.

    `images` is [N, H, W] or [N, H, W, C], and `queries` likewise. Both are read where they lie,
    with any strides, so they can be overlapping views of two frames. It takes `out`, `resident`,
    `method`, `progress` and `queue`, as `scores` does.
    """
    held, queries = _set_for_pairs(images, queries, metric, True, device, threads)
    return held.scores_pairs(queries, metric, **options)


def search_pairs(
    images: Any,
    queries: Any,
    metric: str = "sad",
    *,
    subpixel: bool = False,
    method: str = "auto",
    progress: Progress | None = None,
    device: DeviceLike = None,
    threads: int | None = None,
) -> Matches:
    """The best window of each pair, as one record for each; see `scores_pairs` and `search`.

    A pair with nothing to match has the score NaN: one whose windows all hold NaN, or, under "ncc"
    and "ccoeff", whose image or query is flat.
    """
    held, queries = _set_for_pairs(images, queries, metric, False, device, threads)
    return held.search_pairs(queries, metric, subpixel=subpixel, method=method, progress=progress)


def match_template(
    image: Any,
    templ: Any,
    method: int,
    result: NDArray[np.float32] | None = None,
    mask: Any = None,
    *,
    device: DeviceLike = None,
    threads: int | None = None,
) -> NDArray[np.float32]:
    """`cv2.matchTemplate`, with its arguments and its float32 result. `method` is a TM_ constant.

    As there, `result` is used if it has the right shape and type. Unlike there, a template larger
    than the image is an error, and so is a flat one under TM_CCOEFF_NORMED.
    """
    metric = one_of("method", method, _OPENCV_METRICS)
    image, templ = accept(image, "image"), accept(templ, "templ")
    if image.ndim not in (2, 3):
        raise ValueError(f"image: the shape must be [H, W] or [H, W, C], not {list(image.shape)}")
    image, templ = (array[..., None] if array.ndim == 2 else array for array in (image, templ))
    if mask is not None and 0 in (mask := accept(mask, "mask")).shape:
        mask = None

    shape = tuple(side - part + 1 for side, part in zip(image.shape, templ.shape[:2], strict=False))
    if not (isinstance(result, np.ndarray) and (result.shape, result.dtype) == (shape, np.float32)):
        result = None
    is_float32 = image.dtype == np.float32 or (image.dtype.kind == "u" and metric != "ssd")
    out = result if is_float32 else None
    found = scores(image, templ, metric, mask, out=out, device=device, threads=threads)
    if result is None:
        return found.astype(np.float32, copy=False)
    if found is not result:
        result[...] = found
    return result
