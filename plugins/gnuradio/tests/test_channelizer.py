"""The channelizer's results and tags, beside the stock block's."""

import fcntl
import json
import os
import time

import numpy as np
import pytest
from flowgraphs import TAPS, Feed, Graph, assert_close, noise, stock, tag, wait_until
from gnuradio import blocks, ferry, gr
from gnuradio.filter import pfb

SAMPLES = noise(20_003)


@pytest.mark.parametrize(("channels", "decimation"), [(8, 8), (5, 5), (12, 8)])
def test_it_equals_the_stock_block_to_the_last_frame(device, channels, decimation):
    block = ferry.channelizer_ccf(
        channels, TAPS, channels / decimation, 100, device, slot_items=999
    )
    assert_close(Graph(SAMPLES, block).result(), stock(SAMPLES, channels, decimation))


def test_many_ports_over_several_slots():
    samples = noise(1_200_003)
    assert_close(Graph(samples, ferry.channelizer_ccf(64, TAPS)).result(), stock(samples, 64))


def test_default_taps_are_those_of_create_taps():
    taps = ferry.channelizer_ccf.create_taps(8, 60)
    block = ferry.channelizer_ccf(8, atten=60)
    assert sum(taps) == pytest.approx(1)
    assert len(taps) < len(ferry.channelizer_ccf.create_taps(8))
    assert np.array_equal(block.taps(), pfb.channelizer_ccf(8, taps).taps())
    assert_close(Graph(SAMPLES, block).result(), stock(SAMPLES, 8, taps=taps))


def test_a_ratio_that_the_stock_block_rejects():
    block = ferry.channelizer(256, TAPS, np.float32(256 / 190), vector=True)
    filtered = np.convolve(SAMPLES, TAPS)[189 : len(SAMPLES) : 190]
    assert_close(Graph(SAMPLES, block).result()[0], filtered)


def test_only_some_outputs_need_be_connected(device):
    block = ferry.channelizer_ccf(8, TAPS, device=device)
    block.set_channel_map([7, 2, 2])
    block.set_channel_map([])
    assert block.channel_map() == [7, 2, 2, 3, 4, 5, 6, 7]
    assert_close(Graph(SAMPLES, block, ports=4).result(), stock(SAMPLES, 8)[[7, 2, 2, 3]])


def test_vector_output_from_int16(device):
    parts = (SAMPLES.view("f4") * 32767).astype("i2")
    block = ferry.channelizer(8, TAPS, device=device, format="ci16", vector=True, select=[5, 0, 1])
    actual = Graph(blocks.vector_source_s(parts, vlen=2), block).result()
    assert_close(actual, stock((parts / np.float32(32768)).view("c8"), 8)[[5, 0, 1]])


def test_outputs_before_a_connected_one_may_be_left():
    block = ferry.channelizer_ccf(8, TAPS)
    block.leave_unconnected([0, 1, 2, 4, 5, 6, 7])
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    graph.connect(blocks.vector_source_c(SAMPLES), block)
    graph.connect((block, 3), sink)
    graph.run()
    assert_close(np.array(sink.data()), stock(SAMPLES, 8)[3])
    assert block.pipeline().counters()["output_bytes"] == 4 * 8 * len(sink.data())
    with pytest.raises(ValueError, match="ports"):
        block.leave_unconnected([8])


@pytest.mark.parametrize("vector", [False, True])
def test_real_samples_in_and_int16_out_to_the_last_sample(device, vector):
    real = (SAMPLES.real * 32767).astype("i2")
    padded = np.concatenate([real / np.float32(32768), np.zeros(len(TAPS) - 1)]).astype("c8")
    plain = np.ascontiguousarray(stock(padded, 8)[:5].T).view("f4") * 8 * 32768
    options = {"format": "ri16", "output_format": "ci16", "gain": 8, "flush": True}
    block = ferry.channelizer(8, TAPS, device=device, vector=vector, slot_items=50, **options)
    sinks = [blocks.vector_sink_s(10)] if vector else [blocks.vector_sink_s(2) for _ in range(5)]
    graph = gr.top_block()
    graph.connect(blocks.vector_source_s(real), block)
    for port, sink in enumerate(sinks):
        graph.connect((block, port), sink)
    graph.run()
    found = np.hstack([np.reshape(sink.data(), (len(plain), -1)) for sink in sinks])
    assert np.abs(found - plain.clip(-32768, 32767)).max() < 1
    assert block.clipped() == pytest.approx((abs(plain) > 32768).reshape(-1, 2).any(1).sum(), abs=2)
    assert block.clipped() > 100


