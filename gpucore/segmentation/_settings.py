"""What a user may tune."""

import os
from dataclasses import dataclass
from numbers import Real
from typing import Literal, get_args

from gpucore.runtime import InputError

Method = Literal["mincut", "watershed"]
_MOST_WEIGHT = 1000  # keeps every capacity within the 32-bit solver's range


@dataclass(frozen=True, kw_only=True)
class SegmentSettings:
    """The settings of `segment`, as a live segmentation and a project keep them."""

    smoothness: float = 1.0
    color_weight: float = 1.0
    method: Method = "mincut"
    connectivity: int = 6
    model: str | None = None

    def __post_init__(self) -> None:
        for name in ("smoothness", "color_weight"):
            weight = getattr(self, name)
            if not isinstance(weight, Real) or not 0 <= float(weight) <= _MOST_WEIGHT:
                raise InputError(f"{name} is {weight!r}; it must be a number from 0 to {_MOST_WEIGHT}.")
            object.__setattr__(self, name, float(weight))
        if self.method not in get_args(Method):
            raise InputError(f"method is {self.method!r}; it must be 'mincut' or 'watershed'.")
        if isinstance(self.model, os.PathLike):
            object.__setattr__(self, "model", os.fspath(self.model))
        if self.model is not None and not (isinstance(self.model, str) and self.model):
            raise InputError(f"model is {self.model!r}; give a name such as 'sam2.1-tiny', a folder or None.")
        if self.connectivity not in (6, 26):
            raise InputError(f"connectivity is {self.connectivity!r}; a voxel has 6 or 26 neighbours.")
        object.__setattr__(self, "connectivity", int(self.connectivity))
