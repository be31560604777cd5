"""Copies the cut-out as it is shown: of a volume, that of the slice in view."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QGuiApplication, QImage

import gpucore
from kerf.document import Contrast, Labels, to_display, visible_channels
from kerf.gui.canvas.photo import as_qimage
from kerf.gui.exports.single import export_options
from kerf.gui.workspace import Workspace
from kerf.pipeline import Edge, ExportOptions, cutout, framed


def copy_cutout(workspace: Workspace) -> None:
    document, section = workspace.document, workspace.slicer.section
    assert document is not None

    def render() -> None:
        picture, labels = section.picture_of(document.image), section.of(document.labels).copy()
        labels, contrast = document.metadata.visible_only(labels), workspace.contrast.value
        options, edge = export_options(workspace), document.metadata.edge
        options = replace(options, soft_edges=options.soft_edges and not document.image.is_stack)
        if labels.any():
            strokes = section.of(document.strokes).copy()
            workspace.disk.submit(
                lambda: _trimmed(picture, labels, strokes, contrast, edge, options), offer, workspace.report
            )
        else:
            workspace.noticed.emit("Nothing is cut out here yet. Draw a box or some strokes first.")

    def offer(picture: QImage) -> None:
        QGuiApplication.clipboard().setImage(picture)
        workspace.announced.emit(f"Copied the cut-out, {picture.width()} by {picture.height()} pixels.")

    workspace.when_solved(render)


def _trimmed(
    image: gpucore.io.Image,
    labels: Labels,
    strokes: NDArray[np.int16],
    contrast: Contrast | None,
    edge: Edge,
    options: ExportOptions,
) -> QImage:
    shown = to_display(visible_channels(image), contrast)
    colored = shown.repeat(3, axis=2) if shown.shape[2] == 1 else shown
    picture = gpucore.io.Image(colored, "YXC", has_alpha=image.has_alpha)
    picture = cutout(
        picture,
        labels,
        soft=options.soft_edges,
        foreground=strokes > 0,
        background=strokes < 0,
        edge=edge,
        backend=options.backend,
    )
    return as_qimage(framed(picture, replace(options.cutout, crop=True)).pixels)
