"""The workloads as a user of CuPy or PyTorch would write them.

Each result is checked before it is timed. With `numpy` the same code runs on the host.
"""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
from race import (
    BOXES,
    CELLS,
    COLOURS,
    IMAGES,
    MAP_SIDE,
    QUERY_SIDE,
    SAMPLES,
    SIDE,
    TAPS_PER_BRANCH,
    command_line,
    race,
    require,
)

random = np.random.default_rng(1)


class Library:
    """An array library, and the calls in which the three differ."""

    def __init__(self, name: str, torch_device: str) -> None:
        self.name = name
        self.xp: Any = importlib.import_module(name)
        self.torch_device = torch_device

    def upload(self, array: np.ndarray) -> Any:
        if self.name == "torch":
            return self.xp.from_numpy(array).to(self.torch_device)
        return self.xp.asarray(array)

    def download(self, array: Any) -> np.ndarray:
        if self.name == "torch":
            return array.cpu().numpy()
        return array.get() if self.name == "cupy" else array

    def wait_for(self, _result: object) -> None:
        if self.name == "cupy":
            self.xp.cuda.Device().synchronize()
        elif self.name == "torch" and self.torch_device == "cuda":
            self.xp.cuda.synchronize()

    def cast(self, array: Any, dtype: str) -> Any:
        if self.name == "torch":
            return array.to(getattr(self.xp, dtype))
        return array.astype(dtype, copy=False)

    def least(self, values: Any, count: int) -> Any:
        """The places of the least values, in any order."""
        if self.name == "torch":
            return values.topk(count, largest=False).indices
        return values.argpartition(count)[:count]

    def correlate(self, images: Any, queries: Any) -> Any:
        """[N, C, H, W] with [Q, C, h, w] gives [N, Q, H-h+1, W-w+1]."""
        if self.name == "torch":
            return self.xp.nn.functional.conv2d(images, queries)
        return sum(
            self.xp.einsum("nchw,qc->nqhw", shifted(images, i, j), queries[:, :, i, j])
            for i, j in np.ndindex(QUERY_SIDE, QUERY_SIDE)
        )

    def time(
        self,
        titles: tuple[str, str | None],
        data: np.ndarray,
        job: Callable[[Any], Any],
        is_right: Callable[[np.ndarray], object],
        note: str = "",
        share: float = 1,
    ) -> None:
        """The titles are for resident data, and for the trip from the host and back."""
        resident = self.upload(data)
        require(is_right(self.download(job(resident))), titles[0])
        name = self.name + note
        race(titles[0], {name: lambda: self.wait_for(job(resident))}, share)
        if titles[1]:
            race(titles[1], {name: lambda: self.download(job(self.upload(data)))}, share)


def shifted(images: Any, i: int, j: int) -> Any:
    return images[:, :, i : i + MAP_SIDE, j : j + MAP_SIDE]


def race_search(library: Library, images: np.ndarray, layout: str) -> None:
    """The query is cut from the last image, and has to be found there."""
    wide = "float32" if images.dtype == np.float32 else "int32"
    query = library.upload(images[-1, :, 4 : 4 + QUERY_SIDE, 7 : 7 + QUERY_SIDE].astype(wide))

    def search(pixels: Any) -> Any:
        pixels = library.cast(pixels, wide)
        total: Any = 0
        for i, j in np.ndindex(QUERY_SIDE, QUERY_SIDE):
            total += abs(shifted(pixels, i, j) - query[:, i, j, None, None])
        return library.least(total.sum(1).reshape(-1), 10)

    place = ((len(images) - 1) * MAP_SIDE + 4) * MAP_SIDE + 7
    job = f"tiles sad {images.dtype}"
    titles = f"{job} {layout} top 10 resident", f"{job} top 10 from host"
    library.time(titles, images, search, lambda best: place in best)


def race_ncc(library: Library, images: np.ndarray) -> None:
    patch = images[-1:, :, 4 : 4 + QUERY_SIDE, 7 : 7 + QUERY_SIDE]
    centred = patch - patch.mean((2, 3), keepdims=True)
    query, ones = library.upload(centred / np.linalg.norm(centred)), library.upload(patch * 0 + 1)
    planes = library.upload(np.eye(COLOURS, dtype=np.float32)[:, :, None, None] * (patch * 0 + 1))

    def ncc(pixels: Any) -> Any:
        squares = library.correlate(pixels * pixels, ones)[:, 0]
        means = (library.correlate(pixels, planes) ** 2).sum(1) / QUERY_SIDE**2
        return library.correlate(pixels, query)[:, 0] / (squares - means) ** 0.5

    titles = "tiles ncc float32 planar resident", None
    library.time(titles, images, ncc, lambda scores: abs(scores[-1, 4, 7] - 1) < 1e-2)


