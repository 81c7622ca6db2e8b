"""Each headline workload through Python and from C, the cost of a tiny call, and the import."""

import ctypes
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from typing import Any

import ferry
import numpy as np

ROUNDS = 11
TYPES = {"uint8": 1, "float32": 9}
ONE_THREAD: dict[str, Any] = {"device": "cpu", "threads": 1}
library = ctypes.CDLL(sys.argv[1])
rng = np.random.default_rng(1)


def call(name: str, *arguments: Any) -> None:
    """A C function that returns a status. Arrays go as their addresses."""
    plain = [a.ctypes.data_as(ctypes.c_void_p) if hasattr(a, "ctypes") else a for a in arguments]
    if getattr(library, name)(*plain) != 0:
        sys.exit(f"{name} failed")


def create(name: str, *arguments: Any) -> ctypes.c_void_p:
    handle = ctypes.c_void_p()
    call(name, *arguments, ctypes.byref(handle))
    return handle


def seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def race(title: str, python: Callable[[], object], c: Callable[[], object]) -> None:
    rounds = [(seconds(python), seconds(c)) for _ in range(ROUNDS)]
    ratio = statistics.median(ours / theirs for ours, theirs in rounds)
    print(f"{title:36}{1e3 * statistics.median(r[0] for r in rounds):8.1f} ms   {ratio:.2f}x C")


def require(same: bool) -> None:
    if not same:
        sys.exit("Python and C disagree")


def race_tiles(device: ctypes.c_void_p, dtype: str) -> None:
    images = rng.integers(0, 256, (20_000, 32, 32, 3), np.uint8).astype(dtype)
    query = images[7, 5:15, 5:15].copy()
    ours = ferry.tiles.scores(images, query, **ONE_THREAD)
    theirs = np.zeros_like(ours)
    arguments = device, TYPES[dtype], images, query, theirs
    call("score_tiles", *arguments)
    require(np.array_equal(ours, theirs))
    race(
        f"tiles sad {dtype}",
        lambda: ferry.tiles.scores(images, query, out=ours, **ONE_THREAD),
        lambda: call("score_tiles", *arguments),
    )


def race_channelizer(device: ctypes.c_void_p) -> None:
    samples = rng.standard_normal(1 << 25, np.float32).view(np.complex64)
    taps = np.hanning(64 * 16).astype(np.float32)
    channelizer = ferry.Channelizer(64, taps, **ONE_THREAD)
    ours = channelizer.process(samples)
    theirs = np.zeros_like(ours)
    arguments = create("make_channelizer", device, taps), ctypes.c_int64(len(samples)), samples
    call("split", *arguments, theirs)
    require(np.array_equal(ours, theirs))
    race(
        "channelizer 64",
        lambda: channelizer.process(samples, out=ours),
        lambda: call("split", *arguments, theirs),
    )


def race_cells(device: ctypes.c_void_p) -> None:
    def random_boxes(count: int, width: float) -> Any:
        return rng.random((count, 3)).repeat(2, axis=1) + [0, width] * 3

    bounds, boxes = random_boxes(1_000_000, 0.01), random_boxes(1_000_000, 0.0115)
    locator = ferry.CellLocator.from_bounds(bounds, **ONE_THREAD)
    theirs = create("make_locator", device, ctypes.c_int64(len(bounds)), bounds)
    hits = ctypes.c_int64()
    arguments = theirs, ctypes.c_int64(len(boxes)), boxes, ctypes.byref(hits)
    call("find_boxes", *arguments)
    require(len(locator.within_bounds(boxes).ids) == hits.value)
    race(
        "cells boxes, 10 hits",
        lambda: locator.within_bounds(boxes),
        lambda: call("find_boxes", *arguments),
    )


def time_tiny_calls() -> None:
    """On the default device. The times are whole, and so bound the overhead."""
    image, samples, box = np.ones((4, 4), np.uint8), np.ones(4, np.complex64), np.zeros((1, 6))
    channelizer, locator = ferry.Channelizer(4, [1.0]), ferry.CellLocator.from_bounds(box)
    calls: dict[str, Callable[[], object]] = {
        "tiles.scores": lambda: ferry.tiles.scores(image, image),
        "tiles.search": lambda: ferry.tiles.search(image, image),
        "Channelizer.process": lambda: channelizer.process(samples),
        "CellLocator.within_bounds": lambda: locator.within_bounds(box),
    }
    for title, run in calls.items():
        each = statistics.median(timeit.repeat(run, number=1000, repeat=ROUNDS))
        print(f"{'a tiny ' + title:36}{1e3 * each:8.1f} us")


def time_import() -> None:
    script = "import numpy, time; t = time.time(); import ferry; print(time.time() - t)"
    times = [float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(ROUNDS)]
    print(f"{'import, after NumPy':36}{1e3 * statistics.median(times):8.1f} ms")


def main() -> None:
    options = (ctypes.c_int64 * 3)(24, 0, 1)  # ferry_device_options, as far as threads
    device = create("ferry_device_create", b"cpu", options)
    for dtype in TYPES:
        race_tiles(device, dtype)
    race_channelizer(device)
    race_cells(device)
    time_tiny_calls()
    time_import()


if __name__ == "__main__":
    main()
