import queue

import pytest

from kerf.document import Document
from kerf.session._queue import SolveQueue
from tests.document.scene import Scene


class Pump:
    """A `SolveQueue` whose answers reach the document only when the test says so."""

    def __init__(self, document):
        self._posted = queue.SimpleQueue()
        self.outcomes = []
        self.live = SolveQueue(self._posted.put, self.outcomes.append)
        self.live.attach(document, "cpu")

    @property
    def has_answer(self):
        return not self._posted.empty()

    def deliver(self):
        self._posted.get(timeout=240)()

    def finish(self):
        while self.live.busy:
            self.deliver()


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path / "images" / "scene.png")


@pytest.fixture
def document(scene):
    return Document.of_image(scene.path)


@pytest.fixture
def pump(document):
    made = Pump(document)
    yield made
    made.live.close()


@pytest.fixture
def boxed(document, pump, scene):
    """The scene's document with its box drawn and solved."""
    document.set_box(scene.box)
    pump.live.prompt_finished()
    pump.finish()
    return document
