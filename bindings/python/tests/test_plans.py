"""Plans, profiles, choices and traces."""

import json
import pickle

import ferry
import numpy as np
import pytest

SEARCH = {"images": 20_000, "height": 32, "width": 32, "query_height": 10, "query_width": 10}


@pytest.fixture
def imaginary(root):
    return ferry.Profile((root / "examples" / "imaginary-card.profile").read_text())


def test_the_winner_changes_at_the_break_even_point(imaginary):
    def plan(calls):
        return ferry.plan("tiles", **SEARCH, dtype=np.float32, calls=calls, profile=imaginary)

    card = plan(1).estimates["cuda:0"]
    assert card.bottleneck == "start-up"
    assert plan(card.break_even - 1).winner == "cpu"
    assert plan(card.break_even).winner == "cuda:0"
    assert card.verdict in str(plan(1))


def test_a_live_stream(imaginary):
    plan = ferry.plan("channelizer", channels=64, dtype="ci16", rate=1e9, profile=imaginary)
    assert [each.holds_rate for each in plan.estimates.values()] == [False, True]


def test_a_measured_profile_travels_as_text():
    steps = []
    profile = ferry.Profile.measure(
        "channelizer", device="cpu", fresh=True, progress=lambda done, _: steps.append(done)
    )
    assert len(steps) > 5
    (host,) = pickle.loads(pickle.dumps(profile)).devices
    assert host.costs == pytest.approx(profile.devices[0].costs, rel=1e-5)
    assert sum(host.costs.values()) > 0
    assert ferry.plan("channelizer", channels=8, samples=1000, device="cpu").winner == "cpu"


def test_bad_requests_say_what_is_wrong(imaginary):
    with pytest.raises(ValueError, match="none of tiles"):
        ferry.plan("sort", profile=imaginary)
    with pytest.raises(ValueError, match="height and width"):
        ferry.plan("tiles", profile=imaginary)
    with pytest.raises(TypeError, match="'colour' is not an option"):
        ferry.plan("cells", cells=5, colour=1, profile=imaginary)
    with pytest.raises(ValueError, match="line 1: this is not a profile"):
        ferry.Profile("x,y")


def test_each_object_says_what_auto_chose():
    images = np.zeros((4, 16, 16), np.uint8)
    for made in (
        ferry.ImageSet(images, workload={"query_height": 3, "query_width": 3}, device="auto"),
        ferry.Channelizer(8, workload={"samples": 100}, device="auto"),
        ferry.CellLocator.from_bounds(np.zeros((5, 6)), device="auto"),
    ):
        assert made.choice.device == made.device.name == "cpu"
        assert "too little to repay" in made.choice.reason
    assert "by name" in ferry.ImageSet(images, device="opencl").choice.reason


def test_a_trace_counts_the_bytes_of_its_spans():
    samples = np.ones(1 << 16, np.complex64)
    with ferry.Trace() as trace:
        ferry.Channelizer(16, device=ferry.Device("opencl", trace=trace)).process(samples)
        assert {"upload", "compute", "download"} <= {span.lane for span in trace.spans}
        fetched = sum(span.bytes for span in trace.spans if span.lane == "download")
        assert fetched == trace.counters.download_bytes == samples.nbytes
        assert json.loads(trace.json())["otherData"]["download_bytes"] == fetched
    with pytest.raises(ValueError, match="closed"):
        ferry.Device("cpu", trace=trace)
