"""Meshes of VTK, PyVista and meshio as the arrays that the library takes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ._base import one_of
from ._mesh_fields import BlockFields, VtkFields

if TYPE_CHECKING:
    from numpy.typing import NDArray

# VTK's numbers, under meshio's names where it has one.
CELL_TYPES = {
    "vertex": 1,
    "poly_vertex": 2,
    "line": 3,
    "poly_line": 4,
    "triangle": 5,
    "triangle_strip": 6,
    "polygon": 7,
    "pixel": 8,
    "quad": 9,
    "tetra": 10,
    "voxel": 11,
    "hexahedron": 12,
    "wedge": 13,
    "pyramid": 14,
    "penta_prism": 15,
    "hexa_prism": 16,
    "line3": 21,
    "triangle6": 22,
    "quad8": 23,
    "tetra10": 24,
    "hexahedron20": 25,
    "wedge15": 26,
    "pyramid13": 27,
    "quad9": 28,
    "hexahedron27": 29,
    "quad6": 30,
    "wedge12": 31,
    "wedge18": 32,
    "hexahedron24": 33,
    "triangle7": 34,
    "line4": 35,
    "quadratic_polygon": 36,
    "pyramid19": 37,
    "polyhedron": 42,
}
POLYHEDRON = CELL_TYPES["polyhedron"]
GHOSTS, HIDDEN_POINT, HIDDEN_CELL = "vtkGhostType", 2, 32
POINT_SET = 41  # for any other cell, which takes part through the bounds of its points alone


class Faces(NamedTuple):
    """Face f has points[offsets[f]:offsets[f + 1]], and cell i the faces from of_cells[i] on."""

    points: NDArray[Any]
    offsets: NDArray[Any]
    of_cells: NDArray[Any]


class Mesh(NamedTuple):
    """Cell i has the points connectivity[offsets[i]:offsets[i + 1]], and the type types[i]."""

    points: NDArray[Any]
    connectivity: NDArray[Any]
    offsets: NDArray[Any]
    types: NDArray[Any]
    faces: Faces | None = None
    ghosts: NDArray[Any] | None = None
    point_data: Mapping[str, Any] | None = None
    cell_data: Mapping[str, Any] | None = None


def _offsets_of(sizes: Any) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def take_runs(offsets: NDArray[Any], which: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The entries of some of the runs that `offsets` divides a list into, and their own offsets."""
    sizes = np.diff(offsets)[which]
    own = _offsets_of(sizes)
    return np.arange(own[-1]) + np.repeat(offsets[:-1][which] - own[:-1], sizes), own


def faces_of_lists(cells: Any) -> Faces:
    """From a list of faces for each cell, each of which is a list of points."""
    faces = [np.asarray(face) for cell in cells for face in cell]
    return Faces(
        np.concatenate([np.empty(0, np.int64), *faces]),
        _offsets_of([len(face) for face in faces]),
        _offsets_of([len(cell) for cell in cells]),
    )


def cell_type_number(cell_type: str | int) -> int:
    if isinstance(cell_type, int | np.integer):
        if not 0 <= cell_type <= 255:
            raise ValueError(f"cell_type is {cell_type}; VTK's numbers go from 0 to 255")
        return int(cell_type)
    return one_of("cell_type", cell_type, CELL_TYPES)


def read_mesh(mesh: Any) -> Mesh:
    """The arrays may be views of the mesh's own."""
    if isinstance(mesh, Mesh):
        return mesh
    if hasattr(mesh, "IsA") and (mesh.IsA("vtkDataSet") or mesh.IsA("vtkCompositeDataSet")):
        return _with_vtk_fields(_from_vtk(mesh), _blocks_of(mesh))
    if hasattr(mesh, "points") and isinstance(getattr(mesh, "cells", None), list):
        return _from_meshio(mesh)
    raise TypeError(
        f"mesh: a {type(mesh).__name__} is not a mesh of PyVista, VTK or meshio; read a file with "
        "one of those, or use CellLocator.from_arrays"
    )


