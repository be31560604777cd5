"""Volumes in and out, against nibabel and tifffile."""

import gzip
import itertools
import pickle

import numpy as np
import pytest
import tifffile

from gpucore import InputError, read_image
from gpucore.io import (
    AmbiguousAxesError,
    Image,
    read_labels,
    read_mask,
    read_strokes,
    write_image,
    write_labels,
)

nibabel = pytest.importorskip("nibabel")
RANDOM = np.random.default_rng(0)
VOXELS = RANDOM.integers(0, 1000, (7, 6, 5)).astype(np.int16)  # x, y, z
OBLIQUE = np.array([[-0.5, 0, 0, 30], [0, 0.6, -1.6, -8], [0, 0.8, 1.2, 4], [0, 0, 0, 1]])


def save(path, voxels, affine=OBLIQUE, kind=nibabel.Nifti1Image, **settings):
    nibabel.save(kind(voxels, affine, **settings), path)
    return path


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("order", "<>")
def test_nifti_keeps_its_values_spacing_and_affine(tmp_path, name, kind, order):
    header = kind.header_class(endianness=order)
    header.set_data_dtype(np.int16)
    save(tmp_path / name, VOXELS, kind=kind, header=header).rename(tmp_path / "no suffix")
    image = read_image(tmp_path / "no suffix")
    np.testing.assert_array_equal(image.pixels, VOXELS.T, strict=True)
    assert (image.axes, image.spacing, image.unit) == ("ZYX", (2, 1, 0.5), "mm")
    np.testing.assert_allclose(image.affine, OBLIQUE, atol=1e-6)

    write_labels(tmp_path / name, image.pixels > 500, like=image)
    written = nibabel.load(tmp_path / name)
    assert type(written) is kind
    np.testing.assert_array_equal(written.dataobj, VOXELS > 500)
    np.testing.assert_array_equal(written.affine, image.affine)


@pytest.mark.parametrize(("qform", "sform"), [(1, 4), (1, 0), (0, 2), (0, 0)])
def test_labels_keep_both_frames_and_their_meanings(tmp_path, qform, sform):
    source = nibabel.Nifti1Image(VOXELS, None)
    source.set_qform(OBLIQUE, qform)
    source.set_sform(OBLIQUE + np.eye(4, k=3), sform)
    source.header.set_xyzt_units("micron")
    nibabel.save(source, tmp_path / "a.nii")
    source, image = nibabel.load(tmp_path / "a.nii"), read_image(tmp_path / "a.nii")
    assert image.affine is None if qform == sform else np.allclose(image.affine, source.affine)
    write_labels(tmp_path / "b.nii", image.pixels, like=image)
    written = nibabel.load(tmp_path / "b.nii")
    np.testing.assert_equal(written.get_qform(coded=True), source.get_qform(coded=True))
    np.testing.assert_equal(written.get_sform(coded=True), source.get_sform(coded=True))
    np.testing.assert_array_equal(written.affine, source.affine)
    assert (image.unit, written.header.get_xyzt_units()[0]) == ("µm", "micron")


def test_scaling_is_applied_and_leaves_labels_whole(tmp_path):
    labels = (VOXELS % 8).astype(np.float32)
    path = save(tmp_path / "a.nii", labels, dtype=np.uint8)
    assert nibabel.load(path).dataobj.slope != 1
    np.testing.assert_allclose(read_image(path).pixels, nibabel.load(path).get_fdata().T, atol=1e-5)
    np.testing.assert_array_equal(read_labels(path).pixels, labels.T)


def test_a_fourth_nifti_axis_is_time_unless_it_is_renamed(tmp_path):
    series = RANDOM.random((7, 6, 5, 3))
    path = save(tmp_path / "a.nii", series)
    image = read_image(path)
    assert (image.axes, image.grid_spacing, image.at_time(2).grid_spacing) == ("TZYX", None, (2, 1, 0.5))
    np.testing.assert_array_equal(image.at_time(2).pixels, series[..., 2].T)
    for axes in ("CZYX", "xyzc"):
        np.testing.assert_array_equal(read_image(path, axes=axes).pixels, series.transpose(2, 1, 0, 3))
    with pytest.raises(InputError, match="no time point 3: they run from 0 to 2"):
        image.at_time(3)
    with pytest.raises(InputError, match="not move Y or X"):
        read_image(path, axes="YXZC")


