"""Finds the outline round a point as one radius along each of many rays, so that it is always closed.

That is the optimal surface of Li, Wu, Chen and Sonka (2006) in polar coordinates. Here the rays agree on it
by passing messages to their neighbours. It runs on the host, from the features along the rays.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from gpucore.runtime import Array, to_host
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.features._image import FeatureImage
from gpucore.segmentation.features._pixel_grid import PixelGrid
from gpucore.segmentation.prompts._numbers import BACKGROUND

_RAYS = {2: 48, 3: 160}  # by axes
_LEAST_RADIUS, _GROWTH = 1.5, 1.06  # The radii that are tried grow by this factor, so all sizes are alike.
_SAMPLES_PER_PIXEL = 2
_WIDTH, _LEAST_WIDTH = 0.2, 1.5  # of the spans that are compared across an edge: a share of its radius
_BODY_SHARE = 0.7  # An edge counts for at most this share of the contrast of all that lies within it.
_POWER = 0.35  # of an edge's contrast: a faint outline all the way round beats a bright piece of one
_RISE = 0.45  # against an edge, of the strongest opposite one before it, where a neighbour began
_FEW_PIXELS = 3.0  # An edge at this radius counts half, since noise makes short outlines easily.
_PAST_MIDWAY = 1.5  # times the way to the middle between two clicks: their objects may differ in size
_STIFFNESS, _MOST_STEPS, _ROUNDS = 0.03, 4, 12  # between neighbouring rays, for each squared step in radius
_CLEAR_SLOPE, _UNCLEAR_SLOPE = 5, 3  # the most steps in radius from ray to ray, in the final outline
LEAST_CLARITY = 1.5  # An outline with less is open on some side.


class Star(NamedTuple):
    """Places are (z, y, x) or (y, x), and lengths count the finest side of a pixel."""

    centre: Array
    radii: Array  # along each ray
    contrast: float  # that most of its outline has, in the features' units
    clarity: float  # that, over the variation within and around it

    @property
    def outline(self) -> Array:
        return self.centre + _rays(len(self.centre))[0] * self.radii[:, None]

    @property
    def size(self) -> float:
        """Its area or volume."""
        axes = len(self.centre)
        return float(math.pi * (axes + 1) / 3 * np.mean(self.radii**axes))

    def scaled_distance(self, places: Array) -> Array:
        """For rows of places: from 0 at the centre, through 1 on the outline."""
        offsets, (directions, _) = places - self.centre, _rays(len(self.centre))
        if len(self.centre) == 2:
            angles = np.arctan2(*offsets.T)
            radii = np.interp(angles, np.arctan2(*directions.T), self.radii, period=2 * math.pi)
        else:
            from scipy.spatial import KDTree

            lengths = np.linalg.norm(offsets, axis=1, keepdims=True).clip(min=1e-9)
            radii = self.radii[KDTree(directions).query(offsets / lengths)[1]]
        return np.linalg.norm(offsets, axis=1) / radii


def find_star(scene: Scene, centre: Array, others: Array, least: float, most: float) -> Star:
    """Its radii are from `least` to `most`. It leaves out background strokes, and the rows of `others`."""
    directions, neighbours = _rays(len(centre))
    least = max(least, _LEAST_RADIUS)
    radii = least * _GROWTH ** np.arange(1 + math.log(max(most / least, 2), _GROWTH))
    widths = np.maximum(_WIDTH * radii, _LEAST_WIDTH)
    along = (
        np.arange(math.ceil((radii[-1] + widths[-1]) * _SAMPLES_PER_PIXEL) + 1) + 0.5
    ) / _SAMPLES_PER_PIXEL
    grid = scene.image.grid
    pixels = _pixels_at(grid, centre + directions[:, None] * along[:, None])
    profiles, at_others = _profiles(scene.image, pixels, along, _pixels_at(grid, others))
    sums = np.pad(profiles.cumsum(axis=1), ((0, 0), (1, 0)))

    def mean(start: Array, stop: Array) -> Array:
        first, last = (np.rint(_SAMPLES_PER_PIXEL * end).astype(int) for end in (start.clip(0), stop))
        return (sums[:, last] - sums[:, first]) / (last - first)

    outer = mean(radii, radii + widths)
    edge, body = mean(radii - widths, radii) - outer, mean(0 * radii, radii) - outer
    ends = _PAST_MIDWAY * _midway(directions, others - centre)
    if BACKGROUND in scene.prompts.stroke_bounds:
        strokes = to_host(scene.prompts.strokes.reshape(-1).take(scene.image.backend.array(pixels.ravel())))
        ends = np.minimum(
            ends, np.where(strokes.reshape(pixels.shape) == BACKGROUND, along, math.inf).min(axis=1)
        )
    is_open = radii <= np.maximum(ends, least)[:, None]
    ground = float(np.median(profiles))
    found, usual = [], _polarity(at_others - ground)
    for sign in (1, -1):  # The object may be brighter than its ground, or darker.
        contrast = np.minimum(sign * edge, _BODY_SHARE * sign * body)
        if sign == -usual:  # A gap between bright objects is darker than they are, but not than the ground.
            contrast = np.minimum(contrast, _BODY_SHARE * sign * (outer + body - ground))
        rise = np.maximum.accumulate((-sign * edge).clip(min=0), axis=1)
        scores = np.sign(contrast) * abs(contrast) ** _POWER - _RISE * rise**_POWER
        value, chosen = _smoothest(scores * radii / (radii + _FEW_PIXELS), is_open, neighbours)
        at = np.arange(len(chosen)), chosen
        step = float(np.percentile(sign * body[at], 25))
        clarity = step / max(float(np.std(outer[at] + body[at])), 1)
        if clarity >= LEAST_CLARITY or sign != -usual:
            trimmed = _without_spikes(chosen, neighbours, clarity >= LEAST_CLARITY)
            found.append((value, Star(centre, radii[trimmed], step, clarity)))
    return max(found, key=lambda one: one[0])[1]


def _polarity(above_ground: Array) -> int:
    """1 if over three in four of the other objects are brighter than the ground, -1 if darker, and else 0."""
    lead = np.sign(above_ground).sum()
    return int(np.sign(lead)) if abs(lead) > len(above_ground) / 2 else 0


def _without_spikes(chosen: Array, neighbours: Array, is_clear: bool) -> Array:
    """Draws in the rays that ran through a gap in the outline. In a clear one, a dent draws in none."""
    chosen = np.median(np.column_stack([chosen, chosen[neighbours]]), axis=1).astype(int)
    bound = np.maximum(chosen, int(np.median(chosen))) if is_clear else chosen
    for _ in range(_ROUNDS):
        bound = np.minimum(
            bound, bound[neighbours].min(axis=1) + (_CLEAR_SLOPE if is_clear else _UNCLEAR_SLOPE)
        )
    return np.minimum(chosen, bound)


def _pixels_at(grid: PixelGrid, places: Array) -> Array:
    """Their flat positions. The image is mirrored at its sides, which closes an object that they cut."""
    sizes = np.array(grid.shape)
    indices = np.rint(places / grid.spacing[-len(sizes) :]).astype(int) % (2 * sizes)
    return np.ravel_multi_index(tuple(np.minimum(indices, 2 * sizes - 1 - indices).T), grid.shape).T


@cache
def _rays(axes: int) -> tuple[Array, Array]:
    """Evenly spread directions, and for each the numbers of its neighbours."""
    steps = np.arange(_RAYS[axes])
    if axes == 2:
        angles = 2 * math.pi * steps / len(steps)
        directions = np.column_stack([np.sin(angles), np.cos(angles)])
    else:  # a Fibonacci lattice
        angles, heights = math.pi * (3 - math.sqrt(5)) * steps, 1 - (2 * steps + 1) / len(steps)
        across = np.sqrt(1 - heights**2)
        directions = np.column_stack([heights, across * np.sin(angles), across * np.cos(angles)])
    gaps = np.linalg.norm(directions[:, None] - directions, axis=2).round(9)
    return directions, np.argsort(gaps, axis=1, kind="stable")[:, 1 : 3 if axes == 2 else 7]


def _profiles(image: FeatureImage, pixels: Array, along: Array, others: Array) -> tuple[Array, Array]:
    """A value for each sample of each ray, and for each of the `others`.

    It is the colour, in the direction that changes most with the radius.
    """
    flat = image.features.reshape(len(image.features), image.grid.frame.cells, -1)
    wanted = image.backend.array(np.append(pixels, others))
    colors = np.concatenate(to_host(flat.take(wanted, 1)), axis=1)  # The host waits here.
    direction = np.ones(1)
    if image.scale.varying != 1:
        rings = colors[: pixels.size].reshape(*pixels.shape, -1).mean(axis=0)
        direction = np.linalg.eigh(np.cov(rings.T, aweights=1 / (along + _FEW_PIXELS)))[1][:, -1]
    values = (colors * direction).sum(axis=1)
    return values[: pixels.size].reshape(pixels.shape), values[pixels.size :]


def _midway(directions: Array, offsets: Array) -> Array:
    """How far each ray goes until one of those points is nearer than its start."""
    towards = np.einsum("rk,pk->rp", directions, offsets).clip(min=1e-9)
    return ((offsets**2).sum(axis=1) / (2 * towards)).min(axis=1, initial=math.inf)


def _smoothest(scores: Array, is_open: Array, neighbours: Array) -> tuple[float, Array]:
    """The best total of the rays' scores, less the cost of bends, and each ray's choice for it."""
    scale = max(float((scores * is_open).clip(min=0).mean(axis=0).max()), 1e-9)
    totals = scores = np.where(is_open, scores, -2 * scale)
    for _ in range(_ROUNDS):
        best = totals.copy()
        for step in range(1, _MOST_STEPS + 1):
            bent = totals - _STIFFNESS * scale * step**2
            np.maximum(best[:, step:], bent[:, :-step], out=best[:, step:])
            np.maximum(best[:, :-step], bent[:, step:], out=best[:, :-step])
        totals = scores + best[neighbours].mean(axis=1)
    return float(totals.max(axis=1).mean()), totals.argmax(axis=1)
