"""Superpixels and supervoxels from one tree of merges, and the regions of any label image."""

from gpucore.superpixel._hierarchy import SuperpixelHierarchy, superpixels
from gpucore.superpixel._region_graph import region_graph

__all__ = ["SuperpixelHierarchy", "region_graph", "superpixels"]
