import pytest

from gpucore.pixels import Region
from gpucore.segmentation.expansion._cpu import CpuMoves
from gpucore.segmentation.expansion._cuda import CudaMoves


@pytest.fixture
def moved(monkeypatch):
    """A list that gets the object's number and its window, for each expansion move."""
    found = []
    for kind, method in ((CpuMoves, CpuMoves.apply_cut), (CudaMoves, CudaMoves.queue_cut)):

        def apply_cut(self, atlas, *rest, usual=method):
            found.extend((row[0], Region(*row[1:7])) for row in atlas.pieces.tolist())
            return usual(self, atlas, *rest)

        monkeypatch.setattr(kind, method.__name__, apply_cut)
    return found
