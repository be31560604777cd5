"""The solver for a document's image, and the mask of a document that was saved during a solve."""

import gpucore
from kerf.document._document import Document
from kerf.document._state import Labels


def final_labels(document: Document, backend: gpucore.BackendName = "auto") -> Labels:
    """The stored mask. Only a document that was saved in the middle of a solve is solved, by colours."""
    if document.metadata.solved:
        return document.labels
    live = live_segmentation(document.image, backend)
    document.snapshot().load_into(live)
    (live.refit if document.metadata.needs_refit else live.commit)()
    return live.labels()


def live_segmentation(image: gpucore.io.Image, backend: gpucore.BackendName) -> gpucore.LiveSegmentation:
    spacing = image.grid_spacing
    return gpucore.LiveSegmentation(image.cut_colors, spacing=spacing, channel_axis=-1, backend=backend)
