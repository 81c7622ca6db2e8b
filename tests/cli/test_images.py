"""The image readers, seen through `ferry tiles`."""

import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps
from tile_tools import matches, noise, save

RGB = noise((19, 23, 3))
ORIENTATION = 274


def assert_reads_as(ferry, name, expected, image=0):
    """Only the same pixels in the same places score 0 against the whole image."""
    save(ferry.folder, "expected.npy", np.asarray(expected))
    rows = matches(ferry("tiles", "expected.npy", name, "--threshold", 1e30))
    assert [row[1:] for row in rows if row[1] == image] == [(image, 0, 0, 0)]


def refusal(ferry, name, contents):
    (ferry.folder / name).write_bytes(contents)
    message = ferry.fails("tiles", save(ferry.folder, "q.npy", RGB[:2, :2]), name)
    assert message.startswith(f"ferry: {name}: ")
    return message


def encoded(kind, pixels=RGB, **options):
    stream = io.BytesIO()
    if kind == "npy":
        np.save(stream, pixels)
    else:
        Image.fromarray(pixels).save(stream, kind, **options)
    return stream.getvalue()


def tiff(pixels, order="<", tile=None, planar=False, tags=()):
    """An uncompressed TIFF of [H, W, C] pixels, in layouts that Pillow does not write."""
    height, width, channels = pixels.shape
    rows, columns = tile or (5, width)
    padded = np.pad(pixels, [(0, -height % rows if tile else 0), (0, -width % columns), (0, 0)])
    padded = padded.astype(pixels.dtype.newbyteorder(order))
    blocks = [
        plane[y : y + rows, x : x + columns].tobytes()
        for plane in (np.moveaxis(padded, 2, 0) if planar else [padded])
        for y in range(0, height, rows)
        for x in range(0, width, columns)
    ]
    sizes = [len(block) for block in blocks]
    offsets = list(8 + np.cumsum([0, *sizes[:-1]]))
    fields = {256: [width], 257: [height], 258: [8 * pixels.itemsize], 277: [channels]}
    fields |= {262: [2 if channels == 3 else 1], 284: [1 + planar]}
    fields |= {339: ["uif".index(pixels.dtype.kind) + 1]}
    if tile:
        fields |= {322: [columns], 323: [rows], 324: offsets, 325: sizes}
    else:
        fields |= {273: offsets, 278: [rows], 279: sizes}
    body, entries = b"".join(blocks), []
    for tag, values in sorted((fields | dict(tags)).items()):
        value = values[0] if len(values) == 1 else 8 + len(body)
        body += struct.pack(f"{order}{len(values)}I", *values)
        entries.append(struct.pack(f"{order}HHII", tag, 4, len(values), value))
    header = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(body))
    return header + body + struct.pack(f"{order}H", len(entries)) + b"".join(entries) + bytes(4)


@pytest.mark.parametrize(
    "name",
    ["16bit.cropped.tif", "Landscape_6.jpg", "camera.png", "chelsea.png", "horse.png",
     "multipage.tif", "pil123p.png", "rocket.jpg"],
)  # fmt: skip
def test_sample_files_read_as_pillow_reads_them(ferry, data, name):
    path = data / "images" / name
    picture = Image.open(path)
    for page in range(getattr(picture, "n_frames", 1)):
        picture.seek(page)
        upright = ImageOps.exif_transpose(picture)
        if upright.mode == "P":
            upright = upright.convert("RGBA")
        assert_reads_as(ferry, path, upright, page)


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        *[("a.png", mode, {}) for mode in ["1", "L", "LA", "P", "RGB", "RGBA"]],
        *[("a.jpg", mode, {}) for mode in ["L", "RGB"]],
        *[("a.tif", mode, {}) for mode in ["1", "L", "LA", "P", "RGB", "RGBA", "I", "F"]],
        ("a.png", "P", {"transparency": 3}),
        ("a.jpg", "RGB", {"progressive": True}),
        ("a.tif", "1", {"compression": "group4"}),
        *[("a.tif", "RGB", {"compression": c}) for c in ["tiff_lzw", "tiff_deflate", "packbits"]],
        ("named wrongly.jpg", "RGB", {"format": "png"}),
    ],
)
def test_every_mode_reads_as_pillow_reads_it(ferry, tmp_path, name, mode, options):
    Image.fromarray(noise((19, 23, 4))).convert("RGB").convert(mode).save(
        tmp_path / name, **options
    )
    plain = {"1": "L", "LA": "L", "P": "RGB", "RGBA": "RGB"}.get(mode, mode)
    assert_reads_as(ferry, name, Image.open(tmp_path / name).convert(plain))


