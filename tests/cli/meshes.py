"""Small mesh writers and readers, and brute force, for testing `ferry cells` without VTK."""

import base64
import itertools
import lzma
import re
import struct
import zlib
from dataclasses import dataclass, field
from xml.etree import ElementTree

import numpy as np

TRIANGLE, QUAD, TETRA, HEXAHEDRON, WEDGE, PYRAMID, POLYHEDRON = 5, 9, 10, 12, 13, 14, 42
LEGACY_TYPES = {"f4": "float", "f8": "double", "i4": "int", "i8": "vtktypeint64"}


@dataclass
class Mesh:
    points: np.ndarray
    cells: list
    types: list = field(default_factory=list)
    fields: dict = field(default_factory=dict)

    def bounds(self):
        corners = [self.points[cell].astype(float) for cell in self.cells]
        return np.array([np.column_stack([c.min(0), c.max(0)]).ravel() for c in corners])

    def ends(self):
        return np.cumsum([len(cell) for cell in self.cells])


def linear_field(points):
    """Every linear cell interpolates this exactly."""
    return points @ np.array([[1.0, 0.5], [-2.0, 0.25], [3.0, 1.0]]) + 7


def block(size=3, dtype="f8"):
    """A sheared block of hexahedra, wedges, pyramids and tetrahedra that fill it without gaps."""
    grid = np.array(list(itertools.product(range(size + 1), repeat=3)), float)
    shear = np.array([[1.1, 0.2, 0], [0, 0.9, 0.1], [0.3, 0, 1.3]])
    points = (grid @ shear - 1.7).astype(dtype)
    splits = [
        (HEXAHEDRON, [range(8)]),
        (WEDGE, [(0, 1, 3, 4, 5, 7), (1, 2, 3, 5, 6, 7)]),
        (PYRAMID, [(0, 1, 2, 3, 6), (0, 4, 5, 1, 6), (0, 3, 7, 4, 6)]),
        (TETRA, [(0, a, b, 6) for a, b in itertools.pairwise((1, 2, 3, 7, 4, 5, 1))]),
    ]
    steps = [(x, y, z) for z in (0, 1) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))]
    mesh = Mesh(points, [])
    for number, origin in enumerate(itertools.product(range(size), repeat=3)):
        cube = np.ravel_multi_index((np.array(origin) + steps).T, [size + 1] * 3)
        cell_type, parts = splits[number % len(splits)]
        mesh.cells += [cube[list(part)] for part in parts]
        mesh.types += [cell_type] * len(parts)
    values = linear_field(points.astype(float))
    mesh.fields = {"heat": values[:, :1], "wind speed": values}
    return mesh


def boxes_around(bounds, count=40, seed=1):
    """Boxes that exactly touch a cell's corner, and ones that stop one step short of it."""
    random = np.random.default_rng(seed)
    chosen = bounds[random.integers(len(bounds), size=count)]
    reach = (chosen[:, 1::2] - chosen[:, 0::2]).max(1, keepdims=True) * random.random((count, 3))
    touching = np.stack([chosen[:, 1::2], chosen[:, 1::2] + reach], 2).reshape(count, 6)
    short = touching.copy()
    short[:, 0] = np.nextafter(short[:, 0], np.inf)
    short[:, 1] = np.maximum(short[:, 0], short[:, 1])
    return np.vstack([touching, short, [[-np.inf, np.inf] * 3]])


def brute_force(bounds, boxes):
    """The rows that `ferry cells` must print."""
    rows = []
    for query, box in enumerate(boxes):
        overlap = (bounds[:, 0::2] <= box[1::2]) & (box[0::2] <= bounds[:, 1::2])
        rows += [(query, cell) for cell in np.flatnonzero(overlap.all(1))]
    return rows


def rows_of(text, header="query,cell"):
    lines = text.splitlines()
    assert lines[0] == header
    return [tuple(map(float, line.split(","))) for line in lines[1:]]


def assert_finds_cells(ferry, path, bounds, device="cpu"):
    boxes = boxes_around(bounds)
    np.save(ferry.folder / "boxes.npy", boxes)
    result = ferry("cells", path, "--boxes", "boxes.npy", "--device", device)
    assert rows_of(result.stdout) == brute_force(bounds, boxes)


def probe(ferry, path, points, name, *options):
    """The cell and the field's value at each point."""
    np.save(ferry.folder / "points.npy", points)
    ferry("cells", path, "--points", "points.npy", "--probe", name, "-o", "probed.npy", *options)
    rows = np.load(ferry.folder / "probed.npy")
    assert np.array_equal(rows[:, 0], np.arange(len(points)))
    return rows[:, 1].astype(int), rows[:, 2:]


def inner_points(mesh, seed=2):
    """One point well inside each cell, which must be convex."""
    random = np.random.default_rng(seed)
    weights = [random.random(len(cell)) + 0.2 for cell in mesh.cells]
    return np.array(
        [w @ mesh.points[c] / w.sum() for w, c in zip(weights, mesh.cells, strict=True)]
    )


