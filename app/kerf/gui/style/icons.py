"""Draws the line icons of the folder pictures/, in whatever colour the theme has at the time."""

from functools import cache

from PySide6.QtCore import QByteArray, QObject, Qt
from PySide6.QtGui import QAction, QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QAbstractButton

from kerf.gui.style.theme import PICTURES, current_theme

_SIZES = (20, 24, 48)
_NAME_PROPERTY = "lineIcon"


def draw_icon(name: str, size: int, color: str = "none") -> QPixmap:
    svg = (PICTURES / f"{name}.svg").read_text(encoding="utf-8").replace("currentColor", color)
    pixmap = QPixmap(size, size)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        QSvgRenderer(QByteArray(svg.encode())).render(painter)
    return pixmap


@cache
def line_icon(name: str, color: str) -> QIcon:
    """In one colour, whatever the theme and whether or not its row is selected."""
    icon = QIcon()
    for mode in (QIcon.Mode.Normal, QIcon.Mode.Selected):
        icon.addPixmap(draw_icon(name, _SIZES[-1], color), mode)
    return icon


def set_icon(target: QAction | QAbstractButton, name: str) -> None:
    theme, icon = current_theme(), QIcon()
    for size in _SIZES:
        icon.addPixmap(draw_icon(name, size, theme.text))
        icon.addPixmap(draw_icon(name, size, theme.disabled), QIcon.Mode.Disabled)
    target.setIcon(icon)
    target.setProperty(_NAME_PROPERTY, name)


def recolor_icons(root: QObject) -> None:
    """Draw the icons under `root` again, after a change of theme."""
    for target in root.findChildren(QObject):
        if isinstance(target, QAction | QAbstractButton) and (name := target.property(_NAME_PROPERTY)):
            set_icon(target, name)
