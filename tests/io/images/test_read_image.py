"""Files made here, by other libraries or byte by byte, whose pixels are therefore known."""

import logging
import struct
import zlib

import numpy as np
import PIL.Image
import pytest
import tifffile
from PIL import ImageCms, ImageOps

from gpucore import InputError, read_image

RANDOM = np.random.default_rng(0)
RGB = RANDOM.integers(0, 256, (6, 9, 3), np.uint8)
DEEP = RANDOM.integers(0, 65536, (6, 9, 4), np.uint16)


def png_bytes(width, height, bits, color_type, rows):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, bits, color_type, 0, 0, 0)
    data = b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in rows), 1)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(data) + chunk(b"IEND")


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".png", ".webp", ".tif"])
def test_orientation_is_applied(tmp_path, orientation, suffix):
    path = tmp_path / f"turned{suffix}"
    picture = PIL.Image.fromarray(RGB)
    picture.getexif()[274] = orientation
    if suffix == ".tif":
        tifffile.imwrite(path, RGB, extratags=[(274, "H", 1, orientation)])
    else:
        picture.save(path, exif=picture.getexif(), lossless=True)
    np.testing.assert_array_equal(read_image(path).pixels, ImageOps.exif_transpose(picture))


def test_damaged_exif_leaves_the_photo_readable(tmp_path):
    PIL.Image.fromarray(RGB).save(tmp_path / "a.png", exif=b"Exif\0\0nonsense")
    np.testing.assert_array_equal(read_image(tmp_path / "a.png").pixels, RGB)


@pytest.mark.parametrize(("color_type", "channels"), [(0, 1), (4, 2), (2, 3), (6, 4)])
def test_16_bit_png_keeps_every_bit(tmp_path, color_type, channels):
    pytest.importorskip("imagecodecs")
    pixels = DEEP[..., :channels]
    rows = [row.astype(">u2").tobytes() for row in pixels]
    (tmp_path / "a.png").write_bytes(png_bytes(9, 6, 16, color_type, rows))
    image = read_image(tmp_path / "a.png")
    np.testing.assert_array_equal(image.pixels, pixels.squeeze(), strict=True)
    assert image.has_alpha == (channels % 2 == 0)


@pytest.mark.parametrize("channels", [1, 3])
def test_16_bit_jpeg_2000_keeps_every_bit(tmp_path, channels):
    imagecodecs = pytest.importorskip("imagecodecs")
    pixels = np.ascontiguousarray(DEEP[..., :channels].squeeze())
    (tmp_path / "a.jp2").write_bytes(imagecodecs.jpeg2k_encode(pixels, reversible=True))
    np.testing.assert_array_equal(read_image(tmp_path / "a.jp2").pixels, pixels, strict=True)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"P6 1 1 65535\n\x01\x02\x03\x04\x05\x06", np.uint16([[[0x102, 0x304, 0x506]]])),
        (b"P5 2 1 4095\n\x0f\xff\x00\x07", np.uint16([[4095, 7]])),
        (b"P5 2 1 5\n\x05\x02", np.uint8([[5, 2]])),
        (b"P2\r\n# a note\r\n2 1\r\n1000\r\n999 # another\r\n3\r\n", np.uint16([[999, 3]])),
        (b"P1 2 1\n1 0", np.uint8([[0, 255]])),
    ],
)
def test_netpbm_samples_are_not_rescaled(tmp_path, content, expected):
    (tmp_path / "a.pnm").write_bytes(content)
    np.testing.assert_array_equal(read_image(tmp_path / "a.pnm").pixels, expected, strict=True)


@pytest.mark.parametrize("name", ["PHOTO.PNG", "фото 猫 #1.png", "really a png.jpg", "no suffix"])
def test_the_name_does_not_matter(tmp_path, name):
    PIL.Image.fromarray(RGB).save(tmp_path / name, "PNG")
    np.testing.assert_array_equal(read_image(str(tmp_path / name)).pixels, RGB)


