"""The files that ferry channelize reads: raw samples, SigMF and WAV."""

import json
import struct

import numpy as np
import pytest
from bombs import write_sparse
from iq import TAPS, assert_close, channelize, decode, packed, split, stored, wav, write_sigmf

PARTS = stored("<i2")
DATA = PARTS.tobytes()
EXPECTED = channelize(decode(PARTS), 8)
LIST_CHUNK = b"LIST" + struct.pack("<I", 104) + b"INFOISFT" + struct.pack("<I", 92) + b"x" * 92


def refusal(ferry, source, *options, culprit=None):
    arguments = ["channelize", source, "--channels", 8, "-o", "out.npy", *options]
    return ferry.refuses(culprit or source, *arguments)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("cf32", "<f4"),
        ("CFILE", "<f4"),
        ("cs16", "<i2"),
        ("ci16_be", ">i2"),
        ("ci8", "i1"),
        ("cu8", "u1"),
    ],
)
def test_raw_formats_by_extension_and_by_option(ferry, name, dtype):
    parts = stored(dtype)
    for path, options in [(f"a b.{name}", []), ("wrong.cf64", ["--format", name])]:
        parts.tofile(ferry.folder / path)
        assert_close(split(ferry, path, *options)[0], channelize(decode(parts), 8))


def test_part_of_a_sample_is_left_out_with_a_warning(ferry):
    (ferry.folder / "in.ci16").write_bytes(DATA + b"ab")
    (ferry.folder / "in.wav").write_bytes(wav(DATA + b"abcd")[:-2])
    write_sigmf(ferry.folder / "in", DATA + b"ab")
    for source in ["in.ci16", "in.wav", "in.sigmf-meta", "-"]:
        piped = DATA + b"ab" if source == "-" else b""
        actual, result = split(ferry, source, *(["--format", "ci16"] * bool(piped)), input=piped)
        assert_close(actual, EXPECTED)
        assert "part of a sample (2 of 4 bytes)" in result.stderr
    assert split(ferry, "in.ci16", "--quiet")[1].stderr == ""