@pytest.mark.parametrize(
    ("shape", "axes"),
    [((7, 6), None), ((7, 6, 1), None), ((7, 6, 1, 4), None), ((7, 6, 5), "TYX"), ((7, 1, 5), None)],
)
def test_nifti_labels_have_the_shape_of_their_input(tmp_path, shape, axes):
    voxels = RANDOM.integers(0, 9, shape, np.uint8)
    image = read_image(save(tmp_path / "a.nii", voxels), axes=axes)
    write_labels(tmp_path / "b.nii", image.pixels, like=image)
    np.testing.assert_array_equal(nibabel.load(tmp_path / "b.nii").dataobj, voxels, strict=True)


@pytest.mark.parametrize(("channels", "dtype"), [(3, "uint8"), (2, "float32")])
def test_channels_and_spacing_go_into_nifti(tmp_path, channels, dtype):
    pixels = RANDOM.integers(0, 256, (5, 6, 7, channels)).astype(dtype)
    write_image(tmp_path / "a.nii", Image(pixels, "ZYXC", (2000, 500, 250), "nm"))
    assert nibabel.load(tmp_path / "a.nii").header.get_zooms()[:3] == (0.25, 0.5, 2)
    image = read_image(tmp_path / "a.nii")
    np.testing.assert_array_equal(image.pixels, pixels, strict=True)
    assert (image.spacing, image.unit) == ((2, 0.5, 0.25), "µm")


def test_strokes_in_any_of_the_48_orientations_land_on_the_same_voxels(tmp_path):
    image = read_image(save(tmp_path / "a.nii", VOXELS))
    strokes = nibabel.Nifti1Image((VOXELS % 3).astype(np.uint8), OBLIQUE)
    for order, signs in itertools.product(
        itertools.permutations(range(3)), itertools.product((1, -1), repeat=3)
    ):
        nibabel.save(strokes.as_reoriented(np.column_stack([order, signs])), tmp_path / "b.nii")
        np.testing.assert_array_equal(read_strokes(tmp_path / "b.nii", image), VOXELS.T % 3)


@pytest.mark.parametrize(("affine", "warns"), [(np.eye(4), False), (np.diag([2, 2, 2, 1]), True)])
def test_a_mask_with_a_careless_affine_is_taken_voxel_for_voxel(tmp_path, caplog, affine, warns):
    image = read_image(save(tmp_path / "a.nii", VOXELS))
    mask = read_mask(save(tmp_path / "b.nii", VOXELS % 2, affine), image)
    np.testing.assert_array_equal(mask, VOXELS.T % 2)
    assert ("another affine" in caplog.text) == warns


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:-1], "fewer voxels"),
        (lambda data: gzip.compress(data[:-1]), "cut short"),
        (lambda data: gzip.compress(data)[:-8] + bytes(8), "damaged"),
        (lambda data: gzip.compress(b"a list" * 99), "not NIfTI"),
        (lambda data: data[:70] + b"\x63\0" + data[72:], "no type of voxel has the code 99"),
        (lambda data: data[:344] + b"ni1\0", "pair"),
        (lambda data: data[:42] + np.int16([30_000] * 3).tobytes() + data[48:], "past the limit of 32 GiB"),
        (lambda data: data[:42] + np.int16([2000] * 3).tobytes() + data[48:], "fewer voxels"),
    ],
)
def test_a_bad_nifti_file_is_named(tmp_path, damage, cause):
    path = save(tmp_path / "a.nii", VOXELS)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=rf"a\.nii: .*{cause}"):
        read_image(path)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("write", [np.save, tifffile.imwrite])
