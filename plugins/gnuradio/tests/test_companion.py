"""The definitions for GNU Radio Companion: grcc compiles flowgraphs that then run."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

PLUGIN = Path(__file__).parents[1]


def compile_and_run(flowgraph, folder):
    environment = {**os.environ, "GRC_BLOCKS_PATH": str(PLUGIN / "grc"), "HOME": str(folder)}
    subprocess.run(["grcc", "-o", folder, flowgraph], env=environment, check=True)
    return subprocess.check_output(
        [sys.executable, folder / "find_tone.py"], text=True
    ).splitlines()


def test_the_example_finds_its_tone(tmp_path):
    lines = compile_and_run(PLUGIN / "examples" / "find_tone.grc", tmp_path)
    assert lines[-1] == "0.00 0.00 1.00 0.00 0.00 0.00 0.00 0.00"


def test_the_other_blocks_in_a_row(tmp_path):
    """The example, with its tone doubled by a kernel and passed through two one-channel splits."""
    graph = yaml.safe_load((PLUGIN / "examples" / "find_tone.grc").read_text())
    fir = str(PLUGIN / "examples" / "fir.cl")
    for name, kind, parameters in [
        ("imports", "import", {"imports": "from gnuradio import ferry"}),
        ("ring", "variable", {"value": "ferry.channelizer_pipeline(1, [1])"}),
        ("double", "ferry_kernel", {"path": fir, "kernel": "fir", "parameters": "[2]"}),
        ("drop_in", "ferry_channelizer_ccf", {"nchans": "1", "taps": "[1]"}),
        ("into", "ferry_pipeline_sink", {"pipeline": "ring"}),
        ("out_of", "ferry_pipeline_source", {"pipeline": "ring"}),
    ]:
        states = graph["blocks"][0]["states"]
        graph["blocks"].append(
            {"name": name, "id": kind, "parameters": parameters, "states": states}
        )
    graph["connections"].remove(["one_second", "0", "channelizer", "0"])
    for source, target in [
        ("one_second", "double"),
        ("double", "drop_in"),
        ("drop_in", "into"),
        ("out_of", "channelizer"),
    ]:
        graph["connections"].append([source, "0", target, "0"])
    (tmp_path / "row.grc").write_text(yaml.safe_dump(graph))
    lines = compile_and_run(tmp_path / "row.grc", tmp_path)
    assert lines[-1] == "0.00 0.00 4.00 0.00 0.00 0.00 0.00 0.00"


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("ferry_channelizer_ccf", {}),
        ("ferry_channelizer", {"format": "rf32", "vector": "False", "gain": "2"}),
    ],
)
def test_outputs_may_stay_unconnected_and_a_trace_is_written(tmp_path, kind, parameters):
    """The example, with channel 2 alone connected. A real tone has half of its level there."""
    graph = yaml.safe_load((PLUGIN / "examples" / "find_tone.grc").read_text())
    named = {block["name"]: block for block in graph["blocks"]}
    named["channelizer"]["id"] = kind
    named["channelizer"]["parameters"] = {**parameters, "trace": str(tmp_path / "trace.json")}
    for name in ["tone", "one_second"]:
        named[name]["parameters"]["type"] = "float" if parameters else "complex"
    named["power"]["parameters"]["vlen"] = named["probe"]["parameters"]["vlen"] = "1"
    graph["connections"][2][1] = "2"
    (tmp_path / "one.grc").write_text(yaml.safe_dump(graph))
    assert compile_and_run(tmp_path / "one.grc", tmp_path)[-1] == "1.00"
    assert json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
