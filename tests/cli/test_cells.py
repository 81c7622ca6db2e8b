"""`ferry cells`: its queries, their files and its outputs."""

import json
import resource
import subprocess

import meshes
import numpy as np
import pytest
from bombs import npy_header, write_sparse
from meshes import Mesh, XmlWriter, brute_force, rows_of

BLOCK = meshes.block()
BOUNDS = BLOCK.bounds()
BOXES = np.array([[-1.5, 0.25, -1, 0.5, 0, 1.125], [0.5, 2, 0.75, 1, -2, 0.5], [8, 9, 8, 9, 8, 9]])
EXPECTED = brute_force(BOUNDS, BOXES)
NAMES = ["xmin", "xmax", "ymin", "ymax", "zmin", "zmax"]


def table(separator=",", header=None, boxes=BOXES, style="{:g}"):
    rows = [[style.format(value) for value in box] for box in boxes]
    return "".join(separator.join(row) + "\n" for row in ([header] if header else []) + rows)


@pytest.fixture(autouse=True)
def inputs(ferry):
    (ferry.folder / "mesh.vtu").write_bytes(XmlWriter("raw").vtu(BLOCK))
    (ferry.folder / "boxes.csv").write_text(table())


def ask(ferry, option, queries, *more, mesh="mesh.vtu"):
    np.save(ferry.folder / "queries.npy", queries)
    return ferry("cells", mesh, option, "queries.npy", *more).stdout


def refusal(ferry, name, option="--boxes"):
    return ferry.refuses(name, "cells", "mesh.vtu", option, name, "-o", "out.csv")


def test_boxes_equal_brute_force(ferry, device):
    meshes.assert_finds_cells(ferry, "mesh.vtu", BOUNDS, device)


def test_counts_include_queries_that_find_nothing(ferry, device):
    text = ask(ferry, "--boxes", BOXES, "--count", "--device", device)
    counts = np.bincount([query for query, _ in EXPECTED], minlength=3)
    assert rows_of(text, "query,count") == list(enumerate(counts))


def test_inverted_and_nan_boxes_find_nothing(ferry):
    text = b"1,-1,-9,9,-9,9\nnan,9,-9,9,-9,9\n-inf,inf,-Inf,Infinity,-9,9\n"
    result = ferry("cells", "mesh.vtu", "--boxes", "-", input=text)
    assert rows_of(result.stdout) == [(2, cell) for cell in range(len(BOUNDS))]
    assert "1 of 3 boxes have a minimum above" in result.stderr


def test_points_are_located_and_probed(ferry, device):
    points = np.vstack([meshes.inner_points(BLOCK), [[50, 0, 0], [np.nan, 0, 0]]])
    cells, values = meshes.probe(ferry, "mesh.vtu", points, "wind speed", "--device", device)
    assert cells.tolist() == [*range(len(BOUNDS)), -1, -1]
    np.testing.assert_allclose(values[:-2], meshes.linear_field(points[:-2]), rtol=1e-8)
    assert np.isnan(values[-2:]).all()
    assert rows_of(ask(ferry, "--points", points, "--device", device)) == list(enumerate(cells))


def test_points_are_numbered_through_all_their_parts(ferry):
    inner = meshes.inner_points(BLOCK)
    expected = np.arange(2**18 + 5) % len(inner)
    cells, values = meshes.probe(ferry, "mesh.vtu", inner[expected], "heat")
    assert np.array_equal(cells, expected)
    np.testing.assert_allclose(values, meshes.linear_field(inner)[expected, :1], rtol=1e-8)


def test_the_tolerance_admits_points_just_outside(ferry):
    outside = [BLOCK.points[BLOCK.cells[0][:4]].mean(0) - [0, 0, 1e-3]]
    assert rows_of(ask(ferry, "--points", outside)) == [(0, -1)]
    assert rows_of(ask(ferry, "--points", outside, "--tolerance", 0.01)) == [(0, 0)]


