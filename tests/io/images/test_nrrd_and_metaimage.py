import gzip

import numpy as np
import pytest

from gpucore import InputError, read_image
from gpucore.io import Image, image_files, read_labels, read_segments, write_image, write_labels
from tests.io.images.itk import assert_as_in_itk, itk_scan

sitk, nrrd = pytest.importorskip("SimpleITK"), pytest.importorskip("nrrd")

VOLUME = np.random.default_rng(0).integers(-1000, 1000, (5, 6, 7)).astype(np.int16)
LABELS = np.zeros(VOLUME.shape, np.uint8)
LABELS[1:3, 2:5, 1:4], LABELS[4, 0, 6] = 1, 3
SUFFIXES = [".nrrd", ".nhdr", ".mha", ".mhd"]


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    ("values", "axes"),
    [
        (VOLUME, "ZYX"),
        (VOLUME[0].astype(np.float64), "YX"),
        (np.stack([VOLUME, -VOLUME], -1).astype(np.float32), "ZYXC"),
        (np.stack([VOLUME[0]] * 3, -1).astype(np.uint8), "YXC"),
        (np.stack([VOLUME, -VOLUME]).astype(np.int64), "TZYX"),
    ],
)
def test_voxels_and_geometry_are_as_in_itk(tmp_path, suffix, compressed, values, axes):
    scan = itk_scan(values, is_vector="C" in axes)
    sitk.WriteImage(scan, path := tmp_path / f"scan{suffix}", compressed)
    image = read_image(path)
    assert (image.axes, image.unit, image.pixels.dtype) == (axes, "mm", values.dtype)
    assert_as_in_itk(image, scan)
    assert sorted(image_files(path)) == sorted(tmp_path.iterdir())


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_file_cut_short_is_one_line_and_prints_nothing(tmp_path, suffix, compressed, capfd):
    sitk.WriteImage(itk_scan(VOLUME), path := tmp_path / f"scan{suffix}", compressed)
    data = image_files(path)[-1]
    data.write_bytes(data.read_bytes()[:-60])
    with pytest.raises(InputError, match="cut short"):
        read_image(path)
    if data != path:
        data.unlink()
        with pytest.raises(InputError, match=f"its data file {data.name} is missing"):
            read_image(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "space", ["right-anterior-superior", "LAS", "left-posterior-superior", "scanner-xyz"]
)
def test_each_space_of_nrrd_is_as_in_itk(tmp_path, space):
    steps = [[0, 0.5, 0], [0.7, 0, 0], [0, 0, 2]]
    header = {"space": space, "space directions": steps, "space origin": [1, 2, 3]}
    nrrd.write(path := str(tmp_path / "a.nrrd"), VOLUME, header, index_order="C")
    assert_as_in_itk(read_image(path), sitk.ReadImage(path))


@pytest.mark.parametrize("stated", ["z%02d.raw 0 4 1", "LIST\n" + "".join(f"z0{z}.raw\n" for z in range(5))])
def test_a_header_may_name_a_file_for_each_slice(tmp_path, stated):
    for z, plane in enumerate(VOLUME):
        plane.astype(">i2").tofile(tmp_path / f"z0{z}.raw")
    fields = "type: short\ndimension: 3\nsizes: 7 6 5\nspacings: 1 2 3\nendian: big\nencoding: raw"
    (tmp_path / "a.nhdr").write_text(f"NRRD0004\n{fields}\ndata file: {stated}\n", newline="\r\n")
    fields = "NDims = 3\nDimSize = 7 6 5\nElementSpacing = 1 2 3\nElementByteOrderMSB = True"
    (tmp_path / "a.mhd").write_text(f"{fields}\nElementType = MET_SHORT\nElementDataFile = {stated}\n")
    for image in map(read_image, (tmp_path / "a.nhdr", tmp_path / "a.mhd")):
        np.testing.assert_array_equal(image.pixels, VOLUME)
        assert image.spacing == (3, 2, 1)


@pytest.mark.parametrize(
    "header",
    [
        "NRRD0004\ntype: double\ndimension: 3\nsizes: 9000 9000 9000\nencoding: gzip\nendian: little\n\n",
        "NDims = 3\nDimSize = 9000 9000 9000\nElementType = MET_DOUBLE\nElementDataFile = LOCAL\n",
    ],
)
def test_a_header_that_claims_too_much_is_refused_at_once(tmp_path, header):
    (tmp_path / "a").write_text(header)
    with pytest.raises(InputError, match="past the limit"):
        read_image(tmp_path / "a")


