"""The test driver catches each planted fault, and Ferry finds an NVRTC that suits the card."""

import os
import re
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("FERRY_BUILD", Path(__file__).resolve().parents[2] / "build"))

FAULTS = {
    "no-wait-for-upload": "wrong result",
    "no-wait-for-kernel": "wrong result",
    "early-read": "wrong result",
    "early-reuse": "wrong result",
    "early-unload": "still queued",
    "no-barrier": "wrong result",
    "host-dereference": "the host dereferenced device memory",
    "overrun": "out of bounds",
    "pageable-copy": "pageable memory",
    "no-context": "a thread with no context",
    "default-stream": "the default stream",
    "blocking-stream": "a blocking stream",
    "misaligned-load": "misaligned",
    "stalling-free": "waits for every stream",
    "late-wait": "a late callback",
    "spinning-wait": "a wait that spins",
}


def run(*command, **environment):
    environment = {**os.environ, **environment}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)


def plant(fault, seed):
    command = [BUILD / "on-test-driver", BUILD / "cuda-planted", fault]
    return run(*command, FERRY_TEST_CUDA_SEED=str(seed))


@pytest.mark.parametrize("seed", range(4))
def test_a_correct_program_passes_in_any_order(seed):
    result = plant("none", seed)
    assert (result.returncode, result.stdout) == (0, "right result\n"), result.stderr


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(fault):
    result = plant(fault, 0)
    assert result.returncode != 0
    assert FAULTS[fault] in result.stderr


def test_seeded_orders_catch_a_missing_wait():
    assert any("wrong result" in plant("no-wait-for-upload", seed).stderr for seed in range(1, 9))


def describe_card(**environment):
    """The card's line in the list of devices, with Ferry's own search for NVRTC."""
    environment = {"LD_LIBRARY_PATH": str(BUILD / "test-driver"), **environment}
    result = run(BUILD / "example-devices", **environment)
    assert result.returncode == 0, result.stderr
    return re.search(r"^cuda.*", result.stdout, re.M)[0]


def real_nvrtc():
    cache = (BUILD / "CMakeCache.txt").read_text()
    return Path(re.search(r"^NVRTC_LIBRARY:\w+=(.*)", cache, re.M)[1])


@pytest.mark.parametrize(
    ("variable", "folder"),
    [
        ("CUDA_HOME", "lib64"),
        ("CONDA_PREFIX", "lib"),
        ("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib"),
    ],
)
def test_nvrtc_is_found_where_it_is_installed(variable, folder, tmp_path):
    library = tmp_path / folder / real_nvrtc().name
    library.parent.mkdir(parents=True)
    library.symlink_to(real_nvrtc())
    roots = {"CUDA_HOME": "", "CUDA_PATH": "", "VIRTUAL_ENV": "", variable: str(tmp_path)}
    trace = tmp_path / "trace"
    card = describe_card(**roots, LD_DEBUG="files", LD_DEBUG_OUTPUT=str(trace))
    assert "NVRTC 1" in card
    assert str(library) in next(tmp_path.glob("trace.*")).read_text()


def test_an_unsuitable_nvrtc_is_explained():
    old_card = describe_card(FERRY_NVRTC=str(real_nvrtc()), FERRY_TEST_CUDA_SM="30")
    assert "unavailable" in old_card
    assert "no longer compiles for sm_30" in old_card
    assert "FERRY_NVRTC=/nowhere: NVRTC was not found" in describe_card(FERRY_NVRTC="/nowhere")
