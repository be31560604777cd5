"""A maximum matching between two sets of pixels that lie near each other, without listing the pairs.

It is the push-relabel of `gpucore.matching`, with each set in a k-d tree in the place of adjacency lists
(compare Efrat, Itai and Katz, "Geometry helps in bottleneck matching", Algorithmica 31, 2001). A right
pixel's height is a lower bound on how many left pixels must move before it is free. A round costs each pixel
about one search of a tree, however many pixels are within its reach.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from gpucore.runtime import Monitor

Indices = NDArray[np.int32]

_FREE = -1
_UNREACHED = 2**31 - 2  # one more still fits in 32 bits
_LEAF_SIZE = 32  # Smaller leaves make deeper trees, and larger ones make longer scans.
_MOST_DEPTH = 96  # Each level halves one of three sides of under 2^31.
_GROUP = 64  # Active pixels that push together. Fewer compete less evenly, and more spill out of the cache.
_PUSHES_PER_PIXEL = 0.5  # between two global relabels, for each pixel that the last one reached


class _Tree(NamedTuple):
    """Node 0 is the root. A node holds the points from `first` to `end`, which lie from `low` to `high`."""

    points: Indices  # (count, 3)
    leaf_of: Indices
    low: Indices
    high: Indices
    first: Indices
    end: Indices
    child: Indices  # The other child follows it. A leaf has 0.
    parent: Indices


class _Searches(NamedTuple):
    """From each of `sources`, for the points of `tree` whose squared distance is at most `reach`."""

    sources: Indices
    entries: Indices  # For each source, a low node that holds all those points.
    tree: _Tree
    reach: int


class _Matching(NamedTuple):
    partners: Indices  # of the left pixels
    owners: Indices  # of the right ones
    heights: Indices


def count_pairs(
    left: NDArray[np.bool_], right: NDArray[np.bool_], squared_reach: int, monitor: Monitor
) -> int:
    """The most pairs of a pixel of each mask, none used twice, whose squared distance is within reach."""
    if not (left.any() and right.any()):
        return 0
    lefts, rights = (_build_tree(_points_of(mask)) for mask in (left, right))
    forward, backward = (
        _Searches(own.points, _find_entries(own, other, squared_reach), other, squared_reach)
        for own, other in ((lefts, rights), (rights, lefts))
    )
    partners, owners = (np.full(len(tree.points), _FREE, np.int32) for tree in (lefts, rights))
    matching = _Matching(partners, owners, np.zeros_like(owners))
    # A greedy start: one pass, in which only free pixels are low enough to be taken.
    _push(forward, matching, np.arange(len(partners), dtype=np.int32), 1, 1)
    while True:
        size = int(np.count_nonzero(owners != _FREE))
        monitor.report("Matching boundaries", size)
        active, reached = _global_relabel(backward, matching)
        if len(active) == 0:
            return size
        active.sort()  # Near pixels then follow each other.
        pushes = int(_PUSHES_PER_PIXEL * reached) + 1
        _push(forward, matching, active, pushes, len(owners))


def _points_of(mask: NDArray[np.bool_]) -> Indices:
    return np.stack(np.unravel_index(np.flatnonzero(mask), (1, *mask.shape)[-3:]), axis=1, dtype=np.int32)


@njit(cache=True, nogil=True)
def _build_tree(points: Indices) -> _Tree:
    """Halves each node's longest side. It reorders `points`, which must be distinct."""
    most = 2 * len(points)  # Rows that are never written take no memory.
    low, high = np.empty((most, 3), np.int32), np.empty((most, 3), np.int32)
    first, end, child, parent = np.empty((4, most), np.int32)
    leaf_of = np.empty(len(points), np.int32)
    first[0], end[0], parent[0] = 0, len(points), -1
    node, count = 0, 1
    while node < count:
        start, stop = first[node], end[node]
        for axis in range(3):
            low[node, axis], high[node, axis] = points[start:stop, axis].min(), points[start:stop, axis].max()
        if stop - start <= _LEAF_SIZE:
            child[node], leaf_of[start:stop] = 0, node
        else:
            longest = (high[node] - low[node]).argmax()
            split = start + _partition(
                points[start:stop], longest, (low[node, longest] + high[node, longest]) // 2
            )
            first[count], end[count], first[count + 1], end[count + 1] = start, split, split, stop
            child[node], parent[count : count + 2] = count, node
            count += 2
        node += 1
    return _Tree(
        points, leaf_of, low[:count], high[:count], first[:count], end[:count], child[:count], parent[:count]
    )


@njit(cache=True, nogil=True)
def _partition(points: Indices, axis: int, middle: int) -> int:
    """Move the points up to `middle` to the front, and return how many they are."""
    count = 0
    for index in range(len(points)):
        if points[index, axis] <= middle:
            for each in range(3):
                points[index, each], points[count, each] = points[count, each], points[index, each]
            count += 1
    return count


@njit(cache=True, nogil=True)
def _find_entries(own: _Tree, other: _Tree, reach: int) -> Indices:
    """Searches that began at the root would each take longer in a larger image."""
    entries = np.zeros(len(own.first), np.int32)
    for node in range(len(entries)):
        entry = entries[max(own.parent[node], 0)]
        while other.child[entry]:
            below, to_first, to_second = other.child[entry], 0, 0
            for axis in range(3):
                low, high = own.low[node, axis], own.high[node, axis]
                to_first += max(other.low[below, axis] - high, low - other.high[below, axis], 0) ** 2
                to_second += max(other.low[below + 1, axis] - high, low - other.high[below + 1, axis], 0) ** 2
            if max(to_first, to_second) <= reach:
                break
            entry = below + 1 if to_second < to_first else below
        entries[node] = entry
    return entries[own.leaf_of]


