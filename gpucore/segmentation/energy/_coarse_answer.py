"""What the energy needs to know of an object, whichever source found it."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpucore.runtime import Array, Backend, to_host
from gpucore.segmentation.energy._stroke_influence import StrokeInfluence
from gpucore.segmentation.features._coarse_grid import CoarseGrid, CoarseGrids


class CoarseAnswer(NamedTuple):
    """Roughly where one object lies. Its arrays are on the image's backend, and are given away with it.

    Attributes:
        grid: Cells of any size, over a window that holds the object's box, or its strokes if it has no box.
        log_odds: For each cell, as int16 with LOG_ODDS_UNITS to a nat. They must lie within 50 nats of 0.
        mixtures: Those of a `DataTerm`, if the source can also judge each pixel by its colour.
        contrast_gain: See `FeatureScale`. It applies to the mixtures and to the pairwise term.
        influence: A source that has measured the distances from the strokes hands them on, to save time.
        nearness: See `StrokeInfluence.add_to`. A source leaves it out, and a stored answer has it.
    """

    grid: CoarseGrid
    log_odds: Array
    mixtures: Array = None
    contrast_gain: int = 1
    influence: StrokeInfluence | None = None
    nearness: Array = None

    def moved(self, move: Callable[[Array], Array]) -> "CoarseAnswer":
        """With its arrays taken to the host or to a device."""
        mixtures = None if self.mixtures is None else move(self.mixtures)
        return self._replace(log_odds=move(self.log_odds), mixtures=mixtures, nearness=move(self.nearness))


class CoarseAnswers(NamedTuple):
    """The answers of a batch of objects, in shared arrays. Either all have mixtures, or none.

    Only the rows that are `chosen` count. The others' objects have a better answer elsewhere, or are gone.
    """

    grids: CoarseGrids
    log_odds: Array
    mixtures: Array
    contrast_gains: NDArray[np.int64]
    chosen: NDArray[np.bool_]
    influence: StrokeInfluence | None = None
    nearness: Array = None

    @classmethod
    def of(cls, backend: Backend, answers: Mapping[int, CoarseAnswer]) -> "CoarseAnswers":
        grids, log_odds, mixtures, gains, influences, nearness = zip(*answers.values(), strict=True)

        def joined(arrays: tuple[Array, ...]) -> Array:
            if arrays[0] is None or len(arrays) == 1:
                return None if arrays[0] is None else backend.xp.ascontiguousarray(arrays[0])
            return backend.xp.concatenate([array.reshape(-1) for array in arrays])

        return cls(
            CoarseGrids.of(dict(zip(answers, grids, strict=True))),
            joined(log_odds),
            None if mixtures[0] is None else joined(mixtures).reshape(len(answers), *mixtures[0].shape),
            np.array(gains, np.int64),
            np.ones(len(answers), bool),
            influences[0] if len(answers) == 1 else None,
            joined(nearness),
        )

    @property
    def numbers(self) -> list[int]:
        return list(self.grids.numbers[self.chosen].tolist())

    def on_host(self) -> "CoarseAnswers":
        mixtures, nearness = (None if one is None else to_host(one) for one in (self.mixtures, self.nearness))
        return self._replace(
            log_odds=to_host(self.log_odds), mixtures=mixtures, influence=None, nearness=nearness
        )

    def items(self) -> Iterator[tuple[int, CoarseAnswer]]:
        """Each object's number and answer, whose arrays are views."""
        grids = self.grids
        for row in np.flatnonzero(self.chosen).tolist():
            yield (
                int(grids.numbers[row]),
                CoarseAnswer(
                    grids[row],
                    grids.part(self.log_odds, row),
                    None if self.mixtures is None else self.mixtures[row],
                    int(self.contrast_gains[row]),
                    self.influence if len(grids) == 1 else None,
                    None if self.nearness is None else grids.part(self.nearness, row),
                ),
            )
