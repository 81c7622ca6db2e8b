"""`ferry tiles --pairs` and `--grid`."""

import json

import numpy as np
import pytest
from PIL import Image
from tile_tools import luma, matches, noise, sad_map, save

ACCENT = (255, 196, 48)


def best_of(scores):
    """As x, y and score."""
    y, x = np.unravel_index(scores.argmin(), scores.shape)
    return x, y, scores.min()


def spots(dx, dy, side=96):
    """A frame of particles, all moved by this much."""
    places = np.random.default_rng(1).uniform(-4, side + 4, (2, 600, 1))
    places += np.reshape([dy, dx], (2, 1, 1))
    down, across = np.exp(-((np.arange(side) - places) ** 2) / 1.3)
    return (20 + 100 * down.T @ across).clip(0, 255).round().astype(np.uint8)


def test_each_query_meets_its_own_image(ferry, tmp_path, device):
    images, queries = noise((5, 9, 12)), noise((5, 4, 6), seed=1)
    names = [save(tmp_path, "q.npy", queries), save(tmp_path, "a.npy", images[:4])]
    names += [save(tmp_path, "b.png", images[4])]
    found = matches(ferry("tiles", *names, "--pairs", "--map", "map.npy", "--device", device))
    maps = [sad_map(*pair) for pair in zip(images, queries, strict=True)]
    assert found == [(names[1 + n // 4], n % 4, *best_of(maps[n]), n) for n in range(5)]
    np.testing.assert_array_equal(np.load(tmp_path / "map.npy"), maps)


def test_pairs_stay_in_step_over_unlike_images(ferry, tmp_path):
    colour = noise((3, 14, 15, 3))
    names = [save(tmp_path, "q.npy", np.stack([colour[n, n : n + 4, 2:7] for n in range(3)]))]
    names += [save(tmp_path, "a.png", colour[0]), save(tmp_path, "b.png", luma(colour[1, :9]))]
    names += [save(tmp_path, "c.npy", colour[2] * np.uint16(257))]
    found = matches(ferry("tiles", *names, "--pairs"))
    assert found == [(names[1 + n], 0, 2, n, 0, n) for n in range(3)]


def test_a_pair_with_nothing_to_match_keeps_its_row(ferry, tmp_path):
    images = noise((3, 9, 12))
    queries = np.stack([images[0, :5, :6] * 0, images[1, 2:7, 3:9], noise((5, 6), seed=1)])
    command = "tiles", save(tmp_path, "q.npy", queries), save(tmp_path, "a.npy", images)
    command += "--pairs", "--metric", "ncc", "--subpixel"
    lines = ferry(*command, "--plot", "plot.png").stdout.splitlines()
    assert lines[1:3] == ["a.npy,0,nan,nan,nan,0", "a.npy,1,3.0000,2.0000,1,1"]
    assert json.loads(ferry(*command, "--json").stdout)[0]["score"] is None
    assert matches(ferry(*command, "--threshold", 0.9)) == [("a.npy", 1, 3, 2, 1, 1)]


def test_a_grid_seeks_each_patch_near_its_own_place(ferry, tmp_path, device):
    first, later = noise((19, 30, 3)), noise((2, 19, 30, 3), seed=1)
    names = save(tmp_path, "q.png", first), save(tmp_path, "a.npy", later)
    options = "--grid", "6,4", "--step", "9,5", "--reach", "3,2", "--map", "map.npy"
    found = matches(ferry("tiles", *names, *options, "--device", device))
    places = [(n, top, left) for n in (0, 1) for top in (2, 7, 12) for left in (3, 12, 21)]
    maps = np.load(tmp_path / "map.npy")
    for (n, top, left), row, written in zip(places, found, maps, strict=True):
        window = later[n, top - 2 : top + 6, left - 3 : left + 9]
        scores = sad_map(window, first[top : top + 4, left : left + 6])
        x, y, score = best_of(scores)
        assert row == ("a.npy", n, left + x - 3, top + y - 2, score, left, top, x - 3, y - 2)
        np.testing.assert_array_equal(written, scores)


def test_paired_frames_give_their_shifts_to_a_tenth_of_a_pixel(ferry, tmp_path):
    shifts = np.array([(1.3, -2.6), (-0.4, 0.25)])
    names = [save(tmp_path, "q.npy", np.stack([spots(0, 0), spots(5, 5)]))]
    names += [save(tmp_path, "a.npy", np.stack([spots(*shifts[0]), spots(*shifts[1] + 5)]))]
    options = "--pairs", "--grid", 24, "--metric", "ncc", "--subpixel", "--json"
    rows = json.loads(ferry("tiles", *names, *options).stdout)
    assert [row["query"] for row in rows] == [0] * 25 + [1] * 25
    errors = [(row["dx"], row["dy"]) - shifts[row["query"]] for row in rows]
    assert np.sqrt(np.square(errors).sum(axis=1).mean()) < 0.1


def test_the_plot_of_a_grid_points_along_the_shift(ferry, tmp_path):
    names = save(tmp_path, "q.png", spots(0, 0, 48)), save(tmp_path, "a.png", spots(4, -2, 48))
    ferry("tiles", *names, "--grid", 24, "--plot", "plot.png")
    plot = np.asarray(Image.open(tmp_path / "plot.png").convert("RGB")).astype(int)
    y, x = np.nonzero(abs(plot - ACCENT).sum(axis=2) < 100)
    assert np.polyfit(x, y, 1)[0] == pytest.approx(-0.5, abs=0.1)
    assert x.mean() > (x.min() + x.max()) / 2  # the head is at the right


@pytest.mark.parametrize(
    ("arguments", "words", "status"),
    [
        ("two.npy one.png --pairs", "two.npy: holds 2 queries, but the images number 1", 1),
        ("one.png two.npy --pairs", "two.npy: there are more images than the 1 in one.png", 1),
        ("two.npy missing.png one.png --pairs", "missing.png: ", 1),
        ("two.npy small.png one.png --pairs", "small.png: the image, 5x5, is smaller", 1),
        ("sizes.tif two.npy --pairs", "query 1 differs in size", 1),
        ("alpha.png one.png --pairs", "pairs take no mask", 1),
        ("two.npy two.npy --grid 4", "add --pairs", 1),
        ("one.png small.png --grid 4", "small.png: is 5x5 and the query is 9x9", 1),
        ("one.png one.png --grid 6", "lower --grid or --reach", 1),
        (f"one.png one.png --grid 2 --reach {2**63 - 1}", "lower --grid or --reach", 1),
        ("one.png one.png --grid 0", "--grid: '0'", 2),
        ("one.png one.png --step 2", "--step needs --grid", 2),
        ("one.png one.png --pairs --top 2", "--top does not go with --pairs", 2),
        ("one.png one.png --grid 4 --angles 5", "--angles does not go with --grid", 2),
    ],
)
def test_what_cannot_be_paired_is_refused(ferry, tmp_path, arguments, words, status):
    shapes = {"two.npy": (2, 9, 9), "one.png": (9, 9), "small.png": (5, 5), "alpha.png": (4, 4, 2)}
    for name, shape in shapes.items():
        save(tmp_path, name, noise(shape))
    later = [Image.fromarray(noise((4, 5)))]
    save(tmp_path, "sizes.tif", noise((4, 4)), save_all=True, append_images=later)
    assert words in ferry.fails("tiles", *arguments.split(), status=status)
