"""DLPack and __cuda_array_interface__.

The test CUDA driver runs a stream only when something waits for it, so a missing wait reads old
data. The stand-ins for another library queue their work through untracked aliases, which leaves
the protocol as the only way to know of it.
"""

import ctypes
import gc
import sys
import weakref
from contextlib import contextmanager
from types import SimpleNamespace

import ferry
import numpy as np
import pytest
import reference
from ferry._memory import Memory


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


def address_of(array):
    return array._memory.address


def interface_of(array, **changes):
    """As another library would give it for memory of its own, without Ferry's knowing."""
    layout = {"shape": array.shape, "typestr": array.dtype.str, "strides": None}
    return {"version": 3, "data": (address_of(array), False), **layout, **changes}


def alias(array):
    """The same memory, with no knowledge of the work on it."""
    handle = ferry._native.buffer_wrap(array.device._handle, address_of(array), array.nbytes, array)
    return ferry.Array(Memory(array.device, handle), array.dtype, array.shape, array.strides)


class Producer:
    """Has an array, and writes it on a stream of its own."""

    def __init__(self, host):
        self.array = ferry.upload(np.zeros_like(host), "cuda")
        self.stream = self.choose_stream()
        self.write(host)

    def choose_stream(self):
        return ferry.Queue("cuda")

    def write(self, host):
        self.stream.copy(alias(self.array), ferry.upload(host, "cuda"))

    def read(self):
        copy = ferry.empty(self.array.shape, self.array.dtype, "cuda")
        self.stream.copy(copy, alias(self.array))
        return copy.numpy()


class InterfaceProducer(Producer):
    @property
    def __cuda_array_interface__(self):
        return interface_of(self.array, stream=self.stream.native)


class DLPackProducer(Producer):
    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, stream, **options):
        wrapped = ferry._native.queue_wrap(self.array.device._handle, stream)
        ferry._native.queue_wait(wrapped, self.stream._handle)
        return capsule_of(self.array, self.steps, "max_version" in options)

    @property
    def steps(self):
        return tuple(stride // self.array.dtype.itemsize for stride in self.array.strides)


def capsule_of(array, steps, has_version, offset=0):
    element = ferry._exchange.KIND_CODES[array.dtype.kind], 8 * array.dtype.itemsize
    tensor = address_of(array) + offset, (2, 0), element, array.shape, steps, 0, False
    return ferry._native.dlpack_give(tensor, array, has_version, False)


class NumbaArray(Producer):
    """Works on the default stream, and calls that None."""

    def choose_stream(self):
        return ferry.Queue("cuda", native=0)

    @property
    def __cuda_array_interface__(self):
        return interface_of(self.array, stream=None)


class CuPyArray(DLPackProducer, InterfaceProducer):
    """Has both protocols."""


class Tensor(DLPackProducer):
    """As PyTorch's: it is refused unless its card is current, and its interface has no stream."""

    current_card = 1

    def choose_stream(self):
        return TORCH_STREAMS.setdefault(0, ferry.Queue("cuda"))

    def __dlpack__(self, stream, **options):
        if Tensor.current_card != 0:
            raise BufferError("Can't export tensors on a different CUDA device index.")
        return super().__dlpack__(stream, **options)

    @property
    def __cuda_array_interface__(self):
        return interface_of(self.array, version=2)


TORCH_STREAMS = {}


@contextmanager
def torch_device(card):
    before, Tensor.current_card = Tensor.current_card, card
    yield
    Tensor.current_card = before


@pytest.fixture(autouse=True)
def torch(monkeypatch):
    cuda = SimpleNamespace(
        device=torch_device,
        current_stream=lambda card: SimpleNamespace(cuda_stream=TORCH_STREAMS[card].native),
    )
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(Tensor=Tensor, cuda=cuda))
    yield
    TORCH_STREAMS.clear()


PRODUCERS = [InterfaceProducer, DLPackProducer, NumbaArray, CuPyArray, Tensor]


