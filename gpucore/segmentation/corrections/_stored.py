"""A history as plain arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import Region
from gpucore.segmentation.corrections._history import GIVEN, Commit, History, ObjectPrompt, Origin
from gpucore.segmentation.corrections._runs import UNCHANGED, Runs
from gpucore.segmentation.learned._encoding import LEVELS
from gpucore.segmentation.prompts._numbers import MOST_OBJECTS

# "commits" has a row for each: its origin, whether there was a prior, and its numbers of runs of strokes,
# of runs of labels and of solved objects. "runs" has a row for each of those runs: its start and value.
# "solved" has a row for each of those objects: its number, its level, and its box or zeros.
_COLUMNS = {"commits": 5, "runs": 2, "solved": 8}
_NO_LEVEL, _DELETED, _GIVEN = -1, -2, -3


def history_to_arrays(history: History) -> dict[str, NDArray[Any]]:
    commits, solved, runs = [], [], [np.empty((0, 2), np.int32)]
    for one in history.commits:
        commits.append(
            (one.origin, one.has_prior, len(one.strokes.starts), len(one.labels.starts), len(one.solved))
        )
        runs += [np.stack([plane.starts, plane.values], 1) for plane in (one.strokes, one.labels)]
        for number, prompt in one.solved.items():
            box, level, is_given = prompt or (None, _DELETED, False)
            level = _GIVEN if is_given else level
            solved.append((number, _NO_LEVEL if level is None else level, *(box or [0] * 6)))
    tables = zip(_COLUMNS.items(), (commits, np.concatenate(runs), solved), strict=True)
    return {key: np.asarray(rows, np.int32).reshape(-1, columns) for (key, columns), rows in tables}


def history_from_arrays(arrays: Mapping[str, NDArray[Any]], frame: Region) -> History:
    """Raises ValueError unless they are those of an image of that size."""
    commits, runs, solved = (int_table(arrays, key, columns) for key, columns in _COLUMNS.items())
    counts = commits[:, 2:].astype(np.int64)
    if (counts < (1, 1, 0)).any() or (counts[:, :2].sum(), counts[:, 2].sum()) != (len(runs), len(solved)):
        raise ValueError("the counts do not add up")
    planes = iter(np.split(runs, np.cumsum(counts[:, :2])))
    history = History()
    for (origin, has_prior, *_), rows in zip(
        commits.tolist(), np.split(solved, np.cumsum(counts[:, 2])), strict=False
    ):
        strokes, labels = (checked_runs(next(planes), frame) for _ in range(2))
        objects = {row[0]: _prompt(row, frame) for row in rows.tolist()}
        history = history.then(Commit(strokes, labels, objects, Origin(origin), bool(has_prior)))
        if not labels.distinct - {UNCHANGED} <= history.objects.keys():
            raise ValueError("a label is of no object")
    return history


def int_table(arrays: Mapping[str, NDArray[Any]], key: str, columns: int) -> NDArray[np.int32]:
    table = np.asarray(arrays.get(key, ()))
    if table.dtype.kind != "i" or table.shape[1:] != (columns,):
        raise ValueError(f"{key} is no table")
    return table.astype(np.int32)


def checked_runs(rows: NDArray[np.int32], frame: Region, least: int = UNCHANGED) -> Runs:
    starts, values = rows.T.copy()
    is_in_order = (
        starts[:1].tolist() == [0] and (np.diff(starts.astype(np.int64), append=frame.cells) > 0).all()
    )
    if not is_in_order or not np.diff(values).all() or values.min() < least or values.max() > MOST_OBJECTS:
        raise ValueError("the runs are unsound")
    return Runs(starts, values)


def _prompt(row: list[int], frame: Region) -> ObjectPrompt | None:
    number, level, box = row[0], row[1], Region(*row[2:]) if any(row[2:]) else None
    if (
        not 1 <= number <= MOST_OBJECTS
        or not _GIVEN <= level < LEVELS
        or (box and not (box.cells and frame.holds(box)))
    ):
        raise ValueError("an object is unsound")
    special = {_DELETED: None, _GIVEN: GIVEN, _NO_LEVEL: ObjectPrompt(box, None)}
    return special.get(level, ObjectPrompt(box, level))
