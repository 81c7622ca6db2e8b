"""ferry tune: its channels, lists of them, outputs and refusals."""

import csv
import io
import json
import os
import resource
import subprocess

import iq
import numpy as np
import pytest
from conftest import SANITIZED

RATE = 250_000
TWO = ("--channel", "+30k:12.5k:25k", "--channel", "-70001.5:5k:11025")


def mixer_filter_resampler(x, rate, offset, bandwidth, times):
    """x at those times in seconds, moved down and cut to well within the bandwidth."""
    x = x * np.exp(-2j * np.pi * offset * np.arange(len(x)) / rate)
    reach = 20 / bandwidth
    values = []
    for time in times:
        n = np.arange(
            max(0, int((time - reach) * rate) + 1), min(len(x), int((time + reach) * rate))
        )
        age = time - n / rate
        window = np.i0(10 * np.sqrt(abs(1 - (age / reach) ** 2))) / np.i0(10)
        values.append(x[n] @ (window * np.sinc(0.8 * bandwidth * age)) * 0.8 * bandwidth / rate)
    return np.array(values)


def assert_tuned(y, about, x, rate, tolerance=1e-3):
    """`about` is a channel of the summary, and `y` has been flushed."""
    times = np.linspace(0, len(x) / rate, 40)
    wanted = mixer_filter_resampler(x, rate, about["offset"], about["bandwidth"], times)
    got = mixer_filter_resampler(y, about["rate"], 0, about["bandwidth"], times + about["delay"])
    assert np.linalg.norm(got - wanted) < tolerance * np.linalg.norm(wanted)


def tune(ferry, source, *options, **settings):
    """The summary, and each channel's samples."""
    result = ferry("tune", source, *options, "-o", "out/", "--json", **settings)
    files = sorted((ferry.folder / "out").glob("*.sigmf-data"))
    return json.loads(result.stdout), [np.fromfile(file, np.complex64) for file in files]


@pytest.fixture
def noise(ferry):
    parts = iq.stored("<i2", 20_000)
    parts.tofile(ferry.folder / "in.ci16")
    return iq.decode(parts)


def test_each_channel_is_a_recording_at_its_own_rate(ferry, noise, device):
    options = ("--rate", RATE, "--center", "145M", "--channel", "145.1M:20k", *TWO)
    summary, plain = tune(ferry, "in.ci16", *options, "--device", device)
    assert [len(y) for y in plain] == [3200, 2000, 882]
    assert [c["samples"] for c in summary["outputs"]] == [3200, 2000, 882]
    assert summary["device"].startswith(device)

    summary, flushed = tune(ferry, "in.ci16", *options, "--device", device, "--flush")
    for i, frequency in enumerate([145.1e6, 145.03e6, 145e6 - 70001.5]):
        about = summary["outputs"][i]
        assert np.array_equal(flushed[i][: len(plain[i])], plain[i])
        assert_tuned(flushed[i], about, noise, RATE)
        assert about["power_db"] == pytest.approx(10 * np.log10(np.mean(abs(flushed[i]) ** 2)))
        metadata = json.loads((ferry.folder / f"out/channel_{i}.sigmf-meta").read_text())
        assert metadata["global"]["core:sample_rate"] == about["rate"]
        assert metadata["captures"] == [{"core:sample_start": 0, "core:frequency": frequency}]


@pytest.mark.parametrize(
    ("name", "dtype", "rate", "channels"),
    [
        ("adsb_1090M_2Msps.cu8", "u1", 2e6, ["1090M:1.5M:2400000", "1090.4M:50k:62500"]),
        ("wifi_20Msps.ci16", "<i2", 20e6, ["0:16.6M:25M", "-6562500:312.5k:500k"]),
        ("gnss_L6_12Msps.ci8", "i1", 12e6, ["+1234567:5M:6250001", "-3M:200k"]),
    ],
)
def test_real_recordings_match_the_reference(ferry, data, name, dtype, rate, channels):
    source = data / "iq" / name
    options = [word for channel in channels for word in ("--channel", channel)]
    summary, tuned = tune(ferry, source, *options, "--flush")
    x = iq.decode(np.fromfile(source, dtype))
    for y, about in zip(tuned, summary["outputs"], strict=True):
        assert_tuned(y, about, x, rate)


