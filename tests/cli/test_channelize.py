"""ferry channelize: its results, outputs and behaviour as a stream."""

import csv
import json
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from iq import DTYPES, assert_close, channelize, decode, split, stored, tone, write_sigmf
from PIL import Image


def wait_for_unfinished_file(process, folder, size=0):
    while not any(part.stat().st_size >= size for part in folder.glob(".*.part")):
        assert process.poll() is None
        time.sleep(0.005)


@pytest.mark.parametrize(
    ("name", "devices"),
    [
        ("wifi_20Msps.ci16", ["cpu", "opencl"]),
        ("adsb_1090M_2Msps.cu8", ["cpu"]),
        ("gnss_L6_12Msps.ci8", ["cpu"]),
    ],
)
def test_real_recordings_match_the_formula(ferry, data, name, devices):
    path = data / "iq" / name
    taps = (np.sinc(np.arange(-128, 128) / 64) * np.kaiser(256, 7) / 64).astype(np.float32)
    np.savetxt(ferry.folder / "taps.txt", taps)
    expected = channelize(decode(np.fromfile(path, DTYPES[path.suffix[1:]])), 64, taps=taps)
    for device in devices:
        options = ["--taps", "taps.txt", "--device", device]
        ferry("channelize", path, "--channels", 64, "-o", "out.npy", *options)
        assert_close(np.load(ferry.folder / "out.npy"), expected)


def test_a_selection_of_oversampled_channels(ferry, samples, device):
    options = ["--decimation", 5, "--select", "11, 2-4,2", "--device", device, "--json"]
    actual, result = split(ferry, "in.ci16", *options, channels=12)
    expected = channelize(samples, 12, 5)[[11, 2, 3, 4, 2]]
    assert_close(actual, expected)
    summary = json.loads(result.stdout)
    assert summary["device"].startswith(device)
    assert [entry["channel"] for entry in summary["outputs"]] == [11, 2, 3, 4, 2]
    power = [entry["power_db"] for entry in summary["outputs"]]
    assert power == pytest.approx(10 * np.log10(np.mean(abs(expected) ** 2, axis=1)), abs=1e-3)


@pytest.mark.parametrize("channels", [1, 7, 1024])
def test_other_channel_counts(ferry, channels):
    parts = stored("<f4", 5000)
    parts.tofile(ferry.folder / "in.cf32")
    actual, _ = split(ferry, "in.cf32", channels=channels)
    assert_close(actual, channelize(decode(parts), channels))


def test_the_most_channels(ferry):
    parts = stored("<i2", 2 * 65_536)
    parts.tofile(ferry.folder / "in.ci16")
    actual, _ = split(ferry, "in.ci16", channels=65_536)
    assert_close(actual, channelize(decode(parts), 65_536))


def test_default_taps_pass_a_tone_and_meet_the_attenuation(ferry):
    tone(3.38 / 16, 16 * 400).tofile(ferry.folder / "in.cf32")
    lengths = []
    for decibels in (50, 100):
        options = ["--attenuation", decibels, "--json"]
        result = ferry("channelize", "in.cf32", "--channels", 16, "-o", "out.npy", *options)
        lengths.append(json.loads(result.stdout)["taps"])
        levels = 20 * np.log10(abs(np.load(ferry.folder / "out.npy")[:, 100:]).max(axis=1))
        assert levels[3] == pytest.approx(0, abs=0.1)
        assert np.delete(levels, 3).max() < -decibels
    assert lengths[0] < lengths[1]


@pytest.mark.parametrize("spoilt", ["n/a", "NULL", "０.２５"])
def test_a_spoilt_first_tap_is_not_taken_for_a_title(ferry, samples, spoilt):
    (ferry.folder / "spoilt.txt").write_text(f"tap\n{spoilt}\n0.5\n0.25\n", encoding="utf-8")
    options = ["--channels", 2, "--taps", "spoilt.txt", "-o", "out.npy"]
    assert "spoilt.txt: line 2" in ferry.fails("channelize", "in.ci16", *options)


def test_the_table_gives_frequency_and_power(ferry, samples):
    actual, result = split(ferry, "in.ci16", "--rate", "2.4M", "--center", "433.92 MHz")
    rows = list(csv.DictReader(result.stdout.splitlines()))
    assert [int(row["channel"]) for row in rows] == list(range(8))
    frequencies = [float(row["frequency_hz"]) for row in rows]
    assert frequencies == [433_920_000 + 300_000 * k for k in (0, 1, 2, 3, -4, -3, -2, -1)]
    power = 10 * np.log10(np.mean(abs(actual) ** 2, axis=1))
    assert [float(row["power_db"]) for row in rows] == pytest.approx(power, abs=0.006)
    assert result.stderr == ""
    assert split(ferry, "in.ci16")[1].stdout.splitlines()[8].startswith("7,-0.125,")


