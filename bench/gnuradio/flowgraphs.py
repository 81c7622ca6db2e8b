"""Ferry's channelizer in real flowgraphs: its rate beside the stock block's and a plain copy's,
and its latency and memory on a stream that is paced in real time."""

import argparse
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from gnuradio import blocks, ferry, gr
from gnuradio.filter import pfb

CHANNELS = 64
TAP_COUNT = 16 * CHANNELS
TAPS = np.sinc((np.arange(TAP_COUNT) - 511.5) / CHANNELS) * np.kaiser(TAP_COUNT, 8) / CHANNELS
PACED_RATE = 50e6
PACKET = 25_000  # samples: the paced source delivers as a radio does, every half millisecond

Maker = Callable[[], gr.basic_block]


def noise(count: int) -> np.ndarray:
    return np.random.default_rng(1).uniform(-1, 1, 2 * count).astype("f4").view("c8")


def collect(make: Maker, samples: np.ndarray) -> np.ndarray:
    """[channels, frames] from a block with either form of output."""
    graph, block = gr.top_block(), make()
    ports = block.output_signature().max_streams()
    sinks = [blocks.vector_sink_c(CHANNELS // ports) for _ in range(ports)]
    graph.connect(blocks.vector_source_c(samples), block)
    for port, sink in enumerate(sinks):
        graph.connect((block, port), sink)
    graph.run()
    data = np.array([sink.data() for sink in sinks])
    return data if ports > 1 else data.reshape(-1, CHANNELS).T


def discard(graph: gr.top_block, block: gr.basic_block, first: int = 0) -> None:
    signature = block.output_signature()
    sink = blocks.null_sink(signature.sizeof_stream_item(0))
    for port in range(first, max(1, signature.max_streams())):
        graph.connect((block, port), (sink, port - first))


def measure_rate(make: Maker, samples: np.ndarray, count: int) -> float:
    """Input Msps from a repeating vector source to a null sink."""
    graph, block = gr.top_block(), make()
    head = blocks.head(gr.sizeof_gr_complex, count)
    graph.connect(blocks.vector_source_c(samples, repeat=True), head, block)
    discard(graph, block)
    start = time.perf_counter()
    graph.run()
    return 1e-6 * count / (time.perf_counter() - start)


def race(device: str, count: int, rounds: int) -> None:
    makers: dict[str, Maker] = {
        "stock": lambda: pfb.channelizer_ccf(CHANNELS, TAPS),
        "ports": lambda: ferry.channelizer_ccf(CHANNELS, TAPS, device=device),
        "vector": lambda: ferry.channelizer(CHANNELS, TAPS, device=device, vector=True),
        "copy": lambda: blocks.copy(gr.sizeof_gr_complex),
    }
    samples = noise(1 << 17)
    expected = collect(makers["stock"], samples)
    for name in "ports", "vector":
        actual = collect(makers[name], samples)[:, : expected.shape[1]]
        if not abs(actual - expected).max() <= 1e-5 * abs(expected).max():
            sys.exit(f"the {name} form differs from the stock block")

    runs = [[measure_rate(make, samples, count) for make in makers.values()] for _ in range(rounds)]
    stock, ports, vector, copy = np.median(runs, axis=0)
    print(
        f"Flowgraphs at {CHANNELS} channels and 16 taps a branch, on {device}; median of {rounds}"
    )
    print(f"  pfb.channelizer_ccf    {stock:7.1f} Msps")
    print(f"  ferry.channelizer_ccf  {ports:7.1f} Msps  {ports / stock:.2f}x the stock block")
    print(f"  blocks.copy            {copy:7.1f} Msps")
    print(f"  ferry, vector output   {vector:7.1f} Msps  {vector / copy:.0%} of the copy")


def resident_megabytes() -> float:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return 1e-6 * pages * os.sysconf("SC_PAGE_SIZE")


class Radio(gr.sync_block):
    """Gives each packet of ci16 once the clock has reached its last sample."""

    def __init__(self, seconds: float) -> None:
        super().__init__("radio", None, [np.int32])
        self.samples = (noise(1 << 19).view("f4") * 32767).astype("i2").view("i4")
        self.total = int(seconds * PACED_RATE) // PACKET * PACKET
        self.began = self.ended = 0.0
        self.sent = 0
        self.set_min_output_buffer(0, len(self.samples))

    def work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        self.began = self.began or time.perf_counter()
        if self.sent == self.total:
            return -1
        while (due := self.sampled() - self.sent) <= 0:
            time.sleep(0.5 * PACKET / PACED_RATE)
        count = min(due, len(outputs[0]), len(self.samples))
        outputs[0][:count] = self.samples[:count]
        self.sent += count
        self.ended = time.perf_counter()
        return count

    def sampled(self) -> int:
        packets = int((time.perf_counter() - self.began) * PACED_RATE) // PACKET
        return min(self.total, packets * PACKET)


class Stopwatch(gr.sync_block):
    """Notes when every STRIDEth frame of one channel arrives."""

    STRIDE = 97

    def __init__(self, frames: int) -> None:
        super().__init__("stopwatch", [np.complex64], None)
        self.arrivals = np.full(-(-frames // self.STRIDE), np.nan)
        self.frames = 0

    def work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        first = -(-self.frames // self.STRIDE)
        self.frames += len(inputs[0])
        self.arrivals[first : -(-self.frames // self.STRIDE)] = time.perf_counter()
        return len(inputs[0])


def pace(device: str, seconds: float, max_latency: float) -> None:
    """Latency runs from the moment of a frame's last sample to its arrival downstream."""
    graph = gr.top_block()
    radio = Radio(seconds)
    watch = Stopwatch(radio.total // CHANNELS)
    block = ferry.channelizer(CHANNELS, TAPS, device=device, format="ci16", max_latency=max_latency)
    graph.connect(radio, block, watch)
    discard(graph, block, first=1)
    graph.start()
    time.sleep(0.2 * seconds)
    early = resident_megabytes()
    time.sleep(0.75 * seconds)
    late = resident_megabytes()
    graph.wait()
    if watch.frames != radio.total // CHANNELS:
        sys.exit(f"{watch.frames} frames came out of {radio.total} samples")

    last_samples = (np.arange(len(watch.arrivals)) * watch.STRIDE + 1) * CHANNELS
    latency = 1e3 * (watch.arrivals - radio.began - last_samples / PACED_RATE)
    median, high, worst = np.percentile(latency, [50, 99, 100])
    backlog = 1e3 * (radio.ended - radio.began - radio.total / PACED_RATE)
    print(f"50 Msps of ci16 into {CHANNELS} ports for {seconds:g} s, on {device}")
    print(f"  latency  {median:.1f} ms median, {high:.1f} ms at the 99th percentile, ", end="")
    print(f"{worst:.1f} ms at worst; max_latency {1e3 * max_latency:g} ms")
    print(f"  backlog  {backlog:.1f} ms at the end; no sample lost")
    print(f"  memory   {early:.1f} MB after a fifth of the run, {late:.1f} MB at its end")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--rounds", type=int, default=5, help="of the race; 0 leaves it out")
    parser.add_argument("--samples", type=int, default=1 << 26, help="in each run of the race")
    parser.add_argument("--seconds", type=float, default=60, help="of pacing; 0 leaves it out")
    parser.add_argument("--max-latency", type=float, default=0.01, help="in seconds")
    options = parser.parse_args()
    if options.rounds > 0:
        race(options.device, options.samples, options.rounds)
    if options.seconds > 0:
        pace(options.device, options.seconds, options.max_latency)


if __name__ == "__main__":
    main()
