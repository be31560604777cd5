"""Writes small DICOM series for the tests."""

import numpy as np
import pytest

PATIENT = {"PatientName": "Quixote^Alonso", "PatientID": "MRN771204", "PatientBirthDate": "15470929"}
SECRETS = ("Quixote", "Alonso", "MRN771204", "15470929")
AXIAL = (1, 0, 0, 0, 1, 0)


def ball(shape=(12, 24, 28)):
    """Stored values: a bright ball on noise."""
    z, y, x = np.indices(shape)
    inside = (z - 6) ** 2 * 4 + (y - 12) ** 2 + (x - 14) ** 2 < 50
    return (np.random.default_rng(0).integers(900, 940, shape) + 400 * inside).astype(np.uint16)


def dataset(pixels, series=3, **tags):
    pydicom = pytest.importorskip("pydicom")  # Not at the top: only its first importer would be skipped.
    scan = pydicom.Dataset()
    scan.file_meta = pydicom.dataset.FileMetaDataset()
    scan.SOPClassUID, scan.Modality = pydicom.uid.CTImageStorage, "CT"
    scan.StudyInstanceUID, scan.SeriesInstanceUID, scan.SeriesNumber = "1.2.3", f"1.2.3.{series}", series
    scan.set_pixel_data(pixels, "MONOCHROME2", 8 * pixels.itemsize)
    scan.update(PATIENT | tags)
    return scan


def save(scan, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    scan.save_as(path, enforce_file_format=True)
    return path


def write_series(folder, volume, series=3, orientation=AXIAL, step=None, origin=(10, -20, 30), **tags):
    """Returns the files in the order of the slices. Their names and instance numbers are in another."""
    step = np.cross(orientation[:3], orientation[3:]) * 2.5 if step is None else np.array(step)
    shuffled = np.random.default_rng(series).permutation(len(volume))
    paths = []
    for index, plane in enumerate(volume):
        own = {
            "ImagePositionPatient": [round(float(part), 5) for part in origin + index * step],
            "ImageOrientationPatient": [round(float(part), 8) for part in orientation],
            "PixelSpacing": [0.5, 0.8],
            "InstanceNumber": int(shuffled[index]),
            "RescaleSlope": 1,
            "RescaleIntercept": -1024,
        }
        scan = dataset(plane, series, **(own | tags))
        paths.append(save(scan, folder / f"IM{scan.SOPInstanceUID[-12:]}"))
    return paths
