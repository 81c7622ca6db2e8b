"""Tile search over a collection that is spread over the workers."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import dask
import dask.array
import distributed
import numpy as np

from .._array import accept
from .._base import positive
from .._image_set import ImageSet, as_batch, is_list_of_arrays
from .._memory import Shape
from .._tile_matches import Search
from .._workload import Workload
from ._cluster import Resident, Spread, WorkerDevice, count_threads, worker_device
from ._files import PathLike
from ._images import list_images, read_images

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from .._tile_matches import Matches

Reader = Callable[[Any], Any]

MOST_FILES = 256  # in a chunk, by default


class _Settings(NamedTuple):
    read: Reader | None  # None if the sources are arrays already
    channels: int | None
    workload: Workload | None
    device: WorkerDevice
    threads: int | None


class _Chunk(NamedTuple):
    images: ImageSet
    counts: list[int]  # of the images from each source


def _read(source: Any, settings: _Settings) -> list[NDArray[Any]]:
    if settings.read is None:
        return [source]
    read = partial(read_images, channels=settings.channels)
    found = (read if settings.read is read_images else settings.read)(source)
    arrays = found if is_list_of_arrays(found) else [found]
    return [np.asarray(as_batch(accept(a, str(source)), settings.channels)) for a in arrays]


def _build(settings: _Settings, sources: Sequence[Any]) -> tuple[_Chunk, int]:
    groups = [_read(source, settings) for source in sources]
    arrays = [array for group in groups for array in group]
    for source, group in zip(sources, groups, strict=True):
        if strange := [array for array in group if _kind(array) != _kind(arrays[0])]:
            raise ValueError(f"{source}: it holds {_kind(strange[0])}, not {_kind(arrays[0])}")
    device = worker_device(settings.device, settings.threads)
    may_leave_host = device.info.runs_kernels or (device.info.is_auto and bool(settings.workload))
    images = ImageSet(
        arrays,
        channels=settings.channels,
        copy=may_leave_host,
        workload=settings.workload,
        device=device,
    )
    counts = [sum(len(array) if array.ndim == 4 else 1 for array in group) for group in groups]
    return _Chunk(images, counts), sum(array.nbytes for array in arrays)


def _kind(images: NDArray[Any]) -> str:
    return f"{images.shape[-1] if images.ndim > 2 else 1} channels of {images.dtype.name}"


def _load_files(settings: _Settings, paths: Sequence[Any]) -> Resident[_Chunk]:
    return Resident(partial(_build, settings, paths)).build()


def _load_block(settings: _Settings, block: NDArray[Any]) -> Resident[_Chunk]:
    return _load_files(settings, [block if block.ndim == 4 else block[..., None]])


def _describe(chunk: Resident[_Chunk]) -> tuple[list[int], str, set[Shape]]:
    images = chunk.get().images
    return chunk.get().counts, images.device.name, set(images._sizes)


def _search(
    chunk: Resident[_Chunk], queries: list[Any], masks: list[Any], search: Search
) -> list[Matches]:
    images = chunk.get().images
    return images._search(images._accept(queries, masks), search, None)


class ImageCollection(Spread):
    """Images that stay on the workers' devices, in chunks, to be searched many times.

    Args:
        images: a Dask or NumPy array, [N, H, W] or [N, H, W, C]; or a list of files that every
            worker can read, whose images may differ in size.
        client: default: the current one.
        chunk: the images of a NumPy array, or the files, in each chunk.
        read: gives the image, batch or list of images in a file. By default a file is read as
            `ferry tiles` reads it, and a folder stands for its images.
        channels, workload: as in `ferry.ImageSet`, for each chunk.

    Attributes:
        devices: the name of the device that each chunk was loaded on.
    """

    def __init__(
        self,
        images: Any,
        *,
        client: distributed.Client | None = None,
        chunk: int | None = None,
        read: Reader = read_images,
        channels: int | None = None,
        workload: Workload | None = None,
        device: WorkerDevice = None,
        threads: int | None = 1,
    ) -> None:
        client = client or distributed.get_client()
        settings = _Settings(read, channels, workload, device, threads)
        if isinstance(images, str | os.PathLike):
            raise TypeError("images: give a list of files, not one name")
        self._files: list[PathLike] | None = None if hasattr(images, "ndim") else list(images)
        if self._files is not None and read is read_images:
            self._files = [file for name in self._files for file in list_images(name)]
        count = len(images if self._files is None else self._files)
        if count == 0:
            raise ValueError("images: there are none")
        size = positive("chunk", chunk) or -(-count // (2 * count_threads(client)))

        if self._files is None:
            load = partial(_load_block, settings._replace(read=None))
            tasks = [dask.delayed(load)(block) for block in _blocks_of(images, size)]
        else:
            size = chunk or min(size, MOST_FILES)
            # The workers may have started in another folder.
            paths = (
                [os.path.abspath(f) for f in self._files] if read is read_images else self._files
            )
            runs = (paths[first : first + size] for first in range(0, count, size))
            tasks = [dask.delayed(partial(_load_files, settings, run))() for run in runs]
        self._place(client, tasks)

        counts, self.devices, sizes = map(list, zip(*self._ask_all(_describe), strict=True))
        self._sizes: set[Shape] = set().union(*sizes)
        self._chunk_starts = np.cumsum([0, *map(sum, counts)])
        self._file_starts = np.concatenate([[0], *counts]).cumsum()

    def __len__(self) -> int:
        return int(self._chunk_starts[-1])

    def source(self, image: int) -> tuple[PathLike, int]:
        """The file that holds an image, and the image's number within it."""
        if self._files is None:
            raise ValueError("the collection was made from an array, not from files")
        if not 0 <= image < len(self):
            raise IndexError(f"image is {image}, but there are {len(self)}")
        file = int(np.searchsorted(self._file_starts, image, "right")) - 1
        return self._files[file], int(image - self._file_starts[file])

    def search(
        self,
        query: Any,
        metric: str = "sad",
        top: int | None = None,
        *,
        mask: Any = None,
        **options: Any,
    ) -> Matches:
        """As `ferry.ImageSet.search`, with the images numbered through the whole collection."""
        return self._rank([query], [mask], metric, top, options)[0]

    def search_many(
        self,
        queries: Sequence[Any],
        metric: str = "sad",
        top: int | None = None,
        *,
        masks: Sequence[Any] | None = None,
        **options: Any,
    ) -> Any:
        """As `ferry.ImageSet.search_many`. Only each chunk's best matches travel."""
        masks = [None] * len(queries) if masks is None else masks
        rankings = self._rank(queries, masks, metric, top, options)
        return rankings[0] if options.get("joint") else rankings

    def _rank(
        self,
        queries: Sequence[Any],
        masks: Sequence[Any],
        metric: str,
        top: int | None,
        options: dict[str, Any],
    ) -> list[Matches]:
        """A query may fit the images of only some chunks, so each is told to skip large ones."""
        search = Search(metric, top, **{**options, "skip_large": True})
        queries, masks = dask.compute(list(queries), list(masks))
        for shape in () if options.get("skip_large") else set(map(np.shape, queries)):
            if len(shape) > 1 and not any(search.fits(shape, size) for size in self._sizes):
                raise ValueError("query: it is larger than every image")
        rankings = []
        for found in zip(*self._ask_all(_search, queries, masks, search), strict=True):
            parts = [matches.copy() for matches in found]
            for matches, first in zip(parts, self._chunk_starts, strict=False):
                matches["image"] += first
            rankings.append(search.merge(parts))
        return rankings


def _blocks_of(images: Any, size: int) -> list[Any]:
    """Runs of whole images, as tasks."""
    if images.ndim not in (3, 4):
        raise ValueError(f"images: the shape must be [N, H, W] or [N, H, W, C], not {images.shape}")
    if not isinstance(images, dask.array.Array):
        images = dask.array.from_array(images, (size, *images.shape[1:]), name=False)
    return list(images.rechunk(dict.fromkeys(range(1, images.ndim), -1)).to_delayed().flat)


def search(
    images: Any,
    query: Any,
    metric: str = "sad",
    top: int | None = None,
    *,
    client: distributed.Client | None = None,
    device: WorkerDevice = None,
    threads: int | None = 1,
    **options: Any,
) -> Matches:
    """Search an `ImageCollection` once, with the options of `ferry.tiles.search`."""
    with ImageCollection(images, client=client, device=device, threads=threads) as collection:
        return collection.search(query, metric, top, **options)