@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_cmyk_becomes_rgb(ferry, tmp_path, name):
    Image.fromarray(noise((19, 23, 4)), "CMYK").save(tmp_path / name)
    inks = np.asarray(Image.open(tmp_path / name)) / 255
    save(tmp_path, "rgb.npy", 255 * (1 - inks[..., :3]) * (1 - inks[..., 3:]))
    assert matches(ferry("tiles", "rgb.npy", name))[0][4] < RGB.size


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_16_bit_colour_keeps_every_bit(ferry, tmp_path, name):
    pixels = noise((19, 23, 3), np.uint16)
    cv2.imwrite(str(tmp_path / name), pixels[..., ::-1])
    assert_reads_as(ferry, name, pixels)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_turns_the_image_upright(ferry, tmp_path, orientation):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    for name in ["a.jpg", "a.png"]:
        save(tmp_path, name, RGB, exif=exif.tobytes())
        upright = ImageOps.exif_transpose(Image.open(tmp_path / name))
        assert_reads_as(ferry, name, upright)

    (tmp_path / "a.tif").write_bytes(tiff(RGB, tags={ORIENTATION: [orientation]}))
    assert_reads_as(ferry, "a.tif", upright)
    Image.fromarray(RGB[..., 0] > 127).save(tmp_path / "b.tif", tiffinfo={ORIENTATION: orientation})
    assert_reads_as(ferry, "b.tif", (np.asarray(upright)[..., 0] > 127) * np.uint8(255))


@pytest.mark.parametrize("layout", [{}, {"planar": True}, {"tile": (16, 16), "planar": True}])
@pytest.mark.parametrize(
    ("dtype", "channels", "order"),
    [(np.uint8, 3, "<"), (np.uint16, 6, ">"), (np.int16, 1, ">"), (np.float64, 3, ">")],
)
def test_tiff_layouts_and_sample_types(ferry, tmp_path, layout, dtype, channels, order):
    pixels = noise((19, 23, channels), dtype)
    (tmp_path / "a.tif").write_bytes(tiff(pixels, order, **layout))
    assert_reads_as(ferry, "a.tif", pixels)


def test_a_tiff_in_which_zero_is_white_is_inverted(ferry, tmp_path):
    pixels = noise((19, 23, 1), np.uint16)
    (tmp_path / "a.tif").write_bytes(tiff(pixels, tile=(16, 16), tags={262: [0]}))
    assert_reads_as(ferry, "a.tif", 65535 - pixels)


@pytest.mark.parametrize(
    "dtype", ["?", "i1", ">u2", "<i2", ">u4", "<i4", ">i8", "<u8", ">f2", ">f4", "<f8", "g"]
)
def test_npy_of_any_type_and_layout(ferry, tmp_path, dtype):
    pixels = noise((2, 9, 11, 3), np.int8) / 3 * (1 if "u" not in dtype else 0.5) + 22 * (
        "u" in dtype
    )
    pixels = pixels.astype(dtype)
    for version, layout in [((1, 0), "C"), ((2, 0), "F"), ((3, 0), "F")]:
        with open(tmp_path / "a.npy", "wb") as file:
            np.lib.format.write_array(file, np.asarray(pixels, order=layout), version)
        assert_reads_as(ferry, "a.npy", pixels[1].astype(float), image=1)


