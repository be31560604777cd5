"""Measures of label images: shapes and intensities, scores against a truth, and links between frames."""

from gpucore.measures._boundaries import BoundaryScores, score_boundaries
from gpucore.measures._intensities import RegionIntensities, measure_intensities
from gpucore.measures._label_images import checked_labels
from gpucore.measures._link import Links, link_objects
from gpucore.measures._masks import MaskScores, score_masks, score_pairs
from gpucore.measures._objects import ObjectScores, score_objects
from gpucore.measures._regions import RegionStatistics, measure_objects, measure_regions
from gpucore.measures._shapes import RegionShapes, measure_shapes

__all__ = [
    "BoundaryScores",
    "Links",
    "MaskScores",
    "ObjectScores",
    "RegionIntensities",
    "RegionShapes",
    "RegionStatistics",
    "checked_labels",
    "link_objects",
    "measure_intensities",
    "measure_objects",
    "measure_regions",
    "measure_shapes",
    "score_boundaries",
    "score_masks",
    "score_objects",
    "score_pairs",
]
