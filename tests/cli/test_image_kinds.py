"""Stacks, Lab and 12-bit TIFF, BMP, PNM and WebP, seen through `ferry tiles`."""

import struct

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps
from test_images import ORIENTATION, RGB, assert_reads_as, encoded, refusal, retagged
from tile_tools import matches, noise, save

BITS, PHOTOMETRIC, WIDTH = 258, 262, 256
GREY = RGB[..., 0]
STACK = noise((6, 19, 23))


def largest_difference(ferry, name, expected):
    """A bound on it, from the sum of the squares."""
    save(ferry.folder, "expected.npy", np.asarray(expected))
    return matches(ferry("tiles", "expected.npy", name, "--metric", "ssd"))[0][4] ** 0.5


@pytest.mark.parametrize(
    ("stack", "options"),
    [
        (STACK, {"imagej": True}),
        (noise((6, 19, 23), np.uint16), {"imagej": True, "byteorder": ">"}),
        (noise((6, 19, 23, 3)), {"imagej": True}),
        (noise((6, 19, 23), np.float32), {"photometric": "minisblack", "rowsperstrip": 4}),
    ],
    ids=["imagej", "big-endian", "rgb", "tifffile"],
)
def test_a_stack_of_one_directory_is_read_whole(ferry, stack, options):
    tifffile.imwrite(ferry.folder / "a.tif", stack, truncate=True, **options)
    with tifffile.TiffFile(ferry.folder / "a.tif") as written:
        assert len(written.pages) == 1
    for image in [0, 1, 5]:
        assert_reads_as(ferry, "a.tif", stack[image], image)
    assert len(matches(ferry("tiles", "expected.npy", "a.tif", "--threshold", 1e30))) == 6


def test_a_stack_that_is_cut_short_is_refused(ferry):
    tifffile.imwrite(ferry.folder / "a.tif", STACK, imagej=True, truncate=True)
    contents = (ferry.folder / "a.tif").read_bytes()[:-100]
    assert "5 of its 6 images" in refusal(ferry, "a.tif", contents)


def test_a_page_that_kept_its_stacks_description_gets_a_warning(ferry):
    save(ferry.folder, "a.tif", GREY, description="ImageJ=1.54\nimages=6\n")
    result = ferry("tiles", save(ferry.folder, "q.npy", GREY), "a.tif")
    assert "counts 6 images, but it holds 1" in result.stderr


@pytest.mark.parametrize("bits", [10, 12, 14])
@pytest.mark.parametrize("photometric", [0, 1])
def test_tiff_of_packed_samples(ferry, bits, photometric):
    pixels = noise((19, 23), np.uint16) >> (16 - bits)
    digits = (pixels[..., None] >> np.arange(bits)[::-1]) & 1
    rows = np.packbits(digits.reshape(19, -1).astype("u1"), axis=1)
    tags = {WIDTH: 23, BITS: bits, PHOTOMETRIC: photometric}
    (ferry.folder / "a.tif").write_bytes(retagged(encoded("tiff", rows), tags))
    assert_reads_as(ferry, "a.tif", pixels if photometric else pixels ^ (2**bits - 1))


@pytest.mark.parametrize("encoding", ["cielab", "icclab"])
@pytest.mark.parametrize("bits", [8, 16])
def test_lab_becomes_srgb(ferry, encoding, bits):
    """Greys, whose sRGB follows from the definition, and sRGB's red under D50."""
    lightness = np.array([0, 20, 40, 60, 80, 100])
    luminance = np.where(lightness > 8, ((lightness + 16) / 116) ** 3, 0)
    greys = np.where(luminance > 0, 255 * (1.055 * luminance ** (1 / 2.4) - 0.055), 0)
    lab = np.array([[[value, 0, 0] for value in lightness] + [[54.29, 80.81, 69.89]]])
    expected = np.array([[[grey] * 3 for grey in greys] + [[255, 0, 0]]]).round().astype("u1")
    step = 2 ** (bits - 8)
    scale = [(255 * step if encoding == "icclab" else 2**bits - 1) / 100, step, step]
    offset = [0, 128 * step, 128 * step] if encoding == "icclab" else 0
    stored = ((lab * scale).round() + offset).astype(int).astype(f"u{bits // 8}")
    tifffile.imwrite(ferry.folder / "a.tif", stored, photometric=encoding, planarconfig="contig")
    assert largest_difference(ferry, "a.tif", expected) <= 3


@pytest.mark.parametrize(
    ("name", "mode", "shown"),
    [
        ("a.bmp", "RGB", "RGB"),
        ("a.BMP", "L", "L"),
        ("a.bmp", "P", "RGB"),
        ("a.bmp", "1", "L"),
        ("a.ppm", "RGB", "RGB"),
        ("a.pgm", "L", "L"),
        ("a.pbm", "1", "L"),
    ],
)
def test_bmp_and_pnm_as_pillow_saves_them(ferry, name, mode, shown):
    picture = Image.fromarray(RGB).convert(mode)
    (ferry.folder / "in").mkdir()
    picture.save(ferry.folder / "in" / name)
    assert_reads_as(ferry, "in", picture.convert(shown))


