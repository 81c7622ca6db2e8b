"""`ferry cells`: closest points, rays, and sampling several fields."""

import json

import numpy as np
import pytest

HEADER = "# vtk DataFile Version 3.0\ntest\nASCII\nDATASET "
# Three voxels in a row, of which the last is hidden.
ROW = HEADER + (
    "STRUCTURED_POINTS\nDIMENSIONS 4 2 2\nORIGIN 0 0 0\nSPACING 1 1 1\n"
    "CELL_DATA 3\nFIELD f 2\np 1 3 float\n7 8 9\nvtkGhostType 1 3 unsigned_char\n0 0 32\n"
    f"POINT_DATA 16\nFIELD f 2\nx 1 16 float\n{'0 1 2 3 ' * 4}\nv 2 16 float\n{'5 6 ' * 16}\n"
)
CORNERS = "POINTS 4 float\n0 0 0 1 0 0 0 1 0 0 0 1\n"
FACES = "3 0 1 2\n3 0 1 3\n3 0 2 3\n"
MESHES = {
    "row.vtk": ROW,
    "closed.vtk": f"{HEADER}POLYDATA\n{CORNERS}POLYGONS 4 16\n{FACES}3 1 2 3\n",
    "open.vtk": f"{HEADER}POLYDATA\n{CORNERS}POLYGONS 3 12\n{FACES}",
    "solid.vtk": f"{HEADER}UNSTRUCTURED_GRID\n{CORNERS}CELLS 1 18\n17 4 {FACES}3 1 2 3\n"
    "CELL_TYPES 1\n42\n",
}


@pytest.fixture
def cells(ferry):
    for name, text in MESHES.items():
        (ferry.folder / name).write_text(text)
    return lambda words, rows: ferry("cells", *words.split(), input=rows.encode()).stdout


def test_every_field_that_is_asked_for_is_sampled(cells):
    points = "0.5,0.5,0.5\n2.5,0.5,0.5\n"
    text = cells("row.vtk --points - --probe x --probe p --probe v", points)
    assert text.split() == ["query,cell,x,p,v:0,v:1", "0,0,0.5,7,5,6", "1,-1,nan,nan,nan,nan"]
    first = json.loads(cells("row.vtk --points - --probe-all --json", points))[0]
    assert {name: first["values"][name] for name in "xpv"} == {"x": 0.5, "p": 7, "v": [5, 6]}


def test_a_point_field_and_a_cell_field_of_one_name_are_both_sampled(cells, ferry):
    (ferry.folder / "both.vtk").write_text(ROW.replace("\np 1 3", "\nx 1 3"))
    point = "0.5,0.5,0.5\n"
    text = cells("both.vtk --points - --probe-all", point)
    assert text.splitlines() == ["query,cell,x (cells),x,v:0,v:1", "0,0,7,0.5,5,6"]
    (row,) = json.loads(cells("both.vtk --points - --probe-all --json", point))
    assert row["values"] == {"x (cells)": 7, "x": 0.5, "v": [5, 6]}
    assert cells("both.vtk --points - --probe x", point).split()[1:] == ["0,0,0.5"]


def test_snap_takes_a_point_to_the_mesh(cells):
    text = cells("row.vtk --points - --probe x --snap 0.25", "2.25,0.5,0.5\n2.5,0.5,0.5\n")
    assert text.split()[1:] == ["0,1,2", "1,-1,nan"]


def test_points_are_located_in_polyhedra(cells):
    assert cells("solid.vtk --points -", ".2 .2 .2\n.5 .5 .5\n").split()[1:] == ["0,0", "1,-1"]


def test_closest_points(cells, ferry, device):
    points = "0.25,0.25,-2\n0.125,0.25,0.25\n9,9,9\n"
    words = f"closed.vtk --closest - --radius 3 --signed --device {device}"
    assert cells(words, points).split() == [
        "query,cell,distance,x,y,z",
        "0,0,2,0.25,0.25,0",
        "1,2,-0.125,0,0.25,0.25",
        "2,-1,inf,nan,nan,nan",
    ]
    cells(f"{words} -o out.npy", points)
    assert np.load(ferry.folder / "out.npy")[1].tolist() == [1, 2, -0.125, 0, 0.25, 0.25]


def test_rays_are_read_by_their_columns_names(cells):
    rays = "dx;dy;dz;x;y;z\r\n0;0;2;0,25;0,25;-2\r\n0;0;0,5;0,25;0,25;-2\r\n"
    assert json.loads(cells("closed.vtk --rays - --t-max 3 --json", rays)) == [
        {"query": 0, "cell": 0, "t": 1, "point": [0.25, 0.25, 0]},
        {"query": 1, "cell": -1, "t": None, "point": [None] * 3},
    ]


@pytest.mark.usefixtures("cells")
def test_a_signed_distance_to_an_open_surface_is_refused(ferry):
    message = ferry.fails(
        "cells", "open.vtk", "--closest", "-", "--signed", "-o", "out.csv", input=b"0 0 0"
    )
    assert "open.vtk: a signed distance needs a closed surface" in message


@pytest.mark.parametrize(
    "options",
    [
        "--points q --signed",
        "--points q --probe x --probe-all",
        "--closest q --snap 1",
        "--closest q --radius -1",
        "--closest q --t-max 1",
        "--rays q --count",
    ],
)
def test_options_that_do_not_go_together(ferry, options):
    ferry.fails("cells", "row.vtk", *options.split(), status=2)
