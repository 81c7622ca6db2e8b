"""What all commands share: usage, devices, the demo and the care of output files."""

import json
import os
import re
import resource
import stat

import numpy as np
import pytest
from PIL import Image

SPLIT = ("channelize", "in.ci8", "--channels", 4)


@pytest.fixture
def recording(tmp_path):
    path = tmp_path / "in.ci8"
    path.write_bytes(bytes(range(256)) * 64)
    return path


def test_every_command_in_the_overview_has_help(ferry):
    overview = ferry("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    names = [line.split()[0] for line in overview.splitlines()]
    assert {"channelize", "devices", "demo"} <= set(names)
    for name in names:
        result = ferry(name, "--help")
        assert result.stdout.startswith(f"Usage: ferry {name}")
        assert "--device NAME" in result.stdout
        assert result.stderr == ""


def test_version(ferry):
    assert re.fullmatch(r"ferry \d+\.\d+\.\d+\n", ferry("--version").stdout)
    assert ferry("devices", "--version").stdout == ferry("--version").stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "command is missing"),
        (["sail"], "unknown command 'sail'"),
        (["--sail"], "unknown option '--sail'"),
        (["devices", "--sail"], "unknown option '--sail'"),
        (["devices", "extra"], "unexpected argument 'extra'"),
        (["devices", "--threads"], "needs a value"),
        (["devices", "--threads", "--json"], "needs a value"),
        (["devices", "--threads", "0"], "from 1 to 1024"),
        (["devices", "--threads=2x"], "not '2x'"),
        (["devices", "--json=yes"], "takes no value"),
        (["devices", "--device", "abacus"], "abacus"),
        (["channelize"], "argument is missing"),
    ],
)
def test_bad_usage_has_status_2(ferry, arguments, words):
    assert words in ferry.fails(*arguments, status=2)


def test_common_flags_may_come_first(ferry):
    (device,) = json.loads(ferry("--threads", 1, "--json", "--device=cpu", "devices").stdout)
    assert (device["name"], device["threads"]) == ("cpu", 1)


def test_two_dashes_end_the_options(ferry, recording):
    recording.rename(recording.with_name("-in.ci8"))
    ferry("channelize", "--channels=4", "-oout.npy", "--", "-in.ci8")
    assert np.load(ferry.folder / "out.npy").shape == (4, 2048)


def test_devices_are_listed_or_explained(ferry):
    devices = json.loads(ferry("devices", "--json").stdout)
    text = ferry("devices").stdout
    assert devices[0]["name"] == "cpu"
    assert any(entry["name"] == "opencl:0" and entry["available"] for entry in devices)
    for entry in devices:
        assert entry["name"] in text
        assert entry["description" if entry["available"] else "problem"] in text


def test_a_missing_device_is_never_replaced(ferry, recording):
    assert "opencl" in ferry.fails(*SPLIT, "-o", "out.npy", "--device", "opencl:99").lower()
    ferry.fails(*SPLIT, "-o", "out.npy", env={"FERRY_DEVICE": "opencl:99"})


def test_the_demo_draws_each_job(ferry):
    lines = ferry("demo", "-o", "new/pictures").stdout.splitlines()
    pictures = sorted((ferry.folder / "new" / "pictures").iterdir())
    assert "channelizer.png" in [picture.name for picture in pictures]
    assert len(lines) == len(pictures)
    for picture in pictures:
        assert len(Image.open(picture).getcolors(1 << 24)) > 20


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_not_overwritten_under_another_name(ferry, recording, link):
    before = recording.read_bytes()
    link(recording, ferry.folder / "alias.npy")
    assert "overwrite the input" in ferry.fails(*SPLIT, "-o", "alias.npy")
    assert "overwrite the input" in ferry.fails(*SPLIT, "-o", "out.npy", "--plot", "in.ci8")
    with recording.open("ab") as appended:
        assert "overwrite the input" in ferry.fails(*SPLIT, "-o", "-", stdout=appended)
    assert recording.read_bytes() == before


def test_two_outputs_cannot_share_a_name(ferry, recording):
    assert "two outputs" in ferry.fails(*SPLIT, "-o", "out.npy", "--plot", "./out.npy")


def test_a_replaced_file_keeps_its_mode_and_its_link(ferry, recording):
    target = ferry.folder / "target.npy"
    target.write_text("old")
    target.chmod(0o600)
    (ferry.folder / "link.npy").symlink_to(target)
    ferry(*SPLIT, "-o", "link.npy")
    assert (ferry.folder / "link.npy").is_symlink()
    assert stat.S_IMODE(target.stat().st_mode) == 0o600
    assert np.load(target).shape == (4, 2048)


@pytest.mark.parametrize("output", ["old.npy", "new/folder/"])
def test_running_out_of_room_leaves_what_was_there(ferry, recording, output):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    (ferry.folder / "old.npy").write_text("old")
    assert "free some space" in ferry.fails(*SPLIT, "-o", output, preexec_fn=limit_files)
    assert (ferry.folder / "old.npy").read_text() == "old"


def test_a_full_or_closed_standard_output_is_noticed(ferry, recording):
    with open("/dev/full", "wb") as full:
        assert "No space" in ferry.fails("devices", "--device", "cpu", stdout=full)
        assert "No space" in ferry.fails(*SPLIT, "-o", "-", stdout=full)
    reader, writer = os.pipe()
    os.close(reader)
    assert "closed the pipe" in ferry.fails(*SPLIT, "-o", "-", stdout=writer)
    os.close(writer)


def test_a_missing_folder_is_named(ferry, recording):
    assert "nowhere/out.npy" in ferry.fails(*SPLIT, "-o", "nowhere/out.npy")
