"""The flags that say how outputs are finished, for `kerf segment` and `kerf batch` alike."""

from kerf.cli._command import Flag, Option, Section
from kerf.cli._options import HARD_EDGES

CUTOUT = Section(
    "cutout",
    "Cut-outs",
    Flag("--crop", "crop to the objects"),
    Option("--padding N[%]", str, "crop, with room on every side: pixels, or a share of the objects' size"),
    Option("--background-color COLOR", str, "as in white or ff8000 (default: transparent; white in a JPEG)"),
    Option("--edge-width N", int, "how many pixels a soft edge may reach (default: to suit the image)"),
    HARD_EDGES,
)