def test_a_point_in_a_cell_that_cannot_be_searched_is_not_called_outside(ferry):
    mesh = Mesh(BLOCK.points, BLOCK.cells, [meshes.POLYHEDRON, *BLOCK.types[1:]])
    (ferry.folder / "mixed.vtu").write_bytes(XmlWriter().vtu(mesh))
    points = meshes.inner_points(BLOCK)[[5, 0]]
    text = ask(ferry, "--points", points, "--allow-undecided", mesh="mixed.vtu")
    assert rows_of(text) == [(0, 5), (1, -2)]
    message = ferry.fails("cells", "mixed.vtu", "--points", "queries.npy", "-o", "out.csv")
    assert "mixed.vtu: point 1 may be in" in message


@pytest.mark.parametrize("margin", [0, 0.21])
def test_segments_spheres_and_planes_find_the_bounds_that_they_touch(ferry, device, margin):
    def found(option, query):
        return rows_of(ask(ferry, option, [query], "--margin", margin, "--device", device))

    wide = BOUNDS + [-margin, margin] * 3
    along_x = [-0.93, 0.77, 0.13, 0.13, 0.37, 0.37]
    assert found("--segments", along_x[0::2] + along_x[1::2]) == brute_force(wide, [along_x])
    across_z = [-9, 9, -9, 9, 0.37, 0.37]
    assert found("--planes", [5, 5, 0.37, 0, 0, 2]) == brute_force(wide, [across_z])
    centre = np.array([0.13, 0.27, 0.39])
    distances = np.linalg.norm(centre - np.clip(centre, wide[:, 0::2], wide[:, 1::2]), axis=1)
    assert found("--spheres", [*centre, 0.617]) == [
        (0, c) for c in np.flatnonzero(distances < 0.617)
    ]


def test_every_output_format_holds_the_same_rows(ferry):
    records = [{"query": query, "cell": cell} for query, cell in EXPECTED]
    assert json.loads(ask(ferry, "--boxes", BOXES, "--json")) == records
    assert json.loads(ask(ferry, "--boxes", BOXES[2], "--json")) == []
    for name in ("out.csv", "out.JSON", "out.npy"):
        assert ask(ferry, "--boxes", BOXES, "-o", name) == ""
    assert rows_of((ferry.folder / "out.csv").read_text()) == EXPECTED
    assert json.loads((ferry.folder / "out.JSON").read_text()) == records
    assert np.load(ferry.folder / "out.npy").tolist() == [list(row) for row in EXPECTED]


def test_probed_values_lose_no_digits_in_text(ferry):
    points = np.vstack([meshes.inner_points(BLOCK)[:9], [[50, 0, 0]]])
    _, values = meshes.probe(ferry, "mesh.vtu", points, "wind speed")
    text = ask(ferry, "--points", points, "--probe", "wind speed")
    rows = np.array(rows_of(text, "query,cell,wind speed:0,wind speed:1"))
    np.testing.assert_array_equal(rows[:, 2:], values)
    records = json.loads(ask(ferry, "--points", points, "--probe", "wind speed", "--json"))
    assert [record["value"] for record in records] == [*values[:-1].tolist(), [None, None]]


def test_the_name_of_a_field_stays_text(ferry):
    mesh = Mesh(BLOCK.points, BLOCK.cells, BLOCK.types, {'=A1,"b"': BLOCK.fields["heat"]})
    (ferry.folder / "named.vtk").write_bytes(meshes.legacy_bytes(mesh))
    text = ask(ferry, "--points", [[0, 0, 0]], "--probe", '=A1,"b"', mesh="named.vtk")
    assert text.startswith('query,cell,"\'=A1,""b"""\n')


def test_an_unknown_field_gets_the_list_of_fields(ferry):
    message = ferry.fails("cells", "mesh.vtu", "--points", "-", "--probe", "Heat", input=b"0 0 0")
    assert 'choose from "heat" "wind speed"' in message


