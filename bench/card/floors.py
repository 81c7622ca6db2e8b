"""Each resident workload's floor on one device, and the tile search by a plain kernel.

A floor is the time of the formula's arithmetic alone, or of moving the bytes once.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import ferry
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
    command_line,
    race,
    require,
)

STEPS = 64  # in a round of a kernel that churns
PIXELS = IMAGES * MAP_SIDE**2 * QUERY_SIDE**2  # that the headline search compares
TEAM_TERMS = 8 * 16 * 8 * 32  # in a round of churn_matrices


class Bench:
    def __init__(self, device: str, small: bool) -> None:
        self.device, self.small = ferry.Device(device), small
        self.queue = ferry.Queue(self.device)
        self.launches = 1 if small else 10  # for each wait, so that the wait does not count
        self.group = 32 if small else 256
        sizes = {"SIDE": SIDE, "QUERY_SIDE": QUERY_SIDE, "MAP_SIDE": MAP_SIDE, "COLOURS": COLOURS}
        self.program = ferry.Program(
            Path(__file__).with_suffix(".cl"),
            defines={"FERRY_DIALECT": 2, "GROUP": self.group, "STEPS": STEPS, **sizes},
            device=self.device,
        )

    def runner(self, kernel: str, groups: int, *arguments: Any) -> Callable[[], None]:
        def run() -> None:
            for _ in range(self.launches):
                self.program.launch(
                    kernel, *arguments, groups=groups, group_size=self.group, queue=self.queue
                )
            self.queue.finish()

        run()
        return run

    def arithmetic(
        self, title: str, kernel: str, tap: np.generic, per_round: int, needed: int
    ) -> None:
        """An item does `per_round` of the `needed` steps in each round."""
        groups, rounds = (2, 1) if self.small else (16 * self.device.info.compute_units, 200)
        out = ferry.empty(groups * self.group, tap.dtype, self.device)
        run = self.runner(kernel, groups, out, tap, np.int32(rounds))
        race(title, {"floor": run}, self.launches * out.size * rounds * per_round / needed)

    def traffic(self, bytes_of: dict[str, int]) -> None:
        items = 1 << 10 if self.small else SAMPLES // 2
        source, target = (ferry.empty((items, words), np.uint32, self.device) for words in (2, 4))
        self.queue.fill(source)
        run = self.runner("widen", items // self.group, source, target)
        for title, needed in bytes_of.items():
            race(title, {"floor": run}, self.launches * (source.nbytes + target.nbytes) / needed)

    def plain_kernel(self, title: str, pixel: str, score: str) -> None:
        random = np.random.default_rng(1)
        count = 2 if self.small else IMAGES
        images = random.integers(0, 256, (count, COLOURS, SIDE, SIDE), np.uint8).astype(pixel)
        query = images[0, :, :QUERY_SIDE, :QUERY_SIDE]
        maps = ferry.empty((count, MAP_SIDE, MAP_SIDE), score, self.device)
        resident = (ferry.upload(array, self.device) for array in (images, query))
        run = self.runner(f"plain_{pixel}", count, *resident, maps)
        window = images[-1, :, 4 : 4 + QUERY_SIDE, 7 : 7 + QUERY_SIDE]
        require(maps[-1, 4, 7].numpy() == abs(window.astype(float) - query).sum(), title)
        race(title, {"a plain kernel, the map alone": run}, self.launches * count / IMAGES)


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--device", required=True)
    arguments = parser.parse_args()
    bench = Bench(arguments.device, arguments.small)

    floats, as_bytes = (
        f"tiles sad {layout} top 10 resident" for layout in ("float32 planar", "uint8 interleaved")
    )
    terms, tap, word = PIXELS * COLOURS, np.float32(0.5), np.uint32(0x01020304)
    bench.arithmetic(floats, "churn_sad", tap, STEPS, terms)
    bench.arithmetic(as_bytes, "churn_bytes", word, STEPS, PIXELS)
    bench.arithmetic("tiles ncc float32 planar resident", "churn_products", tap, STEPS, terms)
    batch = "tiles ssd uint8 batch of 64 resident"
    bench.arithmetic(batch, "churn_matrices", word, TEAM_TERMS // 32, 64 * terms)
    bench.plain_kernel(floats, "float32", "float32")
    bench.plain_kernel(as_bytes, "uint8", "uint32")

    # A box is six doubles, an offset and its ids. A cell is four corners in, and six floats out.
    bench.traffic(
        {f"channelizer {m} channels ci16 resident": SAMPLES * (4 + 8) for m in (64, 1024, 4096)}
        | {f"cells boxes {n} hits uniform resident": BOXES * (48 + 8 + 4 * n) for n in (10, 100)}
        | {f"cells {step} uniform resident": CELLS * (16 + 24) for step in ("build", "refit")}
    )


if __name__ == "__main__":
    main()
