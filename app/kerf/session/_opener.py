"""Opens images, projects and data sets off the session's thread, and steps through their images."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

import gpucore
from kerf.document import (
    Document,
    LargeImage,
    LargeImageError,
    Preview,
    ReadOptions,
    files_beside,
    first_file,
    is_project,
    preview_of,
    stem_of,
)
from kerf.document.dataset import DataSet, is_data_set_file, open_data_set
from kerf.samples import SAMPLES
from kerf.session._autosaves import Opened
from kerf.session._data_set_work import Member, keeps_work, mark_started, open_member
from kerf.session._event import Event
from kerf.session._saver import Saver
from kerf.session._session import Session

# Documents that were left stay in memory up to this much, so that going back to one keeps its history.
KEPT_BYTES = 512 * 2**20
_FIRST_TRIES = 20  # A data set opens if one of this many images can be read.


@dataclass
class _Request:
    """`path` becomes the image's own, and `member` is filled in, as soon as they are known."""

    path: Path
    siblings: Sequence[Path] | None = None  # Known already, for a step through the folder.
    options: ReadOptions | None = None
    then: Callable[[], object] | None = None
    member: Member | None = None
    encoding: str | None = None
    as_image: bool = False


class Opener:
    """Of several requests in quick succession, only the last is shown.

    Attributes:
        path: The file that is shown. It can be an image whose work is in a project.
        member: Its place in a data set, if it was opened as a part of one.
        siblings: The data set's images, or else the files of its kind in its folder, itself included.
        position: The place among them that was asked for last.
        is_step: Whether it was reached by `go_to`.
        resume_at: For a data set's path, the image at which to go on.
    """

    def __init__(self, session: Session, saver: Saver, home: Path) -> None:
        self.requested = Event[[]]()
        self.opening = Event[[Preview]]()  # Just before the document is shown.
        self.prepared = Event[[Document]]()  # The same, with `member` up to date.
        self.opened = Event[[Opened]]()
        self.axes_needed = Event[[Path, gpucore.io.AmbiguousAxesError, Callable[[ReadOptions], None]]]()
        self.series_needed = Event[[Path, gpucore.io.AmbiguousSeriesError, Callable[[ReadOptions], None]]]()
        self.encoding_needed = Event[[gpucore.io.EncodingError, Callable[[str | None], None]]]()
        self.found_large = Event[[LargeImage]]()  # In place of `opened`.
        self.path = Path()
        self.member: Member | None = None
        self.siblings: Sequence[Path] = []
        self.position = 0
        self.is_step = False
        self.resume_at: dict[Path, Path] = {}
        self._session, self._saver, self._home = session, saver, home
        self._latest: _Request | None = None
        self._kept: list[Document] = []
        self._axes: str | None = None  # As last answered. A step to a file that they fit does not ask again.

    @property
    def data_set(self) -> DataSet | None:
        return self.member.data_set if self.member else None

    def open(
        self,
        path: Path,
        options: ReadOptions | None = None,
        then: Callable[[], object] | None = None,
        *,
        as_image: bool = False,
    ) -> None:
        """Open an image, a project, a folder or a file of annotations. `as_image` makes a folder a volume."""
        self._request(_Request(path.absolute(), None, options, then, as_image=as_image))

    def go_to(self, position: int) -> None:
        if 0 <= position < len(self.siblings):
            self.position = position
            member = self.member and Member(self.member.data_set, position)
            self._request(_Request(self.siblings[position], self.siblings, member=member))

    def _request(self, request: _Request) -> None:
        self._latest, session = request, self._session

        def begin() -> None:
            self.requested.emit()
            session.announced.emit(f"Opening {request.path.name}…")
            self._saver.autosave()  # The file to be opened may be this very one, under another name.
            session.disk.submit(
                lambda: self._load(request), session.in_turn, lambda error: self._fail(request, error)
            )

        # What is saved to a data set must be the mask that the user would have seen, and not an earlier one.
        waits = self.member is not None and not session.current.image.is_stack
        (session.when_solved if waits else session.in_turn)(begin)

    def _load(self, request: _Request) -> Callable[[], None]:
        """Runs on the disk's thread, and returns what is left to do on the session's."""
        if request is not self._latest:
            return lambda: None
        if request.member is not None:
            opened = open_member(self._saver.autosaves, request.member, request.options)
        elif request.siblings is not None or is_project(request.path):
            opened = self._saver.autosaves.open(request.path, request.options)
        elif not request.as_image and _is_data_set(request.path):
            opened = self._open_data_set(request)
        else:
            opened = self._open_image(request)
        path, samples = request.path, [sample.image for sample in SAMPLES]
        siblings: Sequence[Path]
        if request.member is not None:
            siblings, position = request.member.data_set.images, request.member.position
        else:
            siblings = request.siblings or (samples if path in samples else files_beside(path))
            position = siblings.index(path)
        preview = preview_of(opened.document.image)
        return lambda: self._show(request, siblings, position, opened, preview)

    def _open_data_set(self, request: _Request) -> Opened:
        try:
            data_set = open_data_set(request.path, self._home, request.encoding)
        except gpucore.InputError:
            if not request.path.is_dir() or not is_project(first := first_file(request.path)):
                raise
            request.path = first
            return self._saver.autosaves.open(first, request.options)
        if not keeps_work(data_set):
            mark_started(self._saver.autosaves, data_set)
        start, count, errors = self._start_of(data_set, request.path), len(data_set.images), []
        for step in range(min(count, _FIRST_TRIES)):
            member = request.member = Member(data_set, (start + step) % count)
            request.path = member.path
            try:
                opened = open_member(self._saver.autosaves, member, request.options)
            except gpucore.InputError as error:
                if _is_question(error):
                    raise
                errors.append(error)
            else:
                opened.problem = str(errors[0]) if errors else opened.problem
                return opened
        raise errors[0]

    def _start_of(self, data_set: DataSet, path: Path) -> int:
        last = self.resume_at.get(path) or self.resume_at.get(data_set.path)
        if path.is_file() and path != data_set.path:  # It may be one image's own annotations.
            stems = (stem_of(PurePath(data_set.name(place))) for place in range(len(data_set)))
            if (
                own := next((place for place, stem in enumerate(stems) if stem == path.stem), None)
            ) is not None:
                return own
        position = (last and data_set.index_of(last)) or 0
        following = data_set.next_unfinished(position)
        return following if data_set.state(position).is_finished and following is not None else position

    def _open_image(self, request: _Request) -> Opened:
        """As a part of the open data set, or of one that annotates it, unless its only work is its own."""
        if whole := gpucore.io.enclosing_series(request.path):  # One slice stands for its series.
            request.path, series = whole
            request.options = (request.options or ReadOptions())._replace(series=series)
        if request.path.is_dir() and not (self.data_set and self.data_set.index_of(request.path) is not None):
            return self._saver.autosaves.open(request.path, request.options)
        path, autosaves, data_set = request.path, self._saver.autosaves, self.data_set
        if data_set is None or data_set.index_of(path) is None:
            data_set = None
            if path not in (sample.image for sample in SAMPLES):
                with suppress(gpucore.InputError):  # Opening the folder says what is wrong with its files.
                    found = open_data_set(path, self._home)
                    data_set = found if keeps_work(found) else None
        if data_set is None or (position := data_set.index_of(path)) is None:
            return autosaves.open(path, request.options)
        opened = open_member(autosaves, Member(data_set, position), request.options)
        if opened.work_alone is not None:
            return autosaves.open(path, request.options)
        request.member = Member(data_set, position)
        return opened

    def _fail(self, request: _Request, error: BaseException) -> None:
        def again(options: ReadOptions) -> None:
            series = options.series or (request.options.series if request.options else None)
            self._request(replace(request, options=options._replace(series=series)))

        self._session.announced.emit("")
        if isinstance(error, LargeImageError):
            self.found_large.emit(error.image)
        elif not _is_question(error):
            self._session.error_raised.emit(error)
        elif request is not self._latest:
            return
        elif isinstance(error, gpucore.io.EncodingError):
            self.encoding_needed.emit(error, lambda name: self._request(replace(request, encoding=name)))
        elif isinstance(error, gpucore.io.AmbiguousSeriesError):
            self.series_needed.emit(request.path, error, again)
        elif isinstance(error, gpucore.io.AmbiguousAxesError):
            if request.siblings is not None and self._axes in error.choices:
                again(ReadOptions(self._axes))
            else:
                self.axes_needed.emit(request.path, error, again)

    def _show(
        self, request: _Request, siblings: Sequence[Path], position: int, opened: Opened, preview: Preview
    ) -> None:
        if request is not self._latest:
            return
        self._session.end_stroke()
        self._saver.autosave()
        document = self._keep(opened, request.member)
        self.path, self.member, self.siblings, self.position = (
            request.path,
            request.member,
            siblings,
            position,
        )
        self.is_step = request.siblings is not None
        self._axes = document.source.options.axes or (self._axes if self.is_step else None)
        self._saver.members[document] = request.member
        if request.member is not None:
            self.resume_at.pop(request.member.data_set.path, None)  # The newest comes last.
            self.resume_at[request.member.data_set.path] = request.path
        self.prepared.emit(document)
        self.opening.emit(preview)
        self._session.show(document)
        self._session.announced.emit("")
        if document is not opened.document:
            opened = replace(opened, document=document, recovered=False, outdated=None)
        self.opened.emit(opened)
        if request.then is not None:
            request.then()

    def _keep(self, opened: Opened, member: Member | None) -> Document:
        """The document just read, unless the same one is still in memory, with its history."""
        fresh, saver = opened.document, self._saver

        def is_same(kept: Document) -> bool:
            if kept.origin != fresh.origin or kept.source.fingerprint != fresh.source.fingerprint:
                return False
            if (keeper := _keeper(member)) != _keeper(saver.members.get(kept)):
                return False
            if keeper is None:
                return kept.touched or not opened.recovered  # Else another window has overtaken it.
            is_newer = kept in saver.at_risk or saver.is_being_written(kept)
            return is_newer or kept.holds(fresh.saved)

        document = next(filter(is_same, (*self._kept, *saver.at_risk)), fresh)
        document.source = fresh.source
        self._kept = [document, *(kept for kept in self._kept if kept is not document)]
        while len(self._kept) > 2 and sum(kept.nbytes for kept in self._kept) > KEPT_BYTES:
            self._kept.pop()
        return document


def _is_data_set(path: Path) -> bool:
    return not gpucore.io.is_image_folder(path) if path.is_dir() else is_data_set_file(path)


def _is_question(error: BaseException) -> bool:
    io = gpucore.io
    return isinstance(error, io.AmbiguousAxesError | io.AmbiguousSeriesError | io.EncodingError)


def _keeper(member: Member | None) -> Path | None:
    """The data set that keeps an image's work, if one does."""
    return member.data_set.path if member and keeps_work(member.data_set) else None
