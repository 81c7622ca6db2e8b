"""A signal ends any wait."""

import fcntl
import os
import signal
import time

import pytest

COMMAND = ["channelize", "in.cu8", "--channels", 4, "-o"]


def wait_until_blocked(process):
    """Until the process has used no processor time for a while."""
    before = None
    while True:
        with open(f"/proc/{process.pid}/stat") as status:
            fields = status.read().split()
        if fields[2] == "S" and fields[13:15] == before:
            return
        before = fields[13:15]
        time.sleep(0.3)


@pytest.mark.parametrize("output", ["unopened", "-"])
def test_one_signal_ends_the_wait_for_a_reader(ferry, output):
    os.mkfifo(ferry.folder / "unopened")
    (ferry.folder / "in.cu8").write_bytes(bytes(1 << 20))
    with ferry.start(*COMMAND, output) as running:
        try:
            wait_until_blocked(running)
            running.send_signal(signal.SIGTERM)
            assert running.wait(60) == 1
        finally:
            running.kill()
        assert b"interrupted" in running.stderr.read()


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("channelize in.cu8 --channels 4 -o y.npy --taps pipe", -signal.SIGTERM),
        ("channelize in.cu8 --channels 4 -o y.npy --plot pipe", 1),
        ("channelize in.cu8 --channels 64 -o y.npy", -signal.SIGTERM),
        ("tune in.cu8 --rate 1M --channel 0:5k -o y.cf32", -signal.SIGTERM),
    ],
)
def test_one_signal_ends_the_wait_for_taps_a_plot_or_the_summary(ferry, words, status):
    """The pipe is full and never closed, and the summary goes into it."""
    (ferry.folder / "in.cu8").write_bytes(bytes(1 << 14))
    os.mkfifo(ferry.folder / "pipe")
    with open(ferry.folder / "pipe", "r+b", buffering=0) as pipe:
        pipe.write(bytes(fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ)))
        with ferry.start(*words.split(), stdout=pipe) as running:
            try:
                wait_until_blocked(running)
                running.send_signal(signal.SIGTERM)
                assert running.wait(60) == status
            finally:
                running.kill()
    assert any(ferry.folder.glob("y.*")) == ("pipe" not in words)
