"""The light and the dark look."""

from pathlib import Path
from string import Template
from types import SimpleNamespace as Theme

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication

# The first object's blue against orange: every common kind of colour blindness tells them apart.
OBJECT_COLOR = "#19b5fe"
BACKGROUND_COLOR = "#ff6a3d"

THEME_NAMES = ("system", "light", "dark")
PICTURES = Path(__file__).with_name("pictures")

# Each colour in the light theme and in the dark one. theme.qss uses them by name.
_COLORS = {
    "window": ("#f6f7f9", "#24272d"),
    "field": ("#ffffff", "#1a1c21"),
    "button": ("#ffffff", "#32363e"),
    "hover": ("#e8ebef", "#3b404a"),
    "border": ("#d3d8df", "#40454f"),
    "canvas": ("#e0e3e8", "#141619"),
    "text": ("#1d232b", "#e5e8ed"),
    "muted": ("#5c6673", "#9ca5b2"),
    "disabled": ("#a9b0ba", "#5d646f"),
    "accent": ("#0a72cf", "#1f7fd9"),
    "accent_wash": ("#dcecfb", "#1f3c58"),
    "error": ("#b3261e", "#ff968c"),
    "error_wash": ("#fde4e1", "#522826"),
}
LIGHT, DARK = (Theme(**{name: pair[side] for name, pair in _COLORS.items()}) for side in (0, 1))


def current_theme() -> Theme:
    return DARK if QGuiApplication.palette().window().color().lightness() < 128 else LIGHT


def apply_theme(name: str) -> bool:
    """Give the whole application one of `THEME_NAMES`. Returns whether its look changed."""
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    system_is_dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
    theme = DARK if name == "dark" or (name == "system" and system_is_dark) else LIGHT
    rules = Template(PICTURES.with_name("theme.qss").read_text(encoding="utf-8"))
    sheet = rules.substitute(vars(theme), pictures=PICTURES.as_posix())
    if sheet == application.styleSheet():
        return False
    if not application.styleSheet():
        application.setStyle("Fusion")
    application.setPalette(_palette(theme))
    application.setStyleSheet(sheet)
    return True


def _palette(theme: Theme) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.button), QColor(theme.window))
    texts = (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)
    colors = dict.fromkeys(texts, theme.text) | {
        role.Base: theme.field,
        role.AlternateBase: theme.window,
        role.ToolTipBase: theme.field,
        role.PlaceholderText: theme.muted,
        role.Highlight: theme.accent,
        role.Accent: theme.accent,
        role.Link: theme.accent,
        role.HighlightedText: "#ffffff",
    }
    for which, color in colors.items():
        palette.setColor(which, QColor(color))
    for which in texts:
        palette.setColor(QPalette.ColorGroup.Disabled, which, QColor(theme.disabled))
    return palette
