"""Gets the pretrained model ready in the background: its download, its loading, and the images' encodings."""

import ctypes
import importlib.util
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

import gpucore
from kerf import pipeline
from kerf.collector import loading_for_good
from kerf.document import Document, Snapshot, is_project, load_project
from kerf.session._event import Event
from kerf.session._opener import Opener
from kerf.session._queue import ReadyModel
from kerf.session._session import Session
from kerf.session._worker import Worker

T = TypeVar("T")

_KEPT_ENCODINGS = 3  # the open image's, the last one's and the next one's


class _Need(NamedTuple):
    """All that decides which model runs, and where."""

    asked: str
    backend: gpucore.BackendName
    is_stack: bool


class Pretrained:
    """Until the model is `ready` for the open image, the solver works from colours.

    Attributes:
        asked: "auto", "none" or a model's name.
        progress: Of the job under way.
        problem: Why the model cannot be had. Nothing more is tried until `choose` is called or, if it was
            an image that could not be encoded, until another is opened.
    """

    def __init__(self, session: Session, opener: Opener, asked: str) -> None:
        self.changed = Event[[]]()  # An attribute, `ready` or `is_coming`.
        self.done_without = Event[[str]]()  # Why "auto" uses colours, in one line.
        self.asked = pipeline.asked_model(asked)
        self.progress: gpucore.Progress | None = None
        self.problem: str | None = None
        self._session, self._opener = session, opener
        self._worker = Worker("model", session.post)
        self._cancel = threading.Event()
        self._models: dict[_Need, gpucore.LoadedModel | None] = {}
        self._encodings: dict[tuple[_Need, str], gpucore.ImageEncoding] = {}  # the last used comes last
        self._looked_ahead: tuple[_Need, Path | None] | None = None
        self._solver_was = session.solver.backend, session.solver.warming_up
        self._cut_by_colors: Snapshot | None = None  # for want of an encoding of the chosen channels
        session.solver.queue.find_model = lambda: self.ready
        session.solver.changed.connect(self._follow_solver)
        session.document_changed.connect(self._follow_document)
        session.state_replaced.connect(self._follow_channels)
        self._advance()

    @property
    def ready(self) -> ReadyModel | None:
        """A picture needs its encoding too. A volume's slices are encoded as they are asked about."""
        document, need = self._session.document, self._need
        if document is None or (model := self._models.get(need)) is None:
            return None
        encoding = self._encodings.get((need, _seen(document)))
        return ReadyModel(model, encoding) if encoding or need.is_stack else None

    @property
    def is_coming(self) -> bool:
        """Whether the open image is still waiting for a model."""
        may_have_one = self._models.get(self._need, True) is not None
        return self._is_wanted and may_have_one and self._session.document is not None and not self.ready

    @property
    def busy(self) -> bool:
        return self._worker.busy or self.is_coming

    def choose(self, asked: str) -> None:
        """Choosing the same one tries again."""
        asked = pipeline.asked_model(asked)
        if asked != self.asked:
            self._cancel.set()
            self._encodings.clear()
        self.asked, self.problem = asked, None
        self._advance()

    def cancel(self) -> None:
        """Stop the download."""
        self._cancel.set()
        self.problem = "The model's download was cancelled."
        self.changed.emit()

    def close(self) -> None:
        self._cancel.set()
        self._worker.close()

    @property
    def _is_wanted(self) -> bool:
        return self.asked != "none" and self.problem is None

    @property
    def _need(self) -> _Need:
        document = self._session.document
        is_stack = document is not None and document.source.image.is_stack
        return _Need(self.asked, self._session.solver.backend, is_stack)

    def _follow_channels(self) -> None:
        document = self._session.current
        was_encoded = any(seen.startswith(document.source.fingerprint) for _, seen in self._encodings)
        waits = was_encoded and self.is_coming
        self._cut_by_colors = document.snapshot() if waits and document.metadata.needs_refit else None
        self._advance()

    def _cut_with_model(self) -> None:
        """In the place of the colours' answer, unless the user has gone on from that."""
        before, self._cut_by_colors = self._cut_by_colors, None
        if before is None:
            return
        now = self._session.current
        if before.metadata.objects == now.metadata.objects and np.array_equal(before.strokes, now.strokes):
            self._session.solver.queue.refit()

    def _follow_document(self) -> None:
        self._cut_by_colors = None
        if self._models.get(self._need):
            self.problem = None
        self._advance()

    def _follow_solver(self) -> None:
        now = self._session.solver.backend, self._session.solver.warming_up
        if now != self._solver_was:
            self._solver_was = now
            self._advance()

    def _advance(self) -> None:
        """Begin the most urgent job, unless one is under way."""
        solver, document, need = self._session.solver, self._session.document, self._need
        if document is not None and (key := (need, _seen(document))) in self._encodings:
            self._encodings[key] = self._encodings.pop(key)
        may_lack_gpu = solver.warming_up and solver.backend == "cuda"
        if self._is_wanted and not self._worker.busy and not may_lack_gpu:
            self._begin_job(document, need)
        self.changed.emit()

    def _begin_job(self, document: Document | None, need: _Need) -> None:
        if document is None:
            if self._looked_ahead != (need, None):
                self._looked_ahead = need, None
                self._run(partial(_load_if_downloaded, need), lambda _: None)
        elif need not in self._models:
            self._run(partial(self._load, need), partial(self._take_model, need))
        elif (model := self._models[need]) and not need.is_stack:
            following = self._opener.siblings[self._opener.position + 1 :][:1]
            if (need, _seen(document)) not in self._encodings:
                self.progress = gpucore.Progress("encoding the image", 0)
                encode = partial(self._encode, need, model, _seen(document), document.image)
                self._run(encode, self._take_encoding)
            elif following and self._looked_ahead != (need, following[0]):
                self._looked_ahead = need, following[0]
                self._run(partial(self._encode_file, need, model, following[0]), self._take_encoding)

    def _run(self, work: Callable[[], T], done: Callable[[T], object]) -> None:
        cancel = self._cancel = threading.Event()

        def succeed(result: T) -> None:
            self.progress = None
            if not cancel.is_set():
                done(result)
            self._advance()

        def fail(error: BaseException) -> None:
            self.progress = None
            if isinstance(error, gpucore.DeviceError) and backend == "cuda":
                self._encodings.clear()
                self._session.solver.fall_to_cpu(error)
            elif not cancel.is_set():
                self.problem = str(error)
                self._session.error_raised.emit(error)
            self._advance()

        backend = self._session.solver.backend
        self._worker.submit(work, succeed, fail)

    def _take_model(self, need: _Need, outcome: gpucore.LoadedModel | str | None) -> None:
        if isinstance(outcome, str):
            self.problem = outcome
            self.done_without.emit(outcome)
        else:
            self._models[need] = outcome

    def _take_encoding(self, made: dict[tuple[_Need, str], gpucore.ImageEncoding]) -> None:
        self._encodings |= made
        while len(self._encodings) > _KEPT_ENCODINGS:
            del self._encodings[next(iter(self._encodings))]
        if self.ready:
            self._cut_with_model()

    def _show_progress(self, progress: gpucore.Progress) -> None:
        self.progress = progress
        self.changed.emit()

    # The rest runs on the worker's thread.

    def _load(self, need: _Need) -> gpucore.LoadedModel | str | None:
        """Text says why "auto" has no model."""
        notes: list[str] = []
        choose = partial(
            pipeline.choose_model,
            need.asked,
            pipeline.uses_of(need.is_stack),
            notes.append,
            progress=lambda progress: self._session.post(partial(self._show_progress, progress)),
            cancel=self._cancel,
        )
        if model := choose():
            with _importing_torch():
                model = choose(backend=need.backend)
        if model is None:
            return notes[0] if notes else None
        return gpucore.LoadedModel(model.name, model.revision, model.device or "cpu")

    def _encode(
        self, need: _Need, model: gpucore.LoadedModel, seen: str, image: gpucore.io.Image
    ) -> dict[tuple[_Need, str], gpucore.ImageEncoding]:
        if image.is_stack or (need, seen) in self._encodings:
            return {}
        encoding = gpucore.ImageEncoding(
            image.cut_colors, model.name, channel_axis=-1, backend=need.backend, cancel=self._cancel
        )
        if not self._encodings:
            encoding.preview(0, 0)  # The first question is slow, and should not be the user's.
        return {(need, seen): encoding}

    def _encode_file(
        self, need: _Need, model: gpucore.LoadedModel, path: Path
    ) -> dict[tuple[_Need, str], gpucore.ImageEncoding]:
        """What is wrong with a file is said when the user opens it."""
        try:
            document = load_project(path) if is_project(path) else Document.of_image(path)
            return self._encode(need, model, _seen(document), document.image)
        except (gpucore.InputError, gpucore.DeviceError, OSError, MemoryError):
            return {}


