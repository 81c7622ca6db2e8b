"""DLPack and __cuda_array_interface__.

The test CUDA driver runs a stream only when something waits for it, so a missing wait reads old
data. The stand-ins for another library queue their work through untracked aliases, which leaves
the protocol as the only way to know of it.
"""

import gc
import weakref

import ferry
import numpy as np
import pytest
import reference


class ByInterface:
    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = {**array.__cuda_array_interface__, **changes}


class ByDLPack:
    def __init__(self, array):
        self.array = array
        self.__dlpack_device__ = array.__dlpack_device__
        self.__dlpack__ = array.__dlpack__


class ByOldDLPack:
    def __init__(self, array):
        self.array = array
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


def alias(array):
    """The same memory, with no knowledge of the work on it."""
    return ferry.wrap(ByInterface(array, stream=None))


class Producer:
    """Has an array, and writes it on a stream of its own."""

    def __init__(self, host):
        self.array = ferry.upload(np.zeros_like(host), "cuda")
        self.stream = ferry.Queue("cuda")
        self.write(host)

    def write(self, host):
        self.stream.copy(alias(self.array), ferry.upload(host, "cuda"))


class InterfaceProducer(Producer):
    @property
    def __cuda_array_interface__(self):
        return {**self.array.__cuda_array_interface__, "stream": self.stream.native}


class DLPackProducer(Producer):
    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, stream, **options):
        ferry.Queue("cuda", native=stream).wait(self.stream)
        return self.array.__dlpack__(**options)


@pytest.fixture(autouse=True)
def no_collection():
    """Freeing device memory waits for every stream, and would hide a missing wait."""
    gc.collect()
    gc.disable()
    yield
    gc.enable()


def test_the_driver_shows_a_missing_wait():
    producer = Producer(np.arange(4))
    assert producer.array.numpy().tolist() == [0] * 4


@pytest.mark.parametrize("kind", [InterfaceProducer, DLPackProducer])
def test_each_use_waits_for_the_producers_stream(kind):
    producer = kind(np.arange(4))
    shared = ferry.wrap(producer)
    assert shared.numpy().tolist() == [0, 1, 2, 3]
    producer.write(np.full(4, 9))
    assert shared[::-1].numpy().tolist() == [9] * 4


@pytest.mark.parametrize("kind", [InterfaceProducer, DLPackProducer])
def test_jobs_take_and_fill_another_librarys_arrays(rng, kind):
    images = rng.integers(0, 256, (2, 8, 9, 1), np.uint8)
    query = images[0, :3, :3]
    producer, out = kind(images), kind(np.ones((2, 6, 7), np.uint32))
    assert ferry.tiles.scores(producer, query, out=out) is out
    out.stream.finish()
    np.testing.assert_array_equal(out.array.numpy(), reference.sad(images, query))

    held = ferry.ImageSet(producer, copy=False)
    assert held.device.name == "cuda:0"
    producer.write(images[::-1])
    np.testing.assert_array_equal(held.scores(query), reference.sad(images[::-1], query))


def test_the_interface_names_the_stream_that_still_writes():
    array = ferry.upload(np.zeros((2, 4), np.uint8), "cuda")
    interface = array.__cuda_array_interface__
    assert interface == {
        "version": 3,
        "shape": (2, 4),
        "typestr": "|u1",
        "strides": None,
        "data": (interface["data"][0], False),
        "stream": None,
    }
    view = array[1, ::-2].__cuda_array_interface__
    assert (view["data"][0] - interface["data"][0], view["strides"]) == (7, (-2,))

    queue = ferry.Queue("cuda")
    queue.fill(array, 5)
    assert array.__cuda_array_interface__["stream"] == queue.native
    assert alias(array).numpy().max() == 0
    assert ferry.wrap(ByInterface(array)).numpy().min() == 5
    assert not hasattr(ferry.empty(1, "u1", "opencl"), "__cuda_array_interface__")


def test_dlpack_makes_the_consumers_stream_wait():
    array = ferry.upload(np.zeros(4, np.uint8), "cuda")
    unordered, ours, theirs = alias(array), ferry.Queue("cuda"), ferry.Queue("cuda")
    ours.fill(array, 5)
    array.__dlpack__(stream=-1)
    array.__dlpack__(stream=theirs.native)
    assert unordered.numpy().max() == 0, "the host need not wait"
    theirs.finish()
    assert unordered.numpy().min() == 5
    for value, default_stream in enumerate([None, 1, 2]):
        ours.fill(array, value)
        array.__dlpack__(stream=default_stream)
        assert unordered.numpy().tolist() == [value] * 4


@pytest.mark.parametrize("lender", [ByDLPack, ByOldDLPack])
def test_views_cross_by_dlpack_without_a_copy(gpu, lender):
    host = np.arange(24, dtype=np.float32).reshape(4, 6)
    array = ferry.upload(host, gpu)
    assert array.__dlpack_device__() == ({"cuda": 2, "opencl": 4}[gpu], 0)
    shared = ferry.wrap(lender(array[::-1, 1::2].T))
    array[0] = host[0] = -1
    array.close()
    np.testing.assert_array_equal(shared.numpy(), host[::-1, 1::2].T)


@pytest.mark.parametrize("dtype", ["u1", "i4", "f8", "c8"])
def test_numpy_takes_arrays_by_dlpack(dtype):
    host = np.arange(12).astype(dtype).reshape(3, 4)
    alive = weakref.ref(host)
    array = ferry.wrap(host)[::-1, 1:]
    taken = np.from_dlpack(array)
    np.testing.assert_array_equal(taken, host[::-1, 1:], strict=True)
    assert np.shares_memory(taken, host)
    assert not np.shares_memory(np.from_dlpack(array, copy=True), host)
    untaken = array.__dlpack__()
    del host, array, taken
    assert alive() is not None
    del untaken
    assert alive() is None


def test_numpy_gets_a_copy_from_a_device_only_if_it_asks(gpu):
    array = ferry.upload(np.arange(3), gpu)
    assert np.from_dlpack(array, device="cpu").tolist() == [0, 1, 2]
    with pytest.raises(BufferError):
        np.from_dlpack(array, device="cpu", copy=False)
    with pytest.raises(ValueError, match="copied"):
        np.asarray(array, copy=False)


def test_host_arrays_come_in_by_dlpack(rng):
    image, out = rng.random((6, 7)), np.empty((5, 6))
    ferry.tiles.scores(ByDLPack(image), ByDLPack(image[:2, :2]), out=ByDLPack(out))
    np.testing.assert_array_equal(out, ferry.tiles.scores(image, image[:2, :2]))


def test_read_only_arrays_stay_so():
    frozen = ferry.wrap(
        ByInterface(
            a := ferry.empty(4, "u1", "cuda"), data=(a.__cuda_array_interface__["data"][0], True)
        )
    )
    for shared in (frozen, ferry.wrap(ByDLPack(frozen)), ferry.wrap(ByInterface(frozen))):
        with pytest.raises(ValueError, match="read-only"):
            shared[:] = 1
    with pytest.raises(BufferError, match="read-only"):
        frozen.__dlpack__()


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"mask": object()}, ValueError, "mask"),
        ({"stream": 0}, ValueError, "stream"),
        ({"typestr": "<f2"}, TypeError, "float16"),
        ({"shape": (1 << 20,)}, ValueError, "holds 4 bytes"),
        ({"data": (4096, False)}, ValueError, "card's memory"),
    ],
)
def test_a_bad_interface_is_refused(change, error, message):
    with pytest.raises(error, match=message):
        ferry.wrap(ByInterface(ferry.empty(4, "u1", "cuda"), **change))