@pytest.mark.parametrize("dtype", [">u2", ">i2", ">f4", "<f8", "<f2", ">u4"])
@pytest.mark.parametrize("suffix", [".tif", ".npy"])
def test_any_number_type_arrives_in_native_order(tmp_path, dtype, suffix):
    pixels = RGB[..., 0].astype(dtype)
    if pixels.dtype.kind == "f":
        pixels[2, 3] = np.nan
    (np.save if suffix == ".npy" else tifffile.imwrite)(tmp_path / f"a{suffix}", pixels)
    found = read_image(tmp_path / f"a{suffix}").pixels
    np.testing.assert_array_equal(found, pixels.astype(dtype[1:]), strict=True)


def test_cmyk_becomes_rgb(tmp_path):
    inks = np.uint8([[[255, 0, 0, 0], [0, 255, 255, 0], [0, 0, 0, 255], [0, 0, 0, 0]]])
    colors = np.array([[[0, 1, 1], [1, 0, 0], [0, 0, 0], [1, 1, 1]]])
    tifffile.imwrite(tmp_path / "deep.tif", inks * np.uint16(257), photometric="separated")
    np.testing.assert_array_equal(read_image(tmp_path / "deep.tif").pixels, colors * 65535)
    PIL.Image.frombytes("CMYK", (4, 1), inks.tobytes()).save(
        tmp_path / "a.jpg", quality=100, icc_profile=b"?"
    )
    image = read_image(tmp_path / "a.jpg")
    np.testing.assert_allclose(image.pixels, colors * 255, atol=3)
    assert (image.has_alpha, image.icc_profile) == (False, None)


@pytest.mark.parametrize(
    ("stored", "settings", "expected"),
    [
        (np.uint8([[0, 200]]), {"photometric": "miniswhite"}, [[255, 55]]),
        (np.array([[True, False]]), {"photometric": "miniswhite", "metadata": None}, [[0, 255]]),
        (np.array([[True, False]]), {}, [[255, 0]]),
        (
            np.uint8([[[20, 10, 0, 51]]]),
            {"extrasamples": ["assocalpha"], "photometric": "rgb"},
            [[[100, 50, 0, 51]]],
        ),
        (
            np.uint8([[1, 2]]),
            {"colormap": np.tile(np.arange(256, dtype=np.uint16) * 256, (3, 1))},
            [[[1] * 3, [2] * 3]],
        ),
    ],
)
def test_tiff_samples_are_interpreted(tmp_path, stored, settings, expected):
    tifffile.imwrite(tmp_path / "a.tif", stored, **settings)
    assert read_image(tmp_path / "a.tif").pixels.tolist() == expected


@pytest.mark.parametrize(("dtype", "imagej"), [("uint8", True), ("uint16", False)])
def test_a_microscopes_false_colors_do_not_replace_its_measurements(tmp_path, dtype, imagej):
    pixels = DEEP[..., 0].astype(dtype)
    green = np.zeros((3, np.iinfo(dtype).max + 1), np.uint16)
    green[1] = np.linspace(0, 65535, green.shape[1])
    tifffile.imwrite(tmp_path / "a.tif", pixels, colormap=green, imagej=imagej)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").pixels, pixels, strict=True)


def test_lab_tiff_is_shown_in_its_colors(tmp_path):
    red = PIL.Image.new("RGB", (3, 2), (200, 30, 40))
    profiles = ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB")
    ImageCms.profileToProfile(red, *profiles, outputMode="LAB").save(tmp_path / "a.tif")
    np.testing.assert_allclose(read_image(tmp_path / "a.tif").pixels, red, atol=4)


def test_uncompressed_ycbcr_tiff_is_shown_in_its_colors(tmp_path):
    PIL.Image.fromarray(RGB).convert("YCbCr").save(tmp_path / "a.tif")
    np.testing.assert_allclose(read_image(tmp_path / "a.tif").pixels, RGB, atol=4)


