"""What has been released stays as it is: released.txt against the headers and the library.

After adding to the API, append the lines that the second test reports. Never change or remove one.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
INCLUDE = HERE.parents[1] / "include"
BUILD = Path(os.environ.get("FERRY_BUILD", HERE.parents[1] / "build"))
RELEASED = set((HERE / "released.txt").read_text().splitlines())

HEADERS = sorted(INCLUDE.glob("ferry/*.h"))
TEXT = re.sub(r"/\*.*?\*/", "", "".join(path.read_text() for path in HEADERS), flags=re.S)
STRUCTS = dict(re.findall(r"typedef struct (ferry_\w+) \{(.*?)\} \1;", TEXT, re.S))


def without_names(declaration):
    """A prototype on one line, with only the types of its parameters."""
    head, _, parameters = " ".join(declaration.split()).rpartition("(")
    return head.replace("* ", "*") + "(" + re.sub(r"(?: |(?<=\*))\w+(?=[,)[])", "", parameters)


def prototypes():
    functions = re.findall(r"^FERRY_API\s(.*?);", TEXT, re.S | re.M)
    callbacks = re.findall(r"^typedef ([^;{]*\(\*ferry_\w+\).*?);", TEXT, re.S | re.M)
    return [f"function {without_names(each)}" for each in functions] + [
        f"callback {without_names(each)}" for each in callbacks
    ]


def numbers():
    """Pairs of a label, and a C expression whose value must not change."""
    enumerators = re.findall(r"^ +(FERRY_\w+) = ", TEXT, re.M)
    macros = re.findall(r"^#define (FERRY_(?!VERSION)\w+) \(?-?[\dI]", TEXT, re.M)
    for name in enumerators + macros:
        yield f"constant {name}", name
    for name, body in STRUCTS.items():
        fields = re.findall(r"(\w+)(?:\[\w+\])*;|\(\*(\w+)\)", body)
        names = [plain or pointer for plain, pointer in fields]
        if names[0] != "size" and name != "ferry_block":  # those may grow
            yield f"size {name}", f"sizeof({name})"
        for field in names:
            if not field.startswith("reserved"):
                end = f"offsetof({name}, {field}) + sizeof((({name} *)0)->{field})"
                yield f"field {name}.{field}", f"offsetof({name}, {field}), {end}"


def evaluate(folder, pairs):
    lines = [f"#include <ferry/{path.name}>" for path in HEADERS]
    lines += ["#include <stdio.h>", "int main(void) {"]
    for label, values in pairs:
        lines.append(f'{{ double v[] = {{{values}}}; printf("{label}");')
        lines.append(
            'for (size_t i = 0; i < sizeof v / 8; i++) printf(" %.17g", v[i]); puts(""); }'
        )
    program = folder / "numbers"
    command = ["cc", "-I", INCLUDE, "-xc", "-", "-o", program]
    subprocess.run(command, input="\n".join([*lines, "}"]), text=True, check=True)
    return subprocess.check_output([program], text=True).splitlines()


@pytest.fixture(scope="module")
def present(tmp_path_factory):
    return prototypes() + evaluate(tmp_path_factory.mktemp("abi"), numbers())


def test_nothing_released_has_gone_or_changed(present):
    assert sorted(RELEASED - set(present)) == []


def test_everything_public_is_listed(present):
    unlisted = "\n".join(line for line in present if line not in RELEASED)
    assert not unlisted, "append to released.txt:\n" + unlisted


def test_the_library_exports_exactly_the_listed_functions():
    table = subprocess.check_output(
        ["nm", "-D", "--defined-only", BUILD / "libferry.so"], text=True
    )
    exported = {line.split()[-1] for line in table.splitlines()}
    listed = {re.search(r"(\w+)\(", line)[1] for line in RELEASED if line.startswith("function")}
    assert exported == listed


def test_a_struct_that_may_grow_has_no_padding_at_its_end(tmp_path):
    """A later field would take the padding, which an older program never set."""
    gaps = []
    for name, body in STRUCTS.items():
        if body.split()[:2] == ["size_t", "size;"]:
            last = re.findall(r"(\w+)(?:\[\w+\])*;", body)[-1]
            end = f"offsetof({name}, {last}) + sizeof((({name} *)0)->{last})"
            gaps.append((name, f"sizeof({name}) - ({end})"))
    assert len(gaps) > 20
    assert [line for line in evaluate(tmp_path, gaps) if not line.endswith(" 0")] == []