def test_real_samples_come_from_a_mono_wav(ferry):
    parts = iq.stored("<i2", 3000)
    (ferry.folder / "in.wav").write_bytes(iq.wav(parts.tobytes(), channels=1))
    summary, (y,) = tune(ferry, "in.wav", "--channel", "9k:3k:8k", "--flush")
    assert_tuned(y, summary["outputs"][0], parts / 32768, 48000)
    message = ferry.fails("tune", "in.wav", "--channel", "-9k:3k", "-o", "no/", status=2)
    assert "from 0 to 24000 Hz" in message


@pytest.mark.parametrize(
    ("name", "dtype", "datatype"), [("ci16", "<i2", "ci16_le"), ("ci8", "i1", "ci8")]
)
def test_narrow_output_has_its_gain_and_counts_what_clips(ferry, noise, name, dtype, datatype):
    _, plain = tune(ferry, "in.ci16", "--rate", RATE, *TWO)
    options = ("--output-format", name, "--gain", 4, "--json")
    result = ferry("tune", "in.ci16", "--rate", RATE, *TWO, *options, "-o", "narrow")
    limits = np.iinfo(dtype)
    clipped = 0
    for i, y in enumerate(plain):
        rounded = np.rint(y.view(np.float32) * 4 * -limits.min)
        got = np.fromfile(ferry.folder / f"narrow/channel_{i}.sigmf-data", dtype)
        assert np.array_equal(got, rounded.clip(limits.min, limits.max))
        clipped += (got != rounded).reshape(-1, 2).any(axis=1).sum()
    assert json.loads(result.stdout)["clipped"] == clipped > 0
    assert f"{clipped} samples clipped" in result.stderr
    assert f'"{datatype}"' in (ferry.folder / "narrow/channel_1.sigmf-meta").read_text()


def test_one_channel_can_go_to_a_file_or_to_standard_output(ferry, noise):
    one = ("tune", "in.ci16", "--rate", RATE, *TWO[:2])
    ferry(*one, "-o", "out.ci16")
    piped = ferry(*one, "-o", "-", "--output-format", "ci16", binary=True)
    assert piped.stdout == (ferry.folder / "out.ci16").read_bytes()
    assert len(piped.stdout) == 2000 * 4
    assert piped.stderr.startswith("channel,frequency_hz,")


def test_a_full_disk_keeps_the_one_file_of_a_live_stream(ferry, noise):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1001, 1001))

    options = ("--rate", RATE, *TWO[:2], "--format", "ci16", "-o")
    ferry("tune", "in.ci16", *options, "whole.cf32")
    stream = (ferry.folder / "in.ci16").read_bytes()
    result = ferry.run("tune", "-", *options, "cut.cf32", input=stream, preexec_fn=fill_disk)
    assert result.returncode == 1
    assert result.stderr.endswith("what was written is kept\n")
    whole = (ferry.folder / "whole.cf32").read_bytes()
    assert (ferry.folder / "cut.cf32").read_bytes() == whole[:1000]


