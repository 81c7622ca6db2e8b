"""ferry plan, ferry profile, ferry bench, --explain and --trace."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

H100 = Path(__file__).resolve().parents[2] / "examples" / "h100.profile"
TILES = ["tiles", "--size", 32, "--query", 10, "--channels", 3, "--images", "20k"]
STREAM = ["channelize", "--channels", 64, "--format", "ci16"]
CELLS = ["cells", "--cells", "1M", "--boxes", "1M"]


def plan(ferry, *arguments, profile=H100):
    report = json.loads(ferry("plan", *arguments, "--profile", profile, "--json").stdout)
    return report, *report["devices"]


def refusal(ferry, name):
    return ferry.refuses(name, "plan", *CELLS, "--profile", name)


def edited(ferry, old, new):
    text = H100.read_text()
    assert old in text
    (ferry.folder / "edited").write_text(text.replace(old, new, 1))
    return "edited"


@pytest.mark.parametrize("job", [[*TILES, "--type", "float32"], CELLS])
def test_the_winner_changes_at_the_break_even_point(ferry, job):
    _, _, card = plan(ferry, *job)
    even = card["break_even"]
    assert re.match(rf"cuda:0 wins from the {even}(st|nd|rd|th) .* resident", card["verdict"])
    assert plan(ferry, *job, "--reuse", even - 1)[0]["winner"] == "cpu"
    assert plan(ferry, *job, "--reuse", even)[0]["winner"] == "cuda:0"
    assert plan(ferry, *job, "--started")[2]["break_even"] < even


def test_copies_take_their_bytes_over_the_links_rate(ferry):
    _, _, card = plan(ferry, *TILES, "--type", "float32", "--stream", "--map", "--reuse", 1000)
    blocks = np.ceil(20_000 * 32 * 32 * 3 * 4 / card["slot_bytes"])
    for step, floats, rate in ("upload", 32 * 32 * 3, 45.4e9), ("download", 23 * 23, 50.1e9):
        wanted = 20_000 * floats * 4 / rate + blocks * 58.66e-6
        assert card[f"{step}_seconds"] == pytest.approx(wanted, rel=0.01)
    steps = [card[f"{step}_seconds"] for step in ("host", "upload", "compute", "download")]
    assert max(steps) < card["call_seconds"] < 1.1 * max(steps)
    assert card["bottleneck"] == "host copy"


@pytest.mark.parametrize(
    "job",
    [[*TILES, "--stream", "--map"], [*STREAM, "--samples", "64M"], [*CELLS[:3], "--points", "1M"]],
)
def test_pinned_arrays_are_not_staged(ferry, job):
    sides = [], ["--pinned-input"], ["--pinned-output"], ["--pinned-input", "--pinned-output"]
    neither, up, down, both = (plan(ferry, *job, *side)[2] for side in sides)
    for one in up, down:
        assert neither["host_seconds"] > one["host_seconds"] > both["host_seconds"] == 0
    assert both["total_seconds"] < neither["total_seconds"]


def test_hits_are_staged_whatever_is_pinned(ferry):
    assert plan(ferry, *CELLS, "--pinned-output") == plan(ferry, *CELLS)


def test_a_card_that_loses_by_its_copies_is_not_called_slow(ferry):
    job = [*TILES, "--type", "float32", "--stream"]
    _, host, card = plan(ferry, *job)
    assert plan(ferry, *job, "--resident")[2]["call_seconds"] < host["call_seconds"]
    assert "never wins: with its copies" in card["verdict"]


def test_a_stream_goes_to_the_card_only_when_the_host_cannot_hold_it(ferry):
    report, host, _ = plan(ferry, *STREAM, "--rate", "50M")
    assert report["winner"] == "cpu"
    assert host["holds_rate"]
    report, host, card = plan(ferry, *STREAM, "--rate", "4500M", "--latency", 0.0015)
    assert report["winner"] == "cuda:0"
    assert re.search(r"cannot hold 4500 Msps: .* to 41[\d.]+ Msps", host["verdict"])
    assert card["slot_bytes"] / 4 / 4.5e9 < card["latency"] <= 0.0015
    assert not plan(ferry, *STREAM, "--rate", "7G")[2]["holds_rate"]
    assert plan(ferry, *STREAM, "--rate", "7G", "--outputs", 8)[2]["holds_rate"]


def test_a_card_that_cannot_do_the_job_is_ruled_out(ferry):
    report, _, card = plan(ferry, *TILES[:-1], "40M", "--reuse", 1000)
    assert (report["winner"], card["runs"]) == ("cpu", False)
    assert "would not fit in its memory" in card["verdict"]
    single = edited(ferry, "has_float64 1", "has_float64 0")
    assert "no float64" in plan(ferry, *TILES, "--type", "float64", profile=single)[2]["verdict"]


def test_a_profile_may_be_saved_by_any_editor(ferry):
    text = H100.read_text().replace("pin_rate 1.53024e+09", "\n\tpin_rate  1530.24e6  # was 1e9")
    for encoding in "utf-8-sig", "utf-16":
        (ferry.folder / "узел 7.TXT").write_text(text, encoding, newline="\r\n")
        assert plan(ferry, *CELLS, profile="узел 7.TXT") == plan(ferry, *CELLS)


def test_costs_of_other_versions_do_not_stop_a_plan(ferry):
    newer = edited(ferry, "is_gpu 1", "is_gpu 1\ntiles.unheard_of 1e-9\nsort.call 2e-6")
    assert plan(ferry, *TILES, profile=newer) == plan(ferry, *TILES)
    lines = H100.read_text().splitlines()
    (ferry.folder / "older").write_text("\n".join(x for x in lines if "tiles.screen " not in x))
    for older, whole in zip(
        plan(ferry, *TILES, profile="older")[1:], plan(ferry, *TILES)[1:], strict=True
    ):
        assert older["call_seconds"] == pytest.approx(whole["call_seconds"], rel=0.5)


def test_host_copies_take_the_staging_rate_which_an_older_profile_may_lack(ferry):
    job = [*TILES, "--type", "float32", "--stream", "--started"]

    def staged_at(rate):
        saved = edited(ferry, "is_gpu 1", f"is_gpu 1\nstaging_rate {rate}\nstaging_seconds 0")
        return plan(ferry, *job, profile=saved)[2]["host_seconds"]

    for rate in 1e10, 4e10:
        assert staged_at(rate) == pytest.approx(20_000 * 32 * 32 * 3 * 4 / rate, rel=1e-4)
    card = plan(ferry, *job)[2]
    assert card["start_seconds"] == 0
    # On that host, 16 threads staged 42 GB/s, and one thread 6.
    assert staged_at(42e9) < card["host_seconds"] < staged_at(3 * 6e9)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("ferry-profile 1", "ferry-profile 2", "format is '2'"),
        ("ferry-profile 1", "x,y,z", "line 4: this is not a profile"),
        ("\nend\n", "\n", "cut short"),
        ("pin_rate 1.53024e+09", "pin_rate 0", "pin_rate is '0'"),
        ("pin_rate 1.53024e+09", "pin_rate nan", "pin_rate is 'nan'"),
        ("pin_rate 1.53024e+09", "pin_rate 2,5", "pin_rate is '2,5'"),
        ("pin_rate 1.53024e+09", "", "without pin_rate"),
        ("pin_rate 1.53024e+09", "pin_rat 2e9", "does not know 'pin_rat'"),
        ("is_gpu 1", "is_gpu 1\nis_gpu 1", "twice"),
        ("device cuda:0", 'device "cuda"', "not a device's name"),
        ("device cpu", "device cuda:1", "must be cpu"),
        ("\nend", "\ndevice cuda:1\nproblem none" * 16 + "\nend", "at most 17 devices"),
    ],
)
def test_a_bad_profile_is_refused_with_its_place(ferry, old, new, words):
    assert words in refusal(ferry, edited(ferry, old, new))


@pytest.mark.parametrize(
    ("contents", "words"),
    [(b"", "empty"), (b"\x1f\x8b\x08\0", "not text"), (b"x" * 10**6, "line 1: this is not")],
    ids=["empty", "binary", "one long line"],
)
def test_a_file_that_is_no_profile_is_refused(ferry, contents, words):
    (ferry.folder / "other").write_bytes(contents)
    assert words in refusal(ferry, "other")


def test_a_profile_is_never_overwritten(ferry):
    name = edited(ferry, "is_gpu 1", "is_gpu 0")
    assert "overwrite" in ferry.fails("plan", *CELLS, "--profile", name, "--trace", name)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["sort"], "tiles, channelize, tune or cells"),
        (["tiles", "--size", 8], "--query is missing"),
        (["tiles", "--size", 8, "--query", "9x2"], "larger"),
        ([*TILES, "--reuse", "1.5"], "whole number"),
        (STREAM, "either --samples"),
        ([*CELLS, "--points", 5], "either --boxes"),
        ([*CELLS, "--pinned-input", "--resident"], "for host arrays"),
        ([*CELLS, "--profile", H100, "--check"], "another machine"),
    ],
)
def test_bad_usage(ferry, arguments, words):
    assert words in ferry.fails("plan", *arguments, status=2)


def profile_with(ferry, cache):
    return ferry("profile", "channelize", env={"FERRY_CACHE_DIR": str(cache)}).stdout


def test_a_profile_is_measured_once_and_again_if_its_files_are_damaged(ferry):
    cache = ferry.folder / "cache"
    first = profile_with(ferry, cache)
    assert profile_with(ferry, cache) == first
    for index, file in enumerate(cache.glob("*.bin")):
        data = file.read_bytes()
        file.write_bytes(data[:50] if index % 2 else data[:40] + b"\xff" * 8 + data[48:])
    second = profile_with(ferry, cache)
    assert second != first
    assert profile_with(ferry, cache) == second

    (ferry.folder / "saved").write_text(second)
    assert plan(ferry, *STREAM, "--samples", "1M", profile="saved")[1]["call_seconds"] > 0
    assert "lacks the job cells" in ferry.fails("plan", *CELLS, "--profile", "saved")


def test_a_cache_that_cannot_be_written_is_no_obstacle(ferry):
    (ferry.folder / "file").touch()
    assert "channelizer.tap" in profile_with(ferry, ferry.folder / "file" / "cache")


def test_processes_that_start_together_share_one_measurement(ferry):
    environment = {"FERRY_CACHE_DIR": str(ferry.folder / "cache")}
    running = [ferry.start("profile", "channelize", env=environment) for _ in range(4)]
    outcomes = {(*process.communicate(), process.returncode) for process in running}
    assert outcomes == {(profile_with(ferry, ferry.folder / "cache").encode(), b"", 0)}


def test_a_real_driver_is_measured_and_a_processor_behind_it_never_wins(ferry):
    job = [*STREAM, "--samples", "100k", "--device", "opencl"]
    report = json.loads(ferry("plan", *job, "--check", "--json").stdout)
    assert report["winner"] == "cpu"
    _, other = report["devices"]
    assert "the host's processor" in other["verdict"]
    for name in "compile", "start", "upload", "compute", "download", "measured_call":
        assert other[f"{name}_seconds"] > 0


def test_bench_has_a_row_for_each_job(ferry):
    rows = json.loads(ferry("bench", "--small", "--rounds", 1, "--json").stdout)
    assert {row["job"] for row in rows} == {"tiles", "channelizer", "tuner", "cells"}
    assert all(row["seconds"] > 0 < row["resident_seconds"] for row in rows)
    table = ferry("bench", "channelize", "--small", "--rounds", 1).stdout.splitlines()
    assert len(table) == 1 + sum(row["job"] == "channelizer" for row in rows)


@pytest.fixture
def jobs(ferry):
    np.save(ferry.folder / "image.npy", np.eye(9, dtype=np.uint8))
    np.ones(1 << 20, np.complex64).tofile(ferry.folder / "in.cf32")
    corners = "vertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0"
    facet = f"facet normal 0 0 1\nouter loop\n{corners}\nendloop\nendfacet"
    (ferry.folder / "mesh.stl").write_text(f"solid\n{facet}\nendsolid\n")
    (ferry.folder / "boxes.csv").write_text("0,1,0,1,0,1\n")
    return {
        "tiles": ["tiles", "image.npy", "image.npy"],
        "channelize": ["channelize", "in.cf32", "--channels", 16, "-o", "out.cf32"],
        "cells": ["cells", "mesh.stl", "--boxes", "boxes.csv"],
    }


def test_small_jobs_on_auto_explain_themselves_and_measure_nothing(ferry, jobs):
    cache = ferry.folder / "cache"
    for job in jobs.values():
        result = ferry(*job, "--device", "auto", "--explain", env={"FERRY_CACHE_DIR": str(cache)})
        assert re.fullmatch(r"ferry: running on cpu: .* too little to repay .*\n", result.stderr)
    assert not cache.exists()


def test_a_trace_has_a_lane_for_each_step(ferry, jobs):
    result = ferry(*jobs["channelize"], "--device", "opencl", "--trace", "trace.json")
    trace = json.loads((ferry.folder / "trace.json").read_text())
    events = trace["traceEvents"]
    lanes = {e["args"]["name"]: (e["pid"], e["tid"]) for e in events if e["name"] == "thread_name"}
    for name in "upload", "compute", "download":
        spans = [e for e in events if e["ph"] == "X" and (e["pid"], e["tid"]) == lanes[name]]
        assert len(spans) >= 4
        if name != "compute":
            moved = sum(span["args"]["bytes"] for span in spans)
            assert 8 << 20 <= moved == trace["otherData"][f"{name}_bytes"] < 9 << 20
    assert "overlap" in result.stderr
