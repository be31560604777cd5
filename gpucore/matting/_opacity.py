"""Opacity in one tile: a guess from each pixel's colour, then made to follow the image's fine detail."""

import numpy as np

from gpucore.matting._laplacian import MattingLaplacian
from gpucore.matting._planes import Planes
from gpucore.matting._sides import Sides, position_of

# The odds that a pixel on the cut is a mixture, before its colour is seen. They fall steeply across the band.
# Higher odds find fainter hair, and take more of a solid object's shading for transparency.
_MIXED_ODDS = 2.0
_MIXED_VARIANCE = 0.08  # of a mixture's opacity about the mask's
_USUAL_MISFIT = 1.5  # A colour much further from any mixture of the sides says little about opacity.
_GUESS_WEIGHT = 0.02  # against the Laplacian, for a guess of variance 1
_LEAST_VARIANCE = 0.005  # Even the surest guess yields a little to its neighbours.
_MOST_RATIO = 22_000  # so that no colour outweighs the odds at the band's rim, which would show as a line
_SNAP = 0.015  # Opacities this near to 0 or 1 are noise.


def estimate_opacity(colors: Planes, inside: Planes, depths: Planes, sides: Sides) -> Planes:
    """`colors` is (C, H, W). Pixels of depth 1 keep the mask's value."""
    mask = inside.astype(np.float32)
    guess, variance = _guess(colors, mask, depths, sides)
    weights = _GUESS_WEIGHT / (variance + _LEAST_VARIANCE)
    alpha = MattingLaplacian(colors).smooth(guess, weights, is_free=depths < 1)
    snapped: Planes = alpha.clip(0, 1)
    snapped[alpha < _SNAP], snapped[alpha > 1 - _SNAP] = 0, 1
    return snapped


def _guess(colors: Planes, mask: Planes, depths: Planes, sides: Sides) -> tuple[Planes, Planes]:
    """The mean and variance of each opacity, given that a pixel is either as the mask says or a mixture.

    Where colour cannot tell the sides apart, the answer is the mask.
    """
    position, misfit = position_of(colors, sides)
    position = position.clip(0, 1)
    of_background, of_object = sides.variances * (1 + misfit / _USUAL_MISFIT)
    as_masked = mask * of_object + (1 - mask) * of_background
    as_mixed = position**2 * of_object + (1 - position) ** 2 * of_background
    shift = position - mask

    # The likelihood ratio of a mixture to the mask's value.
    ratio = _exp(shift**2 / (2 * as_masked)) / np.sqrt(1 + 1 / (2 * np.pi * as_masked))
    odds = _MIXED_ODDS * np.square(np.square(1 - depths)) * np.minimum(ratio, _MOST_RATIO)
    chance = odds / (1 + odds)

    trust = _MIXED_VARIANCE / (_MIXED_VARIANCE + as_mixed)
    shift *= trust
    return mask + chance * shift, chance * (trust * as_mixed + (1 - chance) * shift**2)


def _exp(power: Planes) -> Planes:
    """For powers from 0, capped at 40. A library's exp rounds differently on each processor."""
    small = np.minimum(power, 40) / 256
    result: Planes = 1 + small * (1 + small / 2)
    for _ in range(8):
        result *= result
    return result
