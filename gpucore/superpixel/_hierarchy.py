"""Superpixels as cuts of one hierarchy of merges."""

from collections.abc import Sequence
from threading import Event
from typing import Literal

import numpy as np

from gpucore.graphs import Graph
from gpucore.measures import RegionStatistics, measure_regions
from gpucore.pixels import CHANNELS, ChannelAxis, channels_last, checked_spacing, to_features
from gpucore.runtime import Array, Backend, BackendName, InputError, Monitor, ProgressCallback, use_backend
from gpucore.superpixel import _cuda
from gpucore.superpixel._merge_cost import MergeCost, merge_cost
from gpucore.superpixel._region_graph import find_touching
from gpucore.superpixel._tree import NEVER, Tree

_MOST_COMPACTNESS = 10_000
_REAL = (int, float, np.integer, np.floating)


def superpixels(
    image: Array,
    count: int,
    compactness: float = 1.0,
    *,
    spacing: Sequence[float] | None = None,
    channel_axis: ChannelAxis = "auto",
    backend: BackendName = "auto",
    progress: ProgressCallback | None = None,
    cancel: Event | None = None,
) -> Array:
    """Divide an image into exactly `count` connected regions that follow its edges.

    Returns int32 labels from 0, of the image's shape without its channels. Every backend gives the same
    bytes. `SuperpixelHierarchy` explains the other arguments, and is the way to try several counts.

    Examples
    --------
    >>> superpixels([[10, 12, 90, 91], [11, 10, 12, 93]], 2).tolist()
    [[1, 1, 0, 0], [1, 1, 1, 0]]
    """
    pixels = channels_last(image, channel_axis, spacing)
    _check_count(count, pixels.shape[:-1])
    hierarchy = SuperpixelHierarchy(
        pixels,
        compactness,
        spacing=spacing,
        channel_axis=-1,
        backend=backend,
        progress=progress,
        cancel=cancel,
    )
    return hierarchy.cut(count)


