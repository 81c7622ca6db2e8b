"""Parts for the tests' flowgraphs."""

import os
import time

import numpy as np
import pmt
from gnuradio import blocks, gr
from gnuradio.filter import pfb

TAPS = np.hanning(63)[1:-1] * np.linspace(0.02, 0.05, 61)


def noise(count, seed=1):
    return np.random.default_rng(seed).uniform(-1, 1, 2 * count).astype("f4").view("c8")


def tag(offset, key, value):
    made = gr.tag_t()
    made.offset, made.key, made.value = offset, pmt.intern(key), pmt.to_pmt(value)
    return made


def wait_until(condition):
    while not condition():
        time.sleep(0.002)


def assert_close(actual, expected):
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).max() <= 1e-5 * np.abs(expected).max()


class Graph(gr.top_block):
    """Feeds `block` from a source or from samples, and keeps what comes out of each port."""

    def __init__(self, source, block, ports=None, tags=(), last=None):
        super().__init__()
        if isinstance(source, np.ndarray):
            source = blocks.vector_source_c(source, tags=list(tags))
        self.parts = source, block
        self.connect(source, block)
        last = last or block
        signature = last.output_signature()
        self.width = signature.sizeof_stream_item(0) // gr.sizeof_gr_complex
        count = ports or signature.max_streams()
        self.sinks = [blocks.vector_sink_c(self.width) for _ in range(count)]
        for port, sink in enumerate(self.sinks):
            self.connect((last, port), sink)

    def channels(self):
        data = np.array([sink.data() for sink in self.sinks], np.complex64)
        return data if self.width == 1 else data.reshape(-1, self.width).T

    def result(self):
        self.run()
        return self.channels()

    def frames(self):
        return min(len(sink.data()) for sink in self.sinks) // self.width

    def tags(self, port):
        return [(t.offset, str(t.key), pmt.to_python(t.value)) for t in self.sinks[port].tags()]


def stock(samples, channels, decimation=None, taps=TAPS):
    """GNU Radio's own result. It holds back its last frames, so it is given zeros to follow."""
    decimation = decimation or channels
    padded = np.concatenate([samples, np.zeros(2 * channels * (decimation + 1), "c8")])
    block = pfb.channelizer_ccf(channels, taps, channels / decimation)
    return Graph(padded, block).result()[:, : len(samples) // decimation]


class Feed:
    """A live source: it gives what the test sends, and ends when it is closed."""

    def __init__(self):
        reader, self._writer = os.pipe()
        self.source = blocks.file_descriptor_source(gr.sizeof_gr_complex, reader)

    def send(self, samples):
        os.write(self._writer, samples.tobytes())

    def close(self):
        os.close(self._writer)
