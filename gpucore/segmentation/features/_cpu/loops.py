"""The loops of kernels/segmentation/features. `table` is the `rows` of `CoarseGrids`."""

import math
from typing import Any

import numpy as np

from gpucore.pixels import CHANNELS, FULL_SCALE
from gpucore.runtime import Array
from gpucore.segmentation.features._coarse_image import FAR, STEP_UNITS, SWEEPS, WALL, Mark
from gpucore.segmentation.features._contrast_gain import MOST_SPAN, TAIL_PERCENT
from gpucore.segmentation.features._cpu.rows import compiled, grid_at, include, kernel, pointer, shared, wide

_OWN, _OTHER, _OUTSIDE, _RIM = Mark.OWN, Mark.OTHER, Mark.OUTSIDE, Mark.RIM
_LIKELY, _UNLIKELY = Mark.LIKELY, Mark.UNLIKELY
_HAS_STROKE = 2**30  # in place of a component's size


@kernel
def find_bounds(plane: Array, area: tuple[int, ...], values: Array, bounds: Array) -> None:
    """`values` rise, and have all that the plane holds."""
    pixels, last, row = pointer(plane), 0, 0
    for z in range(area[2], area[5]):
        for y in range(area[1], area[4]):
            line, x = (z * plane.shape[1] + y) * plane.shape[2], area[0]
            while x < area[3]:
                value, first = pixels[line + x], x
                while x < area[3] and pixels[line + x] == value:
                    x += 1
                if value == 0:
                    continue
                if value != last:
                    last, row, end = value, 0, len(values) - 1
                    while row < end:
                        middle = (row + end) >> 1
                        row, end = (middle + 1, end) if values[middle] < value else (row, middle)
                include(pointer(bounds), row, first, x, y, z)