@pytest.mark.parametrize(
    ("name", "contents", "words"),
    [
        ("in.bin", DATA, "give --format"),
        ("in.cf32", b"\x93NUMPY" + DATA, "NumPy"),
        ("in.sigmf", DATA, "cannot read this archive"),
        ("in.ci16.gz", DATA, "compressed"),
        ("in.sigmf-data", DATA, "in.sigmf-meta, is missing"),
        ("in.wav", DATA, "no WAV header"),
        ("in.wav", wav(DATA)[:30], "header is"),
        ("in.wav", wav(DATA)[:1000], "claims 4012 bytes"),
        ("in.wav", wav(DATA, form=b"RF64", claimed=1 << 40), "claims"),
        ("in.wav", wav(DATA, before=b"JUNK" + struct.pack("<I", 2**30)), "header is"),
        ("in.wav", wav(DATA, channels=3), "3 channels"),
        ("in.wav", wav(DATA, bits=8, tag=7), "compressed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_recordings(ferry, name, contents, words):
    (ferry.folder / name).write_bytes(contents)
    assert words in refusal(ferry, name)


def test_missing_files_and_folders(ferry):
    assert "absent.ci16: cannot open" in refusal(ferry, "absent.ci16")
    assert "folder" in refusal(ferry, ".")


@pytest.mark.parametrize(
    ("datatype", "dtype"),
    [
        ("cf32_be", ">f4"),
        ("cf64_le", "<f8"),
        ("ci32_be", ">i4"),
        ("ci16_be", ">i2"),
        ("cu16_le", "<u2"),
        ("cu8", "u1"),
    ],
)
def test_sigmf_datatypes(ferry, datatype, dtype):
    parts = stored(dtype, 70_001)
    write_sigmf(ferry.folder / "in", parts.tobytes(), datatype)
    assert_close(split(ferry, "in.sigmf-meta")[0], channelize(decode(parts), 8))


def test_sigmf_by_any_of_its_names(ferry):
    captures = [{"sample_start": 5000.0, "frequency": 915e6, "datetime": None}]
    write_sigmf(ferry.folder / "in", DATA, captures=captures, sample_rate=8000, offset=5000)
    metadata = (ferry.folder / "in.sigmf-meta").read_bytes()
    (ferry.folder / "UP.SIGMF-META").write_bytes(
        b"\xef\xbb\xbf" + metadata.replace(b", ", b",\r\n")
    )
    (ferry.folder / "UP.SIGMF-DATA").write_bytes(DATA)
    for name in ["in", "in.sigmf-data", "in.sigmf-meta", "UP.SIGMF-META", "UP.SIGMF-DATA"]:
        actual, result = split(ferry, name)
        assert_close(actual, EXPECTED)
        assert result.stdout.splitlines()[2].startswith("1,915001000,")
    result = split(ferry, "in", "--rate", "16k", "--center", "-1M")[1]
    assert result.stdout.splitlines()[2].startswith("1,-998000,")


def test_text_in_sigmf_stays_text(ferry):
    text = '=A1 "Ωμέγα"\\\n%s'
    write_sigmf(ferry.folder / "запись 1", DATA, author=text, description=text)
    ferry("channelize", "запись 1", "--channels", 2, "-o", "out/")
    written = json.loads((ferry.folder / "out" / "channel_1.sigmf-meta").read_bytes())["global"]
    assert written["core:author"] == text
    assert written["core:description"].endswith(text)


def test_no_file_of_a_recording_and_no_taps_are_overwritten(ferry):
    write_sigmf(ferry.folder / "channel_0", DATA)
    np.save(ferry.folder / "taps.npy", TAPS)
    command = ["channelize", "channel_0", "--channels", 2, "--taps", "taps.npy", "-o"]
    for outputs in [["./"], ["out.npy", "--plot", "channel_0.sigmf-meta"], ["taps.npy"]]:
        assert "overwrite the input" in ferry.fails(*command, *outputs)


def test_sigmf_may_describe_another_programs_file(ferry):
    (ferry.folder / "in").mkdir()
    (ferry.folder / "in" / "other.dat").write_bytes(b"header!" + DATA + bytes(41))
    fields = {"dataset": "other.dat", "trailing_bytes": 41, "captures": [{"header_bytes": 7}]}
    write_sigmf(ferry.folder / "in" / "a", b"", **fields)
    actual, result = split(ferry, "in/a.sigmf-meta")
    assert_close(actual, EXPECTED)
    assert result.stderr == ""


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"datatype": None}, "no core:datatype"),
        ({"datatype": "ci11_le"}, "ci11_le"),
        ({"num_channels": 2}, "core:num_channels is 2"),
        ({"sample_rate": "2.4M"}, "core:sample_rate"),
        ({"sample_rate": -1}, "negative"),
        ({"dataset": "../in.dat"}, "no folder"),
        ({"dataset": "absent.dat"}, "absent.dat, are missing"),
        ({"trailing_bytes": 1 << 50}, "exceed"),
        ({"captures": [{"sample_start": 9}, {"sample_start": 3}]}, "sort them"),
        ({"captures": [{}, {"sample_start": 1 << 40}]}, "cut short"),
        ({"captures": [{}, {"header_bytes": 5000}]}, "exceed"),
        ({"captures": [{"datetime": 1}]}, "core:datetime"),
    ],
)
def test_unusable_sigmf_fields(ferry, fields, words):
    write_sigmf(ferry.folder / "in", DATA, **fields)
    assert words in refusal(ferry, "in.sigmf-meta")


BAD_JSON = {
    "syntax": (b'{\n"global": {,', "line 2"),
    "list": (b"[]", '"global"'),
    "twice": (b'{"global": {}, "global": {}}', "duplicate"),
    "utf-16": ('{"global": {}}'.encode("utf-16-le"), "UTF-16 without a byte-order mark"),
    "deep": (b"[" * 10**6, "depth"),
    "vast number": (b'{"global": {"core:offset": 1e999}}', "overflow"),
}


@pytest.mark.parametrize("fault", BAD_JSON)
def test_unusable_sigmf_text(ferry, fault):
    text, words = BAD_JSON[fault]
    (ferry.folder / "in.sigmf-meta").write_bytes(text)
    assert words in refusal(ferry, "in.sigmf-meta")


def test_a_format_that_contradicts_sigmf(ferry):
    write_sigmf(ferry.folder / "in", DATA)
    assert "contradicts" in refusal(
        ferry, "in.sigmf-data", "--format", "cu8", culprit="in.sigmf-meta"
    )


