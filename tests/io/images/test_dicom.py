import random
import shutil

import numpy as np
import pytest

import gpucore
from gpucore import InputError, read_image
from gpucore.io import AmbiguousSeriesError, enclosing_series, image_files, images_in, is_image_folder
from tests import shared_data
from tests.io.images.itk import assert_as_in_itk
from tests.io.images.scans import AXIAL, SECRETS, ball, dataset, save, write_series

pydicom = pytest.importorskip("pydicom")

OBLIQUE = (0.8, 0.6, 0, 0.36, -0.48, -0.8)
BALL = ball()
UNITS = BALL.astype(np.int16) - 1024


@pytest.mark.parametrize("orientation", [AXIAL, (0, 1, 0, 0, 0, -1), (1, 0, 0, 0, 0, -1), OBLIQUE])
def test_a_series_is_sorted_rescaled_and_placed_as_in_itk(tmp_path, orientation):
    sitk = pytest.importorskip("SimpleITK")
    write_series(tmp_path, BALL, orientation=orientation)
    image = read_image(tmp_path)
    np.testing.assert_array_equal(image.pixels, UNITS, strict=True)
    assert (image.axes, image.unit, image.modality) == ("ZYX", "mm", "CT")
    assert_as_in_itk(image, sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path))))


def test_a_public_series_under_random_names_equals_its_nifti_copy(tmp_path):
    data = shared_data.require("dicom").parent
    files = sorted((data / "dicom").rglob("*.dcm"))  # with its RT structure set
    for file, name in zip(files, random.Random(0).sample(range(10**6), len(files)), strict=True):
        shutil.copy(file, tmp_path / str(name))
    image, copy = read_image(tmp_path), read_image(data / "volumes/images/sarcoma-ct-sts002.nii.gz")
    np.testing.assert_array_equal(image.pixels, copy.pixels)
    np.testing.assert_allclose(image.affine, copy.affine, atol=1e-4)
    assert image.spacing == copy.spacing


def test_each_slice_has_its_own_rescaling(tmp_path):
    for index, path in enumerate(write_series(tmp_path, BALL[:3])):
        scan = pydicom.dcmread(path)
        scan.RescaleSlope, scan.RescaleIntercept = (1, 0.5, 40)[index], 0
        save(scan, path)
    expected = BALL[:3] * np.float32([1, 0.5, 40])[:, None, None]
    np.testing.assert_array_equal(read_image(tmp_path).pixels, expected, strict=True)


def test_a_tilted_gantry_puts_each_voxel_where_it_was_scanned(tmp_path):
    tilted = (1, 0, 0, 0, 0.96, -0.28)
    write_series(tmp_path, BALL, orientation=tilted, step=(0, 0, 2.5))
    image = read_image(tmp_path)
    place = np.add((10, -20, 30 + 7 * 2.5), 3 * 0.8 * np.array(tilted[:3]) + 5 * 0.5 * np.array(tilted[3:]))
    np.testing.assert_allclose((image.affine @ (3, 5, 7, 1))[:3], place * (-1, -1, 1))
    assert image.spacing == (2.4, 0.5, 0.8)
    for name in ("a.nii.gz", "a.seg.nrrd"):
        gpucore.io.write_labels(tmp_path / name, UNITS > 0, like=image)
        np.testing.assert_allclose(gpucore.io.read_labels(tmp_path / name).affine, image.affine, atol=1e-5)


def test_a_gap_is_refused_with_its_place(tmp_path):
    paths = write_series(tmp_path, BALL)
    paths[4].unlink()
    with pytest.raises(
        InputError, match=f"2.5 mm apart, but 5 mm between {paths[3].name} and {paths[5].name}"
    ):
        read_image(tmp_path)