def bmp(pixels, width, height, bits, compression=0, extra=b"", header=40):
    info = struct.pack("<IiiHHI20x", header, width, height, 1, bits, compression) + extra
    return b"BM" + struct.pack("<I4xI", 0, 14 + len(info)) + info + pixels


GREYS = bytes(np.repeat(np.arange(16) * 10, 4).astype("u1"))
MASKS = struct.pack("<4I", 0xFF, 0xFF00, 0xFF0000, 0xFF000000)
BITMAPS = {
    "top down": (bmp(bytes([3, 2, 1, 0, 6, 5, 4, 0]), 1, -2, 32), [[[1, 2, 3]], [[4, 5, 6]]]),
    "565": (
        bmp(b"\0\xf8\xe0\x07", 2, 1, 16, 3, struct.pack("<3I", 0xF800, 0x7E0, 0x1F)),
        [[[255, 0, 0], [0, 255, 0]]],
    ),
    "alpha": (bmp(bytes([1, 2, 3, 4]), 1, 1, 32, 3, MASKS, 56), [[[1, 2, 3, 4]]]),
    "runs of bytes": (
        bmp(bytes([4, 1, 0, 0, 0, 2, 1, 0, 0, 3, 2, 3, 4, 0, 0, 1]), 4, 2, 8, 1, GREYS),
        [[0, 20, 30, 40], [10] * 4],
    ),
    "runs of nibbles": (
        bmp(bytes([3, 0x12, 0, 3, 0x34, 0x50, 0, 1]), 6, 1, 4, 2, GREYS),
        [[10, 20, 10, 30, 40, 50]],
    ),
    "text bitmap": (b"P1\n# a comment\n3 2\r\n010\n1 1 0\n", [[255, 0, 255], [0, 0, 255]]),
    "text of 4 bits": (b"P2 2 1 15 1 15", [[17, 255]]),
    "text colour": (b"P3 1 1 255\n1 2 3\n", [[[1, 2, 3]]]),
    "a first pixel that is a space": (b"P5 2 1 255\n\n ", [[10, 32]]),
    "a header from Windows": (b"P5\r\n2 1\r\n255\r\n\1\n", [[1, 10]]),
    "pam": (
        b"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 4\nMAXVAL 255\nTUPLTYPE RGB_ALPHA\nENDHDR\n\1\2\3\4",
        [[[1, 2, 3, 4]]],
    ),
}


@pytest.mark.parametrize("kind", BITMAPS)
def test_other_kinds_of_bmp_and_pnm(ferry, kind):
    contents, expected = BITMAPS[kind]
    (ferry.folder / "a").write_bytes(contents)
    assert_reads_as(ferry, "a", np.uint8(expected))


def test_every_image_of_a_pnm_is_read_with_its_values(ferry):
    stack = noise((2, 19, 23), np.uint16) >> 4
    pages = [b"P5 23 19 4095\n" + page.astype(">u2").tobytes() for page in stack]
    (ferry.folder / "a.pgm").write_bytes(b"".join(pages))
    assert_reads_as(ferry, "a.pgm", stack[1], 1)


@pytest.mark.parametrize("options", [{"lossless": True}, {"quality": 60}])
def test_webp_is_read_upright(ferry, options):
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    save(ferry.folder, "a.webp", RGB, exif=exif, **options)
    assert_reads_as(ferry, "a.webp", ImageOps.exif_transpose(Image.open(ferry.folder / "a.webp")))


def test_each_frame_of_a_webp_is_an_image(ferry):
    frames = noise((3, 19, 23, 3))
    later = [Image.fromarray(frame) for frame in frames[1:]]
    save(ferry.folder, "a.webp", frames[0], save_all=True, append_images=later, lossless=True)
    assert_reads_as(ferry, "a.webp", frames[2], 2)


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (encoded("bmp")[:-9], "cannot hold"),
        (bmp(b"", 2**30, 2**30, 8, 1, GREYS), "cannot hold"),
        (bmp(b"\x20\0\0\0", 1, 1, 8, 0, GREYS), "not in its palette"),
        (bmp(bytes([1, 1]), 2, 2, 8, 1, GREYS), "cut short"),
        (bmp(bytes(4), 1, 1, 24, 4), "not supported"),
        (encoded("ppm")[:-1], "cannot hold"),
        (encoded("ppm") + b"more", "not another image"),
        (b"P5 99999999 99999999 255\n.", "cannot hold"),
        (b"P2 2 1 15 1 16", "above the header's maximum"),
        (b"P2 2 1 15 1 x", "a number is missing"),
        (encoded("webp")[:-9], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_files_are_refused(ferry, contents, words):
    assert words in refusal(ferry, "a", contents)
