"""A maximum matching between two sets of pixels that lie near each other, without listing the pairs.

It is the push-relabel of `gpucore.matching`, with each set in a k-d tree in the place of adjacency lists
(compare Efrat, Itai and Katz, "Geometry helps in bottleneck matching", Algorithmica 31, 2001). A right
pixel's height is a lower bound on how many left pixels must move before it is free. A round costs each pixel
a scan of a few leaves, however many pixels are within its reach.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from gpucore.measures._cpu.prefetch import prefetch_row
from gpucore.measures._cpu.tree import (
    LANES,
    STACK,
    Coordinates,
    Indices,
    Tree,
    between,
    build_tree,
    find_entries,
    to_node,
    within,
)
from gpucore.runtime import Monitor
from gpucore.runtime._cpu import jit

Words = NDArray[np.int64]

_FREE, _ABSENT = -1, -2  # in the place of a partner. The second is for lanes with no pixel.
_UNREACHED = 2**31 - 2  # one more still fits in 32 bits
_GROUP = 64  # Active pixels that push together. Fewer compete less evenly, and more spill out of the cache.
_PUSHES_PER_PIXEL = 0.2  # between two global relabels, for each pixel that the last one reached
_LOOKAHEAD = 3  # leaves, which take about as long to search as memory takes to answer
_EXACT_IN_FLOAT32 = 2**24


class _Side(NamedTuple):
    tree: Tree
    entries: Indices  # into the other side's tree
    partners: Indices


def count_pairs(
    left: NDArray[np.bool_], right: NDArray[np.bool_], squared_reach: int, monitor: Monitor
) -> int:
    """The most pairs of a pixel of each mask, none used twice, whose squared distance is within reach."""
    if not (left.any() and right.any()):
        return 0
    # Whole numbers are exact up to there, and rounding never brings a greater distance below it.
    real = np.float32 if max(squared_reach, *left.shape) < _EXACT_IN_FLOAT32 else np.float64
    reach, trees = real(squared_reach), [build_tree(mask, real) for mask in (left, right)]
    lefts, rights = (
        _Side(own, find_entries(own, other, reach), _unmatched(own)) for own, other in (trees, trees[::-1])
    )
    # A greedy start: one pass, in which only free pixels are low enough to be taken.
    heights = np.where(rights.partners == _FREE, np.int32(0), np.int32(_UNREACHED))
    _push(lefts, rights, reach, heights, np.flatnonzero(lefts.partners == _FREE), 1, 1)
    while True:
        size = int(np.count_nonzero(rights.partners >= 0))
        monitor.report("Matching boundaries", size)
        active, reached = _global_relabel(lefts, rights, reach, heights)
        if len(active) == 0:
            return size
        active.sort()  # Near pixels then follow each other.
        _push(lefts, rights, reach, heights, active, int(_PUSHES_PER_PIXEL * reached) + 1, len(heights))


def _unmatched(tree: Tree) -> Indices:
    return np.where(np.arange(LANES) < tree.sizes[:, None], np.int32(_FREE), np.int32(_ABSENT)).ravel()


@jit()
def _lowest_within(
    lanes: Coordinates, heights: Indices, leaf: int, z: float, y: float, x: float, reach: float
) -> int:
    """The least of height * LANES + lane. Like `within`, it compiles to vector code."""
    lowest = _UNREACHED * LANES
    for lane in range(LANES):
        dz, dy, dx = lanes[leaf, 0, lane] - z, lanes[leaf, 1, lane] - y, lanes[leaf, 2, lane] - x
        key = heights[np.uint64(leaf * LANES + lane)] * LANES + lane
        lowest = min(lowest, key if dz * dz + dy * dy + dx * dx <= reach else _UNREACHED * LANES)
    return lowest


@jit()
def _least(heights: Indices, leaf: int) -> int:
    least = _UNREACHED
    for lane in range(LANES):
        least = min(least, heights[np.uint64(leaf * LANES + lane)])
    return least


@jit()
def _global_relabel(lefts: _Side, rights: _Side, reach: float, heights: Indices) -> tuple[Words, int]:
    """Search alternating paths back from the free right pixels, and take each left pixel met out of its tree.

    The pixels of one leaf and one height search together. Returns the free left pixels met, and how many
    right ones were reached.
    """
    (lanes, sizes, bounds, children, parent), _, partners = lefts
    (sources, _, own_bounds, _, _), entries, owners = rights
    # A leaf has a bit for each pixel that is left, and any other node counts its children that have some.
    unmet = np.full(len(parent), 2)
    unmet[: len(sizes)] = (1 << sizes) - 1
    # The right pixels of this height and of the next: the bits of each leaf, and the leaves that have any.
    bits, next_bits = np.zeros((2, len(sources)), np.int64)
    leaves, next_leaves = np.empty((2, len(sources) + 1), np.int32)
    active, stack = np.empty(len(partners), np.int64), np.empty(STACK, np.int32)
    partner_rows = partners.reshape(-1, LANES)
    height = count = reached = active_count = 0
    heights[:] = _UNREACHED
    for right in np.flatnonzero(owners == _FREE):
        heights[right], reached, count = 0, reached + 1, _enlist(bits, leaves, count, right)
    while count:
        next_count, height = 0, height + 1
        for index in range(count):
            # The search jumps about the image. In a large one it would mostly wait for memory.
            soon, later = (
                leaves[min(index + _LOOKAHEAD, count - 1)],
                leaves[min(index + 2 * _LOOKAHEAD, count - 1)],
            )
            prefetch_row(sources, later)
            prefetch_row(entries, later)
            for node in stack[: _open_entries(entries, soon, unmet, stack)]:
                prefetch_row(lanes, node)
                prefetch_row(partner_rows, node)
            leaf = leaves[index]
            top = _open_entries(entries, leaf, unmet, stack)
            while top:
                top -= 1
                node = stack[top]
                if node >= len(sizes):
                    for which in range(2):
                        stack[top] = child = children[node, which]
                        top += unmet[child] != 0 and between(own_bounds, leaf, bounds, child) <= reach
                    continue
                missed, untried = unmet[node], bits[leaf]
                while untried and missed:
                    lane = trailing_zeros(untried)
                    z, y, x = sources[leaf, 0, lane], sources[leaf, 1, lane], sources[leaf, 2, lane]
                    missed &= ~within(lanes, node, z, y, x, reach)
                    untried &= untried - 1
                met, unmet[node] = unmet[node] ^ missed, missed
                while met:
                    left = node * LANES + trailing_zeros(met)
                    right = partners[np.uint64(left)]
                    if right == _FREE:
                        active[active_count] = left
                        active_count += 1
                    else:
                        heights[np.uint64(right)], reached = height, reached + 1
                        next_count = _enlist(next_bits, next_leaves, next_count, right)
                    met &= met - 1
                while unmet[node] == 0 and parent[node] >= 0:
                    node = parent[node]
                    unmet[node] -= 1
            bits[leaf] = 0
        bits, next_bits, leaves, next_leaves, count = next_bits, bits, next_leaves, leaves, next_count
    return active[:active_count], reached


@jit()
def _open_entries(entries: Indices, leaf: int, unmet: Words, stack: Indices) -> int:
    """Stack those of a leaf's entries that have pixels left, and return how many they are."""
    top = 0
    for slot in range(1, 1 + entries[leaf, 0]):
        stack[top] = entries[leaf, slot]
        top += unmet[stack[top]] != 0
    return top


