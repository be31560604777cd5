"""NIfTI-1 and NIfTI-2, gzipped or not, through nibabel."""

import gzip
import io
import math
from contextlib import nullcontext
from dataclasses import replace
from typing import IO, Any

import nibabel
import numpy as np
from nibabel.volumeutils import apply_read_scaling, array_from_file
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import NDArray

from gpucore.io._limits import check_size
from gpucore.io._open import BEST_GZIP_RATIO, GZIP_SIGNATURE
from gpucore.io.images._axes import arrange_axes, transposed
from gpucore.io.images._decoding import Decoded, Request, StatedKind
from gpucore.io.images._image import Image
from gpucore.io.images.formats._units import METRES, tidy
from gpucore.io.images.formats.medical._space import LPS, affine_in_lps, spacing_of
from gpucore.runtime import InputError

_VERSIONS: dict[int, Any] = {348: nibabel.Nifti1Image, 540: nibabel.Nifti2Image}  # by the header's size
_AXES = "CTZYX"  # in C order, the reverse of nibabel's
_UNITS = {1: "m", 2: "mm", 3: "µm"}  # by the low three bits of xyzt_units
_TEXT_FIELDS = {"data_type", "db_name", "descrip", "aux_file", "intent_name", "unused_str"}
_LEAST_TILT = 1e-5  # Below this share of a step, a shear is the rounding of single precision.
_LABEL_INTENT = 1002
_GZIP_LEVEL = 3  # much faster than the default, and labels pack well at any level
_INCOMPLETE = "it holds fewer voxels than its header says. It may have been cut short."


def read(file: IO[bytes], request: Request) -> Decoded:
    is_packed = file.read(2) == GZIP_SIGNATURE
    most_bytes = file.seek(0, io.SEEK_END) * (BEST_GZIP_RATIO if is_packed else 1)
    file.seek(0)
    content: Any = gzip.GzipFile(fileobj=file, mode="rb") if is_packed else file
    block = _without_text(_header_block(content.read(max(_VERSIONS))))
    header = _parse_header(block)
    values = _read_voxels(content, header, most_bytes).T
    content.seek(0, io.SEEK_END)  # gzip's checksum is there

    named = _AXES[-values.ndim :]
    if values.dtype.names:
        values, named = structured_to_unstructured(values), named + "S"
    elif (scaling := header.get_slope_inter())[0] is not None:
        values = apply_read_scaling(values, *map(np.result_type(values, np.float32).type, scaling))
    if str(request.axes).upper().startswith("XY"):  # People who use nibabel name the axes from X.
        request = replace(request, axes=str(request.axes)[::-1])
    pixels, axes = arrange_axes(values, request.name_axes(values.shape, named))
    affine = _affine(header)
    depth = type(header)(block, check=False)["pixdim"][3]
    lacks_depth = "Z" in axes and affine is None and not 0 < abs(depth) < math.inf
    spacing, unit = (None, None) if lacks_depth else _spacing(header, affine, "Z" in axes)
    has_alpha = named[-1] == "S" and values.shape[-1] == 4
    image = Image(pixels, axes, spacing, unit, has_alpha=has_alpha, affine=affine, nifti_header=block)
    kind: StatedKind | None = "labels" if header["intent_code"] == _LABEL_INTENT else None
    return Decoded(image, lacks_depth=lacks_depth, kind=kind)


def write(file: IO[bytes], image: Image, suffix: str, kind: StatedKind | None) -> None:
    source = _parse_header(image.nifti_header) if image.nifti_header else None
    voxels = _laid_out(image, source).T
    is_too_wide = max(voxels.shape) >= 2**15
    version = _VERSIONS[540 if is_too_wide else len(image.nifti_header or b"") or 348]
    volume = version(voxels, None, dtype=voxels.dtype)
    if source is not None and np.array_equal(np.array(_affine(source)), np.array(image.affine)):
        _copy_geometry(source, volume.header)
    else:
        _set_geometry(image, volume.header)
    volume.header["intent_code"] = _LABEL_INTENT if kind else 0
    # With no name and no time, equal images give equal bytes.
    with (
        gzip.GzipFile("", "wb", _GZIP_LEVEL, file, 0) if suffix.endswith(".gz") else nullcontext(file) as out
    ):
        volume.to_stream(out)


def what_is_lost(image: Image, suffix: str) -> str | None:
    if image.has_alpha:
        return "transparency"
    return None if set(image.axes) <= set(_AXES) else f"the axes {image.axes}"