def _seen(document: Document) -> str:
    """Names what the model is shown: the pixels, in the channels that the cut uses."""
    return f"{document.source.fingerprint} {document.metadata.channels}"


def _load_if_downloaded(need: _Need) -> None:
    """Saves time while the user looks for a file. Only an image is reason enough to download."""
    name = pipeline.AUTO_MODEL if need.asked == "auto" else need.asked
    with suppress(gpucore.ModelError):
        gpucore.fetch_model(name, download=False)
        with _importing_torch():
            gpucore.load_model(name, backend=need.backend)


@contextmanager
def _importing_torch() -> Iterator[None]:
    """Keeps the window moving. Importing PyTorch would hold the GIL for half a second at a time.

    It does so while its libraries load, and while the collector walks its million new objects.
    """
    spec = None if "torch" in sys.modules else importlib.util.find_spec("torch")
    if spec is None:
        yield
        return
    if sys.platform == "linux" and spec.origin:
        # A foreign call gives up the GIL, which `import` and `ctypes.CDLL` do not.
        dlopen, folder = ctypes.CDLL(None).dlopen, Path(spec.origin).with_name("lib")
        dlopen.restype = ctypes.c_void_p
        if dlopen(os.fsencode(folder / "libtorch_global_deps.so"), os.RTLD_NOW | os.RTLD_GLOBAL):
            dlopen(os.fsencode(folder / "libtorch_python.so"), os.RTLD_NOW)
    with loading_for_good():
        yield
