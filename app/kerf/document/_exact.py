"""Edits of a solved mask that no solver has a say in. Each returns whether it changed anything."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import gpucore
from gpucore.pixels import Region, bounds_of
from kerf.document._brush import Footprint
from kerf.document._document import Document
from kerf.document._state import ObjectEntry
from kerf.pipeline import default_color

_SPECK_SHARE = 0.05  # of an object's largest piece. A larger piece is more often a part behind something.
_LEAST_SNAP_MARGIN, _SNAP_MARGIN_SHARE = 24, 0.15  # round an object: pixels, and of its size


def add_pixels(document: Document, footprint: Footprint, number: int, step_name: str) -> bool:
    """They are taken from any other object that is not locked."""
    area = footprint.area
    labels = np.where(footprint.covered, np.uint16(number), area.of(document.labels))
    return document.set_pixels(step_name, area, labels, [number], drawn=True)


def remove_pixels(document: Document, footprint: Footprint, number: int, step_name: str) -> bool:
    labels = _without(document, footprint, number)
    return document.set_pixels(step_name, footprint.area, labels, [number], drawn=True)


def fill_holes(document: Document, number: int, across: int | None = None) -> bool:
    """An object that lies wholly within a hole stays. A volume's holes are those of its slices `across`."""
    from scipy import ndimage

    if (own := _pixels_of(document, number)) is None:
        return False
    links, present = ndimage.generate_binary_structure(own.covered.ndim, 1), own.area.of(document.labels)
    if across is not None:
        np.moveaxis(links, across, 0)[::2] = False
    holes = ndimage.binary_fill_holes(own.covered, links) & ~own.covered
    inside = np.bincount(present[holes], minlength=1)
    enclosed = [
        k for k in np.flatnonzero(inside) if k and inside[k] == np.count_nonzero(document.labels == k)
    ]
    return add_pixels(
        document, Footprint(own.area, holes & ~np.isin(present, enclosed)), number, "Fill Holes"
    )


def remove_specks(document: Document, number: int) -> bool:
    if (own := _pixels_of(document, number)) is None:
        return False
    pieces, is_speck = _pieces(own.covered)
    return remove_pixels(document, Footprint(own.area, is_speck[pieces]), number, "Remove Specks")


def merge(document: Document, number: int, other: int) -> bool:
    """The object `number` takes the pixels of `other`, which leaves the list."""
    metadata, taken = document.metadata, _pixels_of(document, other)
    if taken is None or other == number or {number, other} & {*metadata.locked}:
        return False
    objects = tuple(entry for entry in metadata.objects if entry.number != other)
    metadata = replace(metadata, objects=objects, prior=metadata.prior and metadata.prior.without(other))
    labels = np.where(taken.covered, np.uint16(number), taken.area.of(document.labels))
    return document.set_pixels("Merge", taken.area, labels, [number], metadata=metadata)


def split_off(document: Document, footprint: Footprint, number: int) -> bool:
    """What the object has within `footprint` becomes a new object, unless that is all of it."""
    inside = footprint.covered & (footprint.area.of(document.labels) == number)
    if not 0 < np.count_nonzero(inside) < np.count_nonzero(document.labels == number):
        return False
    return _divide(document, footprint.area, inside.astype(np.intp), number)


class SlowEdit(NamedTuple):
    """Any thread may run `find`. `apply` takes its result, while the object is as it was `before`."""

    number: int
    before: Footprint
    find: Callable[[gpucore.BackendName], NDArray[Any]]
    apply: Callable[[NDArray[Any]], bool]

    def is_current(self, document: Document) -> bool:
        return np.array_equal(self.before.area.of(document.labels) == self.number, self.before.covered)


def split(document: Document, number: int) -> SlowEdit | None:
    """Into its separate pieces or, if it is in one, at its necks. None if the object is empty."""
    if (own := _pixels_of(document, number)) is None:
        return None
    spacing = document.image.grid_spacing
    return SlowEdit(
        number,
        own,
        lambda _: _parts(own.covered, spacing),
        lambda parts: _divide(document, own.area, parts, number),
    )