def test_real_channels_on_a_moved_grid_get_their_frequencies():
    options = {"format": "rf32", "offset": 0.25, "keep_edges": True, "samp_rate": 8e6}
    block = ferry.channelizer(8, None, 2, select=[4, 1], **options)
    source = blocks.vector_source_f(SAMPLES.real, tags=[tag(0, "rx_freq", 0.0)])
    graph = Graph(source, block)
    graph.run()
    assert [graph.tags(port)[0][2] for port in range(2)] == [4.25e6, 1.25e6]


@pytest.mark.parametrize("select", [None, [0]])
def test_a_retune_soon_reaches_a_slow_consumer(select):
    """The consumer is a pipe that the test reads. The stock block lags by one buffer, 8,191."""
    block = ferry.channelizer(8, select=select, device="cpu")
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    graph = gr.top_block()
    graph.connect(blocks.vector_source_c([1] * 8192, True), block)
    graph.connect(block, blocks.file_descriptor_sink(gr.sizeof_gr_complex, writer))
    graph.start()
    with open(reader, "rb", buffering=0) as pipe:
        for _ in range(40):
            pipe.read(4096)
            time.sleep(0.02)
        block.set_channel_map([4])
        lag = 0
        while len(items := np.frombuffer(pipe.read(4096), "c8")) and abs(items[-1]) > 0.5:
            lag += len(items)
        graph.stop()
    graph.wait()
    assert 0 < lag < 1.5 * 8192


def test_blocks_share_a_trace(tmp_path):
    path = tmp_path / "trace.json"
    graph = Graph(SAMPLES, ferry.channelizer_ccf(8, TAPS, device="opencl", trace=path))
    other = ferry.channelizer(4, vector=True, device="cpu", trace=str(path))
    graph.connect(graph.parts[0], other, blocks.null_sink(4 * gr.sizeof_gr_complex))
    graph.run()
    text = path.read_text()
    assert "cpu" in text
    assert "opencl" in text
    assert json.loads(text)["otherData"]["upload_bytes"] >= SAMPLES.nbytes
    assert os.listdir(tmp_path) == ["trace.json"]


def test_thousands_of_channels():
    tone = np.exp(2j * np.pi * 3000 / 4096 * np.arange(4096 * 50)).astype("c8")
    levels = abs(Graph(tone, ferry.channelizer(4096, vector=True)).result()[:, -1])
    assert levels[3000] == pytest.approx(1, abs=1e-3)
    assert np.delete(levels, 3000).max() < 2e-5


def test_the_sink_and_source_work_apart(device):
    pipeline = ferry.channelizer_pipeline(8, TAPS, device=device)
    graph = Graph(SAMPLES, ferry.pipeline_sink(pipeline), last=ferry.pipeline_source(pipeline))
    assert_close(graph.result(), stock(SAMPLES, 8))
    with pytest.raises(ValueError, match="one sink and one source"):
        ferry.pipeline_block(pipeline)


def test_changes_apply_from_the_next_sample(device):
    feed = Feed()
    pipeline = ferry.channelizer_pipeline(8, TAPS, device=device, max_latency=3600)
    sink = ferry.pipeline_sink(pipeline)
    graph = Graph(feed.source, sink, last=ferry.pipeline_source(pipeline))
    graph.start()
    feed.send(SAMPLES[:803])
    wait_until(lambda: sink.nitems_read(0) == 803)
    pipeline.set_taps(TAPS[::-1])
    pipeline.set_channel_map(list(range(7, -1, -1)))
    feed.send(SAMPLES[803:2000])
    feed.close()
    graph.wait()
    assert_close(graph.channels()[:, :100], stock(SAMPLES, 8)[:, :100])
    assert_close(graph.channels()[:, 100:], stock(SAMPLES, 8, taps=TAPS[::-1])[::-1, 100:250])


@pytest.mark.parametrize("delay", [0, 3])
def test_tags_land_where_the_stock_block_puts_them(device, delay):
    tags = [tag(offset, "mark", offset) for offset in (0, 83, 84, 85, 998, 999, 1000, 19_000)]
    graphs = []
    for block in (
        ferry.channelizer_ccf(8, TAPS, device=device, slot_items=999),
        pfb.channelizer_ccf(8, TAPS),
    ):
        block.declare_sample_delay(delay)
        graphs.append(Graph(SAMPLES, block, tags=tags))
        graphs[-1].run()
    assert len(graphs[0].tags(0)) == len(tags)
    for port in range(8):
        assert graphs[0].tags(port) == graphs[1].tags(port)


