"""The tuner's block."""

import json

import numpy as np
import pmt
import pytest
import yaml
from flowgraphs import Feed, Graph, noise, tag, wait_until
from gnuradio import blocks, ferry, gr
from test_companion import PLUGIN, compile_and_run

RATE = 250_000
CHANNELS = [(30_000, 12_500, 25_000), (-50_001.5, 100_000, 441_000)]


def outputs(graph):
    return [np.array(sink.data(), np.complex64) for sink in graph.sinks]


def run(x, channels=CHANNELS, tags=(), **options):
    block = ferry.tuner(RATE, channels, **options)
    graph = Graph(x, block, tags=tags)
    graph.run()
    return graph, block


def test_each_output_has_its_tone_at_its_own_rate(device):
    times = np.arange(300_000) / RATE
    x = np.exp(2j * np.pi * 31_000 * times) + np.exp(2j * np.pi * -60_001.5 * times)
    graph, block = run(x, device=device)
    for port, (y, tone) in enumerate(zip(outputs(graph), [1000, -10_000], strict=True)):
        rate = CHANNELS[port][2]
        assert len(y) == 300_000 * rate // RATE
        wanted = np.exp(2j * np.pi * tone * (np.arange(len(y)) / rate - block.delay(port)))
        assert np.abs(y - wanted)[len(y) // 50 :].max() < 1e-3


def test_a_flush_puts_out_the_end_and_a_tag_marks_its_sample():
    x = np.zeros(1000, np.complex64)
    x[-1] = 1
    tags = [tag(0, "rx_freq", 1e8), tag(0, "rx_rate", RATE), tag(999, "pulse", True)]
    graph, _ = run(x, tags=tags, flush=True)
    for port, y in enumerate(outputs(graph)):
        found = {key: (offset, value) for offset, key, value in graph.tags(port)}
        assert found["pulse"][0] == np.argmax(abs(y))
        assert found["rx_rate"] == (0, CHANNELS[port][2])
        assert found["rx_freq"][1] == 1e8 + CHANNELS[port][0]


def test_a_first_channel_that_comes_late_gets_the_frequency_of_an_earlier_tag():
    tags = [tag(0, "rx_freq", 1e8), tag(1, "rx_freq", 1j)]  # the second is no frequency
    source = blocks.vector_source_c(noise(1000), tags=tags)
    feed, joiner = Feed(), blocks.stream_mux(gr.sizeof_gr_complex, [1000, 1000])
    block = ferry.tuner(RATE, [None])
    graph = Graph(joiner, block)
    graph.connect(source, (joiner, 0))
    graph.connect(feed.source, (joiner, 1))
    graph.start()
    wait_until(lambda: block.nitems_read(0) == 1000)
    block.set_channel(0, CHANNELS[0])
    feed.send(noise(1000))
    feed.close()
    graph.wait()
    assert (0, "rx_freq", 1e8 + CHANNELS[0][0]) in graph.tags(0)


def test_a_second_run_is_a_new_stream():
    graph, _ = run(noise(1005))
    first = outputs(graph)[0]
    graph.parts[0].rewind()
    graph.run()
    assert np.array_equal(outputs(graph)[0], np.tile(first, 2))


def test_channels_come_move_and_go_with_no_gap_in_the_others():
    x = noise(6000)
    steady = outputs(run(x, [CHANNELS[0], (0, 5000, 10_000), (9000, 5000, 10_000)])[0])
    feed = Feed()
    block = ferry.tuner(RATE, [(0, 5000), CHANNELS[0], None])
    graph = Graph(feed.source, block)
    graph.start()

    def send(part):
        feed.send(x[2000 * part : 2000 * (part + 1)])
        wait_until(lambda: len(graph.sinks[1].data()) == 200 * (part + 1))

    send(0)
    block.set_channels([None, CHANNELS[0], (-9000, 5000)])
    send(1)
    block.to_basic_block()._post(pmt.intern("command"), pmt.to_pmt({"port": 2, "offset": 9000}))
    wait_until(lambda: block.channels() == [None, CHANNELS[0], (9000, 5000, 10_000)])
    send(2)
    feed.close()
    graph.wait()

    gone, kept, moved = outputs(graph)
    assert np.array_equal(kept, steady[0])
    assert np.array_equal(gone, steady[1][:80])
    assert len(moved) == 160
    assert np.array_equal(moved[-20:], steady[2][-20:])


def test_real_input_narrow_output_and_an_unconnected_port():
    x = 16384 * np.cos(2 * np.pi * 30_000 * np.arange(5000) / RATE)
    source, sink = blocks.vector_source_s(np.rint(x).astype(int).tolist()), blocks.vector_sink_s(2)
    block = ferry.tuner(RATE, CHANNELS, format="ri16", output_format="ci16", gain=2)
    graph = gr.top_block()
    graph.connect(source, block, sink)
    graph.run()
    assert np.abs(np.array(sink.data()[-2:]) - [16384, 0]).max() <= 8
    assert block.clipped() == 0


def test_a_bad_channel_is_refused_by_its_port():
    with pytest.raises(ValueError, match=r"channel 1: .*outside"):
        ferry.tuner(RATE, [None, (RATE, 1000)])
    block = ferry.tuner(RATE, CHANNELS)
    with pytest.raises(ValueError, match=r"channel 1: .*too wide"):
        block.set_channels([None, (0, 1000, 1000)])
    with pytest.raises(ValueError, match="whole"):
        block.set_channel(0, (0, 1000, 2000.5))
    assert block.channels() == CHANNELS


def test_a_trace_that_cannot_be_written_leaves_the_results(tmp_path):
    folder = tmp_path / "gone"
    folder.mkdir()
    graph = Graph(noise(1000), ferry.tuner(RATE, CHANNELS, trace=folder / "trace.json"))
    folder.rmdir()
    graph.run()
    assert len(outputs(graph)[0]) == 100


def test_companion_runs_it_and_a_trace_is_written(tmp_path):
    """The example, with a tuner in the channelizer's place."""
    graph = yaml.safe_load((PLUGIN / "examples" / "find_tone.grc").read_text())
    named = {block["name"]: block for block in graph["blocks"]}
    named["channelizer"]["id"] = "ferry_tuner"
    named["channelizer"]["parameters"] = {
        "channels": "[(samp_rate / 4, samp_rate / 20)]",
        "gain": "2",
        "trace": str(tmp_path / "trace.json"),
    }
    named["power"]["parameters"]["vlen"] = named["probe"]["parameters"]["vlen"] = "1"
    (tmp_path / "one.grc").write_text(yaml.safe_dump(graph))
    assert compile_and_run(tmp_path / "one.grc", tmp_path)[-1] == "4.00"
    assert json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
