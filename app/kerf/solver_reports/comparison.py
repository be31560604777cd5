"""Label images scored against a truth, or linked across frames."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpucore
from kerf.columns import Columns


def frames_like(frame: gpucore.io.Image, labels: NDArray[Any]) -> gpucore.io.Image:
    """`labels` as a series in time, whose frames have the axes and spacing of `frame`."""
    axes = frame.axes[: len(frame.shape)]
    return replace(frame, pixels=labels, axes=("Q" if "T" in axes else "T") + axes, has_alpha=False)


def split_mask(labels: NDArray[Any]) -> NDArray[Any]:
    """A mask's connected parts as objects. An image with several labels has its objects already."""
    from scipy import ndimage

    if np.any((labels != 0) & (labels != labels.max())):
        return labels
    parts: NDArray[np.int32] = ndimage.label(labels, np.ones((3,) * labels.ndim))[0]
    return parts


@dataclass(frozen=True, eq=False)
class Comparison:
    """`masks` takes all the objects of each image as one."""

    images: tuple[NDArray[Any], NDArray[Any]]
    spacing: tuple[float, ...] | None
    masks: gpucore.MaskScores[float]
    objects: gpucore.ObjectScores
    boundaries: gpucore.BoundaryScores

    def table(self) -> Columns:
        """A row for each object without a match, and then for each match."""
        objects = self.objects
        outcomes = _outcomes(
            ("missed", "extra", "matched"), objects.missed, objects.extra, objects.pairs, objects.ious
        )
        pairs = objects.pairs[np.argsort(objects.ious, kind="stable")]
        scores = vars(gpucore.score_pairs(*self.images, pairs, spacing=self.spacing))
        blanks = _blanks(len(outcomes) - len(pairs))
        others = {name: np.concatenate([blanks, values]) for name, values in scores.items() if name != "iou"}
        return Columns(**outcomes.columns, **others)

    def label_table(self) -> Columns:
        """A row for each label that either image has, scored against the same number in the other."""
        objects = self.objects
        numbers = np.unique(np.concatenate([objects.pairs.ravel(), objects.missed, objects.extra]))
        scores = gpucore.score_pairs(*self.images, np.column_stack([numbers, numbers]), spacing=self.spacing)
        return Columns(label=numbers, **vars(scores))


def compare(
    labels: NDArray[Any],
    truth: NDArray[Any],
    min_iou: float,
    tolerance: float | None,
    spacing: tuple[float, ...] | None,
    **options: Any,
) -> Comparison:
    objects = gpucore.score_objects(labels, truth, min_iou, **options)
    boundaries = gpucore.score_boundaries(labels, truth, tolerance, **options)
    masks = gpucore.score_masks(labels, truth, spacing=spacing)
    return Comparison((labels, truth), spacing, masks, objects, boundaries)


def track_table(links: gpucore.Links) -> Columns:
    """A row for each object in each frame, track by track."""
    order = np.lexsort((links.frame, links.track))
    track, frame, iou = links.track[order], links.frame[order], links.iou[order]
    is_first, is_last = np.diff(track, prepend=0) != 0, np.diff(track, append=0) != 0
    centres = dict(zip("xyz", links.centroid[order].T[::-1].round(3), strict=False))
    return Columns(
        track=track,
        frame=frame,
        label=links.original[order],
        pixels=links.area[order],
        **centres,
        iou=np.where(is_first, _blanks(len(iou)), iou),
        born=(is_first & (frame > 0)).astype(int),
        dies=(is_last & (frame < len(links.labels) - 1)).astype(int),
    )


def two_frame_table(links: gpucore.Links) -> Columns:
    """As `Comparison.table`, with the second frame in the place of the truth."""
    in_first = links.frame == 0
    first, second, ious = links.original[in_first], links.original[~in_first], links.iou[~in_first]
    linked = ~np.isnan(ious)
    partners = links.track[~in_first][linked] - 1  # The first frame's objects are the tracks 1, 2, 3...
    pairs = np.column_stack([first[partners], second[linked]])
    table = _outcomes(
        ("born", "ended", "linked"), second[~linked], np.delete(first, partners), pairs, ious[linked]
    )
    return Columns(**dict(zip(("status", "label", "next", "iou"), table.columns.values(), strict=True)))


def _outcomes(
    statuses: tuple[str, str, str],
    theirs: NDArray[Any],
    ours: NDArray[Any],
    pairs: NDArray[Any],
    ious: NDArray[Any],
) -> Columns:
    """A row for each object that only they have, then only we, then each pair from the worst to the best."""
    order = np.argsort(ious, kind="stable")
    return Columns(
        status=np.repeat(statuses, [len(theirs), len(ours), len(pairs)]),
        label=np.concatenate([_blanks(len(theirs)), ours, pairs[order, 0]]),
        truth=np.concatenate([theirs, _blanks(len(ours)), pairs[order, 1]]),
        iou=np.concatenate([_blanks(len(theirs) + len(ours)), ious[order]]),
    )


def _blanks(count: int) -> NDArray[np.object_]:
    return np.full(count, None)
