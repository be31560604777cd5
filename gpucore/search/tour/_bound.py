"""Held and Karp's lower bound (1970, 1971), and the arcs that it rules out.

A tour is a 1-arborescence, which enters each city once, that also leaves each city once. So the cheapest
1-arborescence is a lower bound, and stays one when leaving city i costs penalty[i] more and entering it
as much less. For symmetric costs it is a 1-tree.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gpucore.search._monitor import SearchMonitor
from gpucore.search.tour._assignment import cycles_of
from gpucore.search.tour._costs import Costs
from gpucore.search.tour._cpu.arborescence import cheapest_arborescence

_MOST_STEPS = 6000
# Steps without a better bound before the step length is cut. Ties need many; large problems can afford few.
_PATIENCE, _LEAST_PATIENCE, _PATIENT_CITIES = 100, 10, 150
_STEP_CUT = 0.7
_SHORTEST_STEP = 1e-4
_MOMENTUM = 0.9  # damps the zigzag between two arborescences


@dataclass(frozen=True)
class Bound:
    """The bound that these `penalties` give. `tour` is one of just that cost, if the ascent met one."""

    value: int
    penalties: NDArray[np.int64]
    tour: NDArray[np.int64] | None = None


def held_karp(
    costs: Costs, start: NDArray[np.int64], tour_cost: int, monitor: SearchMonitor, share_of_time: float
) -> Bound:
    """Subgradient ascent from the penalties `start`, with Polyak's step towards the cost of a known tour."""
    entering = costs.matrix if costs.symmetric else np.ascontiguousarray(costs.matrix.T)
    largest_penalty = (1 << 58) // len(costs)
    penalties, direction = start.astype(np.float64), np.zeros(len(costs))
    patience = min(_PATIENCE, max(_LEAST_PATIENCE, _PATIENCE * _PATIENT_CITIES // len(costs)))
    best, step, stalled = None, 1.0, 0
    for done in range(_MOST_STEPS):
        penalties.clip(-largest_penalty, largest_penalty, out=penalties)
        whole = penalties.astype(np.int64)
        predecessors, _, duals = cheapest_arborescence(entering, whole)
        value = int(duals.sum())
        excess = np.bincount(predecessors, minlength=len(costs)) - 1
        if not excess.any():
            return Bound(value, whole, cycles_of(predecessors)[0][::-1])
        if best is None or value > best.value:
            best, stalled = Bound(value, whole), 0
        elif (stalled := stalled + 1) == patience:
            step, stalled = step * _STEP_CUT, 0
        is_proof = best.value > tour_cost - costs.least_gain(tour_cost)
        if is_proof or step < _SHORTEST_STEP or monitor.must_stop(share_of_time):
            break
        if done % patience == 0:
            monitor.report("Bounding the length", done)
        direction = _MOMENTUM * direction + (1 - _MOMENTUM) * excess
        penalties += step * (tour_cost - value) / np.square(excess).sum() * direction
    assert best is not None
    return best


def penalised(costs: Costs, bound: Bound) -> NDArray[np.int64]:
    """Arc costs under which every tour costs what it did."""
    return costs.matrix + bound.penalties[:, None] - bound.penalties


def usable_arcs(costs: Costs, bound: Bound, most: int) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
    """Which arcs may be in a tour that costs `most` or less; and what each arc adds to the bound."""
    _, parents, duals = cheapest_arborescence(np.ascontiguousarray(costs.matrix.T), bound.penalties)
    members = np.eye(len(parents), len(costs), dtype=np.int64)
    for group, parent in enumerate(parents):
        if parent >= 0:
            members[parent] += members[group]
    # An arc's reduced cost lacks the dual value of each contracted group that it enters.
    reduced = penalised(costs, bound) - (1 - members).T @ (duals[:, None] * members)
    return (duals.sum() + reduced <= most) & ~np.eye(len(costs), dtype=bool), reduced
