"""Gives each object one number through a series of frames or slices."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from threading import Event
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from gpucore.measures._label_images import (
    Objects,
    check_min_iou,
    checked_labels,
    choose_pairs,
    find_objects,
    find_overlaps,
    require_same_shape,
)
from gpucore.runtime import Array, Backend, BackendName, InputError, Monitor, ProgressCallback, use_backend

_NEAREST_CANDIDATES = 64  # Bounds the work where the distance allowed spans the whole frame.
_LARGEST_TABLE = 1 << 24  # Labels below this are renumbered through a table, and others by a search.


@dataclass(frozen=True, eq=False)
class Links:
    """The frames renumbered, and a table with a row for each object in each frame.

    Attributes
    ----------
    labels : (frames, ...) int32
        Each object bears its track's number. Tracks count from 1 in order of birth; none is used twice.
    track_count : int
    frame, track, original, area : (rows,) int64
        The frame from 0, the object's new and old labels, and its pixels.
    centroid : (rows, axes) float64
        In array order: y, x or z, y, x.
    iou : (rows,) float64
        The overlap that linked the object to its last appearance: NaN at a birth, 0 for a link by distance.
    """

    labels: Array
    track_count: int
    frame: Array
    track: Array
    original: Array
    area: Array
    centroid: Array
    iou: Array
    backend: Literal["cuda", "cpu"]


class _Frame:
    """A frame's objects, and what linking has settled about each."""

    def __init__(self, image: Array, objects: Objects) -> None:
        self.image, self.objects = image, objects
        self.track = np.zeros(len(objects.labels), np.int64)  # 0 until it has one
        self.iou = np.full(len(objects.labels), np.nan)
        self.continued = np.zeros(len(objects.labels), bool)

    def follow(self, earlier: "_Frame", before: NDArray[Any], after: NDArray[Any], iou: object) -> None:
        self.track[after], self.iou[after] = earlier.track[before], iou
        earlier.continued[before] = True


def link_objects(
    frames: Array | Iterable[Array],
    min_iou: float = 0.1,
    *,
    max_distance: float | None = None,
    max_gap: int = 0,
    backend: BackendName = "auto",
    progress: ProgressCallback | None = None,
    cancel: Event | None = None,
) -> Links:
    """Link each frame's objects one to one with those before, for the greatest total overlap.

    An object with no partner before it is born, and one with none after it dies. Of the halves of an object
    that divides, the one that overlaps it more keeps its number.

    Parameters
    ----------
    frames : (frames, H, W) or (frames, D, H, W) integer array, or a list of frames
        0 is background. A frame may be empty.
    min_iou : float
        The least intersection over union that links two objects.
    max_distance : float, optional
        Objects left unlinked by overlap are then linked if their centres are within this many pixels.
    max_gap : int
        For how many frames an object may be missing and still keep its number.

    Examples
    --------
    >>> frames = [[[5, 5, 0, 9]], [[0, 0, 0, 0]], [[0, 2, 2, 0]]]
    >>> link_objects(frames).labels.tolist()
    [[[1, 1, 0, 2]], [[0, 0, 0, 0]], [[0, 3, 3, 0]]]
    >>> link_objects(frames, max_gap=1).labels[2].tolist()
    [[0, 1, 1, 0]]
    """
    _check_settings(min_iou, max_distance, max_gap)
    monitor, images = Monitor(progress, cancel), _as_list(frames)
    with use_backend(backend, *images) as chosen:
        first = checked_labels(images[0], chosen, "frame 0")
        # The stack is kept on the caller's side, so a long series need not fit on the GPU.
        labels = Backend(chosen.callers_device).xp.empty((len(images), *first.shape), np.int32)
        recent: deque[_Frame] = deque(maxlen=min(int(max_gap), len(images)) + 1)
        rows, track_count = [], 0
        for index, image in enumerate(images):
            monitor.report("Linking frames", index, len(images))
            image = checked_labels(image, chosen, f"frame {index}")
            require_same_shape(first, image, "frame 0", f"frame {index}")
            frame = _Frame(image, find_objects(image, chosen))
            for earlier in recent:
                _link_by_overlap(earlier, frame, min_iou, chosen, monitor)
            for earlier in recent if max_distance else ():
                _link_by_distance(earlier, frame, max_distance or 0, monitor)
            born = np.flatnonzero(frame.track == 0)
            frame.track[born] = track_count + 1 + np.arange(len(born))
            track_count += len(born)
            labels[index] = chosen.deliver(_renumbered(frame, chosen))
            rows.append((np.full(len(frame.track), index), frame.track, *frame.objects, frame.iou))
            recent.appendleft(frame)
        columns = (chosen.deliver(np.concatenate(column)) for column in zip(*rows, strict=True))
        frame_of, track, original, area, centroid, iou = columns
        return Links(labels, track_count, frame_of, track, original, area, centroid, iou, chosen.name)


