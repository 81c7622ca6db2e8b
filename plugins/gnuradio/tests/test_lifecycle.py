"""Ends, stops, pauses and silences. A hang ends the run through conftest's guard."""

import time

import numpy as np
import pytest
from flowgraphs import TAPS, Feed, Graph, assert_close, noise, stock, tag, wait_until
from gnuradio import blocks, ferry, gr

SAMPLES = noise(20_003)


@pytest.mark.parametrize("count", [0, 7, 8, 1000, 1001])
def test_nothing_is_lost_at_the_end(count):
    block = ferry.channelizer_ccf(8, TAPS, slot_items=1000, max_latency=3600)
    actual = Graph(SAMPLES[:count], block).result()
    assert np.allclose(actual, stock(SAMPLES, 8)[:, : count // 8], atol=1e-5)
    assert actual.shape == (8, count // 8)


def test_a_head_downstream_ends_an_endless_source(device):
    graph = gr.top_block()
    block = ferry.channelizer(8, TAPS, device=device, select=[3], slot_items=4096)
    sink = blocks.vector_sink_c()
    head = blocks.head(gr.sizeof_gr_complex, 2000)
    graph.connect(blocks.vector_source_c(SAMPLES, repeat=True), block, head, sink)
    graph.run()
    assert_close(np.array(sink.data()), stock(SAMPLES, 8)[3, :2000])


def test_stop_returns_while_the_ring_is_full(device):
    graph = gr.top_block()
    block = ferry.channelizer(8, TAPS, device=device, select=[3], slot_items=1 << 16, slots=2)
    never = Feed()
    blocked = blocks.add_cc()
    graph.connect(blocks.null_source(8), block, blocked, blocks.null_sink(8))
    graph.connect(never.source, (blocked, 1))
    graph.start()

    def ring_is_stuck():
        before = block.pipeline().counters()
        time.sleep(0.05)
        return (
            before == block.pipeline().counters() and before["downloaded"] == before["released"] + 2
        )

    wait_until(ring_is_stuck)
    graph.stop()
    never.close()
    graph.wait()
    assert block.pipeline().failure() == ""


def test_a_silent_source_leaves_nothing_waiting(device):
    feed = Feed()
    block = ferry.channelizer_ccf(8, TAPS, device=device, max_latency=0.005)
    graph = Graph(feed.source, block)
    graph.start()
    for start, end in (0, 100), (100, 108), (108, 500):
        feed.send(SAMPLES[start:end])
        wait_until(lambda end=end: graph.frames() == end // 8)
    feed.close()
    graph.wait()
    assert_close(graph.channels(), stock(SAMPLES[:500], 8))


def test_the_latency_is_the_users_to_set():
    feed = Feed()
    block = ferry.channelizer_ccf(8, TAPS, max_latency=3600)
    graph = Graph(feed.source, block)
    graph.start()
    feed.send(SAMPLES[:800])
    time.sleep(0.3)
    assert block.pipeline().counters()["submitted"] == 0
    block.pipeline().set_max_latency(0)
    wait_until(lambda: graph.frames() == 100)
    feed.close()
    graph.wait()


def test_an_idle_block_uses_no_processor(device):
    feed = Feed()
    graph = Graph(feed.source, ferry.channelizer_ccf(8, TAPS, device=device))
    graph.start()
    feed.send(SAMPLES[:800])
    wait_until(lambda: graph.frames() == 100)
    before = time.process_time()
    time.sleep(0.5)
    used = time.process_time() - before
    feed.close()
    graph.wait()
    assert used < 0.025


def test_a_busy_stream_goes_on_across_many_locks(device):
    """GNU Radio empties its own buffers at each unlock(), so the tone is one that hides a gap."""
    block = ferry.channelizer(8, TAPS, device=device, select=[0], slot_items=500)
    graph = Graph(blocks.vector_source_c([1] * 1000, repeat=True), block)
    graph.start()
    wait_until(lambda: graph.sinks[0].nitems_read(0) > 0)
    for _ in range(20):
        graph.lock()
        graph.unlock()
    wait_until(lambda: graph.sinks[0].nitems_read(0) > 0)
    graph.stop()
    graph.wait()
    settled = graph.channels()[0, len(TAPS) // 8 :]
    assert np.allclose(settled, TAPS.sum(), atol=1e-5)  # the filter never started afresh


def test_a_waiting_slot_and_its_tags_survive_a_rewiring(device):
    pipeline = ferry.channelizer_pipeline(8, TAPS, device=device, select=[3], max_latency=3600)
    sink, source = ferry.pipeline_sink(pipeline), ferry.pipeline_source(pipeline)
    first = blocks.vector_source_c(SAMPLES[:803], tags=[tag(80, "mark", 1)])

    class Stall(gr.basic_block):
        """Passes its input on, and then neither gives more nor ends."""

        def forecast(self, count, inputs):
            return [0]

        def general_work(self, inputs, outputs):
            count = min(len(inputs[0]), len(outputs[0]))
            outputs[0][:count] = inputs[0][:count]
            self.consume(0, count)
            time.sleep(0.002)
            return count

    stall = Stall("stall", [np.complex64], [np.complex64])
    graph = Graph(stall, sink, last=source)
    graph.connect(first, stall)
    graph.start()
    wait_until(lambda: sink.nitems_read(0) == 803)
    graph.lock()
    graph.disconnect(first, stall, sink)
    graph.connect(blocks.vector_source_c(SAMPLES[803:], tags=[tag(5, "mark", 2)]), sink)
    graph.unlock()
    graph.wait()
    assert_close(graph.channels(), stock(SAMPLES, 8)[[3]])
    assert graph.tags(0) == [(10, "mark", 1), (101, "mark", 2)]


def test_each_start_is_a_new_stream(device):
    source = blocks.vector_source_c(SAMPLES)
    graph = Graph(source, ferry.channelizer_ccf(8, TAPS, device=device))
    first = graph.result()
    source.rewind()
    assert np.array_equal(graph.result(), np.hstack([first, first]))
