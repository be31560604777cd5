"""Choices that belong to the user rather than to an image, and that outlive the window."""

from collections.abc import Callable, Container
from enum import StrEnum
from pathlib import Path
from typing import Generic, TypeVar

from PySide6.QtCore import QSettings

from kerf.gui.style.theme import THEME_NAMES
from kerf.pipeline import TOLERANCE
from kerf.session import Event

T = TypeVar("T")

BRUSH_SIZES = range(1, 201)
BRUSH_STEP = 0.2
RECENT_FILES = 12


class Tool(StrEnum):
    CLICK = "click"
    BOX = "box"
    OBJECT = "object"
    BACKGROUND = "background"
    ERASER = "eraser"
    POLYGON = "polygon"
    LASSO = "lasso"
    PIXELS = "pixels"
    PAN = "pan"
    HAIR = "hair"  # Its button is among the cut-out's controls.


class View(StrEnum):
    OVERLAY = "overlay"
    OUTLINE = "outline"
    CUTOUT = "cutout"
    MASK = "mask"


class Option(Generic[T]):
    """A value that several controls show and change."""

    def __init__(self, value: T) -> None:
        self._value = value
        self._changed = Event[[T]]()

    @property
    def value(self) -> T:
        return self._value

    def set(self, value: T) -> None:
        if value != self._value:
            self._value = value
            self._changed.emit(value)

    def watch(self, watcher: Callable[[T], object]) -> None:
        """Call `watcher` with the value, now and after each change."""
        self._changed.connect(watcher)
        watcher(self._value)


class Preferences:
    def __init__(self, settings: QSettings) -> None:
        self.settings = settings
        self.tool = Option(Tool.CLICK)
        self.whole_superpixels = Option(False)
        self.show_strokes = Option(True)
        self.view = self.stored("view", View.OVERLAY, View)
        self.theme = self.stored("theme", "system", str, THEME_NAMES)
        self.model = self.stored("model", "auto", str)
        self.brush_size = self.stored("brush_size", 16, int, BRUSH_SIZES)
        self.tint_percent = self.stored("tint_percent", 35, int, range(101))
        self.soft_edges = self.stored("soft_edges", True, lambda text: text != "False")
        self.cutout_color = self.stored("cutout_color", "", str)  # "" is a checkerboard
        self.export_on_color = self.stored("export_on_color", False, lambda text: text == "True")
        self.crop = self.stored("crop", False, lambda text: text == "True")
        self.padding_percent = self.stored("padding_percent", 5, int, range(101))
        self.show_strip = self.stored("show_strip", True, lambda text: text != "False")
        self.show_names = self.stored("show_names", True, lambda text: text != "False")
        self.tolerance = self.stored("polygon_tolerance", TOLERANCE, float)
        self.open_folder = self.stored("open_folder", Path.home(), Path)
        self.export_folder = self.stored("export_folder", Path.home(), Path)
        self.appearance_changed = Event[[]]()  # How the canvas draws the mask and the prompts.
        for option in (self.tool, self.view, self.show_strokes, self.tint_percent):
            option.watch(lambda _: self.appearance_changed.emit())

    def step_brush_size(self, direction: int) -> None:
        size = self.brush_size.value
        stepped = size + direction * max(1, round(size * BRUSH_STEP))
        self.brush_size.set(min(max(stepped, BRUSH_SIZES[0]), BRUSH_SIZES[-1]))

    @property
    def recent_files(self) -> list[Path]:
        lines = str(self.settings.value("recent_files", "")).splitlines()
        return [path for path in map(Path, lines) if path.exists()]

    @property
    def recent_volumes(self) -> list[Path]:
        """The recent folders that were opened as one image, and not as a data set."""
        return [*map(Path, str(self.settings.value("recent_volumes", "")).splitlines())]

    def add_recent_file(self, path: Path, *, is_volume: bool = False) -> None:
        self.settings.sync()  # Another window may have added one.
        volumes = [path] * is_volume + [other for other in self.recent_volumes if other != path]
        self.settings.setValue("recent_volumes", "\n".join(map(str, volumes[:RECENT_FILES])))
        unique = list(dict.fromkeys([path, *self.recent_files]))[:RECENT_FILES]
        self.settings.setValue("recent_files", "\n".join(map(str, unique)))

    def forget_recent_files(self) -> None:
        for key in ("recent_files", "recent_volumes"):
            self.settings.remove(key)

    @property
    def last_images(self) -> dict[Path, Path]:
        """The image that was shown last, for each of the recent data sets."""
        paths = [*map(Path, str(self.settings.value("last_images", "")).splitlines())]
        return dict(zip(paths[::2], paths[1::2], strict=False))

    @last_images.setter
    def last_images(self, images: dict[Path, Path]) -> None:
        lines = [f"{data_set}\n{image}" for data_set, image in images.items()]
        self.settings.setValue("last_images", "\n".join(lines[-RECENT_FILES:]))

    def stored(
        self, key: str, default: T, parse: Callable[[str], T], allowed: Container[T] | None = None
    ) -> Option[T]:
        """An option that outlives the window. It is written by `str`, and read by `parse`."""
        try:
            value = parse(str(self.settings.value(key, str(default))))
        except ValueError:
            value = default
        option = Option(value if allowed is None or value in allowed else default)
        option.watch(lambda value: self.settings.setValue(key, str(value)))
        return option
