"""seeds.py FOLDER: writes each target's seeds to FOLDER/TARGET. It imports from tests/cli."""

import io
import itertools
import struct
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import iq  # type: ignore[import-not-found]
import meshes  # type: ignore[import-not-found]
import numpy as np

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
Seeds = Iterator[bytes]


def as_npy(array: np.ndarray, version: tuple[int, int] = (1, 0)) -> bytes:
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def as_saved(*texts: str) -> Seeds:
    for text in texts:
        yield text.encode()
        yield text.replace("\n", "\r\n").encode("utf-8-sig")
    yield texts[0].encode("utf-16")


def npy() -> Seeds:
    values = np.arange(24).reshape(2, 4, 3)
    for dtype in ["u1", ">u2", "i4", ">i8", "f2", "f4", ">f8", "c8", "c16", "?", "longdouble"]:
        yield as_npy(values.astype(dtype))
    yield as_npy(np.asfortranarray(values.reshape(2, 2, 2, 3)), (2, 0))
    yield as_npy(values.reshape(2, 2, 6), (3, 0))
    yield as_npy(np.zeros((0, 6)))
    yield as_npy(np.zeros(2, [("x", "f4")]))


def csv() -> Seeds:
    yield from as_saved(
        "xmin,xmax,ymin,ymax,zmin,zmax\n0,1.5,-2e3,inf,nan,1D+03\n\n1,2,3,4,5,6 # note\n",
        'A title\n"id";"Z (mm)";y;x\na;1,5;\u22122;3,250\nb;#N/A;1;2;;\n',
        "# min_x max_x min_y max_y min_z max_z\n0 1\t2 3  4 5\n% note\n",
        'name,pos_z,pos_y,pos_x\n,mm,mm,mm\n"two\nlines",1,2,3\n#2,4,5,6\n',
        "[(1, 2, 3),\n (4, 5, 6)]\n",
        "x0|y0|z0|x1|y1|z1\n1|2|3|4|5|\u00a06\n",
    )
    yield as_npy(np.ones((2, 6)))
    yield as_npy(np.ones(3, "f4"))


def channel_list() -> Seeds:
    yield b"# voice\n+30k:12.5k:25k\n-70001.5:5k\n"
    yield b'Name;Bandwidth (kHz);Offset (MHz);Rate\n"A ""1""";12,5;0,03;25000\nB;5;-0,07;\n'
    yield b"30k,12500\n"
    yield b"freq_mhz bw rate\nMHz kHz kS/s\n0.03 12.5 25\n"


def taps() -> Seeds:
    yield from as_saved(
        "\n".join(map(str, iq.TAPS[:5])),
        "restype,fir\nfs,48000\ntaps,0.25,0.5,0.25\n",
        "[0.25 0.5\n 0.25 1e-3]\n",
        "Taps\n0,25\n1,500\n",
        "/* h */ const float h[3] = {\n0.25f, // a\n0.5f, 1};\n",
        "h = np.array([np.float64(0.25), ...\n 0.5], dtype=float)\n",
        "h =\n 1.0e-03 *\n Columns 1 through 2\n 1 2\n Column 3\n 3\n",
    )
    yield as_npy(iq.TAPS[:5])
    yield as_npy(np.ones((1, 4)))


def sigmf() -> Seeds:
    captures = [
        {"sample_start": 10, "frequency": 1e8, "header_bytes": 8, "datetime": "2024-05-01T12:00Z"},
        {"sample_start": 90, "global_index": 500},
    ]
    with tempfile.TemporaryDirectory() as folder:
        stem = Path(folder) / "seed"
        for fields in [
            {"sample_rate": 2.4e6, "captures": captures, "offset": 10, "trailing_bytes": 4},
            {"datatype": "cf32_be", "extensions": [{"name": "antenna", "optional": False}]},
            {"datatype": "ri16_le", "num_channels": 2, "sample_rate": None},
        ]:
            iq.write_sigmf(stem, b"", **fields)
            yield stem.with_suffix(".sigmf-meta").read_bytes()


def wav() -> Seeds:
    def chunk(name: bytes, body: bytes) -> bytes:
        return name + struct.pack("<I", len(body)) + body

    samples = iq.stored("<i2", 12).tobytes()
    others = [chunk(name, bytes(36)) for name in [b"auxi", b"JUNK", b"cue ", b"smpl", b"cart"]]
    others += [chunk(b"LIST", kind + chunk(b"ISFT", b"seed")) for kind in [b"INFO", b"adtl"]]
    for form, other in itertools.product([b"RIFF", b"RF64"], others):
        yield iq.wav(samples, form=form, before=other, after=other)
    yield iq.wav(samples, 32, tag=3, form=b"RIFX", claimed=0)
    yield iq.wav(
        samples[:7], 8, channels=1, after=b"\0" + 3 * (others[1] + chunk(b"data", samples))
    )


