"""The flags that say how outputs are finished, for `kerf segment` and `kerf batch` alike."""

from typing import Any

from kerf import pipeline
from kerf.cli._command import Flag, Option, Section
from kerf.cli._options import HARD_EDGES

MASKS = Option(
    "--masks keep|refine|redo",
    ("keep", "refine", "redo"),
    "COCO, LabelMe and YOLO outlines are kept as drawn (the default), refined, or redone from their boxes",
)
TOLERANCE = Option(
    "--tolerance PIXELS", float, "how far a traced polygon may be off (default: 1; 0 is exact)"
)
CUTOUT = Section(
    "cutout",
    "Cut-outs",
    Flag("--crop", "crop to the objects"),
    Option("--padding N[%]", str, "crop, with room on every side: pixels, or a share of the objects' size"),
    Option("--background-color COLOR", str, "as in white or ff8000 (default: transparent; white in a JPEG)"),
    Option("--edge-width N", int, "how many pixels a soft edge may reach (default: to suit the image)"),
    HARD_EDGES,
)


def export_options(
    kind: pipeline.Kind, cutout: dict[str, Any], tolerance: float | None, encoding: str | None
) -> pipeline.ExportOptions:
    """For one output. A flag that would have no effect on it is refused."""
    is_soft = not cutout["hard_edges"]
    finish = pipeline.CutoutOptions(**{name: cutout[name] for name in cutout.keys() - {"hard_edges"}})
    finish.check_applies(is_cutout=kind == pipeline.Kind.CUTOUT, is_soft=is_soft)
    tolerance = pipeline.checked_tolerance(tolerance, [kind])
    return pipeline.ExportOptions(is_soft, encoding=encoding, cutout=finish, tolerance=tolerance)