@pytest.mark.parametrize(
    ("shape", "query", "expected"),
    [
        ((6, 7, 8), (2, 2), (6, 6, 7)),
        ((6, 7, 8), (2, 2, 8), (1, 5, 6)),
        ((6, 7, 4), (2, 2), (1, 5, 6)),
        ((6, 7, 1), (2, 2), (1, 5, 6)),
    ],
)
def test_three_axes_are_one_image_or_a_grey_batch(ferry, tmp_path, shape, query, expected):
    names = save(tmp_path, "q.npy", noise(query)), save(tmp_path, "a.npy", noise(shape))
    ferry("tiles", *names, "--map", "map.npy")
    assert np.load(tmp_path / "map.npy").shape == expected


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros(9), "1 axes"),
        (np.zeros((2,) * 7), "7 axes"),
        (np.zeros((0, 9)), "empty"),
        (np.zeros((9, 9), complex), "complex"),
        (np.array([["a"]]), "'<U1'"),
        (np.array([[None]]), "'|O'"),
        (np.zeros((9, 9), [("x", "f4")]), "named fields"),
    ],
)
def test_an_array_that_is_no_image_is_refused(ferry, array, cause):
    assert cause in refusal(ferry, "a.npy", encoded("npy", array))


@pytest.mark.parametrize("kind", ["png", "jpeg", "tiff", "npy"])
def test_a_truncated_file_is_refused(ferry, kind):
    contents = encoded(kind)
    for length in [0, 1, 7, 30, len(contents) // 2, len(contents) - 40]:
        refusal(ferry, f"a.{kind}", contents[:length])


def test_pages_before_a_damaged_one_are_searched(ferry, tmp_path):
    contents = encoded("tiff", save_all=True, append_images=[Image.fromarray(RGB)])
    (tmp_path / "a.tif").write_bytes(contents[:-400])
    result = ferry.run("tiles", save(tmp_path, "q.png", RGB), "a.tif", "--per-image")
    assert (result.returncode, matches(result)) == (1, [("a.tif", 0, 0, 0, 0)])
    assert "a.tif: page 1" in result.stderr


def test_a_header_that_claims_too_much_is_refused(ferry):
    png = bytearray(encoded("png"))
    png[16:24] = struct.pack(">II", 60_000, 60_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    jpeg = bytearray(encoded("jpeg"))
    frame = jpeg.index(b"\xff\xc0")
    jpeg[frame + 5 : frame + 9] = struct.pack(">HH", 60_000, 60_000)
    files = {
        "a.png": png,
        "a.jpg": jpeg,
        "a.tif": tiff(RGB, tags={256: [60_000_000]}),
        "a.npy": encoded("npy").replace(b"(19, 23, 3), }   ", b"(19000, 23, 3), }"),
        "b.npy": encoded("npy").replace(
            b"(19, 23, 3), }" + b" " * 30, b"(%d, %d, 3), }" % (10**16, 10**16)
        ),
    }
    for name, contents in files.items():
        assert "claims" in refusal(ferry, name, contents)


def test_other_formats_are_refused(ferry):
    assert "convert it" in refusal(ferry, "a.png", encoded("bmp"))
    assert "archive" in refusal(ferry, "a.npz", b"PK\3\4" + bytes(40))


def test_randomly_damaged_files_are_each_read_or_named(ferry, tmp_path):
    random = np.random.default_rng(7)
    small = RGB[:8, :8]
    originals = [encoded(kind, small) for kind in ["png", "jpeg", "tiff", "npy"]]
    originals += [
        encoded("tiff", small[..., 0] > 99),
        encoded("tiff", small, compression="tiff_lzw"),
    ]
    originals += [tiff(small, tile=(16, 16), planar=True), tiff(small, planar=True)]
    (tmp_path / "set").mkdir()
    for number in range(800):
        contents = np.frombuffer(originals[number % len(originals)], np.uint8).copy()
        contents[random.integers(len(contents), size=2)] = random.integers(256, size=2)
        contents.tofile(tmp_path / f"set/{number:03}.png")
    result = ferry.run("tiles", save(tmp_path, "q.png", RGB[:1, :1]), "set", "--per-image")
    assert result.returncode == 1
    read = {row[0] for row in matches(result)}
    assert len(read) > 200
    assert all(f"set/{n:03}.png" in read or f"set/{n:03}.png:" in result.stderr for n in range(800))
