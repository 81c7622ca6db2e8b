"""The tables of scripts/gpu-check, from its logs."""

import re
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from race import command_line

Times = dict[str, dict[str, float]]  # milliseconds, by title and then by contender


class Figure(NamedTuple):
    label: str
    title: str  # in the logs
    target: float  # milliseconds on an H100
    parts: int = 1  # the figure is for one of this many


RESIDENT = [
    Figure("Headline top 10, float32", "tiles sad float32 planar top 10 resident", 0.35),
    Figure("Headline top 10, uint8", "tiles sad uint8 interleaved top 10 resident", 0.15),
    Figure("Headline `ncc` map, float32", "tiles ncc float32 planar resident", 0.6),
    Figure(
        "A query in a uint8 `ssd` batch of 64", "tiles ssd uint8 batch of 64 resident", 0.018, 64
    ),
    Figure("2^26 ci16 samples, 64 channels", "channelizer 64 channels ci16 resident", 0.32),
    Figure("The same, 1,024 channels", "channelizer 1024 channels ci16 resident", 0.42),
    Figure("The same, 4,096 channels", "channelizer 4096 channels ci16 resident", 0.5),
    Figure("Two million boxes, 10 hits", "cells boxes 10 hits uniform resident", 1.0),
    Figure("Two million boxes, 100 hits", "cells boxes 100 hits uniform resident", 2.3),
    Figure("Build of a million cells", "cells build uniform resident", 0.5),
    Figure("Refit of a million cells", "cells refit uniform resident", 0.2),
]
TRIPS = [
    Figure("Headline top 10, float32", "tiles sad float32 top 10 from host", 15),
    Figure("Headline top 10, uint8", "tiles sad uint8 top 10 from host", 4.5),
    Figure("`ncc` search of a 1080p frame", "tiles ncc 1080p frame from host", 2),
    Figure("2^26 ci16 samples, 64 channels", "channelizer 64 channels ci16 from host", 45),
    Figure("The same, from pinned arrays", "channelizer 64 channels ci16 from pinned", 25),
    Figure("A million boxes in a million cells", "cells million boxes from host", 12),
    Figure("A small resident search", "tiles small search resident", 0.05),
]
OPENCL_TARGET = 1.3  # times CUDA's time
NOT_PEERS = ("ferry", "floor", "cpu", "auto")


def read_times(folder: Path, device: str) -> Times:
    """From the logs of that device, and from those of the peers, which name none."""
    times: Times = defaultdict(dict)
    ending = "-on-" + re.sub(r"\W", "-", device)
    for log in sorted(folder.glob("*speed*.log")):
        if "-on-" in log.stem and not log.stem.endswith(ending):
            continue
        title = ""
        for line in log.read_text(errors="replace").splitlines():
            if found := re.match(r"  (\S.*?) +([\d.]+) ms", line):
                name = "ferry" if found[1] == "Ferry" else found[1]
                times[title][name] = float(found[2])
            else:
                title = line
    return times


def number(milliseconds: float | None) -> str:
    if milliseconds is None:
        return "-"
    return f"{milliseconds:.3g}" if milliseconds < 100 else f"{milliseconds:,.0f}"


def row(figure: Figure, times: Times, is_resident: bool, is_small: bool) -> list[str]:
    of = {name: time / figure.parts for name, time in times[figure.title].items()}
    own, floor = of.get("ferry"), of.get("floor")
    verdict = "NOT MEASURED" if own is None else "met" if own <= figure.target else "MISSED"
    if is_small and own is not None:
        verdict, floor = "only a trial", None
    if is_resident:
        beside = [number(floor), f"{floor / own:.0%}" if floor and own else "-"]
    else:
        beside = [number(of.get("cpu")), number(of.get("auto"))]
    peers = sorted((time, name) for name, time in of.items() if name not in NOT_PEERS)
    listed = "; ".join(f"{name}: {number(time)}" for time, name in peers) or "-"
    return [figure.label, number(own), number(figure.target), verdict, *beside, listed]


def print_table(heading: list[str], rows: list[list[str]]) -> None:
    for cells in (heading, ["---"] * len(heading), *rows):
        print("|", " | ".join(cells), "|")
    print()


def print_opencl_against_cuda(opencl: Times, cuda: Times) -> None:
    ratios = [
        (opencl[title]["ferry"] / cuda[title]["ferry"], title)
        for _, title, *_ in RESIDENT + TRIPS
        if "ferry" in opencl[title] and cuda[title].get("ferry")
    ]
    if ratios:
        ratio, title = max(ratios)
        verdict = "met" if ratio <= OPENCL_TARGET else "MISSED"
        print(f'OpenCL takes up to {ratio:.2f} times as long as CUDA, on "{title}".')
        print(f"The target is {OPENCL_TARGET}: {verdict}.\n")


def print_openmp(folder: Path) -> None:
    for log in folder.glob("OpenMP-speed*.log"):
        loops = dict(re.findall(r"^(count|list): *([\d.]+) ms", log.read_text(), re.M))
        if loops:
            print("The OpenMP example, for two million boxes in a million cells:", end=" ")
            print(", ".join(f"{loop} {time} ms" for loop, time in loops.items()) + ".\n")


def main() -> int:
    """Fails if a figure was not measured. A target is for one card, so to miss it is no failure."""
    parser = command_line(__doc__)
    parser.add_argument("folder")
    parser.add_argument("devices", nargs="*")
    arguments = parser.parse_args()
    folder, devices, small = arguments.folder, arguments.devices, arguments.small
    measured = {device: read_times(Path(folder), device) for device in devices}
    print("Times are medians of whole calls, in ms. The targets are for an H100.\n")
    for device, times in measured.items():
        common = [f"`{device}`", "Target", ""]
        heading = ["Resident", *common, "Floor", "Share of the floor", "Peers"]
        print_table(heading, [row(figure, times, True, small) for figure in RESIDENT])
        heading = ["From host arrays", *common, "`cpu`", "`auto`", "Peers"]
        print_table(heading, [row(figure, times, False, small) for figure in TRIPS])
    first = {device.partition(":")[0]: times for device, times in reversed(measured.items())}
    if "opencl" in first and "cuda" in first:
        print_opencl_against_cuda(first["opencl"], first["cuda"])
    print_openmp(Path(folder))
    titles = [figure.title for figure in RESIDENT + TRIPS]
    return any("ferry" not in times[title] for times in measured.values() for title in titles)


if __name__ == "__main__":
    sys.exit(main())