def test_two_real_channels_are_iq_only_on_request(ferry, data):
    logo = data / "iq" / "sigmf_logo.sigmf-meta"
    assert "give --format ci16" in refusal(ferry, logo)
    actual, result = split(ferry, logo, "--format", "ci16", "--json")
    parts = np.fromfile(logo.with_suffix(".sigmf-data"), "<i2")
    assert_close(actual, channelize(decode(parts), 8))
    assert json.loads(result.stdout)["rate"] == 48000


@pytest.mark.parametrize(
    ("dtype", "form"),
    [
        ("u1", b"RIFF"),
        ("<i2", b"RF64"),
        (">i2", b"RIFX"),
        ("<i4", b"RIFF"),
        ("<f4", b"RF64"),
        ("<f8", b"RIFF"),
    ],
)
def test_wav_from_a_file_and_a_pipe(ferry, dtype, form):
    parts = stored(dtype, 140_003)
    tag = 3 if parts.dtype.kind == "f" else 1
    chunk = LIST_CHUNK * (form != b"RIFX")
    contents = wav(parts.tobytes(), 8 * parts.itemsize, tag, form=form, before=chunk, after=chunk)
    (ferry.folder / "in.WAV").write_bytes(contents)
    actual, result = split(ferry, "in.WAV")
    assert_close(actual, channelize(decode(parts), 8))
    assert result.stdout.splitlines()[2].startswith("1,6000,")
    assert result.stderr == ""
    assert np.array_equal(split(ferry, "-", input=contents)[0], actual)


def test_wav_of_24_bits(ferry):
    parts = stored("<i4") & ~0xFF
    (ferry.folder / "in.wav").write_bytes(wav(parts.view("u1").reshape(-1, 4)[:, 1:].tobytes(), 24))
    assert_close(split(ferry, "in.wav")[0], channelize(decode(parts), 8))


@pytest.mark.parametrize("claimed", [0, 0x7FFFF000, 0xFFFFFFFF])
def test_wav_whose_length_was_never_written(ferry, claimed):
    contents = wav(DATA, claimed=claimed)
    (ferry.folder / "in.wav").write_bytes(contents)
    assert_close(split(ferry, "in.wav")[0], EXPECTED)
    assert_close(split(ferry, "-", input=contents)[0], EXPECTED)


def test_a_wav_that_is_all_header_has_no_frames(ferry):
    for form in [b"RIFF", b"RF64"]:
        (ferry.folder / "in.wav").write_bytes(wav(b"", form=form))
        assert split(ferry, "in.wav")[0].shape == (8, 0)


def test_a_short_wav_can_be_piped_in(ferry):
    actual, result = split(ferry, "-", input=wav(DATA, claimed=8000))
    assert_close(actual, EXPECTED)
    assert "4012 of the 8000 bytes" in result.stderr


@pytest.mark.parametrize("form", [b"RIFF", b"RF64"])
def test_a_chunk_whose_length_leads_back_to_itself_is_no_hang(ferry, form):
    circle = struct.pack("<i", -8)
    tags = b"LIST" + struct.pack("<I", 16) + b"adtlabcd" + circle + bytes(4)
    (ferry.folder / "in.wav").write_bytes(wav(DATA, form=form, before=tags))
    assert_close(split(ferry, "in.wav")[0], EXPECTED)
    for name in [b"cart", b"JUNK", b"abcd"]:
        (ferry.folder / "in.wav").write_bytes(wav(DATA, form=form, before=name + circle))
        assert "header is" in refusal(ferry, "in.wav")


def test_wav_gives_its_centre_frequency(ferry):
    date = struct.pack("<8H", 2024, 5, 3, 1, 12, 0, 0, 0)
    auxi = b"auxi" + struct.pack("<I", 68) + 2 * date + struct.pack("<I", 7_100_000) + bytes(32)
    (ferry.folder / "in.wav").write_bytes(wav(DATA, before=auxi))
    actual, result = split(ferry, "in.wav", "--json")
    assert_close(actual, EXPECTED)
    assert json.loads(result.stdout)["center"] == 7.1e6


def chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def summary(ferry, name, *options):
    return json.loads(split(ferry, name, "--json", *options)[1].stdout)


def first_capture(ferry, name):
    ferry("channelize", name, "--channels", 4, "--select", 0, "-o", "out/")
    return json.loads((ferry.folder / "out/channel_0.sigmf-meta").read_text())["captures"][0]


