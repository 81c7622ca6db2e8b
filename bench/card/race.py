"""Timing contenders in turn, and printing them as ../race.c does, for figures.py to read."""

import argparse
import statistics
import time
from collections.abc import Callable, Mapping

ROUNDS = 5

# The headline search, and the channelizer's and the locator's workloads.
IMAGES, SIDE, QUERY_SIDE, COLOURS = 20_000, 32, 10, 3
MAP_SIDE = SIDE - QUERY_SIDE + 1
SAMPLES, TAPS_PER_BRANCH = 1 << 26, 16
CELLS, BOXES = 998_250, 2_000_000


def command_line(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--small", action="store_true", help="sizes that only try the code")
    return parser


def race(title: str, contenders: Mapping[str, Callable[[], object]], share: float = 1) -> None:
    """Each has run before, to be checked. `share` is the part of the workload that a run does."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, run in contenders.items():
            start = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - start)
    print(title)
    for name, seconds in times.items():
        print(f"  {name:34} {1e3 * statistics.median(seconds) / share:10.3f} ms", flush=True)


def require(is_right: object, who: str) -> None:
    if not is_right:
        raise SystemExit(f"{who}: wrong result")