@pytest.fixture(autouse=True)
def no_collection():
    """Freeing device memory waits for every stream, and would hide a missing wait."""
    gc.collect()
    gc.disable()
    yield
    gc.enable()


def test_the_driver_shows_a_missing_wait():
    producer = Producer(np.arange(4))
    assert alias(producer.array).numpy().tolist() == [0] * 4


@pytest.mark.parametrize("kind", PRODUCERS)
def test_each_use_waits_for_the_producers_stream(kind):
    producer = kind(np.arange(4))
    shared = ferry.wrap(producer)
    assert shared.numpy().tolist() == [0, 1, 2, 3]
    producer.write(np.full(4, 9))
    assert shared[::-1].numpy().tolist() == [9] * 4


@pytest.mark.parametrize("kind", PRODUCERS)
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


def test_the_interface_is_given_once_the_work_is_complete():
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
    assert alias(array).numpy().max() == 0
    assert array.__cuda_array_interface__["stream"] is None
    assert alias(array).numpy().min() == 5, "PyTorch reads it with no regard for the stream"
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
        ferry.Queue("cuda", native=1).finish()
        assert unordered.numpy().tolist() == [value] * 4


BORROWERS = {
    "by DLPack": lambda array, stream: array.__dlpack__(stream=stream.native),
    "on another stream": lambda array, stream: array.__dlpack__(stream=1),
    "with no stream": lambda array, stream: array.__dlpack__(stream=-1),
    "by the interface": lambda array, stream: array.__cuda_array_interface__,
}


@pytest.mark.parametrize("borrow", BORROWERS.values(), ids=BORROWERS)
def test_each_use_of_a_lent_array_waits_for_the_borrower(borrow):
    array, copy = (ferry.upload(np.zeros(4, np.uint8), "cuda") for _ in range(2))
    ours, theirs = ferry.Queue("cuda"), ferry.Queue("cuda")
    loan = borrow(array, theirs)
    theirs.fill(alias(array), 1)
    assert array[1:].numpy().tolist() == [1] * 3
    theirs.fill(alias(array), 2)
    ours.copy(copy, array)
    assert alias(array).numpy().max() == 1, "the host need not wait"
    assert copy.numpy().tolist() == [2] * 4
    theirs.fill(alias(array), 3)
    del loan
    assert array.numpy().tolist() == [3] * 4, "the last work of a borrower that has gone"


def test_an_array_that_was_given_back_waits_for_no_strangers():
    array, other = (ferry.upload(np.zeros(4, np.uint8), "cuda") for _ in range(2))
    array.__dlpack__(stream=1)
    array.numpy()
    stranger = ferry.Queue("cuda")
    stranger.fill(alias(other), 1)
    array.numpy()
    assert other.numpy().max() == 0


@pytest.mark.parametrize("borrow", BORROWERS.values(), ids=BORROWERS)
def test_lent_memory_is_not_used_again_while_its_borrower_works(borrow):
    size, theirs = 12345, ferry.Queue("cuda")
    array = ferry.empty(size, np.uint8, "cuda")
    borrow(array, theirs)
    handle = ferry._native.buffer_wrap(array.device._handle, address_of(array), size, None)
    theirs.fill(ferry.Array(Memory(array.device, handle), array.dtype, (size,), (1,)), 9)
    del array
    others = [ferry.upload(np.ones(size, np.uint8), "cuda") for _ in range(8)]
    theirs.finish()
    assert [other.numpy().max() for other in others] == [1] * 8