@pytest.mark.parametrize("name", ["a.nrrd", "a.seg.nrrd", "a.nii.gz"])
def test_itk_lays_written_labels_over_their_scan(tmp_path, name):
    sitk.WriteImage(scan := itk_scan(VOLUME), tmp_path / "scan.mha")
    write_labels(tmp_path / name, LABELS, like=(image := read_image(tmp_path / "scan.mha")))
    first = (tmp_path / name).read_bytes()
    assert_as_in_itk(read_labels(tmp_path / name, image), sitk.ReadImage(tmp_path / name))
    assert_as_in_itk(read_labels(tmp_path / name), itk_scan(LABELS))
    assert sitk.ReadImage(tmp_path / name).GetSize() == scan.GetSize()
    write_labels(tmp_path / name, LABELS, like=image)
    assert (tmp_path / name).read_bytes() == first


@pytest.mark.parametrize("axes", ["YX", "YXC", "ZYX", "TYX", "TZYXC"])
@pytest.mark.parametrize("is_measured", [False, True])
def test_an_image_reads_back_from_nrrd_as_it_was_written(tmp_path, axes, is_measured):
    pixels = np.random.default_rng(0).random((3, 2, 5, 6, 4)[: len(axes)], np.float32)
    size = ((2, 0.5, 0.25)[-2 - ("Z" in axes) :], "µm") if is_measured else (None, None)
    write_image(tmp_path / "a.nrrd", Image(pixels, axes, *size))
    image = read_image(tmp_path / "a.nrrd")
    np.testing.assert_array_equal(image.pixels, pixels, strict=True)
    assert (image.axes, image.spacing, image.unit) == (axes, *size)


def test_a_segmentation_has_slicers_keys_and_reads_back(tmp_path):
    names, colors = ["Leber: größer", "", "肿瘤\nspace: x"], [[255, 0, 51], [0, 0, 0], [1, 2, 3]]
    write_labels(path := tmp_path / "a.seg.nrrd", LABELS, names=names, colors=colors)
    keys = sitk.ReadImage(path).GetMetaData
    assert [keys(f"Segment0_{key}") for key in ("Name", "Color", "Extent")] == [
        names[0],
        "1 0 0.2",
        "1 3 2 4 1 2",
    ]
    assert (keys("Segment1_LabelValue"), keys("Segment1_Layer")) == ("3", "0")
    expected = {1: (names[0], "#ff0033"), 3: ("肿瘤 space: x", "#010203")}
    assert read_segments(path) == read_labels(path).segments == expected
    np.testing.assert_array_equal(read_labels(path).pixels, LABELS)


@pytest.mark.parametrize("has_values", [True, False])
def test_layers_of_a_segmentation_are_flattened_with_the_smaller_segment_on_top(tmp_path, has_values, caplog):
    layers = np.zeros((*VOLUME.shape, 2), np.uint8)
    layers[2, 2, 2, 0], layers[1:4, 1:4, 1:4, 1] = 1, 1
    lines = ["NRRD0004", "type: unsigned char", "dimension: 4", "space: left-posterior-superior"]
    lines += ["sizes: 2 7 6 5", "space directions: none (1,0,0) (0,1,0) (0,0,2)", "encoding: gzip"]
    lines += ["kinds: list domain domain domain", "space origin: (0,0,0)"]
    for at, name in enumerate(["lesion", "liver"]):
        lines += [f"Segment{at}_ID:=S{at}", f"Segment{at}_Name:={name}", f"Segment{at}_Color:=0 1 {at}"]
        lines += [f"Segment{at}_LabelValue:=1", f"Segment{at}_Layer:={at}"] * has_values
    (path := tmp_path / "a.seg.nrrd").write_bytes(
        "\n".join([*lines, "\n"]).encode() + gzip.compress(layers.tobytes())
    )
    labels = read_labels(path)
    assert labels.segments == {1: ("lesion", "#00ff00"), 2: ("liver", "#00ffff")}
    assert (np.bincount(labels.pixels.ravel())[1:].tolist(), labels.spacing) == ([1, 26], (2, 1, 1))
    assert "overlap in 1 voxels" in caplog.text
