"""A folder of numbered pictures, as one stack."""

import itertools
import math
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np

from gpucore.io._limits import check_size
from gpucore.io._open import open_input
from gpucore.io.images._axes import arrange_axes
from gpucore.io.images._decoding import Decoded, Request
from gpucore.io.images._image import Image, size_text
from gpucore.io.images._registry import SIGNATURE_BYTES, format_of_content, image_suffix
from gpucore.runtime import InputError

_Numbered: TypeAlias = list[tuple[tuple[int, ...], Path]]  # each with the numbers in its name

_BATCH_HINT = "For separate images, name one, or do them all with `kerf batch`."
_NUMBER = re.compile("[0-9]+")
_AXIS_WORDS = {"C": "c|ch|channel|w", "T": "t|time|frame|tp"}


def read_folder(request: Request) -> Decoded:
    sequences = _sequences(request.path)
    if not sequences:
        raise InputError(
            "it is a folder, and holds neither DICOM files nor slices that are named alike but for a number. "
            + _BATCH_HINT
        )
    choices = {name: f"{len(files)} files" for name, files in sequences.items() if len(sequences) > 1}
    name = request.choose_series(choices) if choices else next(iter(sequences))
    numbers, paths = zip(*sorted(sequences[name]), strict=True)
    for (own, path), (theirs, twin) in itertools.pairwise(zip(numbers, paths, strict=True)):
        if own == theirs:
            raise InputError(f"{path.name} and {twin.name} have the same number. Take one of them out.")
    counts, letters = _grid(name, numbers, paths, request.axes)

    first = _read_slice(paths[0], request)
    one = first.image
    check_size(one.shape[-2], one.shape[-1], len(paths) * one.pixels.nbytes)
    values = np.empty((len(paths), *one.pixels.shape), one.pixels.dtype.newbyteorder("="))
    lossy = False
    for index, path in enumerate(paths):
        other = _read_slice(path, request) if index else first
        if _form(other.image) != _form(one):
            raise InputError(
                f"{paths[0].name} is {_form(one)}, and {path.name} is {_form(other.image)}, so they are not "
                f"slices of one volume. {_BATCH_HINT}"
            )
        values[index], lossy = other.image.pixels, lossy or other.lossy

    own = one.axes.replace("C", "S")
    if letters == "Z" and "Z" in own:
        letters = "T"
    if set(letters) & set(own) or ("C" in letters and one.has_alpha):
        raise InputError(f"its files are numbered along {letters}, and each has the axes {one.axes} already.")
    shape = (*counts, *one.pixels.shape)
    pixels, axes = arrange_axes(values.reshape(shape), request.name_axes(shape, letters + own))
    lacks_depth = "Z" in axes and len(one.spacing or ()) == 2
    image = replace(one, pixels=pixels, axes=axes, stored_axes=None)
    image = replace(image, series=name if choices else None, series_choices=choices)
    if "C" in letters:
        image = replace(image, channel_names=None)
    if "Z" in axes and "Z" not in own:
        image = replace(image, spacing=None, unit=None, affine=None, nifti_header=None)
    return replace(first, image=image, lossy=lossy, is_bare=False, lacks_depth=lacks_depth)


def folder_files(folder: Path) -> list[Path]:
    return sorted(path for files in _sequences(folder).values() for _, path in files)


def _sequences(folder: Path) -> dict[str, _Numbered]:
    """By their name, with # for each number. A picture that is alone of its name is no slice.

    Where most are alone, the others are alike by chance, as hashes can be.
    """
    found: dict[str, _Numbered] = defaultdict(list)
    names: dict[str, str] = {}
    with suppress(OSError):
        for path in sorted(folder.iterdir()):
            if path.name[0] != "." and (suffix := image_suffix(path)) and path.is_file():
                stem = path.name[: -len(suffix)]
                name = _NUMBER.sub("#", stem) + suffix
                alike = name.casefold().replace(".tiff", ".tif").replace(".jpeg", ".jpg")
                found[names.setdefault(alike, name)].append((tuple(map(int, _NUMBER.findall(stem))), path))
    sequences = {name: files for name, files in found.items() if len(files) > 1}
    return sequences if sum(map(len, sequences.values())) >= len(found) - len(sequences) else {}


def _grid(
    name: str, numbers: tuple[tuple[int, ...], ...], paths: tuple[Path, ...], axes: str | None
) -> tuple[list[int], str]:
    """The length and the axis of each number that varies. The word before a number names its axis."""
    counts, letters = [], ""
    for before, column in zip(name.split("#"), zip(*numbers, strict=True), strict=False):
        if len(values := sorted(set(column))) == 1:
            continue
        step = min(high - low for low, high in itertools.pairwise(values))
        word = re.split("[^a-z]", before.lower().rstrip("_- "))[-1]
        letter = next((axis for axis, words in _AXIS_WORDS.items() if re.fullmatch(words, word)), "Z")
        for low, high in itertools.pairwise(values):
            if high - low != step and letter != "C":
                raise InputError(
                    f"a slice is missing after {paths[column.index(low)].name}: the next has the number "
                    f"{high}. {_BATCH_HINT}"
                )
        counts.append(len(values))
        letters += letter
    if math.prod(counts) != len(paths):
        raise InputError(
            f"the numbers in the names {name} call for {math.prod(counts)} files, not {len(paths)}. "
            + _BATCH_HINT
        )
    if len(set(letters)) < len(letters) and not axes:
        raise InputError(
            f"the names {name} have several numbers that vary. Put z, c or t before each, to name its axis."
        )
    return counts, letters


def _read_slice(path: Path, request: Request) -> Decoded:
    with open_input(path) as file:
        try:
            entry = format_of_content(file.read(SIGNATURE_BYTES))
            file.seek(0)
            with entry.needing_extra():
                decoded: Decoded = entry.module.read(file, Request(path, raw_values=request.raw_values))
        except (OSError, ValueError) as error:  # which an `InputError` is
            raise InputError(f"the slice {path.name} cannot be read: {error}") from error
    # Each picture has a palette of its own. For labels, its indices are what counts.
    return decoded if request.raw_values else replace(decoded, image=decoded.in_color(), palette=None)


def _form(image: Image) -> str:
    channels = f" in {image.pixels.shape[-1]} channels" if "C" in image.axes else ""
    return f"{size_text(image.shape)} {image.pixels.dtype.name}{channels}"