# Writers.


def as_text(values):
    """With the fewest digits that their own type needs, as programs write them."""
    return " ".join(map(str, np.ravel(values))).encode()


def legacy_bytes(mesh, version="4.2", binary=False):
    def section(heading, values, dtype):
        values = np.asarray(values, dtype)
        data = values.astype(">" + dtype).tobytes() if binary else as_text(values)
        return heading.format(LEGACY_TYPES[dtype]).encode() + b"\n" + data + b"\n"

    count, cells = len(mesh.points), len(mesh.cells)
    parts = [
        f"# vtk DataFile Version {version}\nA test\n{'BINARY' if binary else 'ASCII'}\n".encode(),
        b"DATASET UNSTRUCTURED_GRID\n",
        section(f"POINTS {count} {{}}", mesh.points, mesh.points.dtype.str[1:]),
    ]
    if version == "5.1":
        ends = mesh.ends()
        parts += [
            section(f"CELLS {cells + 1} {ends[-1]}\nOFFSETS {{}}", [0, *ends], "i8"),
            section("CONNECTIVITY {}", np.concatenate(mesh.cells), "i8"),
        ]
    else:
        entries = np.concatenate([[len(cell), *cell] for cell in mesh.cells])
        parts.append(section(f"CELLS {cells} {len(entries)}", entries, "i4"))
    parts += [
        section(f"CELL_TYPES {cells}", mesh.types, "i4"),
        section(f"CELL_DATA {cells}\nSCALARS heat {{}}\nLOOKUP_TABLE default", mesh.types, "f4"),
        f"POINT_DATA {count}\nFIELD FieldData {len(mesh.fields)}\n".encode(),
    ]
    for name, values in mesh.fields.items():
        heading = f"{name.replace(' ', '%20')} {values.shape[1]} {count} {{}}"
        parts.append(section(heading, values, "f8"))
    return b"".join(parts)


def lz4_of_literals(data):
    if len(data) < 15:
        return bytes([len(data) << 4]) + data
    full, rest = divmod(len(data) - 15, 255)
    return b"\xf0" + b"\xff" * full + bytes([rest]) + data


COMPRESSORS = {
    "ZLib": zlib.compress,
    "LZ4": lz4_of_literals,
    "LZMA": lambda data: lzma.compress(data, preset=0),
}


@dataclass
class XmlWriter:
    """`form` is ascii, binary (inline base64), raw or base64 (both appended)."""

    form: str = "ascii"
    compressor: str = ""
    header: int = 32
    order: str = "<"
    block_bytes: int = 256
    appended: bytes = b""

    def encode(self, values):
        data = values.astype(values.dtype.newbyteorder(self.order)).tobytes()
        size_type = f"{self.order}u{self.header // 8}"
        if not self.compressor:
            runs = [np.array([len(data)], size_type).tobytes() + data]
        else:
            size, pack = self.block_bytes, COMPRESSORS[self.compressor]
            blocks = [pack(data[at : at + size]) for at in range(0, len(data), size)]
            sizes = [len(blocks), size, len(data) % size, *map(len, blocks)]
            runs = [np.array(sizes, size_type).tobytes(), b"".join(blocks)]
        return b"".join(runs if self.form == "raw" else map(base64.b64encode, runs))

    def array(self, name, values):
        values = np.asarray(values)
        kind = {"f": "Float", "i": "Int", "u": "UInt"}[values.dtype.kind]
        start = f'<DataArray type="{kind}{8 * values.itemsize}" Name="{name}" '
        start += f'NumberOfComponents="{values.shape[1] if values.ndim > 1 else 1}"'
        if self.form in ("ascii", "binary"):
            data = as_text(values) if self.form == "ascii" else self.encode(values)
            return f'{start} format="{self.form}">\n{data.decode()}\n</DataArray>\n'
        offset = len(self.appended)
        self.appended += self.encode(values)
        return f'{start} format="appended" offset="{offset}"/>\n'

    def cells(self, mesh):
        connectivity = self.array("connectivity", np.concatenate(mesh.cells))
        return connectivity + self.array("offsets", mesh.ends().astype("i4"))

    def piece(self, points, fields, groups):
        """`groups` maps Cells, Verts, Lines, Polys or Strips to a mesh that has their cells."""
        counts = "".join(f' NumberOf{name}="{len(mesh.cells)}"' for name, mesh in groups.items())
        text = f'<Piece NumberOfPoints="{len(points)}"{counts}>\n<PointData>\n'
        text += "".join(self.array(name, values) for name, values in fields.items())
        text += f"</PointData>\n<Points>\n{self.array('Points', points)}</Points>\n"
        for name, mesh in groups.items():
            types = self.array("types", np.array(mesh.types, "u1")) if name == "Cells" else ""
            text += f"<{name}>\n{self.cells(mesh)}{types}</{name}>\n"
        return text + "</Piece>\n"

    def file(self, kind, pieces):
        order = "LittleEndian" if self.order == "<" else "BigEndian"
        compressor = self.compressor and f' compressor="vtk{self.compressor}DataCompressor"'
        text = (
            f'<?xml version="1.0"?>\n<VTKFile type="{kind}" version="1.0" byte_order="{order}" '
            f'header_type="UInt{self.header}"{compressor}>\n<{kind}>\n{"".join(pieces)}</{kind}>\n'
        ).encode()
        if self.appended:
            text += f'<AppendedData encoding="{self.form}">\n _'.encode()
            text += self.appended + b"\n</AppendedData>\n"
        return text + b"</VTKFile>\n"

    def vtu(self, *meshes):
        pieces = [self.piece(mesh.points, mesh.fields, {"Cells": mesh}) for mesh in meshes]
        return self.file("UnstructuredGrid", pieces)


