"""Scores the objects of many images against true ones, class by class. Objects may overlap."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

import gpucore
from gpucore.pixels import Region, hull
from kerf.columns import Columns

ALL_CLASSES = "(all)"
_IN_CROWD = 0.5  # An object without a match is not counted if this much of it lies in a crowd of its class.


class Outline(Protocol):
    """`mask` fills `area`. A box has none."""

    @property
    def label(self) -> str: ...
    @property
    def area(self) -> Region: ...
    @property
    def mask(self) -> NDArray[np.bool_] | None: ...
    @property
    def is_crowd(self) -> bool: ...


@dataclass(frozen=True)
class Tally:
    """Counts that add up over images and classes. Pixels are those of a class's objects taken as one."""

    matched: int = 0
    missed: int = 0
    extra: int = 0
    iou_sum: float = 0
    shared_pixels: int = 0
    marked_pixels: int = 0  # on both sides together

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(ours + theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))

    def fields(self) -> dict[str, Any]:
        """A share of nothing is None: a class that was never found has no precision."""

        def share(part: float, whole: float) -> float | None:
            return part / whole if whole else None

        return {
            "matched": self.matched,
            "missed": self.missed,
            "extra": self.extra,
            "precision": share(self.matched, self.matched + self.extra),
            "recall": share(self.matched, self.matched + self.missed),
            "f1": share(2 * self.matched, 2 * self.matched + self.missed + self.extra),
            "mean_iou": share(self.iou_sum, self.matched),
            "panoptic_quality": share(2 * self.iou_sum, 2 * self.matched + self.missed + self.extra),
            "dice": share(2 * self.shared_pixels, self.marked_pixels),
        }


def tally_table(heading: str, tallies: Sequence[tuple[str, Tally]]) -> Columns:
    rows = [{heading: name, **tally.fields()} for name, tally in tallies]
    return Columns(
        **{key: np.array([row[key] for row in rows], object) for key in (heading, *Tally().fields())}
    )


def tally_image(found: Sequence[Outline], true: Sequence[Outline], min_iou: float) -> dict[str, Tally]:
    """By class."""
    groups: dict[str, tuple[list[Outline], list[Outline], list[Outline]]] = defaultdict(lambda: ([], [], []))
    for one in found:
        if not one.is_crowd:
            groups[one.label][0].append(one)
    for one in true:
        groups[one.label][2 if one.is_crowd else 1].append(one)
    return {name: _tally_class(*group, min_iou) for name, group in groups.items() if group[0] or group[1]}


def _tally_class(found: list[Outline], true: list[Outline], crowds: list[Outline], min_iou: float) -> Tally:
    """Where one side has only boxes, the other's masks count as their boxes too."""
    by_boxes = any(side and all(one.mask is None for one in side) for side in (found, true))
    pairs = _match(found, true, min_iou, by_boxes)
    whole = hull(one.area for one in (*found, *true, *crowds))
    assert whole is not None
    ours, theirs, crowded = (_union(side, whole, by_boxes) for side in (found, true, crowds))
    ours &= theirs | ~crowded
    unmatched = (one for place, one in enumerate(found) if place not in pairs)
    extra = sum(
        not crowds or crowded[one.area.slices_in(whole)][_cells(one, by_boxes)].mean() < _IN_CROWD
        for one in unmatched
    )
    shared, marked = np.count_nonzero(ours & theirs), np.count_nonzero(ours) + np.count_nonzero(theirs)
    return Tally(
        len(pairs), len(true) - len(pairs), int(extra), sum(pairs.values()), int(shared), int(marked)
    )


def _match(found: list[Outline], true: list[Outline], min_iou: float, by_boxes: bool) -> dict[int, float]:
    """The IoU of each matched object of `found`, by its place: as many pairs as can be, and then the best."""
    if not (found and true):
        return {}
    starts, stops = np.array([one.area.spans for one in true]).transpose(2, 0, 1)
    true_sizes, candidates = [np.count_nonzero(_cells(one, by_boxes)) for one in true], []
    for place, ours in enumerate(found):
        (start, stop), cells = np.transpose(ours.area.spans), _cells(ours, by_boxes)
        for other in np.flatnonzero(((starts < stop) & (start < stops)).all(axis=1)):
            theirs, common = true[other], ours.area.clipped(true[other].area)
            shared = np.count_nonzero(
                cells[common.slices_in(ours.area)] & _cells(theirs, by_boxes)[common.slices_in(theirs.area)]
            )
            if shared and (iou := shared / (np.count_nonzero(cells) + true_sizes[other] - shared)) >= min_iou:
                candidates.append((place, other, float(iou)))
    if not candidates:
        return {}
    tails, heads, ious = map(np.array, zip(*candidates, strict=True))
    chosen = gpucore.min_cost_matching(gpucore.Graph(tails, heads, -ious), backend="cpu").edges
    return dict(zip(tails[chosen].tolist(), ious[chosen].tolist(), strict=True))


def _cells(one: Outline, as_box: bool) -> NDArray[np.bool_]:
    return (
        np.broadcast_to(True, one.area.shape)
        if as_box or one.mask is None
        else one.mask.reshape(one.area.shape)
    )


def _union(outlines: list[Outline], whole: Region, as_boxes: bool) -> NDArray[np.bool_]:
    union = np.zeros(whole.shape, bool)
    for one in outlines:
        union[one.area.slices_in(whole)] |= _cells(one, as_boxes)
    return union
