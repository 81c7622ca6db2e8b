"""Fixtures for testing the program that FERRY_PROGRAM names (by default, build/ferry)."""

import os
import resource
import subprocess
from pathlib import Path

import iq
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
HANG_SECONDS = 180
SANITIZED = bool(os.environ.get("FERRY_SANITIZE"))


def cap_resources():
    """A gigabyte, and a second of processor time, which a busy machine does not use up."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:8])  # each thread's stack counts
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
    resource.setrlimit(resource.RLIMIT_CPU, (1, 1))


class Program:
    """Runs ferry in a test's own folder. Arguments may be paths or numbers."""

    def __init__(self, folder):
        self.path = Path(os.environ.get("FERRY_PROGRAM", ROOT / "build" / "ferry")).resolve()
        self.folder = folder

    def _settings(self, options):
        environment = {**os.environ, "FERRY_DEVICE": "cpu", **options.pop("env", {})}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return {"cwd": self.folder, "env": environment, **pipes, **options}

    def start(self, *arguments, **options):
        """The running process, with pipes of bytes."""
        return subprocess.Popen([self.path, *map(str, arguments)], **self._settings(options))

    def run(self, *arguments, binary=False, **options):
        """The finished process, whatever its status. Its output is text unless `binary`."""
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        command = [self.path, *map(str, arguments)]
        result = subprocess.run(command, timeout=HANG_SECONDS, **self._settings(options))
        result.stderr = result.stderr.decode(errors="replace")
        if not binary and result.stdout is not None:
            result.stdout = result.stdout.decode(errors="surrogateescape")
        return result

    def __call__(self, *arguments, **options):
        """The finished process, which must have succeeded."""
        result = self.run(*arguments, **options)
        assert result.returncode == 0, result.stderr
        return result

    def fails(self, *arguments, status=1, **options):
        """The message of a run that must fail with one line and leave no new file."""
        before = set(self.folder.rglob("*"))
        result = self.run(*arguments, **options)
        assert result.returncode == status, result.stderr
        assert result.stderr.startswith("ferry: ")
        assert result.stderr.count("\n") == 1, result.stderr
        assert set(self.folder.rglob("*")) == before
        return result.stderr

    def refuses(self, name, *arguments):
        """The message of a run that must fail over the file `name`, and at little cost."""
        cap = None if SANITIZED else cap_resources
        message = self.fails(*arguments, preexec_fn=cap)
        assert message.startswith(f"ferry: {name}: ")
        return message


@pytest.fixture
def ferry(tmp_path):
    return Program(tmp_path)


@pytest.fixture
def samples(tmp_path):
    """The samples of in.ci16, which lies beside taps.npy."""
    parts = iq.stored("<i2")
    parts.tofile(tmp_path / "in.ci16")
    np.save(tmp_path / "taps.npy", iq.TAPS)
    return iq.decode(parts)


@pytest.fixture
def capped():
    """For files that are refused only because they do not fit under the cap."""
    if SANITIZED:
        pytest.skip("memory cannot be capped under a sanitizer")


@pytest.fixture(params=["cpu", "opencl"])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def data():
    """The folder of public sample files, which is not part of the repository."""
    folder = Path(os.environ.get("FERRY_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"the sample files are not at {folder}; FERRY_DATA names their folder")
    return folder
