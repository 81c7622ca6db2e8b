"""The mesh formats of `ferry cells`."""

import gzip
import itertools
import struct

import meshes
import numpy as np
import pytest
from meshes import Mesh, XmlWriter, assert_finds_cells, legacy_bytes, stl_bytes

BLOCK = meshes.block()
TRIANGLES = np.random.default_rng(3).random((20, 3, 3)).astype("f4")
HEADER = b"# vtk DataFile Version 3.0\ntitle\nASCII\n"
SAMPLES = [
    "42400-IDGH.stl",
    "QuadraticPyramid.vtu",
    "cow.vtp",
    "notch_stress_fixed.vtk",
    "polyhedron2pieces.vtu",
    "uGridEx.vtk",
]


def save(ferry, content, name="mesh"):
    (ferry.folder / name).write_bytes(content)
    return name


def assert_reads(ferry, content, mesh):
    name = save(ferry, content)
    assert_finds_cells(ferry, name, mesh.bounds())
    points = meshes.inner_points(mesh)
    cells, values = meshes.probe(ferry, name, points, "wind speed")
    assert np.array_equal(cells, np.arange(len(points)))
    np.testing.assert_allclose(values, meshes.linear_field(points), rtol=1e-8)


def refusal(ferry, content, name="mesh", options=()):
    queries = ["--points", save(ferry, b"0,0,0\n", "points.csv")]
    return ferry.refuses(name, "cells", save(ferry, content, name), *queries, "-o", "out", *options)


def loose(triangles):
    return Mesh(triangles.reshape(-1, 3), list(np.arange(3 * len(triangles)).reshape(-1, 3)))


def vtp_bytes(writer, triangles=TRIANGLES):
    mesh = loose(triangles)
    return writer.file("PolyData", [writer.piece(mesh.points, {}, {"Polys": mesh})])


def appended_points(counts, data, compressor=""):
    """A VTP file whose pieces all find their points, a byte for each coordinate, in `data`."""
    array = '<DataArray type="UInt8" NumberOfComponents="3" format="appended" offset="0"/>'
    pieces = [f'<Piece NumberOfPoints="{n}"><Points>{array}</Points></Piece>' for n in counts]
    return XmlWriter("raw", compressor, appended=data).file("PolyData", pieces)


@pytest.mark.parametrize("name", ["post.vtk", "notch_disp.vtu"])
def test_real_meshes_equal_brute_force_on_every_device(ferry, data, device, name):
    path = data / "meshes" / name
    assert_finds_cells(ferry, path, meshes.read(path).bounds(), device)


@pytest.mark.parametrize("name", SAMPLES)
def test_the_other_samples_equal_brute_force(ferry, data, name):
    path = data / "meshes" / name
    assert_finds_cells(ferry, path, meshes.read(path).bounds())


@pytest.mark.parametrize("version", ["2.0", "5.1"])
@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_legacy_files(ferry, version, binary, dtype):
    mesh = meshes.block(dtype=dtype)
    assert_reads(ferry, legacy_bytes(mesh, version, binary), mesh)


@pytest.mark.parametrize("form", ["binary", "raw", "base64"])
@pytest.mark.parametrize("compressor", ["", *meshes.COMPRESSORS])
@pytest.mark.parametrize(("header", "order"), [(32, "<"), (64, ">")])
def test_xml_encodings(ferry, form, compressor, header, order):
    assert_reads(ferry, XmlWriter(form, compressor, header, order).vtu(BLOCK), BLOCK)


def test_text_in_single_precision_is_rounded_as_vtk_rounds_it(ferry):
    mesh = meshes.block(dtype="f4")
    assert_reads(ferry, XmlWriter().vtu(mesh), mesh)


def test_pieces_are_numbered_in_turn(ferry):
    moved = Mesh(BLOCK.points + 9, BLOCK.cells, BLOCK.types)
    moved.fields = {"wind speed": meshes.linear_field(moved.points)}
    cells = BLOCK.cells + [cell + len(BLOCK.points) for cell in BLOCK.cells]
    both = Mesh(np.vstack([BLOCK.points, moved.points]), cells)
    assert_reads(ferry, XmlWriter("raw", "ZLib").vtu(BLOCK, moved), both)


