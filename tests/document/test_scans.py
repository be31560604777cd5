"""Projects and autosaves of images that are folders, sets of files, or one of many in a file."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile

import gpucore
from kerf.document import Document, ReadOptions, final_labels, load_project, save_project
from kerf.session._autosaves import Autosaves
from tests.document.test_headers import every_byte
from tests.io.images.scans import SECRETS, ball, dataset, save, write_series

FIXTURE = Path(__file__).parent / "fixtures" / "version2-voxels.kerf"


def dicom(folder):
    write_series(folder, ball())
    write_series(folder, ball()[::-1], series=4)
    return folder, ReadOptions(series="4")


def detached(folder):
    sitk = pytest.importorskip("SimpleITK")
    pytest.importorskip("nrrd")
    scan = sitk.GetImageFromArray(ball())
    scan.SetSpacing((0.5, 0.7, 2))
    scan.SetMetaData("0010|0010", SECRETS[0])
    sitk.WriteImage(scan, folder / "scan.nhdr")
    return folder / "scan.nhdr", ReadOptions()


def hdf5(folder):
    with pytest.importorskip("h5py").File(folder / "scan.h5", "w") as store:
        store["a/raw"], store["b/raw"] = ball(), ball() + 1
    return folder / "scan.h5", ReadOptions(series="b/raw")


def slices(folder):
    for z, plane in enumerate(ball()):
        gpucore.io.write_image(folder / f"z{z}.png", plane)
    return folder, ReadOptions()


def positions(folder):
    with tifffile.TiffWriter(folder / "plate.ome.tif") as tiff:
        for offset in range(2):
            tiff.write(ball() + offset, metadata={"axes": "ZYX"})
    return folder / "plate.ome.tif", ReadOptions(series="1")


@pytest.fixture(params=[dicom, detached, hdf5, slices, positions])
def scan(request, tmp_path):
    (tmp_path / "in").mkdir()
    return request.param(tmp_path / "in")


def test_a_project_opens_without_the_files_and_holds_nothing_of_the_patient(scan, tmp_path):
    path, options = scan
    image = gpucore.read_image(path, series=options.series)
    document = Document.of_image(path, options)
    document.set_box((2, 2, 1, 20, 20, 9))
    save_project(tmp_path / "a.kerf", document.source, document.snapshot())
    shutil.rmtree(tmp_path / "in")

    again = load_project(tmp_path / "a.kerf")
    np.testing.assert_array_equal(again.image.pixels, image.pixels, strict=True)
    np.testing.assert_array_equal(again.image.affine, image.affine)
    assert (again.image.spacing, again.image.unit) == (image.spacing, image.unit)
    assert (again.source.options, again.source.stem) == (options, document.source.stem)
    assert again.holds(document.snapshot())
    stored = every_byte((tmp_path / "a.kerf").read_bytes())
    assert b"spacing" in stored
    assert not any(secret.encode() in stored for secret in SECRETS)
    assert again.source.patient_warning is None


def test_autosaved_work_comes_back_with_the_series_that_it_was_done_on(scan, tmp_path):
    path, options = scan
    autosaves = Autosaves(tmp_path / "autosaves")
    document = autosaves.open(path, options).document
    document.set_box((2, 2, 1, 20, 20, 9))
    autosaves.write(document, document.snapshot())
    autosaves.close()

    later = Autosaves(tmp_path / "autosaves")
    assert later.latest() == path
    opened = later.open(path)
    assert opened.recovered
    assert opened.document.metadata.boxes == [(2, 2, 1, 20, 20, 9)]
    if other := {"4": "3", "b/raw": "a/raw", "1": "0"}.get(options.series):
        beside = later.open(path, ReadOptions(series=other))
        assert not any((beside.recovered, beside.outdated, beside.document.has_prompts))
        assert beside.document.source.stem != document.source.stem
    later.close()


def test_a_source_says_what_a_project_would_tell_of_the_patient(tmp_path):
    write_series(tmp_path / "quixote ct", ball())
    assert "the name quixote ct" in Document.of_image(tmp_path / "quixote ct").source.patient_warning
    path = save(dataset(ball()[0], BurnedInAnnotation="YES"), tmp_path / "a.dcm")
    document = Document.of_image(path)
    save_project(tmp_path / "a.kerf", document.source, document.snapshot())
    assert "burned" in load_project(tmp_path / "a.kerf").source.patient_warning


def two_channels():
    """The disc of the first channel has a bar of the second across it."""
    y, x = np.indices((40, 40))
    disc, bar = (y - 20) ** 2 + (x - 20) ** 2 < 100, (abs(y - 12) < 5) & (abs(x - 20) < 14)
    noise = np.random.default_rng(0).integers(0, 20, (2, 40, 40))
    return (np.stack([disc * 60, bar * 200]) + noise).astype(np.uint8), disc


def test_the_chosen_channels_are_cut_saved_and_undone(tmp_path):
    pixels, disc = two_channels()
    names = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}}
    tifffile.imwrite(tmp_path / "a.ome.tif", pixels, metadata=names)
    document = Document.of_image(tmp_path / "a.ome.tif")
    document.set_box((4, 4, 36, 36))
    document.set_channels(["DAPI"])
    save_project(tmp_path / "a.kerf", document.source, document.snapshot())
    again = load_project(tmp_path / "a.kerf")
    assert (again.image.cut_channels, again.image.channel_names) == ((0,), ("DAPI", "GFP"))
    assert np.count_nonzero((final_labels(again, "cpu") > 0) != disc) < 10
    document.undo()
    assert np.count_nonzero((final_labels(document, "cpu") > 0) != disc) > 50


def test_a_stored_project_of_voxels_opens():
    document = load_project(FIXTURE)
    image = document.image
    np.testing.assert_array_equal(image.pixels, np.arange(24).reshape(2, 3, 4) - 1024)
    assert (image.spacing, image.unit, image.modality) == ((2.5, 0.5, 0.8), "mm", "CT")
    np.testing.assert_allclose(image.affine @ (1, 1, 1, 1), (-10.8, 19.5, 32.5, 1))
    assert document.metadata.boxes == [(0, 0, 0, 3, 2, 2)]
