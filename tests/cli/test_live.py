"""Folders of channels, from both radio commands: named pipes, signals and a full disk."""

import json
import os
import resource
import select
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import iq
import numpy as np
import pytest

RATE = 200_000
PATIENCE = 60  # seconds, for what takes milliseconds

# Each makes two channels of 100,000 samples a second.
COMMANDS = {
    "tune": ["--channel", "0:50k:100k", "--channel", "+50k:50k:100k"],
    "channelize": ["--channels", 2],
}


class Radio:
    """A command whose input is `seconds` of noise, and whose output is the folder `out`."""

    def __init__(self, ferry, name):
        self.ferry = ferry
        self.command = [name, *COMMANDS[name], "--rate", RATE, "--format", "ci8"]
        self.out = ferry.folder / "out"
        self.out.mkdir()
        self.data = [self.out / f"channel_{i}.sigmf-data" for i in range(2)]

    def record(self, seconds):
        """Writes the input, and gives the bytes that each channel should get."""
        self.input = iq.stored("i1", int(seconds * RATE)).tobytes()
        (self.ferry.folder / "in.ci8").write_bytes(self.input)
        self.ferry(*self.command, "in.ci8", "-o", "wanted/")
        return [(self.ferry.folder / "wanted" / path.name).read_bytes() for path in self.data]

    def start(self, source, **options):
        self.process = self.ferry.start(*self.command, source, "-o", "out/", **options)
        return self.process

    def go_live(self, **options):
        return self.start("-", stdin=subprocess.PIPE, **options)

    def listen(self, channel):
        """Makes that channel a named pipe, and opens it without waiting."""
        if not self.data[channel].exists():
            os.mkfifo(self.data[channel])
        return os.open(self.data[channel], os.O_RDONLY | os.O_NONBLOCK)


@pytest.fixture(params=list(COMMANDS))
def radio(ferry, request):
    made = Radio(ferry, request.param)
    yield made
    made.process.kill()  # which after a failure may be waiting for a reader


def receive(descriptor, count=None):
    """`count` bytes, or all up to the end."""
    got = bytearray()
    while count is None or len(got) < count:
        assert select.select([descriptor], [], [], PATIENCE)[0]
        more = os.read(descriptor, 1 << 20 if count is None else count - len(got))
        if not more:
            break
        got += more
    return bytes(got)


def send(process, data):
    process.stdin.write(data)
    process.stdin.flush()


def finish(process, data=None):
    errors = process.communicate(data, timeout=PATIENCE)[1].decode()
    return process.returncode, errors


def test_each_pipe_gets_its_samples_while_the_input_is_idle(radio):
    wanted = radio.record(0.5)
    pipes = [radio.listen(0), radio.listen(1)]
    process = radio.go_live()
    # The second burst is more than a pipe holds, and is read from the second pipe first.
    for start, end in [(0, 2000), (2000, 100_000)]:
        send(process, radio.input[2 * start : 2 * end])
        for channel in (1, 0):
            part = wanted[channel][4 * start : 4 * end]
            assert receive(pipes[channel], len(part)) == part
    assert json.loads((radio.out / "channel_0.sigmf-meta").read_text())["captures"]
    assert finish(process) == (0, "")
    assert [receive(pipe) for pipe in pipes] == [b"", b""]


def test_a_reader_that_comes_late_misses_nothing_and_delays_no_other(radio):
    wanted = radio.record(0.5)
    os.mkfifo(radio.data[0])
    other = radio.listen(1)
    process = radio.go_live()
    send(process, radio.input)
    assert receive(other, len(wanted[1])) == wanted[1]
    assert receive(radio.listen(0), len(wanted[0])) == wanted[0]
    assert finish(process) == (0, "")


def test_a_stalled_reader_of_a_live_stream_loses_whole_samples_and_the_others_none(radio):
    wanted = radio.record(5)
    stalled, other = radio.listen(0), radio.listen(1)
    process = radio.go_live()
    with ThreadPoolExecutor() as pool:
        others = pool.submit(receive, other, len(wanted[1]))
        send(process, radio.input[:100_000])
        head = receive(stalled, 4096 + 3)
        send(process, radio.input[100_000:])
        assert others.result() == wanted[1]
        rest = pool.submit(receive, stalled)
        status, errors = finish(process)
        got = head + rest.result()
    lost = (len(wanted[0]) - len(got)) // 8
    assert status == 0
    assert f"channel_0.sigmf-data: {lost} samples did not reach its reader" in errors
    assert "channel_1" not in errors
    samples, all_samples = np.frombuffer(got, np.uint64), np.frombuffer(wanted[0], np.uint64)
    gap = np.argmax(samples != all_samples[: len(samples)])
    assert lost > 0
    assert np.array_equal(samples[gap:], all_samples[gap + lost :])