def race_batch(library: Library, images: np.ndarray) -> None:
    """Not exact, and with no search: the least that such a batch can cost with tensor cores."""
    dtype = np.float16 if library.name == "torch" and library.torch_device == "cuda" else np.float32
    queries = random.random((64, COLOURS, QUERY_SIDE, QUERY_SIDE)).astype(dtype)
    resident, scaled = library.upload(queries), (images / 255).astype(dtype)
    wanted = (
        scaled[-1, :, 4 : 4 + QUERY_SIDE, 7 : 7 + QUERY_SIDE].astype(float) * queries[9]
    ).sum()
    library.time(
        ("tiles ssd uint8 batch of 64 resident", None),
        scaled,
        lambda pixels: library.correlate(pixels, resident)[-1],
        lambda products: np.isclose(products[9, 4, 7], wanted, 1e-2),
        ", inexact products alone",
    )


def race_channelizer(library: Library, channels: int, samples: int) -> None:
    frames, length = samples // channels, channels * TAPS_PER_BRANCH
    taps = np.sinc((np.arange(length) - (length - 1) / 2) / channels) * np.kaiser(length, 9)
    prototype = library.upload((taps / taps.sum() / 32767).astype(np.float32))
    period = 32767 * np.exp(2j * np.pi * 5 * np.arange(channels) / channels)
    tone = np.tile(period.view(float).reshape(-1, 2).astype(np.int16), (frames, 1))

    def channelize(pairs: Any) -> Any:
        x = library.cast(pairs, "float32").view(library.xp.complex64).reshape(-1)
        if library.name == "cupy":
            return importlib.import_module("cupyx.signal").channelize_poly(x, prototype, channels)
        rows, branches = x.reshape(-1, channels), prototype.reshape(-1, channels)
        count = frames - TAPS_PER_BRANCH + 1
        filtered = sum(rows[t : t + count] * branches[t] for t in range(TAPS_PER_BRANCH))
        return library.xp.fft.fft(filtered).T

    def is_right(outputs: np.ndarray) -> bool:
        """The tone comes out of one channel at full strength, whichever way they are numbered."""
        levels = abs(outputs[:, -1])
        return levels.argmax() in (5, channels - 5) and abs(levels.sum() - 1) < 2e-2

    job = f"channelizer {channels} channels ci16"
    titles = f"{job} resident", f"{job} from host" if channels == 64 else None
    library.time(titles, tone, channelize, is_right)


def race_cells(library: Library, count: int, hits: int) -> None:
    """Neither library has a tree, so this is every cell against a few of the boxes."""
    side = (hits / count) ** (1 / 3) / 2
    corners = random.random((3, 1, count))
    low, high = library.upload(corners), library.upload(corners + side)
    boxes = random.random((3, 200, 1))
    library.time(
        (f"cells boxes {hits} hits uniform resident", None),
        boxes,
        lambda x: ((low <= x + side) & (x <= high)).all(0).sum(1),
        lambda counts: counts[0] == (abs(corners[:, 0] - boxes[:, 0]) <= side).all(0).sum(),
        ", counts with no tree",
        share=200 / BOXES,
    )


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("library", choices=["cupy", "torch", "numpy"])
    parser.add_argument("--torch-device", default="cuda")
    arguments = parser.parse_args()
    library, small = Library(arguments.library, arguments.torch_device), arguments.small
    print(library.name, library.xp.__version__)

    pixels = random.integers(0, 256, (4 if small else IMAGES, COLOURS, SIDE, SIDE), np.uint8)
    race_search(library, pixels.astype(np.float32), "planar")
    race_search(library, pixels, "interleaved")
    race_ncc(library, pixels.astype(np.float32))
    if library.name != "cupy":  # which has no convolution, and would take seconds
        race_batch(library, pixels)
    for channels in (64, 1024, 4096):
        race_channelizer(library, channels, 32 * channels if small else SAMPLES)
    for hits in (10, 100):
        race_cells(library, 1000 if small else CELLS, hits)


if __name__ == "__main__":
    main()
