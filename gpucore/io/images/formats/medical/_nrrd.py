"""NRRD, with its data in the file or beside it, and 3D Slicer's .seg.nrrd. pynrrd decodes it."""

import gzip
import math
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from gpucore.io._limits import check_size
from gpucore.io.images._axes import UNNAMED, arrange_axes
from gpucore.io.images._decoding import KIND_BY_SOFTWARE, SOFTWARE, Decoded, Request, StatedKind
from gpucore.io.images._image import Image, Segment
from gpucore.io.images.formats._units import standard_unit, tidy
from gpucore.io.images.formats.medical._detached import existing, named_files
from gpucore.io.images.formats.medical._segments import (
    flatten_segments,
    has_segments,
    listed_segments,
    segment_fields,
)
from gpucore.io.images.formats.medical._space import (
    LPS,
    affine_in_lps,
    affine_of,
    has_other_spacing,
    spacing_of,
)
from gpucore.runtime import InputError

_TO_RAS = {
    **dict.fromkeys(["left-posterior-superior", "lps"], LPS),
    **dict.fromkeys(["left-anterior-superior", "las"], np.diag([-1.0, 1, 1, 1])),
    **dict.fromkeys(["right-anterior-superior", "ras"], np.eye(4)),
}
_TYPE_NAMES = {"float32": "float", "float64": "double"}
_GZIP_LEVEL = 3


def read(file: IO[bytes], request: Request) -> Decoded:
    header, data = _read_header(file, request.path)
    shape, named = tuple(map(int, header["sizes"][::-1])), _axis_letters(header)[::-1]
    stored = request.name_axes(shape, named)
    values = _read_values(file, header, data, shape, stored)
    pixels, axes = arrange_axes(values, stored)
    affine = _affine(header, named[::-1])
    has_alpha = "rgba-color" in map(str.lower, header.get("kinds", ())) and axes[-1] == "C"
    spacing, unit = _spacing(header, affine, named[::-1], axes)
    image = Image(pixels, axes, spacing, unit, has_alpha=has_alpha, affine=affine)
    if has_segments(header):
        return Decoded(flatten_segments(image, header, request.path), kind="labels")
    return Decoded(image, kind=KIND_BY_SOFTWARE.get(header.get("software")))


def read_segments(path: Path) -> dict[int, Segment]:
    with path.open("rb") as file:
        return listed_segments(_read_header(file, path)[0])[0]


def data_files(path: Path) -> list[Path]:
    with path.open("rb") as file:
        return _read_header(file, path)[1]


def write(file: IO[bytes], image: Image, suffix: str, kind: StatedKind | None) -> None:
    """Written here, because pynrrd stamps the time into a file, and cannot write names that are not ASCII."""
    is_segmentation = suffix == ".seg.nrrd"
    if is_segmentation and kind is None:
        raise InputError("a .seg.nrrd file holds labels, and this is an image. Use .nrrd.")
    pixels = image.pixels
    dtype = np.dtype({"bool": "u1", "float16": "f4"}.get(pixels.dtype.name, pixels.dtype)).newbyteorder("<")
    lps = affine_in_lps(image)
    sizes = dict(zip(image.axes, pixels.shape, strict=True))
    order = [letter for letter in "CXYZT" if letter in image.axes or letter == "Z"]
    steps = dict(zip("XYZ", map(_vector, lps[:3, :3].T), strict=True))
    fields = {
        "type": _TYPE_NAMES.get(dtype.name, dtype.name),
        "dimension": len(order),
        "sizes": " ".join(str(sizes.get(letter, 1)) for letter in order),
        "kinds": " ".join({"C": "vector", "T": "list"}.get(letter, "domain") for letter in order),
        "endian": "little",
        "encoding": "gzip",
    }
    if is_segmentation or image.affine is not None or image.spacing or image.origin:
        fields["space"] = "left-posterior-superior"
        fields["space directions"] = " ".join(steps.get(letter, "none") for letter in order)
        fields["space origin"] = _vector(lps[:3, 3])
    # A file that names no unit is taken to be in millimetres.
    unit = image.unit or ("pixel" if image.affine is None or image.spacing is None else "")
    if "space" in fields and unit.isalpha() and not has_other_spacing(image):
        fields["space units"] = " ".join([f'"{unit.replace("µ", "u")}"'] * 3)
    pairs = {"software": SOFTWARE[kind]} if kind else {}
    pairs |= segment_fields(image) if is_segmentation else {}
    lines = [f"{key}: {value}" for key, value in fields.items()]
    lines += [f"{key}:={' '.join(value.splitlines())}" for key, value in pairs.items()]
    file.write("\n".join(["NRRD0004", *lines, "\n"]).encode(errors="replace"))
    with gzip.GzipFile("", "wb", _GZIP_LEVEL, file, 0) as packed:
        packed.write(np.ascontiguousarray(pixels, dtype).data.cast("B"))


