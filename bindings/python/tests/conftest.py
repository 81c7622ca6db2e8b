"""Fixtures for the Python package's tests. `.ci/python` runs them, on the test CUDA driver."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[3]
HANG_SECONDS = 120


@pytest.fixture(params=["cpu", "opencl"])
def device(request):
    return request.param


@pytest.fixture(params=["opencl", "cuda"])
def gpu(request):
    """A device that runs kernels."""
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def python(tmp_path):
    """Runs a script in a process of its own, which must succeed quietly, and gives its output."""

    def run(script, *arguments, **environment):
        if isinstance(script, str):
            (tmp_path / "script.py").write_text(textwrap.dedent(script))
            script = tmp_path / "script.py"
        result = subprocess.run(
            [sys.executable, script, *arguments],
            cwd=tmp_path,
            env={**os.environ, **environment},
            capture_output=True,
            text=True,
            timeout=HANG_SECONDS,
        )
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    return run


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def data():
    """The folder of public sample files, which is not part of the repository."""
    folder = Path(os.environ.get("FERRY_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"the sample files are not at {folder}; FERRY_DATA names their folder")
    return folder