def snap(document: Document, number: int) -> SlowEdit | None:
    """Move the outline to the edges near it. None if the object is empty.

    Strokes are obeyed. Of the other objects, only an imported one that it lies on gives up pixels.
    """
    if (own := _pixels_of(document, number)) is None:
        return None
    margins = (max(round(_SNAP_MARGIN_SHARE * side), _LEAST_SNAP_MARGIN) for side in own.area.shape)
    area, image = own.area.grown(*margins).clipped(document.bounds), document.image
    before, settings = Footprint(area, area.of(document.labels) == number), document.metadata.settings

    def find(backend: gpucore.BackendName) -> NDArray[np.bool_]:
        result = gpucore.segment(
            image.cut_colors[area.slices[-before.covered.ndim :]],
            prior=before.covered,
            prior_kind="mask",
            spacing=image.grid_spacing,
            channel_axis=-1,
            smoothness=settings.smoothness,
            color_weight=settings.color_weight,
            connectivity=settings.connectivity,
            backend=backend,
        )
        return np.asarray(result.labels > 0)

    def apply(mask: NDArray[np.bool_]) -> bool:
        beneath = int(np.bincount(_without(document, before, number)[before.covered]).argmax())
        is_free = np.isin(area.of(document.labels), [0, number, beneath])
        mask = np.where(area.of(document.strokes), before.covered, mask & is_free)
        labels = np.where(mask, np.uint16(number), _without(document, Footprint(area, ~mask), number))
        return bool(mask.any()) and document.set_pixels("Snap to Edges", area, labels, [number])

    return SlowEdit(number, before, find, apply)


def _pixels_of(document: Document, number: int) -> Footprint | None:
    mask = document.labels == number
    area = bounds_of(mask.reshape(document.bounds.shape), document.bounds)
    return area and Footprint(area, area.of(mask))


def _without(document: Document, footprint: Footprint, number: int) -> NDArray[Any]:
    """The labels of the footprint's area, once the object has left its pixels."""
    area, freed = footprint.area, np.zeros(document.labels.shape, bool)
    area.of(freed)[...] = footprint.covered & (area.of(document.labels) == number)
    return np.asarray(area.of(document.uncovered(freed, number)))


def _pieces(mask: NDArray[np.bool_]) -> tuple[NDArray[np.integer[Any]], NDArray[np.bool_]]:
    """The connected pieces, numbered from 1, and for each number whether it is a speck's."""
    from scipy import ndimage

    pieces, _ = ndimage.label(mask, np.ones((3,) * mask.ndim, bool))
    sizes = np.bincount(pieces[mask])
    return pieces, (sizes > 0) & (sizes < _SPECK_SHARE * sizes.max())


def _parts(mask: NDArray[np.bool_], spacing: tuple[float, ...] | None) -> NDArray[np.intp]:
    """0 for the largest part and outside `mask`, 1 for the next, and so on. A speck joins the nearest."""
    from scipy import ndimage

    pieces, is_speck = _pieces(mask)
    parts = pieces * ~is_speck[pieces]
    if len(is_speck) - np.count_nonzero(is_speck) <= 2:
        parts = gpucore.split_objects(np.pad(parts > 0, 1), spacing=spacing)[(np.s_[1:-1],) * mask.ndim]
    nearest = ndimage.distance_transform_edt(parts == 0, spacing, return_distances=False, return_indices=True)
    parts = parts[tuple(nearest)]
    ranks = np.argsort(np.argsort(-np.bincount(parts[mask]), kind="stable"))
    return np.asarray(ranks[parts] * mask)


def _divide(document: Document, area: Region, parts: NDArray[np.integer[Any]], number: int) -> bool:
    """The parts from 1 on become new objects of the same class."""
    metadata, entry = document.metadata, document.metadata.by_number[number]
    numbers = metadata.free_numbers(int(parts.max()))
    has_own_color = entry.color != default_color(number)
    entries = (
        ObjectEntry(k, entry.name, entry.color if has_own_color else default_color(k)) for k in numbers
    )
    labels = np.where(parts, np.array([0, *numbers])[parts], area.of(document.labels))
    return document.set_pixels(
        "Split", area, labels, [number, *numbers], metadata=metadata.with_entries(entries)
    )
