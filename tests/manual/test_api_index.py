"""docs/api.md names all of the API, and nothing else."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ROWS = re.findall(r"^\|.*?\|(.*?)\|(.*?)\|(.*?)\|$", (ROOT / "docs/api.md").read_text(), re.M)
C, PYTHON, JULIA = (
    set(re.findall(r"`(.*?)`", "".join(cells))) for cells in zip(*ROWS, strict=True)
)


def text_of(pattern):
    return "".join(path.read_text() for path in sorted(ROOT.glob(pattern)))


def test_c():
    listed = set()
    for name in C:
        before, choices, after = re.fullmatch(r"(\w*)(?:\{(.*)\})?(\w*)", name).groups("")
        listed |= {before + choice + after for choice in choices.split(",")}
    headers = text_of("include/ferry/*.h")
    exported = set(re.findall(r"^FERRY_API\s[^(]*?ferry_(\w+)\(", headers, re.M))
    assert listed - {"tree_start", "tree_next", "tree_count"} == exported


def test_python():
    package = text_of("bindings/python/ferry/__init__.py")
    exported = set(re.findall(r'"(\w+)"', re.search(r"__all__ = \[(.*?)\]", package, re.S)[1]))
    assert {name.partition(".")[0] for name in PYTHON if name[0].isalpha()} == exported
    defined = re.findall(r"(?:def|class) (\w+)", text_of("bindings/python/ferry/*.py"))
    assert {name.partition(".")[2] for name in PYTHON if "." in name} <= set(defined)


def test_julia():
    package = text_of("bindings/julia/src/*.jl")
    exports = re.findall(r"^export ((?:.*,\n)*.*)", package, re.M)
    exported = set(re.findall(r"[\w!]+", " ".join(exports)))
    assert exported <= JULIA
    for name in JULIA - exported - {":ncc"}:
        assert re.search(rf"\b{name.removeprefix('Ferry.')}\(", package), name
