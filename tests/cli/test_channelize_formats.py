"""ferry channelize: real samples, narrow output, the ends and edges, retunes and full disks."""

import csv
import json
import resource
import signal
import wave
from pathlib import Path

import numpy as np
import pytest
from iq import TAPS, assert_close, channelize, stored, tone

CARD = Path(__file__).resolve().parents[2] / "examples" / "h100.profile"
EIGHT = ("--channels", 8, "--taps", "taps.npy")


@pytest.fixture(autouse=True)
def in_the_programs_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(result):
    return list(csv.DictReader(result.stdout.splitlines()))


def write_meta(stem, datatype, captures):
    meta = {
        "global": {"core:datatype": datatype, "core:sample_rate": 8000, "core:version": "1.0.0"},
        "captures": [{"core:sample_start": at, "core:frequency": hz} for at, hz in captures],
        "annotations": [],
    }
    Path(f"{stem}.sigmf-meta").write_text(json.dumps(meta))


@pytest.mark.parametrize("name", ["in.ri16", "in.sigmf-meta", "in.wav"])
def test_real_samples_give_half_of_the_channels(ferry, samples, name):
    parts = stored("<i2")
    parts.tofile("in.ri16")
    parts.tofile("in.sigmf-data")
    write_meta("in", "ri16_le", [(0, 0)])
    with wave.open("in.wav", "wb") as mono:
        mono.setparams((1, 2, 8000, 0, "NONE", ""))
        mono.writeframes(parts.tobytes())
    rows = table(ferry("channelize", name, *EIGHT, "--rate", "8k", "-o", "out.npy"))
    assert_close(np.load("out.npy"), channelize(parts.ravel() / 32768 + 0j, 8)[:5])
    assert [row["frequency_hz"] for row in rows] == ["0", "1000", "2000", "3000", "4000"]
    assert "real samples" in ferry.fails(
        "channelize", name, *EIGHT, "--select", 5, "-o", "-", status=2
    )


@pytest.mark.parametrize(("name", "dtype"), [("ci16", "<i2"), ("ci8", "i1")])
def test_every_output_can_be_narrow(ferry, samples, name, dtype):
    ferry("channelize", "in.ci16", *EIGHT, "-o", "plain.cf32")
    plain = np.fromfile("plain.cf32", "f4").reshape(-1, 8, 2)
    gain, limits = float(np.float32(2 / np.abs(plain).max())), np.iinfo(dtype)
    exact = np.rint(plain * np.float32(gain * -limits.min))
    wanted = exact.clip(limits.min, limits.max)
    clipped = (exact != wanted).any(-1).sum()

    command = ("channelize", "in.ci16", *EIGHT, "--gain", repr(gain), "--rate", "8k", "--json")
    result = ferry(*command, "-o", f"out.{name}", "--plot", "out.png")
    assert json.loads(result.stdout)["clipped"] == clipped > 0
    assert f"{clipped} of {plain.size // 2} output samples clipped" in result.stderr
    np.testing.assert_array_equal(np.fromfile(f"out.{name}", dtype), wanted.ravel())
    ferry(*command, "-o", "out.npy", "--output-format", name)
    np.testing.assert_array_equal(np.load("out.npy"), wanted)
    ferry(*command, "-o", "out/", "--output-format", name)
    np.testing.assert_array_equal(
        np.fromfile("out/channel_3.sigmf-data", dtype), wanted[:, 3].ravel()
    )
    assert (
        name in json.loads(Path("out/channel_3.sigmf-meta").read_text())["global"]["core:datatype"]
    )


