"""Where the work on a data set's image is kept.

A data set with annotation files, or with its work in its folder, keeps that work itself. A folder of plain
images keeps only states and classes, and each image has the autosave or project that it has on its own.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import gpucore
from kerf.document import Document, Origin, ReadOptions
from kerf.document.dataset import DataSet, State
from kerf.session._autosaves import Autosaves, Opened


class Member(NamedTuple):
    """An image of a data set."""

    data_set: DataSet
    position: int

    @property
    def path(self) -> Path:
        return self.data_set.images[self.position]


def keeps_work(data_set: DataSet | None) -> bool:
    return data_set is not None and (data_set.title is not None or data_set.is_work_in_folder)


def open_member(autosaves: Autosaves, member: Member, options: ReadOptions | None = None) -> Opened:
    """With its annotations and the work done on them. Work done on the image alone is left as it is."""
    data_set, position = member
    alone = autosaves.open(member.path, options or data_set.options(position))
    if not keeps_work(data_set):
        return alone
    source = alone.document.source
    loaded = data_set.load(position, source)
    document = Document(source, Origin.of(member.path, source.content), loaded.snapshot)
    has_other_work = alone.document.has_prompts and not loaded.has_work
    return Opened(
        document,
        notes=loaded.notes,
        regions=loaded.regions,
        work_alone=alone.document.snapshot() if has_other_work else None,
    )


def mark_started(autosaves: Autosaves, data_set: DataSet) -> None:
    """The images of a plain folder that were worked on before it was opened as a whole."""
    for path in autosaves.worked_on():
        position = data_set.index_of(path)
        if position is not None and data_set.state(position) == State.UNTOUCHED:
            data_set.set_state(position, State.STARTED)


def hand_over(autosaves: Autosaves, data_set: DataSet, progress: Callable[[str], object]) -> list[str]:
    """Give a plain folder's data set the work that its images have on their own. Returns what failed."""
    if keeps_work(data_set):
        return []
    problems, may_have_work = [], autosaves.may_have_work()
    for position, path in enumerate(data_set.images):
        if data_set.state(position) == State.UNTOUCHED and not may_have_work(path):
            continue
        progress(f"Collecting the work on {path.name}…")
        try:
            document = autosaves.open(path).document
            if document.has_prompts or data_set.has_work(position):
                data_set.put(position, document.source, document.snapshot())
        except gpucore.InputError as error:
            problems.append(str(error))
    return problems
