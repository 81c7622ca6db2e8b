"""Particle image velocimetry: measures a vortex from two frames, and draws it in piv.png."""

import ferry
import matplotlib.pyplot as plt
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

SIDE = 512  # of a frame
QUERY, WINDOW, STEP = 24, 40, 16  # a patch of the first frame is sought in a window of the second
MARGIN = (WINDOW - QUERY) // 2

Field = NDArray[np.float64]


def flow(places: Field) -> Field:
    """A vortex in a steady current: the shift in pixels, as [y, x], of particles at [y, x]."""
    y, x = places - SIDE / 2
    swirl = 0.035 * np.exp(-(y**2 + x**2) / (2 * 130**2))
    return np.array([x * swirl + 0.6, -y * swirl + 1.3])


def photograph(particles: Field, rng: np.random.Generator) -> NDArray[np.uint8]:
    """Each particle is a Gaussian spot about three pixels wide, under some sensor noise."""
    down, across = np.exp(-((np.arange(SIDE) - particles[..., None]) ** 2) / 1.3)
    frame = 20 + 110 * down.T @ across + rng.normal(0, 2, (SIDE, SIDE))
    return np.clip(frame, 0, 255).round().astype(np.uint8)


rng = np.random.default_rng(3)
particles = rng.uniform(-8, SIDE + 8, (2, 14_000))
first, second = photograph(particles, rng), photograph(particles + flow(particles), rng)

# Both grids are views of the frames, and each of their rows is a batch of pairs.
queries = sliding_window_view(first[MARGIN:-MARGIN, MARGIN:-MARGIN], (QUERY, QUERY))[::STEP, ::STEP]
windows = sliding_window_view(second, (WINDOW, WINDOW))[::STEP, ::STEP]
rows = zip(windows, queries, strict=True)
matches = np.stack([ferry.tiles.search_pairs(*row, "ncc", subpixel=True) for row in rows])
measured = np.array([matches["subpixel_y"], matches["subpixel_x"]]) - MARGIN

centres = np.indices(matches.shape, np.float64) * STEP + (WINDOW - 1) / 2
error = np.sqrt(np.mean(np.sum((measured - flow(centres)) ** 2, axis=0)))
print(f"{matches.size} vectors, {error:.3f} px RMS from the true flow")
assert error < 0.1

figure, axes = plt.subplots(figsize=(7, 6))
axes.imshow(first, cmap="gray", vmax=600)
arrows = axes.quiver(
    *centres[::-1], *measured[::-1], np.hypot(*measured), angles="xy", cmap="plasma"
)
figure.colorbar(arrows, label="pixels between the frames")
axes.set_title(f"{error:.3f} px RMS from the true flow")
figure.savefig("piv.png")
