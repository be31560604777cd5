"""Boykov and Kolmogorov's two search trees (TPAMI 26(9), 2004), in one call with no set-up.

An amount is a 124-bit integer in two parts, `high * 2**62 + low`. That holds doubles of very different sizes
exactly, so one pass gives the exact cut.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpucore.runtime._cpu import jit

Amount = tuple[int, int]

_LOW_BITS = 62
_LOW_MASK = 2**_LOW_BITS - 1
_FREE, _SOURCE, _SINK = 0, 1, -1  # a node's tree
_ROOT, _ORPHAN = -1, -2  # in the place of the arc to a parent
_FAR = 2**31 - 1
_WORK_AN_ARC, _LEAST_WORK = 200, 10**6  # Past this the paths are long, and push-relabel does better.


class _Arcs(NamedTuple):
    starts: NDArray[np.int32]
    heads: NDArray[np.int32]
    mates: NDArray[np.int32]
    residuals: NDArray[np.int64]  # (arcs, 2)


def two_tree_cut(terminals: NDArray[Any], *edges: NDArray[Any]) -> tuple[float, NDArray[np.bool_]] | None:
    """As `minimum_cut`. None if the capacities do not fit, or the work passes its limit."""
    tails, heads, *capacities = edges
    floats = (array.astype(np.float64, copy=False) for array in (terminals, *capacities))
    work = _WORK_AN_ARC * 2 * len(tails) + _LEAST_WORK
    is_solved, high, low, exponent, tree = _solve(tails, heads, *floats, work)
    if not is_solved:
        return None
    units = (high << _LOW_BITS) + low
    is_whole = capacities[0].dtype.kind == "i"
    return (units >> -exponent if is_whole else math.ldexp(units, exponent)), tree == _SINK


@jit()
def _solve(
    tails: NDArray[Any], heads: NDArray[Any], terminals: Any, forward: Any, backward: Any, work: int
) -> tuple[bool, int, int, int, NDArray[np.int8]]:
    """Whether it was solved; the flow's two parts, in units of 2**exponent; that exponent; the trees."""
    count = terminals.shape[1]
    tree = np.zeros(count, np.int8)
    total, least = 0.0, 1.0
    for values in (terminals[0], terminals[1], forward, backward):
        for value in values:
            total += abs(value)
            least = min(least, abs(value) or least)
    exponent = math.frexp(least)[1] - 53
    if exponent < -900 or not total < math.ldexp(1.0, exponent + 2 * _LOW_BITS - 2):
        return False, 0, 0, 0, tree
    scale, flow = math.ldexp(1.0, -exponent), (0, 0)
    supplies = np.empty((count, 2), np.int64)  # left on the arc to the terminal that is the node's root
    for node in range(count):
        source, sink = _amount(terminals[0, node] * scale), _amount(terminals[1, node] * scale)
        flow = _sum(flow, _least(source, sink))
        tree[node] = _SOURCE if _is_less(sink, source) else _SINK if _is_less(source, sink) else _FREE
        supplies[node] = _difference(source, sink) if tree[node] == _SOURCE else _difference(sink, source)
    arcs = _place_arcs(count, tails, heads, forward * scale, backward * scale)
    is_solved, sent = _grow_trees(arcs, supplies, tree, work)
    high, low = _sum(flow, sent)
    return is_solved, high, low, exponent, tree


@jit()
def _place_arcs(count: int, tails: Any, heads: Any, forward: Any, backward: Any) -> _Arcs:
    starts, size = np.zeros(count + 1, np.int32), 2 * len(tails)
    for edge in range(len(tails)):
        starts[tails[edge]] += 1
        starts[heads[edge]] += 1
    for node in range(count):
        starts[node + 1] += starts[node]
    arcs = _Arcs(starts, np.empty(size, np.int32), np.empty(size, np.int32), np.empty((size, 2), np.int64))
    for edge in range(len(tails)):  # Each row is filled from its end, which leaves `starts` at its start.
        tail, head = tails[edge], heads[edge]
        starts[tail] -= 1
        starts[head] -= 1
        out, back = starts[tail], starts[head]
        arcs.heads[out], arcs.heads[back], arcs.mates[out], arcs.mates[back] = head, tail, back, out
        arcs.residuals[out], arcs.residuals[back] = _amount(forward[edge]), _amount(backward[edge])
    return arcs


