"""DICOM files and series, through pydicom. Of the headers, only the geometry and the modality are kept."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pydicom.pixels
from numpy.typing import NDArray

from gpucore.io._limits import check_size
from gpucore.io.images._axes import arrange_axes
from gpucore.io.images._decoding import Decoded, Request
from gpucore.io.images._folders import dicom_files
from gpucore.io.images._image import Image
from gpucore.io.images.formats.medical._dicom_codecs import plugin_for
from gpucore.io.images.formats.medical._dicom_headers import (
    Frame,
    frames_in,
    frames_of,
    kind_of,
    patient_details,
    patient_header,  # noqa: F401 (the registry asks this module for it)
    quietly,
    read_dataset,
)
from gpucore.io.images.formats.medical._dicom_series import (
    Stack,
    are_parallel,
    describe,
    group_frames,
    stack_of,
)
from gpucore.io.images.formats.medical._space import spacing_of
from gpucore.runtime import InputError

_NUMBERS = re.compile(r"[0-9][0-9.]*")
_PREAMBLE_BYTES = 132

_warn = logging.getLogger("gpucore").warning


def read(file: IO[bytes], request: Request) -> Decoded:
    with quietly("the DICOM file"):
        dataset = read_dataset(file, pixels=True)
        frames = frames_of(dataset, request.path)
        if not frames:
            raise InputError(f"it is DICOM, but no image: {kind_of(dataset).removesuffix(' Storage')}.")
    return _read_one_of(group_frames(frames), request, dataset)


def read_folder(request: Request) -> Decoded:
    paths = folder_files(request.path)
    _check_none_empty(paths)
    images = group_frames(frame for path in paths for frame in frames_in(path))
    if not images:
        raise InputError("none of its DICOM files is an image.")
    return _read_one_of(images, request, None)


def folder_files(folder: Path) -> list[Path]:
    """Its own, or if none of them is an image those of its subfolders."""
    own = list(dicom_files(folder))
    return own if any(map(_frames_if_sound, own)) else list(dicom_files(folder, deep=True))


def has_series(paths: Iterable[Path]) -> bool:
    """Whether some are slices of one image. It reads no more of them than it must."""
    firsts: dict[object, Frame] = {}
    for frame in (frames[0] for frames in map(_frames_if_sound, paths) if frames and frames[0].position):
        first = firsts.setdefault((frame.series_uid, frame.size, frame.contrast), frame)
        if (first.position, first.moment) != (frame.position, frame.moment) and are_parallel(first, frame):
            return True
    return False


def whole_images(paths: list[Path]) -> list[Path]:
    """The files that are an image by themselves, and damaged ones unless a series will report them."""
    frames = {path: _frames_if_sound(path) for path in paths}
    images = group_frames(frame for own in frames.values() for frame in own or ()).values()
    in_series = {one.series_uid for image in images if len({one.path for one in image}) > 1 for one in image}
    return [
        path
        for path, own in frames.items()
        if (not in_series if own is None else own and own[0].series_uid not in in_series)
    ]


def enclosing_series(path: Path) -> tuple[Path, str | None] | None:
    if not (own := _frames_if_sound(path)) or own[0].position is None:
        return None
    images = group_frames(
        frame for file in dicom_files(path.parent) for frame in _frames_if_sound(file) or ()
    )
    for name, frames in images.items():
        has_it = any(
            (one.instance_uid, one.position) == (own[0].instance_uid, own[0].position) for one in frames
        )
        if has_it and len({frame.path for frame in frames}) > 1:
            return path.parent, name if len(_volumes(images)) > 1 else None
    return None


def _check_none_empty(paths: list[Path]) -> None:
    """A copy that failed leaves a file with no signature. If it was the last slice, no gap would show."""
    known, patterns = set(paths), {_NUMBERS.sub("#", path.name) for path in paths}
    for other in (other for folder in {path.parent for path in paths} for other in folder.iterdir()):
        is_alike = other not in known and _NUMBERS.sub("#", other.name) in patterns and other.is_file()
        if is_alike and other.stat().st_size < _PREAMBLE_BYTES:
            raise InputError(f"the DICOM file {other.name} is empty or cut short.")


def _frames_if_sound(path: Path) -> tuple[Frame, ...] | None:
    with suppress(InputError, OSError):
        return frames_in(path)
    return None


def _volumes(images: dict[str, list[Frame]]) -> list[str]:
    return [name for name, frames in images.items() if len(frames) > 1]


def _read_one_of(images: dict[str, list[Frame]], request: Request, dataset: Any) -> Decoded:
    """A scan comes with scouts and dose reports, which are single pictures. They are read only if named."""
    choices = {name: describe(frames) for name, frames in images.items()}
    volumes = _volumes(images)
    name = request.choose_series(choices, volumes[0] if len(volumes) == 1 else None)
    if request.series is None and len(images) > 1:
        _warn(f"{request.path.name}: using series {name}. Its other images are single pictures.")
    first = images[name][0]
    if first.refusal:
        raise InputError(first.refusal)
    stack = stack_of(images[name])
    rows, columns, samples = first.size
    check_size(rows, columns, len(stack.frames) * rows * columns * samples * 2)
    values, details = _read_pixels(stack, request, dataset)
    values = values.reshape(*stack.shape, rows, columns, -1)
    pixels, axes = arrange_axes(values, request.name_axes(values.shape, "TZYXS"))

    spacing, affine = first.spacing, stack.affine
    if spacing and affine is not None and ("Z" in axes) == (stack.shape[1] > 1):
        spacing = spacing_of(affine, axes)
    elif "Z" in axes:  # Frames with no places have been called slices.
        distance = first.slice_distance
        spacing, affine = (distance, *spacing) if spacing and distance else None, None
    image = Image(pixels, axes, spacing, "mm" if spacing else None, affine=affine if spacing else None)
    return Decoded(
        replace(image, series=name, series_choices=choices, modality=first.modality, patient_details=details)
    )


def _read_pixels(stack: Stack, request: Request, dataset: Any) -> tuple[NDArray[Any], tuple[str, ...]]:
    """Each frame in real units, and `Image.patient_details`."""
    wanted: dict[Path, dict[int, int]] = defaultdict(dict)
    for place, frame in enumerate(stack.frames):
        wanted[frame.path][frame.index] = place
    planes: dict[int, NDArray[Any]] = {}
    details: dict[str, None] = {}
    for path, places in wanted.items():
        with quietly(f"the DICOM file {path.name}" if dataset is None else "the DICOM file"):
            own = read_dataset(path, pixels=True) if dataset is None else dataset
            details |= dict.fromkeys(patient_details(own, request.path.absolute()))
            for index, plane in zip(sorted(places), _planes(own, sorted(places)), strict=True):
                planes[places[index]] = _rescaled(plane, own, stack.frames[places[index]].rescale)
    dtype = np.result_type(*{plane.dtype for plane in planes.values()})
    values = np.empty((len(planes), *planes[0].shape), np.float32 if dtype.kind == "f" else dtype)
    for place in range(len(values)):
        values[place] = planes.pop(place)
    return values, tuple(details)


def _planes(dataset: Any, indices: list[int]) -> Iterator[NDArray[Any]]:
    """Grey levels that rise to white, or RGB."""
    syntax = dataset.file_meta.TransferSyntaxUID
    try:
        pydicom.pixels.get_decoder(syntax)
    except NotImplementedError:
        raise InputError(f"its compression ({syntax.name}) cannot be read. Export it uncompressed.") from None
    for plane in pydicom.pixels.iter_pixels(dataset, indices=indices, decoding_plugin=plugin_for(syntax)):
        if dataset.PhotometricInterpretation == "PALETTE COLOR":
            yield pydicom.pixels.apply_color_lut(plane, dataset)[..., :3]
        elif dataset.PhotometricInterpretation == "MONOCHROME1" and plane.dtype.kind in "ui":
            yield ~plane if plane.dtype.kind == "i" else plane ^ plane.dtype.type(2**dataset.BitsStored - 1)
        else:
            yield plane


def _rescaled(plane: NDArray[Any], dataset: Any, rescale: tuple[float, float]) -> NDArray[Any]:
    """Whole numbers, such as Hounsfield units, stay integers."""
    slope, intercept = rescale
    if dataset.get("ModalityLUTSequence"):
        return np.asarray(pydicom.pixels.apply_modality_lut(plane, dataset))
    if rescale == (1, 0) or plane.ndim == 3 or not math.isfinite(slope + intercept):
        return plane
    values = plane * np.float64(slope) + intercept
    if plane.dtype.kind == "f" or slope % 1 or intercept % 1:
        return np.asarray(values, np.float32)
    lowest, highest = values.min(), values.max()
    fitting = (
        one for one in (np.int16, np.int32) if np.iinfo(one).min <= lowest <= highest <= np.iinfo(one).max
    )
    return np.asarray(values, next(fitting, np.int64))
