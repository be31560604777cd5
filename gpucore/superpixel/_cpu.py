"""The CPU's version of kernels/superpixels/hierarchy.cu. It builds the same tree, bit for bit.

Cells are the regions after the first round. Edges are packed as in merge_cost.cuh, but held in int64.
Borders are a list, not a hash table, and the regions are kept at the front of their arrays; each remembers
its cell's number, which breaks ties.
"""

from typing import NamedTuple

import numpy as np

from gpucore.runtime import Array, Monitor
from gpucore.runtime._cpu import jit
from gpucore.superpixel._merge_cost import STALL, MergeCost
from gpucore.superpixel._tree import NEVER, Tree, most_borders

_NO_EDGE = np.iinfo(np.int64).max
_SIZE, _PERIMETER, _MEAN = 0, 1, 2  # columns of `Regions.sums` and `Regions.means`
_SLICE = 1 << 21  # pixels between two checks of `cancel`

_compiled = jit(error_model="numpy")
_inlined = jit(error_model="numpy", inline="always")


class Regions(NamedTuple):
    sums: Array
    means: Array  # float32: the size and the perimeter themselves, then each sum over the size
    pixels: Array
    cells: Array
    heights: Array


class Borders(NamedTuple):
    """Each touching pair once, chained to the others of its lower region."""

    rows: Array  # uint32: lower region, higher region, length
    next_rows: Array
    first_rows: Array


def build_tree(values: Array, cost: MergeCost, monitor: Monitor) -> Tree:
    """`values` is (depth, height, width, channels) uint16, of two pixels or more."""
    shape, values = values.shape[:3], values.reshape(-1, values.shape[3])
    pixels, columns = len(values), _MEAN + values.shape[1]
    keys = np.full(pixels, _NO_EDGE)  # These are the pixels' cheapest edges at first.
    for start in range(0, pixels, _SLICE):
        monitor.report("Merging regions", 0, pixels - 1)
        _find_cheapest_pixel_edges(values, shape, cost, start, min(start + _SLICE, pixels), keys)
    tree = Tree(np.empty(pixels, np.int32), keys)
    cells, count = _form_cells(tree)

    sums, means = np.zeros((count, columns), np.int64), np.empty((count, columns), np.float32)
    regions = Regions(sums, means, np.empty(count, np.int32), np.arange(count), np.zeros(count, np.int64))
    most = most_borders(shape, count)
    borders = Borders(np.empty((most, 3), np.uint32), np.empty(most, np.int64), np.full(count, -1))
    border_count = 0
    for start in range(0, pixels, _SLICE):
        monitor.report("Merging regions", pixels - count, pixels - 1)
        span = start, min(start + _SLICE, pixels)
        border_count = _measure_cells(values, shape, cost, *span, tree, cells, regions, borders, border_count)

    is_eager = False
    while count > 1:
        monitor.report("Merging regions", pixels - count, pixels - 1)
        edges, choices = _find_cheapest_edges(borders.rows[:border_count], cost, regions, count)
        roots = _merge_along_edges(edges, choices, regions, tree, is_eager)
        places, left = _contract_sums(roots, regions, tree)
        border_count = _contract_borders(borders, border_count, places, sums)
        is_eager, count = count - left < count // STALL, left
    return Tree(tree.partners, keys.view(np.uint64))


@_compiled
def cut_tree(tree: Tree, limit: Array) -> Array:
    """The labels after all merges whose keys are below `limit[0]`."""
    partners, keys = tree
    labels = np.full(len(keys), -1, np.int32)
    count = 0
    for pixel, key in enumerate(keys):
        if key >= limit[0]:
            labels[pixel] = count
            count += 1
    _spread_labels(partners, labels)
    return labels


@_compiled
def _spread_labels(partners: Array, labels: Array) -> None:
    """Give each item labelled -1 the first label along its chain of partners."""
    for start in range(len(labels)):
        end = item = start
        while labels[end] < 0:
            end = partners[end]
        while item != end:
            labels[item] = labels[end]
            item = partners[item]


@_inlined
def _pixel_perimeter(cost: MergeCost) -> int:
    return 2 * int(cost.side_areas[0] + cost.side_areas[1] + cost.side_areas[2])


@_inlined
def _fourth_power(value: np.float32) -> np.float32:
    return (value * value) * (value * value)


