"""The work behind a window, with no Qt: editing, the live solver, opening, saving and autosave.

A `Session` edits one document at a time. Its `LiveSolver` keeps the mask in step, on a thread of its own.
`ObjectEditor`, `ExactEditor`, `Slicer`, `Opener` and `Saver` each add one job.
All tell of changes through an `Event`.
"""

import lazy_loader

# The names are listed in __init__.pyi, and each is imported when first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
