"""Threads, signals and child processes."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import ferry
import numpy as np
import pytest
import reference

POINTS, CELLS = reference.tetra_mesh(12)
IMAGES = np.random.default_rng(1).random((300, 32, 32), np.float32)
JOBS = {
    "scores": lambda **options: ferry.tiles.scores(IMAGES, IMAGES[0, :8, :8], **options),
    "search": lambda **options: ferry.tiles.search(IMAGES, IMAGES[0, :8, :8], **options),
    "process": lambda **options: ferry.Channelizer(8).process(np.ones(1 << 20, "c8"), **options),
    "build": lambda **options: ferry.CellLocator.from_arrays(POINTS, CELLS, **options),
    "find": lambda **options: ferry.CellLocator.from_arrays(POINTS, CELLS).find(
        "point", POINTS, **options
    ),
    "locate": lambda **options: ferry.CellLocator.from_arrays(POINTS, CELLS, 10).locate(
        POINTS, **options
    ),
}


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_progress_reports_and_stops(job):
    reports = []
    job(progress=lambda done, total: reports.append(done / total))
    assert reports == sorted(reports)
    assert reports[-1] == 1
    with pytest.raises(ferry.CancelledError):
        job(progress=lambda done, total: False)
    with pytest.raises(ZeroDivisionError):
        job(progress=lambda done, total: 1 / 0)


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_other_threads_run_during_a_call(job):
    """No thread is ever made to hand the GIL over, so the other runs only if a call lets go."""
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: go.wait() and ran.append(True))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        go.set()
        assert any(job() is not None and ran for _ in range(1000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_threads_share_a_set_and_a_locator(device, rng):
    images = rng.integers(0, 256, (8, 12, 14, 3), np.uint8)
    held, locator = (
        ferry.ImageSet(images, device=device),
        ferry.CellLocator.from_arrays(POINTS, CELLS, 10),
    )
    centres = POINTS[CELLS].mean(axis=1)

    def work(index):
        return held.search(images[index, :4, :5]).image[0], locator.locate(centres[index::8])[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, [*range(8)] * 3)) == [(i, i) for i in range(8)] * 3


def test_a_change_during_a_call_is_refused_and_closing_waits_for_it():
    held = ferry.ImageSet(IMAGES.copy(), copy=False)
    query = IMAGES[299, :8, :8]
    with pytest.raises(RuntimeError, match="at once"):
        held.search(query, progress=lambda done, total: held.clear())
    assert held.search(query, progress=lambda done, total: held.close()).image == 299


def test_ctrl_c_ends_calls_that_would_take_hours(python):
    script = """
        import os, signal, threading
        import numpy as np
        import ferry

        signal.signal(signal.SIGINT, signal.default_int_handler)
        rng = np.random.default_rng(0)
        image = rng.random((64, 64), np.float32)
        images = np.broadcast_to(image, (10**9, 64, 64))
        samples = np.broadcast_to(np.complex64(1), 1 << 40)
        channelizer = ferry.Channelizer(65536, np.ones(1 << 20), select=[0])
        locator = ferry.CellLocator.from_bounds(np.tile([0.0, 1] * 3, (10**6, 1)))
        for call in [
            lambda: ferry.tiles.search(images, image[:20, :20], "ccorr", method="direct"),
            lambda: channelizer.process(samples),
            lambda: locator.count("box", np.tile([0.0, 1] * 3, (10**6, 1))),
            channelizer.receive,
        ]:
            try:
                threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
                call()
            except KeyboardInterrupt:
                print("interrupted")
        print(0 < channelizer.position < len(samples))
    """
    assert python(script).split() == ["interrupted"] * 4 + ["True"]


def test_children_work_whether_forked_or_spawned(python):
    script = """
        import multiprocessing
        import numpy as np
        import ferry

        images = np.random.default_rng(0).integers(0, 256, (200, 32, 32), np.uint8)
        bounds = np.repeat(np.arange(9000.0), 6).reshape(-1, 6)
        held = ferry.ImageSet(images, threads=2)
        locator = ferry.CellLocator.from_bounds(bounds, threads=2)
        channelizer = ferry.Channelizer(8, threads=2)

        def work(index):
            channelizer.reset()
            fresh = next(ferry.Channelizer(8).stream([np.ones(8000, "c8")]))
            return (
                held.search(images[index, :8, :8]).tolist(),
                ferry.tiles.search(images, images[index, :8, :8], threads=2).tolist(),
                locator.within_bounds(bounds).ids.sum(),
                channelizer.process(np.ones(1 << 18, "c8") * index).tobytes(),
                fresh.tobytes(),
            )

        def try_opencl(_):
            try:
                return ferry.upload([1], "opencl").numpy().tolist()
            except ferry.UnavailableError as error:
                return "spawn the child" in str(error)

        if __name__ == "__main__":
            expected = list(map(work, range(4)))
            on_the_device = ferry.upload(images, "opencl")
            for method in ["fork", "spawn"]:
                with multiprocessing.get_context(method).Pool(2) as pool:
                    print(pool.map(work, range(4)) == expected, pool.apply(try_opencl, [0]))
    """
    assert python(script, PYTHONWARNINGS="ignore::DeprecationWarning") == "True True\nTrue [1]\n"


def test_importing_loads_no_other_package(python):
    script = """
        import sys, numpy
        before = set(sys.modules)
        import ferry
        print({name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
    """
    assert python(script) == "{'ferry'}\n"
