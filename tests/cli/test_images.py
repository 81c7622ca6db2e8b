"""The image readers, seen through `ferry tiles`."""

import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from bombs import deflated_zeroes, npy_header, write_sparse
from PIL import Image, ImageOps
from tile_tools import matches, noise, save

RGB = noise((19, 23, 3))
WIDTH, HEIGHT, COMPRESSION, ORIENTATION, STRIP_ROWS, STRIP_BYTES = 256, 257, 259, 274, 278, 279
CODECS = {"lzw": 5, "jpeg": 7, "deflate": 8, "packbits": 32773, "lzma": 34925, "zstd": 50000}


def assert_reads_as(ferry, name, expected, image=0):
    """Only the same pixels in the same places score 0 against the whole image."""
    save(ferry.folder, "expected.npy", np.asarray(expected))
    rows = matches(ferry("tiles", "expected.npy", name, "--threshold", 1e30))
    assert [row[1:] for row in rows if row[1] == image] == [(image, 0, 0, 0)]


def refusal(ferry, name, contents):
    (ferry.folder / name).write_bytes(contents)
    return ferry.refuses(name, "tiles", save(ferry.folder, "q.npy", RGB[:2, :2]), name)


def encoded(kind, pixels=RGB, **options):
    stream = io.BytesIO()
    if kind == "npy":
        np.save(stream, pixels)
    else:
        Image.fromarray(pixels).save(stream, kind, **options)
    return stream.getvalue()


def png(width, height, packed, bits=8, interlaced=False, chunks=()):
    """A grey PNG, in forms that Pillow does not write."""
    header = struct.pack(">IIBBBBB", width, height, bits, 0, 0, 0, interlaced)
    contents = [b"\x89PNG\r\n\x1a\n"]
    for chunk in [b"IHDR" + header, *chunks, b"IDAT" + packed, b"IEND"]:
        contents += [struct.pack(">I", len(chunk) - 4), chunk, struct.pack(">I", zlib.crc32(chunk))]
    return b"".join(contents)


def jpeg_of_size(width, height, **options):
    contents = bytearray(encoded("jpeg", RGB[..., 0], **options))
    frame = contents.index(b"\xff\xc2" if options.get("progressive") else b"\xff\xc0")
    contents[frame + 5 : frame + 9] = struct.pack(">HH", height, width)
    return contents


def retagged(contents, tags):
    """A little-endian TIFF with other values for some tags of its first page."""
    contents = bytearray(contents)
    (directory,) = struct.unpack_from("<I", contents, 4)
    (count,) = struct.unpack_from("<H", contents, directory)
    for entry in range(directory + 2, directory + 2 + 12 * count, 12):
        (tag,) = struct.unpack_from("<H", contents, entry)
        if tag in tags:
            struct.pack_into("<HII", contents, entry + 2, 4, 1, tags[tag])
    return contents


def tiff_of_strip(width, height, compression, strip):
    """A grey page whose one strip is `strip`, whatever that holds."""
    one_row = np.frombuffer(strip, np.uint8).reshape(1, -1, 1)
    sizes = {WIDTH: [width], HEIGHT: [height], STRIP_ROWS: [height]}
    return tiff(one_row, tags={**sizes, COMPRESSION: [compression]})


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
        ("a.tif", "1", {"compression": "group3"}),
        *[("a.tif", "RGB", {"compression": c}) for c in ["tiff_lzw", "tiff_deflate", "packbits"]],
        ("a.tif", "RGB", {"compression": "jpeg"}),
        ("named wrongly.jpg", "RGB", {"format": "png"}),
    ],
)
def test_every_mode_reads_as_pillow_reads_it(ferry, tmp_path, name, mode, options):
    Image.fromarray(noise((19, 23, 4))).convert("RGB").convert(mode).save(
        tmp_path / name, **options
    )
    plain = {"1": "L", "LA": "L", "P": "RGB", "RGBA": "RGB"}.get(mode, mode)
    assert_reads_as(ferry, name, Image.open(tmp_path / name).convert(plain))


def test_an_interlaced_png(ferry, tmp_path):
    grey = RGB[..., 0]
    starts_and_steps = [(0, 8, 0, 8), (0, 8, 4, 8), (4, 8, 0, 4), (0, 4, 2, 4)]
    starts_and_steps += [(2, 4, 0, 2), (0, 2, 1, 2), (1, 2, 0, 1)]
    rows = [row for y, down, x, across in starts_and_steps for row in grey[y::down, x::across]]
    packed = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    (tmp_path / "a.png").write_bytes(png(23, 19, packed, interlaced=True))
    assert_reads_as(ferry, "a.png", grey)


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
    exif.endian = "<>"[orientation % 2]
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


@pytest.mark.parametrize("kind", ["png", "jpeg", "tiff", "npy"])
def test_a_truncated_query_or_mask_is_refused(ferry, tmp_path, kind):
    (tmp_path / "cut").write_bytes(encoded(kind)[:-200])
    image = save(tmp_path, "whole.npy", RGB)
    ferry.refuses("cut", "tiles", "cut", image)
    ferry.refuses("cut", "tiles", image, image, "--mask", "cut")


