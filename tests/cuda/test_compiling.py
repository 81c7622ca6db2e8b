"""NVIDIA's instructions prove themselves before they are used, and NVRTC gets the right target."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("FERRY_BUILD", Path(__file__).resolve().parents[2] / "build"))

FAMILIES = {"bytes", "teams", "matrix"}
WORDS = ["runtime_dialect_teams", "runtime_program_dialect"]


def on_driver(*command, **environment):
    return subprocess.run(
        [BUILD / "on-test-driver", *command],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=300,
    )


def instructions(**environment):
    result = on_driver(BUILD / "ferry", "devices", "--device", "cuda", "--json", **environment)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)[0]["instructions"]


def those_with(key, families):
    return {name for name, family in families.items() if family[key]}


def check_the_words(**environment):
    result = on_driver(BUILD / "ferry-conformance", "--device", "cuda", *WORDS, **environment)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "2 passed" in result.stdout


@pytest.mark.parametrize("capability", ["75", "90"])
def test_a_sound_card_uses_all_its_instructions(capability):
    assert those_with("native", instructions(FERRY_TEST_CUDA_SM=capability)) == FAMILIES
    check_the_words(FERRY_TEST_CUDA_SM=capability)


@pytest.mark.parametrize(
    ("instruction", "family"),
    [
        ("vabsdiff4", "bytes"),
        ("dp4a", "bytes"),
        ("shf.r", "bytes"),
        ("shfl", "teams"),
        ("vote", "teams"),
        ("redux", "teams"),
        ("mma", "matrix"),
    ],
)
def test_the_portable_form_takes_over_from_a_wrong_instruction(instruction, family):
    families = instructions(FERRY_TEST_CUDA_WRONG=instruction)
    assert those_with("failed", families) == {family}
    assert those_with("native", families) == FAMILIES - {family}
    assert "wrong results" in families[family]["problem"]
    check_the_words(FERRY_TEST_CUDA_WRONG=instruction)


def test_the_portable_form_takes_over_from_an_instruction_that_does_not_compile():
    refusal = {"FERRY_TEST_CUDA_REFUSE": "NATIVE_MATRIX", "FERRY_TEST_CUDA_CACHE": ""}
    listing = on_driver(BUILD / "ferry", "devices", "--device", "cuda", **refusal).stdout
    assert re.search("matrix instructions: using the portable form.*did not compile", listing)
    assert "teams instructions: passed" in listing
    check_the_words(**refusal)


def test_the_portable_forms_can_be_asked_for():
    families = instructions(FERRY_INSTRUCTIONS="portable")
    assert set(families) == FAMILIES
    assert those_with("native", families) == those_with("failed", families) == set()


@pytest.mark.parametrize(
    ("defines", "wanted"),
    [
        ([], []),
        (
            ["NATIVE_BYTES", "NATIVE_TEAMS", "NATIVE_MATRIX"],
            ["vabsdiff4", "dp4a", "shfl.sync", "vote.sync", "redux.sync", "mma.sync"],
        ),
    ],
    ids=["portable", "native"],
)
def test_the_dialect_compiles_as_opencl_for_nvidias_cards(defines, wanted):
    """NVIDIA's OpenCL is clang underneath, and recent ones define __CUDA_ARCH__ for OpenCL too."""
    device = Path(__file__).resolve().parents[2] / "src" / "device"
    parts = ["dialect.cl", "kernels/bytes.cl", "kernels/teams.cl", "kernels/self_test.cl"]
    common = [
        "__OPENCL_VERSION__=120",
        "__CUDA_ARCH__=800",
        "COMPUTE_CAPABILITY=80",
        "FERRY_DIALECT=2",
        "GROUP=64",
        "RESULTS=9",
    ]
    target = ["-target", "nvptx64-nvidia-nvcl", "-march=sm_80", "-cl-std=CL1.2", "-O1", "-S"]
    result = subprocess.run(
        ["clang", *target, *(f"-D{name}" for name in common + defines), "-xcl", "-", "-o-"],
        input="".join((device / part).read_text() for part in parts),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert ".entry try_matrix" in result.stdout
    assert [name for name in wanted if name in result.stdout] == wanted
    assert bool(wanted) == ("inline asm" in result.stdout)
