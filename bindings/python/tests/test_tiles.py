import gc
import tracemalloc

import cv2
import ferry
import numpy as np
import pytest
import reference
from ferry import tiles


@pytest.fixture
def images(rng):
    return rng.integers(0, 256, (5, 12, 14, 3), np.uint8)


@pytest.fixture
def query(images):
    return images[3, 2:6, 5:10].copy()


def test_maps_are_exact(images, query, device):
    found = tiles.scores(images, query, device=device)
    assert found.dtype == np.uint32
    np.testing.assert_array_equal(found, reference.sad(images, query))


@pytest.mark.parametrize(
    ("dtype", "scored"), [("u2", "u4"), (">u2", "u4"), ("f4", "f4"), ("f8", "f8")]
)
def test_each_type_has_its_map(images, query, dtype, scored):
    found = tiles.scores(images.astype(dtype), query.astype(dtype))
    assert found.dtype == scored
    np.testing.assert_array_equal(found, reference.sad(images, query))


def test_the_querys_axes_tell_one_image_from_a_batch(images, query):
    colour = reference.sad(images, query)
    grey = reference.sad(images[..., :1], query[..., :1])
    np.testing.assert_array_equal(tiles.scores(images[1], query), colour[1])
    np.testing.assert_array_equal(tiles.scores(list(images), query), colour)
    np.testing.assert_array_equal(tiles.scores(images[..., 0], query[..., 0]), grey)
    np.testing.assert_array_equal(tiles.scores(images[1, ..., 0], query[..., 0]), grey[1])
    assert tiles.scores(images[:1], query).shape == (1, 9, 10)
    assert tiles.scores(images[:0], query).shape == (0, 9, 10)
    assert tiles.scores(np.array([[1, 2, 4]], np.uint8), [[1, 2]]).tolist() == [[0, 3]]


@pytest.mark.parametrize(
    "view",
    [
        np.asfortranarray,
        lambda a: a[::-1, ::-1, ::-1, ::-1],
        lambda a: a[::2, 1:, ::2],
        lambda a: a.transpose(0, 3, 1, 2).copy().transpose(0, 2, 3, 1),
        lambda a: np.broadcast_to(a[0, 0, 0, 0], a.shape),
    ],
)
def test_any_strides_go_in(images, query, view, device):
    found = tiles.scores(view(images), query[::-1], device=device)
    np.testing.assert_array_equal(found, reference.sad(view(images), query[::-1]))


