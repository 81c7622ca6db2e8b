"""ferry.Tuner. The library's own tests have the signal specification."""

import threading

import ferry
import numpy as np
import pytest

RATE = 250_000
CHANNELS = [(30_000, 12_500, 25_000), (70_001.5, 5000, 11_025)]


def noise(rng, count):
    return rng.uniform(-1, 1, 2 * count).astype("f4").view("c8")


def joined(*calls):
    return [np.concatenate([np.asarray(y) for y in parts]) for parts in zip(*calls, strict=True)]


def whole(x, channels=CHANNELS, **options):
    tuner = ferry.Tuner(RATE, channels, **options)
    return joined(tuner.process(x), tuner.flush())


def assert_same(got, wanted):
    for a, b in zip(got, wanted, strict=True):
        np.testing.assert_array_equal(a, b)


@pytest.mark.parametrize("format", ["cf32", "rf32"])
def test_a_tone_comes_out_moved_down_and_delayed(device, format):
    x = np.exp(2j * np.pi * 31_000 * np.arange(10_000) / RATE)
    tuner = ferry.Tuner(RATE, CHANNELS, attenuation=90, format=format, device=device)
    tone, quiet = tuner.process(x if format == "cf32" else 2 * x.real)
    assert (tone.dtype, tone.shape, quiet.shape) == (np.complex64, (1000,), (441,))
    times = np.arange(1000) / 25_000 - tuner.delays[0]
    assert np.abs(tone - np.exp(2j * np.pi * 1000 * times))[500:].max() < 1e-3
    assert np.abs(quiet[220:]).max() < 10 ** (-90 / 20)
    assert (tuner.channels, tuner.rate, tuner.position) == (CHANNELS, RATE, 10_000)


def test_cuts_and_the_form_of_the_samples_change_nothing(device, rng):
    pairs = rng.integers(-32768, 32768, (5000, 2), np.int16)
    x = (pairs / 32768).view(complex)[:, 0]
    tuner = ferry.Tuner(RATE, CHANNELS, format="ci16", device=device)
    assert tuner.counts(1001) == [101, 45]
    parts = [pairs[:1001], [], pairs[1001:3000].ravel(), x[3000:4000], pairs[4000:].astype(">i2")]
    got = joined(*map(tuner.process, parts), tuner.flush())
    assert_same(got, whole(x, device=device))
    assert [len(y) for y in tuner.flush()] == [0, 0]


def test_narrow_output_is_pairs_and_counts_what_clips(device, rng):
    x = noise(rng, 3000)
    tuner = ferry.Tuner(RATE, CHANNELS, output_format="ci8", gain=4, device=device)
    got = joined(tuner.process(x), tuner.flush())
    rounded = [np.rint(y.view("f4").reshape(-1, 2) * 512) for y in whole(x, device=device)]
    assert got[0].dtype == np.int8
    assert_same(got, [y.clip(-128, 127) for y in rounded])
    assert (
        tuner.clipped == sum((a != b).any(1).sum() for a, b in zip(got, rounded, strict=True)) > 0
    )
    tuner.reset()
    assert tuner.clipped == 0


def test_resident_arrays_and_a_queue(gpu, rng):
    x = noise(rng, 3000)
    tuner = ferry.Tuner(RATE, CHANNELS, device=gpu)
    queue = ferry.Queue(tuner.device)
    samples = ferry.upload(x, tuner.device)
    out = np.zeros(500, np.complex64)
    calls = [
        tuner.process(samples[:1000], out=out),
        tuner.process(x[1000:2000], resident=True),
        tuner.process(samples[2000:], queue=queue),
        tuner.flush(queue=queue),
    ]
    assert np.shares_memory(calls[0][1], out)
    assert all(isinstance(call[0], ferry.Array) for call in calls[1:])
    assert_same(joined(*calls), whole(x, device=gpu))


def test_another_thread_changes_channels_with_no_gap_in_the_first(rng):
    x = noise(rng, 100_000)
    tuner = ferry.Tuner(RATE, CHANNELS[:1], device="cpu")

    def scan():
        for step in range(40):
            assert tuner.add(1000 * step, 3000) == 1
            tuner.move(-1, -1000 * step)
            tuner.remove(1)
        tuner.add(5, 3000, 8e3)

    scanner = threading.Thread(target=scan)
    scanner.start()
    first = [tuner.process(part)[0] for part in np.split(x, 200)]
    scanner.join()
    assert tuner.channels == [CHANNELS[0], (5, 3000, 8000)]
    assert_same([np.concatenate([*first, tuner.flush()[0]])], whole(x, device="cpu")[:1])


@pytest.mark.parametrize(
    ("channel", "error", "words"),
    [
        ((130_000, 1000, 2000), ValueError, "outside the input's band"),
        ((0, 1000, 1249), ValueError, "too wide"),
        ((0, 1000, 2000.5), ValueError, "whole number"),
        ((0, 1000, 0), ValueError, "whole number"),
        ((0, 1000, np.nan), ValueError, "whole number"),
        ((0, "1k"), TypeError, "offset, bandwidth"),
        (5, TypeError, "offset, bandwidth"),
    ],
)
def test_a_bad_channel_is_refused_by_its_number(channel, error, words):
    with pytest.raises(error, match=f"channel 2: .*{words}"):
        ferry.Tuner(RATE, [*CHANNELS, channel])


def test_bad_calls_leave_it_as_it_was(rng):
    tuner = ferry.Tuner(RATE, CHANNELS, device="cpu")
    with pytest.raises(IndexError, match="2 channels"):
        tuner.remove(2)
    with pytest.raises(ValueError, match="at least 145"):
        tuner.process(noise(rng, 1000), out=np.empty(144, np.complex64))
    with pytest.raises(TypeError, match="real signal"):
        tuner.process(np.zeros(10))
    assert (tuner.position, len(tuner.channels)) == (0, 2)


def test_it_has_a_plan_and_a_choice():
    assert ferry.Tuner(RATE, CHANNELS, workload={"samples": 1000}).choice.device == "cpu"
    profile = ferry.Profile.measure(device="cpu", job="tuner")
    plan = ferry.plan("tuner", channels=100, decimation=800, rate=1e6, profile=profile)
    assert plan.verdict.startswith("cpu")
