"""The registry of formats, and what cameras and mapping tools save."""

import io
import sys
import types
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile

from gpucore import InputError, read_image
from gpucore.io import Image, image_suffix, overlay, read_labels, read_prior, write_image
from gpucore.io.images._decoding import Decoded
from gpucore.io.images._registry import FORMATS, Format

HEIC = Path(__file__).with_name("heic")  # Encoded from the arrays that these tests expect.
RED, BLUE = (200, 40, 40), (40, 40, 200)
NOISE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)


class Slices:
    """A lazy volume with a file for each slice, which counts the files that it opens."""

    def __init__(self, folder):
        self.files, self.opened = sorted(folder.glob("*.toy")), 0
        self.shape, self.dtype = (len(self.files), 2, 2), np.dtype(np.uint8)

    def __getitem__(self, index):
        if index is ...:
            return np.stack([self[z] for z in range(len(self.files))])
        self.opened += 1
        return np.uint8(list(self.files[index].read_bytes()[3:])).reshape(2, 2)


@pytest.fixture
def toy_format(monkeypatch):
    module = types.ModuleType("toy_format")
    module.read = lambda file, _: Decoded(Image(np.uint8(list(file.read()[3:])).reshape(2, 2), "YX"))
    module.read_folder = lambda request: Decoded(Image(Slices(request.path), "ZYX"))
    module.write = lambda file, image, *_: file.write(b"TOY" + image.pixels.tobytes())
    monkeypatch.setitem(sys.modules, "toy_format", module)
    FORMATS.append(Format("Toy", "toy_format", b"TOY", (".toy",), (".toy",), folder_markers=("0.toy",)))
    yield
    FORMATS.pop()


@pytest.mark.usefixtures("toy_format")
def test_a_new_format_needs_one_module_and_one_registration(tmp_path):
    write_image(tmp_path / "a.toy", np.uint8([[0, 1], [2, 3]]))
    assert read_image(tmp_path / "a.toy").pixels.tolist() == [[0, 1], [2, 3]]
    assert read_labels(tmp_path / "a.toy").pixels.tolist() == [[0, 1], [2, 3]]
    assert image_suffix("A.TOY") == ".toy"
    with pytest.raises(InputError, match=r"must end in one of .*\.toy"):
        write_image(tmp_path / "a.doc", NOISE)
    (tmp_path / "a.doc").write_text("words")
    with pytest.raises(InputError, match=r"known format: PNG, .*Toy"):
        read_image(tmp_path / "a.doc")


@pytest.mark.usefixtures("toy_format")
def test_a_reader_may_take_a_folder_and_be_lazy(tmp_path):
    for z in range(3):
        (tmp_path / f"{z}.toy").write_bytes(b"TOY" + bytes([z] * 4))
    assert read_image(tmp_path).pixels[:, 0, 0].tolist() == [0, 1, 2]
    image = read_image(tmp_path, lazy=True)
    assert (image.shape, image.pixels[2].max(), image.pixels.opened) == ((3, 2, 2), 2, 1)


def test_a_lazy_npy_file_stays_on_disk(tmp_path):
    np.save(tmp_path / "a.npy", NOISE.T.copy())
    image = read_image(tmp_path / "a.npy", axes="CXY", lazy=True)
    assert isinstance(image.pixels, np.memmap)
    np.testing.assert_array_equal(image.pixels[5:9], NOISE[5:9])


def test_a_heic_photo_is_turned_once_whatever_its_name(tmp_path):
    (tmp_path / "a.jpg").write_bytes((HEIC / "turned.heic").read_bytes())
    pixels = read_image(tmp_path / "a.jpg").pixels
    assert pixels.shape == (48, 32, 3)
    np.testing.assert_allclose([pixels[8, 24], pixels[8, 8], pixels[40, 24]], [RED, BLUE, (0, 0, 0)], atol=6)


def test_heic_keeps_alpha_depth_and_grey():
    image = read_image(HEIC / "alpha.heic")
    assert image.has_alpha
    np.testing.assert_allclose(image.pixels[8, [8, 40], 3], [255, 0])
    deep = read_image(HEIC / "ten-bit.heic").pixels
    np.testing.assert_allclose(deep[9, :, 1], 30_000 + 64 * np.arange(48), atol=64)
    np.testing.assert_allclose(read_image(HEIC / "grey.heic").pixels, np.full((31, 47), 90), atol=1)
    assert [image_suffix(name) for name in ("IMG_1.HEIC", "a.heif")] == [".heic", ".heif"]