ORDER = [0, 2, 4, 1, 3, 5]
SAVED_TABLES = {
    "windows": table(header=NAMES).replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": table().replace("\n", "\r").strip(),
    "unicode text": table("\t", NAMES).encode("utf-16"),
    "decimal commas": "sep=;\n" + table(";", NAMES).replace(".", ","),
    "spaces and decimal commas": table("  ").replace(".", ","),
    "quoted decimal commas": table(style='"{:g}"').replace(".", ","),
    "titles": "Boxes for run 7\nExported 2024-01-02,,,,,\n,,,,,\n" + table(", ", list("abcdef")),
    "comments": "# one\n\n" + table().replace("\n", " # note\n\n// two\n"),
    "savetxt": "# " + table(" ", NAMES, style="{:.18e}"),
    "fortran": table(" ", style="{:20.10E}").replace("E", "D"),
    "printed array": str(BOXES),
    "tuples": "".join(f"({line}),\n" for line in table(", ").splitlines()),
    "typeset minus": table().replace("-", "\u2212"),
    "corners first": table(
        header=[f"{NAMES[i][1:]}_{NAMES[i][0]} (m)" for i in ORDER], boxes=BOXES[:, ORDER]
    ),
    "labels": ",name,X Min,X Max,Y Min,Y Max,Z Min,Z Max\n"
    + "".join(f'{i},"inlet, left",{line}\n' for i, line in enumerate(table().split())),
}


@pytest.mark.parametrize("form", SAVED_TABLES)
def test_boxes_as_people_save_them(ferry, form):
    content = SAVED_TABLES[form]
    path = ferry.folder / "ящики 箱.CSV"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    assert rows_of(ferry("cells", "mesh.vtu", "--boxes", path).stdout) == EXPECTED


def test_points_as_a_spreadsheet_saves_them(ferry):
    points = meshes.inner_points(BLOCK)[:9, ::-1]
    rows = table(";", ["Z (mm)", "Y (mm)", "X (mm)"], points).replace(".", ",")
    (ferry.folder / "points.csv").write_text(f"Probes;;\n;;\n{rows}", "utf-8-sig", newline="\r\n")
    result = ferry("cells", "mesh.vtu", "--points", "points.csv")
    assert rows_of(result.stdout) == [(cell, cell) for cell in range(9)]


@pytest.mark.parametrize("dtype", ["<f4", ">f8"])
def test_boxes_in_fortran_order(ferry, dtype):
    assert rows_of(ask(ferry, "--boxes", np.asfortranarray(BOXES, dtype))) == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,1,0,1,0,1\n\n0,1,0,1,0\n", "line 3: 5 fields where a box has 6"),
        ("7,0,1,0,1,0,1\n", "line 1: 7 fields"),
        ("0,1,O,1,0,1\n0,1,0,1,0,1\n", 'line 1, field 3: "O" is not a number'),
        ("0,1,0,1,0,1\n0,,0,1,0,1\n", 'line 2, field 2: "" is not a number'),
        ("0,1,0,1,0,1\n#N/A,1,0,1,0,1\n", '"#N/A" is not a number'),
        ("0,1,0,1,(2),(1)\n", '"(2)" is not a number'),
        ("0,1,0,1,0,1e999\n", '"1e999" is not a number'),
        ("0;1,5;0;1;0;1\n0;1.5;0;1;0;1\n", "use one decimal mark"),
        ('0,"1,234",0,1,0,1\n', "decimals or thousands"),
        ("x0,y0,z0,x1,y1,z1\n0,0,0,1,1,1\n", "another order"),
        (",".join(NAMES) + "\n0,5,1,0,1,0,1\n", "7 fields under a header of 6"),
        ("Dear reader\n", "no line holds a row"),
        ("PK\x03\x04\x14\x00\x06\x00", "not text"),
    ],
)
def test_a_bad_table_gets_one_line_with_the_place(ferry, text, cause):
    (ferry.folder / "bad.csv").write_text(text)
    assert cause in refusal(ferry, "bad.csv")


