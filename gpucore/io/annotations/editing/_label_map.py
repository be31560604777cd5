"""labelmap.txt, in which CVAT and Datumaro list the classes of a Pascal VOC folder with their colours."""

from itertools import chain, count
from pathlib import Path

from gpucore.io._open import read_text
from gpucore.io.annotations._prompts import class_name
from gpucore.io.annotations.editing._annotation import in_encoding
from gpucore.runtime import InputError

NAME = "labelmap.txt"
VOC_CLASSES = (  # of the challenge, which numbers them from 1
    *("aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow", "diningtable"),
    *("dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train", "tvmonitor"),
)
_HEADER = "# label:color_rgb:parts:actions"


class LabelMap:
    """A class's value is its colour, as R + 256 G + 65536 B, if the label images `are_colored`.

    Otherwise it is its place in the list, after the background. With no file, they are the challenge's.
    """

    def __init__(self, path: Path, are_colored: bool, encoding: str | None) -> None:
        self.path, self.are_colored, self._encoding = path, are_colored, encoding
        self._colors = self._listed()
        named = (name for name in self._colors if name.strip("_").lower() == "background")
        black = (name for name, color in self._colors.items() if not color)  # as Datumaro takes it
        self._background_name = next(chain(named, black), "background")
        color = self._colors.pop(self._background_name, 0)
        self.background = color if are_colored else 0
        self.palette = [color, *self._colors.values()]

    @property
    def classes(self) -> dict[int, str]:
        """Classes that share a colour are one, with a name such as "cat or dog"."""
        if not self.are_colored:
            return dict(enumerate(self._colors, 1))
        # Black takes the value that the background's colour leaves free.
        return {
            color or self.background: " or ".join(names)
            for color, names in self._names_by_color().items()
            if color != self.background
        }

    @property
    def notes(self) -> list[str]:
        return [
            f"In {self.path.name}, {' and '.join(names)} have one colour, so the class maps cannot tell them "
            "apart. Give each its own."
            for names in self._names_by_color().values()
            if self.are_colored and len(names) > 1
        ]

    def add(self, name: str) -> None:
        if ":" in name or name.startswith("#") or name in ("background", self._background_name):
            raise InputError(f"{self.path.name} cannot list a class called {name}. Give it another name.")
        # Another image's save may have added classes since the file was read.
        self._colors = {
            key: color for key, color in self._listed().items() if key != self._background_name
        } | self._colors
        if name in self.classes.values():
            return
        if name in self._colors:
            raise InputError(f"In {self.path.name}, {name} has the colour of another class. Give it its own.")
        taken = {self.background, *self._colors.values()}
        colors = map(_voc_color, count(len(self._colors) + 1))
        self._colors[name] = next(color for color in colors if color not in taken)

    def contents(self) -> dict[Path, bytes]:
        """The file, if it lacks any of the classes."""
        listed = self._listed()
        if not (new := {name: color for name, color in self._colors.items() if name not in listed}):
            return {}
        start = read_text(self.path, self._encoding).rstrip() if self.path.exists() else _HEADER
        lines = (
            f"{name}:{','.join(map(str, color.to_bytes(3, 'little')))}::"
            for name, color in (new if self.path.exists() else listed | new).items()
        )
        return {self.path: in_encoding("\n".join([start, *lines, ""]), self.path, self._encoding)}

    def _names_by_color(self) -> dict[int, list[str]]:
        names = {self.background: [self._background_name]}
        for name, color in self._colors.items():
            names.setdefault(color, []).append(name)
        return names

    def _listed(self) -> dict[str, int]:
        if not self.path.exists():
            return {name: _voc_color(place) for place, name in enumerate(("background", *VOC_CLASSES))}
        colors: dict[str, int] = {}
        for number, line in enumerate(read_text(self.path, self._encoding).split("\n"), 1):
            if line.strip() and not line.lstrip().startswith("#"):
                try:
                    name, rgb, *_ = line.strip().rsplit(":", 3)
                    place = 0 if name == "background" else len(colors) + ("background" not in colors)
                    red, green, blue = bytes(map(int, rgb.split(","))) if rgb else _voc_rgb(place)
                except ValueError:
                    raise InputError(
                        f"{self.path}, line {number} is not of the form cat:255,0,0::."
                    ) from None
                name, color = class_name(" ".join(name.split())), red | green << 8 | blue << 16
                if colors.setdefault(name, color) != color:
                    raise InputError(f"{self.path}, line {number} gives {name} a second colour. Rename one.")
        return colors


def _voc_rgb(place: int) -> list[int]:
    """The challenge's palette deals a number's bits out to R, G and B, from their highest down."""
    return [sum((place >> 3 * bit + channel & 1) << 7 - bit for bit in range(8)) for channel in range(3)]


def _voc_color(place: int) -> int:
    return int.from_bytes(bytes(_voc_rgb(place)), "little")
