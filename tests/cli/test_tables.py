"""The grammar of tables: every row is a query, or the file is refused with the line."""

import pytest
from meshes import rows_of

GRID = "# vtk DataFile Version 3.0\ncubes\nASCII\nDATASET STRUCTURED_POINTS\nDIMENSIONS 4 4 4\n"
REST = "B,1.5,.5,.5\nC,2.5,.5,.5\n"


@pytest.fixture(autouse=True)
def mesh(ferry):
    (ferry.folder / "m.vtk").write_text(GRID + "ORIGIN 0 0 0\nSPACING 1 1 1\n")


def locate(ferry, text):
    return ferry("cells", "m.vtk", "--points", "-", input=text.encode())


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("name,x,y,z\nProbe #1,.5,.5,.5\n" + REST, [0, 1, 2]),
        ('name,x,y,z\n"#2",.5,.5,.5\n' + REST, [0, 1, 2]),
        ("name,x,y,z\n#1,.5,.5,.5\n%2,.5,.5,.5\n" + REST, [0, 0, 1, 2]),
        ("name,x,y,z\n# A,.5,.5,.5\n#note\n" + REST, [1, 2]),
        ("#;x;y;z\n#1;0,5;0,5;0,5\n#2;1,5;0,5;0,5\n", [0, 1]),
        ("colour x y z\n#ff0000 1.5 .5 .5\n", [1]),
        ("x;y;z\n", []),
        ("z,y,x,2020,2021,2022,2023\n2.5,.5,.5,0,0,0,0\n", [18]),
        ("\ufeffx,y,z\n1.5,.5,.5\n" * 2, [1, 1]),
        ("x,y,z\n#.5,.5,.5\n1.5,.5,.5 # or #2\n", [1]),
        ('name,x,y,z\n"two\n# lines, ""1,2""",.5,.5,.5\n' + REST, [0, 1, 2]),
        ('name,x,y,z\n5" pipe,.5,.5,.5\n3" pipe,.5,.5,.5\n' + REST, [0, 0, 1, 2]),
        ("name,x,y,z\n1 2 3 4 5,2.5,.5,.5\n", [2]),
        ("x,y,z,note\n.5,.5,.5\n1.5,.5,.5,No. #4\n", [0, 1]),
        ("#,x,y,z\n1,.5,.5,.5\n", [0]),
        ("# x y z\n1 .5 .5 .5\n", [0]),
        ("#z,y,x\n2.5,.5,.5\n", [18]),
        ("% Model: a\n% z y x\n2.5 .5 .5\n", [18]),
        ("# Columns: z y x\n2.5 .5 .5\n", [18]),
        ('"x" "y" "z"\n"1" .5 .5 .5\n', [0]),
        ('"","x","y","z"\n"1",.5,.5,.5\n', [0]),
        ("pos_z,pos_y,pos_x\n2.5,.5,.5\n", [18]),
        ("Z_mm;Y_mm;X_mm\n2,5;0,5;0,5\n", [18]),
        ("vel_x,vel_y,vel_z,CoordZ,CoordY,CoordX\n0,0,0,2.5,.5,.5\n", [18]),
        ('"p","Points:0","Points:1","Points:2"\n9,1.5,.5,.5\n', [1]),
        ('["1,5", "0,5", "0,5"],\n["0,5", "0,5", "0,5"]\n', [1, 0]),
        ("X1,X2,X3\n1.5,.5,.5\n", [1]),
        ("```csv\nx,y,z\n1.5,.5,.5\n```\n", [1]),
        ("x,y,depth\n1.5,.5,.5\n", [1]),
        ("x,y,z\n[mm],[mm],[mm]\n1.5,.5,.5\n", [1]),
        ("| x | y | z |\n|---|---|---|\n| 1.5 | .5 | .5 |\n", [1]),
        ("x,y,z\n.5,.5,.5\nx,y,z\n1.5,.5,.5\n", [0, 1]),
        ("{{.5, .5, .5},\n {1.5, .5, .5}};\n", [0, 1]),
    ],
)
def test_every_row_is_a_query(ferry, text, cells):
    assert rows_of(locate(ferry, text).stdout) == list(enumerate(cells))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("name,x,y,z\nA,NA,NA,NA\n" + REST, 'line 2, field 2: "NA"'),
        ("name,x,y,z\nA,tbd,tbd,tbd\n" + REST, "line 2"),
        ("name,x,y,z\nA,,,\n" + REST, "line 2"),
        ("NA,NA,NA\n.5,.5,.5\n", "line 1"),
        ("?,.5,-\n.5,.5,.5\n", "line 1"),
        ("x,y,z\n.5,.5,.5\n#NULL!,.5,.5\n", 'line 3, field 1: "#NULL!"'),
        ("#BEZUG!;#BEZUG!;#BEZUG!\n0,5;0,5;0,5\n", "line 1"),
        (".5,.5,.5\n#Fehler,.5,.5\n", "line 2"),
        ("x,y,z\n#Error,#Error,#Error\n.5,.5,.5\n", "line 2"),
        ("name,x,y,z\n#1,NA,NA,NA\n" + REST, "line 2"),
        ("1.5;.5;.5\n.5,.5,.5\n.5,.5,.5\n", "line 1"),
        (".5 .5 .5\n.5 .5 #N/A\n", "line 2"),
        ('name,x,y,z\n"two\nlines",.5,.5,.5\nB,oops,.5,.5\n', "line 4"),
        ("name,x,y,z\n" + REST + "Total,4,1,1\n", "line 4: this looks like a total"),
        (".5,.5,.5\nTotal\n", "line 2"),
        ("id,x,y\n2,.5,.5\n", "no column named z"),
        ("x,y,pressure\n.5,.5,2\n", "no column named z"),
        ("x,y,z,X\n.5,.5,.5,1\n", "two columns could be x"),
        ("a,b,c,vx,vy,vz\n.5,.5,.5,1,1,1\n", "6 fields"),
    ],
)
def test_a_row_that_cannot_be_read_is_named(ferry, text, words):
    assert words in ferry.fails("cells", "m.vtk", "--points", "-", input=text.encode())


