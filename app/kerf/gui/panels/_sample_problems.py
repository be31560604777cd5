"""The problems that the Flow and Search panels offer to try. The files are in samples/problems."""

from pathlib import Path
from typing import NamedTuple

from kerf.samples import FOLDER

PROBLEMS = FOLDER / "problems"


class SampleNetwork(NamedTuple):
    file: Path
    story: str
    source: str
    sink: str
    directed: bool | None = None


NETWORKS = {
    "Water for a town": SampleNetwork(
        PROBLEMS / "water.csv",
        "Each pipe carries so many litres a second. The cut shows which pipes limit the supply.",
        "lake",
        "town",
    ),
    "Leaving a theatre": SampleNetwork(
        PROBLEMS / "exits.csv",
        "Each door lets so many people through a minute, either way. The cut shows which doors to widen.",
        "hall",
        "street",
        directed=False,
    ),
    "Cutting four pixels": SampleNetwork(
        PROBLEMS / "pixels.csv",
        "This is how Kerf cuts an image. A pixel is tied to each side by its colour, and to its neighbours.",
        "object",
        "background",
        directed=False,
    ),
}
