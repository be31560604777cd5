"""How a module adds a tool to the canvas: `canvas.tools[Tool.X] = SomeTool()`."""

from PySide6.QtCore import QPointF
from PySide6.QtGui import QKeyEvent, QPainter

from kerf.gui.canvas.gestures import Gesture


class CanvasTool:
    """Positions are the widget's."""

    @property
    def brush_color(self) -> str | None:
        """That of the brush's ring under the cursor, if the tool has one."""
        return None

    def begin(self, position: QPointF, is_primary: bool) -> Gesture:
        """The left button, which is the primary one, or the right one has been pressed."""
        raise NotImplementedError

    def double_click(self) -> bool:
        """Returns whether it has used the second press. If not, that begins a gesture."""
        return False

    def wants(self, event: QKeyEvent) -> bool:
        """Whether the key goes to `key`, even if it is a menu's shortcut."""
        return False

    def key(self, event: QKeyEvent) -> None:
        pass

    def hover(self, pointer: QPointF | None) -> None:
        pass

    def draw(self, painter: QPainter, pointer: QPointF | None) -> None:
        """Over everything else, while the tool is chosen."""

    def cancel(self) -> None:
        """Another tool or image has been chosen, or the volume has been turned."""
