import gc
import threading
import weakref

import ferry
import numpy as np
import pytest

FIR = """
KERNEL void fir(GLOBAL const float *x, GLOBAL const float *taps, GLOBAL float *y, i32 count)
{
    i64 n = global_id(0);
    if (n >= count)
        return;
    float sum = 0;
    for (int m = 0; m < TAPS; m++)
        sum += taps[m] * x[n + TAPS - 1 - m];
    y[n] = sum;
}
"""


def copy(block):
    block.output[: block.size] = block.input


def test_a_users_kernel_filters_a_stream(gpu, rng):
    x, taps = rng.integers(-9, 9, 1000).astype("f4"), np.arange(5, dtype="f4")
    program = ferry.Program(FIR, defines={"TAPS": 5}, device=gpu)
    resident = ferry.upload(taps, gpu)

    def stage(block):
        arguments = block.input, resident, block.output, np.int32(block.size)
        program.launch("fir", *arguments, items=block.size, queue=block.queue)

    with ferry.Pipeline(stage, 128, np.float32, history=4, slots=3, device=gpu) as pipeline:
        parts = [pipeline.process(x[:3]), pipeline.process(x[:0]), *pipeline.stream([x[3:500]])]
        out = np.empty(600, np.float32)
        parts.append(pipeline.process(x[500:], out=out))
        assert parts[-1].base is out
        assert pipeline.counters.input_bytes == x.nbytes
    np.testing.assert_array_equal(np.concatenate(parts), np.convolve(x, taps)[:1000])
    np.testing.assert_array_equal(resident.numpy(), taps)


def test_a_stage_sees_each_block_and_sizes_its_output(device):
    seen = []

    def stage(block):
        seen.append((np.asarray(block.input).tolist(), *block[2:6]))
        block.output[:1] = block.size / 2
        return 1

    pipeline = ferry.Pipeline(
        stage, 4, "i2", history=1, output_size=1, output_dtype="f8", device=device
    )
    for tag, items in [(10, [1, 2, 3]), (20, [4])]:
        pipeline.acquire()[: len(items)] = items
        pipeline.submit(len(items), tag)
    pipeline.finish()
    assert [(r.data.tolist(), r.sequence, r.tag) for r in pipeline] == [
        ([1.5], 0, 10),
        ([0.5], 1, 20),
    ]
    assert seen == [([0, 1, 2, 3], 3, 0, 0, 10), ([3, 4], 1, 3, 1, 20)]
    with pytest.raises(EOFError):
        pipeline.receive()


def test_a_stages_exception_follows_the_results_before_it():
    go = threading.Event()

    def stage(block):
        go.wait()
        return 1 // (1 - block.sequence)

    pipeline = ferry.Pipeline(stage, 4, "u1")
    for _ in range(2):
        pipeline.acquire()
        pipeline.submit(4)
    go.set()
    assert pipeline.receive().sequence == 0
    for call in (pipeline.receive, pipeline.acquire):
        with pytest.raises(ZeroDivisionError):
            call()
    pipeline.reset()
    assert len(pipeline.process(np.zeros(4, "u1"))) == 1


def test_misuse_is_refused():
    items = np.zeros(4, "u1")
    for call, error, message in [
        (lambda p: p.submit(1), ValueError, "acquired"),
        (lambda p: p.submit(5), ValueError, "holds 4"),
        (lambda p: p.receive(-1), ValueError, "timeout"),
        (lambda p: p.release(), ValueError, "received"),
        (lambda p: p.process([300]), TypeError, "cannot hold"),
        (lambda p: p.process(items, out=items[:3].copy()), ValueError, "full"),
        (lambda _: ferry.Pipeline(lambda block: 5, 4, "u1").process(items), ValueError, "made 5"),
        (lambda _: ferry.Pipeline(lambda block: "", 4, "u1").process(items), TypeError, "stage"),
        (lambda _: ferry.Pipeline(copy, 4, "u1", slots=65), ValueError, "slots"),
    ]:
        with pytest.raises(error, match=message):
            call(ferry.Pipeline(copy, 4, "u1"))


def test_a_full_ring_pushes_back_and_closing_wakes_a_wait():
    pipeline = ferry.Pipeline(copy, 4, "u1", slots=1)
    pipeline.acquire()[:] = 7
    pipeline.submit(4)
    held = pipeline.receive(copy=False).data
    with pytest.raises(TimeoutError):
        pipeline.acquire(0.01)
    threading.Timer(0.05, pipeline.close).start()
    with pytest.raises((ferry.CancelledError, ValueError), match=r"cancelled|closed"):
        pipeline.acquire()
    del pipeline
    gc.collect()
    assert held.tolist() == [7] * 4


def test_a_block_that_is_kept_cannot_reach_the_queue():
    kept = []
    with ferry.Pipeline(kept.append, 4, "u1", device="opencl") as pipeline:
        pipeline.process(np.zeros(4, "u1"))
    for call in (kept[0].queue.finish, kept[0].input.numpy):
        with pytest.raises(ValueError, match="closed"):
            call()


def test_a_pipeline_is_freed_even_by_its_own_stage():
    go, freed = threading.Event(), threading.Event()
    started = threading.Event()

    def stage(block):
        started.set()
        go.wait()

    weakref.finalize(stage, freed.set)
    pipeline = ferry.Pipeline(stage, 4, "u1")
    pipeline.acquire()
    pipeline.submit(4)
    started.wait()
    del pipeline, stage
    go.set()
    assert any(freed.wait(0.01) for _ in range(6000))


def test_python_can_end_while_a_stage_runs(python):
    script = """
        import time, ferry
        pipeline = ferry.Pipeline(lambda block: time.sleep(0.1), 4, "u1")
        for _ in range(4):
            slot = pipeline.acquire()
            pipeline.submit(4)
        print("ending")
    """
    assert python(script) == "ending\n"


def test_a_pipeline_is_collected_with_the_owner_of_its_stage(device):
    class Filter:
        def __init__(self):
            self.pipeline = ferry.Pipeline(self.stage, 16, np.float32, device=device)

        def stage(self, block):
            return 0

    used = Filter()
    used.pipeline.process(np.zeros(40))
    owners = [weakref.ref(used), weakref.ref(Filter())]
    del used
    gc.collect()
    assert [owner() for owner in owners] == [None, None]
