"""Takes the background's share out of partly transparent pixels."""

from gpucore.matting._planes import Planes, window_sums
from gpucore.matting._sides import Sides

_MODEL_WEIGHT = 1.5  # of a side's mean colour; a neighbourhood full of that side weighs 81


def estimate_foreground(colors: Planes, alpha: Planes, sides: Sides) -> Planes:
    """The object's own colours, (C, H, W).

    Like Forte's blur fusion, it corrects smooth estimates of both layers twice: first the sides'
    means, and then local averages of that first result.
    """
    front, back = _unmix(colors, alpha, sides.foreground, sides.background)
    front = _local_average(front, alpha**2, sides.foreground)
    back = _local_average(back, (1 - alpha) ** 2, sides.background)
    return _unmix(colors, alpha, front, back)[0]


def _unmix(colors: Planes, alpha: Planes, front: Planes, back: Planes) -> tuple[Planes, Planes]:
    """The least change to both layers after which they blend to `colors`."""
    clear = 1 - alpha
    error = (colors - alpha * front - clear * back) / (alpha**2 + clear**2)
    return front + alpha * error, back + clear * error


def _local_average(layer: Planes, weights: Planes, mean: Planes) -> Planes:
    total = window_sums(window_sums(layer * weights)) + _MODEL_WEIGHT * mean
    average: Planes = total / (window_sums(window_sums(weights)) + _MODEL_WEIGHT)
    return average