def test_copies_of_files_count_once_and_a_rival_slice_is_refused(tmp_path):
    paths = write_series(tmp_path, BALL)
    shutil.copy(paths[2], tmp_path / "copy (1).dcm")
    np.testing.assert_array_equal(read_image(tmp_path).pixels, UNITS)
    write_series(tmp_path, BALL[5:6])
    with pytest.raises(InputError, match="slice 1 of 12 has 2 pictures, where the others have 1"):
        read_image(tmp_path)


def test_repeats_are_time_points_and_echoes_are_series(tmp_path):
    for time in (2, 1):
        write_series(tmp_path / "dynamic", BALL + time, TemporalPositionIdentifier=time)
        write_series(tmp_path / "echoes", BALL + time, EchoNumbers=time)
    image = read_image(tmp_path / "dynamic")
    assert image.axes == "TZYX"
    np.testing.assert_array_equal(image.pixels, [UNITS + 1, UNITS + 2])
    np.testing.assert_array_equal(read_image(tmp_path / "echoes", series="3.2").pixels, UNITS + 2)


def test_phases_on_different_grids_are_offered_apart(tmp_path):
    write_series(tmp_path, BALL, AcquisitionNumber=1)
    write_series(tmp_path, BALL[:8], origin=(10, -20, 31), AcquisitionNumber=2)
    assert [len(read_image(tmp_path, series=name).pixels) for name in ("3.1", "3.2")] == [12, 8]


def test_several_series_need_a_choice_whose_message_tells_nothing_of_the_patient(tmp_path):
    write_series(tmp_path / "study/a", BALL, SeriesDescription="T2 FLAIR")
    write_series(tmp_path / "study/b", BALL[:5], series=12, SeriesDescription="Quixote T1")
    with pytest.raises(AmbiguousSeriesError, match=r"several images: 3, 12\. Say which") as caught:
        read_image(tmp_path)
    assert caught.value.choices == {"3": "T2 FLAIR, CT 28x24, 12 pictures", "12": "CT 28x24, 5 pictures"}
    assert read_image(tmp_path, series=12).shape[0] == 5
    assert read_image(tmp_path, series="t2 flair").series == "3"
    with pytest.raises(AmbiguousSeriesError, match="'7' names no one image"):
        read_image(tmp_path, series=7)


def test_a_scout_and_a_report_do_not_stand_in_the_way(tmp_path, caplog):
    paths = write_series(tmp_path, BALL)
    [scout] = write_series(tmp_path, BALL[:1], series=1, orientation=(1, 0, 0, 0, 0, -1))
    report = dataset(BALL[0], 99, SOPClassUID=pydicom.uid.BasicTextSRStorage)
    del report.PixelData, report.Rows, report.Columns
    save(report, tmp_path / "report")
    assert read_image(tmp_path).shape == BALL.shape
    assert "using series 3" in caplog.text
    assert (is_image_folder(tmp_path), images_in(tmp_path)) == (True, [scout])
    assert (enclosing_series(paths[0]), enclosing_series(scout)) == ((tmp_path, None), None)
    assert set(paths) < set(image_files(tmp_path))
    with pytest.raises(InputError, match="no image: Basic Text SR"):
        read_image(tmp_path / "report")


def test_x_rays_are_each_an_image_that_is_white_where_it_is_shown_so(tmp_path):
    paths = [tmp_path / name for name in ("1.2.840.1", "1.2.840.2")]
    for path in paths:
        tags = {"PhotometricInterpretation": "MONOCHROME1", "BitsStored": 12, "HighBit": 11}
        save(dataset(BALL[6], ImagerPixelSpacing=[0.1, 0.2], **tags), path)
    assert (is_image_folder(tmp_path), images_in(tmp_path)) == (False, paths)
    image = read_image(paths[0])
    np.testing.assert_array_equal(image.pixels, 4095 - BALL[6])
    assert (image.spacing, image.unit, image.affine) == ((0.1, 0.2), "mm", None)


def item(**tags):
    one = pydicom.Dataset()
    one.update(tags)
    return [one]


