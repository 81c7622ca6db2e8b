"""The tests need the built module on PYTHONPATH; .ci/gnuradio puts it there."""

import faulthandler
import json
import os
import subprocess
from pathlib import Path

import pytest

HANG_SECONDS = 180

# A held kernel takes one of PoCL's threads, and transfers need another.
os.environ["POCL_MAX_PTHREAD_COUNT"] = "2"


@pytest.fixture(autouse=True)
def hang_guard(capfd):
    """A flowgraph that hangs cannot be interrupted, so this shows where and ends the run."""
    with capfd.disabled():
        terminal = os.dup(2)
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True, file=terminal)
    yield
    faulthandler.cancel_dump_traceback_later()
    os.close(terminal)


@pytest.fixture(params=["cpu", "opencl"])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def pocl():
    """The name of the device whose kernels run in this process's own memory."""
    program = os.environ.get("FERRY_PROGRAM", Path(__file__).parents[3] / "build" / "ferry")
    devices = json.loads(subprocess.check_output([program, "devices", "--json"]))
    return next(d["name"] for d in devices if "Portable Computing" in d.get("driver", ""))
