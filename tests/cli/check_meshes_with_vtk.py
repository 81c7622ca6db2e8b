"""`ferry cells` on files that VTK writes, against what VTK reads back. .ci/vtk runs this with each
VTK that it tests. Its name keeps it out of `make test`, which does not need VTK."""

import meshes
import numpy as np
import pytest
from vtkmodules import vtkCommonCore as core
from vtkmodules import vtkCommonDataModel as model
from vtkmodules import vtkIOGeometry, vtkIOLegacy, vtkIOParallelXML, vtkIOXML
from vtkmodules.vtkFiltersCore import vtkAppendFilter, vtkProbeFilter
from vtkmodules.vtkFiltersSources import vtkSphereSource
from vtkmodules.vtkImagingCore import vtkRTAnalyticSource

READERS = {
    ".vtk": vtkIOLegacy.vtkDataSetReader,
    ".vtu": vtkIOXML.vtkXMLUnstructuredGridReader,
    ".vtp": vtkIOXML.vtkXMLPolyDataReader,
    ".vti": vtkIOXML.vtkXMLImageDataReader,
    ".vtr": vtkIOXML.vtkXMLRectilinearGridReader,
    ".vts": vtkIOXML.vtkXMLStructuredGridReader,
    ".pvtu": vtkIOXML.vtkXMLPUnstructuredGridReader,
    ".pvtp": vtkIOXML.vtkXMLPPolyDataReader,
    ".pvti": vtkIOXML.vtkXMLPImageDataReader,
    ".stl": vtkIOGeometry.vtkSTLReader,
}
BLOCK = meshes.block(6)


def read(path):
    reader = READERS[path.suffix]()
    reader.SetFileName(str(path))
    reader.Update()
    return reader.GetOutput()


def write(writer, source, path):
    if source.IsA("vtkAlgorithm"):
        writer.SetInputConnection(source.GetOutputPort())
    else:
        writer.SetInputData(source)
    writer.SetFileName(str(path))
    assert writer.Write() == 1
    return path


def bounds_of(mesh):
    bounds = np.zeros((mesh.GetNumberOfCells(), 6))
    for cell, row in enumerate(bounds):
        mesh.GetCellBounds(cell, row)
    return bounds


def assert_same_cells(ferry, path):
    meshes.assert_finds_cells(ferry, path, bounds_of(read(path)))


def array_of(kind, name, rows):
    array = kind()
    array.SetName(name)
    array.SetNumberOfComponents(len(rows[0]))
    for row in rows:
        array.InsertNextTuple(row)
    return array


def points_of(rows, kind=core.vtkDoubleArray):
    points = core.vtkPoints()
    points.SetData(array_of(kind, "Points", rows))
    return points


def add_fields(mesh):
    """One array of each kind that a reader must step over, and the field to be probed last."""
    count = mesh.GetNumberOfPoints()
    data = mesh.GetPointData()
    data.SetScalars(array_of(core.vtkUnsignedCharArray, "colour", [[10, 32, 200]] * count))
    data.SetVectors(array_of(core.vtkFloatArray, "vectors", np.ones((count, 3))))
    data.GetVectors().SetComponentName(1, "north east")
    data.GetVectors().GetRange(-1)
    data.SetTCoords(array_of(core.vtkFloatArray, "texture", np.ones((count, 2))))
    data.SetTensors(array_of(core.vtkDoubleArray, "stress", np.ones((count, 6))))
    data.SetGlobalIds(array_of(core.vtkIdTypeArray, "ids", np.ones((count, 1))))
    for kind in (core.vtkBitArray, core.vtkShortArray, core.vtkLongArray, core.vtkTypeUInt64Array):
        data.AddArray(array_of(kind, kind.__name__, np.ones((count, 1))))
    notes = core.vtkStringArray()
    notes.SetName("notes")
    for note in ("POINTS 3", "", "long " * 40):
        notes.InsertNextValue(note)
    mesh.GetFieldData().AddArray(notes)
    mesh.GetCellData().SetScalars(
        array_of(core.vtkIntArray, "wind 100%", np.ones((mesh.GetNumberOfCells(), 1)))
    )
    points = np.array([mesh.GetPoint(i) for i in range(count)])
    data.AddArray(array_of(core.vtkDoubleArray, "wind 100%", meshes.linear_field(points)))
    return mesh


def grid_with_a_polyhedron():
    grid = model.vtkUnstructuredGrid()
    apart = [[20, 0, 0], [21, 0, 0], [20, 1, 0], [20, 0, 1]]
    grid.SetPoints(points_of(np.vstack([BLOCK.points, apart])))
    for cell_type, cell in zip(BLOCK.types, BLOCK.cells, strict=True):
        grid.InsertNextCell(cell_type, len(cell), cell.tolist())
    stream = core.vtkIdList()
    stream.InsertNextId(4)
    for face in ((0, 2, 1), (0, 1, 3), (1, 2, 3), (0, 3, 2)):
        for entry in (3, *(len(BLOCK.points) + corner for corner in face)):
            stream.InsertNextId(entry)
    grid.InsertNextCell(meshes.POLYHEDRON, stream)
    return add_fields(grid)


