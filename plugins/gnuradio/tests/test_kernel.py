"""The block that runs the user's own kernel."""

from pathlib import Path

import numpy as np
import pytest
from flowgraphs import TAPS, Graph, assert_close, noise, tag, wait_until
from gnuradio import blocks, ferry

FIR = Path(__file__).parents[1] / "examples" / "fir.cl"
SIGNATURE = "i64 count, i64 position, GLOBAL const float *parameters"

COUNTER = f"""
KERNEL void number(GLOBAL const u8 *in, GLOBAL float2 *out, {SIGNATURE})
{{
    i64 i = global_id(0);
    if (i < count)
        out[i] = make_float2((float)(position + i), (float)(GAIN * in[i]));
}}
"""

# Each item is the address of a gate in this process, which PoCL's kernels can read.
HELD = f"""
KERNEL void held(GLOBAL const u64 *in, GLOBAL float2 *out, {SIGNATURE})
{{
    i64 i = global_id(0);
    while (i == 0 && *(volatile GLOBAL u32 *)in[0] == 0)
        continue;
    if (i < count)
        out[i] = make_float2((float)(position + i), 0);
}}
"""


def test_history_carries_across_slots():
    samples = noise(20_003)
    block = ferry.kernel(FIR, "fir", history=len(TAPS) - 1, parameters=TAPS, slot_items=999)
    graph = Graph(samples, block, tags=[tag(1234, "rx_rate", 1e6)])
    assert_close(graph.result()[0], np.convolve(samples, TAPS)[: len(samples)])
    assert graph.tags(0) == [(1234, "rx_rate", 1e6)]


def test_item_sizes_defines_and_position(tmp_path):
    (tmp_path / "ядро.cl").write_text("\ufeff" + COUNTER)
    block = ferry.kernel(tmp_path / "ядро.cl", "number", 1, 8, defines="GAIN=3", slot_items=301)
    values = np.arange(1000) % 251
    actual = Graph(blocks.vector_source_b(values.tolist()), block).result()[0]
    assert np.array_equal(actual, np.arange(1000) + 3j * values)


@pytest.mark.parametrize("ending", ["release", "lock", "stop"])
def test_a_held_kernel_stalls_neither_work_nor_uploads(tmp_path, pocl, ending):
    (tmp_path / "held.cl").write_text(HELD)
    gate = np.zeros(1, np.uint32)
    count = 400 if ending == "lock" else 1000  # unlock() drops what the ring has no room for
    addresses = np.full(count, gate.ctypes.data, np.uint64)
    pipeline = ferry.kernel_pipeline(
        tmp_path / "held.cl", "held", device=pocl, slot_items=100, slots=4, max_latency=3600
    )
    sink = ferry.pipeline_sink(pipeline)
    source = blocks.vector_source_i(addresses.view("i4").tolist(), vlen=2)
    graph = Graph(source, sink, last=ferry.pipeline_source(pipeline))
    graph.start()
    try:
        # The scheduler counts items as read only after work() has returned.
        wait_until(lambda: sink.nitems_read(0) == 400 and pipeline.counters()["uploaded"] == 4)
        if ending == "lock":
            graph.lock()
            graph.unlock()
        if ending == "stop":
            graph.stop()
            graph.wait()
        assert pipeline.counters()["computed"] == 0
    finally:
        gate[0] = 1
    if ending != "stop":
        graph.wait()
        assert np.array_equal(graph.channels()[0], np.arange(count))
    wait_until(lambda: pipeline.counters()["computed"] >= 4)


def test_a_failed_launch_ends_the_flowgraph(tmp_path):
    (tmp_path / "wrong.cl").write_text("KERNEL void wrong(GLOBAL float *only) { only[0] = 0; }")
    block = ferry.kernel(tmp_path / "wrong.cl", "wrong")
    assert Graph(blocks.null_source(8), block).result().size == 0
    assert "wrong" in block.pipeline().failure()


def test_mistakes_are_explained(tmp_path):
    (tmp_path / "broken.cl").write_text("\n\nKERNEL void broken(void) { nonsense; }")
    with pytest.raises(RuntimeError, match=r"broken\.cl:3"):
        ferry.kernel(tmp_path / "broken.cl", "broken")
    with pytest.raises(ValueError, match=r"absent\.cl"):
        ferry.kernel(tmp_path / "absent.cl", "fir")
    with pytest.raises(ValueError, match="iir"):
        ferry.kernel(FIR, "iir", history=len(TAPS) - 1)
    with pytest.raises(RuntimeError, match="cpu"):
        ferry.kernel(FIR, "fir", device="cpu")