@pytest.mark.parametrize("size", [2048, 7])
def test_a_wav_of_many_data_chunks_is_read_whole(ferry, size):
    pieces = [DATA[at : at + size] for at in range(size, len(DATA), size)]
    later = b"".join(chunk(b"kiwi", bytes(10)) + chunk(b"data", piece) for piece in pieces)
    contents = wav(DATA[:size], after=bytes(size % 2) + later + LIST_CHUNK)
    (ferry.folder / "in.wav").write_bytes(contents)
    for source, piped in [("in.wav", b""), ("-", contents)]:
        actual, result = split(ferry, source, input=piped)
        assert_close(actual, EXPECTED)
        assert result.stderr == ""


def test_wav_files_that_were_joined_are_read_whole_if_they_are_alike(ferry):
    (ferry.folder / "in.wav").write_bytes(wav(DATA[:400]) + wav(DATA[400:]))
    assert_close(split(ferry, "in.wav")[0], EXPECTED)
    (ferry.folder / "in.wav").write_bytes(wav(DATA) + wav(DATA, bits=8))
    (ferry.folder / "out.npy").unlink()
    assert "format changes" in refusal(ferry, "in.wav")


def test_joined_wav_files_of_two_frequencies_get_a_warning(ferry):
    date = struct.pack("<8H", 2024, 4, 1, 8, 18, 30, 5, 250)
    auxis = [chunk(b"auxi", 2 * date + struct.pack("<I", hertz)) for hertz in (7, 7, 9)]
    (ferry.folder / "in.wav").write_bytes(b"".join(wav(DATA, before=auxi) for auxi in auxis))
    result = split(ferry, "in.wav", "--json")[1]
    assert json.loads(result.stdout)["center"] == 7
    assert result.stderr.count("\n") == result.stderr.count("retuned to 9 Hz") == 1


def test_any_chunk_of_a_finished_wav_is_not_samples(ferry):
    after = chunk(b"(c) ", bytes(5000)) + chunk(b"id3 ", bytes(17 << 20))
    (ferry.folder / "in.wav").write_bytes(wav(DATA, after=after))
    assert_close(split(ferry, "in.wav")[0], EXPECTED)


def test_samples_past_a_length_that_was_written_early_are_read(ferry):
    contents = wav(4 * DATA, claimed=400)
    (ferry.folder / "in.wav").write_bytes(contents)
    for source, piped in [("in.wav", b""), ("-", contents)]:
        actual = split(ferry, source, input=piped)[0]
        assert_close(actual, channelize(decode(np.tile(PARTS, 4)), 8))
    assert "never finished" in split(ferry, "in.wav")[1].stderr


def test_a_tag_after_a_wav_is_not_samples(ferry):
    (ferry.folder / "in.wav").write_bytes(wav(DATA) + b"ID3\4" + bytes(9000))
    actual, result = split(ferry, "in.wav")
    assert_close(actual, EXPECTED)
    assert "left out" in result.stderr


def test_a_wav_whose_length_wrapped_round_is_read_past_4_gib(ferry):
    head = wav(b"", 32, tag=3, claimed=8000)
    path = ferry.folder / write_sparse(ferry.folder / "in.wav", head, 2**32 + 8000)
    with open(path, "ab") as file:
        file.write(LIST_CHUNK)
    (ferry.folder / "one").write_text("1")
    options = ["--channels", 16, "--select", 0, "--taps", "one", "--json", "-o", "/dev/null"]
    result = ferry("channelize", "in.wav", *options)
    assert (json.loads(result.stdout)["samples"], result.stderr) == (2**29 + 1000, "")


@pytest.mark.parametrize("place", ["before", "after"])
def test_wav_gives_its_time(ferry, place):
    date = struct.pack("<8H", 2024, 4, 1, 8, 18, 30, 5, 250)
    auxi = chunk(b"auxi", 2 * date + struct.pack("<I", 7_100_000) + bytes(32))
    name = "SDRSharp_20200101_000000Z_9000000Hz_IQ.wav"
    (ferry.folder / name).write_bytes(wav(DATA, **{place: auxi}))
    capture = first_capture(ferry, name)
    assert capture["core:datetime"] == "2024-04-08T18:30:05.250Z"
    assert capture["core:frequency"] == 7.1e6


