"""Decodes NIfTI, gzipped or not.

The voxels are read here and not by nibabel, so that their number is checked first and they keep their type.
"""

import gzip
import io
import math
from dataclasses import replace
from typing import IO, Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import NDArray

from gpucore.io._open import BEST_GZIP_RATIO, GZIP_SIGNATURE
from gpucore.io.images._axes import arrange_axes
from gpucore.io.images._decoding import Decoded, Request
from gpucore.io.images._image import Image
from gpucore.io.images._limits import check_size
from gpucore.io.images.formats._nifti_header import (
    AXES,
    CHUNK_BYTES,
    HEADER_BYTES,
    UNITS,
    affine_of,
    nifti_version,
    parse_header,
)
from gpucore.io.images.formats._units import tidy
from gpucore.runtime import InputError

_INCOMPLETE = "it holds fewer voxels than its header says. It may have been cut short."


def decode_nifti(file: IO[bytes], request: Request) -> Decoded:
    most_bytes = file.seek(0, io.SEEK_END)
    file.seek(0)
    is_packed = file.read(2) == GZIP_SIGNATURE
    file.seek(0)
    content: Any = gzip.GzipFile(fileobj=file, mode="rb") if is_packed else file
    block = _header_block(content)
    header = parse_header(block)
    values = _read_values(content, header, most_bytes * (BEST_GZIP_RATIO if is_packed else 1))
    while is_packed and content.read(CHUNK_BYTES):  # The checksum is at the end.
        pass

    named = AXES[-values.ndim :]
    if values.dtype.names:
        values, named = structured_to_unstructured(values), named + "S"
    else:
        values = _scaled(values, header, are_labels=request.raw_values)
    pixels, axes = arrange_axes(values, _slowest_first(request).name_axes(values.shape, named))
    affine = affine_of(header)
    spacing, unit = _spacing(header, affine)
    has_alpha = named[-1] == "S" and values.shape[-1] == 4
    spacing = spacing and spacing[0 if "Z" in axes else 1 :]
    return Decoded(Image(pixels, axes, spacing, unit, has_alpha=has_alpha, affine=affine, nifti_header=block))


def _header_block(content: IO[bytes]) -> bytes:
    start = content.read(max(HEADER_BYTES.values()))
    version = nifti_version(start)
    if version is None:
        raise InputError("it is gzipped, and what it holds is not NIfTI. Unpack it first.")
    return start[: HEADER_BYTES[version]]


def _read_values(content: Any, header: Any, most_bytes: int) -> NDArray[Any]:
    try:
        dtype, shape = header.get_data_dtype(), header.get_data_shape()
    except KeyError:
        raise InputError(
            f"its header is damaged: no type of voxel has the code {header['datatype']}."
        ) from None
    shape += (1,) * (2 - len(shape))
    if dtype.kind not in "uif" and not dtype.names:
        raise InputError(f"its voxels are {dtype.name}. Save their magnitude, or another real quantity.")
    if min(shape) < 1 or math.prod(shape[len(AXES) :]) > 1:
        raise InputError(f"its shape {tuple(shape)} is not that of space, time and channels.")
    size, offset = math.prod(shape) * dtype.itemsize, max(header.get_data_offset(), header.single_vox_offset)
    check_size(shape[1], shape[0], size)
    if offset + size > most_bytes:
        raise InputError(_INCOMPLETE)
    content.seek(offset)
    flat = np.empty(size, np.uint8)
    for start in range(0, size, CHUNK_BYTES):
        chunk = flat[start : start + CHUNK_BYTES]
        if content.readinto(chunk.data) < len(chunk):
            raise InputError(_INCOMPLETE)
    return np.ndarray(shape[: len(AXES)][::-1], dtype, flat.data)


def _scaled(values: NDArray[Any], header: Any, *, are_labels: bool) -> NDArray[Any]:
    slope, intercept = header.get_slope_inter()
    if slope is None or (slope, intercept) == (1, 0):
        return values
    scaled = values.astype(np.result_type(values, np.float32))
    scaled *= slope
    scaled += intercept
    # A writer that fits floats into an integer type leaves each label up to half a step off.
    if are_labels and values.dtype.kind != "f" and abs(slope) < 0.25:
        whole: NDArray[Any] = np.rint(scaled)
        if np.abs(scaled - whole).max() <= 0.51 * abs(slope):
            return whole
    return scaled


def _slowest_first(request: Request) -> Request:
    """People who use nibabel name the axes from X."""
    if str(request.axes).upper().startswith("XY"):
        return replace(request, axes=str(request.axes)[::-1])
    return request


def _spacing(header: Any, affine: NDArray[Any] | None) -> tuple[tuple[float, ...] | None, str | None]:
    sizes = header["pixdim"][1:4] if affine is None else np.linalg.norm(affine[:3, :3], axis=0)
    unit = UNITS.get(int(header["xyzt_units"]) & 7)
    if unit is None and affine is None and (sizes == 1).all():
        return None, None
    return tidy(sizes[::-1]), unit or "mm"  # which every viewer assumes
