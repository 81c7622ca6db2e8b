"""The program's advice on a mesh that it does not read is followed to the letter."""

import os
import re
import subprocess
import sys
from pathlib import Path

import meshio
import pytest
import pyvista
from vtkmodules.vtkIOExodus import vtkExodusIIWriter
from vtkmodules.vtkIOHDF import vtkHDFWriter

PROGRAM = os.environ.get("FERRY_PROGRAM", Path(__file__).parents[3] / "build" / "ferry")
SURFACE = pyvista.Cube().triangulate().cast_to_unstructured_grid()


def by_vtk(writer):
    def write(path):
        made = writer(file_name=str(path))
        made.SetInputData(SURFACE)
        made.Write()

    return write


def by_meshio(**options):
    triangles = [("triangle", SURFACE.cells.reshape(-1, 4)[:, 1:].astype("i4"))]
    return lambda path: meshio.write_points_cells(path, SURFACE.points, triangles, **options)


WRITERS = {
    "a.msh": by_meshio(file_format="gmsh"),
    "a.ply": by_meshio(),
    "a.off": by_meshio(),
    "a.obj": by_meshio(),
    "a.inp": by_meshio(),
    "a.exo": by_vtk(vtkExodusIIWriter),
    "a.vtkhdf": by_vtk(vtkHDFWriter),
}


@pytest.mark.parametrize("name", WRITERS)
def test_the_advice_gives_a_mesh_that_is_read(tmp_path, name):
    def count(mesh):
        command = [PROGRAM, "cells", mesh, "--boxes", "-", "--count", "--device", "cpu"]
        box = "-9,9,-9,9,-9,9"
        return subprocess.run(command, input=box, cwd=tmp_path, capture_output=True, text=True)

    WRITERS[name](tmp_path / name)
    advice = re.search("`(.*)`", count(name).stderr)[1].replace("FILE", name)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(advice, shell=True, check=True, cwd=tmp_path, env={**os.environ, "PATH": path})
    assert count(re.search(r"mesh\.vt[um]", advice)[0]).stdout.split()[1] == "0,12"
