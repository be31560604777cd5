"""Drives kernels/superpixels/hierarchy.cu."""

import numpy as np

from gpucore.runtime import Array, Device, Kernel, KernelSource, Monitor
from gpucore.superpixel._merge_cost import STALL, MergeCost
from gpucore.superpixel._tree import Tree, most_borders

_SOURCE = KernelSource.at("superpixels/hierarchy.cu")
_THREADS, _ITEM_THREADS = 512, 256
_REGIONS, _ROUND, _IS_EAGER, _TALLY_WORDS = 0, 1, 3, 9
_FIRST_CHANNEL = 2  # among a region's sums
_VISITS_PER_LAUNCH = 1 << 26  # table slots and cells; keeps a launch far below a desktop GPU's watchdog
_MOST_SLOTS = 2**32 - 1
_LEAST_LISTED_REGIONS = 1 << 18  # With fewer, the table is faster: its rounds need no wait for the host.

_Table = tuple[Array, Array, np.uint32]  # the kernels' `BorderTable`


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
    slots = _table_slots(values.shape, count)
    device.require_memory(count * (44 + 8 * channels) + 24 * slots, "The superpixel hierarchy")
    regions = (
        xp.zeros((count, _FIRST_CHANNEL + channels), np.uint64),
        xp.empty(count, np.int32),
        xp.empty(count, np.int32),
        xp.zeros(count, np.uint32),
        xp.empty(count, np.uint64),
        np.int32(count),
        np.int32(channels),
    )
    table = _new_table(slots, device)
    _launch_each(device, "measure_cells", pixels, image, cost, tree, cells, regions, table)
    del cells
    if not cost.is_volume and count > _LEAST_LISTED_REGIONS:
        lists = _NeighbourLists(table, count, device)
        del table
        while lists.left > _LEAST_LISTED_REGIONS and not (lists.has_long_list or lists.has_stalled):
            monitor.report("Merging regions", pixels - lists.left, pixels - 1)
            lists.merge_pairs(cost, tree, regions)
        state[_REGIONS], state[_IS_EAGER] = lists.left, lists.has_stalled
        slots = _table_slots(values.shape, lists.left)
        tally, table = device.adopt(np.array(state, np.int32)), lists.to_table(slots)
        del lists
    tables = [table, _new_table(slots, device)]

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


class _NeighbourLists:
    """The rounds of kernels/superpixels/neighbour_lists.cuh, in a plane. `left` counts the regions."""

    def __init__(self, table: _Table, cells: int, device: Device) -> None:
        xp = device.xp
        self._device, self._cells, self._spans = device, cells, xp.zeros(cells, np.uint64)
        self._lists = self._new_lists()
        lists, tally, slots = (*self._lists, cells), xp.zeros(3, np.uint32), int(table[2])
        _launch_each(device, "count_neighbours", slots, table, self._spans)
        _launch_each(device, "place_lists", cells, lists, self._spans, tally)
        _launch_each(device, "fill_lists", slots, table, lists, self._spans)
        self.left, _, self.has_long_list = tally.tolist()  # The host waits here.
        self.has_stalled = False

    def _new_lists(self) -> tuple[Array, Array]:
        """Always of one size, so that the pool has the last round's at hand."""
        xp = self._device.xp
        return xp.empty(self._cells, np.int32), xp.empty(2 * most_borders((1,), self._cells), np.uint64)

    def merge_pairs(self, cost: MergeCost, tree: Tree, regions: tuple[object, ...]) -> None:
        device, before = self._device, self.left
        lists, tally = (*self._lists, before), device.xp.zeros(3, np.uint32)
        self._lists = self._new_lists()
        _launch_each(device, "choose_neighbours", before, cost, regions, lists, self._spans)
        _launch_each(device, "merge_pairs", before, tree, regions, lists)
        _launch_each(device, "join_lists", before, regions, lists, (*self._lists, 0), self._spans, tally)
        self.left, _, self.has_long_list = tally.tolist()  # The host waits here.
        self.has_stalled = before - self.left < before // STALL

    def to_table(self, slots: int) -> _Table:
        table, lists = _new_table(slots, self._device), (*self._lists, self.left)
        _launch_each(self._device, "lists_to_table", self.left, lists, self._spans, self._cells, table)
        return table


def _table_slots(shape: tuple[int, ...], regions: int) -> int:
    return min(most_borders(shape, regions) * 3 // 2, _MOST_SLOTS)


def _new_table(slots: int, device: Device) -> _Table:
    return device.xp.zeros(slots, np.uint64), device.xp.zeros(slots, np.uint32), np.uint32(slots)


def _launch_each(device: Device, name: str, items: int, *arguments: object) -> None:
    """A thread an item: blocks then start in the image's order, and share what is in the cache."""
    device.kernel(_SOURCE, name).launch(-(-items // _ITEM_THREADS), _ITEM_THREADS, *arguments)


def _cooperative(device: Device, name: str, items: int) -> tuple[Kernel, int]:
    kernel = device.kernel(_SOURCE, name)
    return kernel, min(kernel.resident_blocks(_THREADS), -(-items // _THREADS))
