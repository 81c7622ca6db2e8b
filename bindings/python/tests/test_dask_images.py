"""The Dask reader gives the pixels that `ferry tiles` searches."""

import cv2
import numpy as np
import pytest
from ferry.dask._images import list_images, read_images
from PIL import Image


def only_image(path):
    (batch,) = read_images(path)
    return np.squeeze(batch)


@pytest.mark.parametrize("name", ["deep.png", "deep.tif", "deep.ppm"])
def test_16_bit_colour_keeps_every_bit(rng, tmp_path, name):
    pixels = rng.integers(0, 65536, (5, 7, 3), np.uint16)
    cv2.imwrite(str(tmp_path / name), pixels[..., ::-1])
    np.testing.assert_array_equal(only_image(tmp_path / name), pixels, strict=True)


def test_deep_pnm_is_not_rescaled_and_shallow_is(tmp_path):
    (tmp_path / "two").write_bytes(b"P5 2 1 1023\n\x03\xff\x00\x07P5 #\n2 1 15\n\x0f\x01")
    assert [a.ravel().tolist() for a in read_images(tmp_path / "two")] == [[1023, 7], [255, 17]]


@pytest.mark.parametrize(
    ("stored", "read"), [(">u2", "u2"), ("i2", "f4"), ("i4", "f8"), ("?", "u1")]
)
def test_arrays_take_a_type_that_can_be_searched(rng, tmp_path, stored, read):
    array = rng.integers(-9, 9, (2, 6, 7)).astype(stored)
    with open(tmp_path / "array.dat", "wb") as file:
        np.save(file, array)
    (batch,) = read_images(tmp_path / "array.dat")
    np.testing.assert_array_equal(batch, array[..., None].astype(read), strict=True)
    assert read_images(tmp_path / "array.dat", channels=7)[0].shape == (1, 2, 6, 7)


def test_an_imagej_stack_is_read_whole_or_refused(rng, tmp_path):
    stack = rng.integers(0, 65536, (3, 4, 5), np.uint16)
    path = tmp_path / "stack.tif"
    Image.fromarray(stack[0]).save(path, description="ImageJ=1.54\nimages=3\n")
    with pytest.raises(ValueError, match=r"stack\.tif: it claims 3 images"):
        read_images(path)
    path.write_bytes(path.read_bytes() + stack[1:].tobytes())
    np.testing.assert_array_equal(np.concatenate(read_images(path))[..., 0], stack)


def test_frames_orientation_and_palettes(rng, tmp_path):
    frames = rng.integers(0, 256, (2, 4, 6, 3), np.uint8)
    first, second = map(Image.fromarray, frames)
    first.save(tmp_path / "film.webp", save_all=True, append_images=[second], lossless=True)
    np.testing.assert_array_equal(np.concatenate(read_images(tmp_path / "film.webp")), frames)
    exif = Image.Exif()
    exif[274] = 6
    first.save(tmp_path / "turned.png", exif=exif)
    np.testing.assert_array_equal(only_image(tmp_path / "turned.png"), np.rot90(frames[0], -1))
    grey = Image.fromarray(frames[0, ..., 0]).convert("P")
    grey.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    grey.save(tmp_path / "grey.bmp")
    np.testing.assert_array_equal(only_image(tmp_path / "grey.bmp"), 255 - frames[0, ..., 0])


def test_a_folder_stands_for_its_images(tmp_path):
    for name in "b.PNG", "a/c.npy", "a/.d.png", "notes.txt":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list_images(tmp_path) == [tmp_path / "a/c.npy", tmp_path / "b.PNG"]
