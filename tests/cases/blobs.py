"""Blurred ellipsoids of uneven brightness in noise, as nuclei look in a microscope."""

import numpy as np
from scipy import ndimage


def blobs(shape, pitch, radii=(7, 12), seed=0):
    """A 16-bit image with one object in each cell of a lattice, its labels, and boxes 2 pixels too large."""
    random, places = np.random.default_rng(seed), np.indices(shape).T
    light, truth, boxes = np.zeros(shape, np.float32), np.zeros(shape, np.uint8), []
    for cell in np.ndindex(*(size // pitch for size in shape)):
        centre, own = (np.array(cell) + 0.5) * pitch, random.uniform(*radii, len(shape))
        inside = (((places - centre) / own) ** 2).sum(-1).T < 1
        light[inside], truth[inside] = random.uniform(600, 3000), len(boxes) + 1
        found = np.argwhere(inside)[:, ::-1]
        boxes.append((*(found.min(0) - 2).tolist(), *(found.max(0) + 3).tolist()))
    image = ndimage.gaussian_filter(light, 0.8) + random.normal(400, 60, shape)
    return image.astype(np.uint16), truth, boxes


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


class Watched:
    """An array that can only be sliced, and remembers where it was."""

    def __init__(self, values):
        self._values, self.shape, self.dtype = values, values.shape, values.dtype
        self.was_read = np.zeros(values.shape, bool)

    def __getitem__(self, area):
        self.was_read[area] = True
        return self._values[area]
