"""A document's cut, as the pipeline exports it."""

import tempfile
from functools import partial
from pathlib import Path, PurePath

import numpy as np

import gpucore
from kerf.document._document import Document
from kerf.document._source import Source, is_project, stem_of
from kerf.document._state import Labels
from kerf.pipeline import Result

# Lossy compression and a change of levels leave an image above this. A mirrored or other one is far below.
_LEAST_CORRELATION = 0.98
_TIFF_SUFFIXES = (".tif", ".tiff", ".ome.tif")


def result_of(document: Document, opened: Path, labels: Labels) -> Result:
    """`opened` is the image or the project that the document came from, and `labels` is its finished mask."""
    metadata, is_flat = document.metadata, not document.image.is_stack
    name = PurePath(document.source.name).name or opened.name
    expected = opened.with_name(name) if is_project(opened) else opened
    return Result(
        document.image,
        expected,
        labels,
        metadata.names,
        find_image=lambda: _find_image(document.source, expected, opened),
        held_image=partial(_held_image, document.source),
        marked=document.marked_objects,
        hidden=metadata.hidden,
        colors=metadata.colors,
        made_by=metadata.made_by,
        edge=metadata.edge,
        foreground=document.strokes > 0 if is_flat else None,  # A volume's cut-out has no soft edge.
        background=document.strokes < 0 if is_flat else None,
    )


def _find_image(source: Source, expected: Path, opened: Path) -> Path:
    """The file that shows `source`, in the folder of the image or project that was `opened`.

    A project needs no image beside it, and then its image keeps the name that it had. But if a file of that
    name, or of the project's, shows something else, annotations would be taken for its: `InputError`.
    """
    stems = stem_of(expected), stem_of(opened), stem_of(opened).removesuffix(source.time_ending)
    images = sorted(path for path in opened.parent.glob("*") if gpucore.io.image_suffix(path))
    namesakes = [expected] * expected.is_file() + [path for path in images if stem_of(path) in stems]
    if expected in namesakes and _shows(expected, source):
        return expected
    found = next((path for path in namesakes + images if source.is_in(path)), None)
    found = found or next((path for path in namesakes if path != expected and _shows(path, source)), None)
    if namesakes and not found:
        size = "x".join(map(str, source.image.shape[::-1]))
        raise gpucore.InputError(
            f"{namesakes[0]} is no longer the {size} image that the objects were drawn on, so annotations "
            "would not fit it. Put the original back, or export a mask or a cut-out."
        )
    # What a project holds as voxels can be written again only in a format of Kerf's own.
    is_other_format = source.is_voxels and gpucore.io.image_suffix(expected) not in _TIFF_SUFFIXES
    return found or (
        expected.with_name(f"{stems[0]}.tif") if is_other_format and not expected.exists() else expected
    )


def _held_image(source: Source) -> bytes:
    if not source.is_voxels:
        return source.content
    with tempfile.TemporaryDirectory() as folder:
        gpucore.io.write_image(copy := Path(folder, "image.tif"), source.image)
        return copy.read_bytes()


def _shows(path: Path, source: Source) -> bool:
    other = source.read_like(path)
    if other is None or other.image.shape != source.image.shape:
        return False
    if other is source or other.fingerprint == source.fingerprint:
        return True
    pair = [np.nan_to_num(each.image.colors.astype(np.float32)) for each in (source, other)]
    if pair[0].shape != pair[1].shape:  # One of them has been made grey.
        pair = [colors.mean(axis=-1, keepdims=True) for colors in pair]
    with np.errstate(all="ignore"):
        # Each channel about its own mean, or a shared colour cast would make any two images alike.
        ours, theirs = (
            colors - colors.mean(tuple(range(colors.ndim - 1)), float).astype(np.float32) for colors in pair
        )
        agreement = (ours * theirs).sum() / np.sqrt(np.square(ours).sum()) / np.sqrt(np.square(theirs).sum())
    return bool(agreement >= _LEAST_CORRELATION)