def test_a_flush_writes_the_rest_and_leaves_the_summary_as_it_was(ferry, samples):
    command = ("channelize", "in.ci16", *EIGHT, "-o", "out.npy", "--json")
    plain, flushed = (json.loads(ferry(*command, *flag).stdout) for flag in [(), ("--flush",)])
    padded = np.append(samples, np.zeros(len(TAPS) - 1))
    assert_close(np.load("out.npy"), channelize(padded, 8))
    assert flushed == {**plain, "frames": len(padded) // 8}


@pytest.mark.parametrize(("count", "warns"), [(200, True), (3000, False)])
def test_a_recording_shorter_than_the_filter_gets_a_warning(ferry, count, warns):
    tone(0, count).tofile("in.cf32")
    result = ferry("channelize", "in.cf32", "--channels", 64, "-o", "out.npy")
    assert ("fewer than the filter's" in result.stderr) == warns


def test_a_tone_on_an_edge_is_kept_or_centred(ferry):
    tone(2.5 / 8, 80_000).tofile("in.cf32")
    command = ("channelize", "in.cf32", "--channels", 8, "--rate", "8k", "-o", "out.npy")
    for options, levels, frequency in [
        (("--decimation", 4), [-6, -6], "2000"),
        (("--keep-edges",), [0, 0], "2000"),
        (("--offset", -0.5, "--select", "3,3,3,3"), [0, 0], "2500"),
    ]:
        rows = table(ferry(*command, *options))[2:4]
        assert [float(row["power_db"]) for row in rows] == pytest.approx(levels, abs=0.1)
        assert rows[0]["frequency_hz"] == frequency


def test_each_capture_of_a_recording_that_retunes_has_its_own_summary(ferry):
    """The second capture only adds a time, and the last lies past the end."""
    np.append(tone(1 / 8, 40_003), 0.1 * tone(2 / 8, 30_000)).astype("c8").tofile("in.sigmf-data")
    write_meta("in", "cf32_le", [(0, 1e6), (100, 1e6), (40_003, 2e6), (70_003, 3e6)])
    command = ("channelize", "in.sigmf-meta", "--channels", 8, "--select", "1,2", "-o", "out.npy")
    rows = table(ferry(*command))
    assert [(row["capture"], row["sample_start"], row["frequency_hz"]) for row in rows] == [
        ("0", "0", "1001000"),
        ("0", "0", "1002000"),
        ("1", "40003", "2001000"),
        ("1", "40003", "2002000"),
    ]
    levels = [float(row["power_db"]) for row in rows]
    assert [levels[0], levels[3]] == pytest.approx([0, -20], abs=0.05)
    assert levels[2] < -110

    captures = json.loads(ferry(*command, "--json", "--center", "5M").stdout)["captures"]
    assert [capture["center"] for capture in captures] == [5e6, 6e6]
    assert captures[1]["outputs"][1]["frequency"] == 6_002_000


@pytest.mark.parametrize("name", ["out.npy", "out.cf32"])
def test_a_full_disk_keeps_what_a_live_stream_has_written(ferry, samples, name):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    options = (*EIGHT, "--format", "ci16", "-o", name)
    ferry.fails("channelize", "in.ci16", *options, preexec_fn=limit_files)
    assert not Path(name).exists()
    live = {"input": Path("in.ci16").read_bytes(), "preexec_fn": limit_files}
    result = ferry.run("channelize", "-", *options, **live)
    assert result.returncode == 1
    assert "frames are kept" in result.stderr
    kept = np.load(name) if name == "out.npy" else np.fromfile(name, "c8").reshape(-1, 8).T
    assert kept.shape[1] > 70
    assert_close(kept, channelize(samples, 8)[:, : kept.shape[1]])


def test_a_plan_counts_the_bytes_that_real_and_narrow_formats_save(ferry):
    def seconds(*options):
        command = ("plan", "channelize", "--channels", 64, "--samples", "1e9", "--json")
        plan = json.loads(ferry(*command, "--profile", CARD, *options).stdout)
        return next(each["call_seconds"] for each in plan["devices"] if "cuda" in each["device"])

    wide = seconds("--format", "ci16")
    assert seconds("--format", "ci16", "--output-format", "ci8") < 0.8 * wide
    assert seconds("--format", "ri16") < 0.6 * wide


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("-o", "out.ci16", "--output-format", "ci8"), "disagrees"),
        (("-o", "-", "--output-format", "cu8"), "--output-format"),
        (("-o", "-", "--gain", 0), "--gain"),
        (("-o", "-", "--offset", 2), "--offset"),
        (("-o", "-", "--keep-edges", "--decimation", 8), "--keep-edges"),
        (("-o", "-", "--keep-edges", "--taps", "taps.npy"), "--keep-edges"),
    ],
)
def test_bad_options(ferry, samples, options, words):
    assert words in ferry.fails("channelize", "in.ci16", "--channels", 8, *options, status=2)
