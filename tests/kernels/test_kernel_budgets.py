"""What can be known of the benchmarks' kernels without a card: their use of registers, and their
traffic to global memory. FERRY_BUILD names a build with FERRY_CUDA_TESTS."""

import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("FERRY_BUILD", Path(__file__).resolve().parents[2] / "build"))

# Words that pick one benchmark, and the most that its modelled sectors may be of the minimum.
# A tree is far from it because every query reads the upper nodes, and the model has no cache.
SECTOR_FACTORS = [
    ("tiles", ["sad float32", "planar", "resident"], 2),
    ("tiles", ["sad uint8", "interleaved", "resident"], 2),
    ("channelizer", [" 64 channels cf32 resident"], 2),
    ("channelizer", [" 64 channels ci16 resident"], 2),
    ("cells", ["boxes 10 hits uniform resident"], 5),
]

# The most registers and bytes of local memory with which, on sm_90, as many groups of a kernel run
# at once as of the program that its design was timed with.
OCCUPANCY = {
    "cells": {
        "find_packets": (64, 6144),
        "find_hits": (40, 0),
        "list_records": (32, 16384),
        "bucket_queries": (32, 0),
    },
}


def run_benchmark(launcher, job, device, words, **environment):
    command = [BUILD / launcher, BUILD / f"bench-{job}-device", "--device", device, "--small"]
    result = subprocess.run(
        [*command, "--rounds", "0", *words],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.mark.parametrize("capability", ["75", "90"])
@pytest.mark.parametrize("job", ["tiles", "channelizer", "tuner", "cells"])
def test_kernels_stay_in_registers(job, capability, tmp_path):
    usage = tmp_path / "usage"
    run_benchmark(
        "on-test-driver",
        job,
        "cuda",
        [],
        FERRY_TEST_CUDA_SM=capability,
        FERRY_TEST_CUDA_USAGE=str(usage),
        FERRY_TEST_CUDA_CACHE="",
    )
    report = usage.read_text()
    kernels = re.findall(
        r"properties for (\w+)\n.* (\d+) bytes stack frame, (\d+) bytes spill stores, (\d+)", report
    )
    assert 0 < report.count(f"for 'sm_{capability}'") <= len(kernels)
    for name, frame, stores, loads in kernels:
        assert (int(stores), int(loads)) == (0, 0), f"{name} spills"
        assert int(frame) == 0, f"{name} has a stack frame"
    for name, most in OCCUPANCY.get(job, {}).items() if capability == "90" else []:
        used = re.search(rf"properties for {name}\n.*\n.*Used (\d+) registers(.*)", report)
        local_bytes = re.search(r"(\d+) bytes smem", used[2])
        assert int(used[1]) <= most[0], f"{name} has too many registers"
        assert not local_bytes or int(local_bytes[1]) <= most[1], f"{name} has too much memory"


@pytest.mark.parametrize(("job", "words", "limit"), SECTOR_FACTORS, ids=str)
def test_global_traffic_is_near_its_minimum(job, words, limit):
    """This also runs them with work-groups of 64 and 32 KB of local memory."""
    plugin = str(BUILD / "liboclgrind-sectors.so")
    result = run_benchmark("on-oclgrind", job, "opencl", words, OCLGRIND_PLUGINS=plugin)
    modelled, minimum = Counter(), Counter()
    for name, sectors, least in re.findall(r"^sectors (\w+) (\d+) (\d+)$", result.stderr, re.M):
        modelled[name] += int(sectors)
        minimum[name] += int(least)
    factor = sum(modelled.values()) / sum(minimum.values())
    print(
        job, *words, f"{factor:.2f}x", {name: (modelled[name], minimum[name]) for name in minimum}
    )
    assert 1 <= factor <= limit