def _check_settings(min_iou: float, max_distance: float | None, max_gap: object) -> None:
    check_min_iou(min_iou)
    if max_distance is not None and not 0 <= max_distance < math.inf:
        raise InputError(
            f"The greatest distance is {max_distance}; it must be a number of pixels, 0 or more."
        )
    if not isinstance(max_gap, Integral) or int(max_gap) < 0:
        raise InputError(f"The longest gap is {max_gap}; it must be a whole number of frames, 0 or more.")


def _as_list(frames: Any) -> list[Array]:
    if getattr(frames, "ndim", 3) < 3 or not isinstance(frames, Iterable):
        raise InputError("frames must be a stack (frames, H, W), or a list of label images.")
    images = list(frames)
    if not images:
        raise InputError("There are no frames to link.")
    return images


def _link_by_overlap(
    earlier: _Frame, frame: _Frame, min_iou: float, backend: Backend, monitor: Monitor
) -> None:
    if earlier.continued.all() or frame.track.all():
        return
    overlaps = find_overlaps((earlier.image, frame.image), earlier.objects, frame.objects, backend)
    usable = (
        (overlaps.iou >= min_iou) & ~earlier.continued[overlaps.first] & (frame.track[overlaps.second] == 0)
    )
    before, after, ious = overlaps.where(usable)
    taken = choose_pairs(before, after, -ious, 0, monitor)
    frame.follow(earlier, before[taken], after[taken], ious[taken])


def _link_by_distance(earlier: _Frame, frame: _Frame, max_distance: float, monitor: Monitor) -> None:
    """As many links as possible, with the least sum of squared distances: the likeliest for random motion."""
    from scipy.spatial import KDTree

    ended, unlinked = np.flatnonzero(~earlier.continued), np.flatnonzero(frame.track == 0)
    if len(ended) == 0 or len(unlinked) == 0:
        return
    tree = KDTree(earlier.objects.centres[ended])
    reach = max_distance * (1 + 1e-9)  # The tree leaves out what lies exactly at its bound.
    distances, nearest = tree.query(
        frame.objects.centres[unlinked], _NEAREST_CANDIDATES, distance_upper_bound=reach
    )
    within = np.isfinite(distances)
    before, after = ended[nearest[within]], unlinked[within.nonzero()[0]]
    taken = choose_pairs(before, after, distances[within] ** 2, None, monitor)
    frame.follow(earlier, before[taken], after[taken], 0)


def _renumbered(frame: _Frame, backend: Backend) -> Array:
    old, new = np.append(0, frame.objects.labels), np.append(0, frame.track).astype(np.int32)
    image = frame.image
    if image.dtype.kind in "bf" or image.dtype == np.uint64:
        image = image.astype(np.int64)
    if old[-1] >= _LARGEST_TABLE:
        return backend.array(new)[backend.xp.searchsorted(backend.array(old), image)]
    table = np.zeros(old[-1] + 1, np.int32)
    table[old] = new
    return backend.array(table)[image]
