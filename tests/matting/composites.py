"""Photographs blended by a known opacity."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

_OVERSAMPLING = 4


def disc(size, blur):
    """The opacity of a disc whose edge is `blur` pixels wide."""
    radii = np.hypot(*(np.indices((size, size)) - size / 2 + 0.3))
    return np.clip(0.5 + (0.3 * size - radii) / blur, 0, 1)


def furry_disc(size, length, seed=0):
    """The opacity of a disc with hairs of up to `length` pixels, most of them thinner than one."""
    random, fine = np.random.default_rng(seed), size * _OVERSAMPLING
    canvas = Image.new("L", (fine, fine))
    pen = ImageDraw.Draw(canvas)
    pen.ellipse([0.2 * fine, 0.2 * fine, 0.8 * fine, 0.8 * fine], 255)
    for angle in random.uniform(0, 2 * np.pi, size * 3 // 2):
        root = fine * (0.5 + 0.5j + 0.298 * np.exp(1j * angle))
        tip = root + _OVERSAMPLING * length * random.uniform(0.3, 1) * np.exp(1j * random.normal(angle, 0.3))
        pen.line([root.real, root.imag, tip.real, tip.imag], 255, int(random.integers(2, 6)))
    return ndimage.gaussian_filter(np.asarray(canvas.reduce(_OVERSAMPLING)) / 255, 0.5)


def blend(alpha, front, back):
    weights = alpha[..., None]
    return weights * front + (1 - weights) * back


def cut_of(alpha):
    """A mask as a min-cut would give it: without the single hairs."""
    return ndimage.gaussian_filter(alpha, 2) > 0.5
