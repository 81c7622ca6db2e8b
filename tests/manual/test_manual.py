"""The manual's C and its ferry commands run, and its links lead somewhere. The bindings and
plug-ins run their own pages."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FERRY_BUILD", ROOT / "build"))
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)
    return [text for language, text in found if language in languages]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-").lower() for h in headings]


# For each page: what its blocks take for granted, and what must be true after them.
TETRAHEDRON = """
    double xyz[] = {0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1}, sides[] = {0, 1, 0, 1, 0, 1};
    int32_t corners[] = {0, 1, 2, 3};
    int64_t point_count = 4, cell_count = 1, count = 1;"""
CONTEXTS = {
    "tiles": (
        """static uint8_t pixels[20000][32][32][3], patch[10][10][3] = {{{9}}};
        static uint32_t scores[20000][23][23];
        pixels[77][5][6][0] = 9;""",
        "best->image == 77 && best->y == 5 && best->x == 6 && scores[0][0][0] == 9",
    ),
    "channelizer": (
        """static int16_t iq[640][2] = {{9999}};
        static float y[10][64][2];
        int64_t count = 640, tag = 0, used = 0;
        double timeout = 1;
        #define read_receiver(data, bytes) (memset(data, 0, bytes), 128)
        #define use(data, first, frames) (used = frames, ferry_channelizer_finish(channelizer))""",
        "frames == 10 && y[9][0][0] != 0 && used == 2",
    ),
    "tuner": (
        """static int16_t iq[2000][2];
        static float y[200][2];
        int64_t count = 2000, used = 0;
        #define use(channel, data, count) (used += count)""",
        "used == 3 + 25",
    ),
    "cells": (TETRAHEDRON, "ids.shape[0] == 1"),
    "cells-solving": (
        TETRAHEDRON
        + """double weights[8], distances[1], samples[1], at_points[4] = {7};
        int64_t cells[1] = {-1};
        int32_t corner_ids[8];
        ferry_array points = {.data = xyz, .type = FERRY_FLOAT64, .rank = 2, .shape = {1, 3}};
        ferry_array origins = points, directions = points;
        directions.data = (double[]){1, 1, 1};
        ferry_mesh mesh = FERRY_INIT(ferry_mesh, points, {corners, .type = FERRY_INT32, 2, {1, 4}},
                                     .cell_type = FERRY_CELL_TETRA);
        mesh.points.shape[0] = 4;
        ferry_locator *locator;
        ferry_locator_create(device, &mesh, NULL, &locator);""",
        "cells[0] == 0 && weights[0] == 1 && distances[0] == 0 && samples[0] == 7",
    ),
    "openmp": (
        TETRAHEDRON
        + """double *boxes = sides, volumes[] = {7}, sums[1];
        ferry_array bounds = {.data = sides, .type = FERRY_FLOAT64, .rank = 2, .shape = {1, 6}};
        ferry_locator *locator;
        ferry_locator_create_from_bounds(device, &bounds, NULL, &locator);""",
        "sums[0] == 7",
    ),
    "runtime": (
        """uint8_t pixels[12] = {0};
        int64_t n = 1, h = 2, w = 2, bytes = 12;
        void *device_pointer = pixels, *their_stream = NULL;
        ferry_buffer *buffer;
        ferry_queue *theirs;""",
        "resident.shape[3] == 3 && ferry_buffer_bytes(buffer) == 12 && theirs",
    ),
}


def run_c(folder, body, outcome, functions=""):
    source = f"""#include <ferry/ferry.h>
        #include <ferry/cells_openmp.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        ferry_device *device;
        {functions}
        int main(void) {{ {body}\nreturn !({outcome}); {"}" * (1 + body.count("/*open*/"))}"""
    link = [f"-L{BUILD}", "-lferry", f"-Wl,-rpath,{BUILD}"]
    command = ["cc", "-Werror", f"-I{ROOT}/include", "-xc", "-", "-o", folder / "program", *link]
    subprocess.run(command, input=source, text=True, check=True)
    subprocess.run([folder / "program"], check=True, timeout=180)


@pytest.mark.parametrize("page", CONTEXTS)
def test_the_c_runs(page, tmp_path):
    before, outcome = CONTEXTS[page]
    code = list(blocks(f"docs/{page}.md", "c"))
    functions = [block for block in code if "#pragma omp declare target" in block]
    scopes = "".join(f"\n{{ /*open*/\n{block}" for block in code if block not in functions)
    run_c(tmp_path, before + scopes, outcome, "".join(functions))


