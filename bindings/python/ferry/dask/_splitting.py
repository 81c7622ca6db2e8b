"""Cutting a mesh into compact partitions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._meshes import Faces, Mesh, take_runs

if TYPE_CHECKING:
    from numpy.typing import NDArray


def part_of(mesh: Mesh, cells: NDArray[Any]) -> Mesh:
    """Some cells of a mesh, with the points and the fields that they use."""
    entries, offsets = take_runs(mesh.offsets, cells)
    corners = mesh.connectivity[entries]
    used, faces = np.unique(corners), None
    if mesh.faces is not None:
        kept, of_cells = take_runs(mesh.faces.of_cells, cells)
        entries, face_offsets = take_runs(mesh.faces.offsets, kept)
        used = np.union1d(used, mesh.faces.points[entries])
        faces = Faces(np.searchsorted(used, mesh.faces.points[entries]), face_offsets, of_cells)
    return Mesh(
        mesh.points[used],
        np.searchsorted(used, corners),
        offsets,
        mesh.types[cells],
        faces,
        None if mesh.ghosts is None else mesh.ghosts[cells],
        {name: np.asanyarray(values)[used] for name, values in (mesh.point_data or {}).items()},
        {name: np.asanyarray(values)[cells] for name, values in (mesh.cell_data or {}).items()},
    )


def cell_bounds(mesh: Mesh) -> NDArray[np.float64]:
    """Inverted for a cell without points."""
    bounds = np.tile([np.inf, -np.inf], (len(mesh.types), 3))
    has_points = np.diff(mesh.offsets) > 0
    starts = mesh.offsets[:-1][has_points]
    bounds[has_points] = 0  # a plane mesh lies at z = 0
    for axis, column in enumerate(mesh.points.T if len(starts) else ()):
        values = column[mesh.connectivity]
        bounds[has_points, 2 * axis] = np.minimum.reduceat(values, starts)
        bounds[has_points, 2 * axis + 1] = np.maximum.reduceat(values, starts)
    return bounds


def _bisect(centres: NDArray[Any], ids: NDArray[Any], count: int) -> list[NDArray[Any]]:
    """Cut cells into `count` compact groups of equal size, each time across the longest side."""
    if count == 1:
        return [ids]
    if len(ids):
        axis = np.ptp(centres[ids], axis=0).argmax()
        ids = ids[np.argsort(centres[ids, axis], kind="stable")]
    low = count // 2
    cut = len(ids) * low // count
    return _bisect(centres, ids[:cut], low) + _bisect(centres, ids[cut:], count - low)


def compact_groups(bounds: NDArray[np.float64], count: int) -> list[NDArray[Any]]:
    """The ids of the cells in each of `count` groups, from their bounds."""
    finite = np.nan_to_num(bounds, posinf=0, neginf=0)
    centres = finite[:, ::2] / 2 + finite[:, 1::2] / 2
    return _bisect(centres, np.arange(len(bounds)), count)
