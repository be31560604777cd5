"""The ECL graph format of Burtscher's group: CSR arrays of 32-bit integers, with no magic number."""

import numpy as np
from numpy.typing import NDArray

from gpucore.io.graphs._graph_file import GraphFile, Options
from gpucore.runtime import InputError


def read_egr(data: bytes, name: str, options: Options) -> GraphFile:
    """The file is: vertex count, arc count, offsets, targets and, optionally, weights."""
    if len(data) % 4:
        raise InputError(f"{name} ends in the middle of a number. It is cut short, or not an .egr file.")
    integers = np.frombuffer(data, "<i4")
    if len(integers) < 2:
        raise InputError(f"{name} is too short to be an .egr file.")
    vertex_count, arc_count = integers[:2].tolist()
    if min(vertex_count, arc_count) < 0 or len(integers) - 3 - vertex_count not in (arc_count, 2 * arc_count):
        raise InputError(
            f"{name}: the header claims {vertex_count:,} vertices and {arc_count:,} arcs, which does not fit "
            "the file's size. It is cut short, or not an .egr file."
        )
    offsets, heads, weights = np.split(integers[2:], [vertex_count + 1, vertex_count + 1 + arc_count])
    degrees = np.subtract(offsets[1:], offsets[:-1], dtype=np.int64)
    if offsets[0] != 0 or offsets[-1] != arc_count or np.any(degrees < 0):
        raise InputError(
            f"{name} is damaged: its offsets do not rise from 0 to the arc count, {arc_count:,}."
        )
    _refuse_any(
        name, heads, (heads < 0) | (heads >= vertex_count), f"is not a vertex, 0 to {vertex_count - 1}"
    )
    weighted = len(weights) > 0 and bool(options.weights)
    if weighted and options.capacities:
        _refuse_any(name, weights, weights < 0, "is a negative capacity")
    tails = np.repeat(np.arange(vertex_count, dtype=np.int32), degrees)
    return GraphFile(
        name,
        "ECL",
        tails,
        heads.astype(np.int32),
        weights.astype(np.int64) if weighted else None,
        np.arange(vertex_count),
    )


def _refuse_any(name: str, values: NDArray[np.int32], wrong: NDArray[np.bool_], problem: str) -> None:
    if wrong.any():
        arc = int(wrong.argmax())
        raise InputError(f"{name}, arc {arc}: {values[arc]} {problem}.")