def test_each_channel_gets_its_own_rate_and_frequency():
    tags = [
        tag(0, "rx_freq", 100e6),
        tag(0, "rx_rate", 8e6),
        tag(400, "rx_freq", 200_000_000),
        tag(800, "rx_rate", 16e6),
    ]
    graph = Graph(SAMPLES, ferry.channelizer_ccf(8, TAPS, 2), tags=tags)
    graph.run()
    for port, spacings in enumerate([0, 1, 2, 3, -4, -3, -2, -1]):
        assert graph.tags(port) == [
            (0, "rx_rate", 2e6),
            (0, "rx_freq", 100e6 + 1e6 * spacings),
            (100, "rx_freq", 200e6 + 1e6 * spacings),
            (200, "rx_rate", 4e6),
            (200, "rx_freq", 200e6 + 2e6 * spacings),
        ]


def test_a_vector_gets_a_list_of_frequencies():
    block = ferry.channelizer(8, TAPS, vector=True, select=[7, 1], samp_rate=8e6)
    graph = Graph(SAMPLES, block, tags=[tag(16, "rx_freq", 100e6)])
    graph.run()
    ((offset, key, value),) = graph.tags(0)
    assert (offset, key, list(value)) == (2, "rx_freq", [99e6, 101e6])


def test_a_frequency_waits_for_the_rate():
    tags = [tag(0, "rx_freq", 100e6), tag(80, "rx_rate", 8e6)]
    graph = Graph(SAMPLES, ferry.channelizer_ccf(8, TAPS), tags=tags)
    graph.run()
    assert graph.tags(1) == [(10, "rx_rate", 1e6), (10, "rx_freq", 101e6)]


def test_auto_chooses_from_the_sample_rate():
    assert ferry.channelizer_ccf(8, TAPS).choice().startswith("cpu: too little is known")
    live = ferry.channelizer_ccf(8, TAPS, samp_rate=1e6)
    assert live.choice().startswith("cpu: cpu holds the rate")


def test_a_new_map_brings_new_frequencies():
    source = blocks.vector_source_c(SAMPLES, tags=[tag(0, "rx_freq", 100e6)])
    feed = Feed()
    joined = blocks.add_cc()  # takes its tags from one input and its pace from the other
    block = ferry.channelizer_ccf(8, TAPS, samp_rate=8e6)
    graph = Graph(joined, block, ports=1)
    graph.connect(source, (joined, 0))
    graph.connect(feed.source, (joined, 1))
    graph.start()
    feed.send(SAMPLES[:800])
    wait_until(lambda: graph.frames() == 100)
    block.set_channel_map([6])
    feed.send(SAMPLES[:800])
    feed.close()
    graph.wait()
    assert graph.tags(0) == [(0, "rx_freq", 100e6), (100, "rx_freq", 98e6)]


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"numchans": 0}, ValueError, "numchans"),
        ({"oversample_rate": 3}, ValueError, "oversample_rate"),
        ({"oversample_rate": 0}, ValueError, "oversample_rate"),
        ({"select": [8]}, ValueError, "select"),
        ({"format": "ci12"}, ValueError, "ci12"),
        ({"output_format": "cu8"}, ValueError, "output_format"),
        ({"gain": 0}, ValueError, "gain"),
        ({"keep_edges": True}, ValueError, "keep_edges"),
        ({"trace": "no/such/folder.json"}, ValueError, "trace"),
        ({"max_latency": -1}, ValueError, "max_latency"),
        ({"samp_rate": float("nan")}, ValueError, "samp_rate"),
        ({"slots": 1.5}, TypeError, "integer"),
        ({"latency": 1}, TypeError, "latency"),
        ({"device": "opencl:99"}, RuntimeError, "(?i)opencl"),
    ],
)
def test_bad_arguments(arguments, error, words):
    with pytest.raises(error, match=words):
        ferry.channelizer(**{"numchans": 8, **arguments})


def test_a_refused_change_changes_nothing():
    block = ferry.channelizer_ccf(8, TAPS)
    with pytest.raises(ValueError, match="channel -1"):
        block.set_channel_map([1, -1])
    with pytest.raises(ValueError, match="tap"):
        block.set_taps([1, float("nan")])
    assert_close(Graph(SAMPLES, block).result(), stock(SAMPLES, 8))
