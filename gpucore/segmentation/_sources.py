"""Which source gives an object its coarse answer. A new one gets a folder beside grabcut, and a case here."""

from collections.abc import Callable

from gpucore.runtime import Monitor
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.grabcut._from_colors import from_colors
from gpucore.segmentation.grabcut._from_prior import from_prior

Source = Callable[[Scene, int, SegmentSettings, Monitor], CoarseAnswer]
"""Finds the object with that number. Nothing after it knows which source it was."""


def choose_source(scene: Scene, number: int) -> Source:
    return from_prior if scene.prompts.follows_prior(number) else from_colors
