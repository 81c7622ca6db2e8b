"""Each job's definition, written out in NumPy, and data to try it on."""

import itertools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def sad(images, query, mask=1):
    """Of [N, H, W, C] and [h, w, C]."""
    windows = sliding_window_view(images.astype(float), query.shape, axis=(1, 2, 3))[:, :, :, 0]
    return (mask * np.abs(windows - query)).sum(axis=(3, 4, 5))


def ranked(scores):
    """Every window as (image, y, x, score), from the lowest."""
    places = np.argsort(scores, axis=None, kind="stable")
    return list(zip(*np.unravel_index(places, scores.shape), scores.flat[places], strict=True))


def channelize(x, channels, taps, decimation):
    frames = np.arange(len(x) // decimation) * decimation + decimation - 1
    turns = np.outer(np.arange(channels), np.arange(len(x)) + decimation + 1) / channels
    return np.array([np.convolve(row, taps)[frames] for row in x * np.exp(-2j * np.pi * turns)])


def noise(rng, count):
    return rng.standard_normal(2 * count).astype(np.float32).view(np.complex64)


def overlapping(bounds, boxes):
    """For each box, the list of cells."""
    lowest = np.maximum(boxes[:, None, ::2], bounds[:, ::2])
    hits = (lowest <= np.minimum(boxes[:, None, 1::2], bounds[:, 1::2])).all(axis=2)
    return [np.flatnonzero(row).tolist() for row in hits]


def lists(hits):
    offsets, ids = map(np.asarray, hits)
    return [sorted(ids[start:end].tolist()) for start, end in itertools.pairwise(offsets)]


def random_boxes(rng, count, size=0.2):
    low = rng.uniform(-0.1, 1, (count, 3))
    return np.stack([low, low + rng.uniform(0, size, (count, 3))], axis=2).reshape(count, 6)


def tetra_mesh(side):
    """The unit cube, as six tetrahedra in each of side^3 cubes: (points, cells)."""
    points = np.indices((side + 1,) * 3).reshape(3, -1).T / side
    steps = np.array([(side + 1) ** 2, side + 1, 1])
    corners = np.indices((side,) * 3).reshape(3, -1).T @ steps
    paths = np.array([np.cumsum([0, *order]) for order in itertools.permutations(steps)])
    return points, (corners[:, None, None] + paths).reshape(-1, 4)


def bounds_of(points, cells):
    corners = points[cells]
    return np.stack([corners.min(axis=1), corners.max(axis=1)], axis=2).reshape(-1, 6)