class SuperpixelHierarchy:
    """One tree of merges from an image's pixels up to the whole, which gives any count of regions at once.

    The tree is grown in Borůvka rounds, and the borders' costs are updated after each one, as in Wei, Yang,
    Gong, Ahuja and Yang, "Superpixel Hierarchy" (IEEE Transactions on Image Processing, 2018). Cuts nest:
    each region lies inside one region of any coarser cut.

    Parameters
    ----------
    image : (H, W) or (D, H, W) array, with or without an axis of channels
        Any real dtype. Each channel is stretched over its own range, and NaN counts as its least value.
        `statistics` reads the array again, so leave it unchanged.
    compactness : float, from 0 to 10,000
        Higher gives rounder regions of more even size. Lower follows edges more closely. In a grey or
        grainy picture long outlines cost more, since they would follow the grain.
    spacing : a number for each axis but the channels', optional
        The size of a pixel. Only the proportions matter.
    channel_axis : int, None or "auto"
        None means that there are no channels. "auto" takes the last of four axes, and the last of three if
        it has at most 4 entries, or at most 16 and fewer than the others, unless `spacing` says otherwise.
    backend, progress, cancel
        As for `spanning_forest`.

    Examples
    --------
    >>> hierarchy = SuperpixelHierarchy([[0, 0, 40, 40, 90, 90]])
    >>> hierarchy.cut(3).tolist(), hierarchy.cut(2).tolist()
    ([[0, 0, 1, 1, 2, 2]], [[0, 0, 0, 0, 1, 1]])
    >>> hierarchy.statistics(2).means.tolist()
    [[20.0], [90.0]]
    """

    def __init__(
        self,
        image: Array,
        compactness: float = 1.0,
        *,
        spacing: Sequence[float] | None = None,
        channel_axis: ChannelAxis = "auto",
        backend: BackendName = "auto",
        progress: ProgressCallback | None = None,
        cancel: Event | None = None,
    ) -> None:
        pixels = channels_last(image, channel_axis, spacing)
        steps = checked_spacing(spacing, pixels.ndim - 1)
        if not isinstance(compactness, _REAL) or not 0 <= compactness <= _MOST_COMPACTNESS:
            raise InputError(
                f"compactness is {compactness!r}. Give a number from 0 to {_MOST_COMPACTNESS:,}."
            )
        self.compactness = float(compactness)
        self.shape: tuple[int, ...] = pixels.shape[:-1]
        with use_backend(backend, pixels) as chosen:
            self._backend, self._pixels = chosen, pixels
            values = _to_values(pixels, chosen)
            cost = merge_cost(values, steps, self.compactness)
            self._tree = _build_tree(values, cost, chosen, Monitor(progress, cancel))
            self._keys_in_order = chosen.xp.sort(self._tree.keys)

    @property
    def backend(self) -> Literal["cuda", "cpu"]:
        return self._backend.name

    @property
    def costs(self) -> Array:
        """The costs of all merges, in rising order: (pixels - 1,) float32. `costs[-n]` leaves `n` regions."""
        with self._backend.active():
            heights = (self._keys_in_order[:-1] >> np.uint64(32)).astype(np.uint32)
            return self._backend.deliver(heights.view(np.float32))

    def cut(self, count: int | None = None, *, threshold: float | None = None) -> Array:
        """int32 labels from 0: exactly `count` regions, or those left by all merges up to a cost."""
        with self._backend.active():
            return self._backend.deliver(self._labels(count, threshold))

    def statistics(self, count: int | None = None, *, threshold: float | None = None) -> RegionStatistics:
        """The same cut, with each region's size, mean colour and centre."""
        with self._backend.active():
            pixels = self._backend.array(self._pixels)
            return measure_regions(self._labels(count, threshold), pixels, self._backend)

    def adjacency(self, count: int | None = None, *, threshold: float | None = None) -> Graph:
        """The same cut's `region_graph`: which regions touch, and along how many sides."""
        with self._backend.active():
            return find_touching(self._labels(count, threshold), self._backend)

    def _labels(self, count: int | None, threshold: float | None) -> Array:
        if threshold is None and count is not None:
            _check_count(count, self.shape)
            merges = len(self._keys_in_order) - int(count)
        elif threshold is not None and count is None:
            merges = self._merges_up_to(threshold)
        else:
            raise InputError("Give either a count or a threshold.")
        limit, device = self._keys_in_order[merges : merges + 1], self._backend.device
        if device is not None:
            return _cuda.cut_tree(self._tree, limit, device).reshape(self.shape)
        from gpucore.superpixel import _cpu

        return _cpu.cut_tree(self._tree, limit).reshape(self.shape)

    def _merges_up_to(self, threshold: float) -> int:
        if not isinstance(threshold, _REAL) or not threshold >= 0:
            raise InputError(f"threshold is {threshold!r}. Give a cost of 0 or more.")
        height = np.float32(min(abs(float(threshold)), float(np.finfo(np.float32).max))).view(np.uint32)
        first_above = self._backend.array(np.array([int(height) + 1 << 32], np.uint64))
        return int(self._backend.xp.searchsorted(self._keys_in_order, first_above)[0])


def _check_count(count: object, shape: tuple[int, ...]) -> None:
    pixels = int(np.prod(shape))
    if not isinstance(count, int | np.integer) or not 1 <= int(count) <= pixels:
        raise InputError(f"count is {count!r}. Give a whole number from 1 to the image's {pixels:,} pixels.")


def _to_values(pixels: Array, backend: Backend) -> Array:
    """(depth, height, width, channels) uint16, with each channel stretched over its own range."""
    xp, channels = backend.xp, pixels.shape[-1]
    groups, _ = to_features(backend, pixels)
    values = xp.moveaxis(groups, 0, -2).reshape(-1, len(groups) * CHANNELS)[:, :channels]
    if channels in (2, 4) and not values[:, -1].any():
        values = values[:, :-1]  # Beside an opaque alpha, a change of brightness would look like one of hue.
    return xp.ascontiguousarray(values).reshape(*(1, *pixels.shape[:-1])[-3:], -1)


def _build_tree(values: Array, cost: MergeCost, backend: Backend, monitor: Monitor) -> Tree:
    if values.shape[:3] == (1, 1, 1):
        return Tree(backend.xp.zeros(1, np.int32), backend.xp.full(1, NEVER << 32, np.uint64))
    if backend.device is not None:
        return _cuda.build_tree(values, cost, backend.device, monitor)
    from gpucore.superpixel import _cpu

    return _cpu.build_tree(values, cost, monitor)
