"""Plans, profiles, choices and traces."""

import json
import pickle

import ferry
import numpy as np
import pytest

SEARCH = {"images": 20_000, "height": 32, "width": 32, "query_height": 10, "query_width": 10}


@pytest.fixture
def h100(root):
    return ferry.Profile((root / "examples" / "h100.profile").read_text())


def test_the_winner_changes_at_the_break_even_point(h100):
    def plan(calls):
        return ferry.plan("tiles", **SEARCH, dtype=np.float32, calls=calls, profile=h100)

    card = plan(1).estimates["cuda:0"]
    assert card.bottleneck == "start-up"
    assert plan(card.break_even - 1).winner == "cpu"
    assert plan(card.break_even).winner == "cuda:0"
    assert card.verdict in str(plan(1))


def test_pinned_arrays_need_no_host_copy(h100):
    def host_seconds(**pinned):
        plan = ferry.plan("channelizer", channels=64, samples=1 << 26, profile=h100, **pinned)
        return plan.estimates["cuda:0"].host_seconds

    assert host_seconds() > host_seconds(pinned_output=True) > 0
    assert host_seconds(pinned_input=True, pinned_output=True) == 0


def test_the_tile_search_tells_auto_that_its_images_are_pinned(monkeypatch):
    create, hints = ferry._native.image_set_create, []
    monkeypatch.setattr(
        ferry._native, "image_set_create", lambda on, hint: hints.append(hint) or create(on, hint)
    )
    pinned, ordinary = (ferry.pinned((2, 8, 8), np.uint8, name) for name in ("opencl", "cpu"))
    for images in pinned, pinned[1, 2:], ordinary, [pinned[0], ordinary[0]]:
        ferry.tiles.search(images, np.ones((3, 3), np.uint8), device="auto")
    assert [hint["pinned_input"] for hint in hints] == [True, True, False, False]


def test_a_live_stream(h100):
    plan = ferry.plan("channelizer", channels=64, dtype="ci16", rate=5e9, profile=h100)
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


def test_bad_requests_say_what_is_wrong(h100):
    with pytest.raises(ValueError, match="none of tiles"):
        ferry.plan("sort", profile=h100)
    with pytest.raises(ValueError, match="height and width"):
        ferry.plan("tiles", profile=h100)
    with pytest.raises(TypeError, match="'colour' is not an option"):
        ferry.plan("cells", cells=5, colour=1, profile=h100)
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
