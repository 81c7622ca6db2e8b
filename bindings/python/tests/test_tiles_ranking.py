"""Pairs, joint rankings, angles and scales, and results that stay on the device."""

import cv2
import ferry
import numpy as np
import pytest
from ferry import tiles
from numpy.lib.stride_tricks import sliding_window_view


def test_a_blank_query_leaves_the_batch_its_matches(rng):
    images = rng.integers(0, 256, (40, 28, 28), np.uint8)
    images[32] = 0
    held = ferry.ImageSet(images)
    found = held.search_many(images[:, 9:19, 9:19], "ncc", skip_flat=True)
    assert [len(matches) for matches in found] == [int(i != 32) for i in range(40)]
    with pytest.raises(ValueError, match="query 32: it is flat"):
        held.search_many(images[:, 9:19, 9:19], "ncc")


def test_stacked_buttons_are_kept_apart_along_each_axis():
    screen = np.full((200, 400), 240, np.uint8)
    for i in range(5):
        screen[20 + 30 * i : 41 + 30 * i, 50:251] = 60
    query = screen[16:45, 46:255]
    for spacing in {"min_distance": (25, 209)}, {"max_overlap": 0.1}:
        found = tiles.search(screen, query, "ncc", threshold=0.7, **spacing)
        assert sorted(found.y) == [16, 46, 76, 106, 136]
    with pytest.raises(ValueError, match="min_distance"):
        tiles.search(screen, query, min_distance=(1, 2, 3))


def test_a_joint_ranking_says_which_query_each_match_is_of(rng):
    image = rng.integers(0, 256, (40, 50), np.uint8)
    queries = [image[3:13, 4:14], image[3:13, 5:15], image[20:32, 30:38]]
    found = ferry.ImageSet(image).search_many(queries, "ssd", 2, joint=True, max_overlap=0.25)
    assert found.tolist() == [(0, 3, 4, 0, 0), (0, 20, 30, 0, 2)]
    assert found.dtype.names[-1] == "query"


def test_angles_and_scales_mean_what_they_do_in_opencv(rng):
    scene = cv2.GaussianBlur(rng.random((120, 120), np.float32), (0, 0), 2)
    image = cv2.warpAffine(scene, cv2.getRotationMatrix2D((59.5, 54.5), 35, 1.25), (120, 120))
    angles, scales = range(0, 90, 5), [0.8, 1, 1.25]
    (best,) = tiles.search(image, scene[43:67, 44:76], "ncc", angles=angles, scales=scales)
    assert (best.angle, best.scale, best.height, best.width) == (35, 1.25, 30, 40)
    assert (best.centre_y, best.centre_x) == (54.5, 59.5)
    assert best.score > 0.99


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"angles": []}, ValueError, "angles: the list is empty"),
        ({"angles": "ab"}, TypeError, "angles"),
        ({"scales": [1, 0.01]}, ValueError, "scales: 0.01 leaves no pixels"),
        ({"max_overlap": -1}, ValueError, "max_overlap"),
    ],
)
def test_bad_options_are_named(options, error, words):
    with pytest.raises(error, match=words):
        tiles.search(np.eye(9), np.eye(3), **options)


def test_pairs_read_overlapping_views(rng, device):
    frame = rng.random((20, 100), np.float32)
    windows = sliding_window_view(frame, (20, 20))[0, ::8]
    queries = windows[:, 6:14, 3:12]
    maps = tiles.scores_pairs(windows, queries, "ncc", device=device)
    for window, query, found in zip(windows, queries, maps, strict=True):
        wanted = cv2.matchTemplate(window, query, cv2.TM_CCOEFF_NORMED)
        np.testing.assert_allclose(found, wanted, atol=1e-4)
    frame[:, :20] = 0.5
    found = tiles.search_pairs(windows, queries, "ncc", subpixel=True, device=device)
    assert np.isnan(found.score[0])
    assert found[5].tolist() == (5, 6, 3, 1, 6, 3)
    with pytest.raises(ValueError, match="queries: there are 10 for 11 images"):
        tiles.search_pairs(windows, queries[1:])


def test_results_stay_on_the_callers_queue(rng, device):
    images = rng.integers(0, 256, (3, 12, 14), np.uint8)
    query = images[2, 4:9, 5:9]
    held = ferry.ImageSet(images, device=device)
    queue = ferry.Queue(held.device)
    maps = held.scores(query, queue=queue)
    pairs = held.scores_pairs(np.stack([query] * 3), queue=queue)
    found = held.search_resident([query], threshold=0, capacity=2, queue=queue)
    for each in maps, pairs:
        np.testing.assert_array_equal(each.numpy(), tiles.scores(images, query))
    assert found.positions.numpy().tolist() == [[[2, 4, 5], [-1, -1, -1]]]
    assert found.counts.numpy().tolist() == [1]
