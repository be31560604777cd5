import pytest

from tests.document.conftest import boxed, document, pump, scene
from tests.session.editing import Editing

__all__ = ["boxed", "document", "pump", "scene"]


@pytest.fixture
def edit(scene):
    """Opens the scene, or another file, with imported masks or boxes by name."""
    made = []

    def start(masks=None, path=scene.path, backend="cpu"):
        made.append(Editing(path, masks, backend))
        return made[-1]

    yield start
    for one in made:
        one.close()
