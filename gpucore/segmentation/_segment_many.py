"""From many images and their boxes to labels, in one call."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from threading import Event
from typing import NamedTuple

from gpucore.pixels import ChannelAxis, Region, channels_last
from gpucore.runtime import Array, Backend, BackendName, InputError, Monitor, ProgressCallback, use_backend
from gpucore.segmentation._mosaic import Picture, cut_mosaic
from gpucore.segmentation._segment import Segmentation, reported_empty, solved
from gpucore.segmentation._segmenter import Segmenter
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation.features._image import FeatureImage
from gpucore.segmentation.features._pixel_grid import PixelGrid
from gpucore.segmentation.features._tables import BATCH_CELLS
from gpucore.segmentation.prompts._boxes import Box, Boxes, checked_boxes

# Limits on a picture that joins a mosaic. Past them it fills its launches alone, or would leave much waste.
_MOST_PIXELS, _MOST_SIDE, _MOST_NUMBER = 2**20, 2**11, 2**10
_MOST_PICTURES = 64  # More saves next to nothing, and delays progress.


def segment_many(
    images: Sequence[Array],
    boxes: Sequence[Box | Boxes],
    *,
    spacing: Sequence[float] | None = None,
    channel_axis: ChannelAxis = "auto",
    smoothness: float = 1.0,
    color_weight: float = 1.0,
    backend: BackendName = "auto",
    progress: ProgressCallback | None = None,
    cancel: Event | None = None,
) -> list[Segmentation]:
    """What `segment` gives for each image with its entry of `boxes`, and no model.

    On a GPU, small pictures share their launches, which makes this several times as fast as a loop. They may
    differ in size and dtype. The other arguments are those of `segment`, and apply to every image.

    Examples
    --------
    >>> import numpy as np
    >>> wide, tall = np.zeros((30, 50)), np.zeros((60, 30))
    >>> wide[10:20, 10:40] = tall[10:50, 10:20] = 1
    >>> cuts = segment_many([wide, tall], [(5, 5, 45, 25), (5, 5, 25, 55)], backend="cpu")
    >>> [int(cut.labels.sum()) for cut in cuts]
    [300, 400]
    """
    settings = SegmentSettings(smoothness=smoothness, color_weight=color_weight)
    if len(images) != len(boxes):
        raise InputError(f"There are {len(images)} images, and boxes for {len(boxes)}. Give one entry each.")
    monitor, results = Monitor(progress, cancel), dict[int, Segmentation]()
    with use_backend(backend, *images) as chosen:
        pairs = enumerate(zip(images, boxes, strict=True))
        entries = [_checked(index, *pair, spacing, channel_axis) for index, pair in pairs]
        for group in _groups(entries, shares=chosen.device is not None):
            monitor.report("segmenting", len(results), len(entries))
            results.update(_cut(chosen, group, spacing, settings, monitor.silent()))
    return [results[index] for index in range(len(entries))]


class _Entry(NamedTuple):
    position: int
    pixels: Array
    frame: Region
    boxes: dict[int, Region]


def _checked(
    index: int, image: Array, boxes: Box | Boxes, spacing: Sequence[float] | None, axis: ChannelAxis
) -> _Entry:
    try:
        pixels = channels_last(image, axis, spacing)
        grid = PixelGrid.checked(pixels.shape[:-1], spacing)
        if not (checked := checked_boxes(grid, [] if boxes is None else boxes)):
            raise InputError("It has no box.")
    except InputError as error:
        raise InputError(f"images[{index}]: {error}") from None
    return _Entry(index, pixels, grid.frame, checked)


def _groups(entries: list[_Entry], shares: bool) -> Iterator[list[_Entry]]:
    """Small pictures, as many as a mosaic may have, or any other image alone."""
    group, cells = list[_Entry](), 0
    for entry in entries:
        is_small = entry.frame.cells <= _MOST_PIXELS and max(entry.frame.shape) <= _MOST_SIDE
        if not (shares and is_small and entry.pixels.ndim == 3 and max(entry.boxes) <= _MOST_NUMBER):
            yield [entry]
            continue
        group.append(entry)
        cells += entry.frame.cells
        if cells >= BATCH_CELLS["cuda"] or len(group) == _MOST_PICTURES:
            yield group
            group, cells = [], 0
    if group:
        yield group


def _cut(
    backend: Backend,
    group: list[_Entry],
    spacing: Sequence[float] | None,
    settings: SegmentSettings,
    monitor: Monitor,
) -> Iterator[tuple[int, Segmentation]]:
    by_kind = defaultdict[Hashable, dict[int, Picture]](dict)
    for entry in group:
        image = FeatureImage(backend, entry.pixels, spacing, -1)
        by_kind[len(group) > 1 and image.kind][entry.position] = Picture(image, entry.boxes)
    for pictures in by_kind.values():
        if len(pictures) == 1:
            ((position, (image, boxes)),) = pictures.items()
            segmenter = Segmenter(image, is_live=False)
            segmenter.prompts.set_boxes(boxes)
            yield position, solved(segmenter, settings, monitor)
            continue
        cuts = cut_mosaic([*pictures.values()], settings, monitor)
        for position, (labels, empty) in zip(pictures, cuts, strict=True):
            yield position, Segmentation(labels, backend.name, empty=reported_empty(empty))
