"""The work behind a window, with no Qt: editing, the live solver, opening, saving and autosave.

A `Session` edits one document at a time. Its `LiveSolver` keeps the mask in step, on a thread of its own.
`ObjectEditor`, `Slicer`, `Opener` and `Saver` each add one job. All tell of changes through an `Event`.
"""

from kerf.session._autosaves import Autosaves, ChangedMeanwhileError, Opened
from kerf.session._event import Event
from kerf.session._objects import ObjectEditor
from kerf.session._opener import Opener
from kerf.session._saver import Saver
from kerf.session._session import Session
from kerf.session._slicer import Marks, Slicer
from kerf.session._worker import Worker

__all__ = [
    "Autosaves",
    "ChangedMeanwhileError",
    "Event",
    "Marks",
    "ObjectEditor",
    "Opened",
    "Opener",
    "Saver",
    "Session",
    "Slicer",
    "Worker",
]
