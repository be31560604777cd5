"""What an empty window shows: how to begin."""

from functools import partial

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QBrush, QIcon, QPainter, QPixmap, QTransform
from PySide6.QtWidgets import QFrame, QGridLayout, QLabel, QToolButton, QVBoxLayout, QWidget

from kerf.gui.actions.files import FileCommands
from kerf.gui.style.icons import draw_icon
from kerf.gui.widgets import button, button_text, label, plain_tip, row
from kerf.gui.workspace import Workspace
from kerf.samples import SAMPLES, Sample

THUMBNAIL = QSize(132, 92)
LOGO_SIZE = 56
SHOWN_FILES = 3
# Pictures are made at twice their size, to be sharp on dense screens too.
_DENSITY = 2


class Welcome(QFrame):
    def __init__(self, files: FileCommands, workspace: Workspace) -> None:
        super().__init__()
        self.setObjectName("welcome")
        card = QFrame()
        card.setObjectName("card")
        QGridLayout(self).addWidget(card, 0, 0, Qt.AlignmentFlag.AlignCenter)
        self._column = QVBoxLayout(card)
        self._column.setContentsMargins(28, 24, 28, 20)

        self._add_centred(_logo())
        self._add_text(label("Open an image or a data set", "title"))
        self._add_text(
            label("Drop an image, a folder or a COCO file here. Then click on what you want.", "note")
        )
        self._column.addSpacing(8)
        self._add_centred(
            row(
                button("Open File…", files.open_file, primary=True),
                button("Open Folder…", files.open_folder),
            )
        )
        self._column.addSpacing(8)
        self._add_text(label("Or try a sample", "note"))
        self._add_centred(row(*(_sample_button(sample, files) for sample in SAMPLES)))

        unsaved, recent = workspace.saver.autosaves.latest(), workspace.preferences.recent_files
        self.file_buttons = []
        for path in list(dict.fromkeys([unsaved, *recent] if unsaved else recent))[:SHOWN_FILES]:
            name = button_text(self, path.name, 280)
            is_volume = path.is_dir() if path == unsaved else path in workspace.preferences.recent_volumes
            reopen = partial(workspace.opener.open, path, as_image=is_volume)
            link = button(f"Continue with {name}" if path == unsaved else name, reopen)
            link.setObjectName("" if path == unsaved else "recent")
            link.setToolTip(plain_tip(path))
            self.file_buttons.append(link)
        if self.file_buttons:
            self._add_text(label("Recent", "note"))
            for link in self.file_buttons:
                self._add_centred(link)

    def _add_centred(self, widget: QWidget) -> None:
        self._column.addWidget(widget, alignment=Qt.AlignmentFlag.AlignHCenter)

    def _add_text(self, text: QLabel) -> None:
        text.setWordWrap(False)
        self._add_centred(text)


def _logo() -> QLabel:
    pixmap = draw_icon("kerf", LOGO_SIZE * _DENSITY)
    pixmap.setDevicePixelRatio(_DENSITY)
    return QLabel(pixmap=pixmap)


def _sample_button(sample: Sample, files: FileCommands) -> QToolButton:
    made = QToolButton()
    made.setObjectName("sample")
    made.setText(sample.title.partition(" (")[0])
    made.setToolTip(sample.title)
    made.setIcon(QIcon(_thumbnail(sample)))
    made.setIconSize(THUMBNAIL)
    made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
    made.clicked.connect(lambda: files.open_sample(sample))
    return made


def _thumbnail(sample: Sample) -> QPixmap:
    size = THUMBNAIL * _DENSITY
    fill, smooth = Qt.AspectRatioMode.KeepAspectRatioByExpanding, Qt.TransformationMode.SmoothTransformation
    whole = QPixmap(str(sample.image))
    photo = whole.scaled(size, fill, smooth)
    # Round the subject's middle, or from its top if it is too tall for that.
    top, bottom = (edge * photo.height() / max(whole.height(), 1) for edge in sample.box[1::2])
    crop = max(0, min(top, (top + bottom - size.height()) / 2, photo.height() - size.height()))
    brush = QBrush(photo)
    brush.setTransform(QTransform.fromTranslate((size.width() - photo.width()) // 2, -crop))
    rounded = QPixmap(size)
    rounded.fill(Qt.GlobalColor.transparent)
    with QPainter(rounded) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(brush)
        painter.drawRoundedRect(QRectF(rounded.rect()), 6 * _DENSITY, 6 * _DENSITY)
    return rounded
