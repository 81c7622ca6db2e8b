"""add_licences.py WHEEL PREFIX: gives an unpacked wheel the licence of each library that
auditwheel copied into it from the conda environment at PREFIX."""

import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any

Package = dict[str, Any]

PREAMBLE = """\
The ferry program in this wheel loads the shared libraries below, which are conda-forge's builds,
changed only in their names and search paths. Each folder here has one's licence, and the recipe
that names its source. You may replace any of them with a build of your own.

"""


def owners(prefix: Path) -> dict[str, Package]:
    """The package of each file in the environment, by the file's name."""
    packages = [json.loads(path.read_text()) for path in prefix.glob("conda-meta/*.json")]
    return {Path(file).name: package for package in packages for file in package["files"]}


def main(wheel: Path, prefix: Path) -> None:
    owner = owners(prefix)
    names = [re.sub(r"-[0-9a-f]{8}\.", ".", path.name) for path in wheel.glob("*.libs/*")]
    packages = {owner[name]["name"]: owner[name] for name in names}
    (information,) = wheel.glob("*.dist-info")
    folder = information / "licenses" / "bundled"
    lines = []
    for name, package in sorted(packages.items()):
        source = Path(package["link"]["source"]) / "info"
        shutil.copytree(source / "licenses", folder / name)
        shutil.copytree(source / "recipe", folder / name / "recipe")
        lines.append(f"{name} {package['version']}: {package['license']}\n")
    (folder / "README").write_text(PREAMBLE + "".join(lines))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
