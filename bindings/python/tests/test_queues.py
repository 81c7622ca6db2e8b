"""Queues, events, pinned arrays and pools. The test CUDA driver runs only what is waited for."""

import gc
import threading
import weakref

import ferry
import numpy as np
import pytest


def test_an_event_is_polled_and_waited_for():
    array, queue = ferry.upload(np.zeros(4, np.uint8), "cuda"), ferry.Queue("cuda")
    for value in range(40):
        queue.fill(array, value)
    event = queue.event()
    assert not event.poll()
    with pytest.raises(TimeoutError):
        event.wait(0)
    with pytest.raises(ValueError, match="timeout"):
        event.wait(-1)
    waiter = threading.Thread(target=event.wait, args=[60])
    waiter.start()
    event.wait()
    waiter.join()
    queue.close()
    assert event.poll()
    assert array.numpy().tolist() == [39] * 4


def test_a_queue_waits_for_an_event_and_not_for_what_follows_it():
    early, late = (ferry.upload(np.zeros(4, np.uint8), "cuda") for _ in range(2))
    first, second = ferry.Queue("cuda"), ferry.Queue("cuda")
    first.fill(early, 1)
    between = first.event()
    for _ in range(20):
        first.fill(late, 2)
    after = first.event()
    second.wait(between)
    second.finish()
    assert between.poll()
    assert early.numpy().max() == 1
    assert not after.poll(), "neither the other queue nor the download waits for more than it must"
    with pytest.raises(TypeError, match="other"):
        second.wait(None)


def test_events_pass_on_every_device(device):
    queue = ferry.Queue(device)
    array = ferry.empty(3, np.uint8, device)
    if device != "cpu":
        queue.fill(array, 4)
    event = queue.event()
    event.wait(60)
    assert event.poll()


class Owner:
    def __init__(self, array):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__


def test_what_queued_work_uses_lasts_until_it_has_passed_and_no_longer():
    queue, target = ferry.Queue("cuda"), ferry.empty(4, np.int64, "cuda")
    source = Owner(ferry.upload(np.arange(4), "cuda"))
    alive = weakref.ref(source)
    queue.copy(target, source)
    del source
    gc.collect()
    assert alive() is not None
    queue.event().wait()
    assert alive() is None
    assert target.numpy().tolist() == [0, 1, 2, 3]


def test_a_queue_that_is_never_finished_lets_go_as_it_goes(gpu):
    queue, array = ferry.Queue(gpu), ferry.empty(4, np.uint8, gpu)
    for _ in range(100):
        queue.fill(array)
    queue.event().wait()
    queue.fill(array)
    assert len(queue._held) == 1


def test_a_queue_refuses_another_devices_array():
    with pytest.raises(ValueError, match="opencl:0, but the queue is on cuda:0"):
        ferry.Queue("cuda").fill(ferry.empty(4, np.uint8, "opencl"))


@pytest.mark.parametrize("name", ["cpu", "opencl", "cuda"])
def test_a_pinned_array_is_a_numpy_array_that_lasts_as_its_views_do(name):
    device = ferry.Device(name)
    gc.collect()
    before = device.pools.pinned_used_bytes
    array = ferry.pinned((300, 1000), np.complex128, name)
    assert type(array) is np.ndarray
    assert (array.shape, array.dtype, array.flags.c_contiguous) == ((300, 1000), "c16", True)
    array[:] = 2j
    part = array[5:].view(np.float64)
    del array
    assert part[0, :2].tolist() == [0, 2]
    if name != "cpu":
        assert device.pools.pinned_used_bytes - before >= 300 * 1000 * 16
    del part
    assert device.pools.pinned_used_bytes == before
    assert ferry.pinned((2, 3), "u1", name, order="F").flags.f_contiguous
    assert ferry.pinned((0, 3), "f4", name).shape == (0, 3)


def test_a_pinned_array_travels_with_no_staging(gpu, rng):
    device = ferry.Device(gpu)
    source, target = (ferry.pinned(1 << 20, np.uint32, gpu) for _ in range(2))
    source[:] = rng.integers(0, 1 << 32, 1 << 20)
    device.trim_pools()
    before = device.pools.pinned_allocations
    ferry.upload(source[16:], gpu).numpy(out=target[16:])
    assert device.pools.pinned_allocations == before
    np.testing.assert_array_equal(target[16:], source[16:])
    ferry.upload(source.copy(), gpu)
    assert device.pools.pinned_allocations > before


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((-1, "u1"), ValueError, "shape"),
        ((1 << 62, "f8"), ValueError, "shape"),
        ((1 << 50, "u1"), ValueError, "limit"),
        ((2, object), TypeError, "dtype"),
    ],
)
def test_a_bad_pinned_array_is_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        ferry.pinned(*arguments, "cuda")


def test_pools_are_limited_and_trimmed(gpu):
    device = ferry.Device(gpu)
    limits = device.pools
    ferry.empty(1 << 20, np.uint8, gpu).close()
    allocations = device.pools.device_allocations
    ferry.empty(1 << 20, np.uint8, gpu).close()
    assert device.pools.device_allocations == allocations
    assert device.pools.device_idle_bytes >= 1 << 20
    device.trim_pools()
    assert device.pools.device_idle_bytes == 0

    device.limit_pools(device_bytes=0)
    ferry.empty(1 << 20, np.uint8, gpu).close()
    now = device.pools
    device.limit_pools(limits.device_limit_bytes)
    assert (now.device_idle_bytes, now.pinned_limit_bytes) == (0, limits.pinned_limit_bytes)
    with pytest.raises(ValueError, match="pinned_bytes"):
        device.limit_pools(pinned_bytes=-1)


def test_a_named_device_is_opened_once(monkeypatch):
    first = ferry.empty(1, np.uint8, "opencl").device
    assert ferry.empty(1, np.uint8, "opencl").device is first
    assert ferry.empty(1, np.uint8, "opencl", threads=3).device.info.threads == 3
    monkeypatch.setenv("FERRY_DEVICE", "opencl")
    assert ferry.empty(1, np.uint8).device is first
    first.close()
    assert ferry.empty(1, np.uint8, "opencl").numpy().shape == (1,)


def test_a_progress_callback_that_queries_its_object_does_not_hang(gpu, python):
    script = f"""
        import ferry, numpy as np
        images = ferry.ImageSet(np.zeros((3, 20, 20), np.uint8), device="{gpu}")
        locator = ferry.CellLocator.from_bounds(np.zeros((9, 6)), device="{gpu}")
        for query in (
            lambda **options: images.search(np.ones((9, 9), np.uint8), **options),
            lambda **options: locator.within_bounds(np.zeros((2, 6)), **options),
        ):
            try:
                query(progress=lambda *_: query() is not None)
            except RuntimeError:
                pass
            query()
        print("done")
    """
    assert python(script) == "done\n"
