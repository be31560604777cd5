"""A document's cut, as the pipeline exports it."""

from pathlib import Path

from kerf.document._document import Document
from kerf.document._source import is_project
from kerf.document._state import Labels
from kerf.pipeline import Result


def image_path_of(document: Document, opened: Path) -> Path:
    """The image of a project that was opened by itself is taken to lie beside it."""
    return opened.with_name(Path(document.source.name).name or opened.name) if is_project(opened) else opened


def result_of(document: Document, opened: Path, labels: Labels) -> Result:
    """`opened` is the image or the project that the document came from, and `labels` is its finished mask."""
    metadata, is_flat = document.metadata, not document.image.is_stack
    return Result(
        document.image,
        image_path_of(document, opened),
        labels,
        metadata.names,
        marked=document.marked_objects,
        hidden=metadata.hidden,
        colors=metadata.colors,
        foreground=document.strokes > 0 if is_flat else None,  # A volume's cut-out has no soft edge.
        background=document.strokes < 0 if is_flat else None,
    )