def test_polygonal_cells_are_numbered_by_kind_and_then_by_piece(ferry):
    points = np.random.default_rng(4).random((2, 12, 3))
    kinds = {
        "Verts": [[0], [1, 2]],
        "Lines": [[2, 3], [3, 4, 5]],
        "Polys": [[5, 6, 7], [7, 8, 9, 10]],
        "Strips": [[8, 9, 10, 11, 0]],
    }
    writer = XmlWriter("binary")
    groups = {name: Mesh(None, kinds[name]) for name in reversed(kinds)}
    content = writer.file("PolyData", [writer.piece(part, {}, groups) for part in points])
    cells = [np.add(c, first) for kind in kinds.values() for first in (0, 12) for c in kind]
    assert_finds_cells(ferry, save(ferry, content), Mesh(points.reshape(-1, 3), cells).bounds())


def test_legacy_polygonal_cells_are_numbered_by_kind(ferry):
    points = np.random.default_rng(5).random((6, 3))
    content = HEADER + b"DATASET POLYDATA\nPOINTS 6 double\n" + meshes.as_text(points)
    content += b"\nTRIANGLE_STRIPS 1 5\n4 2 3 4 5\nPOLYGONS 1 4\n3 0 1 2\nVERTICES 1 2\n1 4\n"
    bounds = Mesh(points, [[4], [0, 1, 2], [2, 3, 4, 5]]).bounds()
    assert_finds_cells(ferry, save(ferry, content), bounds)


def test_the_counts_in_a_legacy_polyhedron_are_not_points(ferry):
    corners = [40, 41, 44, 60]
    stream = [4, *itertools.chain(*([3, *face] for face in itertools.combinations(corners, 3)))]
    content = legacy_bytes(Mesh(BLOCK.points, [stream], [meshes.POLYHEDRON]))
    assert_finds_cells(ferry, save(ferry, content), Mesh(BLOCK.points, [corners]).bounds())


@pytest.mark.parametrize("kind", ["STRUCTURED_POINTS", "RECTILINEAR_GRID", "STRUCTURED_GRID"])
@pytest.mark.parametrize("size", [(4, 3, 3), (4, 1, 3), (1, 5, 1)])
def test_structured_grids_count_x_first(ferry, kind, size):
    axes = [1 + axis + 0.5 * np.arange(count) for axis, count in enumerate(size)]
    text = f"DATASET {kind}\nDIMENSIONS {size[0]} {size[1]} {size[2]}\n".encode()
    if kind == "STRUCTURED_POINTS":
        text += b"ORIGIN 1 2 3\nSPACING 0.5 0.5 0.5\n"
    elif kind == "RECTILINEAR_GRID":
        for name, axis in zip(b"XYZ", axes, strict=True):
            text += b"%c_COORDINATES %d float\n%s\n" % (name, len(axis), meshes.as_text(axis))
    else:
        points = [point[::-1] for point in itertools.product(*axes[::-1])]
        text += b"POINTS %d float\n%s\n" % (len(points), meshes.as_text(points))
    spans = [list(itertools.pairwise(axis)) or [(axis[0], axis[0])] for axis in axes]
    bounds = np.array([x + y + z for z, y, x in itertools.product(*spans[::-1])])
    assert_finds_cells(ferry, save(ferry, HEADER + text), bounds)


@pytest.mark.parametrize("binary", [False, True])
def test_stl_drops_collapsed_triangles_as_vtk_does(ferry, binary):
    triangles = TRIANGLES.copy()
    triangles[4, 2] = triangles[4, 0]
    bounds = loose(np.delete(triangles, 4, 0)).bounds()
    assert_finds_cells(ferry, save(ferry, stl_bytes(triangles, binary)), bounds)


def test_stl_as_other_programs_write_it(ferry):
    binary = stl_bytes(TRIANGLES, True, b"a part")
    two_solids = stl_bytes(TRIANGLES[:7], False).upper() + stl_bytes(TRIANGLES[7:], False)
    for content in (binary[:80] + bytes(4) + binary[84:], binary + b"\n", two_solids):
        assert_finds_cells(ferry, save(ferry, content, "PART.STL"), loose(TRIANGLES).bounds())


