"""Each tutorial, as its reader would follow it, with the installed package and its program."""

import re
import subprocess
from pathlib import Path

import pytest
from PIL import Image

PAGE = (Path(__file__).resolve().parents[3] / "docs" / "tutorials.md").read_text()
SECTIONS = dict(re.findall(r"^## ([^\n]*)\n(.*?)(?=^## |\Z)", PAGE, re.S | re.M))

# What each starts from, among the public files, and the picture that it ends with.
TUTORIALS = {
    "Find a tile": ("images/chelsea.png", "found.png"),
    "Split a band": ("iq/wifi_20Msps.ci16", "waterfall.png"),
    "Tune to some channels": ("iq/wifi_20Msps.ci16", "tuned.png"),
    "Query a mesh": ("meshes/post.vtk", "pressure.png"),
}


def rounded(text):
    """The last digits depend on the instruction set."""
    return re.sub(r"\d+\.\d+", lambda number: f"{float(number[0]):.1f}", text)


@pytest.mark.parametrize("title", SECTIONS)
def test_a_tutorial_leads_to_its_picture(title, data, python, tmp_path):
    source, picture = TUTORIALS[title]
    (tmp_path / Path(source).name).symlink_to(data / source)
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", SECTIONS[title], re.S | re.M):
        if language == "python":
            python(block, MPLBACKEND="agg")
        for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
            command = ["bash", "-o", "pipefail", "-c", line]
            printed = subprocess.check_output(command, cwd=tmp_path, text=True)
            assert rounded(printed) == rounded(shown)
    assert len(Image.open(tmp_path / picture).getcolors(1 << 24)) > 20
