"""Structured grids in XML, and meshes that lie in several files. check_meshes_with_vtk.py compares
such files with VTK's own readers."""

import meshes
import numpy as np
import pytest
from meshes import XmlWriter, assert_finds_cells, probe

BLOCK = meshes.block()
AXES = [np.array([0, 1, 3, 4, 8.0]), np.array([-1, 0, 2.0]), np.array([5, 6, 9.0])]
FIRST = np.array([2, -1, 0])


def points_of(axes):
    return np.stack(np.meshgrid(*axes, indexing="ij"), -1).transpose(2, 1, 0, 3).reshape(-1, 3)


def bounds_of(axes):
    low, high = points_of([axis[:-1] for axis in axes]), points_of([axis[1:] for axis in axes])
    return np.stack([low, high], -1).reshape(-1, 6)


def grid_piece(writer, kind, begin, end):
    """The points of AXES from `begin` to `end` along x."""
    axes = [AXES[0][begin : end + 1], *AXES[1:]]
    extent = f"{FIRST[0] + begin} {FIRST[0] + end} -1 1 0 2"
    field = writer.array("heat", points_of(axes) @ [1, 2, 3])
    if kind == "RectilinearGrid":
        geometry = f"<Coordinates>{''.join(writer.array('c', axis) for axis in axes)}</Coordinates>"
    else:
        geometry = f"<Points>{writer.array('Points', points_of(axes))}</Points>"
    return f'<Piece Extent="{extent}"><PointData>{field}</PointData>{geometry}</Piece>'


def listing(kind, body):
    return f'<VTKFile type="{kind}"><{kind}>\n{body}</{kind}></VTKFile>'


def pieces(kind, *names):
    return listing(kind, "".join(f'<Piece Source="{name}"/>\n' for name in names))


def blocks(*names):
    return listing("vtkMultiBlockDataSet", "".join(f'<DataSet file="{name}"/>\n' for name in names))


def refusal(ferry, name):
    return ferry.refuses(name, "cells", name, "--boxes", "-")


@pytest.mark.parametrize("kind", ["RectilinearGrid", "StructuredGrid"])
@pytest.mark.parametrize("split", ["whole", "pieces", "files"])
def test_cells_are_numbered_through_the_whole_grid(ferry, kind, split):
    ranges = [(0, 4)] if split == "whole" else [(2, 4), (0, 2)]
    writer = XmlWriter("ascii" if split == "files" else "raw", "ZLib")
    parts = [grid_piece(writer, kind, *each) for each in ranges]
    contents = writer.file(kind, parts)
    if split == "files":
        for number, part in enumerate(parts):
            (ferry.folder / f"{number}").write_bytes(writer.file(kind, [part]))
        contents = pieces("P" + kind, 0, 1).encode()
    (ferry.folder / "grid").write_bytes(contents)
    bounds = bounds_of(AXES)
    assert_finds_cells(ferry, "grid", bounds)
    centres = bounds.reshape(-1, 3, 2).mean(axis=2)
    cells, values = probe(ferry, "grid", centres, "heat")
    assert list(cells) == list(range(len(bounds)))
    np.testing.assert_allclose(values[:, 0], centres @ [1, 2, 3])


def test_pieces_that_leave_a_gap_are_refused(ferry):
    writer = XmlWriter()
    parts = [grid_piece(writer, "RectilinearGrid", *each) for each in [(0, 1), (2, 4), (2, 4)]]
    (ferry.folder / "grid").write_bytes(writer.file("RectilinearGrid", parts))
    assert "gap" in refusal(ferry, "grid")


def test_an_image_has_its_extent_origin_spacing_and_direction(ferry):
    (ferry.folder / "a.vti").write_text(
        '<VTKFile type="ImageData"><ImageData Origin="1 2 3" Spacing=".5 2 1" '
        'Direction="0 -1 0 1 0 0 0 0 1"><Piece Extent="2 4 -1 1 0 1"/></ImageData></VTKFile>'
    )
    upright = bounds_of([np.array([1, 1.5, 2]), np.array([-2, 0, 2]), np.array([0, 1])])
    turned = np.hstack([-upright[:, [3, 2]], upright[:, :2], upright[:, 4:]])
    assert_finds_cells(ferry, "a.vti", turned + np.repeat([1, 2, 3], 2))


def test_a_grid_too_large_for_memory_is_refused_at_once(ferry):
    for side in [1200, 10**9]:
        piece = f'<Piece Extent="0 {side} 0 {side} 0 {side}"/>'
        (ferry.folder / "a.vti").write_text(listing("ImageData", piece))
        assert "split it" in refusal(ferry, "a.vti")


@pytest.fixture
def halves(ferry):
    """Two meshes in a folder, and their cells' bounds."""
    (ferry.folder / "parts/в").mkdir(parents=True)
    moved = meshes.Mesh(BLOCK.points + 9, BLOCK.cells, BLOCK.types, {})
    (ferry.folder / "parts/в/a.vtu").write_bytes(XmlWriter("raw").vtu(BLOCK))
    (ferry.folder / "parts/b.vtu").write_bytes(XmlWriter().vtu(moved))
    return BLOCK.bounds(), moved.bounds()


