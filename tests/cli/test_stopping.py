"""A signal ends any wait."""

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
