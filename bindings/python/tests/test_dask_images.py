"""The Dask reader gives the pixels that `ferry tiles` searches."""

import os

import cv2
import numpy as np
import pytest
from ferry.dask import _images
from ferry.dask._images import list_images, read_images
from PIL import Image


def only_image(path, channels=None):
    (batch,) = read_images(path, channels)
    return np.squeeze(batch)


@pytest.mark.parametrize(
    ("name", "dtype", "channels"),
    [
        *[(name, "u2", 3) for name in ("a.png", "a.tif", "a.ppm")],
        *[(name, "u1", 3) for name in ("a.bmp", "a.webp")],
        ("a.pam", "u2", 1),
        ("a.tif", "f8", 1),
    ],
)
def test_samples_keep_every_bit(rng, tmp_path, name, dtype, channels):
    pixels = rng.integers(0, 65536, (5, 7, channels)).astype(dtype)
    cv2.imwrite(str(tmp_path / name), pixels[..., ::-1])
    np.testing.assert_array_equal(only_image(tmp_path / name), pixels.squeeze(), strict=True)


def test_deep_pnm_is_not_rescaled_and_shallow_is(tmp_path):
    (tmp_path / "two").write_bytes(b"P5 2 1 1023\n\x03\xff\x00\x07P2 #\n2 1 15\n15 1")
    assert [a.ravel().tolist() for a in read_images(tmp_path / "two")] == [[1023, 7], [255, 17]]


@pytest.mark.parametrize(
    ("stored", "read"), [(">u2", "u2"), ("i2", "f4"), ("i4", "f8"), ("?", "u1")]
)
def test_arrays_take_a_type_that_can_be_searched(rng, tmp_path, stored, read):
    array = rng.integers(-9, 9, (2, 6, 7)).astype(stored)
    with open(tmp_path / "array.dat", "wb") as file:
        np.save(file, array)
    np.testing.assert_array_equal(
        only_image(tmp_path / "array.dat"), array.astype(read), strict=True
    )


def test_an_imagej_stack_is_read_whole_or_refused(rng, tmp_path):
    stack = rng.integers(0, 65536, (3, 40, 50), np.uint16)
    path = tmp_path / "stack.tif"
    Image.fromarray(stack[0]).save(path, description="ImageJ=1.54\nimages=3\n")
    path.write_bytes(path.read_bytes() + stack[1].tobytes())
    with pytest.raises(ValueError, match=r"stack\.tif: it holds 2 of its 3 images"):
        read_images(path)
    path.write_bytes(path.read_bytes() + stack[2].tobytes())
    np.testing.assert_array_equal(np.concatenate(read_images(path))[..., 0], stack)


def test_frames_orientation_and_alpha(rng, tmp_path):
    frames = rng.integers(0, 256, (2, 4, 6, 4), np.uint8)
    colours = frames[..., :3]
    first, second = map(Image.fromarray, colours)
    first.save(tmp_path / "film.webp", save_all=True, append_images=[second], lossless=True)
    np.testing.assert_array_equal(np.concatenate(read_images(tmp_path / "film.webp")), colours)
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(frames[0]).save(tmp_path / "turned.png", exif=exif)
    np.testing.assert_array_equal(only_image(tmp_path / "turned.png"), np.rot90(colours[0], -1))
    np.testing.assert_array_equal(only_image(tmp_path / "turned.png", 4), np.rot90(frames[0], -1))


def test_a_damaged_file_is_refused_by_name(rng, tmp_path):
    path = tmp_path / os.fsdecode(b"\xff.jpg")
    Image.fromarray(rng.integers(0, 256, (40, 60), np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[:-500] + b"\xff\xd9")
    with pytest.raises(ValueError, match="cannot decode this JPEG") as refusal:
        read_images(path)
    assert str(refusal.value).startswith(str(path))


def test_a_short_fax_is_refused_though_pillow_has_used_libtiff(rng, tmp_path):
    path = tmp_path / "fax.tif"
    page = rng.integers(0, 2, (19, 23)) > 0
    Image.fromarray(page).save(path, compression="group4")
    np.testing.assert_array_equal(only_image(path), 255 * page)
    np.testing.assert_array_equal(Image.open(path), page)
    path.write_bytes(path.read_bytes().replace(b"\3\0\1\0\0\0\x13\0", b"\3\0\1\0\0\0\x28\0"))
    with pytest.raises(ValueError, match="cannot decode this TIFF"):
        read_images(path)


def test_pillow_reads_what_the_program_does_not(rng, tmp_path, monkeypatch):
    pixels = rng.integers(0, 256, (4, 6, 3), np.uint8)
    for name in "a.tga", "a.png":
        Image.fromarray(pixels).save(tmp_path / name)
    np.testing.assert_array_equal(only_image(tmp_path / "a.tga"), pixels)
    monkeypatch.setattr(_images, "formats", "BMP PNM")
    with pytest.warns(UserWarning, match="lacks PNG"):
        np.testing.assert_array_equal(only_image(tmp_path / "a.png"), pixels)


def test_a_folder_stands_for_its_images(tmp_path):
    with pytest.raises(ValueError, match="no image files"):
        list_images(tmp_path)
    for name in "b.PNG", "a/c.npy", "a/.d.png", "notes.txt", "e.gif":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    os.mkfifo(tmp_path / "pipe.png")
    (tmp_path / "link.png").symlink_to(tmp_path / "a")
    with pytest.warns(UserWarning, match="passed over 1 "):
        assert list_images(tmp_path) == [tmp_path / "a/c.npy", tmp_path / "b.PNG"]
