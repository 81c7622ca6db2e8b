"""`ferry tiles`: its results, options and outputs."""

import json
import os
import resource

import cv2
import numpy as np
import pytest
from PIL import Image
from tile_tools import luma, matches, noise, ranked, sad_map, save

OPENCV_METHODS = {
    "ssd": cv2.TM_SQDIFF,
    "ssd-normed": cv2.TM_SQDIFF_NORMED,
    "ccorr": cv2.TM_CCORR,
    "ccorr-normed": cv2.TM_CCORR_NORMED,
    "ccoeff": cv2.TM_CCOEFF,
    "ncc": cv2.TM_CCOEFF_NORMED,
}


@pytest.fixture
def scene(tmp_path):
    """image.png, and query.png, which was cut from it at x = 17, y = 9."""
    image = noise((30, 41, 3))
    query = image[9:16, 17:25]
    save(tmp_path, "image.png", image)
    save(tmp_path, "query.png", query)
    return image, query


def scores(ferry, *arguments):
    ferry("tiles", *arguments, "--map", "map.npy")
    return np.load(ferry.folder / "map.npy")


def test_a_crop_of_a_photograph_is_found_at_its_own_place(ferry, tmp_path, data, device):
    photograph = data / "images" / "chelsea.png"
    Image.open(photograph).crop((150, 100, 158, 107)).save(tmp_path / "eye.png")
    result = ferry("tiles", "eye.png", photograph, "--device", device)
    assert result.stdout == f"file,image,x,y,score\n{photograph},0,150,100,0\n"
    assert result.stderr == ""


def test_the_sad_map_is_exact(ferry, scene, device):
    found = scores(ferry, "query.png", "image.png", "--device", device)
    assert found.dtype == np.uint32
    assert np.array_equal(found, sad_map(*scene)[None])


def assert_like_opencv(ferry, metric, image, query, mask):
    expected = cv2.matchTemplate(image, query, OPENCV_METHODS[metric], mask=mask)
    names = [save(ferry.folder, "q.npy", query), save(ferry.folder, "i.npy", image)]
    if mask is not None:
        names += ["--mask", save(ferry.folder, "m.npy", mask)]
    result = ferry("tiles", *names, "--metric", metric, "--map", "map.npy")
    found = np.load(ferry.folder / "map.npy")[0]
    assert abs(found - expected).max() <= 1e-4 * abs(expected).max()

    best = expected.argmin() if metric.startswith("ssd") else expected.argmax()
    assert matches(result)[0][2:4] == np.unravel_index(best, expected.shape)[::-1]


@pytest.mark.parametrize("metric", OPENCV_METHODS)
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("mask", ["none", "binary", "weights", "per channel"])
def test_metrics_agree_with_opencv(ferry, metric, dtype, mask):
    image = noise((30, 41, 3), dtype)
    masks = {
        "none": None,
        "binary": noise((7, 8), seed=1) // 128 * 200,
        "weights": noise((7, 8), np.float32, seed=2),
        "per channel": noise((7, 8, 3), np.float32, seed=3),
    }
    assert_like_opencv(ferry, metric, image, image[9:16, 17:25].copy(), masks[mask])


def test_ncc_of_a_large_query_in_a_photograph_agrees_with_opencv(ferry, data):
    image = np.asarray(Image.open(data / "images" / "chelsea.png"))
    assert_like_opencv(ferry, "ncc", image, image[80:144, 130:194].copy(), None)


