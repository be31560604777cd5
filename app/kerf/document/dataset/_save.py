"""Writes the unsaved changes into the annotation files.

For each file: the work notes what is about to be written, the file is replaced, and the work notes that it
was. Wherever that stops, the next save finds each object under one of its noted identities, and goes on.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

import gpucore
from gpucore.io.annotations.editing import Annotation, Frame, ImageAnnotations, Revision
from kerf.document.dataset._changes import Change, identity, identity_in, places_of
from kerf.document.dataset._classes import ClassList
from kerf.document.dataset._files import AnnotationFiles, ChangedMeanwhileError
from kerf.document.dataset._merge import NO_CLASS
from kerf.document.dataset._work import WorkFolder

_ATTEMPTS = 3


class Saved(NamedTuple):
    """How many images were written. Each of `failures` is about one that was not."""

    images: int
    notes: tuple[str, ...] = ()
    failures: tuple[str, ...] = ()


@dataclass
class _Plan:
    before: ImageAnnotations
    changes: dict[str, Change]
    revision: Revision = field(default_factory=Revision)
    written: dict[str, Annotation] = field(default_factory=dict)
    contested: list[str] = field(default_factory=list)  # the classes of objects that others have changed too


class Saving:
    """`frame_of` gives an image's frame, from its name and, if the work knows that, its shape."""

    def __init__(
        self,
        files: AnnotationFiles,
        work: WorkFolder,
        classes: ClassList,
        frame_of: Callable[[str, tuple[int, ...] | None], Frame],
        tolerance: float,
    ) -> None:
        self._files, self._work, self._classes = files, work, classes
        self._frame_of, self._tolerance = frame_of, tolerance
        self.done: list[str] = []
        self.notes: list[str] = []
        self.failures: dict[str, str] = {}
        self.left_out: set[str] = set()  # "masks" and "class names", if the files have no room for them

    def save(self, names: list[str]) -> None:
        for group in self._files.groups(names):
            for _ in range(_ATTEMPTS):
                try:
                    self._save_together(group)
                except (gpucore.InputError, OSError) as error:
                    self.failures[group[0]] = explained(error)
                    if isinstance(error, ChangedMeanwhileError):
                        continue
                break

    def _save_together(self, names: list[str]) -> None:
        self._files.prepare(one.name for one in self._classes)
        plans = {}
        for name in names:
            self.failures.pop(name, None)
            try:
                plans[name] = self._plan(name)
            except (gpucore.InputError, OSError) as error:
                self.failures[name] = f"{name}: {explained(error)}"
        if not plans:
            return
        for name, plan in plans.items():
            self._note(name, plan, is_written=False)
        self._files.write(
            {name: (plan.before, plan.revision) for name, plan in plans.items()}, self._classes.numbers
        )
        for name, plan in plans.items():
            self._note(name, plan, is_written=True)
            self.done.append(name)
            self.left_out.update(_left_out(plan))
            if plan.contested:
                self.notes.append(
                    f"{name}: another program has changed or deleted an object that you changed too "
                    f"({', '.join(plan.contested)}). Its version and yours are both kept."
                )

    def _plan(self, name: str) -> _Plan:
        with self._work.lock:
            work = self._work.read(name)
        changes = work.changes if work else {}
        before = self._files.annotations(name, self._frame_of(name, work.shape if work else None))
        plan, places = _Plan(before, {}), places_of(changes, before.annotations)
        for key, change in changes.items():
            if change.is_unsaved:
                self._revise(plan, key, change, places.get(key))
        before.read_back(plan.revision)
        return plan

    def _revise(self, plan: _Plan, key: str, change: Change, place: int | None) -> None:
        before, wanted, saved = plan.before, change.wanted, change.saved
        theirs = None if place is None else before.annotations[place]
        is_first = theirs is not None and identity_in(key) in ("", identity(theirs))
        plan.changes[key] = change = replace(change, first=theirs.record) if theirs and is_first else change
        if theirs is None and saved and (wanted or not change.was_interrupted):
            plan.contested.append(saved.name)
        new = None
        if wanted:
            record, shape = theirs.record if theirs else change.first, wanted.shape(len(before.frame.shape))
            keeps_outline = wanted.is_as_drawn and not before.is_raster
            if keeps_outline and not (theirs and saved and saved.is_as_drawn and not change.was_interrupted):
                record, keeps_outline = change.first or record, change.first is not None
            new = before.revised(
                record, wanted.name, None if keeps_outline else shape, change.number, self._tolerance
            )
            plan.written[key] = new
        if place is not None:
            plan.revision.replaced[place] = new
        elif new:
            plan.revision.added.append(new)

    def _note(self, name: str, plan: _Plan, *, is_written: bool) -> None:
        """The user may have gone on meanwhile, so the work is read again."""
        with self._work.lock:
            if not plan.changes or (work := self._work.read(name)) is None:
                return
            changes = dict(work.changes)
            for key, planned in plan.changes.items():
                new = (identity(plan.written[key]),) if key in plan.written else ()
                # It is gone from the work if the user has undone it.
                change = replace(
                    changes.get(key) or replace(planned, wanted=planned.start), first=planned.first
                )
                if is_written:
                    changes[key] = replace(
                        change, saved=planned.wanted, identities=new, was_interrupted=False
                    )
                else:
                    identities = tuple(dict.fromkeys((*change.identities, *new)))
                    changes[key] = replace(change, identities=identities, was_interrupted=True)
            self._work.write(replace(work, changes=changes))


def _left_out(plan: _Plan) -> Iterator[str]:
    for key, written in plan.written.items():
        wanted = plan.changes[key].wanted
        assert wanted is not None
        if wanted.mask is not None and written.shape and written.shape.mask is None:
            yield "masks"
        if wanted.name not in (written.label, NO_CLASS):
            yield "class names"


def explained(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)