def test_strided_images_and_out_need_no_copy(rng):
    images = rng.integers(0, 256, (400, 64, 64), np.uint8)[::-1, ::2, ::2]
    out = np.empty((30, 30, 400), np.uint32).T
    tracemalloc.start()
    found = tiles.scores(images, images[0, :3, :3], out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found is out
    assert peak < images.size / 20
    np.testing.assert_array_equal(out, reference.sad(images[..., None], images[0, :3, :3, None]))


def test_masks(images, query, rng):
    binary, weights = rng.random((4, 5)) < 0.5, rng.random((4, 5, 3))
    expected = reference.sad(images, query, binary[..., None])
    np.testing.assert_array_equal(tiles.scores(images, query, mask=binary), expected)
    assert (
        tiles.search(images, query, top=9, mask=binary).tolist() == reference.ranked(expected)[:9]
    )
    found = tiles.scores(images, query, "sad", weights)
    np.testing.assert_allclose(found, reference.sad(images, query, weights), rtol=1e-5)


def test_matches_are_records_from_the_best(images, query, device):
    matches = tiles.search(images, query, top=20, device=device)
    assert matches.dtype.names == ("image", "y", "x", "score")
    assert matches.tolist() == reference.ranked(reference.sad(images, query))[:20]
    best = matches[0]
    assert (best.image, best["y"], matches.x[0], matches["score"][0]) == (3, 2, 5, 0)


def test_search_options(images, query):
    every = reference.ranked(reference.sad(images, query))
    assert tiles.search(images, query).tolist() == every[:1]
    limit = every[30][3]
    assert tiles.search(images, query, threshold=limit).tolist() == [
        m for m in every if m[3] <= limit
    ]
    assert tiles.search(images, query, top=4, threshold=limit).tolist() == every[:4]
    assert tiles.search(images, query, threshold=0).tolist() == every[:1]
    assert len(tiles.search(images, query, threshold=-1)) == 0

    firsts = [next(m for m in every if m[0] == image) for image in range(5)]
    assert set(tiles.search(images, query, per_image=True).tolist()) == set(firsts)
    apart = []
    for m in every:
        if all(m[0] != k[0] or max(abs(m[1] - k[1]), abs(m[2] - k[2])) >= 4 for k in apart):
            apart.append(m)
    assert tiles.search(images, query, top=12, min_distance=4).tolist() == apart[:12]
    for method in ("direct", "fft"):
        assert tiles.search(images, query, "ssd", method=method).tolist() == every[:1]


def test_subpixel_finds_a_shift():
    y, x = np.mgrid[:30, :30]
    image = np.exp(-((y - 14.3) ** 2 + (x - 15.8) ** 2) / 20)
    query = np.exp(-((y - 7) ** 2 + (x - 7) ** 2) / 20)[:15, :15]
    (match,) = tiles.search(image, query, "ssd", subpixel=True)
    assert (match.y, match.x) == (7, 9)
    assert (match.subpixel_y, match.subpixel_x) == pytest.approx((7.3, 8.8), abs=0.02)


def test_a_set_keeps_its_own_copy(images, query, device):
    expected = reference.sad(images, query)
    with ferry.ImageSet(images[:2], device=device) as held:
        held.add(list(images[2:]))
        images[:] = 0
        assert (len(held), held.device.name.split(":")[0]) == (5, device)
        np.testing.assert_array_equal(held.scores(query), expected)
        assert held.search(query, top=3).tolist() == reference.ranked(expected)[:3]
    with pytest.raises(ValueError, match="closed"):
        held.search(query)


def test_a_borrowing_set_reads_the_array_and_keeps_it_alive(images, query):
    mine = images.copy()
    held = ferry.ImageSet(mine[::-1], copy=False)
    mine[0, :4, :5] = query
    del mine
    gc.collect()
    assert held.search(query, threshold=0).tolist() == [(1, 2, 5, 0), (4, 0, 0, 0)]
    held.clear()
    held.add(images[..., 0].astype("f4"))
    assert held.search(query[..., 0].astype("f4")).tolist() == [(3, 2, 5, 0)]


def test_three_axes_are_one_image_or_grey_ones(images):
    assert len(ferry.ImageSet(images[0])) == 1
    assert len(ferry.ImageSet(images[..., 0])) == 5
    assert len(ferry.ImageSet(images[..., 0], channels=14)) == 1
    assert len(ferry.ImageSet(images[0], channels=1)) == 12


def test_many_queries_and_sizes(images, query):
    queries = [query, images[0, :2, :2], images[4, 1:, 1:]]
    held = ferry.ImageSet(images)
    for each, found, matches in zip(
        queries, held.scores_many(queries), held.search_many(queries, top=6), strict=True
    ):
        np.testing.assert_array_equal(found, reference.sad(images, each))
        assert matches.tolist() == reference.ranked(found)[:6]
    assert [len(m) for m in held.search_many([query ^ 1, query], threshold=0)] == [0, 1]
    assert tiles.search([images[0, :2], images[3, 1:]], query).tolist() == [(1, 1, 5, 0)]


def test_images_and_maps_can_stay_on_the_device(images, query, device):
    expected = reference.sad(images, query)
    resident = ferry.upload(images, device)
    found = tiles.scores(resident, query, resident=True)
    assert found.device.name == resident.device.name
    np.testing.assert_array_equal(found.numpy(), expected)
    assert tiles.scores(resident[::-1], resident[3, 2:6, 5:10], out=found) is found
    np.testing.assert_array_equal(found.numpy(), expected[::-1])


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("name", [name for name in tiles.__all__ if name.startswith("TM_")])
def test_match_template_agrees_with_opencv(rng, name, masked, dtype):
    assert getattr(tiles, name) == getattr(cv2, name)
    for shape in [(30, 40), (30, 40, 3)]:
        image = rng.integers(0, 256, shape).astype(dtype)
        arguments = image, image[5:14, 8:19], getattr(cv2, name)
        mask = (rng.random((9, 11)) < 0.7).astype(np.uint8) if masked else None
        expected = cv2.matchTemplate(*arguments, mask=mask)
        found = tiles.match_template(*arguments, mask=mask)
        assert found.dtype == np.float32
        np.testing.assert_allclose(found, expected, atol=2e-4 * np.abs(expected).max())
        result = np.empty_like(expected)
        assert tiles.match_template(*arguments, result, mask) is result
        np.testing.assert_array_equal(result, found)
        np.testing.assert_array_equal(tiles.match_template(*arguments, result[1:], mask), found)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"metric": "l1"}, ValueError, "none of sad, ssd"),
        ({"metric": 3}, TypeError, "metric"),
        ({"method": "quick"}, ValueError, "none of auto, direct, fft"),
        ({"top": 0}, ValueError, "top"),
        ({"top": 1.5}, TypeError, "top"),
        ({"top": 2**70}, ValueError, "top"),
        ({"min_distance": -1}, ValueError, "min_distance: -1 is negative"),
        ({"min_distance": 2**70}, ValueError, "min_distance"),
        ({"threshold": "low"}, TypeError, "threshold"),
        ({"threshold": np.nan}, ValueError, "not a number"),
        ({"query": np.zeros((40, 4, 3), np.uint8)}, ValueError, "larger than every image"),
        ({"query": np.zeros((4, 4, 2), np.uint8)}, ValueError, "2 channels"),
        ({"query": np.zeros((4, 4, 3), np.float32)}, ValueError, "the type is float32"),
        ({"query": np.zeros((4, 4), np.uint8)}, ValueError, "4 axes"),
        ({"query": np.zeros(4, np.uint8)}, ValueError, "query"),
        ({"query": [[[300, 0, 0]]]}, ValueError, "do not fit"),
        ({"query": np.zeros((4, 4, 3), np.uint8), "metric": "ncc"}, ValueError, "flat|constant"),
        ({"mask": np.ones((2, 2), bool)}, ValueError, "mask"),
        (
            {"images": np.zeros((9, 9, 3), np.int32)},
            ValueError,
            "uint8, uint16, float32 or float64",
        ),
        ({"images": np.zeros((9, 9, 3), np.float16)}, TypeError, "float16"),
        ({"images": "photo.png"}, TypeError, "images"),
        ({"images": None}, TypeError, "images"),
        ({"device": "tpu"}, ValueError, "not auto, cpu"),
        ({"device": "opencl:99"}, ferry.UnavailableError, "opencl:99"),
        ({"device": 0}, TypeError, "device"),
        ({"threads": 0}, ValueError, "threads"),
    ],
)
def test_bad_arguments_say_what_is_wrong(images, query, change, error, message):
    with pytest.raises(error, match=message):
        tiles.search(**{"images": images, "query": query, **change})


def test_a_bad_out_is_refused(images, query):
    read_only = np.broadcast_to(np.empty((9, 10), np.uint32), (5, 9, 10))
    for out, error, message in [
        (np.empty((5, 9, 10)), ValueError, "must be uint32"),
        (np.empty((5, 9, 9), np.uint32), ValueError, r"\[5, 9, 10\]"),
        (np.empty((5, 9, 10), ">u4"), TypeError, "out"),
        (read_only, ValueError, "read-only"),
        (read_only.tolist(), TypeError, "not an array"),
    ]:
        with pytest.raises(error, match=message):
            tiles.scores(images, query, out=out)
    floats = np.ones((8, 8), np.float32)
    with pytest.raises(ValueError, match="overlaps"):
        tiles.scores(floats, np.ones((1, 1), np.float32), out=floats)
    with pytest.raises(ValueError, match="query"):
        ferry.ImageSet(images).scores(np.zeros(3, np.uint8))
