"""An array on a device goes wherever the same array would from the host."""

import ferry
import numpy as np
import pytest
from ferry._array import accept, converted, view_of


class Foreign:
    """Another library's array on the card: any type, at any address."""

    def __init__(self, host, skip=0):
        data = np.frombuffer(bytes(skip) + host.tobytes(), np.uint8)
        self.bytes = ferry.upload(data, "cuda")
        self.__cuda_array_interface__ = {
            "version": 3,
            "shape": host.shape,
            "typestr": host.dtype.str,
            "data": (self.bytes._memory.address + skip, False),
        }


@pytest.mark.parametrize(
    ("source", "target"), [("c16", "c8"), ("f8", "c8"), ("i2", "f8"), (">u4", "u4")]
)
def test_a_conversion_equals_numpys(rng, source, target):
    host = 100 * rng.random((3, 5, 7)) + (1j * rng.random(7) if source == "c16" else 0)
    host = (host - (50 if source == "i2" else 0)).astype(source)
    array = view_of(Foreign(host))[::-1, 1:, ::2].transpose(2, 0, 1)
    wanted = host[::-1, 1:, ::2].transpose(2, 0, 1).astype(target)
    np.testing.assert_array_equal(converted(array, target).numpy(), wanted, strict=True)


def test_every_float16_is_converted():
    host = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    got = converted(view_of(Foreign(host)), np.float32).numpy()
    np.testing.assert_array_equal(got, host.astype(np.float32), strict=True)
    assert np.signbit(got[1 << 15])


def test_a_conversion_runs_on_opencl():
    array = ferry.upload(np.arange(-6, 6, dtype=np.int16).reshape(3, 4), "opencl")
    assert converted(array.T, np.float32).numpy().tolist() == array.numpy().T.tolist()


def test_unaligned_elements_are_copied_and_aligned_ones_are_not(rng):
    host = rng.random((9, 11), np.float32)
    wanted = ferry.tiles.scores(host, host[:3, :3], device="cpu")
    for skip in (1, 2, 4):
        foreign = Foreign(host, skip)
        address = foreign.__cuda_array_interface__["data"][0]
        assert (accept(foreign, "x")._memory.address == address) == (skip == 4)
        np.testing.assert_allclose(ferry.tiles.scores(foreign, host[:3, :3]), wanted, rtol=1e-6)


def test_a_boolean_mask_may_lie_on_the_card(rng):
    image, mask = rng.integers(0, 256, (12, 12), np.uint8), rng.random((4, 5)) > 0.5
    wanted = ferry.tiles.scores(image, image[:4, :5], mask=mask, device="cpu")
    got = ferry.tiles.scores(Foreign(image), image[:4, :5], mask=Foreign(mask))
    np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize("dtype", ["?", "f2", "c16"])
def test_what_needs_a_conversion_is_neither_wrapped_nor_written(dtype):
    foreign = Foreign(np.zeros((2, 2), dtype))
    with pytest.raises(TypeError, match=np.dtype(dtype).name):
        ferry.wrap(foreign)
    with pytest.raises(TypeError, match="out"):
        ferry.tiles.scores(np.ones((2, 2), "f4"), np.ones((1, 1), "f4"), out=foreign, device="cuda")


@pytest.mark.parametrize(("dtype", "skip"), [("f4", 4), ("i2", 2), ("i2", 1), ("i1", 1), ("f8", 0)])
def test_samples_may_lie_at_any_address(rng, dtype, skip):
    pairs = rng.integers(-99, 99, (640, 2)).astype(dtype)
    wanted = ferry.Channelizer(16, device="cpu").process(pairs)
    found = ferry.Channelizer(16, device="cuda").process(Foreign(pairs, skip))
    np.testing.assert_allclose(found, wanted, atol=1e-5 * abs(wanted).max())


def test_complex128_and_interleaved_samples_may_lie_on_the_card(rng):
    flat = rng.integers(-99, 99, 1280).astype(np.int16)
    for given in (flat, flat.astype(float).view(complex)):
        wanted = ferry.Channelizer(16, format="ci16", device="cpu").process(given)
        found = ferry.Channelizer(16, format="ci16", device="cuda").process(Foreign(given))
        np.testing.assert_allclose(found, wanted, atol=1e-5 * abs(wanted).max())


def test_only_a_packed_array_is_reshaped(gpu):
    array = ferry.upload(np.arange(12), gpu)
    assert array[2:].reshape(-1, 5).numpy().tolist() == [[2, 3, 4, 5, 6], [7, 8, 9, 10, 11]]
    with pytest.raises(ValueError, match="packed"):
        array[::2].reshape(2, 3)
    with pytest.raises(ValueError, match="reshape"):
        array.reshape(5, 5)
