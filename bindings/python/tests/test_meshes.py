"""Meshes of PyVista, VTK and meshio, against the bounds that VTK gives each cell."""

import meshio
import numpy as np
import pytest
import pyvista
import reference
from ferry import CellLocator
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkPolyData

POINTS, CELLS = reference.tetra_mesh(3)


def vtk_bounds(*blocks):
    bounds = []
    for block in blocks:
        for cell in range(block.GetNumberOfCells()):
            bounds.append(block.GetCell(cell).GetBounds())
    return np.array(bounds)


def assert_has_cells(mesh, bounds):
    """The boxes are the cells' own, so a bound that is off by a rounding shows."""
    locator = CellLocator(mesh)
    boxes = bounds[:: len(bounds) // 100 + 1]
    assert len(locator) == len(bounds)
    assert reference.lists(locator.within_bounds(boxes)) == reference.overlapping(bounds, boxes)


def interleaved_polydata():
    """Its ids follow the order of insertion, not that of its four lists of cells."""
    mesh, points = vtkPolyData(), vtkPoints()
    for point in POINTS:
        points.InsertNextPoint(point)
    mesh.SetPoints(points)
    mesh.AllocateEstimate(8, 4)
    for kind, ids in [(5, [0, 1, 4]), (1, [63]), (6, [20, 21, 24, 25]), (3, [40, 44]), (1, [10])]:
        mesh.InsertNextCell(kind, len(ids), ids)
    return mesh


GRIDS = {
    "unstructured": lambda: pyvista.UnstructuredGrid({pyvista.CellType.TETRA: CELLS}, POINTS),
    "image": lambda: pyvista.ImageData(
        dimensions=(4, 3, 5), spacing=(0.1, 0.3, 0.7), origin=(1e6, 0, 0)
    ),
    "rectilinear": lambda: pyvista.RectilinearGrid([0, 0.1, 0.7], [0, 0.3, 2], [1, 1.1]),
    "structured": lambda: pyvista.StructuredGrid(*np.mgrid[:3, :4, :3] ** 1.5),
}


@pytest.mark.parametrize("make", [*GRIDS.values(), pyvista.Sphere, interleaved_polydata])
def test_each_kind_of_data_set(make):
    mesh = make()
    assert_has_cells(mesh, vtk_bounds(mesh))


@pytest.mark.parametrize("kind", GRIDS)
def test_centres_lie_in_their_cells(kind):
    mesh = GRIDS[kind]()
    assert CellLocator(mesh).locate(mesh.cell_centers().points).tolist() == list(
        range(mesh.n_cells)
    )


def test_ids_run_through_the_blocks_of_a_multiblock():
    blocks = [make() for make in GRIDS.values()]
    nested = pyvista.MultiBlock([blocks[0], None, pyvista.MultiBlock(blocks[1:])])
    assert_has_cells(nested, vtk_bounds(*blocks))


def test_empty_meshes():
    cloud = meshio.Mesh(POINTS, [])
    for mesh in [pyvista.UnstructuredGrid(), pyvista.PolyData(), pyvista.MultiBlock(), cloud]:
        assert len(CellLocator(mesh)) == 0


def test_meshio_blocks_are_numbered_in_order():
    wedge = [[0, 16, 4, 1, 17, 5]]
    blocks = [
        ("triangle", CELLS[:5, :3]),
        ("wedge", wedge),
        ("tetra", CELLS[50:]),
        ("line4", CELLS[:2]),
    ]
    mesh = meshio.Mesh(POINTS, blocks)
    assert_has_cells(mesh, np.vstack([reference.bounds_of(POINTS, np.array(c)) for _, c in blocks]))
    assert CellLocator(mesh).locate(
        [[0.1, 0.05, 0.2], POINTS[CELLS[60]].mean(axis=0)]
    ).tolist() == [5, 16]


def test_meshio_plane_meshes_and_polyhedra():
    plane = meshio.Mesh([[0, 0], [1, 0], [1, 1], [0, 1]], [("triangle", [[0, 1, 2], [0, 2, 3]])])
    assert CellLocator(plane).locate([0.2, 0.7, 0]).tolist() == [1]
    faces = [[np.delete(cell, corner) for corner in range(4)] for cell in CELLS]
    assert_has_cells(
        meshio.Mesh(POINTS, [("polyhedron4", faces)]), reference.bounds_of(POINTS, CELLS)
    )


@pytest.mark.parametrize(
    "name", ["cow.vtp", "notch_disp.vtu", "polyhedron2pieces.vtu", "post.vtk", "uGridEx.vtk"]
)
def test_files_that_pyvista_reads(data, name):
    mesh = pyvista.read(data / "meshes" / name)
    assert_has_cells(mesh, vtk_bounds(mesh))


def test_a_file_that_only_meshio_reads(data):
    mesh = meshio.read(data / "meshes" / "beams.msh")
    assert_has_cells(mesh, vtk_bounds(pyvista.from_meshio(mesh)))
