import threading
import tracemalloc

import ferry
import numpy as np
import pytest
import reference
from ferry import Channelizer


@pytest.fixture
def x(rng):
    return reference.noise(rng, 3000)


@pytest.fixture
def taps(rng):
    return rng.standard_normal(37).astype(np.float32)


def assert_close(found, expected):
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, atol=1e-5 * np.abs(expected).max())


def test_frames_follow_the_definition_however_the_stream_is_cut(x, taps, device):
    with Channelizer(8, taps, 3, device=device) as channelizer:
        whole = channelizer.process(x)
        assert whole.dtype == np.complex64
        assert_close(whole, reference.channelize(x, 8, taps, 3))
        channelizer.reset()
        parts = [channelizer.process(part) for part in np.split(x, [0, 1, 2, 700, 701])]
        np.testing.assert_array_equal(np.hstack(parts), whole)
        assert (channelizer.position, channelizer.frames(8)) == (3000, 2)
    with pytest.raises(ValueError, match="closed"):
        channelizer.process(x)


@pytest.mark.parametrize(
    ("format", "dtype", "zero", "scale"),
    [
        ("ri16", "i2", 0, 32768),
        ("ri8", "i1", 0, 128),
        ("ru8", "u1", 127.5, 127.5),
        ("rf32", ">f8", 0, 1),
    ],
)
@pytest.mark.parametrize("channels", [8, 7])
def test_real_samples_give_half_of_the_channels(rng, taps, channels, format, dtype, zero, scale):
    samples = rng.integers(0, 128, 500).astype(dtype)
    expected = reference.channelize((samples - float(zero)) / scale + 0j, channels, taps, 3)
    channelizer = Channelizer(channels, taps, 3, format=format, measure_power=True)
    assert_close(channelizer.process(samples), expected[: channels // 2 + 1])
    assert channelizer.power().shape == ferry.channel_frequencies(channels, real=True).shape
    channelizer.reset()
    assert_close(np.hstack(list(channelizer.stream([samples]))), expected[: channels // 2 + 1])
    with pytest.raises(TypeError, match=format):
        channelizer.process(samples + 0j)


@pytest.mark.parametrize(("format", "dtype", "order"), [("ci16", "i2", "F"), ("ci8", "i1", "C")])
def test_narrow_output_is_rounded_saturated_and_counted(x, taps, format, dtype, order):
    limits = np.iinfo(dtype)
    plain = Channelizer(8, taps, 3).process(x)
    exact = np.rint(np.stack([plain.real, plain.imag], -1) * np.float32(-limits.min / 8))
    expected = exact.clip(limits.min, limits.max)
    clipped = (exact != expected).any(-1).sum()
    assert clipped > 0

    channelizer = Channelizer(8, taps, 3, output_format=format, gain=1 / 8, order=order)
    found = channelizer.process(x)
    assert (found.dtype, channelizer.clipped) == (dtype, clipped)
    np.testing.assert_array_equal(found, expected)
    channelizer.reset()
    np.testing.assert_array_equal(np.hstack(list(channelizer.stream([x]))), expected)
    assert channelizer.clipped == clipped
    for wrong in [plain, found[..., :1], np.asfortranarray(found)]:
        with pytest.raises(ValueError, match="out"):
            channelizer.process(x, out=wrong)


def test_a_flush_ends_the_stream_as_zeros_would(x, taps, device):
    channelizer = Channelizer(8, taps, 3, device=device)
    assert channelizer.flush().shape == (8, 0)
    padded = channelizer.process(np.append(x, np.zeros(len(taps) - 1, x.dtype)))
    channelizer.reset()
    for _ in range(2):
        np.testing.assert_array_equal(
            np.hstack([channelizer.process(x), channelizer.flush()]), padded
        )


def test_work_goes_on_the_callers_queue(x, taps, device):
    channelizer = Channelizer(8, taps, 3, device=device)
    expected = np.hstack([channelizer.process(x), channelizer.flush()])
    resident = ferry.upload(x, device)
    with ferry.Queue(device) as queue:
        out = ferry.empty((1000, 8), np.complex64, device).T
        parts = [
            channelizer.process(resident[:1001], out=out, queue=queue),
            channelizer.process(resident[1001:], queue=queue),
            channelizer.flush(queue=queue),
        ]
        np.testing.assert_array_equal(np.hstack([part.numpy() for part in parts]), expected)
    with pytest.raises(TypeError, match="queue"):
        channelizer.process(resident, queue=0)


def test_tones_across_an_edge_stay_level_and_a_grid_moves():
    for spacings in [2.4, 2.5, 2.6]:
        tone = np.exp(2j * np.pi * spacings / 8 * np.arange(4000))
        frames = Channelizer(8, keep_edges=True).process(tone)
        assert frames.shape == (8, 1000)
        np.testing.assert_allclose(abs(frames[2:4, 100:]), 1, atol=1e-3)
    assert ferry.channel_frequencies(4, 4, offset=0.5).tolist() == [0.5, 1.5, -1.5, -0.5]
    frames = Channelizer(8, offset=0.6).process(tone)
    np.testing.assert_allclose(frames[2, 100:], frames[2, -1], atol=1e-4)
    np.testing.assert_allclose(abs(frames[:, -1]), np.eye(8)[2], atol=1e-4)
    with pytest.raises(ValueError, match="gain"):
        Channelizer(8, gain=0)


def test_a_tone_lands_in_its_channel():
    frequencies = ferry.channel_frequencies(8, 800, center=100)
    assert frequencies.tolist() == [100, 200, 300, 400, -300, -200, -100, 0]
    channelizer = Channelizer(8, attenuation=60, measure_power=True)
    np.testing.assert_array_equal(channelizer.taps, ferry.design_taps(8, 60))
    tone = np.exp(2j * np.pi * -2 / 8 * np.arange(8000))
    channelizer.process(tone)
    assert channelizer.power(restart=True).argmax() == 6
    channelizer.process(tone)
    np.testing.assert_allclose(channelizer.power(), np.eye(8)[6], atol=1e-5)
    assert len(ferry.design_taps(8, 60, 0.45, 0.55)) > len(channelizer.taps)


@pytest.mark.parametrize(
    ("format", "dtype", "zero", "scale"),
    [("ci16", "i2", 0, 32768), ("ci8", "i1", 0, 128), ("cu8", "u1", 127.5, 127.5)],
)
def test_integer_samples_are_scaled(rng, taps, format, dtype, zero, scale):
    pairs = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (500, 2), dtype)
    expected = reference.channelize((pairs - float(zero)) / scale @ [1, 1j], 4, taps, 4)
    assert_close(Channelizer(4, taps).process(pairs), expected)
    assert_close(Channelizer(4, taps).process(np.asfortranarray(pairs)), expected)
    assert_close(Channelizer(4, taps, format=format).process(pairs.ravel()), expected)
    assert_close(np.hstack(list(Channelizer(4, taps, format=format).stream([pairs]))), expected)


def test_other_layouts_and_types_give_the_same_bits(x, taps):
    expected = Channelizer(4, taps).process(x)
    pairs = x.view(np.float32).reshape(-1, 2)
    spaced = np.repeat(x[::-1], 2)[::-2]
    for samples in [
        spaced,
        x.astype(complex),
        x.astype(">c8"),
        x.tolist(),
        pairs,
        pairs.astype(float),
    ]:
        np.testing.assert_array_equal(Channelizer(4, taps).process(samples), expected)


def test_complex128_is_converted_in_bounded_blocks(rng, taps):
    x = reference.noise(rng, 3_000_001)
    wide, out, reports = x.astype(complex), np.empty((1, 1_000_000), np.complex64), []
    tracemalloc.start()
    Channelizer(4, taps, 3, select=[1]).process(
        wide, out=out, progress=lambda *r: reports.append(r)
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 4
    assert reports == sorted(reports)
    assert reports[-1] == (len(x), len(x))
    np.testing.assert_array_equal(out, Channelizer(4, taps, 3, select=[1]).process(x))


def test_order_out_and_resident_arrays(x, taps, device):
    def make(**options):
        return Channelizer(8, taps, 3, device=device, **options)

    expected = make().process(x)
    assert expected.flags.f_contiguous
    rows = make(order="C").process(x)
    assert rows.flags.c_contiguous
    out = np.empty((8, 1010), np.complex64)
    filled = make().process(x, out=out)
    assert filled.base is out
    resident = make().process(ferry.upload(x, device), resident=True)
    assert isinstance(resident, ferry.Array)
    for found in [rows, filled, resident.numpy()]:
        np.testing.assert_array_equal(found, expected)


def test_seek_and_changes_while_running(x, taps):
    expected = Channelizer(8, taps, 3).process(x)
    channelizer = Channelizer(8, [1], 3, select=[7, 0, 7], max_tap_count=len(taps))
    channelizer.seek(1000, x[900:1000])
    channelizer.set_taps(taps)
    assert (channelizer.channels, channelizer.decimation, channelizer.outputs) == (8, 3, 3)
    np.testing.assert_array_equal(channelizer.process(x[1000:2000]), expected[[7, 0, 7], 333:666])
    channelizer.set_select(None)
    np.testing.assert_array_equal(channelizer.process(x[2000:]), expected[:, 666:])


@pytest.mark.parametrize("order", ["F", "C"])
def test_slots_between_two_threads(x, taps, device, order):
    expected = Channelizer(8, taps, 3, device=device).process(x)
    channelizer = Channelizer(8, taps, 3, slot_samples=256, slots=2, order=order, device=device)
    assert (channelizer.slot_samples, channelizer.slots) == (256, 2)

    def produce():
        for tag, part in enumerate(np.split(x, 15)):
            channelizer.acquire()[:200] = part
            channelizer.submit(200, tag)
        channelizer.finish()

    producer = threading.Thread(target=produce)
    producer.start()
    results = list(channelizer)
    producer.join()
    np.testing.assert_array_equal(np.hstack([result.data for result in results]), expected)
    last = results[-1]
    assert (last.select.tolist(), *last[2:]) == (list(range(8)), 933, 2800, 200, 14)
    assert channelizer.counters.released == 15

    channelizer.reset()
    np.testing.assert_array_equal(np.hstack(list(channelizer.stream([x[:5], x[5:]]))), expected)


def test_waits_time_out_and_are_cancelled(x):
    channelizer = Channelizer(4, [1], slots=1)
    with pytest.raises(TimeoutError):
        channelizer.receive(0)
    channelizer.acquire()[:8] = x[:8]
    channelizer.submit(8)
    assert channelizer.receive(copy=False).data.shape == (4, 2)
    with pytest.raises(TimeoutError):
        channelizer.acquire(0.01)
    channelizer.release()
    threading.Timer(0.05, channelizer.cancel).start()
    with pytest.raises(ferry.CancelledError):
        channelizer.receive()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"channels": 0}, ValueError, "channels"),
        ({"channels": 4.0}, TypeError, "channels"),
        ({"channels": 2**70}, ValueError, "channels"),
        ({"decimation": 0}, ValueError, "decimation"),
        ({"decimation": 5}, ValueError, "decimation"),
        ({"taps": []}, ValueError, "taps"),
        ({"taps": [[1, 2]]}, ValueError, "taps"),
        ({"taps": [1j]}, TypeError, "taps"),
        ({"taps": [np.nan]}, ValueError, "tap"),
        ({"select": [4]}, ValueError, "select"),
        ({"select": []}, ValueError, "select"),
        ({"select": [0.5]}, TypeError, "select"),
        ({"select": [True]}, TypeError, "select"),
        ({"attenuation": 0}, ValueError, "attenuation"),
        ({"format": "wav"}, ValueError, "none of cf32"),
    ],
)
def test_bad_options_say_what_is_wrong(options, error, message):
    with pytest.raises(error, match=message):
        Channelizer(**{"channels": 4, **options})


def test_a_refused_call_consumes_nothing(x):
    channelizer = Channelizer(4, format="ci8")
    for samples, out, error, message in [
        (x.real, None, TypeError, "astype"),
        (np.zeros(8, np.int16), None, TypeError, "reshape"),
        (np.zeros(7, np.int8), None, ValueError, "half a sample"),
        (x.reshape(2, -1), None, ValueError, "axes"),
        (x, np.empty((4, 10), np.complex64), ValueError, "750"),
        (x.astype(complex), np.empty((4, 10), np.complex64), ValueError, "750"),
        (x, x.reshape(4, -1), ValueError, "overlaps"),
    ]:
        with pytest.raises(error, match=message):
            channelizer.process(samples, out=out)
    with pytest.raises(TypeError, match="format is ci8"):
        next(channelizer.stream([x]))
    assert channelizer.position == 0
