"""An image as a project holds it when its file will not do: pixels and geometry, and no header.

That is for an image of many files, one of several in a file, or one whose header may be about a patient.
"""

import io
import json
import zipfile
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

import gpucore

SUFFIX = ".zip"

_FACTS, _PIXELS = "image.json", "pixels.npy"
_MOST_FACT_BYTES, _MOST_PIXEL_BYTES = 2**25, 33 * 2**30
_NIFTI_HEADER_BYTES = 348, 540


class _Facts(msgspec.Struct):
    """The attributes of `gpucore.io.Image` that are kept, and the size of its file, if it was one."""

    axes: str
    spacing: tuple[float, ...] | None
    unit: str | None
    has_alpha: bool
    time_point: tuple[int, int] | None
    channel_names: tuple[str, ...] | None
    stored_axes: str | None
    modality: str | None
    patient_details: tuple[str, ...]
    origin: tuple[float, ...] | None
    affine: list[list[float]] | None
    icc_profile: bytes | None
    file_size: int | None
    nifti_header: bytes | None = None


def is_packed(content: bytes) -> bool:
    """No image file that Kerf reads is an archive."""
    return content.startswith(b"PK\x03\x04")


def facts_of(image: gpucore.io.Image, file_size: int | None) -> bytes:
    fields: dict[str, Any] = {name: getattr(image, name, None) for name in _Facts.__struct_fields__}
    fields |= {"affine": None if image.affine is None else image.affine.tolist(), "file_size": file_size}
    return json.dumps(msgspec.to_builtins(_Facts(**fields)), indent=2).encode()


def pack(image: gpucore.io.Image, file_size: int | None) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(_FACTS, "w") as member:
            member.write(facts_of(image, file_size))
        with archive.open(_PIXELS, "w", force_zip64=True) as member:
            np.save(member, image.pixels, allow_pickle=False)
    return buffer.getvalue()


def unpack(content: bytes) -> tuple[gpucore.io.Image, int | None]:
    """The image and its file's size. Damage raises what the reader of a project expects."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name, most_bytes in ((_FACTS, _MOST_FACT_BYTES), (_PIXELS, _MOST_PIXEL_BYTES)):
            if archive.getinfo(name).file_size > most_bytes:
                raise ValueError(f"{name} is larger than it can be")
        fields = msgspec.structs.asdict(msgspec.convert(json.loads(archive.read(_FACTS)), _Facts))
        with archive.open(_PIXELS) as member:
            pixels = np.lib.format.read_array(member, allow_pickle=False)
    file_size, affine = fields.pop("file_size"), fields.pop("affine")
    image = gpucore.io.Image(pixels, **fields)
    if affine is not None:
        image = replace(image, affine=np.reshape(affine, (4, 4)))
    if len(image.axes) != pixels.ndim or "YX" not in image.axes or pixels.dtype.kind not in "buif":
        raise ValueError(f"{_PIXELS} is no image with the axes {image.axes}")
    sizes, names = image.spacing, image.channel_names
    if sizes and (len(sizes) != sum(map(image.axes.count, "ZYX")) or not min(sizes) > 0):
        raise ValueError(f"the spacing {sizes} does not fit the image")
    if names and len(names) != image.channel_count:
        raise ValueError("the channels' names do not fit the image")
    if image.nifti_header is not None and len(image.nifti_header) not in _NIFTI_HEADER_BYTES:
        raise ValueError("its NIfTI header has the wrong length")
    return image, file_size