def test_the_kernel_runs(tmp_path):
    kernel = "".join(blocks("docs/kernels.md", "c"))
    body = f"""ferry_source source = {{"page", "{kernel.replace(chr(10), " ")}"}};
        ferry_program *program;
        ferry_queue *queue;
        ferry_array up, down, x = {{(float[64]){{5}}, .type = FERRY_FLOAT32, 1, {{64}}}};
        ferry_device_create("opencl", NULL, &device);
        ferry_program_create(
            device, &FERRY_INIT(ferry_program_options, &source, 1, "FERRY_DIALECT=2"), &program);
        ferry_queue_create(device, &queue);
        ferry_array_upload(device, &x, &up);
        ferry_array_upload(device, &x, &down);
        ferry_argument both[] = {{FERRY_BUFFER(up.buffer), FERRY_BUFFER(down.buffer)}};
        ferry_program_launch(program, queue,
                             &FERRY_INIT(ferry_launch, "reverse", {{1}}, {{64}}, both, 2));
        ferry_queue_finish(queue);
        ferry_array_copy(&down, &x);"""
    run_c(tmp_path, body, "((float *)x.data)[63] == 5")


MESH = """# vtk DataFile Version 3.0
one tetrahedron
ASCII
DATASET UNSTRUCTURED_GRID
POINTS 4 float
0 0 0 1 0 0 0 1 0 0 0 1
CELLS 1 5
4 0 1 2 3
CELL_TYPES 1
10
POINT_DATA 4
SCALARS Pressure float
LOOKUP_TABLE default
1 2 3 4
"""


@pytest.fixture
def shell(tmp_path):
    """Runs a line among small files that have the names which the manual uses."""
    rng = np.random.default_rng(1)
    photo = rng.integers(0, 256, (140, 200, 3), np.uint8)
    (tmp_path / "photos").mkdir()
    for name in "chelsea.png", "tray.png", "photos/one.png":
        Image.fromarray(photo).save(tmp_path / name)
    for name in "eye.png", "logo.png", "part.png", "patch.png":
        Image.fromarray(photo[100:120, 150:170]).save(tmp_path / name)
    Image.fromarray(photo).save(tmp_path / "before.png")
    Image.fromarray(np.roll(photo, 2, axis=1)).save(tmp_path / "after.png")
    windows = np.stack([photo[:32, :32], photo[32:64, :32]])
    np.save(tmp_path / "windows.npy", windows)
    np.save(tmp_path / "templates.npy", windows[:, 8:24, 8:24])
    for name in "capture.ci16", "pass.sigmf-data":
        rng.integers(-999, 999, 40_000, np.int16).tofile(tmp_path / name)
    metadata = '{"global": {"core:datatype": "ci16_le", "core:sample_rate": 1e6}, "captures": []}'
    texts = {"pass.sigmf-meta": metadata, "boxes.csv": "0,1,0,1,0,1\n", "probes.csv": "0,0,0\n"}
    for name, text in {**texts, "post.vtk": MESH, "mesh.vtk": MESH}.items():
        (tmp_path / name).write_text(text)
    np.save(tmp_path / "boxes.npy", np.ones((1, 6)))
    shutil.copy(ROOT / "examples" / "h100.profile", tmp_path)
    (tmp_path / "build").symlink_to(BUILD)

    def run(line):
        others = "rtl_sdr() { cat capture.ci16; }; decoder() { wc -c; }"
        command = ["bash", "-o", "pipefail", "-c", f"{others}; PATH=build:$PATH; {line}"]
        # Plans are of the processor alone, so that they are quick.
        device = {} if "--profile" in line else {"FERRY_DEVICE": "cpu"}
        return subprocess.check_output(command, cwd=tmp_path, text=True, env=os.environ | device)

    return run


# The tutorials need the Python package, and are among its tests.
WITH_COMMANDS = [p for p in PAGES if blocks(p, "sh", "console") and p.stem != "tutorials"]


@pytest.mark.parametrize("page", WITH_COMMANDS, ids=lambda page: page.name)
def test_commands_run_and_print_what_is_shown(page, shell):
    for block in blocks(page, "sh"):
        for line in re.findall(r"^(?:build/|.*\| )?ferry .*", block, re.M):
            shell(line)
    for block in blocks(page, "console"):
        for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
            printed = shell(line)
            is_measured = line.startswith("ferry plan") and "--profile" not in line
            assert printed == shown or not shown or is_measured
