"""Reads strokes and masks, as paint programs and other tools save them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.io._open import FilePath
from gpucore.io.masks._align import Like, check_same_size, decode_layer
from gpucore.io.masks._marks import Marks, find_marks
from gpucore.io.masks._paper import Role, border_of
from gpucore.prior_kinds import unclear_kind
from gpucore.runtime import InputError


def read_mask(
    path: FilePath, like: Like = None, *, background: bool = False, background_value: int | None = None
) -> NDArray[np.bool_]:
    """Read which pixels a file marks: all that is not its paper, or of soft shades the stronger half.

    `like` is the image that it belongs to, or that image's shape. A file of another size is an `InputError`,
    and a volume that is stored in another orientation is turned to match. One that covers a part of the
    image is placed by its affine. Say if the file marks the `background`: then white round a large black
    shape is the mark, and not the paper. `background_value` is as in `read_labels`.

    >>> import gpucore, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     black_stroke_on_glass = np.uint8([[[0, 0, 0, 0], [0, 0, 0, 255]]])
    ...     gpucore.io.write_image(f"{folder}/layer.png", black_stroke_on_glass)
    ...     read_mask(f"{folder}/layer.png").tolist()
    [[False, True]]
    """
    return _read_marks(path, like, "background" if background else "mask", background_value).painted()


def read_strokes(
    path: FilePath, like: Like = None, *, background_value: int | None = None
) -> NDArray[np.unsignedinteger[Any]]:
    """As `read_mask`, with the number of the object at each marked pixel, for `segment(foreground=...)`.

    A label image keeps its numbers, as uint32, and flat colours are counted from 1. Any other file marks
    object 1, as uint8.

    >>> import gpucore, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     gpucore.io.write_labels(f"{folder}/seeds.png", [[1, 0, 2]])
    ...     read_strokes(f"{folder}/seeds.png").tolist()
    [[1, 0, 2]]
    """
    marks = _read_marks(path, like, "strokes", background_value)
    is_numbered = marks.kind in ("labels", None) and marks.values.max() > 1
    return marks.numbers(path) if is_numbered else marks.painted().astype(np.uint8)


def _read_marks(path: FilePath, like: Like, role: Role, background_value: int | None) -> Marks:
    decoded = decode_layer(path, like)
    check_same_size(path, decoded.image.shape, like)
    marks = find_marks(decoded, path, role, told=background_value)
    marks.check_band(path, widest=1)
    if marks.kind is None:
        values = np.maximum(marks.values, 0)  # Tools mark what to ignore with -1.
        counts_from_zero = (border_of(marks.values) < 0).mean() > 0.5 and (marks.values == 0).any()
        if counts_from_zero or (values.dtype.kind == "f" and (values % 1).any()):
            raise InputError(
                f"{unclear_kind(marks.values, path)} Save a mask, or whole labels on a background of 0."
            )
        return Marks(values)
    return marks
