"""Colours the regions of a label image so that those that touch differ, for the command and the window."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpucore


@dataclass(frozen=True)
class Regions:
    """`image` numbers the regions from 1, and the background 0. Region k has `labels[k - 1]` and is vertex
    k - 1 of `graph`."""

    labels: NDArray[Any]
    image: NDArray[np.int32]
    graph: gpucore.Graph

    @classmethod
    def of(cls, labels: NDArray[Any], *, include_zero: bool, backend: gpucore.BackendName) -> Regions:
        in_use = np.unique(labels)
        in_use = in_use if include_zero else in_use[in_use != 0]
        image = np.searchsorted(in_use, labels, side="right").astype(np.int32)
        touching = gpucore.region_graph(image, backend=backend)
        tails, heads = np.asarray(touching.tails), np.asarray(touching.heads)
        between_regions = tails > 0
        graph = gpucore.Graph(
            tails[between_regions] - 1, heads[between_regions] - 1, vertex_count=len(in_use)
        )
        return cls(in_use, image, graph)

    def painted(self, coloring: gpucore.Coloring) -> NDArray[np.int32]:
        """The image with each region's colour, from 1. The background stays 0."""
        return np.asarray(np.insert(coloring.colors + 1, 0, 0)[self.image])