def archive() -> Seeds:
    for metadata, kind in zip(sigmf(), ["tar", "tar.gz", "zip"], strict=True):
        yield iq.packed({"a/a.sigmf-data": bytes(800), "a/a.sigmf-meta": metadata}, kind)


def recording_name() -> Seeds:
    yield b"SDRSharp_20240408_183005Z_7100000Hz_IQ.wav"
    yield b"gqrx_20240408_183005_7100000_2000000_fc.raw"
    yield b"g001_433.92M_250k.cu8"


def tetrahedra() -> meshes.Mesh:
    points = np.vstack([np.eye(3), np.zeros(3), np.ones(3)]).astype("f4")
    cells = [[0, 1, 2, 3], [0, 1, 2, 4]]
    return meshes.Mesh(points, cells, [meshes.TETRA] * 2, {"heat": points[:, :1]})


POINTS = "POINTS 4 float\n0 0 0 1 0 0 0 1 0 0 0 1\n"
DATA_SETS = [
    f"POLYDATA\n{POINTS}VERTICES 1 2\n1 0\nLINES 1 3\n2 0 1\nPOLYGONS 1 4\n3 0 1 2\n"
    "TRIANGLE_STRIPS 1 5\n4 0 1 2 3\n",
    f"UNSTRUCTURED_GRID\n{POINTS}CELLS 1 10\n9 2 3 0 1 2 3 0 1 3\nCELL_TYPES 1\n42\n",
    f"STRUCTURED_GRID\nDIMENSIONS 2 2 1\n{POINTS}",
    "STRUCTURED_POINTS\nEXTENT 1 2 0 1 0 0\nORIGIN 0 0 0\nSPACING 1 1 1\n"
    "DIRECTION 0 1 0 1 0 0 0 0 1\n",
    "RECTILINEAR_GRID\nDIMENSIONS 2 2 1\nX_COORDINATES 2 int\n0 1\nY_COORDINATES 2 short\n0 1\n"
    "Z_COORDINATES 1 double\n0\n",
]
ATTRIBUTES = [
    "SCALARS heat float 1\nLOOKUP_TABLE t\n1 2 3 4\nLOOKUP_TABLE t 1\n0 0 0 1\n",
    "COLOR_SCALARS heat 1\n0 .5 1 1\nTEXTURE_COORDINATES t%20c 1 char\n1 2 3 4\n",
    "GLOBAL_IDS heat vtkIdType\n1 2 3 4\nMETADATA\nCOMPONENT_NAMES\nid\n\n",
    "FIELD f 4\nNULL_ARRAY\ns 1 1 string\nword\nb 1 2 bit\n0 1\nv 1 1 variant\n6 1\n",
    "VECTORS heat long\n1 2 3 4 5 6 7 8 9 10 11 12\n",
]


def vtk() -> Seeds:
    for version, binary in itertools.product(["4.2", "5.1"], [False, True]):
        yield meshes.legacy_bytes(tetrahedra(), version, binary)
    yield meshes.legacy_bytes(tetrahedra(), binary=True) + b"FIELD f 1\ns 1 1 string\n\xc2ab\n"
    heading = "# vtk DataFile Version 3.0\nseed\nASCII\nDATASET "
    pairs = zip(DATA_SETS, ATTRIBUTES, strict=True)
    yield from as_saved(*(f"{heading}{mesh}POINT_DATA 4\n{data}" for mesh, data in pairs))


def xml_writers() -> Iterator[meshes.XmlWriter]:
    yield meshes.XmlWriter()
    for form, compressor in itertools.product(["binary", "raw"], ["", *meshes.COMPRESSORS]):
        yield meshes.XmlWriter(form, compressor, block_bytes=48)
    yield meshes.XmlWriter("base64", header=64)
    yield meshes.XmlWriter("raw", "LZ4", header=64, order=">")


