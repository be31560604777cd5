"""Tells YOLO's lines apart. Boxes, polygons, poses and tracks are all just numbers after a class."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpucore.runtime import InputError

_VISIBLE = 2  # A labelled keypoint's flag is 0, 1 or this, which no polygon can hold.
_MOST_POSE_VALUES = 500  # A whole body with face and hands has 133 keypoints.
_BOX_SLACK = 0.02  # of the image: how far a box may leave it
_KEYPOINT_REACH = 0.65  # of a box's size, from its centre: keypoints may lie a little outside it
_FEW_CORNERS = 10  # Joined up, so few keypoints often make a polygon that does not cross itself.
_POSE_SHARE = 2 / 3  # of the lines. Polygons fit a box by chance only near the image's middle.
_ROUNDING = 2e-4  # of the image: how far a file's decimals may move a corner
_EDGES_PER_CROSSING = 6  # An outline may cross itself once by a slip. Joined keypoints do so all the time.


class Line(NamedTuple):
    """`values` follow the class. `last` is the last of them as it was written, and `text` the whole line."""

    origin: str
    number: int
    values: list[float]
    last: str
    text: str


def shapes_in(lines: list[Line], keypoint_values: int | None) -> list[Line]:
    """A file's lines without the keypoints and track numbers that are plainly such.

    `keypoint_values` is how many numbers the data set's description gives to keypoints, if it gives any.
    """
    if any(_is_pose(line.values, keypoint_values) for line in lines):
        return [line._replace(values=line.values[:4]) for line in lines]
    if _are_tracks(lines):
        lines = [line._replace(values=line.values[:-1], last="") for line in lines]
    if lines and all(len(one.values) == 6 and one.last == "1" and _starts_with_box(one) for one in lines):
        raise InputError(
            f"{lines[0].origin} may be a triangle, or a box with a confidence and the track number 1. "
            "For a box remove that 1, and for a triangle write it as 1.0."
        )
    return lines


def may_be_poses(lines: list[Line], *, only_tangled: bool = False) -> bool:
    """Whether the lines mostly fit boxes with one number of keypoints, and are not plainly outlines.

    With `only_tangled` they must also cross themselves as polygons, however few their corners.
    """
    counts = {len(line.values) for line in lines}
    if len(counts) != 1 or (count := counts.pop()) > _MOST_POSE_VALUES:
        return False
    poses = [
        line
        for line in lines
        if _starts_with_box(line)
        and not (is_parallelogram(line.values) or _follows_pixels(line))
        and _holds_keypoints(line)
    ]
    if len(poses) <= _POSE_SHARE * len(lines):
        return False
    if count // 2 <= _FEW_CORNERS and not only_tangled:
        return True
    return sum(map(_crossings, poses)) >= max(2, len(poses) * (count // 2) / _EDGES_PER_CROSSING)


def is_parallelogram(values: list[float]) -> bool:
    """As a rotated box is, in fractions of an image that is not square."""
    return len(values) in (8, 9) and all(
        abs(values[axis] + values[axis + 4] - values[axis + 2] - values[axis + 6]) <= _ROUNDING
        for axis in (0, 1)
    )


def _is_pose(values: list[float], keypoint_values: int | None) -> bool:
    # A confidence and a track number may follow the keypoints.
    if keypoint_values and len(values) - 4 - keypoint_values in (0, 1, 2):
        return True
    flags = set(values[6::3])
    return len(values) % 3 == 1 and _VISIBLE in flags and flags <= {0, 1, _VISIBLE}


def _are_tracks(lines: list[Line]) -> bool:
    """A tracker ends every line in a whole number. Only one above 1 cannot be a coordinate."""
    are_whole = all(len(line.values) > 4 and line.values[-1].is_integer() for line in lines)
    return are_whole and any(line.values[-1] > 1 for line in lines)


def _starts_with_box(line: Line) -> bool:
    x, y, width, height = line.values[:4]
    return width > 0 < height and max(abs(x - 0.5) + width / 2, abs(y - 0.5) + height / 2) <= 0.5 + _BOX_SLACK


def _holds_keypoints(line: Line) -> bool:
    """Whether the rest, in pairs or in triples, lies in the box. A keypoint that is not seen is at 0, 0."""
    centre, size, rest = np.split(np.array(line.values), [2, 4])
    for step in (2, 3):
        points = rest[: len(rest) // step * step].reshape(-1, step)[:, :2]
        offsets = abs(points[points.any(axis=1)] - centre)
        if len(points) and (offsets <= size * _KEYPOINT_REACH + _BOX_SLACK).all():
            return True
    return False


def _edges(line: Line) -> tuple[NDArray[Any], NDArray[Any]]:
    """Their starts and ends as complex numbers, if the line is read as a polygon."""
    starts = np.array(line.values[:-1:2]) + 1j * np.array(line.values[1::2])
    return starts, np.roll(starts, -1)


def _follows_pixels(line: Line) -> bool:
    """Most edges of an outline traced from a mask are level or upright."""
    starts, ends = _edges(line)
    return bool(np.mean((starts.real == ends.real) ^ (starts.imag == ends.imag)) > 0.5)


def _crossings(line: Line) -> int:
    """How many pairs of edges cross. Touching does not count."""
    starts, ends = _edges(line)
    across = (ends - starts).conj()[:, None]
    first, second = ((across * (points - starts[:, None])).imag for points in (starts, ends))
    straddles = first * second < -1e-14
    return int((straddles & straddles.T).sum()) // 2
