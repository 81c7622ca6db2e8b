"""Warm calls from ordinary host arrays, on a device beside "cpu" and "auto": the whole trip."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ferry
import numpy as np
from race import CELLS, COLOURS, IMAGES, QUERY_SIDE, SAMPLES, SIDE, command_line, race, require

Call = Callable[[], Any]
random = np.random.default_rng(1)


def compare(title: str, calls: dict[str, Call], agree: Callable[[Any, Any], object]) -> None:
    wanted = calls["cpu"]()
    for name, call in calls.items():
        require(agree(call(), wanted), f"{title}, {name}")
    race(title, calls)


def on_each(device: str, prepare: Callable[[str], Call]) -> dict[str, Call]:
    return {"ferry": prepare(device), "cpu": prepare("cpu"), "auto": prepare("auto")}


def same_best(found: Any, wanted: Any) -> bool:
    """Among floats, matches that all but tie may change places."""
    place = ["image", "y", "x"]
    return found[0][place] == wanted[0][place] and np.allclose(found.score, wanted.score, 1e-4)


def race_search(device: str, title: str, images: Any, side: int, metric: str, top: int) -> None:
    query = images[-1, 4 : 4 + side, 7 : 7 + side].copy()
    search = partial(ferry.tiles.search, images, query, metric, top)
    compare(title, on_each(device, lambda name: partial(search, device=name)), same_best)


def race_tiles(device: str, small: bool) -> None:
    pixels = random.integers(0, 256, (4 if small else IMAGES, SIDE, SIDE, COLOURS), np.uint8)
    for images in (pixels.astype(np.float32), pixels):
        title = f"tiles sad {images.dtype} top 10 from host"
        race_search(device, title, images, QUERY_SIDE, "sad", 10)
    frame = random.integers(0, 256, (1, *((40, 50) if small else (1080, 1920)), COLOURS), np.uint8)
    race_search(device, "tiles ncc 1080p frame from host", frame, 16, "ncc", 1)

    query = pixels[3, 4 : 4 + QUERY_SIDE, 7 : 7 + QUERY_SIDE].copy()
    calls = on_each(
        device, lambda name: partial(ferry.ImageSet(pixels[:10], device=name).search, query)
    )
    compare("tiles small search resident", calls, same_best)


def race_channelizer(device: str, small: bool) -> None:
    count, channels = 1 << 14 if small else SAMPLES, 64
    samples = random.integers(-9999, 9999, (count, 2), np.int16)

    def prepare(name: str, allocate: Callable[..., Any] = np.zeros) -> Call:
        source = allocate(samples.shape, np.int16)
        source[:] = samples
        frames = allocate((count // channels, channels), np.complex64).T
        channelizer = ferry.Channelizer(
            channels, format="ci16", workload={"samples": count, "calls": 100}, device=name
        )

        def run() -> Any:
            channelizer.reset()
            return channelizer.process(source, out=frames)[:, -9:].copy()

        return run

    def agree(found: Any, wanted: Any) -> bool:
        return np.allclose(found, wanted, atol=1e-5)

    calls = on_each(device, prepare)
    compare("channelizer 64 channels ci16 from host", calls, agree)
    calls["ferry"] = prepare(device, partial(ferry.pinned, device=device))
    compare("channelizer 64 channels ci16 from pinned", calls, agree)


def cubes(count: int, side: float) -> Any:
    corners = random.random((count, 3))
    return np.stack([corners, corners + side], axis=2).reshape(count, 6)


def race_cells(device: str, small: bool) -> None:
    """Cells and boxes are of one size, at which a box meets ten cells."""
    count = 1000 if small else CELLS
    side = (10 / count) ** (1 / 3) / 2
    bounds, boxes = cubes(count, side), cubes(count, side)

    def prepare(name: str) -> Call:
        locator = ferry.CellLocator.from_bounds(bounds, workload={"calls": 100}, device=name)
        return partial(locator.within_bounds, boxes)

    def agree(found: Any, wanted: Any) -> bool:
        return np.array_equal(found.offsets, wanted.offsets) and found.ids.sum() == wanted.ids.sum()

    compare("cells million boxes from host", on_each(device, prepare), agree)


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--device", required=True)
    arguments = parser.parse_args()
    for job in (race_tiles, race_channelizer, race_cells):
        job(arguments.device, arguments.small)


if __name__ == "__main__":
    main()