def _no_cells(points: NDArray[Any]) -> Mesh:
    return Mesh(points, np.empty(0, np.int64), np.zeros(1, np.int64), np.empty(0, np.uint8))


def _blocks_of(data: Any) -> list[Any]:
    if not data.IsA("vtkCompositeDataSet"):
        return [data]
    blocks, cursor = [], data.NewIterator()
    cursor.InitTraversal()
    while not cursor.IsDoneWithTraversal():
        blocks.append(cursor.GetCurrentDataObject())
        cursor.GoToNextItem()
    return [block for block in blocks if block.IsA("vtkDataSet")]


def _structure_of(block: Any) -> Any:
    """The cells without their fields.

    VTK's filters mistake polygonal data whose vertices, lines, polygons and strips were inserted in
    another order than that, so a mixture of them is listed cell by cell.
    """
    from vtkmodules.vtkCommonCore import vtkIdList
    from vtkmodules.vtkCommonDataModel import vtkUnstructuredGrid

    count = block.GetNumberOfCells()
    kinds = ("Verts", "Lines", "Polys", "Strips") if block.IsA("vtkPolyData") else ("Cells",)
    if any(getattr(block, f"GetNumberOf{kind}")() == count for kind in kinds):
        structure = block.NewInstance()
        structure.CopyStructure(block)
        return structure
    grid, corners = vtkUnstructuredGrid(), vtkIdList()
    grid.SetPoints(block.GetPoints())
    for cell in range(count):
        block.GetCellPoints(cell, corners)
        grid.InsertNextCell(block.GetCellType(cell), corners)
    return grid


def _from_vtk(data: Any) -> Mesh:
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkFiltersCore import vtkAppendFilter

    if not data.IsA("vtkUnstructuredGrid"):
        # VTK lists the cells of any other kind of data set in the order of their ids.
        lister = vtkAppendFilter()
        lister.SetOutputPointsPrecision(lister.DOUBLE_PRECISION)
        blocks = _blocks_of(data)
        if not blocks:
            return _no_cells(np.empty((0, 3)))
        for block in blocks:
            lister.AddInputData(_structure_of(block))
        lister.Update()
        data = lister.GetOutput()

    has_points = data.GetNumberOfPoints() > 0
    points = vtk_to_numpy(data.GetPoints().GetData()) if has_points else np.empty((0, 3))
    if data.GetNumberOfCells() == 0:
        return _no_cells(points)
    try:
        types = data.GetCellTypes()
    except TypeError:  # before VTK 9.6
        types = data.GetCellTypesArray()
    cells = data.GetCells()
    lists = cells.GetConnectivityArray(), cells.GetOffsetsArray(), types
    connectivity, offsets, types = map(vtk_to_numpy, lists)
    faces = _vtk_faces(data, types) if POLYHEDRON in types else None
    return Mesh(points, connectivity, offsets, types, faces)


def _vtk_faces(grid: Any, types: NDArray[Any]) -> Faces | None:
    from vtkmodules.util.numpy_support import vtk_to_numpy

    if hasattr(grid, "GetPolyhedronFaces"):
        faces, of_cells = grid.GetPolyhedronFaces(), grid.GetPolyhedronFaceLocations()
        if faces is None or of_cells is None:
            return None
        used = vtk_to_numpy(of_cells.GetConnectivityArray())
        entries, offsets = take_runs(vtk_to_numpy(faces.GetOffsetsArray()), used)
        points = vtk_to_numpy(faces.GetConnectivityArray())[entries]
        return Faces(points, offsets, vtk_to_numpy(of_cells.GetOffsetsArray()))

    if grid.GetFaces() is None:
        return None
    stream = vtk_to_numpy(grid.GetFaces())  # before VTK 9.4: counts, each before what it counts
    cells: list[list[Any]] = [[] for _ in types]
    for cell in np.flatnonzero(types == POLYHEDRON):
        start = grid.GetFaceLocations().GetValue(cell)
        at = start + 1
        for _ in range(stream[start] if start >= 0 else 0):
            cells[cell].append(stream[at + 1 : at + 1 + stream[at]])
            at += 1 + stream[at]
    return faces_of_lists(cells)


