"""An open picture or volume with its objects, prompts, mask and history, and its files. No Qt.

To export a project: `document = load_project(path)`, then
`gpucore.io.write_labels(out, final_labels(document), like=document.image)`.
"""

from kerf.document._autosaves import Autosaves, ChangedMeanwhileError, Opened
from kerf.document._block import Block, Rect, Span
from kerf.document._brush import BACKGROUND, OBJECT, UNMARKED, Footprint, Point, Regions, sweep
from kerf.document._display import (
    Contrast,
    auto_contrast,
    full_contrast,
    sample_values,
    to_display,
    visible_channels,
)
from kerf.document._document import Document
from kerf.document._folder import files_beside, files_in, natural_order
from kerf.document._live import LiveCut, Outcome, final_labels
from kerf.document._marks import painted_slices
from kerf.document._objects import ObjectEntry
from kerf.document._prior import Prior, imported
from kerf.document._project import load_project, object_names, save_project
from kerf.document._result import image_path_of, result_of
from kerf.document._section import Axis, Section
from kerf.document._source import (
    PROJECT_SUFFIX,
    TIME_ENDING,
    Origin,
    ReadOptions,
    Source,
    is_project,
    stem_of,
)
from kerf.document._state import Labels, Metadata, PixelSize, Snapshot

__all__ = [
    "BACKGROUND",
    "OBJECT",
    "PROJECT_SUFFIX",
    "TIME_ENDING",
    "UNMARKED",
    "Autosaves",
    "Axis",
    "Block",
    "ChangedMeanwhileError",
    "Contrast",
    "Document",
    "Footprint",
    "Labels",
    "LiveCut",
    "Metadata",
    "ObjectEntry",
    "Opened",
    "Origin",
    "Outcome",
    "PixelSize",
    "Point",
    "Prior",
    "ReadOptions",
    "Rect",
    "Regions",
    "Section",
    "Snapshot",
    "Source",
    "Span",
    "auto_contrast",
    "files_beside",
    "files_in",
    "final_labels",
    "full_contrast",
    "image_path_of",
    "imported",
    "is_project",
    "load_project",
    "natural_order",
    "object_names",
    "painted_slices",
    "result_of",
    "sample_values",
    "save_project",
    "stem_of",
    "sweep",
    "to_display",
    "visible_channels",
]
