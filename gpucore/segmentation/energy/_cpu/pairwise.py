"""The loops of pairwise.cu. A contrast is the squared distance between two colours."""

import numpy as np

from gpucore.runtime import Array
from gpucore.segmentation.energy._pairwise import CONTRAST_SHIFT
from gpucore.segmentation.energy._weights import LEAST_BORDER_SHARE
from gpucore.segmentation.features._cpu.loops import contrast
from gpucore.segmentation.features._cpu.rows import compiled, kernel, piece_at, pointer, wide


@compiled
def share_of(exponent: np.float32) -> np.float32:
    """It falls nearly as exp(-exponent), by operations that round alike everywhere."""
    # Below a half the result is lost in the least share, and squaring would reach slow subnormal numbers.
    power = max(np.float32(1) - exponent / np.float32(32), np.float32(0.5))
    for _ in range(5):
        power *= power
    return np.float32(LEAST_BORDER_SHARE) + power


@kernel
def sum_contrast(pixels: Array, length: int, stride: int) -> int:
    """Along the axis that has `length` cells, `stride` apart. `pixels` is (groups, cells, CHANNELS)."""
    total, (groups, count, _) = 0, pixels.shape
    for start in range(0, count, length * stride):
        for cell in range(start, start + (length - 1) * stride):
            total += contrast(pointer(pixels), groups, count, cell, cell + stride) >> CONTRAST_SHIFT
    return total


@kernel
def write_pairwise(
    pixels: Array,
    plane: Array,
    frames: Array,
    directions: Array,
    betas: Array,
    before: Array,
    old_atlas: tuple[int, ...],
    old_arcs: Array,
    pieces: Array,
    atlas: tuple[int, ...],
    arcs: Array,
    scratch: Array,
    out: Array,
) -> None:
    """Each piece has a frame (width, height, depth, first cell), and its own `directions`.

    `betas` has one for each piece, or else for each cell. expansion/_move.py explains a pixel's fallback,
    and why a capacity is halved where two differ.
    """
    labels, earlier, residuals, bias = pointer(plane), pointer(old_arcs), pointer(arcs), pointer(out)
    halves, (groups, count, _), ways = pointer(scratch), pixels.shape, directions.shape[1]
    by_cell = len(betas) != len(pieces)
    for row in range(len(pieces)):
        p, old = (
            piece_at(pointer(pieces), row, atlas, atlas),
            piece_at(pointer(before), row, old_atlas, old_atlas),
        )
        width, height, depth = frames[row, 0], frames[row, 1], frames[row, 2]
        for line in range((p.z1 - p.z0) * (p.y1 - p.y0)):
            z, y = p.z0 + line // (p.y1 - p.y0), p.y0 + line % (p.y1 - p.y0)
            cells, here = frames[row, 3] + (z * height + y) * width, p.origin + (z * p.rows + y) * p.columns
            was = old.origin + (z * old.rows + y) * old.columns
            for k in range(ways):
                dx, dy, dz = directions[row, k, 0], directions[row, k, 1], directions[row, k, 2]
                if not (0 <= y + dy < height and 0 <= z + dz < depth):
                    continue
                first, end = max(p.x0, -dx), min(p.x1, width - dx)
                low, high = max(p.x0, p.x0 - dx), min(p.x1, p.x1 - dx)  # the arcs that stay in the window
                if not (p.y0 <= y + dy < p.y1 and p.z0 <= z + dz < p.z1):
                    high = low
                elif k % 2:  # Those are written together with their opposites.
                    first, end = (high, end) if dx > 0 else (first, low)
                step, flat = (dz * height + dy) * width + dx, np.float32(directions[row, k, 3])
                for x in range(first, end):
                    squares = contrast(pointer(pixels), groups, count, cells + x, cells + x + step)
                    beta = pointer(betas)[cells + x if by_cell else row]
                    halves[x - first] = np.int32(flat * share_of(np.float32(squares) * beta))
                there, was_there = (
                    (dz * p.rows + dy) * p.columns + dx,
                    (dz * old.rows + dy) * old.columns + dx,
                )
                had_flow = old.y0 <= min(y, y + dy) and max(y, y + dy) < old.y1
                had_flow = had_flow and old.z0 <= min(z, z + dz) and max(z, z + dz) < old.z1
                for x in range(first, end):
                    half, own, other = wide(halves[x - first]), labels[cells + x], labels[cells + x + step]
                    is_same = own * (own != p.number) == other * (other != p.number)
                    if not low <= x < high:
                        bias[here + x] -= 2 * half * is_same
                        continue
                    capacity, saved, flow = half + half * is_same, half - half * is_same, 0
                    if had_flow and old.x0 <= min(x, x + dx) and max(x, x + dx) < old.x1:
                        flow = (
                            earlier[(was + x + was_there) * ways + k + 1] - earlier[(was + x) * ways + k] >> 1
                        )
                        flow = max(-capacity, min(flow, capacity))
                    residuals[(here + x) * ways + k] = capacity - flow
                    residuals[(here + x + there) * ways + k + 1] = capacity + flow
                    bias[here + x] += saved - flow
                    bias[here + x + there] += saved + flow
