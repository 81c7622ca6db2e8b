"""ferry.dask on two worker processes, against one process."""

import contextlib
import os
import signal

import dask
import dask.array as da
import distributed
import ferry
import ferry.dask
import meshio
import numpy as np
import pytest
import reference
from distributed.diagnostics.plugin import WorkerPlugin
from PIL import Image

POINTS, CELLS = reference.tetra_mesh(5)
BOUNDS = reference.bounds_of(POINTS, CELLS)


@pytest.fixture(scope="module")
def client():
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, distributed.Client(cluster) as client:
        yield client


@pytest.fixture
def images(rng):
    """So few values that many windows tie."""
    return rng.integers(0, 3, (23, 10, 11, 3), np.uint8)


def assert_same(found, expected):
    assert (type(found), found.dtype) == (type(expected), expected.dtype)
    assert found.tolist() == expected.tolist()


def test_searches_equal_those_of_one_process(client, images):
    query = images[17, 2:5, 3:6]
    with ferry.dask.ImageCollection(da.from_array(images, (4, 5, 6, 2))) as collection:
        assert len(collection) == 23
        for options in [
            {},
            {"top": 50},
            {"threshold": 14},
            {"threshold": -1},
            {"threshold": 16, "top": 9, "mask": np.eye(3, dtype=bool)},
            {"top": 2, "per_image": True, "min_distance": 3},
            {"metric": "ccorr", "top": 30, "subpixel": True},
            {"metric": "ssd", "top": 9, "angles": [0, 90, 45], "max_overlap": 0.1},
        ]:
            assert_same(
                collection.search(query, **options), ferry.tiles.search(images, query, **options)
            )
        queries = [query, images[0, :9]]
        for each, found in zip(queries, collection.search_many(queries, top=3), strict=True):
            assert_same(found, ferry.tiles.search(images, each, top=3))
        joint = {"top": 12, "joint": True, "min_distance": (2, 3)}
        assert_same(
            collection.search_many(queries, **joint),
            ferry.ImageSet(images).search_many(queries, **joint),
        )
        with pytest.raises(ValueError, match="larger"):
            collection.search(np.zeros((11, 2, 3), np.uint8))
        with pytest.raises(ValueError, match="channels"):
            collection.search(query[..., :2])
    with pytest.raises(ValueError, match="closed"):
        collection.search(query)

    grey = images[..., :3, 0]
    assert_same(
        ferry.dask.search(grey, grey[5, :4], top=7), ferry.tiles.search(grey, grey[5, :4], top=7)
    )


def test_files_are_read_once_and_may_differ_in_size(client, images, tmp_path):
    paths = [tmp_path / name for name in ["small.png", "batch.NPY", "pages.tif", "alpha.png"]]
    Image.fromarray(images[0, :2]).save(paths[0])
    with open(paths[1], "wb") as file:
        np.save(file, images[1:20])
    Image.fromarray(images[20]).save(
        paths[2], save_all=True, append_images=[Image.fromarray(images[21])]
    )
    Image.fromarray(images[22]).convert("RGBA").save(paths[3])
    collection = ferry.dask.ImageCollection(paths, chunk=1)
    for path in paths:
        path.unlink()

    for query in (images[21, :4, :4], images[0, :2, :2], images[22]):
        expected = ferry.tiles.search([images[0, :2], *images[1:]], query, top=20)
        assert_same(collection.search(query, top=20), expected)
    assert [collection.source(i) for i in (0, 19, 21)] == [
        (paths[0], 0),
        (paths[1], 18),
        (paths[2], 1),
    ]
    with pytest.raises(ValueError, match="larger than every image"):
        collection.search(images[22], scales=[2, 3])
    with pytest.raises(FileNotFoundError, match=r"small\.png"):
        ferry.dask.ImageCollection(paths[:1])
    with pytest.raises(ValueError, match="b: it holds 2 channels"):
        ferry.dask.ImageCollection(
            ["a", "b"], chunk=2, read=lambda name: images[0, ..., : 3 - (name == "b")]
        )


def test_each_worker_picks_its_own_device(client, images):
    first = min(client.run(os.getpid).values())
    blocks = [dask.delayed(block) for block in np.array_split(images, 2)]
    placed = [client.compute(b, workers=w) for b, w in zip(blocks, client.nthreads(), strict=True)]
    shapes = [(12, 10, 11, 3), (11, 10, 11, 3)]
    array = da.concatenate(
        [da.from_delayed(f, s, "u1") for f, s in zip(placed, shapes, strict=True)]
    )
    distributed.wait(placed)
    collection = ferry.dask.ImageCollection(
        array, device=lambda: "opencl" if os.getpid() == first else "cpu"
    )
    assert sorted(collection.devices) == ["cpu", "opencl:0"]
    query = images[3, :4, :5]
    assert_same(collection.search(query, top=40), ferry.tiles.search(images, query, top=40))


def test_chunks_of_any_length_give_the_same_bits(client, rng):
    x, taps = reference.noise(rng, 5000), rng.standard_normal(90)
    expected = ferry.Channelizer(8, taps, 3, select=[5, 1]).process(x)
    chunked = da.from_array(x, ((1, 0, 40, 7, 2, 1951, 2999),))
    found = ferry.dask.channelize(chunked, 8, taps, 3, select=[5, 1])
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(found.compute(), expected)
    assert ferry.dask.channelize(x[:7], 8).compute().shape == (8, 0)
    with pytest.raises(ValueError, match="decimation"):
        ferry.dask.channelize(x, 8, decimation=9)
    with pytest.raises(TypeError, match="samples"):
        ferry.dask.channelize(x.real, 8)


