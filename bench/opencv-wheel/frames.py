"""The tile search beside the opencv-python wheel, which has Intel's IPP, on one thread."""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import cv2
import ferry
import numpy as np

ROUNDS = 5
ONE_THREAD: dict[str, Any] = {"device": "cpu", "threads": 1}
NCC = cv2.TM_CCOEFF_NORMED
rng = np.random.default_rng(0)


def seconds(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def race(title: str, ours: Callable[[], Any], theirs: Callable[[], Any], share: float = 1) -> None:
    """Checks that the two agree, and times them in turn. OpenCV does `share` of the work."""
    if not all(word in title for word in sys.argv[1:]):
        return
    wanted = np.asarray(theirs())
    np.testing.assert_allclose(np.asarray(ours())[: len(wanted)], wanted, atol=1e-3)
    times = [(seconds(ours), seconds(theirs) / share) for _ in range(ROUNDS)]
    own, peer = (1e3 * statistics.median(each) for each in zip(*times, strict=True))
    ratio = statistics.median(peer / own for own, peer in times)
    print(f"{title:56} Ferry {own:7.1f} ms   OpenCV {peer:7.1f} ms   {ratio:5.1f}x", flush=True)


def race_frame(dtype: str, channels: int, side: int) -> None:
    frame = rng.integers(0, 256, (1080, 1920, channels)).astype(dtype)
    queries = [frame[40 * i : 40 * i + side, 70 * i : 70 * i + side].copy() for i in range(20)]
    maps = np.zeros((2, 1081 - side, 1921 - side), np.float32)
    name = f"{dtype} {'grey' if channels == 1 else 'colour'} {side}x{side}"
    race(
        f"ncc map of a 1080p frame, {name}",
        lambda: ferry.tiles.scores(frame, queries[0], "ncc", out=maps[0], **ONE_THREAD),
        lambda: cv2.matchTemplate(frame, queries[0], NCC, maps[1]),
    )
    images = ferry.ImageSet(frame, copy=False, **ONE_THREAD)
    race(
        f"20 templates in a 1080p frame, {name}",
        lambda: [(found.x[0], found.y[0]) for found in images.search_many(queries, "ncc")],
        lambda: [cv2.minMaxLoc(cv2.matchTemplate(frame, q, NCC, maps[1]))[3] for q in queries[:2]],
        share=2 / 20,
    )


def race_headline(dtype: str, metric: str, method: int) -> None:
    """OpenCV takes the images one by one, or all at once as a mosaic."""
    images = rng.integers(0, 256, (20_000, 32, 32, 3)).astype(dtype)
    query = images[0, 5:15, 9:19].copy()
    maps = ferry.tiles.scores(images, query, metric, **ONE_THREAD)
    part = images[:2000]
    mosaic = part.reshape(50, 40, 32, 32, 3).swapaxes(1, 2).reshape(1600, 1280, 3)
    scale = 1 / float(maps.max())

    def ours() -> Any:
        return scale * ferry.tiles.scores(images, query, metric, out=maps, **ONE_THREAD)[:1]

    def one_by_one() -> Any:
        each = [cv2.matchTemplate(image, query, method) for image in part]
        return [scale * each[0]]

    def at_once() -> Any:
        return [scale * cv2.matchTemplate(mosaic, query, method)[:23, :23]]

    race(f"headline {metric} map, {dtype}, image by image", ours, one_by_one, share=0.1)
    race(f"headline {metric} map, {dtype}, as a mosaic", ours, at_once, share=0.1)


def race_pairs(dtype: str) -> None:
    windows = rng.integers(0, 256, (2000, 32, 32)).astype(dtype)
    queries = windows[:, 5:21, 9:25].copy()
    pairs = list(zip(windows, queries, strict=True))

    def ours() -> Any:
        found = ferry.tiles.search_pairs(windows, queries, "ncc", subpixel=True, **ONE_THREAD)
        return np.stack([found.x, found.y], 1)

    race(
        f"2,000 pairs, 16x16 in 32x32, {dtype}",
        ours,
        lambda: [cv2.minMaxLoc(cv2.matchTemplate(*pair, NCC))[3] for pair in pairs],
    )


cv2.setNumThreads(1)
print(f"OpenCV {cv2.__version__}, {'with' if cv2.ipp.useIPP() else 'without'} IPP")
for dtype in "uint8", "float32":
    race_headline(dtype, "ssd", cv2.TM_SQDIFF)
    race_headline(dtype, "ncc", NCC)
    race_pairs(dtype)
    for channels in 1, 3:
        for side in 16, 64:
            race_frame(dtype, channels, side)
