"""What the tests of `ferry tiles` share."""

import csv
import io

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image


def noise(shape, dtype=np.uint8, seed=0):
    random = np.random.default_rng(seed)
    if np.issubdtype(dtype, np.floating):
        return random.random(shape).astype(dtype)
    return random.integers(0, np.iinfo(dtype).max, shape, dtype=dtype, endpoint=True)


def save(folder, name, pixels, **options):
    """Saves an array in the format of the name's extension, and returns the name."""
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".npy":
        np.save(path, pixels)
    else:
        Image.fromarray(pixels).save(path, **options)
    return name


def matches(result):
    """The rows that a run printed, as (file, image, x, y, score)."""
    header, *rows = csv.reader(io.StringIO(result.stdout, newline=""))
    assert header[:5] == ["file", "image", "x", "y", "score"]
    return [(name, *map(float, numbers)) for name, *numbers in rows]


def sad_map(image, query, weights=1.0):
    """The definition, for one image."""
    image, query = np.atleast_3d(image.astype(float), query.astype(float))
    windows = sliding_window_view(image, query.shape)[:, :, 0]
    return (abs(windows - query) * weights).sum(axis=(2, 3, 4))


def ranked(named_images, query):
    """Every window of (file, image, pixels) triples, in the order of the program's rows."""
    rows = [
        (name, index, x, y, score)
        for name, index, pixels in named_images
        for (y, x), score in np.ndenumerate(sad_map(pixels, query))
    ]
    return sorted(rows, key=lambda row: row[4])


def luma(rgb):
    return np.asarray(Image.fromarray(rgb).convert("L"))
