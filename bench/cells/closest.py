"""Closest points near a torus of a million triangles, beside libigl's AABB tree, on one thread."""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from typing import Any

os.environ["IGL_NUM_THREADS"] = "1"

import ferry
import igl
import numpy as np

TUBE = 0.3  # round a ring of radius 1
OFF = 0.02  # how far the queries are from the surface, on either side


def on_torus(u: Any, v: Any, tube: Any) -> Any:
    ring = 1 + tube * np.cos(v)
    return np.stack([ring * np.cos(u), ring * np.sin(u), tube * np.sin(v)], -1).reshape(-1, 3)


def torus(rings: int) -> tuple[Any, Any]:
    turns = (np.linspace(0, 2 * np.pi, count, endpoint=False) for count in (rings, rings // 2))
    u, v = np.meshgrid(*turns, indexing="ij")
    here = np.arange(u.size).reshape(u.shape)
    ahead, beside = np.roll(here, -1, 0), np.roll(here, -1, 1)
    across = np.roll(ahead, -1, 1)
    return on_torus(u, v, TUBE), np.stack([here, ahead, across, here, across, beside], -1).reshape(
        -1, 3
    )


def seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--small", action="store_true")
    asked = parser.parse_args()
    points, triangles = torus(60 if asked.small else 1000)
    count = 1000 if asked.small else 1_000_000
    rng = np.random.default_rng(5)
    u, v = rng.uniform(0, 2 * np.pi, (2, count))
    queries = on_torus(u, v, TUBE + rng.choice([-OFF, OFF], count))
    share = queries[: count // 20]  # the peer takes each query alone, so a part of them will do

    locator = ferry.CellLocator.from_arrays(points, triangles, "triangle", device="cpu", threads=1)
    tree = igl.AABB()
    tree.init(points, triangles)
    theirs = np.sqrt(tree.squared_distance(points, triangles, share)[0])
    np.testing.assert_allclose(locator.closest(queries).distances[: len(share)], theirs, atol=1e-12)

    field = {
        "ferry": (count, lambda: locator.closest(queries)),
        "ferry, signed": (count, lambda: locator.closest(queries, signed=True)),
        "ferry, the peer's share": (len(share), lambda: locator.closest(share)),
        "libigl AABB": (len(share), lambda: tree.squared_distance(points, triangles, share)),
    }
    rounds = [[seconds(run) / size for size, run in field.values()] for _ in range(asked.rounds)]
    print("cells closest points near a torus")
    for index, name in enumerate(field):
        rate = 1e-6 / statistics.median(times[index] for times in rounds)
        ratio = statistics.median(times[index] / times[0] for times in rounds)
        print(f"  {name:26}{rate:8.3f} M queries/s{ratio:8.2f}x")


if __name__ == "__main__":
    main()