@pytest.mark.parametrize("names", ["x,y,z,width,height,depth", "cx,cy,cz,w,h,d"])
def test_boxes_of_a_corner_and_a_size_are_not_taken_for_bounds(ferry, names):
    text = f"{names}\n1,1,1,2,2,2\n".encode()
    assert "another order" in ferry.fails("cells", "m.vtk", "--boxes", "-", input=text)


def test_what_might_have_been_meant_otherwise_gets_a_warning(ferry):
    assert "line 2 has only empty fields" in locate(ferry, ".5,.5,.5\n,,\n.5,.5,.5\n,,\n").stderr
    assert "line 2 is read as a row" in locate(ferry, "name,x,y,z\n#1,.5,.5,.5\n").stderr


def test_text_is_what_its_mark_says(ferry):
    arguments = ["cells", "m.vtk", "--points", "-"]
    for encoding in ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]:
        marked = "\ufeffx,y,z\n1.5,.5,.5\n".encode(encoding)
        assert rows_of(ferry(*arguments, input=marked).stdout) == [(0, 1)]
    unmarked = "1.5,.5,.5\n".encode("utf-16-le")
    assert "UTF-16 without a byte-order mark" in ferry.fails(*arguments, input=unmarked)


def test_a_long_table_keeps_its_order_and_its_line_numbers(ferry):
    lines = [f"{row % 3}.5;{row // 3 % 3}.5;0.5" for row in range(300_000)]
    found = locate(ferry, "x;y;z\r\n" + "\r\n".join(lines)).stdout.split()[1:]
    assert found == [f"{row},{row % 9}" for row in range(300_000)]
    for spoilt, words in [
        ("1;NA;1", "line 299001, field 2"),
        ("1;1,5;1", "line 299001 has a comma"),
    ]:
        lines[299_000] = spoilt
        assert words in ferry.fails(
            "cells", "m.vtk", "--points", "-", input="\n".join(lines).encode()
        )
