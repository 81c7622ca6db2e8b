import dask.array as da
import ferry
import ferry.dask
import numpy as np
import pytest


@pytest.mark.parametrize("chunks", [(1, 0, 40, 959), (990, 10, 0)])
@pytest.mark.parametrize("options", [{"keep_edges": True}, {"offset": 0.25}])
def test_real_samples_give_narrow_frames_to_the_end(rng, tmp_path, chunks, options):
    samples = rng.integers(-9999, 9999, 1000, np.int16)
    options = {**options, "output_format": "ci8", "gain": 4, "attenuation": 60}
    whole = ferry.Channelizer(8, format="ri16", **options)
    expected = np.hstack([whole.process(samples), whole.flush()])

    samples.tofile(tmp_path / "x.ri16")
    for source, format in [
        (da.from_array(samples, (chunks,)), "ri16"),
        (tmp_path / "x.ri16", None),
    ]:
        found = ferry.dask.channelize(source, 8, format=format, flush=True, chunk=333, **options)
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_array_equal(found.compute(scheduler="sync"), expected)


def test_a_recording_shorter_than_the_filter_gets_a_warning():
    with pytest.warns(match="100 samples are fewer"):
        ferry.dask.channelize(np.ones(100, np.complex64), 8)
