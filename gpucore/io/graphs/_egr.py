"""The ECL graph format of Burtscher's group: CSR arrays of 32-bit integers, with no magic number."""

from collections.abc import Callable
from typing import IO

import numpy as np
from numpy.typing import NDArray

from gpucore.io.graphs._graph_file import GraphFile
from gpucore.io.graphs._options import Options
from gpucore.runtime import InputError

_CHUNK_BYTES = 1 << 24


def read_egr(
    stream: IO[bytes], name: str, most_bytes: int, options: Options, on_block: Callable[[], None]
) -> GraphFile:
    """The file is: vertex count, arc count, offsets, targets and, optionally, weights."""

    def read_integers(count: int) -> NDArray[np.int32]:
        data = bytearray()  # It grows as bytes arrive: a gzipped file's true length is not known.
        while chunk := stream.read(min(4 * count - len(data), _CHUNK_BYTES)):
            data += chunk
            on_block()
        if len(data) % 4:
            raise InputError(f"{name} ends in the middle of a number. It is cut short, or not an .egr file.")
        return np.frombuffer(data, "<i4").astype(np.int32, copy=False)

    sizes = read_integers(2).tolist()
    if len(sizes) < 2:
        raise InputError(f"{name} is too short to be an .egr file.")
    vertex_count, arc_count = sizes
    too_small = InputError(
        f"{name}: the header claims {vertex_count:,} vertices and {arc_count:,} arcs, which does not fit "
        "the file's size. It is cut short, or not an .egr file."
    )
    if min(sizes) < 0 or 4 * (3 + vertex_count + arc_count) > most_bytes:
        raise too_small
    offsets, heads, weights = map(read_integers, (vertex_count + 1, arc_count, arc_count))
    if (
        len(offsets) <= vertex_count
        or len(heads) < arc_count
        or 0 < len(weights) < arc_count
        or stream.read(1)
    ):
        raise too_small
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
        name, "ECL", tails, heads, weights.astype(np.int64) if weighted else None, np.arange(vertex_count)
    )


def _refuse_any(name: str, values: NDArray[np.int32], wrong: NDArray[np.bool_], problem: str) -> None:
    if wrong.any():
        arc = int(wrong.argmax())
        raise InputError(f"{name}, arc {arc}: {values[arc]} {problem}.")
