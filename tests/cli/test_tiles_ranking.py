"""`ferry tiles` over several queries, angles and scales."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image
from tile_tools import matches, noise, save

ACCENT = (255, 196, 48)


def test_a_turned_match_is_reported_and_drawn_turned(ferry, tmp_path):
    scene = cv2.GaussianBlur(noise((120, 120)), (0, 0), 1.5)
    image = cv2.warpAffine(scene, cv2.getRotationMatrix2D((59.5, 59.5), 30, 1.25), (120, 120))
    names = save(tmp_path, "query.png", scene[52:68, 40:80]), save(tmp_path, "image.png", image)
    options = "--metric", "ncc", "--angles", "-10:50:10,90", "--scales", "1,1.25"
    [row] = json.loads(ferry("tiles", *names, *options, "--json", "--plot", "plot.png").stdout)
    box = [row[name] for name in ("angle", "scale", "centre_x", "centre_y", "width", "height")]
    assert box == [30, 1.25, 59.5, 59.5, 50, 20]
    assert matches(ferry("tiles", *names, *options))[0][5:] == tuple(box)

    plot = np.asarray(Image.open(tmp_path / "plot.png").convert("RGB")).astype(int)
    y, x = np.nonzero(abs(plot - ACCENT).sum(axis=2) < 30)
    along = np.linalg.eigh(np.cov(x, -y))[1][:, 1]
    assert np.degrees(np.arctan(along[1] / along[0])) == pytest.approx(30, abs=8)


def test_a_joint_ranking_runs_over_queries_and_files(ferry, tmp_path):
    images = noise((2, 20, 30, 1))
    crops = [
        images[1, 2:8, 3:9],
        images[1, 2:8, 4:10],
        images[0, 9:15, 20:26],
        images[0, :6, :6] * 0,
    ]
    names = [save(tmp_path, "queries.npy", np.stack(crops))]
    names += [save(tmp_path, "a.npy", images[:1, :19]), save(tmp_path, "b.npy", images[1:])]
    options = "--metric", "ncc", "--joint", "--skip-flat", "--top", "2", "--max-overlap", "0.25"
    found = matches(ferry("tiles", *names, *options))
    assert found == [("b.npy", 0, 3, 2, 1, 0), ("a.npy", 0, 20, 9, 1, 2)]


def test_each_axis_has_its_own_distance(ferry, tmp_path):
    names = [save(tmp_path, f"{side}.png", np.zeros((side, side), np.uint8)) for side in (2, 9)]
    found = matches(ferry("tiles", *names, "--top", "9", "--min-distance", "8,4"))
    assert [row[2:4] for row in found] == [(0, 0), (0, 4)]


def test_a_query_larger_than_the_image_may_be_scaled_down(ferry, tmp_path):
    image = noise((12, 12))
    large = image[2:10, 3:11].repeat(2, 0).repeat(2, 1)
    names = save(tmp_path, "large.png", large), save(tmp_path, "image.png", image)
    assert matches(ferry("tiles", *names, "--scales", "1,0.5"))[0][2:7] == (3, 2, 0, 0, 0.5)


def test_a_query_that_fits_at_no_angle_is_an_error(ferry, tmp_path):
    image = noise((30, 12))
    names = save(tmp_path, "q.png", np.rot90(image[2:28, 3:9], -1)), save(tmp_path, "a.png", image)
    assert "at every angle" in ferry.fails("tiles", *names, "--angles", "0,45")
    assert matches(ferry("tiles", *names, "--angles", "0,45,90"))[0][2:6] == (3, 2, 0, 90)


@pytest.mark.parametrize(
    ("option", "value", "status"),
    [
        ("--angles", "", 2),
        ("--angles", "0:90", 2),
        ("--angles", "0:90:-5", 2),
        ("--scales", "0", 2),
        ("--scales", "0.01", 1),
        ("--min-distance", "3,", 2),
        ("--max-overlap", "2", 2),
    ],
)
def test_bad_values_are_named(ferry, tmp_path, option, value, status):
    name = save(tmp_path, "image.png", noise((9, 9)))
    result = ferry.run("tiles", name, name, option, value)
    assert result.returncode == status
    assert option[2:] in result.stderr
