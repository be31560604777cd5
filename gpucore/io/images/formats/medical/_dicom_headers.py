"""What a DICOM file's header says of each of its frames. Nothing about the patient is kept."""

import functools
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import pydicom
from pydicom import uid

from gpucore.io.images._patients import HEADER_KEYS, Patient
from gpucore.runtime import InputError

_CACHED_FILES = 20_000  # A folder is looked through several times: to list it, to choose, and to read.
_MOST_FRAMES = 100_000
_ARCHIVE_DEPTH = 3  # Archives export patient/study/series/file.
_OFTEN_BURNED_IN = ("US", "XC", "OT", "SC", "ES", "DOC")
_TIME_KEYS = (
    *("TemporalPositionIndex", "TemporalPositionIdentifier", "NominalCardiacTriggerDelayTime"),
    *("TriggerTime", "AcquisitionNumber", "InstanceNumber"),
)
_COMPONENTS = {"M", "P", "R", "I", "MAGNITUDE", "PHASE", "REAL", "IMAGINARY", "LOCALIZER"}


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture. Places are in millimetres, in DICOM's space (LPS).

    Attributes:
        index: Its place in its file, which has `count` frames.
        contrast: What tells apart the volumes of one series, such as the echo.
        moment: Orders the frames that lie at one place.
        spacing: Between rows, and between columns.
        orientation: The directions along a row and along a column.
        refusal: Why it cannot be read as an image, if so.
    """

    path: Path
    index: int
    count: int
    series_uid: str
    series_number: str
    instance_uid: str
    acquisition: float
    title: str
    modality: str
    size: tuple[int, int, int]
    contrast: tuple[object, ...]
    moment: tuple[float, ...]
    position: tuple[float, ...] | None
    orientation: tuple[float, ...] | None
    spacing: tuple[float, ...] | None
    slice_distance: float | None
    rescale: tuple[float, float]
    refusal: str | None


@contextmanager
def quietly(name: str) -> Iterator[None]:
    """pydicom's warnings and errors quote the header's values, which may be the patient's."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception as error:
            raise InputError(f"{name} is damaged or cut short ({type(error).__name__}).") from None


def frames_in(path: Path) -> tuple[Frame, ...]:
    """Empty for a file that is no image, such as a report."""
    status = path.stat()
    return _cached_frames(path, status.st_mtime_ns, status.st_size)


@functools.lru_cache(_CACHED_FILES)
def _cached_frames(path: Path, *version: int) -> tuple[Frame, ...]:
    with quietly(f"the DICOM file {path.name}"):
        return frames_of(read_dataset(path, pixels=False), path)


