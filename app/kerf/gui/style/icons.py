"""Line icons, drawn in whatever colour the theme has at the time."""

from functools import cache

from PySide6.QtCore import QByteArray, QObject, Qt
from PySide6.QtGui import QAction, QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QAbstractButton

from kerf.gui.style.theme import BACKGROUND_COLOR, OBJECT_COLOR, current_theme

_SIZES = (20, 24, 48)
_NAME_PROPERTY = "lineIcon"

_BRUSH = '<path d="M17.5 3.5 9.5 12l2.5 2.5 8.5-8z"/>'
_TIP = '<path d="M8.5 13.5c-3.5 0-2.5 4.5-5.5 6 4.5 1.5 8-.5 7.5-4z" fill="{0}" stroke="{0}"/>'
_FRAME = '<rect x="3.5" y="4.5" width="17" height="15" rx="2"/>'
_EYE = '<path d="M2.5 12c4.5-8 14.5-8 19 0-4.5 8-14.5 8-19 0z"/>'

# SVG elements on a grid of 24 by 24.
_SHAPES = {
    "box": '<path d="M9 5h6M9 19h6M5 9v6M19 9v6M3 3h4v4H3zM17 3h4v4h-4zM3 17h4v4H3zM17 17h4v4h-4z"/>',
    "object": _BRUSH + _TIP.format(OBJECT_COLOR) + '<path d="M15.5 18h6M18.5 15v6"/>',
    "background": _BRUSH + _TIP.format(BACKGROUND_COLOR) + '<path d="M15.5 18h6"/>',
    "eraser": '<path d="M8 19.5 3.5 15 14 4.5l6.5 6.5-8.5 8.5zM8.5 10l6.5 6.5M8 19.5h12"/>',
    "pan": '<path d="M12 3v18M3 12h18M9.5 5.5 12 3l2.5 2.5M9.5 18.5 12 21l2.5-2.5'
    'M5.5 9.5 3 12l2.5 2.5M18.5 9.5 21 12l-2.5 2.5"/>',
    "open": '<path d="M3 19V5h6l2 2.5h8V11M3 19l3-8h15.5l-3 8z"/>',
    "save": '<path d="M4 4h13l3 3v13H4zM8 4v5h7V4M7.5 20v-6.5h9V20"/>',
    "export": '<path d="M12 15V3.5M8 7.5l4-4 4 4M4.5 13v7h15v-7"/>',
    "copy": '<rect x="9" y="9" width="11.5" height="11.5" rx="2"/><path d="M5.5 15h-2V3.5H15v2"/>',
    "undo": '<path d="M8.5 5 4 9.5 8.5 14M4 9.5h11a5 5 0 0 1 0 10h-4"/>',
    "redo": '<path d="M15.5 5 20 9.5 15.5 14M20 9.5H9a5 5 0 0 0 0 10h4"/>',
    "previous": '<path d="m14.5 6-6 6 6 6"/>',
    "next": '<path d="m9.5 6 6 6-6 6"/>',
    "fit": '<path d="M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5"/>',
    "actual": '<path d="m4 9 3-2v10M16 9l3-2v10M12 10v.5M12 15v.5"/>',
    "close": '<path d="m7 7 10 10M17 7 7 17"/>',
    "add": '<path d="M12 5v14M5 12h14"/>',
    "import": '<path d="M12 3.5V15M8 11l4 4 4-4M4.5 13v7h15v-7"/>',
    "delete": '<path d="M4.5 7h15M9.5 7V4h5v3M6.5 7l1 13h9l1-13M10.5 11v5M13.5 11v5"/>',
    "shown": _EYE + '<circle cx="12" cy="12" r="2.6" fill="currentColor"/>',
    "hidden": _EYE + '<path d="M5 20 19 4"/>',
    "swatch": '<rect x="4" y="4" width="16" height="16" rx="4" fill="currentColor" stroke="#000" '
    'stroke-opacity=".25" stroke-width="1"/>',
    "box_first": '<path d="M9 5H5v14h4M10 12h9M15.5 8.5 19 12l-3.5 3.5"/>',
    "box_last": '<path d="M15 5h4v14h-4M14 12H5M8.5 8.5 5 12l3.5 3.5"/>',
    "overlay": _FRAME + '<circle cx="12" cy="12" r="4" fill="currentColor" fill-opacity=".45"/>',
    "outline": _FRAME + '<circle cx="12" cy="12" r="4"/>',
    "cutout": '<rect x="3.5" y="4.5" width="17" height="15" rx="2" stroke-dasharray="1 3.3"/>'
    '<circle cx="12" cy="12" r="4" fill="currentColor"/>',
    "mask": '<path d="M4 5h16v14H4zM7 12a5 5 0 0 0 10 0 5 5 0 0 0-10 0" '
    'fill="currentColor" fill-rule="evenodd"/>',
    "kerf": '<rect x="1" y="1" width="22" height="22" rx="5" fill="#1b2430" stroke="none"/>'
    '<path d="M14.4 5.4A7 7 0 0 0 5.6 14.8'
    f'c3.2-1 7.4-4.6 8.8-9.4z" '
    f'fill="{OBJECT_COLOR}" stroke="none"/>'
    '<path d="M16.3 6.5A7 7 0 1 1 6.8 16.7c3.7-1.3 7.8-5.2 9.5-10.2z" fill="#fff" stroke="none"/>',
}


def draw_icon(name: str, size: int, color: str = "none") -> QPixmap:
    svg = (
        f'<svg viewBox="0 0 24 24" color="{color}" fill="none" stroke="{color}" stroke-width="1.6" '
        f'stroke-linecap="round" stroke-linejoin="round">{_SHAPES[name]}</svg>'
    )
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
