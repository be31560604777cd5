"""What a feature may add to the window. Each module of this package with an `install(parts)` is one."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtWidgets import QMainWindow, QMenu, QWidget

from kerf.gui.actions.commands import Commands
from kerf.gui.canvas.canvas import Canvas
from kerf.gui.workspace import Workspace


@dataclass(frozen=True)
class Parts:
    """
    Attributes:
        menus: "file", "export", "edit", "objects", "tools", "view" and "slices". Items go to the end,
            above the few that close a menu, such as Quit.
        add_controls: Puts a widget in the Segment panel. Hide it while it is of no use.
        wrap_canvas: Calls a function with the canvas, and shows the widget that it returns in its place.
    """

    window: QMainWindow
    workspace: Workspace
    commands: Commands
    canvas: Canvas
    menus: Mapping[str, QMenu]
    add_controls: Callable[[QWidget], object]
    wrap_canvas: Callable[[Callable[[QWidget], QWidget]], object]
    data_folder: Path


def install_features(parts: Parts) -> None:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if install := getattr(importlib.import_module(f"{__package__}.{module.name}"), "install", None):
            install(parts)