def polygonal_data():
    data = model.vtkPolyData()
    data.SetPoints(points_of(np.random.default_rng(6).random((30, 3)), core.vtkFloatArray))
    for setter, sizes in [
        (data.SetVerts, (1, 3)),
        (data.SetLines, (2, 4)),
        (data.SetPolys, (3, 4, 5)),
        (data.SetStrips, (6,)),
    ]:
        cells = model.vtkCellArray()
        for size in sizes:
            cells.InsertNextCell(size, list(range(4 * size, 5 * size)))
        setter(cells)
    return add_fields(data)


def structured_grids():
    image = model.vtkImageData()
    image.SetExtent(2, 6, -1, 2, 0, 3)
    image.SetSpacing(0.5, 0.25, 2)
    image.SetOrigin(1, 2, 3)
    rectilinear = model.vtkRectilinearGrid()
    rectilinear.SetDimensions(3, 1, 4)
    rectilinear.SetXCoordinates(array_of(core.vtkFloatArray, "x", [[0.1], [0.3], [2]]))
    rectilinear.SetYCoordinates(array_of(core.vtkFloatArray, "y", [[5]]))
    rectilinear.SetZCoordinates(array_of(core.vtkDoubleArray, "z", [[1], [2], [4], [8.1]]))
    curvilinear = model.vtkStructuredGrid()
    curvilinear.SetDimensions(7, 7, 7)
    curvilinear.SetPoints(points_of(BLOCK.points))
    return [add_fields(grid) for grid in (image, rectilinear, curvilinear)]


GRID = grid_with_a_polyhedron()
POLYGONS = polygonal_data()


def assert_same_field(ferry, path):
    points = meshes.inner_points(BLOCK)
    cells, values = meshes.probe(ferry, path, points, "wind 100%")
    assert np.array_equal(cells, np.arange(len(points)))
    np.testing.assert_allclose(values, meshes.linear_field(points), atol=1e-7)


@pytest.mark.parametrize("version", [42, 51])
@pytest.mark.parametrize("form", ["ASCII", "Binary"])
def test_legacy_files(ferry, version, form):
    def written(kind, mesh):
        writer = getattr(vtkIOLegacy, f"vtk{kind}Writer")()
        writer.SetFileVersion(version)
        getattr(writer, f"SetFileTypeTo{form}")()
        return write(writer, mesh, ferry.folder / f"{kind}.vtk")

    assert_same_cells(ferry, written("PolyData", POLYGONS))
    for grid in structured_grids():
        assert_same_cells(ferry, written("DataSet", grid))
    path = written("UnstructuredGrid", GRID)
    assert_same_cells(ferry, path)
    assert_same_field(ferry, path)
    _, colour = meshes.probe(ferry, path, [[0, 0, 0]], "colour")
    np.testing.assert_allclose(colour, [[10, 32, 200]])


@pytest.mark.parametrize("mode", ["Ascii", "Binary", "Appended", "Raw"])
@pytest.mark.parametrize("compressor", ["None", "ZLib", "LZ4", "LZMA"])
@pytest.mark.parametrize("header", ["UInt32", "UInt64"])
@pytest.mark.parametrize("order", ["LittleEndian", "BigEndian"])
def test_xml_files(ferry, mode, compressor, header, order):
    def written(writer, mesh, name):
        getattr(writer, f"SetDataModeTo{mode.replace('Raw', 'Appended')}")()
        writer.SetEncodeAppendedData(mode != "Raw")
        getattr(writer, f"SetCompressorTypeTo{compressor}")()
        getattr(writer, f"SetHeaderTypeTo{header}")()
        getattr(writer, f"SetByteOrderTo{order}")()
        writer.SetCompressionLevel(1)
        writer.SetBlockSize(4096)
        return write(writer, mesh, ferry.folder / name)

    assert_same_cells(ferry, written(vtkIOXML.vtkXMLPolyDataWriter(), POLYGONS, "mesh.vtp"))
    path = written(vtkIOXML.vtkXMLUnstructuredGridWriter(), GRID, "mesh.vtu")
    assert_same_cells(ferry, path)
    assert_same_field(ferry, path)


@pytest.mark.parametrize("source", [vtkSphereSource(), POLYGONS], ids=["streamed", "mixed"])
def test_several_pieces(ferry, source):
    writer = vtkIOXML.vtkXMLPolyDataWriter()
    writer.SetNumberOfPieces(3)
    path = write(writer, source, ferry.folder / "mesh.vtp")
    assert path.read_bytes().count(b"<Piece") == 3
    assert_same_cells(ferry, path)