@pytest.mark.parametrize("compression", ["group3", "group4", "jpeg", "tiff_lzw"])
def test_a_tiff_that_lacks_some_of_its_pixels_is_refused(ferry, compression):
    pixels = RGB[..., 0] > 127 if compression.startswith("group") else RGB
    contents = encoded("tiff", pixels, compression=compression)
    (strip_bytes,) = Image.open(io.BytesIO(contents)).tag_v2[STRIP_BYTES]
    for tags in [{STRIP_BYTES: strip_bytes // 2}, {HEIGHT: 40, STRIP_ROWS: 40}, {WIDTH: 40}]:
        assert "page 0: cannot decode" in refusal(ferry, "a.tif", retagged(contents, tags))


def test_pages_before_a_damaged_one_are_searched(ferry, tmp_path):
    contents = encoded("tiff", save_all=True, append_images=[Image.fromarray(RGB)])
    (tmp_path / "a.tif").write_bytes(contents[:-400])
    result = ferry.run("tiles", save(tmp_path, "q.png", RGB), "a.tif", "--per-image")
    assert (result.returncode, matches(result)) == (1, [("a.tif", 0, 0, 0, 0)])
    assert "a.tif: page 1" in result.stderr


CLAIMS = {
    "png": png(60_000, 60_000, zlib.compress(bytes(99))),
    "jpeg": jpeg_of_size(60_000, 60_000),
    "progressive": jpeg_of_size(60_000, 60_000, progressive=True),
    "tiff": tiff(RGB, tags={WIDTH: [60_000_000]}),
    "tiles": tiff(RGB, tile=(32, 32), tags={322: [30_000], 323: [30_000], COMPRESSION: [50000]}),
    "fax": retagged(
        encoded("tiff", RGB[..., 0] > 127, compression="group4"),
        {WIDTH: 15_000, HEIGHT: 15_000, STRIP_ROWS: 15_000},
    ),
    **{f"tiff-{name}": tiff_of_strip(9000, 9000, code, bytes(99)) for name, code in CODECS.items()},
    "npy": npy_header((19_000, 23, 3)) + RGB.tobytes(),
    "npy-overflow": npy_header((10**16, 10**16, 3)) + RGB.tobytes(),
}


@pytest.mark.parametrize("form", CLAIMS)
def test_a_header_that_claims_too_much_is_refused(ferry, form):
    assert "claims" in refusal(ferry, "image", CLAIMS[form])


@pytest.mark.parametrize("compression", ["group4", "jpeg", "tiff_lzw", "lzma", "zstd"])
def test_a_blank_page_is_not_taken_for_a_false_claim(ferry, tmp_path, compression):
    blank = np.zeros((1500, 4000), bool if compression == "group4" else np.uint8)
    name = save(tmp_path, "a.tif", blank, compression=compression, strip_size=blank.size)
    too_wide = save(tmp_path, "q.npy", np.zeros((1, 4001), np.uint8))  # so it is only decoded
    assert "the image, 4000x1500, is smaller" in ferry.fails("tiles", too_wide, name)


def test_an_image_beyond_the_limit_is_refused(ferry):
    contents = tiff_of_strip(300_000, 300_000, CODECS["zstd"], bytes(3 << 20))
    page = retagged(contents, {STRIP_ROWS: 200_000})
    assert "limit of 64 GiB" in refusal(ferry, "a.tif", page)


def test_an_image_too_large_for_memory_is_refused_before_it_is_decoded(ferry, capped):
    arithmetic = jpeg_of_size(60_000, 60_000).replace(b"\xff\xc0", b"\xff\xc9", 1)
    for contents in [
        png(39_992, 40_000, deflated_zeroes(200), bits=1),
        tiff_of_strip(40_000, 40_000, CODECS["deflate"], deflated_zeroes(1600)),
        arithmetic,
    ]:
        assert "out of memory" in refusal(ferry, "image", contents)
    name = write_sparse(ferry.folder / "a.npy", npy_header((40_000, 40_000)), 40_000**2)
    assert "more memory than there is" in ferry.refuses(name, "tiles", "q.npy", name)


def test_the_compressed_text_of_a_png_is_not_unpacked(ferry):
    notes = [b"zTXt" + b"Comment\0\0" + deflated_zeroes(7)] * 900
    assert "damaged PNG" in refusal(ferry, "a.png", png(9, 9, b"no pixels", chunks=notes))


def test_a_jpeg_of_endless_scans_is_refused_before_the_first(ferry):
    contents = encoded("jpeg", np.zeros((3000, 3000), np.uint8), progressive=True)
    last_scan = contents[contents.rindex(b"\xff\xda") : -2]
    endless = contents[:-2] + last_scan * 500 + contents[-2:]
    assert "too many progressive scans" in refusal(ferry, "a.jpg", endless)


def test_what_follows_a_jpeg_is_not_counted_as_scans(ferry, tmp_path):
    contents = encoded("jpeg", progressive=True)
    (tmp_path / "a.jpg").write_bytes(contents + b"\xff\xda\0\2" * 600)
    assert_reads_as(ferry, "a.jpg", Image.open(io.BytesIO(contents)))


def test_the_pages_of_a_tiff_cannot_repeat_without_end(ferry, tmp_path):
    first = tiff_of_strip(1000, 1000, CODECS["deflate"], deflated_zeroes(1))
    directory = first[struct.unpack_from("<I", first, 4)[0] : -4]
    shared = first[:-4]
    for _ in range(200):
        shared += struct.pack("<I", len(shared) + 4) + directory
    (tmp_path / "shared.tif").write_bytes(shared + bytes(4))
    (tmp_path / "circle.tif").write_bytes(first[:-4] + first[4:8])
    image = save(tmp_path, "a.npy", RGB)
    assert "pages claim more" in ferry.refuses("shared.tif", "tiles", "shared.tif", image)
    assert "page 1" in ferry.refuses("circle.tif", "tiles", "circle.tif", image)


def test_other_formats_are_refused(ferry):
    assert "convert it" in refusal(ferry, "a.png", encoded("gif"))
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
