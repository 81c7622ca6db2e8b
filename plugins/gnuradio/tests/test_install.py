"""The documented installation, which must need nothing of the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from gnuradio import ferry

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(ferry.__file__).parents[2]
LEVELS = "0.00 0.00 1.00 0.00 0.00 0.00 0.00 0.00\n"


def output_of(*command, **environment):
    return subprocess.check_output(command, text=True, env={**os.environ, **environment})


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    output_of("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_nothing_points_into_the_checkout(prefix):
    libraries = [path for path in prefix.rglob("*.so") if "gnuradio" in str(path)]
    assert len(libraries) >= 2
    for text in [output_of("ldd", path) for path in libraries]:
        assert "not found" not in text
        assert str(ROOT) not in text
    assert not any(str(ROOT) in path.read_text() for path in prefix.rglob("*.cmake"))


def test_python_loads_the_installed_libraries(prefix):
    (module,) = prefix.rglob("gnuradio/ferry.*.so")
    code = "from gnuradio import ferry; ferry.channelizer(8); print(open('/proc/self/maps').read())"
    maps = output_of(sys.executable, "-c", code, PYTHONPATH=str(module.parents[1]))
    loaded = {line.split()[-1] for line in maps.splitlines() if "ferry" in Path(line).name}
    assert len(loaded) == 3
    assert all(path.startswith(str(prefix)) for path in loaded)


def test_the_installed_cpp_example_builds_and_runs(prefix, tmp_path):
    source = prefix / "share/gnuradio/examples/ferry/cpp"
    output_of("cmake", "-S", source, "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert str(ROOT) not in output_of("cmake", "--build", tmp_path, "--verbose")
    assert output_of(tmp_path / "find_tone").endswith(LEVELS)
