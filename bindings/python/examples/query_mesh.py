"""Finds a warped grid's cells in a box and at a point, and draws them in query_mesh.png."""

import ferry
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import PolyCollection

SIDE = 30
u, v = np.meshgrid(np.linspace(0, 1, SIDE), np.linspace(0, 1, SIDE))
points = np.stack([u + 0.1 * np.sin(5 * v), v + 0.1 * np.sin(4 * u)], axis=-1).reshape(-1, 2)
first = np.arange(SIDE * SIDE).reshape(SIDE, SIDE)[:-1, :-1].ravel()
quads = first[:, None] + [0, 1, SIDE + 1, SIDE]

locator = ferry.CellLocator.from_arrays(points, quads, "quad")
offsets, found = locator.within_bounds([[0.3, 0.6, 0.4, 0.7, 0, 0]])
(holder,) = locator.locate([[0.45, 0.55, 0]])
print(f"{len(found)} cells touch the box, and cell {holder} holds its centre")
assert holder in found

colours = np.full(len(quads), "white", dtype=object)
colours[found], colours[holder] = "gold", "red"
axes = plt.axes(aspect="equal")
axes.add_collection(PolyCollection(list(points[quads]), facecolors=colours, edgecolors="gray"))
axes.add_patch(plt.Rectangle((0.3, 0.4), 0.3, 0.3, fill=False, color="black"))
axes.autoscale()
plt.savefig("query_mesh.png")
