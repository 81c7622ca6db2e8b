"""What a tile search is asked, and the records that it answers with."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _native
from ._base import one_of, positive

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Matches = np.recarray[Any, np.dtype[np.record]]

METHODS = {"auto": 0, "direct": 1, "fft": 2}

_PLAIN = [("image", "i8"), ("y", "i8"), ("x", "i8"), ("score", "f8")]
_SUBPIXEL = [("subpixel_y", "f8"), ("subpixel_x", "f8")]
_QUERY = [("query", "i8")]
_BOX = [(name, "f8") for name in ("angle", "scale", "centre_y", "centre_x", "height", "width")]
_C_MATCH = np.dtype(_QUERY + _PLAIN + _SUBPIXEL)


@cache
def metric_of(name: str) -> int:
    """The library's number for it."""
    if not isinstance(name, str):
        raise TypeError(f"metric: {name!r} is not a name such as 'sad'")
    return _native.metric_from_name(name)


@cache
def scoring(metric: str, method: str) -> dict[str, Any]:
    """The options that every call takes. They are shared, so copy them to add more."""
    return {"metric": metric_of(metric), "method": one_of("method", method, METHODS)}


@cache
def _record_type(subpixel: bool, joint: bool, boxes: bool) -> np.dtype[Any]:
    return np.dtype((np.record, _PLAIN + _SUBPIXEL * subpixel + _QUERY * joint + _BOX * boxes))


def _numbers(name: str, values: Iterable[float] | float) -> NDArray[np.float64]:
    try:
        numbers = np.array(list(values) if isinstance(values, Iterable) else [values], np.float64)
    except (TypeError, ValueError):
        raise TypeError(f"{name}: {values!r} is not a list of numbers") from None
    if numbers.ndim != 1:
        raise ValueError(f"{name}: they must be one list, not of shape {numbers.shape}")
    return numbers


def _distances(min_distance: Any) -> dict[str, Any]:
    if not isinstance(min_distance, Sequence | np.ndarray) or np.ndim(min_distance) == 0:
        return {"min_distance": min_distance}
    if len(min_distance) != 2:
        raise ValueError(f"min_distance: {min_distance!r} is neither one distance nor (dy, dx)")
    return {"min_distance_y": min_distance[0], "min_distance_x": min_distance[1]}


class Search:
    """The options of one search, as `ferry.tiles.search` and `ImageSet.search_many` give them."""

    def __init__(
        self,
        metric: str,
        top: int | None = None,
        *,
        threshold: float | None = None,
        min_distance: int | tuple[int, int] = 0,
        max_overlap: float | None = None,
        angles: Iterable[float] | None = None,
        scales: Iterable[float] | None = None,
        per_image: bool = False,
        subpixel: bool = False,
        joint: bool = False,
        skip_flat: bool = False,
        skip_large: bool = False,
        method: str = "auto",
    ) -> None:
        # Only those that are set are listed, as each costs a small call some time.
        self.options = options = dict(scoring(metric, method))
        if top is not None:
            options["top"] = positive("top", top)
        if threshold is not None:
            options.update(threshold=threshold, has_threshold=True)
        if max_overlap is not None:
            options.update(max_overlap=max_overlap, has_max_overlap=True)
        if type(min_distance) is not int or min_distance:
            options.update(_distances(min_distance))
        if per_image or subpixel or joint or skip_flat or skip_large:
            options.update(per_image=per_image, subpixel=subpixel, joint=joint)
            options.update(skip_flat=skip_flat, skip_large=skip_large)
        self.angles = None if angles is None else _numbers("angles", angles)
        self.scales = None if scales is None else _numbers("scales", scales)
        has_boxes = angles is not None or scales is not None
        self._record = _record_type(bool(subpixel), bool(joint), has_boxes)

    def records(self, packed: bytearray) -> Matches:
        count = len(packed) // self._record.itemsize
        return np.ndarray.__new__(np.recarray, count, self._record, packed)

    def fits(self, query: Sequence[int], image: Sequence[int]) -> bool:
        """Whether a query of this shape fits an image of that, at some angle and scale."""
        return _native.tiles_fits(query[:2], image[:2], self.angles, self.scales)

    def merge(self, parts: Sequence[Matches]) -> Matches:
        """One ranking from those of several sets, whose images are numbered through them all."""
        matches: NDArray[Any] = np.concatenate(parts)
        plain = np.zeros(len(matches), _C_MATCH)
        for name in set(_C_MATCH.names or ()) & set(self._record.names or ()):
            plain[name] = matches[name]
        order = np.empty(len(matches), np.int64)
        kept = _native.tiles_merge(self.options, plain.view(np.int64), order)
        return matches[order[:kept]].view(np.recarray)


@lru_cache(64, typed=True)
def plain_search(metric: str, top: int | None) -> Search:
    """One with no other options. Making it anew would be a large part of a small call."""
    return Search(metric, top)


class ResidentMatches(NamedTuple):
    """The matches of `ImageSet.search_resident`, as arrays on the set's device."""

    positions: Any
    """int64 [query, capacity, 3]: image, y and x. They are -1 beyond the query's count."""
    scores: Any
    """[query, capacity], of the type of the query's map."""
    counts: Any
    """int64 [query]: how many matches there are, even beyond the capacity."""