def test_a_heic_file_cut_short_is_refused(tmp_path):
    (tmp_path / "a.heic").write_bytes((HEIC / "turned.heic").read_bytes()[:-30])
    with pytest.raises(InputError, match="cut short"):
        read_image(tmp_path / "a.heic")


def jpeg(**settings):
    file = io.BytesIO()
    PIL.Image.fromarray(NOISE).save(file, "JPEG", **settings)
    return file.getvalue()


@pytest.mark.parametrize("settings", [{}, {"progressive": True}, {"restart_marker_blocks": 2}])
@pytest.mark.parametrize("trailer", [b"", b"\xff", b"SEFT" * 9, b"panorama" + jpeg()], ids=len)
def test_a_jpeg_needs_all_its_pixels_but_no_end_marker(tmp_path, settings, trailer):
    data, path = jpeg(**settings), tmp_path / "a.jpg"
    path.write_bytes(data[:-2] + trailer)
    np.testing.assert_array_equal(read_image(path).pixels, PIL.Image.open(io.BytesIO(data)))
    last_scan, last_restart = data.rindex(b"\xff\xda"), data.rfind(b"\xff\xd3")
    for end in (len(data) // 2, len(data) - 80, last_scan, max(last_restart, last_scan + 20)):
        path.write_bytes(data[:end] + trailer[:1])
        with pytest.raises(InputError, match="cut short"):
            read_image(path)


def test_a_panorama_with_empty_scan_parameters_is_read(tmp_path):
    data = jpeg()
    (tmp_path / "a.jpg").write_bytes(data[:-2].replace(b"\x03\x11\0\x3f\0", b"\x03\x11\0\0\0") + data)
    np.testing.assert_array_equal(read_image(tmp_path / "a.jpg").pixels, PIL.Image.open(io.BytesIO(data)))


def geotiff(path, pixels, nodata):
    tifffile.imwrite(path, pixels, extratags=[(42113, "s", 0, nodata)])
    return path


@pytest.mark.parametrize(
    ("dtype", "value", "tag"),
    [
        ("f4", -9999, "-9999"),
        ("f4", np.finfo("f4").min, "-3.4028234663852886e+38"),
        ("f4", np.finfo("f4").min, "-3.40282e+38"),
        ("f4", -9999.9, "-9999.9"),
        ("f8", np.nan, "nan"),
        ("i2", -32768, "-32768"),
        ("u1", 255, "255 "),
    ],
)
def test_no_data_is_not_a_measurement(tmp_path, dtype, value, tag):
    image = read_image(geotiff(tmp_path / "a.tif", np.array([[100, value, 110]], dtype), tag))
    np.testing.assert_array_equal(image.pixels, [[100, np.nan, 110]])
    assert overlay(image, np.zeros((1, 3), int)).pixels[0, :, 0].tolist() == [0, 0, 255]


def test_no_data_is_transparent_in_a_photo_and_background_in_labels(tmp_path):
    photo = read_image(geotiff(tmp_path / "a.tif", np.uint8([[[0, 0, 0], [0, 9, 0]]]), "0"))
    assert (photo.has_alpha, photo.pixels.tolist()) == (True, [[[0, 0, 0, 0], [0, 9, 0, 255]]])
    for dtype in ("i2", "f4"):
        path = geotiff(tmp_path / "b.tif", np.array([[2, -9999, 5]], dtype), "-9999")
        assert read_prior(path).tolist() == read_labels(path).pixels.tolist() == [[2, 0, 5]]


def test_a_tag_that_marks_no_pixel_changes_nothing(tmp_path):
    for tag in ("-9999", "", "none"):
        assert read_image(geotiff(tmp_path / "a.tif", np.uint8([[1, 2]]), tag)).pixels.dtype == np.uint8


def test_cellposes_pickle_is_refused_with_the_way_out(tmp_path):
    np.save(tmp_path / "cells_seg.npy", {"masks": np.ones((4, 4), int)})
    with pytest.raises(InputError, match=r"Cellpose.*Save masks"):
        read_labels(tmp_path / "cells_seg.npy")
