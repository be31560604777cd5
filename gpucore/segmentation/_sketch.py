"""An object found roughly, on a coarse grid over its surroundings.

It is two mixtures and a small plane of leanings, from which one cut at full size follows.
"""

import math
from functools import cached_property

from gpucore.pixels import Region
from gpucore.runtime import Array, to_host
from gpucore.segmentation import _energy as energy
from gpucore.segmentation._arcs import UNITS_PER_NAT
from gpucore.segmentation._layout import Layout
from gpucore.segmentation._model import ObjectModel
from gpucore.segmentation._pad import OTHER, OWN, REACH, STEP_UNITS, Evidence, Pad, Route
from gpucore.segmentation._scene import Scene
from gpucore.segmentation._steps import Planes, Support

_SPARE_CELLS = (12, 12, 12)  # round those that lean to the object, for thin parts that only pixels show


class Sketch:
    """A new one is blank, until it is given a leaning and mixtures."""

    def __init__(self, scene: Scene, number: int, layout: Layout) -> None:
        _, self._steps, self.levels, self._prompts = scene
        self._number, self._box, self.layout = number, scene.prompts.boxes.get(number), layout
        self.reach = self._box or layout.window  # where the object may be, besides under its strokes
        self.cell_sides = layout.cell_sides(scene.prompts.grid)
        self.has_only_strokes = self._box is None and number not in scene.prompts.prior_bounds
        self.least_piece = energy.LEAST_PIECE if self._box else 1
        self.leaning: Array = None
        self._mixtures: Array = None
        self._nearness: Array = None
        self._pulled: Array = None
        self._edited: Region | None = None

    @classmethod
    def restored(cls, scene: Scene, number: int, model: ObjectModel) -> "Sketch":
        sketch = cls(scene, number, model.layout)
        sketch.levels, sketch._edited = scene.levels._replace(zoom=model.zoom), model.layout.window
        arrays = model.mixtures, model.leaning, model.nearness
        sketch._mixtures, sketch.leaning, sketch._nearness = map(scene.backend.array, arrays)
        return sketch

    @property
    def covers_prompts(self) -> bool:
        marked = self._box or self._prompts.stroke_bounds.get(self._number)
        return marked is None or self.layout.window.holds(marked)

    def model(self) -> ObjectModel:
        mixtures, leaning, nearness = map(to_host, (self._mixtures, self.leaning, self._nearness))
        return ObjectModel(self.layout, mixtures, leaning, nearness, self.levels.zoom)

    def evidence(self, color_weight: float) -> Evidence:
        """For the cut at full size. Objects share the borders' cost, so the gains carry the cell's size."""
        most_cost = self.levels.most_cost + energy.MOST_PIXEL_COLOR - energy.MOST_COLOR
        units = UNITS_PER_NAT / math.sqrt(min(self.cell_sides))
        colors = (most_cost, most_cost), energy.MOST_PIXEL_COLOR, color_weight
        return Evidence(self._mixtures, self._pulled, self.layout, *colors, units)

    def finish(self, mixtures: Array) -> None:
        """The leaning is final."""
        self._mixtures = mixtures
        self.pull()
        if self.has_only_strokes:
            self._read_pull()

    def put_away(self) -> None:
        """Free all that only an edit would need."""
        del self.pad

    def bar_islands(self, planes: Planes, evidence: Evidence) -> Region | None:
        """Against specks that appear only at full size. Returns where the gains have changed."""
        prior = self._prompts.prior
        support = Support(prior and prior.labels, self.least_piece)
        cells = self._steps.bar_islands(planes, self._number, evidence, self.leaning, support)
        return self._pixels_near(cells)

    def note_strokes(self, area: Region) -> None:
        if area.meets(self.layout.window):
            self._edited = area.joined(self._edited)

    def follow_strokes(self) -> Region | None:
        """Bring the pull of the strokes and the reach up to date. Returns where the gains have changed."""
        if self._edited is None:
            return None
        self.pad.mark_strokes(self._prompts.strokes, self._number, self.layout.cells_over(self._edited))
        self.measure()
        self._edited = None
        self.pull()
        return self._read_pull()

    @cached_property
    def pad(self) -> Pad:
        inside = self.layout.cells_within(self._box or self.layout.window)
        return self._steps.make_pad(self.layout, inside, self.levels.has_spare_slot)

    def pull(self) -> None:
        self._nearness = self.pad.add_pull(self.leaning, self._nearness)
        self._pulled = self.pad.pulled

    @property
    def most_step(self) -> float:
        return math.sqrt(self.levels.most_contrast) / 2

    def path(self, seeds: int) -> Route:
        """All changes of colour count."""
        return Route(seeds, (round(energy.STEP_LENGTH * STEP_UNITS),) * 3)

    def flood(self, seeds: int) -> Route:
        """Edges count, and noise does not."""
        least = REACH / (energy.FLOOD_SHARE * max(self.layout.cells.shape))
        return Route(seeds, (-round(energy.NOISE_STEP * STEP_UNITS),) * 3, least_step=round(least))

    def measure(self, *routes: Route) -> None:
        """The distances from the object's strokes, from all others, and then along `routes`."""
        self.pad.measure([self.path(OWN), self.path(OTHER), *routes], self.most_step)

    def _read_pull(self) -> Region | None:
        changed, favoured = self.pad.read_pull()
        if self.has_only_strokes:
            self.reach = self.layout.pixels_under((favoured or self.layout.cells).grown(*_SPARE_CELLS))
        return self._pixels_near(changed)

    def _pixels_near(self, cells: Region | None) -> Region | None:
        """Those whose leaning is interpolated from these cells."""
        return cells and self.layout.pixels_under(cells.grown(1, 1, 1))