@_inlined
def _effective_size(
    cost: MergeCost, size: np.float32, perimeter: np.float32, salience: np.float32
) -> np.float32:
    share = cost.width_weight * size / perimeter + salience * salience
    share = min(max(share, cost.least_share), np.float32(1))
    weight: np.float32 = size * _fourth_power(share * share)
    return weight


@_inlined
def _cost_bits(cost: MergeCost, means: Array, first: int, second: int, border: int) -> int:
    squares = total = np.float32(0)
    for column in range(_MEAN, means.shape[1]):
        difference = means[first, column] - means[second, column]
        squares += difference * difference
        total += difference
    contrast = np.sqrt(cost.contrast_weight * (squares - cost.brightness_discount * (total * total)))

    salience = contrast / cost.full_contrast
    first_weight = _effective_size(cost, means[first, _SIZE], means[first, _PERIMETER], salience)
    second_weight = _effective_size(cost, means[second, _SIZE], means[second, _PERIMETER], salience)
    weight = first_weight * second_weight / (first_weight + second_weight)

    size = means[first, _SIZE] + means[second, _SIZE]
    perimeter = means[first, _PERIMETER] + means[second, _PERIMETER] - np.float32(2) * np.float32(border)
    outline = perimeter * (np.sqrt(perimeter) if cost.is_volume else perimeter) / size
    elongation = min(cost.elongation_weight * outline * min(size, cost.large_size), cost.most_elongation)
    penalty = (
        cost.neck_weight * perimeter / np.float32(border) if cost.is_volume else _fourth_power(elongation)
    )

    misfit = contrast + cost.contrast_floor + cost.outline_weight * outline
    total_cost = weight * np.sqrt(np.sqrt(weight)) * misfit * (np.float32(1) + penalty)
    return int(np.float32(total_cost).view(np.int32))


@_inlined
def _place(pixel: int, shape: tuple[int, ...]) -> tuple[int, int, int]:
    line = pixel // shape[2]
    return line // shape[1], line % shape[1], pixel % shape[2]


@_compiled
def _find_cheapest_pixel_edges(
    values: Array, shape: tuple[int, ...], cost: MergeCost, start: int, stop: int, edges: Array
) -> None:
    strides = shape[1] * shape[2], shape[2], 1
    pair = np.zeros((2, _MEAN + values.shape[1]), np.float32)
    pair[:, _SIZE], pair[:, _PERIMETER] = 1, _pixel_perimeter(cost)
    for axis in range(3):
        for pixel in range(start, stop if shape[axis] > 1 else start):
            if pixel // strides[axis] % shape[axis] == 0:
                continue
            before = pixel - strides[axis]
            for channel in range(values.shape[1]):
                pair[0, _MEAN + channel] = values[pixel, channel]
                pair[1, _MEAN + channel] = values[before, channel]
            edge = _cost_bits(cost, pair, 0, 1, cost.side_areas[axis]) << 32 | (pixel ^ before)
            edges[pixel], edges[before] = min(edges[pixel], edge), min(edges[before], edge)


@_compiled
def _form_cells(tree: Tree) -> tuple[Array, int]:
    """Turn the pixels' cheapest edges, in `tree.keys`, into merges. Returns their cells, and how many."""
    partners, keys = tree
    for pixel, edge in enumerate(keys):
        partners[pixel] = pixel ^ (edge & 0xFFFFFFFF)
        keys[pixel] = edge >> 32 << 32 | pixel
    cells = np.full(len(keys), -1, np.int32)
    count = 0
    for pixel, partner in enumerate(partners):
        if pixel < partner and partners[partner] == pixel:
            keys[pixel] = NEVER << 32 | pixel
            cells[pixel] = count
            count += 1
    _spread_labels(partners, cells)
    return cells, count


@_inlined
def _add_border(rows: Array, next_rows: Array, first_rows: Array, count: int, border: tuple[int, ...]) -> int:
    """Returns the new number of rows."""
    low, high = min(border[0], border[1]), max(border[0], border[1])
    row = first_rows[low]
    while row >= 0 and rows[row, 1] != high:
        row = next_rows[row]
    if row < 0:
        row, count = count, count + 1
        rows[row, 0], rows[row, 1], rows[row, 2] = low, high, 0
        next_rows[row], first_rows[low] = first_rows[low], row
    rows[row, 2] += border[2]
    return count