def vtu() -> Seeds:
    yield from (writer.vtu(tetrahedra()) for writer in xml_writers())
    yield meshes.XmlWriter().vtu(tetrahedra(), tetrahedra())
    yield meshes.XmlWriter().vtu(tetrahedra()).decode().encode("utf-16")
    writer = meshes.XmlWriter()
    for arrays in [
        {"faces": [1, 3, 0, 1, 2], "faceoffsets": [5, -1]},
        {"face_connectivity": [0, 1, 2], "face_offsets": [3]}
        | {"polyhedron_to_faces": [0, 0], "polyhedron_offsets": [2, 2]},
    ]:
        mesh = tetrahedra()
        mesh.types[0] = 42
        faces = "".join(itertools.starmap(writer.array, arrays.items()))
        yield writer.vtu(mesh).replace(b"</Cells>", faces.encode() + b"</Cells>")


def vts() -> Seeds:
    writer = meshes.XmlWriter()
    data = f"<CellData>{writer.array('heat', [1])}{writer.array('vtkGhostType', [1])}</CellData>"
    for kind, geometry in [
        ("ImageData", ""),
        ("RectilinearGrid", f"<Coordinates>{3 * writer.array('c', [0, 1])}</Coordinates>"),
        ("StructuredGrid", f"<Points>{writer.array('p', np.eye(8, 3))}</Points>"),
    ]:
        parts = [f'<Piece Extent="{x} {x + 1} 0 1 0 1">{data}{geometry}</Piece>' for x in (0, 1)]
        yield writer.file(kind, parts)


def vtm() -> Seeds:
    writer = meshes.XmlWriter()
    yield writer.file("PImageData", ['<Piece Source="a"/><Piece Source="b"/>'])
    inner = '<DataSet index="1" file="a"/><DataSet file="b"/>'
    yield writer.file("vtkMultiBlockDataSet", [f'<Block index="2">{inner}</Block>', inner])
    yield writer.file("vtkMultiBlockDataSet", ['<DataSet file="self"/>'])


def bmp() -> Seeds:
    for bits, compression, header in [(1, 0, 40), (8, 1, 40), (4, 2, 40), (24, 0, 40), (32, 3, 56)]:
        info = struct.pack("<IiiHHI", header, 4, 2, 1, bits, compression).ljust(104, b"\1")
        pixels = bytes([2, 1, 0, 2, 1, 0, 0, 0, 0, 3, 1, 0, 1, 0, 0, 1])
        yield b"BM" + struct.pack("<I4xI", 0, 14 + len(info)) + info + 2 * pixels


def pnm() -> Seeds:
    yield from [
        b"P1\n# a\n2 1\n01",
        b"P3 1 1 15 1 2 3",
        b"P4 9 1\nab",
        b"P5 1 1 999\n\0aP6 1 1 255\nabc",
    ]
    yield b"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 2\nMAXVAL 255\nTUPLTYPE GRAYSCALE_ALPHA\nENDHDR\nab"


def vtp() -> Seeds:
    mesh = tetrahedra()
    groups = itertools.cycle(["Verts", "Lines", "Polys", "Strips"])
    for writer in xml_writers():
        piece = writer.piece(mesh.points, mesh.fields, {next(groups): mesh, next(groups): mesh})
        yield writer.file("PolyData", [piece])


def stl() -> Seeds:
    triangles = tetrahedra().points[[[0, 1, 2], [1, 1, 3]]]
    yield meshes.stl_bytes(triangles, binary=True)
    yield from as_saved(meshes.stl_bytes(triangles, binary=False).decode())


def profile() -> Seeds:
    lines = (EXAMPLES / "h100.profile").read_text().splitlines(keepends=True)
    jobs = ["tiles.", "channelizer.", "cells."]
    for others in itertools.combinations(jobs, 2):
        yield "".join(line for line in lines if not line.startswith((*others, "#"))).encode()
    yield from as_saved("".join(lines[:-1]) + "device opencl:0\nproblem It failed\nend\n")


def profile_cache() -> Seeds:
    for offset in range(0, 4800, 200):
        yield struct.pack("<HBd", offset, 8, 1e-3)
        yield struct.pack("<HB", offset, 200) + b"x" * 200


def kernel_cache() -> Seeds:
    binary, key = b"binary", b"kernel"
    checksum = 0xCBF29CE484222325
    for byte in binary:
        checksum = (checksum ^ byte) * 0x100000001B3 % 2**64
    yield struct.pack("=8sqqQ", b"ferryc01", len(binary), len(key), checksum) + binary + key


TARGETS = [
    npy,
    csv,
    taps,
    channel_list,
    sigmf,
    wav,
    archive,
    recording_name,
    vtk,
    vtu,
    vtp,
    vts,
    vtm,
    stl,
]
TARGETS += [bmp, pnm, profile, profile_cache, kernel_cache]


def main() -> None:
    for target in TARGETS:
        folder = Path(sys.argv[1]) / target.__name__
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(target()):
            (folder / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main()
