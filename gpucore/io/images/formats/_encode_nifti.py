"""Encodes NIfTI, in the space of the file that the image came from."""

import gzip
import math
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from gpucore.io.images._axes import transposed
from gpucore.io.images._image import Image
from gpucore.io.images.formats._nifti_header import (
    AXES,
    CHUNK_BYTES,
    HEADER_BYTES,
    UNITS,
    affine_of,
    header_type,
    parse_header,
)
from gpucore.io.images.formats._units import METRES

_LONGEST_NIFTI_1_SIDE = 2**15 - 1
_GZIP_LEVEL = 3  # much faster than the default, and labels pack well at any level
_ALIGNED = 2  # the code of a frame that is given, without saying of what


def encode_nifti(file: IO[bytes], image: Image) -> None:
    source = parse_header(image.nifti_header) if image.nifti_header else None
    values = _laid_out(image, source)
    is_wide = max(values.shape) > _LONGEST_NIFTI_1_SIDE or len(image.nifti_header or b"") == HEADER_BYTES[2]
    header = header_type(2 if is_wide else 1)()
    header.set_data_dtype(values.dtype)
    header.set_data_shape(values.shape[::-1])
    header.set_data_offset(header.single_vox_offset)
    if source is not None and np.array_equal(np.array(affine_of(source)), np.array(image.affine)):
        _copy_geometry(source, header)
    else:
        _set_geometry(image, header)
    file.write(header.binaryblock.ljust(header.single_vox_offset, b"\0"))
    flat = values.reshape(-1).view(np.uint8)
    for start in range(0, len(flat), CHUNK_BYTES):
        file.write(flat[start : start + CHUNK_BYTES].data)


def encode_packed_nifti(file: IO[bytes], image: Image) -> None:
    # With no name and no time, equal images give equal bytes.
    packed: Any
    with gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0) as packed:
        encode_nifti(packed, image)


def _laid_out(image: Image, source: Any) -> NDArray[Any]:
    """The pixels in a type and an order that the format has."""
    pixels = image.pixels
    dtype = {"bool": np.uint8, "float16": np.float32}.get(pixels.dtype.name, pixels.dtype.newbyteorder("="))
    missing = "".join(letter for letter in AXES if letter not in image.axes)
    values = transposed(pixels[(None,) * len(missing)], missing + image.axes, AXES)
    if image.pixels.shape[len(image.shape) :] == (3,) and dtype == np.uint8:
        samples = np.ascontiguousarray(np.moveaxis(values, 0, -1))
        values = samples.view([(name, np.uint8) for name in "RGB"])[None, ..., 0]
    else:
        values = np.ascontiguousarray(values, dtype)
    own_shape = source.get_data_shape()[2::-1] if source is not None else ()
    if values.size == math.prod(own_shape) and values.shape[-2:] == own_shape[-2:]:
        return values.reshape(own_shape)  # whatever name the caller gave to the third axis
    while values.ndim > 2 and len(values) == 1:
        values = values[0]
    return values


def _copy_geometry(source: Any, header: Any) -> None:
    """Both frames are kept, because programs differ in which they prefer."""
    vectors = ["srow_" + axis for axis in "xyz"] + ["qoffset_" + axis for axis in "xyz"]
    for field in ("qform_code", "sform_code", "quatern_b", "quatern_c", "quatern_d", "xyzt_units", *vectors):
        header[field] = source[field]
    header["pixdim"][:5] = source["pixdim"][:5]


def _set_geometry(image: Image, header: Any) -> None:
    unit = image.unit if image.unit in UNITS.values() else None
    scale = 1.0
    if unit is None and image.unit in METRES and image.affine is None:
        unit = "mm" if METRES[image.unit] >= METRES["mm"] else "µm"
        scale = METRES[image.unit] / METRES[unit]
    header["xyzt_units"] = next((code for code, name in UNITS.items() if name == unit), 0)
    if image.affine is not None:
        header.set_sform(image.affine, _ALIGNED)
        header.set_qform(image.affine, _ALIGNED)
    elif image.spacing is not None:
        header["pixdim"][1 : 1 + len(image.spacing)] = np.multiply(image.spacing[::-1], scale)
