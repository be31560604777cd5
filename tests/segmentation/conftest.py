import pytest

from gpucore.pixels import Region
from gpucore.segmentation.expansion._cpu import CpuMoves
from gpucore.segmentation.expansion._cuda import CudaMoves


@pytest.fixture
def moved(monkeypatch):
    """A list that gets the object's number and its window, for each expansion move."""
    found = []
    for kind in (CpuMoves, CudaMoves):

        def apply_cut(self, atlas, *rest, usual=kind.apply_cut):
            found.extend((row[0], Region(*row[1:7])) for row in atlas.pieces.tolist())
            return usual(self, atlas, *rest)

        monkeypatch.setattr(kind, "apply_cut", apply_cut)
    return found