def stl_bytes(triangles, binary, title=b"solid test"):
    if binary:
        facets = [bytes(12) + t.astype("<f4").tobytes() + bytes(2) for t in triangles]
        return title.ljust(80) + struct.pack("<I", len(triangles)) + b"".join(facets)
    lines = [title]
    for triangle in triangles:
        vertices = [b"  vertex " + as_text(corner) for corner in triangle]
        lines += [b"facet normal 0 0 0", b" outer loop", *vertices, b" endloop", b"endfacet"]
    return b"\n".join([*lines, b"endsolid test\n"])


# Readers, each just enough for the sample files.


def read_legacy(content):
    def array(keyword, count, dtype):
        heading = re.search(keyword + rb" .*\n", content)
        if b"\nBINARY" in content[:300]:
            return np.frombuffer(content, ">" + dtype, count, heading.end())
        return np.array(content[heading.end() :].split()[:count]).astype(dtype)

    count, real = re.search(rb"POINTS (\d+) (\w+)", content).groups()
    points = array(b"POINTS", 3 * int(count), "f4" if real == b"float" else "f8").reshape(-1, 3)
    count, size = map(int, re.search(rb"CELLS (\d+) (\d+)", content).groups())
    if b"OFFSETS" in content:
        offsets = array(b"OFFSETS", count, "i8")
        return Mesh(points, np.split(array(b"CONNECTIVITY", size, "i8"), offsets[1:-1]))
    entries = iter(array(b"CELLS", size, "i4").tolist())
    return Mesh(points, [list(itertools.islice(entries, corners)) for corners in entries])


def read_xml(content):
    elements, _, appended = content.partition(b"<AppendedData")
    root = ElementTree.fromstring(elements + (b"</VTKFile>" if appended else b""))
    encoding, _, appended = appended.partition(b"_")
    size_type = np.dtype(root.get("header_type", "UInt32").lower())

    def array(element):
        dtype = element.get("type").lower()
        if element.get("format") == "ascii":
            return np.array(element.text.split(), dtype)
        offset = element.get("offset")
        data = appended[int(offset) :] if offset else element.text.strip().encode()
        if b"raw" in encoding:
            size = int(np.frombuffer(data, size_type, 1)[0])
            return np.frombuffer(data[size_type.itemsize :][:size], dtype)
        blocks = int(np.frombuffer(base64.b64decode(data[:12]), size_type, 1)[0])
        header_digits = -(-(3 + blocks) * size_type.itemsize // 3) * 4
        sizes = np.frombuffer(base64.b64decode(data[:header_digits]), size_type)[3:].tolist()
        packed = base64.b64decode(data[header_digits:][: -(-sum(sizes) // 3) * 4])
        starts = itertools.accumulate([0, *sizes[:-1]])
        return np.frombuffer(b"".join(zlib.decompress(packed[at:]) for at in starts), dtype)

    mesh = Mesh(np.zeros((0, 3)), [])
    for piece in root.iter("Piece"):
        group = "Cells" if piece.get("NumberOfCells") else "Polys"
        named = {element.get("Name"): element for element in piece.find(group)}
        connectivity = array(named["connectivity"]) + len(mesh.points)
        mesh.cells += np.split(connectivity, array(named["offsets"])[:-1])
        mesh.points = np.vstack([mesh.points, array(piece.find("Points")[0]).reshape(-1, 3)])
    return mesh


def read_stl(content):
    facet = [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")]
    triangles = np.frombuffer(content, facet, offset=84)["corners"]
    triangles = triangles[(triangles != np.roll(triangles, 1, 1)).any(2).all(1)]
    return Mesh(triangles.reshape(-1, 3), list(np.arange(3 * len(triangles)).reshape(-1, 3)))


def read(path):
    reader = {".vtk": read_legacy, ".stl": read_stl}.get(path.suffix, read_xml)
    return reader(path.read_bytes())
