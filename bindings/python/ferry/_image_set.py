"""Image sets, and the calls that score and search them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from . import _native
from ._array import Array, accept, accept_out, device_for, empty, lend, view
from ._base import Progress, Resource, positive
from ._device import Device, DeviceLike
from ._memory import DTYPES, TYPE_NUMBERS, Shape, is_pinned
from ._plan import Choice
from ._queue import Queue, queued
from ._tile_matches import ResidentMatches, Search, plain_search, scoring
from ._workload import Workload, encode

if TYPE_CHECKING:
    from ._array import AnyArray
    from ._tile_matches import Matches

    Query = tuple[AnyArray, AnyArray | None]  # pixels and mask

MOST_CHANNELS = 4  # that the last of three axes is taken for, where nothing else tells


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


def _search_into(call: object, queries: list[Any], results: list[Any]) -> None:
    _native.tiles_search_into(call, queries, *results)


def _scores_pairs(call: object, _: list[Any], arrays: list[Any]) -> None:
    _native.tiles_scores_pairs(call, *arrays)


def describe_images(parts: Sequence[AnyArray]) -> dict[str, Any]:
    """Their part of a workload, as if all were of the first one's size."""
    if not parts or not 2 <= parts[0].ndim <= 4:
        return {}
    first = parts[0]
    height, width, channels = first.shape[-3:] if first.ndim > 2 else (*first.shape, 1)
    count = sum(part.shape[0] if part.ndim == 4 else 1 for part in parts)
    kind = TYPE_NUMBERS[first.dtype]
    shape = {"images": count, "height": height, "width": width, "channels": channels}
    return {**shape, "type": kind, "pinned_input": all(map(is_pinned, parts))}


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
        """The name of its device, and why that was chosen."""
        return Choice(**_native.image_set_choice(self._handle))

    def _lend(self, queries: Sequence[Query]) -> list[tuple[object, object]]:
        for part in self._borrowed:
            lend(part)
        return [(lend(pixels), lend(mask)) for pixels, mask in queries]

    def _call(
        self,
        function: Callable[..., Any],
        options: dict[str, Any],
        progress: Progress | None,
        queue: Queue | None,
        queries: Sequence[Query],
        arrays: Sequence[AnyArray],
    ) -> Any:
        """Calls a native function with this set, some queries and some other arrays."""
        if queue is None:
            call = self._handle, options, progress, None
            return function(call, self._lend(queries), list(map(lend, arrays)))
        parts = [part for query in queries for part in query]
        with queued(queue, self._handle, *self._borrowed, *parts, *arrays) as native:
            viewed = [(view(pixels), view(mask)) for pixels, mask in queries]
            return function((self._handle, options, progress, native), viewed, [*map(view, arrays)])

    def _score_type(self, query: Query, options: dict[str, Any]) -> np.dtype[Any]:
        return DTYPES[_native.tiles_score_type((view(query[0]), view(query[1])), options["metric"])]

    def _target(
        self, out: Any, query: Query, batch: Shape, options: dict[str, Any], resident: bool
    ) -> AnyArray:
        """Where a query's map goes."""
        if out is not None:
            return accept_out(out, *self._borrowed)
        dtype = self._score_type(query, options)
        shape = batch + self._map_size(query[0].shape)
        return empty(shape, dtype, self.device) if resident else np.empty(shape, dtype)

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
        queue: Queue | None = None,
    ) -> list[Any]:
        """A map for each query, from one pass over the images."""
        accepted = self._accept(queries, masks)
        outs = _paired("out", out, len(accepted))
        options = scoring(metric, method)
        return self._scores(accepted, (len(self),), options, outs, resident, progress, queue)

    def _scores(
        self,
        queries: Sequence[Query],
        batch: Shape,
        options: dict[str, Any],
        outs: Sequence[Any],
        resident: bool,
        progress: Progress | None,
        queue: Queue | None,
    ) -> list[Any]:
        results, maps = list(outs), []
        for index, out in enumerate(outs):
            target = self._target(
                out, queries[index], batch, options, resident or queue is not None
            )
            maps.append(target)
            if out is None:
                results[index] = target
        self._call(_native.tiles_scores, options, progress, queue, queries, maps)
        return results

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
        progress: Progress | None = None,
        **options: Any,
    ) -> Matches:
        """The best windows. It takes the options of `ferry.tiles.search`."""
        search = Search(metric, top, **options) if options else plain_search(metric, top)
        return self._search([accept_query(query, mask, self._dtype)], search, progress)[0]

    @overload
    def search_many(
        self,
        queries: Sequence[Any],
        metric: str = "sad",
        top: int | None = None,
        *,
        joint: Literal[True],
        **options: Any,
    ) -> Matches: ...

    @overload
    def search_many(
        self, queries: Sequence[Any], metric: str = "sad", top: int | None = None, **options: Any
    ) -> list[Matches]: ...

    def search_many(
        self,
        queries: Sequence[Any],
        metric: str = "sad",
        top: int | None = None,
        *,
        masks: Sequence[Any] | None = None,
        joint: bool = False,
        progress: Progress | None = None,
        **options: Any,
    ) -> list[Matches] | Matches:
        """The matches of each query, from one pass over the images.

        It takes the options of `ferry.tiles.search`, and these:

        Args:
            masks: one for each query, or None where it has none.
            joint: rank all the queries together, as one array whose records gain `query`.
            skip_flat: a flat query gets no matches. Under "ncc" it is otherwise an error.
            skip_large: likewise for a query that fits none of the images.
        """
        search = Search(metric, top, joint=joint, **options)
        rankings = self._search(self._accept(queries, masks), search, progress)
        return rankings[0] if joint else rankings

    def _search(
        self, queries: Sequence[Query], search: Search, progress: Progress | None
    ) -> list[Matches]:
        call = self._handle, search.options, progress, None
        found = _native.tiles_search(call, self._lend(queries), search.angles, search.scales)
        return list(map(search.records, found))

    def search_resident(
        self,
        queries: Sequence[Any],
        metric: str = "sad",
        top: int | None = None,
        *,
        masks: Sequence[Any] | None = None,
        threshold: float | None = None,
        capacity: int | None = None,
        out: Sequence[Any] | None = None,
        method: str = "auto",
        queue: Queue | None = None,
    ) -> ResidentMatches:
        """A search that leaves each query's best matches on the device.

        Args:
            capacity: the matches that there is room for. Default: `top`, or 1.
            out: the three arrays of an earlier result, to be written again.
            queue: put the work on this queue, and return at once.
        """
        accepted = self._accept(queries, masks)
        if not accepted:
            raise ValueError("queries: there are none")
        options = Search(metric, top, threshold=threshold, method=method).options
        if out is None:
            shape = len(accepted), positive("capacity", capacity) or top or 1
            out = (
                empty((*shape, 3), np.int64, self.device),
                empty(shape, self._score_type(accepted[0], options), self.device),
                empty(shape[0], np.int64, self.device),
            )
        result = ResidentMatches(*out)
        targets = [accept_out(each, *self._borrowed) for each in result]
        self._call(_search_into, options, None, queue, accepted, targets)
        return result

    def scores_pairs(
        self,
        queries: Any,
        metric: str = "sad",
        *,
        out: Any = None,
        resident: bool = False,
        method: str = "auto",
        progress: Progress | None = None,
        queue: Queue | None = None,
    ) -> Any:
        """The map of query n in image n alone; see `ferry.tiles.scores_pairs`."""
        queries, options = accept(queries, "queries"), scoring(metric, method)
        if queries.ndim not in (3, 4):
            raise ValueError(
                f"queries: the shape must be [N, h, w] or [N, h, w, C], not {queries.shape}"
            )
        blank = np.broadcast_to(np.zeros((), queries.dtype), queries.shape[1:])
        resident = resident or queue is not None
        maps = self._target(out, (blank, None), (len(self),), options, resident)
        if out is not None:
            accept_out(out, queries)
        self._call(_scores_pairs, options, progress, queue, (), [queries, maps])
        return maps if out is None else out

    def search_pairs(
        self,
        queries: Any,
        metric: str = "sad",
        *,
        subpixel: bool = False,
        method: str = "auto",
        progress: Progress | None = None,
    ) -> Matches:
        """The best window for query n in image n alone; see `ferry.tiles.search_pairs`."""
        search = Search(metric, subpixel=subpixel, method=method)
        queries = accept(queries, "queries")
        self._lend(())
        call = self._handle, search.options, progress, None
        return search.records(_native.tiles_search_pairs(call, lend(queries)))