@_compiled
def _measure_cells(
    values: Array,
    shape: tuple[int, ...],
    cost: MergeCost,
    start: int,
    stop: int,
    tree: Tree,
    cells: Array,
    regions: Regions,
    borders: Borders,
    border_count: int,
) -> int:
    strides = shape[1] * shape[2], shape[2], 1
    sums, _, pixels, _, heights = regions
    rows, next_rows, first_rows = borders
    for pixel in range(start, stop):
        cell, height = cells[pixel], tree.keys[pixel] >> 32
        if height == NEVER:
            pixels[cell] = pixel
        else:
            heights[cell] = max(heights[cell], height)
        sums[cell, _SIZE] += 1
        sums[cell, _PERIMETER] += _pixel_perimeter(cost)
        for channel in range(values.shape[1]):
            sums[cell, _MEAN + channel] += values[pixel, channel]
        for axis, place in enumerate(_place(pixel, shape)):
            if place == 0:
                continue
            border = cell, cells[pixel - strides[axis]], cost.side_areas[axis]
            if border[0] != border[1]:
                border_count = _add_border(rows, next_rows, first_rows, border_count, border)
            else:
                sums[cell, _PERIMETER] -= 2 * border[2]
    return border_count


@_compiled
def _find_cheapest_edges(rows: Array, cost: MergeCost, regions: Regions, count: int) -> tuple[Array, Array]:
    """Each region's cheapest edge, and the region at its other end."""
    sums, means, _, cells, _ = regions
    for region in range(count):
        means[region, _SIZE], means[region, _PERIMETER] = sums[region, _SIZE], sums[region, _PERIMETER]
        share = np.float32(1) / means[region, _SIZE]
        for column in range(_MEAN, sums.shape[1]):
            means[region, column] = np.float32(sums[region, column]) * share
    edges, choices = np.full(count, _NO_EDGE), np.empty(count, np.int32)
    for row in range(len(rows)):
        first, second = rows[row, 0], rows[row, 1]
        edge = _cost_bits(cost, means, first, second, rows[row, 2]) << 32 | (cells[first] ^ cells[second])
        for region, other in ((first, second), (second, first)):
            if edge < edges[region]:
                edges[region], choices[region] = edge, other
    return edges, choices


@_compiled
def _merge_along_edges(edges: Array, choices: Array, regions: Regions, tree: Tree, is_eager: bool) -> Array:
    """Record this round's merges. Returns the region that each one ends up in."""
    pixels, heights = regions.pixels, regions.heights
    roots = np.full(len(edges), -1, np.int32)
    for region, partner in enumerate(choices):
        if region < partner if choices[partner] == region else not is_eager:
            roots[region] = region
        else:
            height = max(edges[region] >> 32, max(heights[region], heights[partner]) + 1)
            tree.partners[pixels[region]] = pixels[partner]
            tree.keys[pixels[region]] = height << 32 | pixels[region]
    _spread_labels(choices, roots)
    return roots


@_compiled
def _contract_sums(roots: Array, regions: Regions, tree: Tree) -> tuple[Array, int]:
    """Hand the merged regions' sums to their roots, and pack those. Returns new places, and their count."""
    sums, _, pixels, cells, heights = regions
    for region, root in enumerate(roots):
        if root != region:
            heights[root] = max(heights[root], tree.keys[pixels[region]] >> 32)
            for column in range(sums.shape[1]):
                sums[root, column] += sums[region, column]
    places = np.empty(len(roots), np.int32)
    count = 0
    for region, root in enumerate(roots):
        if root == region:
            pixels[count], cells[count], heights[count] = pixels[root], cells[root], heights[root]
            for column in range(sums.shape[1]):
                sums[count, column] = sums[root, column]
            places[root] = count
            count += 1
    for region, root in enumerate(roots):
        places[region] = places[root]
    return places, count


@_compiled
def _contract_borders(borders: Borders, count: int, places: Array, sums: Array) -> int:
    rows, next_rows, first_rows = borders
    first_rows[: len(places)] = -1
    kept = 0
    for row in range(count):
        border = places[rows[row, 0]], places[rows[row, 1]], rows[row, 2]
        if border[0] != border[1]:
            kept = _add_border(rows, next_rows, first_rows, kept, border)
        else:
            sums[border[0], _PERIMETER] -= 2 * border[2]
    return kept
