"""What a live segmentation has committed, as it is stored."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import Region
from gpucore.runtime import Array, InputError
from gpucore.segmentation._edits import NOTHING, Committed
from gpucore.segmentation.corrections._history import GIVEN, History, Origin
from gpucore.segmentation.corrections._runs import ZEROS, Runs
from gpucore.segmentation.corrections._stored import (
    checked_runs,
    history_from_arrays,
    history_to_arrays,
    int_table,
)
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer
from gpucore.segmentation.energy._unary import COMPONENTS, GAUSSIAN_FLOATS
from gpucore.segmentation.features._coarse_grid import CoarseGrid
from gpucore.segmentation.features._contrast_gain import MOST_GAIN
from gpucore.segmentation.learned._encoding import LEVELS
from gpucore.segmentation.prompts._numbers import MOST_OBJECTS

# In version 1, "objects" has a row for each: its number, window, factors and contrast gain. "leanings" has a
# row for each cell of each: its log-odds and nearness. An object with no data term has "mixtures" of zeros.
# Version 2 adds the image's "shape", "levels" with a row of number and level for each, and the history.
# If anything was drawn by hand, "drawn" has the runs of that plane.
_VERSION = 2


class AppearanceModel:
    """Each object's colours and rough place, and the corrections in their order. It never changes once made.

    It describes one image, and is of no use with another.
    """

    def __init__(
        self, committed: Committed, levels: Mapping[int, int], frame: Region | None, drawn: Runs = ZEROS
    ) -> None:
        self._drawn = drawn
        self._committed, self._levels = committed, dict(sorted(levels.items()))
        self._frame = frame  # None if it was read from version 1, which has no history

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, AppearanceModel)
            and self._drawn == other._drawn
            and all(map(np.array_equal, self.to_arrays().values(), other.to_arrays().values()))
        )

    def __hash__(self) -> int:
        return hash(frozenset(self._committed.answers))

    @property
    def levels(self) -> Mapping[int, int]:
        """What `LiveSegmentation.set_level` was told, by object."""
        return MappingProxyType(self._levels)

    @cached_property
    def nbytes(self) -> int:
        """About the memory that it needs. Successive models of one image share most of that."""
        history, answers = self._committed
        planes = [history.strokes, history.labels, history.taken_from, history.added_by, self._drawn]
        planes += [plane for commit in history.commits for plane in (commit.strokes, commit.labels)]
        arrays = (part for one in answers.values() for part in (one.log_odds, one.nearness, one.mixtures))
        return sum(part.nbytes for part in (*planes, *arrays) if part is not None)

    @classmethod
    def edited(
        cls,
        model: "AppearanceModel | None",
        before: NDArray[Any],
        after: NDArray[Any],
        *,
        strokes: NDArray[Any],
        numbers: Iterable[int],
        drawn: bool = False,
    ) -> "AppearanceModel":
        """`model`, once the caller has changed the committed labels from `before` to `after`.

        The objects `numbers` then consist of their pixels alone: `restore` them as `kept`. `strokes` are
        those that remain, and none should contradict the change. If the changed pixels were `drawn`, only a
        stroke right on them changes them again.
        """
        if not before.shape == after.shape == strokes.shape:
            raise InputError("The labels before and after, and the strokes, must have one shape.")
        history, answers = model._committed if model else NOTHING
        labels, given = Runs.of(after), dict.fromkeys(sorted(map(int, numbers)), GIVEN)
        if labels.distinct <= history.objects.keys() | given.keys():
            history = history.reaching(Runs.of(strokes), labels, given, Origin.HAND, False)
        else:  # Nothing is known of some object, and `restore` goes on from the labels.
            history = History()
        by_hand = Runs.combine(
            lambda old, new, k: np.where(old == new, k, np.where(new, new, -old) if drawn else new * (k > 0)),
            *(Runs.of(before), labels, model._drawn if model else ZEROS),
        )
        levels = {k: level for k, level in model.levels.items() if k not in given} if model else {}
        return cls(Committed(history, answers), levels, Region.of_shape(after.shape), by_hand)

    def only_drawn(self) -> "AppearanceModel | None":
        """Just what cannot be fitted again: which pixels were drawn by hand, if any were."""
        if self._drawn == ZEROS:
            return None
        return self if self._committed is NOTHING else AppearanceModel(NOTHING, {}, self._frame, self._drawn)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Plain arrays to store. `from_arrays` reads them in this and every later release."""
        arrays = _answers_to_arrays(self._committed.answers)
        if self._frame is None:
            return {"version": np.array(1), **arrays}
        arrays["shape"] = np.array([self._frame.shape], np.int32)
        arrays["levels"] = np.array([*self._levels.items()], np.int32).reshape(-1, 2)
        arrays |= history_to_arrays(self._committed.history)
        if self._drawn != ZEROS:
            arrays["drawn"] = np.stack([self._drawn.starts, self._drawn.values], 1)
        return {"version": np.array(_VERSION), **arrays}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "AppearanceModel":
        version = np.asarray(arrays.get("version", ()))
        if version.shape == () and version.dtype.kind in "iu" and version > _VERSION:
            raise InputError(f"The colour model has version {version}: it was made by a newer release.")
        try:
            answers = _answers_from_arrays(arrays)
            if version.tolist() == 1 and answers:
                return cls(Committed(History(), answers), {}, None)
            (shape,), levels = int_table(arrays, "shape", 3).tolist(), int_table(arrays, "levels", 2)
            if version.tolist() != _VERSION or not np.isin(levels[:, 1], range(LEVELS)).all():
                raise ValueError("the version or a level is unknown")
            frame = Region.of_shape(shape)
            committed, drawn = Committed(history_from_arrays(arrays, frame), answers), ZEROS
            if "drawn" in arrays:
                drawn = checked_runs(int_table(arrays, "drawn", 2), frame, -MOST_OBJECTS)
            return cls(committed, dict(levels.tolist()), frame, drawn)
        except ValueError as error:
            raise InputError("The colour model is damaged.") from error


