"""Maps a field from one PyVista mesh of a ring to another, and draws both in map_field.png.

The two meshes cut the curved walls differently, so some of the target's points lie just outside
the source. `snap` gives those the value at the source's closest point.
"""

import ferry
import matplotlib.pyplot as plt
import numpy as np
import pyvista
from numpy.typing import NDArray


def temperature(points: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.sin(3 * points[:, 0]) * np.cos(2 * points[:, 1])


source = pyvista.Disc(inner=0.4, outer=1, r_res=8, c_res=36)
source.point_data["temperature"] = temperature(source.points)
target = pyvista.Disc(inner=0.4, outer=1, r_res=13, c_res=85).triangulate()

locator = ferry.CellLocator(source)
missed = ~locator.sample(target.points)["valid"]
mapped = locator.sample(target.points, snap=0.01)
target.point_data["temperature"] = mapped["temperature"]

error = abs(mapped["temperature"] - temperature(target.points)).max()
print(f"{missed.sum()} of {target.n_points} points were snapped; the worst error is {error:.3f}")
assert missed.any()
assert mapped["valid"].all()
assert error < 0.05

figure, panels = plt.subplots(1, 2, figsize=(10, 5), subplot_kw={"aspect": "equal"})
for axes, mesh, title in zip(panels, (source, target), ("source", "target"), strict=True):
    x, y, _ = mesh.points.T
    triangles = mesh.triangulate().regular_faces
    axes.tripcolor(x, y, triangles, mesh["temperature"], shading="gouraud", vmin=-1, vmax=1)
    axes.plot(*mesh.points[mesh.regular_faces, :2].T, color="black", linewidth=0.2)
    axes.set_title(title)
panels[1].plot(*target.points[missed, :2].T, "r.", label="snapped")
panels[1].legend(loc="center")
figure.savefig("map_field.png")