def test_imagej_hyperstack_has_axes_and_spacing(tmp_path):
    stack = RANDOM.integers(0, 4096, (2, 5, 3, 6, 9), np.uint16)
    metadata = {"axes": "TZCYX", "spacing": 2.5, "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, resolution=(4, 2), metadata=metadata)
    image = read_image(tmp_path / "a.tif")
    assert (image.axes, image.spacing, image.unit) == ("TZYXC", (2.5, 0.5, 0.25), "µm")
    assert image.shape == (2, 5, 6, 9)
    np.testing.assert_array_equal(image.pixels, np.moveaxis(stack, 2, -1))


def test_ome_spacing_is_in_one_unit_and_a_fourth_channel_is_not_alpha(tmp_path):
    sizes = {"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2}
    stack = np.zeros((5, 4, 6, 9), np.uint8)
    tifffile.imwrite(
        tmp_path / "a.ome.tif", stack, photometric="minisblack", metadata={"axes": "ZCYX", **sizes}
    )
    image = read_image(tmp_path / "a.ome.tif")
    assert (image.axes, image.spacing, image.unit, image.has_alpha) == ("ZYXC", (2, 0.5, 0.25), "µm", False)


@pytest.mark.parametrize(
    ("shape", "axes"),
    [((30, 40, 2), "YXC"), ((7, 30, 40), "ZYX"), ((10, 20, 30), "ZYX"), ((7, 30, 40, 2), "ZYXC")],
)
@pytest.mark.parametrize("save", [np.save, tifffile.imwrite])
def test_a_plain_shape_needs_no_axes(tmp_path, shape, axes, save):
    pixels = RANDOM.random(shape)
    with (tmp_path / "a").open("wb") as file:
        save(file, pixels)
    image = read_image(tmp_path / "a")
    assert image.axes == axes
    np.testing.assert_array_equal(image.pixels, pixels)


def test_slices_appended_one_by_one_are_a_stack(tmp_path):
    for channel in range(3):
        tifffile.imwrite(tmp_path / "a.tif", RGB[..., channel], append=True)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif", axes="ZYX").pixels, np.moveaxis(RGB, -1, 0))


def test_a_thumbnail_page_is_skipped(tmp_path, caplog):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        writer.write(RGB[:2, :2, 0], subfiletype=1, metadata=None)
        writer.write(RGB, metadata=None)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").pixels, RGB)
    assert not caplog.records


def test_an_animation_gives_its_first_frame_and_says_so(tmp_path, caplog):
    frames = [PIL.Image.new("RGB", (4, 3), color) for color in ("red", "blue")]
    frames[0].save(tmp_path / "a.gif", append_images=frames[1:], save_all=True)
    with caplog.at_level(logging.WARNING, "gpucore"):
        assert read_image(tmp_path / "a.gif").pixels[0, 0].tolist() == [255, 0, 0]
    assert "first frame" in caplog.text


@pytest.mark.filterwarnings("error")
def test_200_megapixels_are_not_too_many(tmp_path):
    (tmp_path / "a.png").write_bytes(png_bytes(16_000, 12_500, 8, 0, [bytes(16_000)] * 12_500))
    assert read_image(tmp_path / "a.png").shape == (12_500, 16_000)


def test_a_header_past_the_limits_is_refused_before_decoding(tmp_path):
    (tmp_path / "a.png").write_bytes(png_bytes(40_000, 30_000, 8, 2, []))
    with pytest.raises(InputError, match="40000x30000 is past the limit of 1,000,000,000 pixels"):
        read_image(tmp_path / "a.png")
    with (tmp_path / "a.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (2**13, 2**10, 2**10)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match=r"64\.0 GiB, past the limit of 32 GiB"):
        read_image(tmp_path / "a.npy")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"<!DOCTYPE html>", "not an image"),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "damaged"),
        (b"\0\0\0\x18ftypisom\0\0\0\0isommp41", "videos"),
        (b"II*\0\0\0\0\0", "holds no image"),
        (b"\x89PNG\n\x1a\n\0\0\0\rIHDR", "damaged"),
    ],
)
def test_what_is_no_image_is_named(tmp_path, content, cause):
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.png: .*{cause}"):
        read_image(tmp_path / "a.png")


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_image(tmp_path / "a.png")
    with pytest.raises(InputError, match="is a folder"):
        read_image(tmp_path)


def test_pickled_arrays_are_not_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[{}, {}]]), allow_pickle=True)
    with pytest.raises(InputError, match="holds object values"):
        read_image(tmp_path / "a.npy")
