"""A session with no window, edited as the canvas would."""

import queue

import numpy as np

from kerf.document import Document, ImportedObject, changes_in, enclosed, imported_snapshot, sweep
from kerf.session import ExactEditor, ObjectEditor, Session, Slicer

Y, X = np.mgrid[:150, :240]


def rectangle(x0, y0, x1, y1):
    """A mask of the scene's shape."""
    return (x0 <= X) & (x1 > X) & (y0 <= Y) & (y1 > Y)


class Editing:
    """Each method returns once the mask has caught up."""

    def __init__(self, path, masks=None, backend="cpu"):
        self._posted = queue.SimpleQueue()
        self.session = Session(self._posted.put, backend)
        self.slicer = Slicer(self.session)
        self.objects = ObjectEditor(self.session, self.slicer)
        self.exact = ExactEditor(self.session, self.slicer, self.objects)
        self.errors, self.refusals = [], []
        self.session.error_raised.connect(self.errors.append)
        self.session.refused.connect(self.refusals.append)
        document = Document.of_image(path)
        if masks:
            objects = [
                ImportedObject(name, name, **{"mask" if isinstance(one, np.ndarray) else "box": one})
                for name, one in masks.items()
            ]
            document = Document(
                document.source, document.origin, imported_snapshot(document.labels.shape, objects)
            )
        self.show(document)

    @property
    def document(self):
        return self.session.current

    @property
    def busy(self):
        return self.session.solving

    def mask(self, number):
        return self.document.labels == number

    def changes(self):
        """The names of the changed and the added objects, and the sources of the deleted ones."""
        changed, added, deleted = changes_in(self.document.snapshot())
        return [one.entry.name for one in changed], [one.entry.name for one in added], deleted

    def wait(self):
        while self.busy:
            self._posted.get(timeout=240)()
        assert not self.errors
        assert self.session.solver.gpu_error is None

    def show(self, document):
        self.session.show(document)
        self.wait()

    def stroke(self, points, mark, diameter=5, each_dab=lambda: None, corrected=None):
        section = self.slicer.section
        self.session.begin_stroke(corrected)
        for start, end in zip([points[0], *points], points, strict=False):
            self.session.stamp(section.in_image(sweep(start, end, diameter, section.bounds)), mark)
            self.wait()
            each_dab()
        self.session.end_stroke()
        self.wait()

    def rectangle(self, x0, y0, x1, y1):
        """As a footprint on the slice that is shown."""
        section = self.slicer.section
        return section.in_image(enclosed([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], section.bounds))

    def draw(self, *ends):
        self.do(self.exact.add, self.rectangle(*ends), "Polygon")

    def cut_away(self, *ends):
        self.do(self.exact.remove, self.rectangle(*ends), "Polygon")

    def lock(self):
        self.do(self.objects.toggle_lock, self.objects.selected)

    def add(self, box=None):
        self.objects.add()
        if box:
            self.objects.set_box(box)
        self.wait()
        return self.objects.number

    def do(self, call, *arguments):
        call(*arguments)
        self.wait()

    def undo(self):
        self.do(self.session.change, Document.undo)

    def close(self):
        self.session.close()
