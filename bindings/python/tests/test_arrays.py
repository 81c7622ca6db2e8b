"""Devices, resident arrays, queues and programs."""

import gc
import pickle
import weakref

import ferry
import numpy as np
import pytest

SCALE = """
KERNEL void scale(GLOBAL const float *x, GLOBAL float *y, float gain, i32 count)
{
    i64 i = global_id(0);
    if (i < count)
        y[i] = gain * x[i] + OFFSET;
}
"""


def test_devices_are_listed_and_described():
    listed = {info.name: info for info in ferry.devices()}
    assert listed["cpu"].available
    assert listed["opencl:0"].runs_kernels
    assert ferry.instruction_sets()[0] == "baseline"
    with ferry.Device("opencl", threads=3, isa="baseline", max_group_size=8) as device:
        info = pickle.loads(pickle.dumps(device)).info
        assert (info.name, info.threads, info.isa, info.max_group_size) == (
            "opencl:0",
            3,
            "baseline",
            8,
        )
        assert device.native != 0
        with pytest.raises(ValueError, match="threads"):
            ferry.Channelizer(4, device=device, threads=2)
        array = ferry.upload([1, 2], device)
    assert array.numpy().tolist() == [1, 2]


def test_the_environment_names_the_default_device(monkeypatch):
    assert ferry.Channelizer(4, threads=3).device.info.threads == 3
    monkeypatch.setenv("FERRY_DEVICE", "opencl")
    assert ferry.empty(1, "u1").device.name == "opencl:0"
    assert ferry.empty(1, "u1", "cpu").device.name == "cpu"


@pytest.mark.parametrize(
    "dtype", ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f4", "f8", "c8"]
)
def test_each_type_goes_up_and_comes_down(device, dtype):
    host = np.arange(24).astype(dtype).reshape(2, 3, 4).T[::-1]
    with ferry.upload(host, device) as array:
        assert (array.shape, array.dtype, array.nbytes, len(array)) == (
            host.shape,
            dtype,
            host.nbytes,
            4,
        )
        np.testing.assert_array_equal(array.numpy(), host, strict=True)
    with pytest.raises(ValueError, match="closed"):
        array.numpy()


@pytest.mark.parametrize(
    "key", [1, -1, (1, 2, 3), np.s_[::-1, 1:, ::2], np.s_[..., None, 1], np.s_[5:], np.int8(1)]
)
def test_views_read_and_write_as_numpys_do(device, key):
    host = np.arange(24, dtype=np.int32).reshape(2, 3, 4)
    array = ferry.upload(host, device)
    np.testing.assert_array_equal(np.asarray(array[key]), host[key], strict=True)
    np.testing.assert_array_equal(array.T.numpy(), host.T)
    for value in (7, -np.asarray(host[key])):
        array[key] = value
        host[key] = value
        np.testing.assert_array_equal(array.numpy(np.empty_like(host)), host)


def test_bad_arrays_are_refused(device):
    array = ferry.empty((4, 4), np.int32, device)
    for call, error in [
        (lambda: array[4], IndexError),
        (lambda: array[[0, 1]], TypeError),
        (lambda: array.numpy(np.empty(16, np.int32)), ValueError),
        (lambda: array.__setitem__(np.s_[1:], array[:-1]), ValueError),
        (lambda: ferry.empty(-1, "u1"), ValueError),
        (lambda: ferry.empty((1,) * 7, "u1"), ValueError),
        (lambda: ferry.empty((2**40, 2**40), "u1"), ValueError),
        (lambda: ferry.empty(1, "f2"), TypeError),
        (lambda: pickle.dumps(array), TypeError),
    ]:
        with pytest.raises(error):
            call()


def test_wrapped_host_memory_is_shared_and_kept_alive():
    host = np.arange(6)
    alive = weakref.ref(host)
    array = ferry.wrap(host[::-1])
    array[0] = 50
    assert host[-1] == 50
    view = np.asarray(array)
    del host, array
    gc.collect()
    assert view.tolist() == [50, 4, 3, 2, 1, 0]
    del view
    assert alive() is None
    with pytest.raises(ValueError, match="read-only"):
        ferry.wrap(np.frombuffer(b"abc", np.uint8))[0] = 1


def test_a_kernel_runs_at_once_or_on_a_queue(gpu):
    program = ferry.Program(SCALE, defines={"OFFSET": 1}, device=gpu)
    assert program.max_group_size("scale") >= 64
    x = np.arange(100, dtype=np.float32)
    y, z = ferry.empty(100, "f4", gpu), ferry.empty(100, "f4", gpu)
    program.launch("scale", ferry.upload(x, gpu), y, np.float32(2), np.int32(100), items=100)
    np.testing.assert_array_equal(y.numpy(), 2 * x + 1)

    with ferry.Queue(gpu) as first, ferry.Queue(gpu) as second:
        program.launch("scale", y, z, np.float32(3), np.int32(100), groups=2, queue=first)
        second.copy(y, z)
        second.fill(y[90:])
        np.testing.assert_array_equal(y.numpy(), np.where(x < 90, 6 * x + 4, 0))


def test_compile_errors_have_the_sources_own_lines(tmp_path):
    path = tmp_path / "mine.cl"
    path.write_text("KERNEL void f(GLOBAL float *y)\n{\n    y[0] = missing;\n}\n")
    with pytest.raises(ferry.CompileError, match=r"mine\.cl:3"):
        ferry.Program(["\n\n#define UNUSED\n", path], device="opencl")
    with pytest.raises(ferry.UnsupportedError):
        ferry.Program(path, device="cpu")


def test_bad_launches_are_refused():
    program = ferry.Program(SCALE, defines={"OFFSET": 1}, device="opencl")
    y, gain, count = ferry.empty(100, "f4", "opencl"), np.float32(1), np.int32(9)
    for kernel, arguments, error, message in [
        ("scale", (y, y, 2.0, count), TypeError, "argument 2: .*np.float32"),
        ("scale", (np.zeros(9, "f4"), y, gain, count), TypeError, "upload"),
        ("scale", (y[1:], y, gain, count), ValueError, "inside its buffer"),
        ("scale", (y[::2], y, gain, count), ValueError, "packed"),
        ("scale", (ferry.empty(9, "f4", "cpu"), y, gain, count), ValueError, "on cpu"),
        ("scale", (count,) * 33, ValueError, "at most 32"),
        ("other", (y, y, gain, count), ValueError, "other"),
    ]:
        with pytest.raises(error, match=message):
            program.launch(kernel, *arguments, items=9)
    with pytest.raises(TypeError, match="items or groups"):
        program.launch("scale", y, y, gain, count)
