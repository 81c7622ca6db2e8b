"""The files that ferry channelize reads: raw IQ, SigMF, WAV and taps."""

import json
import struct

import numpy as np
import pytest
from bombs import npy_header, write_sparse
from iq import TAPS, assert_close, channelize, decode, split, stored, wav, write_sigmf

PARTS = stored("<i2")
DATA = PARTS.tobytes()
EXPECTED = channelize(decode(PARTS), 8)
LIST_CHUNK = b"LIST" + struct.pack("<I", 104) + b"INFOISFT" + struct.pack("<I", 92) + b"x" * 92


def refusal(ferry, source, *options, culprit=None):
    arguments = ["channelize", source, "--channels", 8, "-o", "out.npy", *options]
    return ferry.refuses(culprit or source, *arguments)


def taps_refusal(ferry, name):
    (ferry.folder / "in.ci16").write_bytes(DATA)
    return refusal(ferry, "in.ci16", "--taps", name, culprit=name)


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
        ("in.sigmf", DATA, "tar xf"),
        ("in.ci16.gz", DATA, "compressed"),
        ("in.sigmf-data", DATA, "in.sigmf-meta, is missing"),
        ("in.wav", DATA, "no WAV header"),
        ("in.wav", wav(DATA)[:30], "header is"),
        ("in.wav", wav(DATA)[:1000], "claims 4012 bytes"),
        ("in.wav", wav(DATA, form=b"RF64", claimed=1 << 40), "claims"),
        ("in.wav", wav(DATA, before=b"JUNK" + struct.pack("<I", 2**30)), "header is"),
        ("in.wav", wav(DATA, before=(b"JUNK" + bytes(4)) * 50_000), "header is"),
        ("in.wav", wav(DATA, channels=1), "1 channel where IQ has 2"),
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
        ({"datatype": "ci12_le"}, "ci12_le"),
        ({"datatype": "rf32_le"}, "real, not IQ"),
        ({"num_channels": 2}, "core:num_channels is 2"),
        ({"sample_rate": "2.4M"}, "core:sample_rate"),
        ({"sample_rate": -1}, "negative"),
        ({"dataset": "../in.dat"}, "no folder"),
        ({"dataset": "absent.dat"}, "absent.dat, are missing"),
        ({"trailing_bytes": 1 << 60}, "exceed"),
        ({"captures": [{"sample_start": 9}, {"sample_start": 3}]}, "sort them"),
        ({"captures": [{}, {"sample_start": 1 << 40}]}, "cut short"),
        ({"captures": [{}, {"header_bytes": 4}]}, "core:header_bytes"),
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
    "utf-16": ('{"global": {}}'.encode("utf-16"), "UTF-16"),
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


WORDS = [repr(float(tap)) for tap in TAPS]
TAP_FILES = {
    "lines": "\n".join(WORDS).encode(),
    "list": f"[{', '.join(WORDS)}]\n".encode(),
    "windows": ("\ufeffLow pass\r\n\r\n" + "\r\n".join(WORDS).replace(".", ",")).encode(),
    "semicolons": ";".join(WORDS).replace(".", ",").encode(),
    "unicode text": "\r\n".join(["taps", *WORDS]).encode("utf-16"),
    "commented": ("# low pass\n" + " ".join(WORDS) + "\n\n").encode(),
    "gr_filter_design": f"restype,fir\nfs,32000.0\nntaps,39\ntaps,{','.join(WORDS)}\n".encode(),
}


@pytest.mark.parametrize("form", [*TAP_FILES, "column"])
def test_taps_as_people_save_them(ferry, form):
    (ferry.folder / "in.ci16").write_bytes(DATA)
    with open(ferry.folder / "фильтр 1.TXT", "wb") as file:
        if form == "column":
            np.save(file, TAPS.astype(">f8")[:, None])
        else:
            file.write(TAP_FILES[form])
    assert_close(split(ferry, "in.ci16", "--taps", "фильтр 1.TXT")[0], EXPECTED)


@pytest.mark.parametrize(
    ("taps", "words"),
    [
        (np.zeros(0), "0 taps"),
        (np.ones(3, complex), "complex"),
        (np.ones((2, 3)), "one list"),
        (np.array([1, np.nan]), "tap 1 is nan"),
        (np.array([1e300]), "finite float32"),
    ],
)
def test_unusable_taps(ferry, taps, words):
    np.save(ferry.folder / "bad.npy", taps)
    assert words in taps_refusal(ferry, "bad.npy")


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (b"", "0 taps"),
        (b"1,5\n", "one number or two"),
        (b"1,250\n2,500\n", "decimals or thousands"),
        (b"1 2\n3 4\n", "line 2: this has both rows and columns"),
        (b"0.5\n0.5j\n", 'line 2, field 1: "0.5j"'),
        (TAPS.tobytes() + bytes(4), "not text"),
        (npy_header((10**12,), "<f4") + TAPS.tobytes(), "claims more than the 39"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_ambiguous_or_damaged_taps(ferry, contents, words):
    (ferry.folder / "bad").write_bytes(contents)
    assert words in taps_refusal(ferry, "bad")


def test_too_many_taps_are_refused_before_they_are_converted(ferry):
    name = write_sparse(ferry.folder / "taps.npy", npy_header((2**28,)), 2**28)
    assert "give from 1 to 67108864" in taps_refusal(ferry, name)