def test_memory_lent_on_opencl_is_not_used_again_while_its_borrower_works():
    """The borrower calls OpenCL itself, and its fill is held back by a user event."""
    cl, pointer, size_t = ctypes.CDLL("libOpenCL.so.1"), ctypes.c_void_p, ctypes.c_size_t
    cl.clCreateUserEvent.restype = pointer
    size, theirs = 12345, ferry.Queue("opencl")
    array = ferry.empty(size, np.uint8, "opencl")
    array.__dlpack__()
    gate = pointer(cl.clCreateUserEvent(pointer(array.device.native), None))
    place = pointer(theirs.native), pointer(address_of(array))
    pattern = b"\x09", size_t(1), size_t(0), size_t(size)
    assert cl.clEnqueueFillBuffer(*place, *pattern, 1, ctypes.byref(gate), None) == 0
    try:
        del array
        others = [ferry.upload(np.ones(size, np.uint8), "opencl") for _ in range(8)]
    finally:
        cl.clSetUserEventStatus(gate, 0)
    theirs.finish()
    cl.clReleaseEvent(gate)
    assert [other.numpy().max() for other in others] == [1] * 8


@pytest.mark.parametrize("kind", PRODUCERS)
def test_queued_work_is_ordered_with_the_producers_and_the_host_does_not_wait(kind):
    source, target = kind(np.arange(1, 5)), kind(np.full(4, 7))
    queue = ferry.Queue("cuda")
    queue.copy(target, source)
    assert alias(source.array).numpy().max() == 0
    if kind is not DLPackProducer:  # which cannot be told to wait
        source.write(np.full(4, 9))
        source.stream.finish()
        assert target.read().tolist() == [1, 2, 3, 4]
    assert ferry.wrap(target).numpy().tolist() == [1, 2, 3, 4]


def test_cupys_negative_strides_are_understood():
    class Reversed(DLPackProducer):
        def __dlpack__(self, stream, **options):
            """CuPy divides a stride by the size of an element as an unsigned number."""
            self.stream.finish()
            return capsule_of(self.array, ((2**64 - 16) // 4, 1), True, offset=32)

    host = np.arange(12, dtype=np.float32).reshape(3, 4)
    np.testing.assert_array_equal(ferry.wrap(Reversed(host)).numpy(), host[::-1])


class ImmutableArray(DLPackProducer):
    """As JAX's: only the interface says so."""

    @property
    def __cuda_array_interface__(self):
        return interface_of(self.array, data=(address_of(self.array), True))


@pytest.mark.parametrize("kind", [ImmutableArray, DLPackProducer])
def test_an_immutable_array_is_read_but_never_written(kind, monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", SimpleNamespace(Array=DLPackProducer))
    if kind is ImmutableArray:
        monkeypatch.delitem(sys.modules, "jax")
    frozen = kind(np.ones((2, 2), np.float32))
    assert ferry.tiles.scores(frozen, [[3]]).tolist() == [[2, 2], [2, 2]]
    for write in (
        lambda: ferry.tiles.scores(np.ones((2, 2), "f4"), [[3]], out=frozen, device="cuda"),
        lambda: ferry.Queue("cuda").fill(frozen),
        lambda: ferry.wrap(frozen).__setitem__(0, 5),
    ):
        with pytest.raises(ValueError, match="read-only"):
            write()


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
        ({"shape": (1 << 20,)}, ValueError, r"holds \d+ bytes, not"),
        ({"data": (4096, False)}, ValueError, "card's memory"),
    ],
)
def test_a_bad_interface_is_refused(change, error, message):
    with pytest.raises(error, match=message):
        ferry.wrap(ByInterface(ferry.empty(4, "u1", "cuda"), **change))


def test_lending_results_in_a_loop_makes_no_more_queues():
    images = ferry.ImageSet(np.zeros((4, 4), np.uint8), device="cuda")
    made = []
    for _ in range(12):
        scores = images.scores([[1]], resident=True)
        scores.__dlpack__(stream=1)
        assert scores.numpy().min() == 1
        made.append(images.device.pools.queues_created)
    assert made[-1] == made[2]


def test_the_checks_for_a_real_card_pass_with_their_understudy(python, root):
    script = root / "bench" / "card" / "libraries.py"
    assert python(script, "ferry", "--small").count("ok ") == 6
