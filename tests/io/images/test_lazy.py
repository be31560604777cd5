"""HDF5 and tiled TIFF stay on disk until they are sliced, and give what reading them whole gives."""

import numpy as np
import pytest
import tifffile

import gpucore

VALUES = np.random.default_rng(0).integers(0, 255, (3, 5, 70, 90)).astype(np.uint8)
RGB = np.moveaxis(VALUES[:, 0], 0, -1)


def assert_lazy_and_same(path, **options):
    whole, lazy = gpucore.read_image(path, **options), gpucore.read_image(path, lazy=True, **options)
    assert isinstance(lazy.pixels, gpucore.io.LazyPixels)
    assert (lazy.axes, lazy.shape, lazy.spacing) == (whole.axes, whole.shape, whole.spacing)
    for key in (np.s_[...], np.s_[1], np.s_[1:40, 3::7], np.s_[::-2, None, ..., -1], np.s_[2:2]):
        np.testing.assert_array_equal(lazy.pixels[key], whole.pixels[key], strict=True)
    return lazy


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (VALUES[0, 0].astype(">u2"), {"byteorder": ">", "compression": "zlib", "predictor": True}),
        (RGB, {"photometric": "rgb", "compression": "jpeg"}),
        (VALUES[:, 0], {"photometric": "rgb", "planarconfig": "separate", "metadata": None}),
        (VALUES, {"ome": True, "photometric": "minisblack", "metadata": {"axes": "CZYX"}}),
        (VALUES[0], {"volumetric": True, "tile": (2, 16, 32), "metadata": {"axes": "ZYX"}}),
    ],
)
def test_a_tiled_tiff(tmp_path, values, options):
    tifffile.imwrite(tmp_path / "a.tif", values, **{"tile": (32, 48), **options})
    assert_lazy_and_same(tmp_path / "a.tif")


def test_a_large_tiff_in_strips(tmp_path, monkeypatch):
    monkeypatch.setattr("gpucore.io.images.formats._tiff_tiles._LARGE_BYTES", 100)
    tifffile.imwrite(tmp_path / "a.tif", VALUES[0], rowsperstrip=16, compression="zlib")
    assert_lazy_and_same(tmp_path / "a.tif", axes="ZYX")


def test_a_large_imagej_stack_that_lists_one_page(tmp_path, monkeypatch):
    monkeypatch.setattr("gpucore.io.images.formats._tiff_tiles._LARGE_BYTES", 100)
    options = {"imagej": True, "truncate": True, "byteorder": ">", "metadata": {"axes": "ZYX"}}
    tifffile.imwrite(tmp_path / "a.tif", VALUES[0].astype(np.uint16), **options)
    assert gpucore.io.stays_on_disk(tmp_path / "a.tif")
    assert_lazy_and_same(tmp_path / "a.tif")


def test_a_tiffs_pyramid_gives_the_levels(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(RGB, tile=(32, 32), subifds=1)
        file.write(RGB[::2, ::2], tile=(32, 32), subfiletype=1)
    [level] = assert_lazy_and_same(tmp_path / "a.ome.tif").levels
    np.testing.assert_array_equal(level[...], RGB[::2, ::2])


def test_a_tiff_that_needs_turning_or_inverting_is_read_whole(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", VALUES[0, 0], tile=(32, 32), photometric="miniswhite")
    np.testing.assert_array_equal(gpucore.read_image(tmp_path / "a.tif", lazy=True).pixels, ~VALUES[0, 0])


def test_a_missing_tile_is_an_error_only_where_it_is_read(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", VALUES[0, 0], tile=(32, 32))
    path.write_bytes(path.read_bytes()[:-900])
    image = gpucore.read_image(path, lazy=True)
    np.testing.assert_array_equal(image.pixels[:60], VALUES[0, 0, :60])
    with pytest.raises(gpucore.InputError, match="cut short"):
        image.loaded()


def test_hdf5(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("raw", data=VALUES, chunks=(1, 2, 32, 32)).attrs["element_size_um"] = 2, 1, 1
    assert assert_lazy_and_same(tmp_path / "a.h5", axes="CZYX").pixels.chunks == (2, 32, 32, 1)
    h5py.File(tmp_path / "a.h5", "w").close()  # It was closed with the image.