@pytest.mark.parametrize("character", '()[",# 1')
def test_a_long_run_of_one_character_is_refused_in_good_time(ferry, character):
    (ferry.folder / "bad.csv").write_text(f"0,1,0,1,0,1\n0,{character * 10**6}x\n")
    assert "line 2" in refusal(ferry, "bad.csv")


def test_a_large_file_that_is_no_table_is_refused_at_once(ferry):
    assert "line 1: this is not text" in refusal(
        ferry, write_sparse(ferry.folder / "bad.csv", b"", 500_000_000)
    )


@pytest.mark.parametrize("option", ["--boxes", "--points"])
def test_an_array_that_claims_too_much_is_refused(ferry, option):
    header = npy_header((10**12, 6 if option == "--boxes" else 3), "<f8")
    for contents, cause in [
        (header + BOXES.tobytes(), "claims more"),
        (header[:40], "ends inside"),
    ]:
        (ferry.folder / "bad.npy").write_bytes(contents)
        assert cause in refusal(ferry, "bad.npy", option)


def test_an_array_of_the_wrong_shape_is_refused(ferry):
    for shape, cause in [((6, 4), "4 numbers where a box has 6"), ((2, 3, 6), "3 axes")]:
        np.save(ferry.folder / "bad.npy", np.zeros(shape))
        assert cause in refusal(ferry, "bad.npy")


def test_no_queries_give_the_header_and_a_warning(ferry):
    result = ferry("cells", "mesh.vtu", "--boxes", "-", input=",".join(NAMES).encode())
    assert result.stdout == "query,cell\n"
    assert "no queries" in result.stderr


def test_paths_that_are_not_files_are_named(ferry):
    assert "absent.vtu: cannot open" in ferry.fails("cells", "absent.vtu", "--boxes", "boxes.csv")
    assert "folder" in ferry.fails("cells", "mesh.vtu", "--boxes", ".")


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--boxes boxes.csv --points boxes.csv",
        "--boxes boxes.csv --probe heat",
        "--boxes boxes.csv --margin 1",
        "--boxes boxes.csv --json -o out.npy",
        "--points boxes.csv --count",
        "--points boxes.csv --tolerance -1",
        "--planes boxes.csv --margin -1",
    ],
)
def test_options_that_do_not_go_together(ferry, options):
    ferry.fails("cells", "mesh.vtu", *options.split(), status=2)


@pytest.mark.parametrize("name", ["mesh.vtu", "boxes.csv"])
def test_an_input_is_never_overwritten(ferry, name):
    before = (ferry.folder / name).read_bytes()
    ferry.fails("cells", "mesh.vtu", "--boxes", "boxes.csv", "-o", name)
    assert (ferry.folder / name).read_bytes() == before


@pytest.mark.parametrize("name", ["old.csv", "old.npy"])
def test_running_out_of_room_leaves_what_was_there(ferry, name):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

    (ferry.folder / name).write_text("old")
    arguments = ["cells", "mesh.vtu", "--boxes", "boxes.csv", "-o", name]
    assert "free some space" in ferry.fails(*arguments, preexec_fn=limit_files)
    assert (ferry.folder / name).read_text() == "old"


def test_a_full_disk_and_a_closed_pipe_are_noticed(ferry):
    np.save(ferry.folder / "many.npy", np.tile([-9, 9], (2000, 3)))
    with open("/dev/full", "wb") as full:
        assert "space" in ferry.fails("cells", "mesh.vtu", "--boxes", "many.npy", stdout=full)
    with ferry.start("cells", "mesh.vtu", "--boxes", "many.npy", stderr=subprocess.DEVNULL) as run:
        run.stdout.close()
        assert run.wait() == 1
