"""The code in docs/gnuradio.md, with OpenCL in the place of CUDA."""

import re
from pathlib import Path

import numpy as np
from flowgraphs import TAPS
from gnuradio import blocks, gr

PLUGIN = Path(__file__).resolve().parents[1]


def test_the_manual_runs(monkeypatch):
    page = (PLUGIN.parents[1] / "docs" / "gnuradio.md").read_text()
    examples = re.findall(r"```python\n((?!ferry\.).*?)```", page, re.S)  # but for signatures
    radio = blocks.vector_source_s(np.ones(2 * 640, np.int16).tolist(), vlen=2)
    graph, decoder = gr.top_block(), blocks.vector_sink_c()
    monkeypatch.chdir(PLUGIN / "examples")
    names = {"taps": TAPS, "graph": graph, "radio": radio, "decoder": decoder}
    exec("".join(examples).replace('"cuda"', '"opencl"'), names)
    graph.run()
    assert len(decoder.data()) == 10