def test_a_raw_recording(client, rng, tmp_path):
    pairs = rng.integers(-999, 999, (5000, 2), np.int16)
    (tmp_path / "x.CI16").write_bytes(pairs.tobytes() + b"\0\0")
    with pytest.warns(match="part of a sample"):
        found = ferry.dask.channelize(tmp_path / "x.CI16", 6, attenuation=60, chunk=1001)
    np.testing.assert_array_equal(
        found.compute(), ferry.Channelizer(6, attenuation=60).process(pairs)
    )
    with pytest.raises(ValueError, match="format"):
        ferry.dask.channelize(tmp_path / "x.wav", 6)


def test_partitions_give_global_ids(client, rng):
    boxes = np.vstack(
        [reference.random_boxes(rng, 50), [-np.inf, np.inf] * 3, [np.nan] * 6, [1, 0] * 3]
    )
    expected = reference.overlapping(BOUNDS, boxes)
    meshes = [meshio.Mesh(POINTS, [("tetra", cells)]) for cells in np.array_split(CELLS, 3)]
    with_ghosts = [np.arange(500), np.arange(749, 299, -1)]
    Locator = ferry.dask.PartitionedLocator
    for locator in [
        Locator([meshes[0], dask.delayed(meshes[1]), BOUNDS[:0], client.submit(lambda: meshes[2])]),
        Locator(da.from_array(BOUNDS, (200, 3))),
        Locator([BOUNDS[ids] for ids in with_ghosts], with_ghosts),
        Locator.split(meshio.Mesh(POINTS, [("tetra", CELLS)]), 5),
    ]:
        offsets, ids = locator.within_bounds(boxes)
        assert [part.tolist() for part in np.split(ids, offsets[1:-1])] == expected
    assert locator.within_bounds([]).offsets.tolist() == [0]
    with pytest.raises(ValueError, match="cannot number 750"):
        Locator([BOUNDS], [[1, 2]])


def test_a_box_goes_only_to_the_partitions_that_it_touches(client, monkeypatch):
    locator = ferry.dask.PartitionedLocator.split(BOUNDS, 8)
    boxes = np.array([[0, 0.1] * 3, [0.9, 1] * 3, [5, 6] * 3])
    assert locator.touches(boxes).sum(axis=1).tolist() == [1, 1, 0]
    sent, submit = [], client.submit
    monkeypatch.setattr(
        client, "submit", lambda *a, **k: sent.append(a[2].tolist()) or submit(*a, **k)
    )
    assert reference.lists(locator.within_bounds(boxes)) == reference.overlapping(BOUNDS, boxes)
    assert sent == [boxes[:1].tolist(), boxes[1:2].tolist()]


@pytest.fixture
def killing_a_worker(client, tmp_path):
    marker = tmp_path / "died"

    class DieOnce(WorkerPlugin):
        """The first worker to start on its second task of this name kills itself."""

        def __init__(self, task):
            self.task, self.started = task, 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing" and self.task in str(key)
            if self.started == 2:
                with contextlib.suppress(FileExistsError):
                    marker.touch(exist_ok=False)
                    os.kill(os.getpid(), signal.SIGKILL)

    def run(task, call):
        client.wait_for_workers(2)
        client.register_plugin(DieOnce(task), name="die")
        result = call()
        client.unregister_worker_plugin("die")
        assert marker.exists()
        return result

    return run


def test_a_search_survives_a_killed_worker(killing_a_worker, images):
    collection = ferry.dask.ImageCollection(images, chunk=3)
    query = images[9, :3, :3]
    found = killing_a_worker("_search", lambda: collection.search(query, top=30))
    assert_same(found, ferry.tiles.search(images, query, top=30))
    assert_same(collection.search(query, top=30), found)


def test_channelizing_survives_a_killed_worker(killing_a_worker, rng):
    x = reference.noise(rng, 20_000)
    found = killing_a_worker("process", ferry.dask.channelize(x, 8, chunk=1999).compute)
    np.testing.assert_array_equal(found, ferry.Channelizer(8).process(x))


def test_box_queries_survive_a_killed_worker(killing_a_worker, rng):
    locator, boxes = ferry.dask.PartitionedLocator.split(BOUNDS, 6), reference.random_boxes(rng, 50)
    found = killing_a_worker("_find", lambda: locator.within_bounds(boxes))
    assert reference.lists(found) == reference.overlapping(BOUNDS, boxes)


def test_points_and_fields_are_as_on_one_locator(client, rng):
    blocks = [("triangle", CELLS[:40, :3]), ("tetra", CELLS)]
    ids = [np.arange(40), 40 + np.arange(len(CELLS))]
    mesh = meshio.Mesh(POINTS, blocks, {"at": POINTS}, {"id": ids})
    whole, parts = ferry.CellLocator(mesh), ferry.dask.PartitionedLocator.split(mesh, 5)
    points = np.vstack([rng.uniform(-0.2, 1.2, (300, 3)), [np.nan, 0, 0]])
    assert_same(parts.locate(points), whole.locate(points))
    assert (parts.locate(POINTS[CELLS[:40, :3]].mean(1)) >= 40).all()

    found, expected = parts.sample(points, snap=0.1), whole.sample(points, snap=0.1)
    assert list(found) == list(expected)
    assert_same(found["valid"], expected["valid"])
    np.testing.assert_allclose(found["at"], expected["at"], atol=1e-14)
    cells = whole.locate(points)
    assert found["id"][cells >= 0].tolist() == cells[cells >= 0].tolist()
    assert parts.sample([], "at")["at"].shape == (0, 3)

    for ours, theirs in zip(
        parts.closest(points, 0.1)[1:], whole.closest(points, 0.1)[1:], strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-14)
    with pytest.raises(ferry.UnsupportedError, match="from bounds"):
        ferry.dask.PartitionedLocator([BOUNDS]).locate(points)
