"""Image sets, and the calls that score and search them."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._array import Array, accept, accept_out, device_for, empty, lend
from ._base import Progress, Resource, one_of, positive
from ._device import Device, DeviceLike
from ._memory import DTYPES, TYPE_NUMBERS, Shape
from ._plan import Choice
from ._workload import Workload, encode

if TYPE_CHECKING:
    from ._array import AnyArray

    Matches = np.recarray[Any, np.dtype[np.record]]
    Query = tuple[AnyArray, AnyArray | None]  # pixels and mask

METHODS = {"auto": 0, "direct": 1, "fft": 2}
MOST_CHANNELS = 4  # that the last of three axes is taken for, where nothing else tells

_FIELDS = [("image", "i8"), ("y", "i8"), ("x", "i8"), ("score", "f8")]
MATCH = np.dtype((np.record, _FIELDS))
SUBPIXEL_MATCH = np.dtype((np.record, [*_FIELDS, ("subpixel_y", "f8"), ("subpixel_x", "f8")]))


@cache
def metric_of(name: str) -> tuple[int, bool]:
    """Its number, and whether the lowest score is the best."""
    if not isinstance(name, str):
        raise TypeError(f"metric: {name!r} is not a name such as 'sad'")
    return _native.metric_from_name(name)


def is_list_of_arrays(images: object) -> bool:
    return isinstance(images, list | tuple) and all(getattr(i, "ndim", 0) > 1 for i in images)


def as_batch(images: AnyArray, channels: int | None) -> AnyArray:
    """Put a batch of grey images as the library has it. Other shapes are not ambiguous."""
    if images.ndim != 3:
        return images
    last = images.shape[2]
    is_grey = last > MOST_CHANNELS if channels is None else channels == 1 and last != 1
    return images[..., None] if is_grey else images


def accept_query(query: Any, mask: Any, dtype: np.dtype[Any] | None) -> Query:
    """A list of numbers has no type of its own, and takes the images'."""
    if dtype is not None and isinstance(query, list | tuple) and not is_list_of_arrays(query):
        given = np.asarray(query)
        query = given.astype(dtype)
        if dtype.kind == "u" and not np.array_equal(query, given):
            raise ValueError(f"query: its values do not fit the images' type, {dtype}")
    return accept(query, "query"), None if mask is None else accept(mask, "mask")


def _paired(name: str, items: Sequence[Any] | None, count: int) -> Sequence[Any]:
    if items is not None and len(items) != count:
        raise ValueError(f"{name}: there are {len(items)} for {count} queries")
    return [None] * count if items is None else items


def describe_images(parts: Sequence[AnyArray]) -> dict[str, Any]:
    """Their part of a workload, as if all were of the first one's size."""
    if not parts or not 2 <= parts[0].ndim <= 4:
        return {}
    first = parts[0]
    height, width, channels = first.shape[-3:] if first.ndim > 2 else (*first.shape, 1)
    count = sum(part.shape[0] if part.ndim == 4 else 1 for part in parts)
    kind = TYPE_NUMBERS[first.dtype]
    return {"type": kind, "images": count, "height": height, "width": width, "channels": channels}