@pytest.mark.parametrize(
    "text",
    [
        "145.03M:12.5k:25k\r\n\r\n# a comment\r\n-70001.5:5k  # another\r\n",
        "145030000,12500,25000\n144929998.5,5000,\n",
        "\ufeffName;Bandwidth (kHz);Frequency (MHz);Rate\nA;12,5;145,03;25000\nB;5;144,9299985;\n",
        "offset\tbw\trate\n30k\t12.5 kHz\t25k\n-70001.5\t5k\t10k\n",
        "My list\nfrequency:bandwidth:rate\n// two\n145,03M:12,5k:25k\n\u221270001,5:5k\n",
        "bw_khz,freq_mhz,Sample Rate\n12.5,145.03,25 ksps\n5,144.9299985,10000\n",
        "Frequency,Bandwidth,output_rate\nMHz,kHz,kS/s\n145.03,12.5,25\n144.9299985,5,10\n",
        "Frequenz (MHz);Bandbreite (K Hz)\n145,03;12,5\n144,9299985;5\n",
        "name,description,freq,bw\n12:30,,145.03mhz,12.5khz\n13:00,,144929998.5,5000\n",
    ],
)
def test_lists_of_channels_read_as_people_save_them(ferry, noise, text):
    (ferry.folder / "list.txt").write_text(text, newline="")
    options = ("--rate", RATE, "--center", "145M", "--channels-from", "list.txt")
    summary, _ = tune(ferry, "in.ci16", *options)
    found = [(c["offset"], c["bandwidth"], c["rate"]) for c in summary["outputs"]]
    assert found == [(30000, 12500, 25000), (-70001.5, 5000, 10000)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1k:5k\n\n145M:5k\n", "line 3: 145000000 Hz is outside the input's band"),
        ("1k:5k\n1k:12.5k:15k\n", "line 2: a bandwidth of 12500 Hz is too wide"),
        ("1k:5k\n1k:5k:11025.5\n", "line 2: the rate is 11025.5 Hz"),
        ("1k:5k\n1k:wide\n", 'line 2, field 2: "wide"'),
        ("1k:5k\n1k\n", "line 2: 1 fields where a channel has 2"),
        ("1x:5k\n1k:5k\n", 'line 1, field 1: "1x"'),
        ("2k,5k\n1k:5k\n3k:5k\n", "line 1"),
        ("frequency,rate\n1k,48k\n", "line 1: the header has no column named bandwidth"),
        ("freq;bw;rate\n1000;12.500;48.000\n", 'line 2: "12.500" could have decimals or thousands'),
        ("freq;bw\n30 000;12 500\n", 'line 2, field 1: "30 000" is not a number'),
        ("freq;bw\n30\u00a0000;12\u00a0500\n", "line 2, field 1"),
    ],
)
def test_a_bad_line_of_a_list_is_named(ferry, noise, text, words):
    (ferry.folder / "list").write_text(text)
    message = ferry.fails("tune", "in.ci16", "--rate", RATE, "--channels-from", "list", "-o", "o/")
    assert message.startswith(f"ferry: list: {words}")


def test_quiet_silences_the_warnings_about_a_list(ferry, noise):
    (ferry.folder / "list").write_text("1k,5k\n,\n2k,5k\n")
    command = ("tune", "in.ci16", "--rate", RATE, "--channels-from", "list", "-o", "out/")
    assert "line 2 has only empty fields" in ferry(*command).stderr
    assert ferry(*command, "--quiet").stderr == ""


def test_an_endless_stream_is_not_read_as_a_list(ferry):
    reader, writer = os.pipe()
    with open(reader) as stream, open(writer, "w"):
        message = ferry.fails("tune", "--channels-from", "-", "-", status=2, stdin=stream)
    assert "cannot both come from standard input" in message


def test_the_summary_reads_back_as_a_list(ferry, noise):
    names = ["[A] 'b'", "Tower [N]", "(1", "Ch #2"]
    rows = "".join(f"{1000 * i},5k,11025,{name}\n" for i, name in enumerate(names))
    command = ("tune", "in.ci16", "--rate", RATE, "--channels-from", "-", "-o", "out/")
    summary = ferry(*command, input=rows.encode()).stdout
    assert [row["name"] for row in csv.DictReader(io.StringIO(summary))] == names
    assert ferry(*command, input=summary.encode()).stdout == summary


def test_names_stay_text(ferry, noise):
    (ferry.folder / "list.csv").write_text('name,frequency,bandwidth\n"=A1, 2 ""Tür""",1k,5k\n')
    result = ferry("tune", "in.ci16", "--rate", RATE, "--channels-from", "list.csv", "-o", "out/")
    (row,) = csv.DictReader(io.StringIO(result.stdout))
    assert row["name"] == '\'=A1, 2 "Tür"'
    metadata = json.loads((ferry.folder / "out/channel_0.sigmf-meta").read_text())
    assert metadata["global"]["core:description"].endswith('=A1, 2 "Tür"')


