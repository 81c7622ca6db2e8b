"""The channelizer's definition in double, and recordings to try it on."""

import io
import json
import struct
import tarfile
import zipfile

import numpy as np

DTYPES = {"cf32": "<f4", "ci16": "<i2", "ci8": "i1", "cu8": "u1"}
TAPS = (np.hanning(41)[1:-1] * np.linspace(0.02, 0.08, 39)).astype(np.float32)


def stored(dtype, count=1003, seed=1):
    """I and Q of `count` random samples, over the whole range of `dtype`."""
    random = np.random.default_rng(seed)
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return random.uniform(-1, 1, 2 * count).astype(dtype)
    limits = np.iinfo(dtype)
    return random.integers(limits.min, limits.max, 2 * count, endpoint=True).astype(dtype)


def decode(parts):
    half = 2.0 ** (8 * parts.itemsize - 1)
    zero, scale = {"f": (0, 1), "i": (0, half), "u": (half - 0.5, half - 0.5)}[parts.dtype.kind]
    return ((parts.astype(float) - zero) / scale).view(complex)


def tone(frequency, count):
    return np.exp(2j * np.pi * frequency * np.arange(count)).astype(np.complex64)


def channelize(x, channels, decimation=None, taps=TAPS):
    """Mixes each channel down, filters it and keeps every `decimation`th value."""
    decimation = decimation or channels
    padded = np.concatenate([np.zeros(len(taps) - 1), x])
    windows = np.lib.stride_tricks.sliding_window_view(padded, len(taps))
    windows = windows[decimation - 1 :: decimation, ::-1] * taps.astype(float)
    t = np.arange(decimation - 1, len(x), decimation)
    k = np.arange(channels)[:, None]

    def turn(steps):
        return np.exp(-2j * np.pi * (k * steps % channels) / channels)

    return turn(t + decimation + 1) * (turn(-np.arange(len(taps))) @ windows.T)


def assert_close(actual, expected):
    assert actual.dtype == np.complex64
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).max() <= 1e-5 * np.abs(expected).max()


def split(ferry, source, *options, channels=8, **settings):
    """The channels of `source` under TAPS, and the finished process."""
    np.save(ferry.folder / "taps.npy", TAPS)
    arguments = [source, "--channels", channels, "--taps", "taps.npy", "-o", "out.npy", *options]
    result = ferry("channelize", *arguments, **settings)
    return np.load(ferry.folder / "out.npy"), result


def write_sigmf(stem, data, datatype="ci16_le", captures=(), **fields):
    fields = {"datatype": datatype, "version": "1.2.0", **fields}
    metadata = {
        "global": {f"core:{key}": value for key, value in fields.items()},
        "captures": [{f"core:{key}": value for key, value in c.items()} for c in captures],
        "annotations": [],
    }
    stem.with_suffix(".sigmf-meta").write_text(json.dumps(metadata))
    stem.with_suffix(".sigmf-data").write_bytes(data)


def packed(files, kind="tar"):
    """An archive of these names and contents: a zip, or a tar that may be compressed."""
    stream = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, contents in files.items():
                archive.writestr(name, contents)
        return stream.getvalue()
    with tarfile.open(fileobj=stream, mode="w:" + kind[4:]) as archive:
        for name, contents in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(contents)
            archive.addfile(entry, io.BytesIO(contents))
    return stream.getvalue()


def wav(data, bits=16, tag=1, channels=2, form=b"RIFF", before=b"", after=b"", claimed=None):
    """A file at 48 kHz, with other chunks `before` and `after` its samples."""
    order = ">" if form == b"RIFX" else "<"
    claimed = len(data) if claimed is None else claimed
    frame = channels * bits // 8
    fields = struct.pack(order + "IHHIIHH", 16, tag, channels, 48000, 48000 * frame, frame, bits)
    chunks = b"fmt " + fields + before + b"data"
    total = 8 + len(chunks) + claimed + len(after)
    if form == b"RF64":
        chunks = (
            b"ds64" + struct.pack("<IQQQI", 28, total + 36, claimed, claimed // frame, 0) + chunks
        )
        total = claimed = 0xFFFFFFFF
    size = struct.Struct(order + "I").pack
    return form + size(min(total, 0xFFFFFFFF)) + b"WAVE" + chunks + size(claimed) + data + after
