"""What a release saved still opens, whole. The files in tests/stored never change."""

import json
from pathlib import Path

import pytest

PROFILE = Path(__file__).resolve().parents[1] / "stored" / "version-1.profile"


@pytest.mark.parametrize(
    "workload",
    [
        "tiles --images 20k --size 32 --query 8",
        "channelize --channels 64 --samples 1G",
        "cells --cells 1M --boxes 1M",
    ],
)
def test_a_profile_of_version_1_gives_plans(ferry, workload):
    report = json.loads(ferry("plan", *workload.split(), "--profile", PROFILE, "--json").stdout)
    assert [device["device"] for device in report["devices"]] == ["cpu", "cuda:0"]
    assert all(device["runs"] and device["call_seconds"] > 0 for device in report["devices"])