@pytest.mark.parametrize(
    ("channel", "cause"),
    [
        ("146M:5k", "outside the input's band, which is from 144875000 to 145125000 Hz"),
        ("30k:5k", "write + or - first"),
        ("+124k:5k", "reach outside the input's band"),
        ("145M:12.5k:15k", "too wide for a rate of 15000 Hz; the rate must be at least 15625"),
        ("145M:0", "bandwidth is 0"),
        ("145M:5k:11025.5", "whole number"),
        ("145M", "bandwidth is missing"),
        ("145M:wide", "'wide' is not a bandwidth"),
        ("145M:5k:", "'' is not a rate"),
        ("nan:5k", "'nan' is not a frequency"),
        ("145M:5k:10k:3", "too many parts"),
    ],
)
def test_a_bad_channel_is_refused_by_name_before_any_output(ferry, noise, channel, cause):
    command = ("tune", "in.ci16", "--rate", RATE, "--center", "145M", *TWO, "-o", "out/")
    message = ferry.fails(*command, "--channel", channel, status=2)
    assert message.startswith(f"ferry: --channel {channel}: ")
    assert cause in message


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--rate", RATE, "-o", "out/"], "no channel is named"),
        (["--rate", RATE, *TWO], "-o is missing"),
        ([*TWO, "-o", "out/"], "add --rate"),
        (["--rate", RATE, *TWO, "-o", "-"], "only one channel"),
        (["--rate", RATE, *TWO, "-o", "out.npy"], "cannot tell what to write"),
        (["--rate", RATE, *TWO[:2], "-o", "x.ci8", "--output-format", "ci16"], "disagrees"),
        (["--rate", RATE, *TWO, "-o", "out/", "--output-format", "cu8"], "cf32, ci16 or ci8"),
        (["--rate", RATE, *TWO, "-o", "out/", "--attenuation", 200], "10 to 130"),
        (["--rate", RATE, "--channel", "145M:5k", "-o", "out/"], "add --center"),
    ],
)
def test_a_bad_command_line_says_what_to_do(ferry, noise, options, cause):
    assert cause in ferry.fails("tune", "in.ci16", *options, status=2)


def test_a_recording_shorter_than_the_filter_is_warned_of(ferry, noise):
    command = ("tune", "in.ci16", "--rate", RATE, *TWO, "-o", "out/")
    assert ferry(*command).stderr == ""
    assert "shorter than the filter of channel 2" in ferry(*command, "--channel", "0:50").stderr


def test_a_retune_moves_the_channels_and_each_capture_has_its_own_power(ferry):
    captures = [{"sample_start": 5000 * i, "frequency": 1e8 * (i + 1)} for i in range(3)]
    tone = np.exp(2j * np.pi * 10e3 / RATE * np.arange(15_000)) * np.repeat([0, 1, 0.1], 5000)
    data = np.rint(32767 * tone.view(float)).astype("<i2").tobytes()
    iq.write_sigmf(ferry.folder / "in", data, captures=captures, sample_rate=RATE)
    command = ("tune", "in.sigmf-meta", "--channel", "100.01M:5k", "-o", "out/")
    result = ferry(*command)
    assert "retuned" in result.stderr
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert [float(row["frequency_hz"]) for row in rows] == [100.01e6, 200.01e6, 300.01e6]
    assert [float(row["power_db"]) for row in rows] == pytest.approx([-np.inf, 0, -20], abs=0.1)
    last = json.loads(ferry(*command, "--json").stdout)["captures"][2]
    assert (last["sample_start"], last["outputs"][0]["frequency"]) == (10_000, 300.01e6)
    metadata = json.loads((ferry.folder / "out/channel_0.sigmf-meta").read_text())
    assert metadata["captures"][1] == {"core:sample_start": 200, "core:frequency": 200.01e6}


@pytest.mark.skipif(SANITIZED, reason="a sanitizer's own memory would be counted")
def test_a_hundred_channels_of_a_long_stream_need_little_memory(ferry):
    channels = [f"--channel={-9_000_000 + 175_001 * i}:12.5k:25k" for i in range(100)]
    options = ("--format", "ci8", "--rate", "20M", "-o", "out/", "--output-format", "ci8")
    process = ferry.start("tune", "-", *channels, *options, stdin=subprocess.PIPE)
    peaks = []
    for _ in range(2):
        for _ in range(200):
            process.stdin.write(bytes(1_000_000))
        with open(f"/proc/{process.pid}/status") as status:
            peaks += [int(line.split()[1]) for line in status if line.startswith("VmHWM")]
    process.communicate()
    assert process.returncode == 0
    assert peaks[1] < min(100_000, peaks[0] + 20_000)  # kB; the gathered samples are 16 MB at most
    assert os.path.getsize(ferry.folder / "out/channel_99.sigmf-data") == 2 * 250_000