@pytest.mark.parametrize(
    ("shape", "choices"),
    [
        ((2, 30, 40), ("ZYX", "CYX")),
        ((4, 30, 40), ("ZYX", "CYX")),
        ((30, 40, 7), ("YXC", "ZYX")),
        ((64, 64, 31), ("YXC", "ZYX")),
        ((64, 64, 50), ("YXC", "ZYX")),
        ((90, 70, 31), ("YXC", "ZYX")),
        ((7, 2, 30, 40), ("TZYX", "ZCYX", "CZYX", "TCYX")),
    ],
)
def test_an_ambiguous_shape_gets_a_question_and_each_answer_works(tmp_path, write, shape, choices):
    pixels = RANDOM.random(shape)
    with (tmp_path / "a").open("wb") as file:
        write(file, pixels)
    with pytest.raises(AmbiguousAxesError, match=r"a: .*\(axes=\.\.\.\)") as caught:
        read_image(tmp_path / "a")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.shape, error.choices) == (shape, choices)
    for axes in choices:
        image = read_image(tmp_path / "a", axes=axes)
        assert not image.has_alpha
        np.testing.assert_array_equal(image.pixels, np.einsum(f"{axes}->{image.axes}", pixels))


@pytest.mark.parametrize(("axes", "cause"), [("ZZYX", "once each"), ("ZY", "once each"), ("YX", "3 letters")])
def test_axes_that_do_not_fit_are_named(tmp_path, axes, cause):
    np.save(tmp_path / "a.npy", VOXELS)
    with pytest.raises(InputError, match=cause):
        read_image(tmp_path / "a.npy", axes=axes)


@pytest.mark.parametrize(
    ("suffix", "write", "read"), [(".npy", np.save, np.load), (".tif", tifffile.imwrite, tifffile.imread)]
)
def test_the_files_of_a_bare_array_share_its_order(tmp_path, suffix, write, read):
    write(tmp_path / f"a{suffix}", VOXELS)
    write(tmp_path / f"strokes{suffix}", VOXELS > 500)
    image = read_image(tmp_path / f"a{suffix}", axes="XYZ")
    mask = read_mask(tmp_path / f"strokes{suffix}", image)
    np.testing.assert_array_equal(mask, VOXELS.T > 500)
    write_labels(tmp_path / f"b{suffix}", mask * 3, like=image)
    np.testing.assert_array_equal(read(tmp_path / f"b{suffix}"), (VOXELS > 500) * 3)
    np.testing.assert_array_equal(read_mask(tmp_path / f"b{suffix}", image), mask)


def test_slices_that_imagej_calls_channels_can_be_renamed(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", VOXELS.astype(np.uint16), imagej=True, metadata={"spacing": 3})
    assert read_image(tmp_path / "a.tif").axes == "YXC"
    image = read_image(tmp_path / "a.tif", axes="ZYX")
    assert (image.shape, image.spacing) == (VOXELS.shape, (3, 1, 1))


def test_a_label_stack_has_its_spacing_where_imagej_looks(tmp_path):
    write_labels(tmp_path / "a.tif", VOXELS, like=Image(VOXELS, "ZYX", (2.5, 0.3, 0.25), "µm"))
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        facts = tiff.imagej_metadata
        assert (facts["slices"], facts["spacing"], facts["unit"]) == (7, 2.5, "um")
        assert tiff.pages[0].resolution == pytest.approx((4, 1 / 0.3))
        np.testing.assert_array_equal(tiff.asarray(), VOXELS)
    assert read_image(tmp_path / "a.tif").spacing == (2.5, 0.3, 0.25)


@pytest.mark.parametrize(("name", "scale"), [("a.ome.tif", 1), ("a.tif", 100)])
def test_ome_holds_labels_on_request_and_when_they_are_too_many_for_imagej(tmp_path, name, scale):
    labels, like = VOXELS * np.int32(scale), Image(VOXELS, "ZYX", (2.5, 0.3, 0.25), "nm")
    write_labels(tmp_path / name, labels, like=like)
    with tifffile.TiffFile(tmp_path / name) as tiff:
        facts = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]["Pixels"]
        np.testing.assert_array_equal(tiff.asarray(), labels)
    assert [facts[key] for key in ("SizeZ", "PhysicalSizeZ", "PhysicalSizeX", "PhysicalSizeXUnit")] == [
        7,
        2.5,
        0.25,
        "nm",
    ]
    write_labels(tmp_path / f"again {name}", labels, like=read_labels(tmp_path / name))
    assert (tmp_path / f"again {name}").read_bytes() == (tmp_path / name).read_bytes()


