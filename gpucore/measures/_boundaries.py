"""The boundary F-measure, by one-to-one matching of boundary pixels."""

import math
from dataclasses import dataclass
from threading import Event
from typing import Literal

from gpucore.measures import _cuda
from gpucore.measures._label_images import checked_labels, rates, require_same_shape
from gpucore.runtime import Array, Backend, BackendName, InputError, Monitor, ProgressCallback, use_backend

_TOLERANCE_PER_DIAGONAL = 0.0075  # the Berkeley benchmark's


@dataclass(frozen=True)
class BoundaryScores:
    """Of `found` boundary pixels and `true` ones, `matched` pairs lie within `tolerance` pixels."""

    precision: float
    recall: float
    f_measure: float
    matched: int
    found: int
    true: int
    tolerance: float
    backend: Literal["cuda", "cpu"]


def score_boundaries(
    labels: Array,
    truth: Array,
    tolerance: float | None = None,
    *,
    outlines: bool = False,
    backend: BackendName = "auto",
    progress: ProgressCallback | None = None,
    cancel: Event | None = None,
) -> BoundaryScores:
    """Pair as many boundary pixels as possible with true ones nearby, each at most once, and count them.

    The measure of Martin, Fowlkes and Malik (TPAMI 26, 2004), with an exact maximum matching. A pixel is on
    a boundary if the next one along some axis has another label.

    Parameters
    ----------
    labels, truth : integer arrays of one shape, (H, W) or (D, H, W)
    tolerance : float, optional
        The greatest distance within a pair, in pixels. By default, 0.0075 of the image's diagonal.
    outlines : bool
        The images are boundaries already, such as a thresholded edge map: what is not 0 is on one.

    Examples
    --------
    Two boundaries lie near the one true boundary, and only one of them can have it:

    >>> scores = score_boundaries([[1, 1, 2, 2, 3, 3]], [[1, 1, 1, 2, 2, 2]], tolerance=1)
    >>> scores.precision, scores.recall
    (0.5, 1.0)
    """
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise InputError(f"The tolerance is {tolerance}; it must be a distance in pixels, 0 or more.")
    monitor = Monitor(progress, cancel)
    with use_backend(backend, labels, truth) as chosen:
        images = checked_labels(labels, chosen, "labels"), checked_labels(truth, chosen, "truth")
        require_same_shape(*images, "labels", "truth")
        shape = images[0].shape
        if len(shape) > 3 or images[0].size >= 2**31:
            raise InputError(
                f"labels has shape {shape}. Boundaries are scored in an image or a volume of under 2^31 "
                "pixels: score its frames or parts one by one."
            )
        chosen.require_memory(8 * images[0].size, "Finding the boundaries")
        if tolerance is None:
            tolerance = _TOLERANCE_PER_DIAGONAL * math.hypot(*shape)
        left, right = (image != 0 if outlines else _boundary_mask(image, chosen) for image in images)
        # The margin keeps a radius such as sqrt(13), whose square rounds down, from losing its own pixels.
        squared_reach = math.floor(min(tolerance, math.hypot(*shape)) ** 2 * (1 + 1e-12))
        if chosen.device is None:
            from gpucore.measures._cpu.matching import count_pairs

            matched = count_pairs(left, right, squared_reach, monitor)
        else:
            matched = _cuda.count_pairs(left, right, squared_reach, chosen, monitor)
        counts = matched, int(left.sum()), int(right.sum())
        return BoundaryScores(*rates(*counts), *counts, float(tolerance), chosen.name)


def _boundary_mask(image: Array, backend: Backend) -> Array:
    mask = backend.xp.zeros(image.shape, bool)
    for axis in range(image.ndim):
        here, beyond = ((slice(None),) * axis + (part,) for part in (slice(-1), slice(1, None)))
        mask[here] |= image[here] != image[beyond]
    return mask
