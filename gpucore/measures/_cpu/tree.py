"""A k-d tree of pixels, whose leaves are scanned as one vector each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpucore.runtime import InputError
from gpucore.runtime._cpu import jit

Indices = NDArray[np.int32]
Coordinates = NDArray[np.floating]

LANES = 32  # of a leaf. Pixel k lies in lane k % LANES of leaf k // LANES.
_BITS = (1 << np.arange(LANES)).astype(np.uint32)
_MOST_LEAVES = 2**31 // LANES - 1  # for the pixels' numbers to fit in 32 bits
_ENTRIES = 15  # With fewer, searches start higher in the tree. With more, they look at more empty nodes.
STACK = _ENTRIES + 96  # Each level halves one of three sides of under 2^31.


class Tree(NamedTuple):
    """The leaves are numbered first, then each node after its children. So the root is the last."""

    lanes: Coordinates  # (leaves, 3, LANES), and infinite where there is no pixel
    sizes: Indices  # of the leaves
    bounds: Indices  # (nodes, 2, 3): the least and the greatest coordinates
    children: Indices  # (nodes, 2)
    parent: Indices


def build_tree(mask: NDArray[np.bool_], real: type[np.floating]) -> Tree:
    points = np.stack(np.unravel_index(np.flatnonzero(mask), (1, *mask.shape)[-3:]), axis=1, dtype=np.int32)
    spans, bounds, children = _split(points)
    is_leaf = children[:, 0] == 0
    spans = spans[is_leaf]
    if len(spans) > _MOST_LEAVES:
        raise InputError(f"A boundary of {len(points):,} pixels is too long. Score the image in parts.")
    order = np.concatenate([np.flatnonzero(is_leaf), np.flatnonzero(~is_leaf)[::-1]])
    numbers, parent = np.full((2, len(order)), -1, np.int32)
    numbers[order] = np.arange(len(order))
    children = numbers[children[order]]
    parent[children[len(spans) :].T] = np.arange(len(spans), len(order))
    lanes = np.full((len(spans), 3, LANES), np.inf, real)
    _fill(lanes, points, spans)
    return Tree(lanes, spans[:, 1] - spans[:, 0], bounds[order], children, parent)


@jit()
def _fill(lanes: Coordinates, points: Indices, spans: Indices) -> None:
    for leaf in range(len(spans)):
        for lane in range(spans[leaf, 1] - spans[leaf, 0]):
            for axis in range(3):
                lanes[leaf, axis, lane] = points[spans[leaf, 0] + lane, axis]


@jit()
def _split(points: Indices) -> tuple[Indices, Indices, Indices]:
    """Halves each node's longest side. It reorders `points`, which must be distinct.

    Returns each node's span of them, its bounds, and its children or zeros. Parents come first.
    """
    most = 2 * len(points)  # Rows that are never written take no memory.
    spans, children = np.empty((2, most, 2), np.int32)
    bounds, stack = np.empty((most, 2, 3), np.int32), np.zeros(STACK, np.int32)
    spans[0], top, count = (0, len(points)), 1, 1
    while top:  # Depth first, so that near leaves are near in memory.
        top -= 1
        node = stack[top]
        (start, stop), (low, high) = spans[node], bounds[node]
        for axis in range(3):
            low[axis], high[axis] = points[start:stop, axis].min(), points[start:stop, axis].max()
        children[node] = 0
        if stop - start > LANES:
            longest = (high - low).argmax()
            split = start + _partition(points[start:stop], longest, (low[longest] + high[longest]) // 2)
            spans[count, 0], spans[count, 1] = start, split
            spans[count + 1, 0], spans[count + 1, 1] = split, stop
            children[node], stack[top], stack[top + 1] = (count, count + 1), count + 1, count
            top, count = top + 2, count + 2
    return spans[:count], bounds[:count], children[:count]


@jit()
def _partition(points: Indices, axis: int, middle: int) -> int:
    """Move the points up to `middle` to the front, and return how many they are."""
    count = 0
    for index in range(len(points)):
        if points[index, axis] <= middle:
            for each in range(3):
                points[index, each], points[count, each] = points[count, each], points[index, each]
            count += 1
    return count


@jit()
def find_entries(own: Tree, other: Tree, reach: float) -> Indices:
    """For each of its own leaves: a count, and that many of the other's nodes, which hold all within reach.

    Searches that began at the root would each take longer in a larger image.
    """
    entries = np.empty((len(own.sizes), 1 + _ENTRIES), np.int32)
    for leaf in range(len(entries)):
        nodes, count, has_split = entries[leaf, 1:], 1, True
        nodes[0] = len(other.parent) - 1
        while has_split:
            has_split = False
            for slot in range(count - 1, -1, -1):
                node = nodes[slot]
                if node < len(other.sizes) or count == _ENTRIES:
                    continue
                count, has_split = count - 1, True
                nodes[slot] = nodes[count]
                for which in range(2):
                    nodes[count] = other.children[node, which]
                    count += between(own.bounds, leaf, other.bounds, nodes[count]) <= reach
        entries[leaf, 0] = count
    return entries


@jit()
def between(bounds: Indices, node: int, other_bounds: Indices, other: int) -> int:
    """The squared distance between two trees' nodes."""
    total = 0
    for axis in range(3):
        before = other_bounds[other, 0, axis] - bounds[node, 1, axis]
        total += max(before, bounds[node, 0, axis] - other_bounds[other, 1, axis], 0) ** 2
    return total


@jit()
def to_node(bounds: Indices, node: int, z: float, y: float, x: float) -> float:
    """The squared distance."""
    dz = max(bounds[node, 0, 0] - z, z - bounds[node, 1, 0], 0)
    dy = max(bounds[node, 0, 1] - y, y - bounds[node, 1, 1], 0)
    dx = max(bounds[node, 0, 2] - x, x - bounds[node, 1, 2], 0)
    return float(dz * dz + dy * dy + dx * dx)


@jit()
def within(lanes: Coordinates, leaf: int, z: float, y: float, x: float, reach: float) -> int:
    """A bit for each lane within reach. With a fixed length and no branch, it compiles to vector code."""
    bits = np.uint32(0)
    for lane in range(LANES):
        dz, dy, dx = lanes[leaf, 0, lane] - z, lanes[leaf, 1, lane] - y, lanes[leaf, 2, lane] - x
        bits = np.uint32(bits | (_BITS[lane] if dz * dz + dy * dy + dx * dx <= reach else np.uint32(0)))
    return int(np.int64(bits))