def read_dataset(source: Path | IO[bytes], *, pixels: bool) -> Any:
    dataset = pydicom.dcmread(source, stop_before_pixels=not pixels, force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:  # Old files have no such header.
        is_implicit, is_little = dataset.original_encoding
        explicit = uid.ExplicitVRLittleEndian if is_little else uid.ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if is_implicit else explicit
    return dataset


def frames_of(dataset: Any, path: Path) -> tuple[Frame, ...]:
    if not dataset.get("Rows") or not dataset.get("Columns"):
        if not (kind := kind_of(dataset)) or "Image Storage" in kind:
            raise EOFError  # It ends before its size.
        return ()
    count = max(int(dataset.get("NumberOfFrames") or 1), 1)
    if count > _MOST_FRAMES and "TotalPixelMatrixColumns" not in dataset:
        raise InputError(f"{path.name} claims {count:,} frames, past the limit of {_MOST_FRAMES:,}.")
    count = 1 if _refusal(dataset, []) else count  # One frame is enough to say why.
    shared = _macros(dataset.get("SharedFunctionalGroupsSequence") or [None], 0)
    each = dataset.get("PerFrameFunctionalGroupsSequence") or [None] * count
    return tuple(_frame(dataset, path, at, count, _macros(each, at) + shared) for at in range(count))


def kind_of(dataset: Any) -> str:
    """The standard's name for what the file is, such as "RT Structure Set Storage"."""
    kind = dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID")
    return "" if not kind else "private data" if kind.name == kind else str(kind.name)


def patient_details(dataset: Any, path: Path) -> tuple[str, ...]:
    """As `Image.patient_details`, for the image at the absolute `path`."""
    stated = dataset.get("BurnedInAnnotation")
    is_capture = dataset.get("Modality") in _OFTEN_BURNED_IN or "Secondary Capture" in kind_of(dataset)
    found = {
        "name": _names_patient(path.name, dataset),
        "folder": _names_patient("/".join(path.parent.parts[-_ARCHIVE_DEPTH:]), dataset),
        "pixels": stated == "YES" if stated else is_capture,
    }
    return tuple(place for place, is_there in found.items() if is_there)


def patient_header(path: Path) -> Any:
    """None if it is damaged, which reading the image reports."""
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        return pydicom.dcmread(path, stop_before_pixels=True, force=True, specific_tags=[*HEADER_KEYS])
    return None


def _names_patient(text: str, dataset: Any) -> bool:
    return Patient.in_header(dataset).is_named_in(text)


def _macros(groups: Any, index: int) -> list[Any]:
    """An enhanced file keeps a frame's attributes in sequences of one item each."""
    return [
        one.value[0] for one in groups[index] or () if one.VR == "SQ" and not one.is_private and one.value
    ]


def _frame(dataset: Any, path: Path, index: int, count: int, macros: list[Any]) -> Frame:
    places = [*macros, dataset, *(dataset.get("DetectorInformationSequence") or ())[:1]]

    def value(key: str) -> Any:
        return next((found for place in places if (found := place.get(key)) not in (None, "")), None)

    def numbers(key: str, length: int) -> tuple[float, ...] | None:
        found = value(key)
        try:
            listed = tuple(map(float, [found] if length == 1 else found))
        except (TypeError, ValueError):
            return None
        return listed if len(listed) == length else None

    def number(key: str, default: float = 0) -> float:
        return (numbers(key, 1) or (default,))[0]

    position, orientation = numbers("ImagePositionPatient", 3), numbers("ImageOrientationPatient", 6)
    is_placed_by_file = count > 1 and not any("ImagePositionPatient" in macro for macro in macros)
    distance = number("SpacingBetweenSlices")
    if (
        is_placed_by_file
        and position
        and orientation
        and (offsets := numbers("GridFrameOffsetVector", count))
    ):
        position = _moved(position, orientation, offsets[index] - offsets[0])  # a dose grid
    elif is_placed_by_file and position and orientation and distance and "FrameTime" not in dataset:
        position = _moved(position, orientation, index * distance)  # nuclear medicine
    spacing = numbers("PixelSpacing", 2) or numbers("ImagerPixelSpacing", 2)
    kinds = [*(value("FrameType") or value("ImageType") or ())]
    title = str(value("SeriesDescription") or "")
    return Frame(
        path,
        index,
        count,
        str(value("SeriesInstanceUID")),
        str(int(number("SeriesNumber", 1))),
        str(value("SOPInstanceUID")),
        number("AcquisitionNumber"),
        "" if _names_patient(title, dataset) else title,
        str(value("Modality") or "OT"),
        (int(dataset.Rows), int(dataset.Columns), int(number("SamplesPerPixel", 1))),
        (number("EffectiveEchoTime") or number("EchoNumbers"), *sorted(_COMPONENTS.intersection(kinds))),
        (*map(number, _TIME_KEYS), index),
        position if orientation and any(orientation) else None,
        orientation,
        spacing if spacing and min(spacing) > 0 else None,
        abs(distance or number("SliceThickness")) or None,
        (number("RescaleSlope") or number("DoseGridScaling") or 1, number("RescaleIntercept")),
        _refusal(dataset, kinds),
    )


def _moved(position: tuple[float, ...], orientation: tuple[float, ...], way: float) -> tuple[float, ...]:
    (a, b, c), (d, e, f) = orientation[:3], orientation[3:]
    normal = b * f - c * e, c * d - a * f, a * e - b * d
    return tuple(start + way * part for start, part in zip(position, normal, strict=True))


def _refusal(dataset: Any, kinds: list[str]) -> str | None:
    if "MOSAIC" in kinds:
        return "it is a Siemens mosaic, with many slices in each picture. Convert it with dcm2niix."
    if "TotalPixelMatrixColumns" in dataset:
        return "it is a DICOM whole-slide image. Convert it to OME-Zarr or OME-TIFF."
    if "SegmentSequence" in dataset:
        return "it is a DICOM segmentation. Export that from 3D Slicer as .seg.nrrd."
    return None
