"""The examples, and the code in the manual."""

import re

import pytest
from PIL import Image


@pytest.mark.parametrize("name", ["find_tile", "piv", "split_band", "query_mesh", "map_field"])
def test_an_example_checks_itself_and_draws(python, root, tmp_path, name):
    python(root / "bindings" / "python" / "examples" / f"{name}.py", MPLBACKEND="agg")
    assert len(Image.open(tmp_path / f"{name}.png").getcolors(1 << 24)) > 20


def test_the_manual_runs(python, root):
    blocks = re.findall(r"```python\n(.*?)```", (root / "docs" / "python.md").read_text(), re.S)
    assert len(blocks) >= 5
    python("\n".join(blocks))