@pytest.mark.parametrize(
    ("name", "rate", "center", "time"),
    [
        ("SDRSharp_20240408_183005Z_7100000Hz_IQ.wav", 48e3, 7.1e6, "2024-04-08T18:30:05Z"),
        ("HDSDR_20240408_183005Z_7100kHz_RF.WAV", 48e3, 7.1e6, "2024-04-08T18:30:05Z"),
        ("baseband_433920000Hz_18-30-05_08-04-2024.wav", 48e3, 433.92e6, None),
        ("audio_433920000Hz_18-30-05_08-04-2024.wav", 48e3, None, None),
        ("gqrx_20240408_183005_7100000_2000000_fc.raw", 2e6, 7.1e6, "2024-04-08T18:30:05Z"),
        ("g001_433.92M_250k.cu8", 250e3, 433.92e6, None),
        ("g001_433.92M_250k(1).iq.cu8", 250e3, 433.92e6, None),
        ("a_gqrx_20240408_183005_0_96000_fc-cut.raw", 96e3, 0, "2024-04-08T18:30:05Z"),
        ("voice_48kHz.wav", 48e3, None, None),
        ("adsb_1090M_2.4Msps.cu8", 2.4e6, 1090e6, None),
        ("wifi_20Msps.ci16", 20e6, None, None),
        ("40m_2Msps.cu8", 2e6, None, None),
        ("noise_250k.cu8", None, None, None),
        ("scan_100M_200M_250k.cu8", None, None, None),
    ],
)
def test_a_name_gives_the_rate_and_frequency_unless_flags_do(ferry, name, rate, center, time):
    samples = stored("<f4").tobytes()
    (ferry.folder / name).write_bytes(wav(DATA) if name.lower().endswith("wav") else samples)
    found = summary(ferry, name)
    assert (found["rate"], found["center"]) == (rate, center)
    assert first_capture(ferry, name).get("core:datetime") == time
    found = summary(ferry, name, "--rate", "1k", "--center", "5M")
    assert (found["rate"], found["center"]) == (1e3, 5e6)


def test_packed_samples_of_12_bits(ferry):
    parts = PARTS >> 4
    words = (parts[0::2] & 0xFFF).astype("<u4") | (parts[1::2] & 0xFFF).astype("<u4") << 12
    (ferry.folder / "in.cs12").write_bytes(words.view("u1").reshape(-1, 4)[:, :3].tobytes())
    assert_close(split(ferry, "in.cs12")[0], channelize(decode(parts << 4), 8))


def test_sigmf_with_a_header_before_each_capture(ferry):
    captures = [{"header_bytes": 3}, {"sample_start": 100, "header_bytes": 5}]
    write_sigmf(ferry.folder / "in", b"abc" + DATA[:400] + b"defgh" + DATA[400:], captures=captures)
    assert_close(split(ferry, "in")[0], EXPECTED)


def test_sigmf_metadata_as_windows_saves_it(ferry):
    write_sigmf(ferry.folder / "in", DATA)
    metadata = ferry.folder / "in.sigmf-meta"
    text = metadata.read_text()
    for encoding in ["utf-16", "utf-32"]:
        metadata.write_text(text, encoding)
        assert_close(split(ferry, "in")[0], EXPECTED)


def sigmf_files(ferry, stem):
    write_sigmf(ferry.folder / "loose", DATA, sample_rate=8000)
    ends = [".sigmf-data", ".sigmf-meta"]
    return {stem + end: (ferry.folder / f"loose{end}").read_bytes() for end in ends}


@pytest.mark.parametrize("kind", ["tar", "tar.gz", "tar.xz", "zip"])
def test_sigmf_archives(ferry, kind):
    files = sigmf_files(ferry, "запись/" + 30 * "long") | {"запись/._a.sigmf-meta": b"junk"}
    name = "in.SIGMF" + f".{kind}".replace(".tar", "")
    (ferry.folder / name).write_bytes(packed(files, kind))
    actual, result = split(ferry, name, "--json")
    assert_close(actual, EXPECTED)
    assert (json.loads(result.stdout)["rate"], result.stderr) == (8000, "")


def test_unusable_sigmf_archives(ferry):
    one = sigmf_files(ferry, "a/a")
    for contents, words in [
        (packed(one | sigmf_files(ferry, "b/b")), "2 recordings"),
        (packed({"readme": b""}), "0 recordings"),
        (packed({"a/a.sigmf-meta": one["a/a.sigmf-meta"]}), "lacks a/a.sigmf-data"),
        (packed(dict(reversed(one.items())))[:3000], "cannot read this archive"),
    ]:
        (ferry.folder / "in.sigmf").write_bytes(contents)
        assert words in refusal(ferry, "in.sigmf")
