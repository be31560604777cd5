"""How a cut-out is finished. `kerf --help` imports this, so it needs no NumPy."""

import re
from dataclasses import asdict, dataclass
from typing import Any

import gpucore

Color = tuple[int, int, int]

MOST_PADDING, MOST_PADDING_PERCENT = 10_000, 100


@dataclass(frozen=True)
class CutoutOptions:
    """The fields are named after the flags. A value that cannot be used is an `InputError`.

    Attributes:
        edge_width: How far the soft edge may reach, in pixels, in place of a project's own width.
        crop: Whether it is cropped to its objects. `padding` implies that.
        padding: Room on every side: pixels, or a share of the objects' longer side, such as "10%".
        background_color: What it is put on, as in CSS. Without one it is transparent, and a JPEG is on white.
    """

    edge_width: int | None = None
    crop: bool = False
    padding: int | str | None = None
    background_color: str | None = None

    def __post_init__(self) -> None:
        if self.edge_width is not None and self.edge_width < 1:
            raise gpucore.InputError(f"The edge width is {self.edge_width}. Give 1 pixel or more.")
        self.padding_for(0)
        if self.background_color is not None:
            parse_color(self.background_color)

    @property
    def is_cropped(self) -> bool:
        return self.crop or self.padding is not None

    def check_applies(self, *, is_cutout: bool, is_soft: bool) -> None:
        """Refuse an option that would have no effect."""
        for name in (
            name for name, value in asdict(self).items() if value is not None and value is not False
        ):
            if not is_cutout:
                raise gpucore.InputError(f"--{name.replace('_', '-')} is for cut-outs. Add --as cutout.")
        if self.edge_width and not is_soft:
            raise gpucore.InputError("--edge-width is for soft edges, so it cannot go with --hard-edges.")

    def padding_for(self, side: int) -> int:
        """In pixels, round objects whose longer side is `side`.

        >>> CutoutOptions(padding="12.5%").padding_for(80), CutoutOptions(padding="7px").padding_for(80)
        (10, 7)
        """
        given = re.fullmatch(r"(\d{1,9}) ?(?:px)?|(\d+(?:\.\d*)?) ?%", str(self.padding or 0).strip())
        if given and given[1] and int(given[1]) <= MOST_PADDING:
            return int(given[1])
        if given and given[2] and float(given[2]) <= MOST_PADDING_PERCENT:
            return round(side * float(given[2]) / 100)
        raise gpucore.InputError(
            f"The padding is {self.padding}. Give whole pixels up to {MOST_PADDING:,}, "
            f"or a share of the object's size up to {MOST_PADDING_PERCENT}%, as in 20 or 10%."
        )


def parse_color(text: str) -> Color:
    """A shell takes # for a comment, so it may be left out.

    >>> [parse_color(text) for text in ("White", "#f80", "ff8000", "255, 128, 0")]
    [(255, 255, 255), (255, 136, 0), (255, 128, 0), (255, 128, 0)]
    """
    from PIL import ImageColor

    spelled = re.sub(r"^(?=[0-9a-f]{6}$|[a-f]{3}$)", "#", text.lower().replace(" ", ""))
    try:
        color: Any = ImageColor.getrgb(re.sub(r"^\d+,\d+,\d+$", r"rgb(\g<0>)", spelled))
    except ValueError:
        color = ()
    if len(color) != 3 or max(color) > 255:
        raise gpucore.InputError(
            f"{text!r} is not an opaque colour. Give a name, six hex digits or three numbers, "
            "as in white, ff8000 or 255,128,0."
        )
    return color[0], color[1], color[2]