@njit(cache=True, nogil=True, inline="always")
def _to_point(points: Indices, index: int, z: int, y: int, x: int) -> int:
    """The squared distance."""
    dz, dy, dx = points[index, 0] - z, points[index, 1] - y, points[index, 2] - x
    return int(dz * dz + dy * dy + dx * dx)


@njit(cache=True, nogil=True, inline="always")
def _to_node(low: Indices, high: Indices, node: int, z: int, y: int, x: int) -> int:
    """The squared distance to its bounds."""
    dz = max(low[node, 0] - z, z - high[node, 0], 0)
    dy = max(low[node, 1] - y, y - high[node, 1], 0)
    dx = max(low[node, 2] - x, x - high[node, 2], 0)
    return int(dz * dz + dy * dy + dx * dx)


@njit(cache=True, nogil=True)
def _global_relabel(backward: _Searches, matching: _Matching) -> tuple[Indices, int]:
    """Search alternating paths back from the free right pixels, and take each left pixel met out of its tree.

    Returns the free left pixels met, and how many right ones were reached.
    """
    sources, entries, (points, _, low, high, first, end, child, parent), reach = backward
    partners, owners, heights = matching
    unmet = np.arange(len(points), dtype=np.int32)  # A leaf keeps its own at the front of its range.
    unmet_count = np.where(child, 2, end - first)  # Above the leaves, it counts children that have any.
    queue, active, stack = np.empty_like(owners), np.empty_like(partners), np.empty(_MOST_DEPTH, np.int32)
    done = reached = active_count = 0
    for right in range(len(owners)):
        heights[right] = _UNREACHED
        if owners[right] == _FREE:
            heights[right], queue[reached] = 0, right
            reached += 1
    while done < reached:
        right = queue[done]
        done += 1
        z, y, x = sources[right, 0], sources[right, 1], sources[right, 2]
        stack[0], top = entries[right], 1
        while top:
            top -= 1
            node = stack[top]
            if unmet_count[node] == 0 or _to_node(low, high, node, z, y, x) > reach:
                continue
            if child[node]:
                stack[top], stack[top + 1] = child[node] + 1, child[node]
                top += 2
                continue
            kept = first[node]
            for slot in range(first[node], first[node] + unmet_count[node]):
                left = unmet[slot]
                if _to_point(points, left, z, y, x) > reach:
                    unmet[kept] = left
                    kept += 1
                elif partners[left] == _FREE:
                    active[active_count] = left
                    active_count += 1
                else:
                    heights[partners[left]], queue[reached] = heights[right] + 1, partners[left]
                    reached += 1
            unmet_count[node] = kept - first[node]
            while unmet_count[node] == 0 and node > 0:
                node = parent[node]
                unmet_count[node] -= 1
    return active[:active_count], reached


@njit(cache=True, nogil=True)
def _push(forward: _Searches, matching: _Matching, active: Indices, pushes: int, ceiling: int) -> None:
    """Each active left pixel takes its lowest neighbour under `ceiling`, whose owner becomes active.

    Groups of near pixels take turns, each with its share of `pushes`, so that their nodes stay in the cache.
    """
    sources, entries, (points, leaf_of, low, high, first, end, child, parent), reach = forward
    partners, owners, heights = matching
    least, stack = (
        np.empty(len(first), np.int32),
        np.empty(_MOST_DEPTH, np.int32),
    )  # The least height in a node.
    for node in range(len(first) - 1, -1, -1):
        below = least[child[node] : child[node] + 2] if child[node] else heights[first[node] : end[node]]
        least[node] = below.min()
    unbegun, active_count, budget = active, 0, 0.0
    share = pushes / len(active)
    while len(unbegun) > 0 or (active_count > 0 and budget > 0):
        if active_count == 0 or budget <= 0:
            active, unbegun = unbegun[:_GROUP], unbegun[_GROUP:]
            active_count, budget = len(active), share * len(active)
        budget -= active_count
        evicted = 0
        for left in active[:active_count]:
            z, y, x = sources[left, 0], sources[left, 1], sources[left, 2]
            best, lowest = _FREE, ceiling
            stack[0], top = entries[left], 1
            while top:
                top -= 1
                node = stack[top]
                if least[node] >= lowest or _to_node(low, high, node, z, y, x) > reach:
                    continue
                if child[node]:
                    lower = int(least[child[node] + 1] < least[child[node]])
                    stack[top], stack[top + 1] = child[node] + 1 - lower, child[node] + lower
                    top += 2
                    continue
                for right in range(first[node], end[node]):
                    if heights[right] < lowest and _to_point(points, right, z, y, x) <= reach:
                        best, lowest = right, heights[right]
                        if lowest == least[node]:
                            break
            if best == _FREE:
                continue
            if owners[best] != _FREE:
                partners[owners[best]], active[evicted] = _FREE, owners[best]
                evicted += 1
            partners[left], owners[best], heights[best] = best, left, lowest + 1
            node, height = leaf_of[best], _UNREACHED
            for right in range(first[node], end[node]):
                height = min(height, heights[right])
            while node >= 0 and height != least[node]:
                least[node], node = height, parent[node]
                if node >= 0:
                    height = min(least[child[node]], least[child[node] + 1])
        active_count = evicted