def test_json_keeps_a_hostile_name_as_text(ferry, samples):
    name = '=снимок "1",\n.CI16'
    (ferry.folder / "in.ci16").rename(ferry.folder / name)
    summary = json.loads(split(ferry, name, "--json", "--rate", "8k")[1].stdout)
    assert (summary["input"], summary["samples"], summary["frames"]) == (name, 1003, 125)
    assert (summary["rate"], summary["center"], summary["channel_rate"]) == (8000, None, 1000)


def test_pipes_and_raw_files_carry_the_same_frames(ferry):
    parts = stored("<i2", 700_001)
    parts.tofile(ferry.folder / "in.ci16")
    expected, _ = split(ferry, "in.ci16")
    common = ["channelize", "-", "--format", "ci16", "--channels", 8, "--taps", "taps.npy", "-o"]
    result = ferry(*common, "-", input=parts.tobytes(), binary=True)
    assert result.stdout == expected.T.tobytes()
    assert result.stderr.startswith("channel,frequency,power_db\n")
    ferry(*common, "out.cf32", input=parts.tobytes())
    assert (ferry.folder / "out.cf32").read_bytes() == result.stdout


def test_a_slow_pipe_is_answered_before_it_ends(ferry, samples):
    data = (ferry.folder / "in.ci16").read_bytes()
    options = ["--format", "ci16", "--channels", 8, "--taps", "taps.npy", "-o", "-", "--quiet"]
    with ferry.start("channelize", "-", *options, stdin=subprocess.PIPE) as process:
        frames = b""
        for piece in (data[:35], data[35:66], data[66:97]):  # each completes one frame
            process.stdin.write(piece)
            process.stdin.flush()
            frames += process.stdout.read(64)
        rest, messages = process.communicate(data[97:])
    assert_close(
        np.frombuffer(frames + rest, np.complex64).reshape(-1, 8).T, channelize(samples, 8)
    )
    assert (process.returncode, messages) == (0, b"")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_drains_an_open_stream(ferry, samples, number):
    options = ["--format", "ci16", "--channels", 8, "--taps", "taps.npy", "--plot", "out.png"]
    with ferry.start(
        "channelize", "-", *options, "-o", "out.npy", stdin=subprocess.PIPE
    ) as process:
        data = (ferry.folder / "in.ci16").read_bytes()
        os.write(process.stdin.fileno(), data[:100])
        wait_for_unfinished_file(process, ferry.folder)
        os.write(process.stdin.fileno(), data[100:])
        process.send_signal(number)
        assert process.wait(timeout=180) == 0
    assert_close(np.load(ferry.folder / "out.npy"), channelize(samples, 8))
    Image.open(ferry.folder / "out.png").verify()
    assert not list(ferry.folder.glob(".*"))


def test_an_interrupted_file_is_valid_but_not_a_success(ferry):
    with open(ferry.folder / "in.ci8", "wb") as sparse:
        sparse.truncate(1 << 36)
    options = ["--channels", 64, "--select", 1, "-o", "out.npy"]
    with ferry.start("channelize", "in.ci8", *options) as process:
        wait_for_unfinished_file(process, ferry.folder, size=1000)
        process.send_signal(signal.SIGINT)
        messages = process.communicate(timeout=180)[1].decode()
    assert process.returncode == 1
    assert f"first {64 * np.load(ferry.folder / 'out.npy').shape[1]} of" in messages


def test_a_second_signal_removes_unfinished_files(ferry):
    (ferry.folder / "in.ci8").write_bytes(bytes(1 << 20))
    options = ["--channels", 8, "-o", "-", "--plot", "out.png"]
    with ferry.start("channelize", "in.ci8", *options) as process:
        process.stdout.read(1)  # and no more, so that it cannot drain
        while process.poll() is None:
            process.send_signal(signal.SIGINT)
            time.sleep(0.05)
    assert process.returncode == -signal.SIGINT
    assert [path.name for path in ferry.folder.iterdir()] == ["in.ci8"]


def test_memory_does_not_grow_with_the_stream(ferry):
    def peak_after(megabytes):
        for _ in range(megabytes):
            process.stdin.write(bytes(1 << 20))
        status = Path(f"/proc/{process.pid}/status").read_text()
        return 1024 * int(status.split("VmHWM:")[1].split()[0])

    options = ["--format", "ci16", "--channels", 64, "-o", "/dev/null", "--plot", "out.png"]
    with ferry.start("channelize", "-", *options, stdin=subprocess.PIPE) as process:
        early, late = peak_after(32), peak_after(96)
        process.communicate()
    assert process.returncode == 0
    assert late < min(100e6, early + 8e6)


