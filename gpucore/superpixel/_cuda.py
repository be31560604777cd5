"""Drives kernels/superpixels/hierarchy.cu."""

import numpy as np

from gpucore.runtime import Array, Device, Kernel, KernelSource, Monitor
from gpucore.superpixel._merge_cost import STALL, MergeCost
from gpucore.superpixel._tree import Tree, most_borders

_SOURCE = KernelSource.at("superpixels/hierarchy.cu")
_THREADS = 512
_REGIONS, _ROUND, _TALLY_WORDS = 0, 1, 9
_FIRST_CHANNEL = 2  # among a region's sums
_VISITS_PER_LAUNCH = 1 << 26  # table slots and cells; keeps a launch far below a desktop GPU's watchdog
_MOST_SLOTS = 2**32 - 1


def build_tree(values: Array, cost: MergeCost, device: Device, monitor: Monitor) -> Tree:
    """`values` is (depth, height, width, channels) uint16, of two pixels or more."""
    xp, channels = device.xp, values.shape[3]
    pixels = values.size // channels
    device.require_memory(16 * pixels, "The superpixel hierarchy")
    image = (values, *map(np.int32, values.shape))
    tree = Tree(xp.empty(pixels, np.int32), xp.empty(pixels, np.uint64))
    cells, tally = xp.empty(pixels, np.int32), xp.zeros(_TALLY_WORDS, np.int32)
    monitor.report("Merging regions", 0, pixels - 1)
    form_cells, blocks = _cooperative(device, "form_cells", pixels)
    form_cells.launch_cooperative(
        blocks, _THREADS, image, cost, tree, cells, xp.empty(blocks, np.int32), tally
    )
    state = tally.tolist()  # The host waits here, to size the rest by the number of cells.

    count = state[_REGIONS]
    slots = min(most_borders(values.shape, count) * 3 // 2, _MOST_SLOTS)
    device.require_memory(count * (36 + 8 * channels) + 24 * slots, "The superpixel hierarchy")
    regions = (
        xp.zeros((count, _FIRST_CHANNEL + channels), np.uint64),
        xp.empty(count, np.int32),
        xp.empty(count, np.int32),
        xp.zeros(count, np.uint32),
        xp.empty(count, np.uint64),
        np.int32(count),
        np.int32(channels),
    )
    tables = [(xp.zeros(slots, np.uint64), xp.zeros(slots, np.uint32), np.uint32(slots)) for _ in range(2)]
    device.kernel(_SOURCE, "measure_cells").launch_over(pixels, image, cost, tree, cells, regions, tables[0])

    merge_regions, blocks = _cooperative(device, "merge_regions", slots)
    limits = np.int32(STALL), np.int64(_VISITS_PER_LAUNCH)
    while state[_REGIONS] > 1:
        monitor.report("Merging regions", pixels - state[_REGIONS], pixels - 1)
        table, spare = tables[::-1] if state[_ROUND] % 2 else tables
        merge_regions.launch_cooperative(blocks, _THREADS, cost, tree, regions, table, spare, *limits, tally)
        state = tally.tolist()  # The host waits here.
    return tree


def cut_tree(tree: Tree, limit: Array, device: Device) -> Array:
    """The labels after all merges whose keys are below `limit[0]`."""
    xp, pixels = device.xp, len(tree.keys)
    kernel, blocks = _cooperative(device, "cut_tree", pixels)
    labels, block_totals, barrier = (
        xp.empty(pixels, np.int32),
        xp.empty(blocks, np.int32),
        xp.zeros(1, np.uint32),
    )
    kernel.launch_cooperative(blocks, _THREADS, tree, np.int32(pixels), limit, labels, block_totals, barrier)
    return labels


def _cooperative(device: Device, name: str, items: int) -> tuple[Kernel, int]:
    kernel = device.kernel(_SOURCE, name)
    return kernel, min(kernel.resident_blocks(_THREADS), -(-items // _THREADS))