def test_the_pieces_of_a_pvtu_follow_one_another(ferry, halves):
    (ferry.folder / "parts/all.pvtu").write_text(pieces("PUnstructuredGrid", "в\\a.vtu", "b.vtu"))
    assert_finds_cells(ferry, "parts/all.pvtu", np.vstack(halves))
    message = ferry.fails("cells", "parts/all.pvtu", "--boxes", "boxes.npy", "-o", "parts/b.vtu")
    assert "overwrite the input" in message


def test_blocks_go_by_their_indices_and_may_nest(ferry, halves):
    (ferry.folder / "parts/inner.vtm").write_text(blocks("b.vtu"))
    body = (
        '<Block index="1"><DataSet index="0"/><DataSet index="1" file="parts/в/a.vtu"/></Block>'
        '<DataSet index="0" file="parts/inner.vtm"/>'
    )
    (ferry.folder / "all.vtm").write_text(listing("vtkMultiBlockDataSet", body))
    assert_finds_cells(ferry, "all.vtm", np.vstack(halves[::-1]))
    inside = meshes.inner_points(BLOCK)[:1]
    values = probe(ferry, "all.vtm", np.vstack([inside, inside + 9]), "heat")[1]
    assert list(np.isnan(values[:, 0])) == [False, True]


def test_files_that_name_files_have_limits(ferry, halves):
    def write(name, text):
        (ferry.folder / name).write_text(text)
        return name

    assert "line 3: absent.vtu: No such file" in refusal(
        ferry, write("a.vtm", blocks("parts/b.vtu", "absent.vtu"))
    )
    assert "parts is not a regular file" in refusal(ferry, write("a.vtm", blocks("parts")))
    assert "names no files" in refusal(ferry, write("a.vtm", blocks()))
    write("b.vtm", blocks("./a.vtm"))
    assert "a part of itself" in refusal(ferry, write("a.vtm", blocks("b.vtm")))
    nested = listing("vtkMultiBlockDataSet", "<Block>" * 17 + "</Block>" * 17)
    assert "nested more than 16" in refusal(ferry, write("a.vtm", nested))
    assert "more than 65536" in refusal(ferry, write("a.vtm", blocks(*["b.vtm"] * 65537)))
    write("0.vtm", blocks())
    for depth in range(1, 18):
        write(f"{depth}.vtm", blocks(f"{depth - 1}.vtm"))
    assert "more than 16 deep" in refusal(ferry, "17.vtm")
    write("1.vtm", blocks(*["0.vtm"] * 300))
    message = ferry.fails("cells", write("2.vtm", blocks(*["1.vtm"] * 300)), "--boxes", "-")
    assert "more than 65536 files in all" in message


def test_text_meshes_may_have_decimal_commas(ferry):
    for contents in [meshes.legacy_bytes(BLOCK), XmlWriter().vtu(BLOCK)]:
        head, mark, body = contents.partition(b"POINTS" if contents[:1] == b"#" else b"<Piece")
        (ferry.folder / "mesh").write_bytes(head + mark + body.replace(b".", b","))
        assert_finds_cells(ferry, "mesh", BLOCK.bounds())
    solid = "solid\nfacet\nvertex 0 0 0\nvertex {} 0 0\nvertex 0 {} 0\nendfacet\nendsolid\n"
    (ferry.folder / "mesh").write_text(solid.format("1,5", "2,250"))
    assert_finds_cells(ferry, "mesh", np.array([[0, 1.5, 0, 2.25, 0, 0]]))
    for numbers, words in [(("1,500", "2"), "thousands"), (("1,5", "2.5"), "some a point")]:
        (ferry.folder / "mesh").write_text(solid.format(*numbers))
        assert words in refusal(ferry, "mesh")


def test_a_grid_that_lacks_its_first_piece_is_not_numbered_from_the_second(ferry):
    (ferry.folder / "b.vti").write_text(
        '<VTKFile type="ImageData"><ImageData><Piece Extent="1 3 0 1 0 1"/></ImageData></VTKFile>'
    )
    (ferry.folder / "a.pvti").write_text(
        '<VTKFile type="PImageData"><PImageData WholeExtent="0 3 0 1 0 1">'
        '<Piece Source="b.vti"/></PImageData></VTKFile>'
    )
    assert "do not fill WholeExtent" in ferry.fails("cells", "a.pvti", "--points", "-")


@pytest.mark.parametrize(
    "start", [b"<!-- Gr\xf6\xdfe -->", b'<?xml version="1.0" encoding="windows-1252"?>']
)
def test_xml_in_another_encoding_is_told_so(ferry, start):
    (ferry.folder / "a.vtm").write_bytes(start + b'<VTKFile type="vtkMultiBlockDataSet"/>')
    assert "save it as UTF-8" in ferry.fails("cells", "a.vtm", "--points", "-")
