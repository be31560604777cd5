"""A ring that closes round an object is no correction: it bounds the object, as a new box would."""

from functools import partial

import numpy as np

from gpucore.pixels import Region
from gpucore.runtime import Array
from gpucore.segmentation.corrections._history import History
from gpucore.segmentation.corrections._runs import Runs
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.prompts._numbers import BACKGROUND
from gpucore.segmentation.prompts._rings import find_rings


def newly_ringed(scene: Scene, history: History, strokes: Runs) -> set[int]:
    """The objects with only strokes that have gained their first ring since `history`. It needs no device.

    In a picture, a ring that already holds all of its object has nothing to add.
    """
    prompts, grid, found = scene.prompts, scene.image.grid, set[int]()
    if strokes is history.strokes or BACKGROUND not in strokes.changes_from(history.strokes).values:
        return found
    for number in filter(prompts.has_only_strokes, history.objects.keys() & prompts.stroke_bounds.keys()):
        bounds = prompts.stroke_bounds[number], prompts.stroke_bounds[BACKGROUND]
        rings = find_rings(grid, partial(_read, strokes, grid.frame), number, *bounds)
        if rings and not find_rings(grid, partial(_read, history.strokes, grid.frame), number, *bounds):
            extent = history.labels.bounds(number, grid.frame)
            if grid.is_volume or not (extent and rings[0].region.holds(extent)):
                found.add(number)
    return found


def _read(plane: Runs, frame: Region, area: Region) -> Array:
    z, y, x = np.ogrid[area.slices]
    return plane.at((z * frame.y1 + y) * frame.x1 + x)