@pytest.mark.parametrize("form", ["ASCII", "Binary"])
def test_stl_files(ferry, form):
    writer = vtkIOGeometry.vtkSTLWriter()
    getattr(writer, f"SetFileTypeTo{form}")()
    assert_same_cells(ferry, write(writer, vtkSphereSource(), ferry.folder / "sphere.stl"))

    triangles = np.random.default_rng(7).random((9, 3, 3)).astype("f4")
    triangles[2, 1] = triangles[2, 0]
    triangles[5] = triangles[4]
    path = ferry.folder / "collapsed.stl"
    path.write_bytes(meshes.stl_bytes(triangles, form == "Binary", b"solid" * (form == "ASCII")))
    assert_same_cells(ferry, path)


def test_the_sample_files(ferry, data):
    paths = [path for path in (data / "meshes").iterdir() if path.suffix in READERS]
    assert paths
    for path in paths:
        assert_same_cells(ferry, path)


def test_probing_a_sample_equals_vtk(ferry, data):
    path = data / "meshes" / "post.vtk"
    points = meshes.inner_points(meshes.read(path))[::17]
    targets = model.vtkPolyData()
    targets.SetPoints(points_of(points))
    probe = vtkProbeFilter()
    probe.SetInputData(targets)
    probe.SetSourceData(read(path))
    set_locator = getattr(probe, "SetCellLocator", probe.SetCellLocatorPrototype)
    set_locator(model.vtkStaticCellLocator())
    # With its own tolerance, the filter extrapolates from the cell of the point before.
    probe.ComputeToleranceOff()
    probe.SetTolerance(0)
    probe.Update()
    pressure = probe.GetOutput().GetPointData().GetArray("Pressure")
    _, values = meshes.probe(ferry, path, points, "Pressure")
    expected = [pressure.GetValue(i) for i in range(len(points))]
    np.testing.assert_allclose(values[:, 0], expected, rtol=1e-6)


@pytest.mark.parametrize("pieces", [1, 3])
def test_structured_xml_files(ferry, pieces):
    kinds = {".vti": "ImageData", ".vtr": "RectilinearGrid", ".vts": "StructuredGrid"}
    for grid, (suffix, kind) in zip(structured_grids(), kinds.items(), strict=True):
        writer = getattr(vtkIOXML, f"vtkXML{kind}Writer")()
        writer.SetNumberOfPieces(pieces)
        path = write(writer, grid, ferry.folder / f"grid{suffix}")
        assert_same_cells(ferry, path)
    points = meshes.inner_points(BLOCK)
    values = meshes.probe(ferry, path, points, "wind 100%")[1]
    np.testing.assert_allclose(values, meshes.linear_field(points), atol=1e-7)


def test_an_image_that_is_turned(ferry):
    image = structured_grids()[0]
    image.SetDirectionMatrix(0.6, -0.8, 0, 0.8, 0.6, 0, 0, 0, 1)
    path = write(vtkIOXML.vtkXMLImageDataWriter(), image, ferry.folder / "turned.vti")
    corners = np.zeros((image.GetNumberOfCells(), 8, 3))
    for cell, corner in np.ndindex(corners.shape[:2]):
        corners[cell, corner] = image.GetPoint(image.GetCell(cell).GetPointId(corner))
    cells = meshes.probe(ferry, path, corners.mean(axis=1), "wind 100%")[0]
    assert list(cells) == list(range(len(corners)))


@pytest.mark.parametrize("suffix", [".pvtu", ".pvtp", ".pvti"])
def test_parallel_files(ferry, suffix):
    source = vtkRTAnalyticSource() if suffix == ".pvti" else vtkSphereSource()
    if suffix == ".pvtu":
        sphere, source = source, vtkAppendFilter()
        source.SetInputConnection(sphere.GetOutputPort())
    kind = {".pvtu": "UnstructuredGrid", ".pvtp": "PolyData", ".pvti": "ImageData"}[suffix]
    writer = getattr(vtkIOParallelXML, f"vtkXMLP{kind}Writer")()
    writer.SetNumberOfPieces(4)
    writer.SetEndPiece(3)
    assert_same_cells(ferry, write(writer, source, ferry.folder / f"mesh{suffix}"))


def test_blocks_are_numbered_as_vtk_goes_through_them(ferry):
    inner, outer = model.vtkMultiBlockDataSet(), model.vtkMultiBlockDataSet()
    leaves = [POLYGONS, structured_grids()[0], GRID, POLYGONS]
    inner.SetBlock(0, leaves[1])
    inner.SetBlock(2, leaves[2])
    for index, block in enumerate([leaves[0], inner, leaves[3]]):
        outer.SetBlock(index, block)
    path = write(vtkIOXML.vtkXMLMultiBlockDataWriter(), outer, ferry.folder / "mesh.vtm")
    meshes.assert_finds_cells(ferry, path, np.vstack([bounds_of(leaf) for leaf in leaves]))
