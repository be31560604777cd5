"""A message that floats over the top of the canvas, and never takes the keyboard."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QFrame, QHBoxLayout, QToolButton, QWidget

from kerf.gui.style.icons import set_icon
from kerf.gui.widgets import button, label

NOTICE_MS = 8000
MARGIN = 12
MAX_WIDTH = 720


class Banner(QFrame):
    def __init__(self, over: QWidget) -> None:
        super().__init__(over)
        self.setObjectName("banner")
        self._over = over
        self._offer: Callable[[], object] | None = None
        self.message = label()
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.offer_button = button("", self._take_offer)
        dismiss = QToolButton()
        dismiss.setToolTip("Dismiss")
        dismiss.clicked.connect(self.hide)
        set_icon(dismiss, "close")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(14, 7, 7, 7)
        layout.addWidget(self.message, 1)
        layout.addWidget(self.offer_button)
        layout.addWidget(dismiss)
        self._timer = QTimer(self, singleShot=True, interval=NOTICE_MS)
        self._timer.timeout.connect(self.hide)
        over.installEventFilter(self)
        self.hide()

    @property
    def shows_error(self) -> bool:
        return not self.isHidden() and bool(self.property("error"))

    def show_notice(self, text: str, offer: tuple[str, Callable[[], object]] | None = None) -> None:
        """It goes by itself. An `offer` is a button's text, and what the button does."""
        self._present(text, offer, is_error=False)
        self._timer.start()

    def show_error(self, text: str, offer: tuple[str, Callable[[], object]] | None = None) -> None:
        self._present(text, offer, is_error=True)
        self._timer.stop()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
        return False

    def _present(self, text: str, offer: tuple[str, Callable[[], object]] | None, *, is_error: bool) -> None:
        offer_text, self._offer = offer or ("", None)
        self.message.setText(text)
        self.offer_button.setText(offer_text)
        self.offer_button.setVisible(offer is not None)
        self.setProperty("error", is_error)
        self.style().polish(self)
        self.show()
        self.raise_()
        self._place()

    def _place(self) -> None:
        extras = 70 + (self.offer_button.sizeHint().width() if self._offer else 0)
        wanted = self.fontMetrics().horizontalAdvance(self.message.text()) + extras
        width = min(wanted, MAX_WIDTH, self._over.width() - 2 * MARGIN)
        self.setGeometry((self._over.width() - width) // 2, MARGIN, width, self.heightForWidth(width))

    def _take_offer(self) -> None:
        self.hide()
        if self._offer is not None:
            self._offer()
