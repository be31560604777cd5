"""Splits the imported prior into its touching objects, which the cut then refines."""

import numpy as np

import gpucore
from kerf.document import MOST_OBJECTS, Document, Prior
from kerf.gui.actions.parts import Parts
from kerf.gui.workspace import Workspace
from kerf.pipeline import numbers_in


def install(parts: Parts) -> None:
    parts.commands.add(
        parts.menus["objects"],
        "split_prior",
        "Split Prior into Objects",
        lambda: split_prior(parts.workspace),
        when=lambda document: document.metadata.prior,
    )


def split_prior(workspace: Workspace) -> None:
    document = workspace.current
    image, earlier = document.image, document.metadata.prior
    assert earlier is not None
    # The prior's own numbers are used again, and those of other objects are passed over.
    taken = sorted({*document.metadata.by_number} - {*earlier.numbers} | _with_marks(document))

    def split() -> Prior:
        labels = gpucore.split_objects(
            earlier.for_solver(), image.cut_colors, spacing=image.grid_spacing, channel_axis=-1
        )
        free = np.setdiff1d(np.arange(MOST_OBJECTS + 1, dtype=np.uint16), taken).astype(np.uint16)
        if not 0 < labels.max() < len(free):
            raise gpucore.InputError(
                f"{earlier.name} splits into {labels.max():,} objects, and the window has room for "
                f"{len(free) - 1:,}. Use kerf segment --split."
            )
        return Prior(earlier.name, free[labels])

    def take(prior: Prior) -> None:
        if workspace.document is document and document.metadata.prior is earlier:
            workspace.change(lambda document: document.set_prior(prior))
            count = len(prior.numbers)
            workspace.announced.emit(f"{prior.name} has {count:,} object{'s' * (count > 1)}.")
        else:
            workspace.announced.emit("")
            workspace.noticed.emit(f"{earlier.name} was not split: the work changed meanwhile.")

    def fail(error: BaseException) -> None:
        workspace.announced.emit("")
        workspace.report(error)

    workspace.announced.emit(f"Splitting {earlier.name}…")
    workspace.disk.submit(split, take, fail)


def _with_marks(document: Document) -> set[int]:
    """A box or a stroke would tie whichever instance got its number to another place."""
    boxed = (number for number, entry in document.metadata.by_number.items() if entry.box)
    return {*boxed, *numbers_in(document.strokes)}