def check_model(model: AppearanceModel, features: Array) -> None:
    """It must be of the image that it is to serve."""
    frame = Region.of_shape(features.shape[1:-1])
    if model._frame not in (None, frame) or not all(
        frame.holds(answer.grid.window)
        and (answer.mixtures is None or answer.mixtures.shape[1] == len(features))
        for answer in model._committed.answers.values()
    ):
        raise InputError("The colour model was fitted to an image of another size, or with other channels.")


def _answers_to_arrays(objects: Mapping[int, CoarseAnswer]) -> dict[str, NDArray[Any]]:
    numbers = sorted(objects)
    answers = [objects[number] for number in numbers]
    groups = max((one.mixtures.shape[1] for one in answers if one.mixtures is not None), default=0)
    mixtures = np.zeros((len(answers), 2, groups, COMPONENTS, GAUSSIAN_FLOATS), np.float32)
    for place, one in zip(mixtures, answers, strict=True):
        place[...] = 0 if one.mixtures is None else one.mixtures
    rows = [
        (k, *a.grid.window, *a.grid.factors, a.contrast_gain) for k, a in zip(numbers, answers, strict=True)
    ]
    planes = [np.stack([one.log_odds, one.nearness], -1).reshape(-1, 2) for one in answers]
    leanings = np.concatenate([np.empty((0, 2), np.int16), *planes])
    return {"objects": np.array(rows, np.int32).reshape(-1, 11), "mixtures": mixtures, "leanings": leanings}


def _answers_from_arrays(arrays: Mapping[str, NDArray[Any]]) -> dict[int, CoarseAnswer]:
    rows = int_table(arrays, "objects", 11)
    mixtures, planes = (np.asarray(arrays.get(key, ())) for key in ("mixtures", "leanings"))
    grids = _grids(rows)
    counts = [grid.cells.cells for grid in grids]
    is_whole = (
        (*mixtures.shape[:2], *mixtures.shape[3:]) == (len(rows), 2, COMPONENTS, GAUSSIAN_FLOATS)
        and (mixtures.dtype.kind, planes.dtype.kind, planes.shape) == ("f", "i", (sum(counts), 2))
        and np.isfinite(mixtures).all()
    )
    if not is_whole:
        raise ValueError("the answers' arrays do not match")
    objects, parts = {}, np.split(planes, np.cumsum(counts, dtype=int))[:-1]
    for row, grid, mixture, part in zip(rows.tolist(), grids, mixtures, parts, strict=True):
        log_odds, nearness = part.T.reshape(2, *grid.cells.shape).astype(np.int16, order="C")
        gaussians = mixture.astype(np.float32, order="C") if mixture.any() else None
        objects[row[0]] = CoarseAnswer(grid, log_odds, gaussians, row[-1], nearness=nearness)
    return objects


def _grids(rows: NDArray[Any]) -> list[CoarseGrid]:
    """The grids of the rows of "objects"."""
    factors, gains, sizes = rows[:, 7:10], rows[:, 10], rows[:, 6:3:-1] - rows[:, 3:0:-1]
    is_too_low = (rows < 0).any() or (rows[:, [0, 7, 8, 9, 10]] < 1).any()
    if is_too_low or (gains > MOST_GAIN).any() or (factors > sizes).any():
        raise ValueError("a grid is unsound")
    return [CoarseGrid(Region(*row[1:7]), tuple(row[7:10])) for row in rows.tolist()]