@jit()
def _grow_trees(arcs: _Arcs, supplies: Any, tree: Any, work: int) -> tuple[bool, Amount]:
    """Grow both trees, and fill each path between them. At the end the sink's is all that can reach it."""
    starts, heads, mates, residuals = arcs
    count = len(tree)
    parents = np.full(count, _ROOT, np.int32)  # the arc from a node to its parent
    depths, checked_at = np.ones(count, np.int32), np.zeros(count, np.int64)
    queue, is_queued, orphans = (
        np.empty(count + 1, np.int32),
        np.zeros(count, np.bool_),
        np.empty_like(parents),
    )
    ends = np.zeros(3, np.int64)  # the queue's first and last, and the number of orphans

    def activate(node: int) -> None:
        if not is_queued[node]:
            queue[ends[1]], is_queued[node] = node, True
            ends[1] = ends[1] + 1 if ends[1] < count else 0

    def detach(node: int) -> None:
        parents[node], orphans[ends[2]] = _ORPHAN, node
        ends[2] += 1

    def carrier(arc: int, side: int) -> Any:
        """Of an arc from a child to its parent and its mate, the one that flow takes."""
        return mates[arc] if side == _SOURCE else arc

    def push(arc: int, amount: Amount) -> None:
        residuals[arc] = _difference(_at(residuals, arc), amount)
        residuals[mates[arc]] = _sum(_at(residuals, mates[arc]), amount)

    def fill_path(bridge: int) -> tuple[Amount, int]:
        amount, length = _at(residuals, bridge), 0
        for node in (heads[bridge], heads[mates[bridge]]):
            while parents[node] != _ROOT:
                amount = _least(amount, _at(residuals, carrier(parents[node], tree[node])))
                node, length = heads[parents[node]], length + 1
            amount = _least(amount, _at(supplies, node))
        push(bridge, amount)
        for node in (heads[bridge], heads[mates[bridge]]):
            while parents[node] != _ROOT:
                arc, parent = carrier(parents[node], tree[node]), heads[parents[node]]
                push(arc, amount)
                if _is_zero(residuals, arc):
                    detach(node)
                node = parent
            supplies[node] = _difference(_at(supplies, node), amount)
            if _is_zero(supplies, node):
                detach(node)
        return amount, length

    def depth_of(start: int, now: int) -> Any:
        """`_FAR` under an orphan. The nodes on the way remember theirs, until the next path is filled."""
        node, depth = start, 0
        while checked_at[node] != now and parents[node] >= 0:
            node, depth = heads[parents[node]], depth + 1
        if parents[node] == _ORPHAN:
            return _FAR
        depth += depths[node] if checked_at[node] == now else 1
        for remaining in range(depth, 0, -1):
            if checked_at[start] == now:
                break
            depths[start], checked_at[start] = remaining, now
            start = heads[max(parents[start], 0)]
        return depth

    def adopt(node: int, now: int) -> None:
        """Give an orphan the parent nearest to the root, or else free it."""
        side, best, least = tree[node], _ORPHAN, _FAR
        for arc in range(starts[node], starts[node + 1]):
            if tree[heads[arc]] == side and not _is_zero(residuals, carrier(arc, side)):
                depth = depth_of(heads[arc], now)
                if depth < least:
                    best, least = arc, depth
        if best != _ORPHAN:
            parents[node], depths[node], checked_at[node] = best, least + 1, now
        else:
            tree[node] = _FREE
            for arc in range(starts[node], starts[node + 1]):
                if tree[heads[arc]] == side and not _is_zero(residuals, carrier(arc, side)):
                    activate(heads[arc])
                if tree[heads[arc]] == side and parents[heads[arc]] == mates[arc]:
                    detach(heads[arc])

    for node in range(count):
        if tree[node] != _FREE:
            activate(node)
    sent, now = (0, 0), 0
    while ends[0] != ends[1] and work > 0:
        node = queue[ends[0]]
        ends[0], is_queued[node] = ends[0] + 1 if ends[0] < count else 0, False
        arc, side = np.int64(starts[node]), tree[node]
        work -= starts[node + 1] - arc
        while side != _FREE and tree[node] == side and arc < starts[node + 1] and work > 0:
            head, onward = heads[arc], carrier(mates[arc], side)
            if tree[head] == side or _is_zero(residuals, onward):
                arc += 1
            elif tree[head] == _FREE:
                tree[head], parents[head] = side, mates[arc]
                activate(head)
            else:
                (amount, length), now = fill_path(onward), now + 1
                sent, work = _sum(sent, amount), work - length
                while ends[2]:
                    ends[2] -= 1
                    orphan = orphans[ends[2]]
                    adopt(orphan, now)
                    work -= starts[orphan + 1] - starts[orphan]
    return work > 0, sent


@jit()
def _amount(whole: float) -> Amount:
    size = abs(whole)
    high = np.floor(size * 2.0**-_LOW_BITS)
    amount = int(high), int(size - high * 2.0**_LOW_BITS)
    return amount if whole >= 0 else _difference((0, 0), amount)


@jit()
def _at(amounts: Any, index: int) -> Amount:
    return amounts[index, 0], amounts[index, 1]


@jit()
def _is_zero(amounts: Any, index: int) -> bool:
    return bool(amounts[index, 0] | amounts[index, 1] == 0)


@jit()
def _sum(first: Amount, second: Amount) -> Amount:
    low = first[1] + second[1]
    return first[0] + second[0] + (low >> _LOW_BITS), low & _LOW_MASK


@jit()
def _difference(first: Amount, second: Amount) -> Amount:
    low = first[1] - second[1]
    return first[0] - second[0] + (low >> _LOW_BITS), low & _LOW_MASK


@jit()
def _is_less(first: Amount, second: Amount) -> bool:
    return bool(_difference(first, second)[0] < 0)


@jit()
def _least(first: Amount, second: Amount) -> Amount:
    return first if _is_less(first, second) else second