@jit()
def _enlist(bits: Words, leaves: Indices, count: int, pixel: int) -> int:
    """Set a pixel's bit, and list its leaf if that is the first. Returns the list's new length."""
    leaf = np.uint64(pixel // LANES)
    before = bits[leaf]
    bits[leaf], leaves[np.uint64(count)] = before | 1 << pixel % LANES, leaf
    return count + int(before == 0)


@jit()
def _push(
    lefts: _Side, rights: _Side, reach: float, heights: Indices, active: Words, pushes: int, ceiling: int
) -> None:
    """Each active left pixel takes its lowest neighbour under `ceiling`, whose owner becomes active.

    Groups of near pixels take turns, each with its share of `pushes`, so that their nodes stay in the cache.
    """
    (sources, _, _, _, _), entries, partners = lefts
    (lanes, sizes, bounds, children, parent), _, owners = rights
    least, stack = np.empty(len(parent), np.int32), np.empty(STACK, np.int32)  # The least height in a node.
    for node in range(len(sizes)):
        least[node] = _least(heights, node)
    for node in range(len(sizes), len(parent)):
        least[node] = min(least[children[node, 0]], least[children[node, 1]])
    unbegun, active_count, budget = active, 0, 0.0
    share = pushes / len(active)
    while len(unbegun) > 0 or (active_count > 0 and budget > 0):
        if active_count == 0 or budget <= 0:
            active, unbegun = unbegun[:_GROUP], unbegun[_GROUP:]
            active_count, budget = len(active), share * len(active)
        budget -= active_count
        evicted = 0
        for left in active[:active_count]:
            leaf, lane = left // LANES, left % LANES
            z, y, x = sources[leaf, 0, lane], sources[leaf, 1, lane], sources[leaf, 2, lane]
            top, lowest, right = 0, ceiling, _FREE
            for slot in range(1, 1 + entries[leaf, 0]):
                stack[top] = entries[leaf, slot]
                top += least[stack[top]] < lowest
            while top:
                top -= 1
                node = stack[top]
                if least[node] >= lowest:
                    continue
                if node < len(sizes):
                    key = _lowest_within(lanes, heights, node, z, y, x, reach)
                    if key // LANES < lowest:
                        lowest, right = key // LANES, node * LANES + key % LANES
                elif to_node(bounds, node, z, y, x) <= reach:
                    lower = int(least[children[node, 1]] < least[children[node, 0]])
                    stack[top], stack[top + 1] = children[node, 1 - lower], children[node, lower]
                    top += 2
            if right == _FREE:
                continue
            if owners[right] != _FREE:
                partners[owners[right]], active[evicted] = _FREE, owners[right]
                evicted += 1
            partners[left], owners[right], heights[right] = right, left, lowest + 1
            node = right // LANES
            height = _least(heights, node)
            while node >= 0 and height != least[node]:
                least[node], node = height, parent[node]
                if node >= 0:
                    height = min(least[children[node, 0]], least[children[node, 1]])
        active_count = evicted