class TestRanking:
    @pytest.fixture
    def everything(self, tmp_path):
        """Every window of a folder with several sizes and many ties, best first."""
        query = noise((2, 3), seed=99) // 64
        save(tmp_path, "query.png", query)
        images = []
        for number in range(12):
            pixels = noise((6 + number // 3, 9), seed=number) // 64
            images.append((save(tmp_path, f"set/{number:02}.png", pixels), 0, pixels))
        batch = noise((3, 5, 7), seed=50) // 64
        name = save(tmp_path, "set/batch.npy", batch)
        return ranked(images + [(name, n, batch[n]) for n in range(3)], query)

    @pytest.mark.parametrize("top", [1, 37, 10**9])
    def test_top_spans_files_with_ties_by_file_image_y_x(self, ferry, everything, top):
        assert matches(ferry("tiles", "query.png", "set", "--top", top)) == everything[:top]

    def test_a_threshold_is_inclusive_and_gives_every_match(self, ferry, everything):
        expected = [row for row in everything if row[4] <= 4]
        assert matches(ferry("tiles", "query.png", "set", "--threshold", 4)) == expected
        assert (
            matches(ferry("tiles", "query.png", "set", "--threshold=4", "--top=3")) == expected[:3]
        )
        assert matches(ferry("tiles", "query.png", "set", "--threshold", -1)) == []

    def test_per_image_counts_within_each_image(self, ferry, everything):
        expected = []
        for row in everything:
            if sum(row[:2] == kept[:2] for kept in expected) < 2:
                expected.append(row)
        assert matches(ferry("tiles", "query.png", "set", "--top", 2, "--per-image")) == expected

    def test_min_distance_drops_neighbours_of_better_matches(self, ferry, everything):
        expected = []
        for row in everything:
            rivals = [kept for kept in expected if kept[:2] == row[:2]]
            if all(max(abs(row[2] - k[2]), abs(row[3] - k[3])) >= 3 for k in rivals):
                expected.append(row)
        result = ferry("tiles", "query.png", "set", "--top", 25, "--min-distance", 3)
        assert matches(result) == expected[:25]

    def test_the_highest_correlation_is_best_across_files(self, ferry, everything):
        arguments = ["tiles", "query.png", "set", "--metric", "ccorr"]
        every = matches(ferry(*arguments, "--threshold", 0))
        assert len(every) == len(everything)
        assert [row[4] for row in every] == sorted((row[4] for row in every), reverse=True)
        assert matches(ferry(*arguments, "--top", 9)) == every[:9]


def test_subpixel_finds_a_fractional_shift(ferry, tmp_path):
    def blob(size, centre_x, centre_y):
        y, x = np.mgrid[:size, :size]
        return np.exp(-((x - centre_x) ** 2 + (y - centre_y) ** 2) / 18).astype(np.float32)

    names = save(tmp_path, "q.npy", blob(15, 7, 7)), save(tmp_path, "i.npy", blob(40, 20.3, 17.8))
    [row] = matches(ferry("tiles", *names, "--metric", "ssd", "--subpixel"))
    assert row[2:4] == pytest.approx((13.3, 10.8), abs=0.02)


def test_several_queries_are_ranked_apart_and_numbered(ferry, tmp_path, scene):
    image, _ = scene
    pages = [Image.fromarray(image[y : y + h, x : x + 5]) for x, y, h in [(3, 20, 4), (30, 1, 9)]]
    pages[0].save(tmp_path / "queries.tif", save_all=True, append_images=pages[1:])
    save(tmp_path, "strip.png", image[19:25])
    result = ferry("tiles", "queries.tif", "strip.png", "image.png")
    assert (
        result.stdout == "file,image,x,y,score,query\nstrip.png,0,3,1,0,0\nimage.png,0,30,1,0,1\n"
    )
    assert "query 1 is larger" in ferry.fails("tiles", "queries.tif", "strip.png")
    assert "several" in ferry.fails("tiles", "queries.tif", "image.png", "--map", "map.npy")


class TestMasks:
    @pytest.mark.parametrize("alphas", [[0, 255], [0, 51, 255], [255]])
    def test_the_alpha_of_a_query_weighs_its_pixels(self, ferry, tmp_path, scene, alphas):
        image, query = scene
        alpha = np.random.default_rng(1).choice(alphas, (7, 8, 1)).astype(np.uint8)
        save(tmp_path, "cut.png", np.dstack([np.where(alpha, query, 0), alpha]))
        found = scores(ferry, "cut.png", "image.png")[0]
        assert found == pytest.approx(sad_map(image, query, alpha / 255), rel=1e-5)
        assert found[9, 17] == 0
        assert alphas != [255] or found.dtype == np.uint32

    def test_an_integer_mask_is_on_or_off_and_replaces_the_alpha(self, ferry, tmp_path, scene):
        image, query = scene
        mask = noise((7, 8), seed=1) // 100
        save(tmp_path, "cut.png", np.dstack([query, noise((7, 8), seed=2)]))
        found = scores(ferry, "cut.png", "image.png", "--mask", save(tmp_path, "m.png", mask))
        assert np.array_equal(found[0], sad_map(image, query, mask[..., None] > 0))

    def test_a_mask_as_people_save_it(self, ferry, tmp_path, scene):
        mask = noise((7, 8), seed=1) > 99
        picture = Image.fromarray(mask)
        turned = Image.Exif()
        turned[274] = 6
        picture.save(tmp_path / "маска 1.TIF", compression="group4")
        picture.convert("P").save(tmp_path / "palette.png")
        picture.convert("RGB").save(tmp_path / "colour.png")
        picture.rotate(90, expand=True).save(tmp_path / "turned.png", exif=turned.tobytes())
        names = ["маска 1.TIF", "palette.png", "colour.png", "turned.png"]
        names += [
            save(tmp_path, "deep.png", mask * np.uint16(256)),
            save(tmp_path, "alpha.png", np.dstack([mask | True, mask]) * np.uint8(255)),
            save(tmp_path, "fortran.npy", np.asfortranarray(mask, ">f4")),
        ]
        for name in names:
            found = scores(ferry, "query.png", "image.png", "--mask", name)
            assert np.array_equal(found[0], sad_map(*scene, mask[..., None])), name

    @pytest.mark.parametrize(
        ("mask", "cause"),
        [
            (np.ones((8, 7)), "query's size, 8x7"),
            (np.zeros((7, 8)), "zero everywhere"),
            (np.full((7, 8), -1.0), "weight of -1"),
            (np.full((7, 8), np.nan), "weight of nan"),
            (np.ones((7, 8, 2)), "2 channels"),
            (np.ones((2, 7, 8, 1)), "several images"),
        ],
    )
    def test_a_bad_mask_is_refused(self, ferry, tmp_path, scene, mask, cause):
        save(tmp_path, "m.npy", mask)
        assert cause in ferry.refuses("m.npy", "tiles", "query.png", "image.png", "--mask", "m.npy")


class TestUnlikeImages:
    def test_a_grey_query_meets_the_luma_of_colour(self, ferry, tmp_path, scene):
        image, query = scene
        found = scores(ferry, save(tmp_path, "grey.png", luma(query)), "image.png")
        assert np.array_equal(found[0], sad_map(luma(image), luma(query)))

    def test_a_colour_query_meets_grey_as_luma_in_three_channels(self, ferry, tmp_path, scene):
        image, query = scene
        found = scores(ferry, "query.png", save(tmp_path, "grey.png", luma(image)), "image.png")
        assert np.array_equal(found, [3 * sad_map(luma(image), luma(query)), sad_map(image, query)])

    @pytest.mark.parametrize("deep", ["query", "first", "last"])
    def test_one_16_bit_file_puts_every_score_on_its_scale(self, ferry, tmp_path, deep):
        shapes = {"query": (4, 5), "first": (9, 11), "last": (9, 11)}
        stored = {
            name: noise(shape, np.uint16 if name == deep else np.uint8, seed)
            for seed, (name, shape) in enumerate(shapes.items())
        }
        query, *images = (stored[name] * (1.0 if name == deep else 257.0) for name in shapes)
        found = scores(ferry, *(save(tmp_path, f"{name}.png", stored[name]) for name in shapes))
        assert np.array_equal(found, [sad_map(image, query) for image in images])

    def test_floats_meet_integers_unscaled(self, ferry, tmp_path, scene):
        image, query = scene
        found = scores(ferry, "query.png", "image.png", save(tmp_path, "f.npy", image + 0.5))
        assert found.dtype == np.float64
        assert np.array_equal(found, [sad_map(image, query), sad_map(image + 0.5, query)])

    def test_other_channel_counts_are_refused(self, ferry, tmp_path, scene):
        message = ferry.fails("tiles", "query.png", save(tmp_path, "two.npy", noise((20, 20, 2))))
        assert "two.npy: has 2 channels and the query has 3" in message

    def test_small_images_are_skipped_unless_there_is_no_other(self, ferry, tmp_path, scene):
        result = ferry(
            "tiles", "query.png", save(tmp_path, "small.png", noise((6, 50))), "image.png"
        )
        assert matches(result) == [("image.png", 0, 17, 9, 0)]
        assert "small.png" in result.stderr
        assert "smaller than the query" in ferry.fails("tiles", "image.png", "query.png")

    def test_a_flat_query_is_refused_under_ncc(self, ferry, tmp_path, scene):
        save(tmp_path, "plain.png", np.full((4, 4, 3), 9, np.uint8))
        assert "plain.png" in ferry.fails("tiles", "plain.png", "image.png", "--metric", "ncc")


class TestCollections:
    def test_a_folder_is_searched_in_depth_for_visible_images(self, ferry, tmp_path, scene):
        names = ["set/B.PNG", "set/a/deep.Tiff", "set/c.npy", "set/кот 猫.png"]
        for name in [*names, "set/.hidden.png", "set/other.gif"]:
            save(tmp_path, name, scene[0])
        (tmp_path / "set/notes.txt").write_text("no image")
        (tmp_path / "set/circle").symlink_to(tmp_path / "set")
        os.mkfifo(tmp_path / "set/pipe.png")
        result = ferry("tiles", "query.png", "set/", "--per-image")
        assert matches(result) == [(name, 0, 17, 9, 0) for name in names]
        assert "passed over 1 " in result.stderr

    def test_an_empty_folder_is_an_error(self, ferry, tmp_path, scene):
        (tmp_path / "empty").mkdir()
        assert "empty: this folder has no" in ferry.fails("tiles", "query.png", "empty")

    def test_unreadable_files_are_named_once_and_the_rest_searched(self, ferry, tmp_path, scene):
        (tmp_path / "cut.png").write_bytes((tmp_path / "image.png").read_bytes()[:900])
        save(tmp_path, "wide.npy", scene[0] + np.float32(1))
        files = ["cut.png", "image.png", "absent.jpg", "wide.npy"]
        result = ferry.run("tiles", "query.png", *files, "--quiet", "--map", "map.npy")
        assert result.returncode == 1
        assert matches(result) == [("image.png", 0, 17, 9, 0)]
        assert [result.stderr.count(name) for name in files] == [1, 0, 1, 0]
        assert "2 of 4 files" in result.stderr
        assert not list(tmp_path.glob("*map*"))

    @pytest.mark.parametrize("threads", [1, 7])
    def test_many_files_keep_their_order(self, ferry, tmp_path, threads):
        images, query = noise((700, 5, 6)), noise((4, 4), seed=1)
        for number, image in enumerate(images):
            save(tmp_path, f"set/{number:03}.{'npy' if number % 5 else 'png'}", image)
        found = scores(ferry, save(tmp_path, "q.png", query), "set", "--threads", threads)
        assert np.array_equal(found, [sad_map(image, query) for image in images])

    def test_images_keep_their_numbers_across_batches(self, ferry, tmp_path):
        images = noise((140_000, 4, 4, 1))
        places = [0, 65_535, 65_536, 139_999]
        images[places] = images[0]
        names = save(tmp_path, "q.npy", images[0]), save(tmp_path, "batch.npy", images)
        rows = matches(ferry("tiles", *names, "batch.npy", "--threshold", 0))
        assert [row[1] for row in rows] == places * 2

    def test_memory_does_not_grow_with_the_collection(self, ferry, tmp_path):
        large = np.zeros((10, 100, 2000), np.float64)  # 16 MB, in few windows
        save(tmp_path, "large.npy", np.asarray(large, ">f8"))  # swapped, so not just mapped
        save(tmp_path, "q.npy", large[:1])
        peaks = []
        for count in [1, 60]:
            process = ferry.start(
                "tiles",
                "q.npy",
                *["large.npy"] * count,
                "--threads",
                4,
                env={"ASAN_OPTIONS": "quarantine_size_mb=1"},
            )
            _, status, usage = os.wait4(process.pid, 0)
            process.communicate()
            assert status == 0
            peaks.append(usage.ru_maxrss * 1024)
        assert peaks[1] - peaks[0] < 500e6  # the 60 images are 960 MB

    def test_standard_input_can_be_searched_and_plotted(self, ferry, tmp_path, scene):
        piped = (tmp_path / "image.png").read_bytes()
        result = ferry("tiles", "query.png", "-", "--plot", "plot.png", "--json", input=piped)
        assert json.loads(result.stdout) == [{"file": "-", "image": 0, "x": 17, "y": 9, "score": 0}]


class TestOutputs:
    def test_file_names_stay_text(self, ferry, tmp_path, scene):
        names = [save(tmp_path, name, scene[0]) for name in ['a,"b"\n.png', "=1+1.png"]]
        arguments = ["tiles", "query.png", *names, "--per-image"]
        assert [row[0] for row in matches(ferry(*arguments))] == [names[0], "'" + names[1]]
        assert [row["file"] for row in json.loads(ferry(*arguments, "--json").stdout)] == names

    def test_the_plot_frames_the_match(self, ferry, tmp_path):
        image = np.zeros((100, 200), np.uint8)
        image[30:40, 120:140] = 255
        names = save(tmp_path, "q.png", image[30:40, 120:140]), save(tmp_path, "i.png", image)
        ferry("tiles", *names, "--plot", "plot.png")
        plot = np.asarray(Image.open(tmp_path / "plot.png"))[128:]
        ys, xs = np.nonzero((plot == 255).all(axis=2))
        top, bottom, left, right = ys.min(), ys.max(), xs.min(), xs.max()
        assert (right - left + 1) == 2 * (bottom - top + 1)
        frame = plot[[top - 1, bottom + 1, top, top], [left, left, left - 1, right + 1]]
        assert (frame == (255, 196, 48)).all()

    @pytest.mark.parametrize("threshold", [-1, 1e9])
    def test_no_matches_and_very_many_can_be_plotted(self, ferry, tmp_path, scene, threshold):
        save(tmp_path, "batch.npy", noise((14, 50, 60, 3), np.float32))
        ferry("tiles", "query.png", "batch.npy", "--threshold", threshold, "--plot", "plot.png")
        assert (Image.open(tmp_path / "plot.png").height > 200) == (threshold > 0)

    @pytest.mark.parametrize("option", ["--map", "--plot"])
    @pytest.mark.parametrize("victim", ["query.png", "./image.png"])
    def test_an_input_is_never_overwritten(self, ferry, tmp_path, scene, option, victim):
        before = (tmp_path / victim).read_bytes()
        assert "overwrite" in ferry.fails("tiles", "query.png", ".", option, victim)
        assert (tmp_path / victim).read_bytes() == before

    def test_a_mask_is_never_overwritten(self, ferry, tmp_path, scene):
        options = ["--mask", save(tmp_path, "m.npy", np.ones((7, 8))), "--map", "m.npy"]
        assert "overwrite" in ferry.fails("tiles", "query.png", "image.png", *options)

    def test_a_closed_pipe_is_noticed(self, ferry, scene):
        reader, writer = os.pipe()
        os.close(reader)
        assert "standard output" in ferry.fails("tiles", "query.png", "image.png", stdout=writer)
        os.close(writer)

    def test_a_full_disk_leaves_neither_output(self, ferry, scene):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

        outputs = ["--map", "map.npy", "--plot", "plot.png"]
        message = ferry.fails("tiles", "query.png", "image.png", *outputs, preexec_fn=limit_files)
        assert "plot.png: cannot write" in message

    def test_a_map_needs_images_of_one_size(self, ferry, tmp_path, scene):
        save(tmp_path, "other.png", noise((20, 20, 3)))
        message = ferry.fails("tiles", "query.png", "image.png", "other.png", "--map", "map.npy")
        assert "other.png: is 20x20 after images of 41x30" in message


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["i", "--metric", "sum"],
        ["i", "--top", "0"],
        ["i", "--map", "-"],
        ["i", "--plot", "/dev/stdout"],
    ],
)
def test_bad_usage_has_status_2(ferry, arguments):
    ferry.fails("tiles", "q", *arguments, status=2)