@pytest.mark.parametrize("text", [legacy_bytes(BLOCK), XmlWriter().vtu(BLOCK)], ids=["vtk", "vtu"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_meshes_saved_on_windows(ferry, text, encoding):
    content = ("\r\n" + text.decode().replace("\n", " \r\n\r\n")).encode(encoding)
    assert_finds_cells(ferry, save(ferry, content, "сетка 網.VTK"), BLOCK.bounds())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_surfaces_saved_on_windows(ferry, encoding):
    for text in stl_bytes(TRIANGLES, False), vtp_bytes(XmlWriter("base64", "ZLib")):
        content = text.decode().replace("\n", "\r\n\r\n").encode(encoding)
        assert_finds_cells(ferry, save(ferry, content, "деталь 1"), loose(TRIANGLES).bounds())


def test_comments_in_meshes(ferry):
    for content, bounds in [
        (legacy_bytes(BLOCK).replace(b"\nCELLS", b"\n# a note\nCELLS"), BLOCK.bounds()),
        (XmlWriter().vtu(BLOCK).replace(b"\n</Data", b"<!-- 7 -->\n</Data"), BLOCK.bounds()),
        (
            stl_bytes(TRIANGLES, False).replace(b"endloop", b"endloop # 7"),
            loose(TRIANGLES).bounds(),
        ),
    ]:
        assert_finds_cells(ferry, save(ferry, content), bounds)


def test_a_mesh_without_cells_finds_nothing(ferry):
    save(ferry, HEADER + b"DATASET UNSTRUCTURED_GRID\nPOINTS 0 float\n")
    assert ferry("cells", "mesh", "--boxes", "-", input=b"0 1 0 1 0 1").stdout == "query,cell\n"
    assert ferry("cells", "mesh", "--points", "-", input=b"0 0 0").stdout == "query,cell\n0,-1\n"


LEGACY = legacy_bytes(BLOCK)
VTU = XmlWriter().vtu(BLOCK)
PACKED = XmlWriter("raw", "ZLib").vtu(BLOCK)
POINTS = b"POINTS 64 double\n-1.7"
FAULTS = {
    "empty": (b"", "empty"),
    "gmsh": (b"$MeshFormat\n2.2 0 8\n", "a Gmsh file; convert"),
    "gzip": (gzip.compress(LEGACY), "unpack it"),
    "prose": (b"Dear reader", "not a mesh"),
    "version": (LEGACY.replace(b"4.2", b"6.0", 1), "newer than 5.1"),
    "multiblock": (HEADER + b"DATASET MULTIBLOCK\n", "merge it"),
    "word": (LEGACY.replace(POINTS, POINTS + b"x"), 'line 6: POINTS: "-1.7x" stands where'),
    "nan": (LEGACY.replace(POINTS, POINTS[:-4] + b"nan"), "finite"),
    "few points": (LEGACY.replace(b"POINTS 64", b"POINTS 63"), "is not a keyword"),
    "many points": (LEGACY.replace(b"POINTS 64", b"POINTS 2000000000"), "cannot fit"),
    "negative count": (LEGACY.replace(b"POINTS 64", b"POINTS -1"), "where a count should"),
    "many cells": (LEGACY.replace(b"CELLS ", b"CELLS 99999999999"), "cannot fit"),
    "cell size": (LEGACY.replace(b"\n8 0 ", b"\n800 0 "), "do not add up"),
    "index": (LEGACY.replace(b"\n8 0 ", b"\n8 64 "), "cell 0 names point 64, but there are 64"),
    "no types": (LEGACY[: LEGACY.index(b"CELL_TYPES")], "0 types"),
    "corners": (legacy_bytes(Mesh(BLOCK.points, [[0, 1, 2]], [meshes.TETRA])), "cell 0"),
    "faces": (legacy_bytes(Mesh(BLOCK.points, [[2, 3, 0, 1, 2]], [42])), "faces do not add up"),
    "vast grid": (HEADER + b"DATASET STRUCTURED_POINTS DIMENSIONS 9999 9999 9999", "the limit"),
    "other xml": (b"<svg/>", "not <VTKFile>"),
    "series": (b'<VTKFile type="Collection"/>', "name the file of one step"),
    "entities": (b'<!DOCTYPE a [<!ENTITY b "c">]><VTKFile/>', "DOCTYPE"),
    "compressor": (PACKED.replace(b"ZLib", b"Zstd"), "zlib, LZ4, LZMA"),
    "header width": (PACKED.replace(b'"UInt32"', b'"UInt64"'), "header_type"),
    "byte order": (PACKED.replace(b"Little", b"Big"), "byte_order"),
    "block": (PACKED.replace(b"x\x9c", b"xx"), "block 0 is damaged"),
    "offset": (PACKED.replace(b'offset="', b'offset="99999'), "ends early"),
    "xml count": (VTU.replace(b'Points="64"', b'Points="63"'), "more than the 189 numbers"),
    "xml claim": (VTU.replace(b'Points="64"', b'Points="2000000000"'), "cannot fit"),
    "xml limit": (VTU.replace(b'Points="64"', b'Points="3000000000"'), "up to 2147483647"),
    "xml offsets": (VTU.replace(b"\n8 14 20 ", b"\n8 20 14 "), "cell 2 ends at offset 14"),
    "xml array": (VTU.replace(b'"offsets"', b'"other"'), "no array of offsets"),
    "deep xml": (b'<VTKFile type="PolyData">' + b"<a>" * 10**5, "bad XML"),
    "vtp claim": (
        vtp_bytes(XmlWriter()).replace(b'Polys="20"', b'Polys="2000000000"'),
        "cannot fit",
    ),
    "vtp size": (appended_points([10**9], struct.pack("<I", 3 * 10**9)), "ends early"),
    "vtp blocks": (appended_points([10**9], struct.pack("<3I", 10**9, 3, 0), "LZ4"), "ends early"),
    "shared data": (
        appended_points([10**5] * 5000, struct.pack("<I", 3 * 10**5) + bytes(3 * 10**5)),
        "claim more data than is appended",
    ),
    "binary claim": (
        legacy_bytes(BLOCK, binary=True).replace(b"POINTS 64", b"POINTS 2000000000"),
        "ends before its 6000000000 values",
    ),
    "two decimal marks": (LEGACY.replace(POINTS, POINTS.replace(b".", b",")), "some a point"),
    "stl commas": (stl_bytes(TRIANGLES, False).replace(b".", b",,"), "with decimal points"),
    "stl quad": (
        b"solid\nfacet\n" + b"vertex 0 0 0\n" * 4 + b"endfacet\n",
        "line 7: a facet has 4",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_mesh_gets_one_line_with_the_cause(ferry, fault):
    content, cause = FAULTS[fault]
    assert cause in refusal(ferry, content)


def test_a_header_that_claims_too_much_is_refused_before_allocating(ferry):
    stl = b"x" * 80 + struct.pack("<I", 2**32 - 1) + bytes(50)
    assert "the file holds 1" in refusal(ferry, stl, "mesh.stl")
    start = XmlWriter("raw", "ZLib", 64).vtu(Mesh(BLOCK.points, BLOCK.cells, BLOCK.types))
    start = start[: start.index(b"\n _") + 3].replace(b'Points="64"', b'Points="2000000000"')
    bomb = start + struct.pack("<4Q", 1, 48 * 10**9, 0, 8) + bytes(8)
    assert "cannot hold 48000000000" in refusal(ferry, bomb)


def test_a_field_with_endless_components_is_refused(ferry):
    content = LEGACY.replace(b"heat 1 64", b"heat 9223372036854775807 0")
    assert "components" in refusal(ferry, content, options=["--probe", "heat"])


@pytest.mark.parametrize("compressor", meshes.COMPRESSORS)
def test_a_compression_bomb_is_refused_before_it_is_unpacked(ferry, capped, compressor):
    size, count = 3 << 18, 500
    if compressor == "LZ4":
        full, rest = divmod(size - 25, 255)  # one zero, a match of the others, and five more
        block = b"\x1f\0\1\0" + b"\xff" * full + bytes([rest]) + b"\x50" + bytes(5)
    else:
        block = meshes.COMPRESSORS[compressor](bytes(size))
    data = np.array([count, size, 0] + [len(block)] * count, "<u4").tobytes() + block * count
    bomb = appended_points([count * size // 3], data, compressor)
    assert "more memory than there is" in refusal(ferry, bomb)


def test_a_grid_too_large_for_memory_is_refused_before_it_is_made(ferry, capped):
    grid = HEADER + b"DATASET STRUCTURED_POINTS DIMENSIONS 250 250 250"
    assert "more memory than there is" in refusal(ferry, grid)


@pytest.mark.parametrize(
    "content",
    [
        LEGACY,
        legacy_bytes(BLOCK, "5.1", True),
        VTU,
        PACKED,
        vtp_bytes(XmlWriter("base64", "LZMA")),
        stl_bytes(TRIANGLES, False),
        stl_bytes(TRIANGLES, True),
    ],
    ids=["text", "binary", "xml", "appended", "vtp", "stl-text", "stl-binary"],
)
def test_a_file_that_is_cut_short_is_refused(ferry, content):
    for fraction in (0.02, 0.3, 0.6, 0.93):
        refusal(ferry, content[: int(fraction * len(content))], "mesh.stl")