def test_the_frames_of_an_enhanced_file_are_sorted_by_their_own_positions(tmp_path):
    order = np.random.default_rng(1).permutation(len(BALL))
    shared = item(
        PlaneOrientationSequence=item(ImageOrientationPatient=list(AXIAL)),
        PixelMeasuresSequence=item(PixelSpacing=[0.5, 0.8]),
        PixelValueTransformationSequence=item(RescaleSlope=1, RescaleIntercept=-1024),
    )
    places = (item(ImagePositionPatient=[10, -20, 30 + 2.5 * int(z)]) for z in order)
    each = [item(PlanePositionSequence=place)[0] for place in places]
    scan = dataset(BALL[order], SharedFunctionalGroupsSequence=shared, PerFrameFunctionalGroupsSequence=each)
    write_series(tmp_path / "slices", BALL)
    image, slices = read_image(save(scan, tmp_path / "enhanced")), read_image(tmp_path / "slices")
    np.testing.assert_array_equal(image.pixels, UNITS)
    np.testing.assert_allclose(image.affine, slices.affine)


def test_frames_with_no_places_are_a_film(tmp_path):
    path = save(
        dataset(BALL, Modality="US", FrameTime=40, SliceThickness=2, PixelSpacing=[1, 1]), tmp_path / "a"
    )
    assert (read_image(path).axes, read_image(path).patient_details) == ("TYX", ("pixels",))
    assert read_image(path, axes="ZYX").spacing == (2, 1, 1)


@pytest.mark.parametrize(
    ("syntax", "codec", "settings"),
    [
        ("JPEGLosslessSV1", "ljpeg", {}),
        ("JPEGLSLossless", "jpegls", {}),
        ("JPEG2000Lossless", "jpeg2k", {"codecformat": "J2K", "reversible": True}),
        ("RLELossless", None, {}),
        ("DeflatedExplicitVRLittleEndian", None, {}),
    ],
)
def test_compressed_slices_are_read_exactly(tmp_path, syntax, codec, settings):
    import imagecodecs

    syntax = getattr(pydicom.uid, syntax)
    for path, plane in zip(write_series(tmp_path, BALL[:3]), BALL, strict=False):
        scan = pydicom.dcmread(path)
        if codec:
            encoded = getattr(imagecodecs, f"{codec}_encode")(plane, **settings)
            scan.PixelData = pydicom.encaps.encapsulate([bytes(encoded)])
        elif syntax.is_compressed:
            scan.compress(syntax)
        scan.file_meta.TransferSyntaxUID = syntax
        save(scan, path)
    np.testing.assert_array_equal(read_image(tmp_path).pixels, UNITS[:3])


def test_a_preamble_that_looks_like_tiff_and_no_preamble_both_read(tmp_path):
    scan = dataset(BALL[0])
    scan.preamble = b"II*\0".ljust(128, b"\0")
    np.testing.assert_array_equal(read_image(save(scan, tmp_path / "a.dcm")).pixels, BALL[0])
    scan.preamble, scan.file_meta = None, pydicom.dataset.FileMetaDataset()
    scan.save_as(tmp_path / "old", implicit_vr=True, little_endian=True)
    np.testing.assert_array_equal(read_image(tmp_path / "old").pixels, BALL[0])


@pytest.mark.parametrize("kept", [140, 400, 600, -9])
def test_a_last_slice_that_is_cut_short_is_named_and_never_left_out(tmp_path, kept):
    last = write_series(tmp_path, BALL)[-1]
    last.write_bytes(last.read_bytes()[:kept])
    with pytest.raises(InputError, match=f"{last.name} is damaged or cut short") as caught:
        read_image(tmp_path)
    assert not any(secret in str(caught.value) for secret in SECRETS)


def test_a_mosaic_is_refused(tmp_path):
    with pytest.raises(InputError, match="Siemens mosaic"):
        read_image(save(dataset(BALL[0], ImageType=["ORIGINAL", "PRIMARY", "MOSAIC"]), tmp_path / "a"))
