"""Sorts DICOM frames into images, and finds the grid of each."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.io.images.formats.medical._dicom_headers import Frame
from gpucore.io.images.formats.medical._space import LPS, affine_of
from gpucore.runtime import InputError

_SAME_PLACE = 0.01  # mm
_SAME_DIRECTION = 1e-3  # Scanners round the cosines differently from slice to slice.
_MOST_MISPLACEMENT = 0.15  # of a step: above rounded positions, and far below a missing slice


@dataclass(frozen=True)
class Stack:
    """`frames` are in the order of `shape`, which is (time points, slices)."""

    frames: list[Frame]
    shape: tuple[int, int]
    affine: NDArray[np.float64] | None


def group_frames(frames: Iterable[Frame]) -> dict[str, list[Frame]]:
    """Each image, by its series' number; "3.1" and "3.2" if two share one. File names play no part."""
    groups: dict[tuple[object, ...], list[list[Frame]]] = defaultdict(list)
    for frame in _without_copies(frames):
        # Pictures with no place in space, such as X-rays, are each an image.
        own = "" if frame.position else frame.instance_uid + str(frame.path)
        alike = groups[frame.series_uid, frame.size, frame.contrast, own]
        if (group := next((one for one in alike if are_parallel(one[0], frame)), None)) is None:
            alike.append(group := [])
        group.append(frame)
    images = [part for alike in groups.values() for group in alike for part in _by_acquisition(group)]
    images.sort(key=_order)
    counts, seen = Counter(image[0].series_number for image in images), Counter[str]()
    named = {}
    for image in images:
        seen[number := image[0].series_number] += 1
        named[number if counts[number] == 1 else f"{number}.{seen[number]}"] = image
    return named


def are_parallel(one: Frame, other: Frame) -> bool:
    """And with pixels of one size."""
    grids = ((frame.orientation or ()) + (frame.spacing or ()) for frame in (one, other))
    return all(abs(first - second) <= _SAME_DIRECTION for first, second in zip(*grids, strict=False))


def describe(frames: list[Frame]) -> str:
    first = frames[0]
    count = f", {len(frames)} pictures" if len(frames) > 1 else ""
    return f"{first.title}, {first.modality} {first.size[1]}x{first.size[0]}{count}".removeprefix(", ")


def stack_of(frames: list[Frame]) -> Stack:
    """Sorted along the slices' normal. A place that has several frames has time points.

    The affine of a tilted gantry is sheared, so that each voxel is where it was scanned, with no resampling.
    """
    first = frames[0]
    if first.position is None or first.orientation is None:
        return Stack(frames, (len(frames), 1), None)
    depths = _depths(frames)
    order = np.argsort(depths, kind="stable")
    starts = np.flatnonzero(np.diff(depths[order]) > _SAME_PLACE) + 1
    places = [
        sorted((frames[at] for at in part), key=lambda one: one.moment) for part in np.split(order, starts)
    ]
    usual = Counter(map(len, places)).most_common(1)[0][0]
    for number, place in enumerate(places, 1):
        if len(place) != usual:
            raise InputError(
                f"slice {number} of {len(places)} has {len(place)} pictures, where the others have {usual} "
                f"({', '.join(dict.fromkeys(frame.path.name for frame in place[:3]))}). "
                "Take out the duplicates, or add what is missing."
            )
    positions = np.array([place[0].position for place in places])
    rows, columns = first.spacing or (1.0, 1.0)
    across, down = np.reshape(first.orientation, (2, 3))
    step = np.cross(across, down) * (first.slice_distance or 1)
    if len(places) > 1:
        step = (positions[-1] - positions[0]) / (len(places) - 1)
        _check_even(places, positions, step)
    affine = affine_of([across * columns, down * rows, step], positions[0])
    ordered = [place[time] for time in range(usual) for place in places]
    return Stack(ordered, (usual, len(places)), None if affine is None else LPS @ affine)


def _depths(frames: list[Frame]) -> NDArray[np.float64]:
    normal = np.cross(*np.reshape(np.array(frames[0].orientation), (2, 3)))
    return np.asarray(np.array([frame.position for frame in frames]) @ normal)


def _check_even(places: list[list[Frame]], positions: NDArray[Any], step: NDArray[Any]) -> None:
    errors = np.linalg.norm(positions - positions[0] - np.arange(len(places))[:, None] * step, axis=1)
    if errors.max() <= _MOST_MISPLACEMENT * np.linalg.norm(step):
        return
    distances = np.diff(_depths([place[0] for place in places]))
    usual = np.sort(distances)[(len(distances) - 1) // 2]
    at = int(abs(distances - usual).argmax())
    if abs(distances[at] - usual) <= _MOST_MISPLACEMENT * usual:
        raise InputError("its slices do not lie on a straight line in even steps. Resample it in 3D Slicer.")
    raise InputError(
        f"its slices are {usual:.4g} mm apart, but {distances[at]:.4g} mm between {places[at][0].path.name} "
        f"and {places[at + 1][0].path.name}. Add the missing files, or resample an uneven scan in 3D Slicer."
    )


def _without_copies(frames: Iterable[Frame]) -> list[Frame]:
    """Anonymisers may give every slice one identifier, so a copy is also at the same place and time."""
    unique: dict[object, Frame] = {}
    for one in frames:
        unique.setdefault((one.series_uid, one.instance_uid, one.position, one.moment, one.contrast), one)
    return list(unique.values())


def _by_acquisition(frames: list[Frame]) -> list[list[Frame]]:
    """Scans of one series that overlap on different grids, as the phases of a contrast CT can, are apart."""
    parts: dict[float, list[Frame]] = defaultdict(list)
    for frame in frames:
        parts[frame.acquisition].append(frame)
    if frames[0].position is None or len(parts) == 1 or min(map(len, parts.values())) == 1:
        return [frames]
    depths = sorted((np.sort(_depths(part)) for part in parts.values()), key=lambda each: each[0])
    overlap = any(later[0] < earlier[-1] - _SAME_PLACE for earlier, later in itertools.pairwise(depths))
    if not overlap:
        return [frames]
    try:
        stack_of(frames)
    except InputError:
        return list(parts.values())
    return [frames]


def _order(frames: list[Frame]) -> tuple[Any, ...]:
    first = min(frames, key=lambda frame: frame.moment)
    return int(first.series_number), first.series_uid, str(first.contrast), first.moment, first.instance_uid
