"""The Click tool: the preview under the cursor, the click that takes it, and whole or part."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

import gpucore
from kerf.document import BACKGROUND, sweep
from kerf.session._event import Event
from kerf.session._objects import ObjectEditor
from kerf.session._pretrained import Pretrained
from kerf.session._session import Session
from kerf.session._slicer import Slicer
from kerf.session._worker import Worker

T = TypeVar("T")
Pixel = tuple[int, int]

_LEVEL_NAMES = ("The whole", "A part", "A smaller part")
_WIDEST_DOT = 21  # pixels. The model would take a wider mark for a stroke.
_INSET = 0.05  # of the picture, round the box that stands for its subject where there is no model


class Clicks:
    """Only an object's first click is previewed. Later ones are corrections.

    Attributes:
        preview: What a click would take now, if the model can say.
    """

    def __init__(self, session: Session, slicer: Slicer, objects: ObjectEditor, model: Pretrained) -> None:
        self.preview_changed = Event[[]]()
        self.preview: gpucore.Preview | None = None
        self._session, self._slicer, self._objects, self._model = session, slicer, objects, model
        self._worker = Worker("preview", session.post)
        self._pixel: Pixel | None = None
        self._level: int | None = None  # None leaves the choice to the model
        self._asked: object = None
        self._awaits_mask = self._wants_subject = False
        session.document_changed.connect(self._forget)
        session.mask_changed.connect(lambda _: self._stop_awaiting())
        session.metadata_changed.connect(self._follow)
        objects.selection_changed.connect(self._follow)
        model.changed.connect(self._follow)

    @property
    def busy(self) -> bool:
        return self._worker.busy

    def hover(self, pixel: Pixel | None) -> None:
        """None where a click would take nothing, as outside the image or with another tool."""
        if pixel != self._pixel:
            self._pixel = pixel
            self._follow()

    def click(self, pixel: Pixel, diameter: float, *, is_object: bool) -> None:
        """Marks a dot on the slice that is shown."""
        section, number = self._slicer.section, self._objects.number
        dot = sweep(pixel, pixel, min(diameter, _WIDEST_DOT), section.bounds, section.stretch)
        assert dot is not None
        if is_object and not self._session.current.is_marked(number):
            # The preview stays until the mask takes its place, so that the object does not blink.
            level, self._level, self._awaits_mask = self._level, None, True
            self._session.take(section.in_image(dot), number, level)
        elif is_object:
            self._session.correct(section.in_image(dot), number)
        else:
            self._session.correct(section.in_image(dot), BACKGROUND, number)

    def step_level(self) -> None:
        """From the whole to a part, to a smaller part, and round: of the preview, or of a lone click."""
        document, entry, encoding = self._session.current, self._objects.selected, self._encoding
        self._session.end_stroke()
        if encoding is None:
            self._session.announced.emit("Only the model can tell a whole from its parts, in a picture.")
        elif not document.is_marked(entry.number):
            shown = self.preview.level if self._level is None and self.preview else self._level
            self._level = self._announce_next(shown)
            self._follow()
        elif (pixel := self._lone_click()) is None:
            self._session.announced.emit("Whole and part are for an object that has one click and no more.")
        elif entry.level is not None:
            self._session.set_level(self._announce_next(entry.level), entry.number)
        else:

            def step_from(taken: gpucore.Preview | None) -> None:
                if document is self._session.document and self._objects.selected == entry:
                    self._session.set_level(self._announce_next(taken.level if taken else None), entry.number)

            self._ask(lambda: encoding.preview(*pixel), step_from)

    def select_subject(self) -> None:
        """Give the selected object a box round the picture's subject. Waits for a model that is coming."""
        document, number = self._session.current, self._objects.number

        def take(box: tuple[int, ...]) -> None:
            if document is self._session.document and number in document.metadata.by_number:
                self._session.announced.emit("")
                self._session.set_box(box, number)

        self._wants_subject = self._model.is_coming
        if self._wants_subject:
            self._session.announced.emit("The subject will be selected when the model is ready.")
        elif (encoding := self._encoding) is not None:
            self._session.announced.emit("Looking for the subject…")
            self._ask(encoding.subject, take)
        else:
            height, width = document.labels.shape
            take(document.bounds.grown(0, -int(_INSET * height), -int(_INSET * width)).box(2))

    def close(self) -> None:
        self._worker.close()

    @property
    def _encoding(self) -> gpucore.ImageEncoding | None:
        ready = self._model.ready
        uses_model = ready is not None and self._session.current.metadata.settings.method == "mincut"
        return ready.encoding if ready and uses_model else None

    def _forget(self) -> None:
        self._level, self._asked, self._awaits_mask, self._wants_subject = None, None, False, False
        self._show(None)

    def _stop_awaiting(self) -> None:
        if self._awaits_mask:
            self._awaits_mask = False
            self._follow()

    def _follow(self) -> None:
        """One question at a time. Where the cursor has been meanwhile is skipped."""
        if self._wants_subject and not self._model.is_coming:
            self.select_subject()
        self._awaits_mask &= self._session.solving
        if self._awaits_mask:
            return
        encoding, pixel, level = self._encoding, self._pixel, self._level
        if encoding is None or pixel is None or self._session.current.is_marked(self._objects.number):
            self._asked = None
            self._show(None)
        elif not self._worker.busy and self._asked != (encoding, pixel, level):
            self._asked = encoding, pixel, level
            self._ask(lambda: encoding.preview(*pixel, level), self._take_preview)

    def _take_preview(self, preview: gpucore.Preview | None) -> None:
        if self._asked is not None and not self._awaits_mask:
            self._show(preview)

    def _show(self, preview: gpucore.Preview | None) -> None:
        if preview is not self.preview:
            self.preview = preview
            self.preview_changed.emit()

    def _ask(self, question: Callable[[], T], take: Callable[[T], object]) -> None:
        def succeed(answer: T) -> None:
            take(answer)
            self._follow()

        def fail(error: BaseException) -> None:
            if isinstance(error, gpucore.DeviceError) and self._session.solver.backend == "cuda":
                self._session.solver.fall_to_cpu(error)
            else:
                self._session.error_raised.emit(error)

        self._worker.submit(question, succeed, fail)

    def _announce_next(self, level: int | None) -> int:
        following = 0 if level is None else (level + 1) % len(_LEVEL_NAMES)
        self._session.announced.emit(_LEVEL_NAMES[following])
        return following

    def _lone_click(self) -> Pixel | None:
        """Where the selected object was clicked, if that is its only prompt."""
        document, entry = self._session.current, self._objects.selected
        (stroked,) = document.stroked_slices(0).nonzero()
        rows, columns = np.nonzero(document.strokes[stroked] == entry.number)
        if (
            entry.box
            or entry.exact
            or not len(rows)
            or max(np.ptp(stroked[rows]), np.ptp(columns)) >= _WIDEST_DOT
        ):
            return None
        return round(columns.mean()), round(stroked[rows].mean())