def _header_block(start: bytes) -> bytes:
    for size, magic in ((348, start[344:348]), (540, start[4:8])):
        if magic in (b"n+1\0", b"n+2\0"):
            return start[:size]
        if magic in (b"ni1\0", b"ni2\0"):
            raise InputError("it is the header of a .hdr and .img pair. Convert the pair to one .nii file.")
    raise InputError("it is gzipped, and what it holds is not NIfTI. Unpack it first.")


def _without_text(block: bytes) -> bytes:
    """Converters note the patient's name or number there, and the header goes into projects."""
    header = _VERSIONS[len(block)].header_class(block, check=False)
    for field in _TEXT_FIELDS.intersection(header.keys()):
        header[field] = b""
    return bytes(header.binaryblock)


def _parse_header(block: bytes) -> Any:
    """Mended here, because nibabel's own checks print to the terminal."""
    header = _VERSIONS[len(block)].header_class(block, check=False)
    header["pixdim"][0] = -1 if header["pixdim"][0] < 0 else 1  # The qform's handedness; 0 is common.
    header["pixdim"][1:4] = [abs(size) if 0 < abs(size) < math.inf else 1 for size in header["pixdim"][1:4]]
    return header


def _read_voxels(content: Any, header: Any, most_bytes: int) -> NDArray[Any]:
    """The header is checked first, since nibabel sets aside all the memory that it claims."""
    if (code := int(header["datatype"])) not in nibabel.nifti1.data_type_codes.value_set():
        raise InputError(f"its header is damaged: no type of voxel has the code {code}.")
    dtype, shape = header.get_data_dtype(), header.get_data_shape()
    shape += (1,) * (2 - len(shape))
    if dtype.kind not in "uif" and not dtype.names:
        raise InputError(f"its voxels are {dtype.name}. Save their magnitude, or another real quantity.")
    if min(shape) < 1 or math.prod(shape[len(_AXES) :]) > 1:
        raise InputError(f"its shape {tuple(shape)} is not that of space, time and channels.")
    size, offset = math.prod(shape) * dtype.itemsize, max(header.get_data_offset(), header.single_vox_offset)
    check_size(shape[1], shape[0], size)
    if offset + size > most_bytes:
        raise InputError(_INCOMPLETE)
    return array_from_file(shape[: len(_AXES)], dtype, content, offset, mmap=False)


def _affine(header: Any) -> NDArray[np.float64] | None:
    """The sform, or else the qform."""
    if header["sform_code"] <= 0 and header["qform_code"] <= 0:
        return None
    affine: NDArray[np.float64] = header.get_best_affine()
    return affine if np.isfinite(affine).all() and np.linalg.det(affine) != 0 else None


def _spacing(header: Any, affine: Any, has_depth: bool) -> tuple[tuple[float, ...] | None, str | None]:
    sizes = header["pixdim"][1:4] if affine is None else np.linalg.norm(affine[:3, :3], axis=0)
    if affine is not None and (upright := spacing_of(affine, "ZYX")[0]) < (1 - _LEAST_TILT) * sizes[2]:
        sizes[2] = upright
    unit = _UNITS.get(int(header["xyzt_units"]) & 7)
    if unit is None and affine is None and (sizes == 1).all():
        return None, None
    return tidy(sizes[: 2 + has_depth][::-1]), unit or "mm"  # which every viewer assumes


def _laid_out(image: Image, source: Any) -> NDArray[Any]:
    """The pixels in a type and an order that the format has."""
    pixels = image.pixels
    dtype = {"bool": np.uint8, "float16": np.float32}.get(pixels.dtype.name, pixels.dtype.newbyteorder("="))
    missing = "".join(letter for letter in _AXES if letter not in image.axes)
    values = transposed(pixels[(None,) * len(missing)], missing + image.axes, _AXES).astype(dtype, copy=False)
    if len(values) == 3 and dtype == np.uint8:
        samples = np.ascontiguousarray(np.moveaxis(values, 0, -1))
        values = samples.view([(name, np.uint8) for name in "RGB"])[None, ..., 0]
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
    unit = image.unit if image.unit in _UNITS.values() else None
    scale = 1.0
    if unit is None and image.unit in METRES and image.affine is None:
        unit = "mm" if METRES[image.unit] >= METRES["mm"] else "µm"
        scale = METRES[image.unit] / METRES[unit]
    header["xyzt_units"] = next((code for code, name in _UNITS.items() if name == unit), 0)
    if image.affine is not None or image.origin is not None:
        affine = np.diag([scale, scale, scale, 1]) @ LPS @ affine_in_lps(image)
        header.set_sform(affine, "aligned")
        header.set_qform(affine, "aligned")
    elif image.spacing is not None:
        header["pixdim"][1 : 1 + len(image.spacing)] = np.multiply(image.spacing[::-1], scale)
