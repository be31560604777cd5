"""The tree of merges, as both backends store it."""

from typing import NamedTuple

from gpucore.runtime import Array

NEVER = 0x7F800000  # the height of the one pixel that joins no other: the bits of an infinite cost


class Tree(NamedTuple):
    """For each pixel, one merge: the region that it stands for joins that of `partners[pixel]`.

    A key is the merge's height, as the bits of a float32, above the pixel's number. A merge is strictly
    higher than those that made its two regions, so the merges below any key leave connected regions.
    """

    partners: Array  # int32
    keys: Array  # uint64


def most_borders(shape: tuple[int, ...], cells: int) -> int:
    """How many pairs of `cells` connected regions can touch."""
    if 1 in shape[:3]:
        return 3 * cells  # The regions of a plane form a planar graph.
    return 2 * shape[0] * shape[1] * shape[2] + cells  # three sides a voxel, less a tree inside each cell
