"""The matting Laplacian of Levin, Lischinski and Weiss, applied by window sums and never stored.

It penalises opacity that is not a linear function of colour in each window of 3x3 pixels.
"""

import numpy as np

from gpucore.matting._planes import Planes, dot, inverse, outer, total, window_sums

_WINDOW = 9  # pixels
_FLAT = 3e-5  # Colours that vary less than this in a window, squared, are noise, and opacity is smoothed.
_TOLERANCE = 0.004  # of opacity
_MOST_STEPS = 40


class MattingLaplacian:
    def __init__(self, colors: Planes) -> None:
        """`colors` is (C, H, W), over a range of about 1."""
        # Centring leaves float32 more digits for the covariances.
        self._colors = colors = np.stack([plane - total(plane) / plane.size for plane in colors])
        self._shares = 1 / window_sums(np.ones_like(colors[0]))
        self._means = window_sums(colors) * self._shares
        covariances = window_sums(outer(colors)) * self._shares - outer(self._means)
        self._precisions = inverse(covariances, _FLAT)

    def __call__(self, alpha: Planes) -> Planes:
        """How far `alpha` lies above each window's best linear fit, summed over a pixel's windows."""
        mean = window_sums(alpha) * self._shares
        covariance = window_sums(self._colors * alpha) * self._shares - self._means * mean
        slopes = dot(self._precisions, covariance)
        offsets = mean - dot(slopes, self._means)
        excess: Planes = alpha / self._shares - window_sums(offsets) - dot(window_sums(slopes), self._colors)
        return excess

    def smooth(self, guess: Planes, weights: Planes, is_free: Planes) -> Planes:
        """Minimise the Laplacian's energy plus `weights * (alpha - guess)^2`, by conjugate gradients."""
        scales = is_free / (weights + _WINDOW / 2)  # about the inverse of the diagonal
        alpha, residual = guess.copy(), -self(guess)
        direction, last_size = np.zeros_like(guess), np.float32(1)
        for _ in range(_MOST_STEPS):
            correction = scales * residual
            if np.abs(correction).max() < _TOLERANCE:
                break
            size = total(correction * residual)
            direction = correction + direction * (size / last_size)
            response = self(direction) + weights * direction
            length, last_size = size / total(direction * response), size
            alpha += length * direction
            residual -= length * response
        return alpha
