"""Meshes of VTK, PyVista and meshio as the arrays that the library takes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ._base import one_of

if TYPE_CHECKING:
    from numpy.typing import NDArray

# VTK's numbers, under meshio's names where it has one.
CELL_TYPES = {
    "vertex": 1,
    "line": 3,
    "triangle": 5,
    "polygon": 7,
    "pixel": 8,
    "quad": 9,
    "tetra": 10,
    "voxel": 11,
    "hexahedron": 12,
    "wedge": 13,
    "pyramid": 14,
    "line3": 21,
    "triangle6": 22,
    "quad8": 23,
    "tetra10": 24,
    "hexahedron20": 25,
    "wedge15": 26,
    "pyramid13": 27,
    "quad9": 28,
    "hexahedron27": 29,
}
POINT_SET = 41  # for any other cell, which takes part through the bounds of its points alone


class Mesh(NamedTuple):
    """Cell i has the points connectivity[offsets[i]:offsets[i + 1]], and the type types[i]."""

    points: NDArray[Any]
    connectivity: NDArray[Any]
    offsets: NDArray[Any]
    types: NDArray[Any]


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
        return _from_vtk(mesh)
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
    return Mesh(points, *map(vtk_to_numpy, lists))


def _corners_of(block: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """The points of a meshio block's cells, and how many each has."""
    if block.type.startswith("polyhedron"):
        cells = [np.unique(np.concatenate(faces)) for faces in block.data]
    elif isinstance(block.data, np.ndarray) and block.data.ndim == 2:
        # meshio goes round a wedge's triangles the other way from VTK.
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
    numbers = np.array([CELL_TYPES.get(block.type, POINT_SET) for block in blocks], np.uint8)
    return Mesh(
        points,
        corners[0] if len(blocks) == 1 else np.concatenate(corners, dtype=np.int64),
        np.concatenate([[0], *sizes]).cumsum(),
        np.repeat(numbers, [len(block.data) for block in blocks]),
    )
