"""The rules of docs/architecture.md, checked on the sources and on the objects in FERRY_BUILD."""

import graphlib
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FERRY_BUILD", ROOT / "build"))

RUNTIME = ["base", "trace", "device", "pipeline", "placement"]
JOBS = sorted(path.parent.name for path in ROOT.glob("src/*/model"))
LAYERS = [*RUNTIME, "fft", "job", *JOBS, "plan"]


@pytest.fixture(scope="module")
def symbols():
    """For each source of the library and the program: the kind of each of its global symbols."""
    found = {}
    for unit in json.loads((BUILD / "compile_commands.json").read_text()):
        source = Path(os.path.relpath(unit["file"], ROOT))
        if source.parts[0] in ("src", "cli"):
            target = Path(unit["directory"], re.search(r" -o (\S+)", unit["command"])[1])
            listing = subprocess.check_output(["nm", "-gP", target], text=True)
            kinds = {tuple(line.split()[:2]) for line in listing.splitlines()}
            found.setdefault(source, set()).update(kinds)
    return found


def test_every_job_has_the_same_folders():
    assert sorted(LAYERS) == sorted(path.name for path in ROOT.glob("src/*") if path.is_dir())
    for job in JOBS:
        folders = {path.name for path in (ROOT / "src" / job).iterdir() if path.is_dir()}
        assert folders == {"cpu", "gpu", "kernels", "model"}, job


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_includes_only_those_above_it(layer):
    above = LAYERS[: LAYERS.index(layer)]
    allowed = {layer, *(name for name in above if name not in JOBS or layer == "plan")}
    sources = list((ROOT / "src" / layer).rglob("*.[ch]"))
    assert sources
    for source in sources:
        assert set(re.findall(r'^#include "(\w+)/', source.read_text(), re.M)) <= allowed, source


def test_the_runtime_names_no_job():
    names = re.compile("|".join(f"(fy|ferry_job)_{job}" for job in JOBS), re.I)
    for layer in [*RUNTIME, "fft", "job"]:
        for source in (ROOT / "src" / layer).rglob("*.[ch]"):
            assert not names.search(source.read_text()), source


@pytest.mark.parametrize("job", [*JOBS, "fft"])
def test_symbols_carry_their_jobs_prefix(job, symbols):
    inner = {
        name
        for source, kinds in symbols.items()
        for name, kind in kinds
        if source.parts[:2] == ("src", job) and kind != "U" and not name.startswith("ferry_")
    }
    assert inner
    assert {name for name in inner if not name.startswith(f"fy_{job}_")} == set()


def test_no_files_call_each_other_in_a_circle(symbols):
    homes = {name: source for source in symbols for name, kind in symbols[source] if kind == "T"}
    calls = {
        source: {homes[name] for name, kind in kinds if kind == "U" and name in homes} - {source}
        for source, kinds in symbols.items()
    }
    assert any(calls.values())
    graphlib.TopologicalSorter(calls).prepare()
