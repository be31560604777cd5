"""The pictures that come with Kerf, each with prompts that cut out its subject."""

from dataclasses import dataclass
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds the samples inside the package; a checkout holds them at its top.
FOLDER = _PACKAGE / "_samples" if (_PACKAGE / "_samples").is_dir() else _PACKAGE.parent.parent / "samples"


@dataclass(frozen=True)
class Sample:
    """A picture, a box (x0, y0, x1, y1) round its subject, and the stroke files that it needs, if any."""

    name: str
    title: str
    image: Path
    box: tuple[int, int, int, int]
    foreground: Path | None = None
    background: Path | None = None


SAMPLES = (
    Sample(
        "coffee", "Coffee cup", FOLDER / "coffee.jpg", (70, 12, 486, 394), FOLDER / "coffee-foreground.png"
    ),
    Sample(
        "astronaut",
        "Astronaut",
        FOLDER / "astronaut.jpg",
        (15, 10, 370, 512),
        FOLDER / "astronaut-foreground.png",
        FOLDER / "astronaut-background.png",
    ),
    Sample("cell", "Cell (phase microscopy)", FOLDER / "cell.png", (362, 310, 494, 440)),
)
