"""HDF5 data sets, OME positions, folders of slices, and the names of channels."""

import json
import subprocess
import sys

import numpy as np
import pytest
import tifffile

from gpucore import InputError, read_image
from gpucore.io import AmbiguousAxesError, AmbiguousSeriesError, Image, read_labels, write_image

VOLUME = np.random.default_rng(0).integers(0, 4000, (12, 6, 20)).astype(np.uint16)


@pytest.fixture
def store(tmp_path):
    with pytest.importorskip("h5py").File(tmp_path / "a.h5", "w") as file:
        yield file


def test_the_only_image_in_hdf5_needs_no_name(store):
    store["entry/raw"], store["times"], store["title"] = VOLUME.astype(">u2"), np.arange(9), "cells"
    store["entry/raw"].attrs["element_size_um"] = [2, 0.5, 0.5]
    store.flush()
    image = read_image(store.filename)
    np.testing.assert_array_equal(image.pixels, VOLUME, strict=True)
    assert (image.series, image.axes, image.spacing, image.unit) == ("entry/raw", "ZYX", (2, 0.5, 0.5), "µm")


def test_a_data_set_is_chosen_by_its_path_and_the_other_is_its_labels(store):
    store["raw"], store["label"] = VOLUME, VOLUME // 1500
    store.flush()
    with pytest.raises(AmbiguousSeriesError, match="several images: label, raw"):
        read_image(store.filename)
    image = read_image(store.filename, series="/raw")
    np.testing.assert_array_equal(read_labels(store.filename, image).pixels, VOLUME // 1500)
    store["more"] = VOLUME
    store.flush()
    with pytest.raises(InputError, match="Save the one that is meant by itself"):
        read_labels(store.filename, read_image(store.filename, series="raw"))


def test_hdf5_axes_are_those_of_ilastik_or_of_the_dimensions_or_are_asked_for(store):
    for name in ("ilastik", "labelled", "bare"):
        store[name] = np.stack([VOLUME, VOLUME + 1])
    store["ilastik"].attrs["axistags"] = json.dumps({"axes": [{"key": key} for key in "czyx"]})
    store["ilastik"].attrs["channel_names"] = ["DAPI", "GFP"]
    for dimension, label in zip(store["labelled"].dims, "txyz", strict=True):
        dimension.label = label
    store.flush()
    image = read_image(store.filename, series="ilastik")
    assert (image.axes, image.shape, image.channel_names) == ("ZYXC", VOLUME.shape, ("DAPI", "GFP"))
    np.testing.assert_array_equal(read_image(store.filename, series="labelled").pixels[0], VOLUME.T)
    with pytest.raises(AmbiguousAxesError):
        read_image(store.filename, series="bare")


def write_positions(path, volumes):
    with tifffile.TiffWriter(path) as tiff:
        for index, volume in enumerate(volumes):
            sizes = {f"PhysicalSize{axis}": index + 1 for axis in "XYZ"}
            tiff.write(volume, metadata={"axes": "ZYX", "Name": f"Well {'AB'[index]}1", **sizes})


def test_each_ome_position_has_its_own_pixels_spacing_and_labels(tmp_path, caplog):
    write_positions(path := tmp_path / "a.ome.tif", [VOLUME, VOLUME[:7] + 1])
    write_positions(tmp_path / "labels.ome.tif", [VOLUME // 1500, VOLUME[:7] // 900])
    second = read_image(path, series="Well B1")
    np.testing.assert_array_equal(second.pixels, VOLUME[:7] + 1)
    assert (second.series, second.spacing, read_image(path, series=0).spacing) == ("1", (2, 2, 2), (1, 1, 1))
    np.testing.assert_array_equal(read_labels(tmp_path / "labels.ome.tif", second).pixels, VOLUME[:7] // 900)
    assert not caplog.text
    assert read_image(path).series_choices == {"0": "Well A1, 20x6x12 uint16", "1": "Well B1, 20x6x7 uint16"}
    assert "0, 1. Using the first. Choose another (series=...)" in caplog.text


def test_a_position_in_a_file_of_its_own_is_that_files_image(tmp_path):
    def image(at):
        sizes = 'SizeX="20" SizeY="6" SizeZ="1" SizeC="1" SizeT="1" DimensionOrder="XYZCT" Type="uint16"'
        data = (
            f'<TiffData IFD="0" PlaneCount="1"><UUID FileName="p{at}.ome.tif">urn:uuid:{at}</UUID></TiffData>'
        )
        return f'<Image ID="Image:{at}"><Pixels {sizes}><Channel SamplesPerPixel="1"/>{data}</Pixels></Image>'

    for at in range(2):
        xml = f'<?xml version="1.0"?><OME UUID="urn:uuid:{at}">{image(0)}{image(1)}</OME>'
        tifffile.imwrite(tmp_path / f"p{at}.ome.tif", VOLUME[at], description=xml, metadata=None, ome=False)
    np.testing.assert_array_equal(read_image(tmp_path / "p1.ome.tif").pixels, VOLUME[1])
    np.testing.assert_array_equal(read_image(tmp_path / "p1.ome.tif", series=0).pixels, VOLUME[0])


def test_channels_keep_their_names_and_are_chosen_by_them(tmp_path):
    pixels, names = VOLUME.reshape(4, 3, 6, 20), ["DAPI", "488", "1"]
    tifffile.imwrite(tmp_path / "a.ome.tif", pixels, metadata={"axes": "ZCYX", "Channel": {"Name": names}})
    tifffile.imwrite(tmp_path / "a.tif", pixels, imagej=True, metadata={"axes": "ZCYX", "Labels": names * 4})
    for image in map(read_image, (tmp_path / "a.ome.tif", tmp_path / "a.tif")):
        assert image.channel_names == tuple(names)
        np.testing.assert_array_equal(image.with_channels(["488"]).cut_colors[..., 0], pixels[:, 1])
    chosen = [image.with_channels(one).cut_channels for one in (["1"], [1], ["2", "dapi"], "DAPI", [0, 1, 2])]
    assert chosen == [(2,), (1,), (0, 2), (0,), None]
    with pytest.raises(InputError, match=r"'GFP' names no one channel\. .* 0 \(DAPI\), 1 \(488\), 2 \(1\)"):
        image.with_channels(["GFP"])
    assert Image(np.zeros((2, 2, 4)), "YXC", has_alpha=True).with_channels(["blue"]).cut_channels == (2,)


def test_slices_are_in_the_order_of_their_numbers_and_other_files_are_ignored(tmp_path):
    for z, plane in enumerate(VOLUME):
        write_image(tmp_path / f"cell2_{z + 1}.png", plane)
    write_image(tmp_path / "overview.png", VOLUME[0, :3])
    image = read_image(tmp_path)
    np.testing.assert_array_equal(image.pixels, VOLUME, strict=True)
    assert image.axes == "ZYX"
    (tmp_path / "cell2_10.png").unlink()
    with pytest.raises(InputError, match=r"missing after cell2_9\.png: the next has the number 11"):
        read_image(tmp_path)


def test_letters_in_the_names_of_slices_name_their_axes(tmp_path):
    pixels = VOLUME.reshape(2, 3, 2, 6, 20)
    for c, z, t in np.ndindex(pixels.shape[:3]):
        write_image(tmp_path / f"a_ch{c:02}_z{z:03}_t{t}.tif", pixels[c, z, t])
    image = read_image(tmp_path)
    assert image.axes == "TZYXC"
    np.testing.assert_array_equal(image.pixels, pixels.transpose(2, 1, 3, 4, 0))
    (tmp_path / "a_ch01_z001_t0.tif").unlink()
    with pytest.raises(InputError, match="call for 12 files, not 11"):
        read_image(tmp_path)


def test_two_runs_of_slices_are_a_choice_and_unlike_pictures_are_no_volume(tmp_path):
    for z in range(3):
        write_image(tmp_path / f"raw{z}.png", VOLUME[z])
        write_image(tmp_path / f"photo{z}.png", VOLUME[z, z:])
    with pytest.raises(AmbiguousSeriesError, match=r"photo#\.png, raw#\.png"):
        read_image(tmp_path)
    assert read_image(tmp_path, series="raw#.png").shape == (3, 6, 20)
    with pytest.raises(InputError, match=r"photo1\.png is 20x5 uint16, so they are not slices"):
        read_image(tmp_path, series="photo#.png")


def test_without_the_extra_each_format_names_itself_and_the_command(tmp_path):
    starts = {"DICOM": bytes(128) + b"DICM", "NRRD": b"NRRD0004\n", "MetaImage": b"NDims = 3\n"}
    starts["HDF5"] = b"\x89HDF\r\n\x1a\n"
    for name, start in starts.items():
        (tmp_path / name).write_bytes(start)
    script = (
        "import sys, gpucore\n"
        "sys.modules |= dict.fromkeys(['pydicom', 'nrrd', 'SimpleITK', 'h5py'])\n"
        "for path in sys.argv[1:]:\n"
        "    try: gpucore.read_image(path)\n"
        "    except gpucore.InputError as error: print(error)"
    )
    paths = [*(tmp_path / name for name in starts), tmp_path]
    told = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True, check=True)
    for line, name in zip(told.stdout.splitlines(), [*starts, "DICOM"], strict=True):
        assert f": {name} needs the package" in line
        assert line.endswith('pip install ".[science]"')
