"""MetaImage: .mha, and .mhd with its data beside it. SimpleITK decodes it."""

import math
import zlib
from pathlib import Path
from typing import IO

import numpy as np

from gpucore.io._limits import check_size
from gpucore.io._open import CHUNK_BYTES
from gpucore.io.images._axes import arrange_axes
from gpucore.io.images._decoding import Decoded, Request
from gpucore.io.images._image import Image
from gpucore.io.images.formats.medical._detached import existing, named_files
from gpucore.io.images.formats.medical._space import LPS, affine_of, spacing_of
from gpucore.runtime import InputError

_ITEM_BYTES = {"CHAR": 1, "SHORT": 2, "LONG_LONG": 8, "DOUBLE": 8}  # The other types have 4.
_GEOMETRY_KEYS = ("ElementSpacing", "ElementSize", "Offset", "Origin", "Position", "TransformMatrix")
_INCOMPLETE = "it holds fewer voxels than its header says. It may have been cut short."


def read(file: IO[bytes], request: Request) -> Decoded:
    import SimpleITK

    fields, data = _read_header(file, request.path)
    _check_whole(file, fields, existing(data))
    scan = SimpleITK.ReadImage(str(request.path), imageIO="MetaImageIO")
    values, count = SimpleITK.GetArrayFromImage(scan), scan.GetDimension()
    named = "CTZYX"[-count:] + "S" * (values.ndim - count)
    pixels, axes = arrange_axes(values, request.name_axes(values.shape, named))
    steps = (np.reshape(scan.GetDirection(), (count, count)) * scan.GetSpacing()).T
    is_measured = any(key in fields for key in _GEOMETRY_KEYS)  # Else ITK makes up voxels of 1 mm.
    if not is_measured or (affine := affine_of(steps[:3, :3], scan.GetOrigin()[:3])) is None:
        return Decoded(Image(pixels, axes))
    return Decoded(Image(pixels, axes, spacing_of(affine, axes), "mm", affine=LPS @ affine))


def data_files(path: Path) -> list[Path]:
    with path.open("rb") as file:
        return _read_header(file, path)[1]


def _read_header(file: IO[bytes], path: Path) -> tuple[dict[str, str], list[Path]]:
    """The fields, and the files that hold the data if this one does not. Leaves `file` at its own data."""
    fields = {}
    while "ElementDataFile" not in fields and (line := file.readline()):
        key, _, value = line.decode("utf-8-sig", "surrogateescape").partition("=")
        fields[key.strip()] = value.strip()
    if not all(fields.get(key) for key in ("DimSize", "ElementType", "ElementDataFile")):
        raise InputError("its MetaImage header lacks DimSize, ElementType or ElementDataFile.")
    if (stated := fields["ElementDataFile"]).upper() == "LOCAL":
        return fields, []
    return fields, named_files(path, stated, file.read().decode(errors="surrogateescape").splitlines())


def _check_whole(file: IO[bytes], fields: dict[str, str], data: list[Path]) -> None:
    """ITK prints about missing voxels to the terminal, and leaves them as whatever was in memory."""
    sizes = [int(size) for size in fields["DimSize"].split()]
    item = next((size for name, size in _ITEM_BYTES.items() if name in fields["ElementType"]), 4)
    needed = math.prod(sizes) * int(fields.get("ElementNumberOfChannels", 1)) * item
    check_size((*sizes, 1)[1], sizes[0], needed)
    if fields.get("BinaryData", "").lower() == "false":
        return
    is_packed = fields.get("CompressedData", "").lower() == "true"
    found = 0 if data else _length(file, is_packed, needed)
    for path in data:
        with path.open("rb") as part:
            part.seek(max(int(fields.get("HeaderSize", 0)), 0))
            found += _length(part, is_packed, needed)
    if found < needed:
        raise InputError(_INCOMPLETE)


def _length(file: IO[bytes], is_packed: bool, enough: int) -> int:
    if not is_packed:
        return -file.tell() + file.seek(0, 2)
    unpacker, length = zlib.decompressobj(zlib.MAX_WBITS | 32), 0
    while length <= enough and not unpacker.eof and (chunk := file.read(CHUNK_BYTES // 8)):
        length += len(unpacker.decompress(chunk))
    return length
