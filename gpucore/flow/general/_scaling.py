"""Solves the caller's capacities as integers: at once if they are whole, and otherwise by `_bit_scaling`."""

import math
import sys
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from gpucore.flow._bit_scaling import in_finer_units, take_digits, unit_exponent
from gpucore.flow.general._network import FLOW_LIMIT, Network
from gpucore.graphs import Edges
from gpucore.graphs._capacities import nearest_float, quantize, survey
from gpucore.runtime import Array, InputError

_FLOW_BITS = 60  # of the bound on a round's flow
_CAP = 2 ** (_FLOW_BITS + 1)
# A round with less flow than this is solved again in finer units. Its edge flows may hold cycles far larger
# than its value, which would swamp the float sums.
_LEAST_FLOW = 2**32


class Solved(NamedTuple):
    """An integer network's answer. `flows` works out the flow on each edge."""

    value: int
    source_side: Array
    flows: Callable[[], Array]


class Scaled(NamedTuple):
    """The answer in the caller's units. `flows` holds nothing that the caller may change."""

    value: int | float
    source_side: Array
    flows: Callable[[], Array]
    scale: float = 1.0
    error_bound: float = 0.0


def solve_scaled(xp: Any, edges: Edges, source: int, sink: int, solve: Callable[[Network], Solved]) -> Scaled:
    weights = xp.ones(len(edges), np.int32) if edges.weights is None else edges.weights
    found, is_float = survey(weights, "graph.weights"), weights.dtype.kind == "f"
    if is_float and not (found.whole and found.largest * len(edges) < FLOW_LIMIT):
        return _solve_by_digits(xp, edges, source, sink, solve, found.largest)
    if found.largest < 2**31 and not found.has_infinite:
        capacities = weights.astype(np.int32, copy=False)
    else:
        capacities = quantize(xp, weights, 1, FLOW_LIMIT, np.int64)
    value, side, flows = solve(
        Network.of(edges.tails, edges.heads, capacities, edges.vertex_count, source, sink)
    )
    _refuse_if(value >= FLOW_LIMIT)
    dtype = np.float64 if is_float else np.int64
    return Scaled(float(value) if is_float else value, side, lambda: flows().astype(dtype))


@np.errstate(over="ignore")  # An edge of inf may carry more than the largest float.
def _solve_by_digits(
    xp: Any, edges: Edges, source: int, sink: int, solve: Callable[[Network], Solved], largest: float
) -> Scaled:
    count, tails, heads = len(edges), edges.tails, edges.heads
    weights = xp.array(edges.weights, np.float64)
    remainders, total, flows = weights.copy(), Fraction(0), xp.zeros(count)
    exponent = unit_exponent(largest, count, _FLOW_BITS)
    residuals = take_digits(xp, remainders, exponent, _CAP)  # of each edge, and later of its reverse too
    while True:
        value, side, last_flows = solve(Network.of(tails, heads, residuals, edges.vertex_count, source, sink))
        _refuse_if(value >= _CAP)
        if not bool(remainders.any()):
            break
        # The digits not yet taken from the cut's edges bound the flow still to come.
        uncounted = remainders[side[edges.tails] & ~side[edges.heads]]
        finer = exponent - _FLOW_BITS  # If there are none, it only matters which other edges have any.
        if most := float(uncounted.max()) if len(uncounted) else 0:
            finer = unit_exponent(most, len(uncounted), _FLOW_BITS)
        if 0 < value < _LEAST_FLOW:
            finer = max(finer, exponent + value.bit_length() - _FLOW_BITS) + 1
        elif value:
            moved = _net(last_flows(), count)
            total, flows = total + value * Fraction(2) ** exponent, flows + _in_units(xp, moved, exponent)
            if len(residuals) == count:
                tails, heads = xp.concatenate([tails, heads]), xp.concatenate([heads, tails])
                residuals = xp.concatenate([residuals, xp.zeros_like(residuals)])
            residuals += xp.concatenate([-moved, moved])
        residuals, exponent = in_finer_units(xp, residuals, exponent - finer, _CAP), finer
        digits = take_digits(xp, remainders, exponent, _CAP)
        if not most:
            digits += remainders > 0
            remainders.fill(0)
        residuals[:count] = xp.minimum(residuals[:count] + digits, _CAP)
    total += value * Fraction(2) ** exponent

    @np.errstate(over="ignore")
    def all_flows() -> Array:
        return xp.clip(flows + _in_units(xp, _net(last_flows(), count), exponent), 0, weights)

    scale = math.ldexp(1.0, min(-exponent, sys.float_info.max_exp - 1))
    nearest = nearest_float(total)
    bound = math.inf if nearest == math.inf else float(abs(total - Fraction(nearest)))
    return Scaled(nearest, side, all_flows, scale, bound)


def _net(flows: Array, count: int) -> Array:
    """The flow on each of `count` edges, less that on its reverse edge if the network has those."""
    return flows if len(flows) == count else flows[:count] - flows[count:]


def _in_units(xp: Any, amounts: Array, exponent: int) -> Array:
    return xp.ldexp(amounts.astype(np.float64), np.int32(exponent))


def _refuse_if(is_unbounded: bool) -> None:
    if is_unbounded:
        raise InputError(
            "The flow is infinite, or too large to count (for integers, 2**62 or more): a path of infinite "
            "or huge capacities joins the source to the sink. Lower one of them."
        )
