"""From an image and prompts to labels, in one call."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Literal

from gpucore.pixels import ChannelAxis
from gpucore.prior_kinds import PriorKind
from gpucore.runtime import Array, BackendName, InputError, Monitor, ProgressCallback, use_backend
from gpucore.segmentation._segmenter import Segmenter
from gpucore.segmentation._settings import Method, SegmentSettings
from gpucore.segmentation.features._image import FeatureImage
from gpucore.segmentation.learned._box_answers import BoxAnswers, check_answers
from gpucore.segmentation.prompts._boxes import Box, Boxes, checked_boxes
from gpucore.segmentation.prompts._numbers import label_dtype
from gpucore.segmentation.prompts._prior import Prior
from gpucore.segmentation.prompts._strokes import strokes_from_masks

_MOST_NAMED = 10  # objects in a warning


@dataclass(frozen=True)
class Segmentation:
    """`labels` has the image's shape without its channels: 0 is background, and k is object k.

    It is uint8, uint16 or uint32: the least that holds the highest number among the prompts. `scores` has the
    model's own estimate of IoU, from 0 to 1, for each object that a model found in a picture. `empty` has the
    numbers of the objects that have a prompt and no pixel, of which there is a warning too.
    """

    labels: Array
    backend: Literal["cuda", "cpu"]
    scores: Mapping[int, float] = field(default_factory=dict)
    empty: tuple[int, ...] = ()


def segment(
    image: Array,
    box: Box | Boxes | None = None,
    foreground: Array | None = None,
    background: Array | None = None,
    prior: Array | None = None,
    *,
    prior_kind: PriorKind | None = None,
    spacing: Sequence[float] | None = None,
    channel_axis: ChannelAxis = "auto",
    smoothness: float = 1.0,
    color_weight: float = 1.0,
    method: Method = "mincut",
    connectivity: int = 6,
    model: str | BoxAnswers | None = None,
    backend: BackendName = "auto",
    progress: ProgressCallback | None = None,
    cancel: Event | None = None,
) -> Segmentation:
    """Cut objects out of a picture or a volume, given boxes, strokes, another tool's answer, or any mix.

    Colour models and a coarse cut are refined in turn, as in GrabCut (Rother, Kolmogorov and Blake, 2004).
    Then all objects are cut together at full size, by expansion moves (Boykov, Veksler and Zabih, 2001).
    Strokes are always obeyed. Without a model, the same input gives the same bytes on both backends.

    Parameters
    ----------
    image : (rows, columns) or (slices, rows, columns) array, with or without an axis of channels
        Any integer or float dtype, in any range. Every channel counts, alpha too.
    box
        (x0, y0, x1, y1), or (x0, y0, z0, x1, y1, z1) in a volume, with the far ends excluded. The object
        stays inside it, except under its strokes. In a list, entry k - 1 is object k's box, or None.
        In a dict, the key is the object's number.
    foreground : array of the labels' shape
        A mask of pixels known to be object, or a label image with k on the strokes of object k.
    background : array of the labels' shape
        A mask of pixels known to be no object.
    prior : array with as many axes as the labels, of any size
        Another tool's answer. Its outline is moved to the image's edges. A softmax has one more axis, first,
        where class k is object k and class 0 the background. `split_objects` parts touching objects.
    prior_kind : "mask", "labels", "probabilities" or "logits"
        What `prior` holds. Without it, Booleans are a mask, uint32 is labels, and floats from 0 to 1 are
        probabilities. Other values are read only if their kind is plain, and logits never are.
    spacing
        The size of a pixel along each axis, in any one unit.
    channel_axis
        The axis of channels, or None. By default it is the last of four axes, or of three if it is short
        or `spacing` has two numbers.
    smoothness
        More gives a shorter outline; less follows finer detail.
    color_weight
        More trusts the colours; at 0 they do not count.
    method
        "watershed" gives each pixel to the stroke that reaches it over the smallest steps in colour. It
        suits thin structures, and ignores the two weights and `connectivity`.
    connectivity : 6 or 26
        A voxel's neighbours. 26 gives rounder surfaces, for about twice the memory. Pixels always have 8.
    model
        A pretrained SAM 2.1 that finds the objects in place of the colours: "sam2.1-tiny", "-small",
        "-base-plus" or "-large", which are downloaded once, or a hub id or a folder. It needs the extra
        `model`. Objects that a prior gives do not use it. It may also be what `ask_model` returned.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.zeros((40, 60), np.uint8)
    >>> image[10:30, 5:25], image[10:20, 35:55] = 200, 120
    >>> labels = segment(image, box=[(2, 5, 30, 35), (31, 5, 58, 25)], backend="cpu").labels
    >>> np.bincount(labels.ravel()).tolist()
    [1800, 400, 200]
    """
    settings = SegmentSettings(
        smoothness=smoothness,
        color_weight=color_weight,
        method=method,
        connectivity=connectivity,
        model=None if isinstance(model, BoxAnswers) else model,
    )
    with use_backend(backend, image, foreground, background, prior) as chosen:
        features = FeatureImage(chosen, image, spacing, channel_axis)
        segmenter = Segmenter(features, is_live=False)
        grid, prompts = features.grid, segmenter.prompts
        prompts.set_boxes(checked_boxes(grid, box))
        prompts.set_prior(Prior.checked(features, prior, prior_kind))
        if foreground is not None or background is not None:
            prompts.set_strokes(*strokes_from_masks(chosen, grid, foreground, background))
        if isinstance(model, BoxAnswers):
            check_answers(model, grid, prompts.boxes, [foreground, background, prior])
            segmenter.sources.given = model
        # An empty prior is a tool that found nothing, which is an answer.
        if not prompts.numbers and prior is None:
            raise InputError(
                "Nothing marks the object. Give a box around it, a foreground stroke, or a prior."
            )
        return solved(segmenter, settings, Monitor(progress, cancel))


def solved(segmenter: Segmenter, settings: SegmentSettings, monitor: Monitor) -> Segmentation:
    segmenter.solve(settings, monitor)
    image, dtype = segmenter.scene.image, label_dtype(max(segmenter.prompts.numbers, default=0))
    labels = image.planes.crop(segmenter.labels, image.grid.frame, dtype)
    empty = reported_empty(segmenter.empty())
    delivered = image.backend.deliver(labels.reshape(image.grid.shape))
    return Segmentation(delivered, image.backend.name, segmenter.sources.scores(), empty)


def reported_empty(empty: Sequence[int]) -> tuple[int, ...]:
    if empty:
        named = ", ".join(map(str, empty[:_MOST_NAMED])) + ", ..." * (len(empty) > _MOST_NAMED)
        which = f"Object {named}" if len(empty) == 1 else f"{len(empty):,} objects ({named})"
        logging.getLogger("gpucore").warning(
            f"{which} came out empty: nothing stands out there, or other objects took it all. "
            "Add a click or a stroke, or lower the smoothness."
        )
    return tuple(empty)
