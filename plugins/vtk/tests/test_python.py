"""The class from Python, and its closest points, rays and samples."""

import math
import re
from pathlib import Path

import pytest
import vtk
from ferry_vtk import vtkFerryCellLocator


def output_of(source):
    source.Update()
    return source.GetOutput()


def locator_of(data, device="cpu"):
    locator = vtkFerryCellLocator()
    locator.SetDeviceName(device)
    locator.SetDataSet(data)
    return locator


def array_of(*rows):
    array = vtk.vtkDoubleArray()
    array.SetNumberOfComponents(len(rows[0]))
    for row in rows:
        array.InsertNextTuple(row)
    return array


def values_of(array):
    return [array.GetValue(i) for i in range(array.GetNumberOfValues())]


def test_it_is_a_locator_that_vtks_filters_take():
    image, sphere = output_of(vtk.vtkRTAnalyticSource()), output_of(vtk.vtkSphereSource())
    lister = vtk.vtkAppendFilter()
    lister.AddInputData(image)
    grid = output_of(lister)
    locator, found = locator_of(grid), vtk.vtkIdList()
    assert isinstance(locator, vtk.vtkAbstractCellLocator)
    assert locator.FindCell([-9.5, -9.5, -9.5]) == 0
    locator.FindCellsWithinBounds([0.1, 0.2, 0.1, 0.2, 0.1, 1.2], found)
    assert found.GetNumberOfIds() == 2

    probe = vtk.vtkProbeFilter()
    probe.SetInputData(sphere)
    probe.SetSourceData(grid)
    (getattr(probe, "SetCellLocator", None) or probe.SetCellLocatorPrototype)(locator)
    samples = vtk.vtkPointData()
    assert locator.BatchSample(sphere.GetPoints().GetData(), 0, samples)
    probed = output_of(probe).GetPointData().GetArray("RTData")
    assert values_of(samples.GetArray("RTData")) == pytest.approx(values_of(probed), 1e-6)


@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_closest_points_and_rays(device):
    locator = locator_of(output_of(vtk.vtkCubeSource()), device)
    points = array_of([2, 0, 0], [0, 0.25, 0], [9, 9, 9])
    cells, places, lengths = vtk.vtkIdTypeArray(), vtk.vtkDoubleArray(), vtk.vtkDoubleArray()
    assert locator.BatchFindClosestPoint(points, 3, True, cells, places, lengths)
    assert (values_of(cells), values_of(lengths)) == ([1, 3, -1], [1.5, -0.25, math.inf])
    assert places.GetTuple(1) == (0, 0.5, 0)

    directions = array_of(*[[-2, 0, 0]] * 3)
    assert locator.BatchIntersectWithRay(points, directions, math.inf, cells, places, lengths)
    assert (values_of(cells), values_of(lengths)) == ([1, 0, -1], [0.75, 0.25, math.inf])


def test_a_refusal_is_an_error_that_leaves_no_results():
    locator, errors = locator_of(output_of(vtk.vtkPlaneSource())), []
    locator.AddObserver("ErrorEvent", lambda *_: errors.append(1))
    results = vtk.vtkIdTypeArray(), vtk.vtkDoubleArray(), vtk.vtkDoubleArray()
    assert not locator.BatchFindClosestPoint(array_of([0, 0, 1]), 9, True, *results)
    assert (errors, [array.GetNumberOfTuples() for array in results]) == ([1], [0, 0, 0])


def test_polyhedra_are_sampled_with_a_snap_unless_they_are_hidden():
    grid, points = vtk.vtkUnstructuredGrid(), vtk.vtkPoints()
    points.SetData(array_of([0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, -1]))
    grid.SetPoints(points)
    for apex in (3, 4):
        stream = vtk.vtkIdList()
        for number in (4, 3, 0, 1, 2, 3, 0, 1, apex, 3, 1, 2, apex, 3, 2, 0, apex):
            stream.InsertNextId(number)
        grid.InsertNextCell(vtk.VTK_POLYHEDRON, stream)
    grid.AllocateCellGhostArray().SetValue(1, vtk.vtkDataSetAttributes.HIDDENCELL)
    tags = array_of([7], [8])
    tags.SetName("tag")
    grid.GetCellData().AddArray(tags)

    samples = vtk.vtkPointData()
    queries = array_of([0.1, 0.1, 0.5], [0.1, 0.1, -0.05], [0.1, 0.1, -0.5])
    assert locator_of(grid).BatchSample(queries, 0.1, samples)
    assert values_of(samples.GetArray("tag")) == pytest.approx([7, 7, math.nan], nan_ok=True)
    assert [samples.GetArray("vtkValidPointMask").GetTuple1(i) for i in range(3)] == [1, 1, 0]


def test_the_manual_runs(capsys):
    manual = (Path(__file__).parents[3] / "docs" / "vtk.md").read_text()
    exec(re.search(r"```python\n(.*?)```", manual, re.S)[1], {})
    assert capsys.readouterr().out.startswith("(2")