class ImageSet(Resource):
    """Images that stay on a device, to be searched many times, from any number of threads.

    They are numbered in the order of their adding. They share one type (uint8, uint16, float32 or
    float64) and one channel count, and may differ in size.

    Args:
        images: [H, W], [H, W, C], [N, H, W] or [N, H, W, C], or a list of such arrays.
        channels: says which of the two an array with three axes is. By default it is one image if
            its last axis is at most 4 long.
        copy: if False, the arrays are read where they lie on each call. Those in host memory then
            stream to a GPU, and may be larger than its memory.
        workload: the queries to come, from which "auto" chooses the device.
    """

    def __init__(
        self,
        images: Any = (),
        *,
        channels: int | None = None,
        copy: bool = True,
        workload: Workload | None = None,
        device: DeviceLike = None,
        threads: int | None = None,
    ) -> None:
        self._channels = positive("channels", channels)
        parts = self._parts(images)
        hint = encode("tiles", workload, borrowed=not copy, **describe_images(parts))
        self._open(device_for(device, threads, *parts), hint)
        for part in parts:
            self._take(part, copy)

    def _open(self, device: Device, hint: dict[str, Any] | None) -> ImageSet:
        self._handle = _native.image_set_create(device._handle, hint)
        self._dtype: np.dtype[Any] | None = None
        self._sizes: list[Shape] = []  # the height and width of each part
        self._borrowed: list[AnyArray] = []
        return self

    def _parts(self, images: Any) -> list[AnyArray]:
        arrays = images if is_list_of_arrays(images) else [images]
        return [as_batch(accept(array, "images"), self._channels) for array in arrays]

    def _take(self, part: AnyArray, copy: bool) -> None:
        if copy:
            _native.image_set_add(self._handle, lend(part))
        else:
            _native.image_set_borrow(self._handle, lend(part))
            # A view of its own, so that closing the caller's Array does not reach the set.
            self._borrowed.append(part[...] if isinstance(part, Array) else part)
        self._dtype = part.dtype
        self._sizes.append(part.shape[-3:-1] if part.ndim > 2 else part.shape)

    def add(self, images: Any, *, copy: bool = True) -> None:
        """Add images, as the constructor does."""
        for part in self._parts(images):
            self._take(part, copy)

    def clear(self) -> None:
        """Forget the images, but keep the working memory for the next batch."""
        _native.image_set_clear(self._handle)
        self._dtype, self._sizes, self._borrowed = None, [], []

    def close(self) -> None:
        """Free the images, once the calls in progress have ended."""
        super().close()
        self._borrowed = []

    def __len__(self) -> int:
        return _native.image_set_count(self._handle)

    @property
    def device(self) -> Device:
        """Where the images are searched."""
        return Device._of(_native.image_set_device(self._handle))

    @property
    def choice(self) -> Choice:
        """That device, and why."""
        return Choice(**_native.image_set_choice(self._handle))

    def _lend(self, queries: Sequence[Query]) -> list[tuple[object, object]]:
        for part in self._borrowed:
            lend(part)
        return [(lend(pixels), lend(mask)) for pixels, mask in queries]

    def _accept(self, queries: Sequence[Any], masks: Sequence[Any] | None) -> list[Query]:
        pairs = zip(queries, _paired("masks", masks, len(queries)), strict=True)
        return [accept_query(query, mask, self._dtype) for query, mask in pairs]

    def scores(
        self, query: Any, metric: str = "sad", mask: Any = None, *, out: Any = None, **options: Any
    ) -> Any:
        """The map [N, H-h+1, W-w+1]. It takes the options of `ferry.tiles.scores`."""
        return self.scores_many([query], metric, [mask], out=[out], **options)[0]

    def scores_many(
        self,
        queries: Sequence[Any],
        metric: str = "sad",
        masks: Sequence[Any] | None = None,
        *,
        out: Sequence[Any] | None = None,
        resident: bool = False,
        method: str = "auto",
        progress: Progress | None = None,
    ) -> list[Any]:
        """A map for each query, from one pass over the images."""
        accepted = self._accept(queries, masks)
        outs = _paired("out", out, len(accepted))
        return self._scores(accepted, (len(self),), metric, outs, resident, method, progress)

    def _scores(
        self,
        queries: Sequence[Query],
        batch: Shape,
        metric: str,
        outs: Sequence[Any],
        resident: bool,
        method: str,
        progress: Progress | None,
    ) -> list[Any]:
        number = metric_of(metric)[0]
        lent = self._lend(queries)
        results, maps = list(outs), []
        for index, out in enumerate(outs):
            if out is None:
                dtype = DTYPES[_native.tiles_score_type(lent[index], number)]
                shape = batch + self._map_size(queries[index][0].shape)
                target = empty(shape, dtype, self.device) if resident else np.empty(shape, dtype)
                results[index] = target
            else:
                target = accept_out(out, *self._borrowed)
            maps.append(lend(target))
        options = {"metric": number, "method": one_of("method", method, METHODS)}
        _native.tiles_scores(self._handle, lent, options, progress, maps)
        return results

    def _has_room_for(self, query: Shape) -> bool:
        """Whether a query of this shape fits any image."""
        return any(all(map(operator.ge, size, query)) for size in self._sizes)

    def _map_size(self, query: Shape) -> Shape:
        """A query that does not fit is left for the library to refuse."""
        height, width = self._sizes[0] if self._sizes else (0, 0)
        return max(height - query[0] + 1, 0), max(width - query[1] + 1, 0)

    def search(
        self,
        query: Any,
        metric: str = "sad",
        top: int | None = None,
        *,
        mask: Any = None,
        **options: Any,
    ) -> Matches:
        """The best windows. It takes the options of `ferry.tiles.search`."""
        return self.search_many([query], metric, top, masks=[mask], **options)[0]

    def search_many(
        self,
        queries: Sequence[Any],
        metric: str = "sad",
        top: int | None = None,
        *,
        masks: Sequence[Any] | None = None,
        threshold: float | None = None,
        min_distance: int = 0,
        per_image: bool = False,
        subpixel: bool = False,
        method: str = "auto",
        progress: Progress | None = None,
    ) -> list[Matches]:
        """The matches of each query, from one pass over the images."""
        options = search_options(metric, top, threshold, min_distance, per_image, subpixel, method)
        return self._search(self._accept(queries, masks), options, progress)

    def _search(
        self, queries: Sequence[Query], options: dict[str, Any], progress: Progress | None
    ) -> list[Matches]:
        found = _native.tiles_search(self._handle, self._lend(queries), options, progress)
        record = SUBPIXEL_MATCH if options["subpixel"] else MATCH
        new = np.ndarray.__new__
        return [
            new(np.recarray, len(packed) // record.itemsize, record, packed) for packed in found
        ]


def search_options(
    metric: str,
    top: int | None,
    threshold: float | None,
    min_distance: int,
    per_image: bool,
    subpixel: bool,
    method: str,
) -> dict[str, Any]:
    return {
        "metric": metric_of(metric)[0],
        "method": one_of("method", method, METHODS),
        "top": positive("top", top),
        "threshold": threshold,
        "min_distance": min_distance,
        "has_threshold": threshold is not None,
        "per_image": per_image,
        "subpixel": subpixel,
    }
