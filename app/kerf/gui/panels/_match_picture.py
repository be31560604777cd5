"""Two label images, coloured by what became of each object, and tied to the rows of their table."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kerf.columns import Columns
from kerf.gui.layers import LabelLayer, Layer

# Of Okabe and Ito's palette, which stays distinct with each common colour blindness.
PAIRED_COLOR, THEIRS_COLOR, OURS_COLOR = (0, 158, 115), (86, 180, 233), (213, 94, 0)
_OPACITY = 140
_OUR_OUTLINE, _SELECTED_OUTLINE = "#c0ffffff", "#ffd60a"


class MatchPicture:
    """`table` has a status, our label, their label and an overlap. A missing partner's label is None."""

    def __init__(self, ours: NDArray[Any], theirs: NDArray[Any], table: Columns) -> None:
        _, our_labels, their_labels, *_ = table.columns.values()
        self._ours, self._theirs = _rows_image(ours, our_labels), _rows_image(theirs, their_labels)
        has_ours, has_theirs = (labels.astype(bool) for labels in (our_labels, their_labels))
        self._our_colors, self._their_colors = np.zeros((2, len(table) + 1, 4), np.uint8)
        self._our_colors[1:][has_ours & has_theirs] = (*PAIRED_COLOR, _OPACITY)
        self._our_colors[1:][~has_theirs] = (*OURS_COLOR, _OPACITY)
        self._their_colors[1:][~has_ours] = (*THEIRS_COLOR, _OPACITY)

    def layers(self, selected: int | None = None) -> list[Layer]:
        layers: list[Layer] = [
            LabelLayer(self._theirs, self._their_colors),
            LabelLayer(self._ours, self._our_colors, outline=_OUR_OUTLINE),
        ]
        if selected is not None:
            both = (self._ours == selected + 1) + 2 * (self._theirs == selected + 1).astype(np.uint8)
            layers.append(LabelLayer(both, outline=_SELECTED_OUTLINE))
        return layers

    def row_at(self, cell: tuple[int, ...], current: int | None) -> int | None:
        """The row of an object at this pixel. Of two, the one that is not selected already."""
        rows = [int(image[cell]) - 1 for image in (self._ours, self._theirs) if image[cell]]
        return min(rows, key=lambda row: row == current, default=None)

    def centre_of(self, row: int) -> tuple[float, ...]:
        """As an index of the array."""
        return tuple(np.argwhere((self._ours == row + 1) | (self._theirs == row + 1)).mean(axis=0).tolist())


def _rows_image(image: NDArray[Any], labels: NDArray[Any]) -> NDArray[np.int32]:
    """Each object's row in the table, counted from 1, in the place of its label."""
    known = np.append(0, np.where(labels.astype(bool), labels, 0).astype(np.int64))
    order = np.argsort(known, kind="stable").astype(np.int32)
    return order[np.searchsorted(known[order], image.astype(np.int64, copy=False))]