def _with_vtk_fields(mesh: Mesh, blocks: list[Any]) -> Mesh:
    point_data = BlockFields([(VtkFields(b.GetPointData()), b.GetNumberOfPoints()) for b in blocks])
    cell_data = BlockFields([(VtkFields(b.GetCellData()), b.GetNumberOfCells()) for b in blocks])
    return with_fields(mesh, point_data, cell_data)


def with_fields(mesh: Mesh, point_data: Mapping[str, Any], cell_data: Mapping[str, Any]) -> Mesh:
    """A cell is hidden if its flags say so, or those of any of its points."""

    def flags(data: Mapping[str, Any]) -> NDArray[np.uint8]:
        return np.nan_to_num(data[GHOSTS]).astype(np.uint8).ravel()

    ghosts = flags(cell_data) if GHOSTS in cell_data else None
    if GHOSTS in point_data and (hidden := flags(point_data) & HIDDEN_POINT > 0).any():
        hides = np.diff(_offsets_of(hidden[mesh.connectivity])[mesh.offsets]) > 0
        ghosts = np.where(hides, HIDDEN_CELL, 0 if ghosts is None else ghosts).astype(np.uint8)
    return mesh._replace(ghosts=ghosts, point_data=point_data, cell_data=cell_data)


def _corners_of(block: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """The points of a meshio block's cells, and how many each has."""
    if block.type.startswith("polyhedron"):
        cells = [np.unique(np.concatenate(faces)) for faces in block.data]
    elif isinstance(block.data, np.ndarray) and block.data.ndim == 2:
        # meshio goes round a linear wedge's triangles the other way from VTK.
        table = block.data[:, [0, 2, 1, 3, 5, 4]] if block.type == "wedge" else block.data
        return table.ravel(), np.full(len(table), table.shape[1])
    else:
        cells = list(block.data)
    return np.concatenate(cells), np.array([len(cell) for cell in cells])


def _from_meshio(mesh: Any) -> Mesh:
    """Cell ids run through the blocks in order, as in the VTK file that meshio would write."""
    points = np.asarray(mesh.points)
    if points.ndim == 2 and points.shape[1] == 1:
        points = np.pad(points, ((0, 0), (0, 2)))
    blocks = [block for block in mesh.cells if len(block.data)]
    if not blocks:
        return _no_cells(points if points.size else np.empty((0, 3)))
    corners, sizes = zip(*map(_corners_of, blocks), strict=True)
    counts = [len(block.data) for block in blocks]
    numbers = [_meshio_type(block.type) for block in blocks]
    faces = None
    if POLYHEDRON in numbers:
        lists = (
            b.data if n == POLYHEDRON else [()] * len(b.data)
            for b, n in zip(blocks, numbers, strict=True)
        )
        faces = faces_of_lists([cell for cells in lists for cell in cells])
    arrays = Mesh(
        points,
        corners[0] if len(blocks) == 1 else np.concatenate(corners, dtype=np.int64),
        _offsets_of(np.concatenate(sizes)),
        np.repeat(np.array(numbers, np.uint8), counts),
        faces,
    )
    by_name = getattr(mesh, "cell_data", {})
    cell_data = BlockFields(
        [
            ({name: parts[index] for name, parts in by_name.items()}, len(block.data))
            for index, block in enumerate(mesh.cells)
        ]
    )
    return with_fields(arrays, getattr(mesh, "point_data", {}), cell_data)


def _meshio_type(name: str) -> int:
    """Polyhedra and polygons may be named with their number of points, as "polyhedron12"."""
    family = name.rstrip("0123456789")
    return CELL_TYPES.get(family if family in ("polyhedron", "polygon") else name, POINT_SET)
