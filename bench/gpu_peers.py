"""The headline workloads as a user of CuPy or PyTorch would write them, for scripts/gpu-check.

Each result is checked before it is timed. With `numpy` the same code runs on the host.
"""

import argparse
import importlib
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

CHANNELS = 64
TAPS_PER_BRANCH = 16


class Library:
    """An array library, and how arrays get to and from its device."""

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

    def wait(self) -> None:
        if self.name == "cupy":
            self.xp.cuda.Device().synchronize()
        elif self.name == "torch" and self.torch_device == "cuda":
            self.xp.cuda.synchronize()


def race(
    library: Library,
    title: str,
    work: tuple[float, str],
    data: np.ndarray,
    job: Callable[[Any], Any],
    is_right: Callable[[np.ndarray], bool],
) -> None:
    resident = library.upload(data)
    if not is_right(library.download(job(resident))):
        raise SystemExit(f"{title}: wrong result")
    routes: dict[str, Callable[[], Any]] = {
        "resident": lambda: job(resident),
        "end to end": lambda: library.download(job(library.upload(data))),
    }
    for route, run in routes.items():
        times = []
        for _ in range(5):
            library.wait()
            start = time.perf_counter()
            run()
            library.wait()
            times.append(time.perf_counter() - start)
        seconds = statistics.median(times)
        print(f"{title} {route}")
        print(f"  {library.name:34} {1e3 * seconds:10.3f} ms {work[0] / seconds:10.4g} {work[1]}")


def race_tiles(library: Library, count: int, random: np.random.Generator) -> None:
    images = random.random((count, 3, 32, 32), np.float32)
    query = random.random((3, 10, 10), np.float32)
    terms = library.upload(query)

    def sad(x: Any) -> Any:
        total: Any = 0
        for i, j in np.ndindex(10, 10):
            total += abs(x[:, :, i : i + 23, j : j + 23] - terms[:, i, j, None, None])
        return total.sum(1)

    def is_right(scores: np.ndarray) -> bool:
        return bool(np.isclose(scores[-1, 4, 7], abs(images[-1, :, 4:14, 7:17] - query).sum()))

    race(
        library, "tiles sad float32", (count * 529 * 300 / 1e9, "G terms/s"), images, sad, is_right
    )


def race_channelizer(library: Library, frames: int) -> None:
    length = CHANNELS * TAPS_PER_BRANCH
    taps = np.sinc((np.arange(length) - (length - 1) / 2) / CHANNELS) * np.kaiser(length, 9)
    prototype = library.upload((taps / taps.sum()).astype(np.float32))
    period = np.exp(2j * np.pi * 5 * np.arange(CHANNELS) / CHANNELS).astype(np.complex64)

    def with_arrays(x: Any) -> Any:
        rows, branches = x.reshape(-1, CHANNELS), prototype.reshape(-1, CHANNELS)
        count = frames - TAPS_PER_BRANCH + 1
        filtered = sum(rows[t : t + count] * branches[t] for t in range(TAPS_PER_BRANCH))
        return library.xp.fft.fft(filtered).T

    def with_channelize_poly(x: Any) -> Any:
        return importlib.import_module("cupyx.signal").channelize_poly(x, prototype, CHANNELS)

    def is_right(channels: np.ndarray) -> bool:
        """The tone comes out of one channel at full strength, whichever way they are numbered."""
        levels = abs(channels[:, frames // 2])
        return levels.argmax() in (5, CHANNELS - 5) and abs(levels.sum() - 1) < 1e-2

    job = with_channelize_poly if library.name == "cupy" else with_arrays
    work = (frames * CHANNELS / 1e6, "Msps")
    race(library, "channelizer 64 channels cf32", work, np.tile(period, frames), job, is_right)


def race_cells(library: Library, count: int, random: np.random.Generator) -> None:
    """Neither library has a tree, so this is every box against every cell."""
    side = count ** (-1 / 3)
    corners = random.random((3, 1, count))
    low, high = library.upload(corners), library.upload(corners + side)
    boxes = random.random((3, 200, 1))

    def count_hits(x: Any) -> Any:
        return ((low <= x + side) & (x <= high)).all(0).sum(1)

    def is_right(hits: np.ndarray) -> bool:
        return bool(hits[0] == (abs(corners[:, 0] - boxes[:, 0]) <= side).all(0).sum())

    race(library, "cells boxes, counted", (200 / 1e6, "M queries/s"), boxes, count_hits, is_right)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=["cupy", "torch", "numpy"])
    parser.add_argument("--torch-device", default="cuda")
    parser.add_argument("--small", action="store_true")
    arguments = parser.parse_args()
    library = Library(arguments.library, arguments.torch_device)
    random = np.random.default_rng(1)
    print(library.name, library.xp.__version__)
    race_tiles(library, 20 if arguments.small else 20_000, random)
    race_channelizer(library, 1 << 8 if arguments.small else 1 << 20)
    race_cells(library, 1000 if arguments.small else 998_250, random)


if __name__ == "__main__":
    main()
