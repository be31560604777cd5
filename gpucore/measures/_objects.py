"""Scores a label image's objects against the true ones."""

from dataclasses import dataclass
from threading import Event
from typing import Literal

import numpy as np

from gpucore.measures._label_images import (
    check_min_iou,
    checked_labels,
    choose_pairs,
    find_objects,
    find_overlaps,
    rates,
    require_same_shape,
)
from gpucore.runtime import Array, BackendName, Monitor, ProgressCallback, use_backend


@dataclass(frozen=True, eq=False)
class ObjectScores:
    """How well the objects found agree with the true ones. Every score runs from 0 to 1.

    Attributes
    ----------
    precision, recall, f1 : float
        The share of found objects that are matched, that of true objects, and their harmonic mean.
    mean_iou, panoptic_quality : float
        The mean overlap of the matched pairs, and that times `f1`.
    pairs : (matched, 2) int64
        A found object's label, and its true object's.
    ious : (matched,) float64
    missed, extra : int64 arrays
        The labels of the true objects, and of the found ones, that are left over.
    """

    precision: float
    recall: float
    f1: float
    mean_iou: float
    panoptic_quality: float
    pairs: Array
    ious: Array
    missed: Array
    extra: Array
    backend: Literal["cuda", "cpu"]


def score_objects(
    labels: Array,
    truth: Array,
    min_iou: float = 0.5,
    *,
    backend: BackendName = "auto",
    progress: ProgressCallback | None = None,
    cancel: Event | None = None,
) -> ObjectScores:
    """Match objects one to one by their intersection over union (IoU), and count the matches.

    The matching has the most pairs possible and, among such, the greatest total IoU. Panoptic quality is
    that of Kirillov and others (CVPR 2019).

    Parameters
    ----------
    labels, truth : integer arrays of one shape, (H, W) or with more axes
        0 is background. An object is all the pixels of one label, and the numbers need not agree.
    min_iou : float
        The least overlap of a pair. Above 0.5 no object can have two candidates; at 0 one pixel is enough.

    Examples
    --------
    >>> scores = score_objects([[7, 7, 7, 0, 8]], [[1, 1, 1, 1, 0]])
    >>> scores.pairs.tolist(), scores.extra.tolist(), scores.precision, scores.panoptic_quality
    ([[7, 1]], [8], 0.5, 0.5)
    """
    check_min_iou(min_iou)
    monitor = Monitor(progress, cancel)
    with use_backend(backend, labels, truth) as chosen:
        images = checked_labels(labels, chosen, "labels"), checked_labels(truth, chosen, "truth")
        require_same_shape(*images, "labels", "truth")
        monitor.report("Matching objects", 0)
        found, true = (find_objects(image, chosen) for image in images)
        overlaps = find_overlaps(images, found, true, chosen)
        in_found, in_true, ious = overlaps.where(overlaps.iou >= min_iou)
        taken = choose_pairs(in_found, in_true, -ious, None, monitor)
        precision, recall, f1 = rates(len(taken), len(found.labels), len(true.labels))
        mean_iou = float(ious[taken].mean()) if len(taken) else f1
        pairs = np.column_stack([found.labels[in_found[taken]], true.labels[in_true[taken]]])
        return ObjectScores(
            precision,
            recall,
            f1,
            mean_iou,
            panoptic_quality=mean_iou * f1,
            pairs=chosen.deliver(pairs),
            ious=chosen.deliver(ious[taken]),
            missed=chosen.deliver(np.delete(true.labels, in_true[taken])),
            extra=chosen.deliver(np.delete(found.labels, in_found[taken])),
            backend=chosen.name,
        )