def test_a_recording_waits_for_a_slow_reader(radio):
    wanted = radio.record(25)  # more than its backlog holds
    slow = radio.listen(0)
    process = radio.start("in.ci8")
    head = receive(slow, 8)
    time.sleep(1.5)  # longer than a live stream would wait
    assert head + receive(slow) == wanted[0]
    assert finish(process) == (0, "")
    assert radio.data[1].read_bytes() == wanted[1]


def test_a_reader_may_leave_and_another_take_its_place(radio):
    wanted = radio.record(0.3)
    third = len(radio.input) // 3
    first, other = radio.listen(0), radio.listen(1)
    process = radio.go_live()
    send(process, radio.input[:third])
    receive(first, 5)
    os.close(first)
    send(process, radio.input[third : 2 * third])
    assert receive(other, 4 * third) == wanted[1][: 4 * third]
    with open(radio.data[0], "rb") as second:
        send(process, radio.input[2 * third :])
        assert second.read(2 * third) == wanted[0][4 * third :]
        assert receive(other, 2 * third) == wanted[1][4 * third :]
    status, errors = finish(process)
    assert status == 0
    assert "channel_0.sigmf-data: its reader has gone" in errors


def test_a_recording_whose_reader_left_fails_but_completes_the_others(radio):
    wanted = radio.record(1)
    pipe = radio.listen(0)
    process = radio.start("in.ci8")
    receive(pipe, 8)
    os.close(pipe)
    status, errors = finish(process)
    assert status == 1
    assert errors.endswith("samples did not reach its reader\n")
    assert radio.data[1].read_bytes() == wanted[1]


def test_the_stream_ends_when_every_reader_has_gone(radio):
    pipes = [radio.listen(0), radio.listen(1)]
    with open("/dev/zero", "rb") as endless:
        process = radio.start("-", stdin=endless)
    for pipe in pipes:
        receive(pipe, 8)
        os.close(pipe)
    status, errors = finish(process)
    assert status == 1
    assert "every reader closed its pipe" in errors


@pytest.mark.parametrize("has_reader", [False, True])
def test_a_signal_ends_the_wait_for_a_reader(radio, has_reader):
    radio.record(25)
    os.mkfifo(radio.data[0])
    if has_reader:
        radio.listen(0)
    other = radio.listen(1)
    process = radio.start("in.ci8")
    receive(other, 15_000_000)  # by which the first pipe's backlog is nearly full
    process.send_signal(signal.SIGTERM)
    status, errors = finish(process)
    assert status == 1
    assert "its reader" in errors


def test_ctrl_c_leaves_valid_files(radio):
    wanted = radio.record(0.2)
    pipe = radio.listen(0)
    process = radio.go_live()
    send(process, radio.input)
    assert receive(pipe, len(wanted[0])) == wanted[0]
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 0
    assert radio.data[1].read_bytes() == wanted[1]
    assert len(list(radio.out.iterdir())) == 4


def test_a_full_disk_keeps_what_a_live_stream_wrote_and_nothing_of_a_recording(radio):
    wanted = radio.record(1)

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_003, 100_003))

    assert finish(radio.start("in.ci8", preexec_fn=fill_disk))[0] == 1
    assert list(radio.out.iterdir()) == []

    status, errors = finish(radio.go_live(preexec_fn=fill_disk), radio.input)
    assert status == 1
    assert errors.endswith("what was written is kept\n")
    for path, whole in zip(radio.data, wanted, strict=True):
        assert path.read_bytes() == whole[:100_000]
        assert json.loads(path.with_suffix(".sigmf-meta").read_text())["global"]
    assert len(list(radio.out.iterdir())) == 4


def test_an_earlier_runs_files_are_named_and_left(radio):
    radio.record(0.1)
    left = ["channel_01.sigmf-data", "channel_2.sigmf-meta"]
    for name in [*left, "channel_1.sigmf-data", "notes.txt"]:
        (radio.out / name).write_text("old")
    status, errors = finish(radio.start("in.ci8"))
    assert status == 0
    assert errors.endswith(f"does not replace: {', '.join(left)}\n")
    assert (radio.out / left[0]).read_text() == "old"