def what_is_lost(image: Image, suffix: str) -> str | None:
    if image.has_alpha:
        return "transparency"
    allowed = "ZYX" if suffix == ".seg.nrrd" else "TZYXC"
    return None if set(image.axes) <= set(allowed) else f"the axes {image.axes}"


def _read_header(file: IO[bytes], path: Path) -> tuple[dict[str, Any], list[Path]]:
    """The fields, and the files that hold the data if this one does not. Leaves `file` at its own data."""
    import nrrd

    lines: list[str] = []
    while line := file.readline().decode(errors="replace").rstrip("\r\n"):  # pynrrd would drop all but ASCII
        lines.append(line)
    end = next(
        (at for at, line in enumerate(lines, 1) if line.startswith(("data file: LIST", "datafile: LIST"))),
        len(lines),
    )
    try:
        header = dict(nrrd.read_header(lines[:end]))
    except (nrrd.NRRDError, ValueError) as error:
        raise InputError(
            f"its NRRD header is damaged ({' '.join(str(error).split()).rstrip('.')})."
        ) from error
    except IndexError:
        raise InputError(
            'its NRRD header is damaged: a line is neither "field: value" nor a comment.'
        ) from None
    if "sizes" not in header:
        raise InputError("its NRRD header gives no sizes. It may have been cut short.")
    stated = header.pop("data file", None) or header.pop("datafile", None)
    return header, named_files(path, stated, lines[end:]) if stated else []


def _read_values(
    file: IO[bytes], header: dict[str, Any], data: list[Path], shape: tuple[int, ...], stored: str
) -> NDArray[Any]:
    import nrrd

    def read_from(source: IO[bytes], count: int) -> NDArray[Any]:
        return np.asarray(nrrd.read_data(header | {"dimension": 1, "sizes": np.array([count])}, source))

    def read_part(path: Path) -> NDArray[Any]:
        with path.open("rb") as source:
            return read_from(source, math.prod(shape) // len(data))

    item_bytes = _item_bytes(header["type"])
    check_size(shape[stored.index("Y")], shape[stored.index("X")], math.prod(shape) * item_bytes)
    values = np.concatenate([*map(read_part, existing(data))]) if data else read_from(file, math.prod(shape))
    return values.reshape(shape)


def _item_bytes(type_name: str) -> int:
    widths = {8: ("64", "double", "long"), 2: ("16", "short"), 1: ("8", "char")}
    return next((size for size, words in widths.items() if any(word in type_name for word in words)), 4)


def _axis_letters(header: dict[str, Any]) -> str:
    """In the header's order, the fastest first. What is not space is channels if it is first, else time."""
    count = len(header["sizes"])
    kinds = [kind.lower() for kind in header.get("kinds", ())] or ["???"] * count
    if "space directions" in header:
        is_spatial = [np.isfinite(np.array(row, float)).all() for row in header["space directions"]]
    elif set(kinds) <= {"???", "none"} and count > 2:
        is_spatial = [not (at == 0 and header["sizes"][0] <= 4) for at in range(count)]
    else:
        is_spatial = [kind in ("domain", "space", "???", "none") for kind in kinds]
    spatial, letters = iter("XYZT"), ""
    for at, kind in enumerate(kinds):
        is_time = kind == "time" or (at > 0 and kind in ("list", "???", "none") and not has_segments(header))
        letter = next(spatial, UNNAMED) if is_spatial[at] else "T" if is_time else "C"
        letters += UNNAMED if letter in letters else letter
    if "Y" not in letters:
        raise InputError("an image needs two axes in space, and its header names fewer.")
    return letters


def _affine(header: dict[str, Any], letters: str) -> NDArray[np.float64] | None:
    if "space directions" not in header:
        return None
    steps = [header["space directions"][letters.index(letter)][:3] for letter in "XYZ" if letter in letters]
    affine = affine_of(steps, header.get("space origin", np.zeros(3))[:3])
    # ITK takes a space that is not the patient's for its own.
    to_ras = _TO_RAS.get(header.get("space", "").lower().removesuffix("-time").removesuffix("t"), LPS)
    return None if affine is None else np.asarray(to_ras @ affine)


def _spacing(
    header: dict[str, Any], affine: NDArray[Any] | None, letters: str, axes: str
) -> tuple[tuple[float, ...] | None, str | None]:
    if affine is not None:
        spacing, unit = spacing_of(affine, axes), standard_unit(header.get("space units", [""])[0] or "mm")
        return spacing if unit or set(spacing) != {1} else None, unit
    stated = dict(zip(letters, header.get("spacings", ()), strict=False))
    sizes = [abs(stated.get(letter, math.nan)) for letter in "ZYX" if letter in axes]
    if not all(0 < size < math.inf for size in sizes):
        return None, None
    unit = dict(zip(letters, header.get("units", ()), strict=False)).get("X", "")
    return tidy(sizes), standard_unit(unit) or "mm"


def _vector(values: NDArray[Any]) -> str:
    return f"({','.join(repr(float(value) + 0.0) for value in values)})"
