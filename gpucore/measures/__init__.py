"""Measures of label images: sizes and means, scores against a truth, and links from frame to frame."""

from gpucore.measures._boundaries import BoundaryScores, score_boundaries
from gpucore.measures._label_images import checked_labels
from gpucore.measures._link import Links, link_objects
from gpucore.measures._objects import ObjectScores, score_objects
from gpucore.measures._regions import RegionStatistics, measure_objects, measure_regions

__all__ = [
    "BoundaryScores",
    "Links",
    "ObjectScores",
    "RegionStatistics",
    "checked_labels",
    "link_objects",
    "measure_objects",
    "measure_regions",
    "score_boundaries",
    "score_objects",
]