@kernel
def reduce_image(
    table: Array,
    features: Array,
    insides: Array,
    with_texture: bool,
    means: Array,
    middles: Array,
    marks: Array,
) -> None:
    groups, depth, height, width, _ = features.shape
    pixels, mean, middle, total = pointer(features), pointer(means), pointer(middles), len(marks)
    for row in range(len(table)):
        g, box, at = grid_at(pointer(table), row), pointer(insides), 6 * row
        for line in range(g.slices * g.rows):
            z, y = line // g.rows, line % g.rows
            z0, y0 = g.z0 + z * g.fz, g.y0 + y * g.fy
            z1, y1 = min(z0 + g.fz, g.z1), min(y0 + g.fy, g.y1)
            is_inside = box[at + 1] <= y < box[at + 4] and box[at + 2] <= z < box[at + 5]
            for x in range(g.columns):
                cell, x0 = g.start + line * g.columns + x, g.x0 + x * g.fx
                x1, squares = min(x0 + g.fx, g.x1), 0
                count = (x1 - x0) * (y1 - y0) * (z1 - z0)
                is_rim = x == 0 or y == 0 or x == g.columns - 1 or y == g.rows - 1
                is_outside = not (is_inside and box[at] <= x < box[at + 3])
                pointer(marks)[cell] = is_rim * _RIM | is_outside * _OUTSIDE
                for group in range(groups):
                    own, first = (group * total + cell) * CHANNELS, group * depth
                    centre = ((first + (z0 + z1 >> 1)) * height + (y0 + y1 >> 1)) * width + (x0 + x1 >> 1)
                    for i in range(CHANNELS):
                        mean[own + i] = middle[own + i] = pixels[centre * CHANNELS + i]
                    if count > 1:
                        block = x0, y0, first + z0, x1, y1, first + z1
                        squares += _average(pixels, height, width, block, count, mean, own)
                if with_texture and count > 1:
                    texture = min(wide(math.sqrt(squares // count)), FULL_SCALE)
                    mean[((groups - 1) * total + cell + 1) * CHANNELS - 1] = texture


@compiled
def _average(
    pixels: Any, height: int, width: int, block: tuple[int, ...], count: int, mean: Any, at: int
) -> int:
    """Write a block's mean, and return the sum of its squared distances from that."""
    s0 = s1 = s2 = s3 = squares = 0
    for z in range(block[2], block[5]):
        for y in range(block[1], block[4]):
            line = (z * height + y) * width
            for pixel in range(line + block[0], line + block[3]):
                p = pixel * CHANNELS
                c0, c1, c2, c3 = (
                    wide(pixels[p]),
                    wide(pixels[p + 1]),
                    wide(pixels[p + 2]),
                    wide(pixels[p + 3]),
                )
                s0, s1, s2, s3 = s0 + c0, s1 + c1, s2 + c2, s3 + c3
                squares += c0 * c0 + c1 * c1 + c2 * c2 + c3 * c3
    for i, whole in enumerate((s0, s1, s2, s3)):
        mean[at + i] = level = whole // count
        squares -= level * (2 * whole - count * level)
    return squares


@compiled
def contrast(pixels: Any, groups: int, count: int, first: int, second: int) -> int:
    """The squared distance between two colours. Each group has `count` pixels."""
    squares = 0
    for group in range(groups):
        here, there = (group * count + first) * CHANNELS, (group * count + second) * CHANNELS
        for i in range(CHANNELS):
            difference = wide(pixels[here + i]) - wide(pixels[there + i])
            squares += difference * difference
    return squares


@kernel
def measure_steps(table: Array, means: Array, steps: Array, totals: Array) -> None:
    groups, count, _ = means.shape
    for row in range(len(table)):
        g, total, stride = grid_at(pointer(table), row), 0, 1
        for axis, size in enumerate((g.columns, g.rows, g.slices)):
            for first in range(g.start, g.start + g.count, size * stride):
                for cell in range(first, first + (size - 1) * stride):
                    step = wide(math.sqrt(contrast(pointer(means), groups, count, cell, cell + stride)))
                    pointer(steps)[axis * count + cell] = step
                    total += step
            stride *= size
        totals[row] = max(total, 1)


@kernel
def mark_numbers(
    table: Array, plane: Array, area: tuple[int, ...], bits: tuple[int, ...], marks: Array
) -> None:
    pixels, cells, (_, height, width) = pointer(plane), pointer(marks), plane.shape
    own, other, none, own_middle, other_middle = bits
    for row in range(len(table)):
        g = grid_at(pointer(table), row)
        first, end = max(area[0] - g.x0, 0) // g.fx, min(-((g.x0 - area[3]) // g.fx), g.columns)
        for line in range(g.slices * g.rows):
            z0, y0 = g.z0 + line // g.rows * g.fz, g.y0 + line % g.rows * g.fy
            z1, y1 = min(z0 + g.fz, g.z1), min(y0 + g.fy, g.y1)
            if z1 <= area[2] or z0 >= area[5] or y1 <= area[1] or y0 >= area[4]:
                continue
            at, middle = g.start + line * g.columns, ((z0 + z1 >> 1) * height + (y0 + y1 >> 1)) * width
            for x in range(first, end):
                x0 = g.x0 + x * g.fx
                is_own = pixels[middle + (x0 + min(x0 + g.fx, g.x1) >> 1)] == g.number
                cells[at + x] &= ~(own | other | none | own_middle | other_middle)
                cells[at + x] |= own_middle if is_own else other_middle
            for part in range((z1 - z0) * (y1 - y0)):
                start = ((z0 + part // (y1 - y0)) * height + y0 + part % (y1 - y0)) * width + g.x0
                for offset in range(g.fx):
                    for x in range(first, min(end, -((g.x0 + offset - g.x1) // g.fx))):
                        value = pixels[start + x * g.fx + offset]
                        cells[at + x] |= own if value == g.number else other if value else none


@kernel
def measure_distances(
    table: Array,
    geodesics: Array,
    least_scales: Array,
    marks: Array,
    steps: Array,
    totals: Array,
    scratch: Array,
    out: Array,
) -> None:
    """One plane. A geodesic that ignores colours reads no `steps`."""
    distances, costs = pointer(out), pointer(scratch)
    for row in range(len(table)):
        g, geodesic, at = grid_at(pointer(table), row), pointer(geodesics), 8 * row
        seeds, rim_start, weight, least = geodesic[at], geodesic[at + 4], geodesic[at + 5], geodesic[at + 6]
        for cell in range(g.start, g.start + g.count):
            mark = pointer(marks)[cell]
            distances[cell] = 0 if mark & seeds else rim_start if mark & _RIM else FAR
        edges = 3 * g.count - g.count // g.columns - g.count // g.rows - g.count // g.slices
        scale = max(np.float32(STEP_UNITS * edges) / np.float32(totals[row]), least_scales[row])
        sizes, scale = (g.columns, g.rows, g.slices), scale * np.float32(weight)
        for axis in range(3):
            length = geodesic[at + 1 + axis]
            for cell in range(g.count if sizes[axis] > 1 else 0):
                step = pointer(steps)[axis * len(marks) + g.start + cell] if weight else 0
                cost = max(np.int32(np.float32(step) * scale) + length, least)
                costs[axis * g.count + cell] = FAR if step == WALL else cost
        for _ in range(SWEEPS if weight else 1):  # Without colours, no shortest path needs to turn back.
            stride = 1
            for axis in range(3):
                for first in range(0, g.count if sizes[axis] > 1 else 0, sizes[axis] * stride):
                    _relax(distances, g.start + first, costs, axis * g.count + first, sizes[axis], stride)
                stride *= sizes[axis]


@compiled
def _relax(distances: Any, first: int, costs: Any, first_cost: int, size: int, stride: int) -> None:
    """Forwards and then backwards, along `stride` lines that lie side by side."""
    if stride == 1:
        distance = wide(distances[first])
        for k in range(1, size):
            distances[first + k] = distance = min(distances[first + k], distance + costs[first_cost + k - 1])
        for k in range(size - 2, -1, -1):
            distances[first + k] = distance = min(distances[first + k], distance + costs[first_cost + k])
        return
    for turn in range(2 * size - 2):
        gap = (turn if turn < size - 1 else 2 * size - 3 - turn) * stride
        source, target = (gap, gap + stride) if turn < size - 1 else (gap + stride, gap)
        for k in range(stride):
            reached = np.int32(distances[first + source + k] + costs[first_cost + gap + k])
            distances[first + target + k] = min(distances[first + target + k], reached)


@kernel
def measure_spread(
    table: Array, middles: Array, marks: Array, areas: Array, scratch: Array, histogram: Array, spreads: Array
) -> None:
    colors, values, counts = pointer(middles), pointer(scratch), pointer(histogram)
    for row in range(len(table)):
        g = grid_at(pointer(table), row)
        x0, x1, y0, z0 = areas[row, 0], areas[row, 3], areas[row, 1], areas[row, 2]
        for channel in range(spreads.shape[1]):
            first = (channel // CHANNELS * len(marks) + g.start) * CHANNELS + channel % CHANNELS
            low, high, count = wide(FULL_SCALE), wide(0), wide(0)
            for cell in range(g.count):
                mark, value = pointer(marks)[g.start + cell], wide(colors[first + cell * CHANNELS])
                if mark & _OWN:
                    low, high = min(low, value), max(high, value)
                if mark & _OTHER:
                    values[count], count = value, count + 1
            if count:
                usual = _value_of_rank(values, count, (count - 1) // 2, counts)
                low, high, count = min(low, usual), max(high, usual), 0
            for z in range(z0, areas[row, 5]):
                for y in range(y0, areas[row, 4]):
                    for x in range(x0, x1):
                        values[count] = colors[first + ((z * g.rows + y) * g.columns + x) * CHANNELS]
                        count += 1
            low = min(low, _value_of_rank(values, count, (count - 1) * TAIL_PERCENT // 100, counts))
            high = max(high, _value_of_rank(values, count, (count - 1) * (100 - TAIL_PERCENT) // 100, counts))
            steps = twice_noise = wide(0)
            for line in range(0, count if high - low <= MOST_SPAN else 0, x1 - x0):
                for k in range(line, line + x1 - x0 - 1):
                    values[steps], steps = abs(wide(values[k + 1]) - wide(values[k])), steps + 1
            for middle in range(2 if steps else 0):
                twice_noise += _value_of_rank(values, steps, (steps - middle) // 2, counts)
            spreads[row, channel, 0], spreads[row, channel, 1] = high - low, twice_noise


@shared
def _value_of_rank(values: Any, count: int, rank: int, counts: Any) -> int:
    found = 0
    for shift in range(8, -1, -8):
        for level in range(256):
            counts[level] = 0
        for k in range(count):
            if wide(values[k]) >> shift >> 8 == found:
                counts[wide(values[k]) >> shift & 255] += 1
        level = 0
        while rank >= counts[level]:
            rank, level = rank - counts[level], level + 1
        found = found << 8 | level
    return found


@kernel
def keep_supported(
    table: Array, masks: Array, least_shares: Array, queues: Array, scratch: Array, out: Array
) -> None:
    """A flood fill. Within a slice, corners touch too."""
    mask, marks, queue, sizes = pointer(masks), pointer(out), pointer(queues), pointer(scratch)
    for row in range(len(table)):
        g, end, largest = grid_at(pointer(table), row), 0, 0
        for cell in range(g.count):
            sizes[cell] = -wide(mask[g.start + cell])  # -1 until it is reached
        for seed in range(g.count):
            if sizes[seed] >= 0:
                continue
            queue[end], sizes[seed], first, head, end, seen = seed, 0, end, end, end + 1, 0
            while head < end:
                cell, head = wide(queue[head]), head + 1
                line, seen = wide(np.uint32(cell) // np.uint32(g.columns)), seen | marks[g.start + cell]
                x, z = cell - line * g.columns, wide(np.uint32(line) // np.uint32(g.rows))
                for k in range(11):
                    dx, dy, dz = (k % 3 - 1, k // 3 - 1, 0) if k < 9 else (0, 0, 2 * k - 19)
                    y, other = line - z * g.rows + dy, cell + (dz * g.rows + dy) * g.columns + dx
                    if (
                        0 <= x + dx < g.columns
                        and 0 <= y < g.rows
                        and 0 <= other < g.count
                        and sizes[other] < 0
                    ):
                        queue[end], sizes[other], end = other, 0, end + 1
            largest = max(largest, end - first)
            for k in range(first, end):
                sizes[queue[k]] = _HAS_STROKE if seen & _OWN else end - first
        least = least_shares[row] * np.float32(largest)
        for cell in range(g.count if 0 < end < g.count else 0):
            side = _LIKELY if np.float32(sizes[cell]) > least else _UNLIKELY
            marks[g.start + cell] = marks[g.start + cell] & ~(_LIKELY | _UNLIKELY) | side