@pytest.mark.parametrize("as_nibabel", [True, False])
def test_a_bare_mask_of_a_nifti_volume_may_be_in_either_order(tmp_path, caplog, as_nibabel):
    np.save(tmp_path / "b.npy", (VOXELS if as_nibabel else VOXELS.T) > 500)
    mask = read_mask(tmp_path / "b.npy", read_image(save(tmp_path / "a.nii", VOXELS)))
    np.testing.assert_array_equal(mask, VOXELS.T > 500)
    assert not caplog.records


def test_a_mask_saved_from_nibabels_array_keeps_its_order_in_a_cube(tmp_path):
    path = save(tmp_path / "a.nii", VOXELS[:5])
    np.save(tmp_path / "b.npy", nibabel.load(path).get_fdata() > 500)
    np.testing.assert_array_equal(read_mask(tmp_path / "b.npy", read_image(path)), VOXELS[:5].T > 500)


def test_a_bare_mask_whose_shape_fits_both_orders_gets_a_warning(tmp_path, caplog):
    np.save(tmp_path / "b.npy", VOXELS[:5] > 500)
    read_mask(tmp_path / "b.npy", read_image(save(tmp_path / "a.nii", VOXELS[:5])))
    assert "Taking them for ZYX" in caplog.text


def test_the_strokes_of_a_stack_may_call_their_slices_channels(tmp_path):
    tifffile.imwrite(tmp_path / "b.tif", (VOXELS % 3).astype(np.uint8), imagej=True)
    np.testing.assert_array_equal(read_strokes(tmp_path / "b.tif", Image(VOXELS, "ZYX")), VOXELS % 3)


def imagej_description(version):
    return {"description": f"ImageJ={version}\nimages=5\nslices=5\nunit=um\n", "metadata": None}


@pytest.mark.parametrize(
    ("settings", "spacing"),
    [
        ({"ome": True, "metadata": {"axes": "ZYX", "PhysicalSizeX": 0.1, "PhysicalSizeY": 0.1}}, None),
        ({"resolutionunit": "CENTIMETER"}, None),
        ({"imagej": True, "metadata": {"axes": "ZYX", "unit": "um"}}, None),
        (imagej_description("1.54f"), (1, 0.1, 0.1)),
        ({"ome": True, "metadata": {"axes": "ZYX", "PhysicalSizeX": 0.1, "PhysicalSizeZ": 3}}, (3, 0.1, 0.1)),
        ({"ome": True, "metadata": {"axes": "TYX", "PhysicalSizeX": 0.1}}, (0.1, 0.1)),
    ],
)
def test_a_stack_with_no_slice_distance_is_measured_in_voxels(tmp_path, caplog, settings, spacing):
    tifffile.imwrite(tmp_path / "s.tif", np.zeros((5, 6, 7), np.uint8), resolution=(10, 10), **settings)
    for image in (read_image(tmp_path / "s.tif"), read_labels(tmp_path / "s.tif")):
        assert (image.spacing, image.unit) == (spacing, spacing and "µm")
    assert ("Sizes are in voxels" in caplog.text) == (spacing is None)


def test_a_nifti_file_with_no_slice_distance_is_measured_in_voxels(tmp_path):
    data = nibabel.Nifti1Image(VOXELS, None).to_bytes()
    (tmp_path / "a.nii").write_bytes(data[:80] + np.float32([0.5, 0.5, 0]).tobytes() + data[92:])
    assert read_image(tmp_path / "a.nii").spacing is None


@pytest.mark.parametrize("unit", [rb"\u00C5", rb"\u212B", rb"\xc5", b"\xc5", "Å".encode(), b"Angstrom"])
@pytest.mark.parametrize("name", ["b.tif", "b.ome.tif"])
def test_angstroms_are_read_and_written(tmp_path, unit, name):
    description = b"ImageJ=1.54f\nunit=" + unit + b"\n"
    tifffile.imwrite(tmp_path / "a.tif", VOXELS[0], resolution=(2, 2), description=description, metadata=None)
    write_labels(tmp_path / name, VOXELS[0], like=read_image(tmp_path / "a.tif"))
    image = read_image(tmp_path / name)
    assert (image.spacing, image.unit) == ((0.5, 0.5), "Å")
    assert (rb"unit=\u00C5" in (tmp_path / name).read_bytes()) == (name == "b.tif")