def test_a_folder_gets_one_recording_for_each_channel(ferry, samples, device):
    start, later = "2024-05-01T12:00:00.25Z", "2024-05-01T12:00:09Z"
    captures = [
        {"sample_start": 0, "frequency": 100e6, "datetime": start},
        {"sample_start": 503, "frequency": 102e6, "datetime": later, "global_index": 9000},
        {"sample_start": 1002, "frequency": 104e6},
    ]
    data = (ferry.folder / "in.ci16").read_bytes()
    author = 'Zoë "Z" \\ 山田'
    write_sigmf(ferry.folder / "in", data, captures=captures, sample_rate=1.2e6, author=author)
    options = ["--decimation", 5, "--select", "11,2", "--taps", "taps.npy", "--device", device]
    ferry("channelize", "in.sigmf-meta", "--channels", 12, *options, "-o", "new/channels/")

    folder = ferry.folder / "new" / "channels"
    assert len(list(folder.iterdir())) == 4
    for channel, offset in [(11, -100e3), (2, 200e3)]:
        stem = folder / f"channel_{channel:02}"
        actual = np.fromfile(stem.with_suffix(".sigmf-data"), np.complex64)
        assert_close(actual, channelize(samples, 12, 5)[channel])
        metadata = json.loads(stem.with_suffix(".sigmf-meta").read_bytes())
        assert metadata["global"]["core:datatype"] == "cf32_le"
        assert metadata["global"]["core:sample_rate"] == 240e3
        assert metadata["global"]["core:author"] == author
        assert [list(capture.values()) for capture in metadata["captures"]] == [
            [0, 100e6 + offset, start],
            [100, 102e6 + offset, 1800, later],
        ]


def test_a_long_folder_needs_few_descriptors(ferry):
    def limit_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    stored("i1", 2_300_000).tofile(ferry.folder / "in.ci8")
    expected, _ = split(ferry, "in.ci8", channels=100)
    options = ["--channels", 100, "--taps", "taps.npy", "--rate", "1M", "-o", "channels/"]
    ferry("channelize", "in.ci8", *options, preexec_fn=limit_descriptors)
    files = sorted((ferry.folder / "channels").glob("*.sigmf-data"))
    assert np.array_equal([np.fromfile(file, np.complex64) for file in files], expected)


@pytest.mark.parametrize("channels", [8, 2048])
def test_the_plot_shows_a_tone_at_its_time_and_frequency(ferry, channels):
    count = 300 * 2048
    x = np.concatenate([tone(-0.25, count // 2), tone(0.25, count // 2)])
    (x + 1e-3 * stored("<f4", count).view(np.complex64)).tofile(ferry.folder / "in.cf32")
    ferry("channelize", "in.cf32", "--channels", channels, "-o", "/dev/null", "--plot", "out.png")
    waterfall = np.array(Image.open(ferry.folder / "out.png").convert("L"))[200:712, 104:1128]
    assert (waterfall[128].argmax(), waterfall[384].argmax()) == (256, 768)


@pytest.mark.parametrize("size", [0, 28])
def test_too_few_samples_give_no_frames_and_a_warning(ferry, size):
    (ferry.folder / "in.ci16").write_bytes(bytes(size))
    actual, result = split(ferry, "in.ci16", "--plot", "out.png")
    assert actual.shape == (8, 0)
    assert "no frame" in result.stderr


def test_samples_that_are_not_numbers_get_a_warning(ferry):
    np.full(64, np.nan, np.complex64).tofile(ferry.folder / "in.cf32")
    _, result = split(ferry, "in.cf32", "--json", "--plot", "out.png")
    assert "not numbers" in result.stderr
    assert json.loads(result.stdout)["outputs"][0]["power_db"] is None


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-o out.npy", "--channels is missing"),
        ("--channels 8", "-o is missing"),
        ("--channels 65537 -o out.npy", "from 1 to 65536"),
        ("--channels 8 -o out.txt", "cannot tell what to write"),
        ("--channels 8 -o out.npy --decimation 9", "--decimation"),
        ("--channels 8 -o out.npy --format ci11", "'ci11'"),
        ("--channels 8 -o out.npy --rate 0", "--rate"),
        ("--channels 8 -o out.npy --rate 2,4M", "'2,4M'"),
        ("--channels 8 -o out.npy --rate nan", "'nan'"),
        ("--channels 8 -o out.npy --center 1G", "add --rate"),
        ("--channels 8 -o out.npy --attenuation 0", "10 to 140"),
        ("--channels 8 -o out.npy --attenuation 60 --taps taps.npy", "cannot go with"),
        ("--channels 8 -o out.npy --select 8", "0 to 7"),
        ("--channels 8 -o out.npy --select 5-3", "rising"),
        ("--channels 8 -o out.npy --select 1,,2", "'1,,2'"),
        ("--channels 8 -o out.npy --select 0-99999999999999999999", "0 to 7"),
    ],
)
def test_bad_options(ferry, samples, options, words):
    assert words in ferry.fails("channelize", "in.ci16", *options.split(), status=2)
