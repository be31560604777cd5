"""A slice across another axis than the canvas's. It shows the mask and moves the crosshair."""

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QTransform, QWheelEvent

from gpucore.pixels import Region
from kerf.document import Section, build_pyramid, visible_channels
from kerf.gui.canvas.canvas import WHEEL_NOTCH, ZOOM_STEP
from kerf.gui.canvas.marks import as_qrect, draw_box, draw_ends
from kerf.gui.canvas.photo import PhotoItem
from kerf.gui.canvas.raster import LabelItem
from kerf.gui.canvas.styles import mask_style, stroke_style
from kerf.gui.canvas.zoom_view import ZoomView
from kerf.gui.orthogonal.crosshair import Crosshair
from kerf.gui.preferences import View
from kerf.gui.workspace import Workspace


class SideView(ZoomView):
    """`section` is None while the view is put away, and then it reads nothing and holds no image."""

    chosen = Signal()  # The user wants to paint in it.

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.section: Section | None = None
        self._photo, self._mask, self._strokes = PhotoItem(backdrop=True), LabelItem(), LabelItem()
        for height, item in enumerate((self._photo, self._mask, self._strokes)):
            self.plane.addItem(item, ignoreBounds=True)
            item.setZValue(height)
        self.crosshair = Crosshair(self.plane)
        self._labels: object = None
        self._held: QPointF | None = None  # the point of the image at which the button went down
        self._wheel_turn = 0
        self.setAcceptDrops(False)  # They then go to the window.
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.viewport().setCursor(Qt.CursorShape.CrossCursor)

        workspace.slicer.reset.connect(self.put_away)
        workspace.mask_changed.connect(lambda area: self._redraw(self._mask, area))
        workspace.strokes_changed.connect(lambda area: self._redraw(self._strokes, area))
        workspace.metadata_changed.connect(self._restyle)
        workspace.objects.selection_changed.connect(self._restyle)
        workspace.preferences.appearance_changed.connect(self._restyle)
        workspace.contrast.watch(self._photo.set_contrast)

    def show_across(self, number: int) -> Section:
        """The slice through the crosshair, across the array's axis `number`."""
        slicer = self._workspace.slicer
        section = slicer.section.across(number, slicer.place[number])
        if section != self.section:
            self.section = section
            self.set_image_size(section.bounds.x1, section.bounds.y1, section.stretch)
            picture = section.picture_of(self._workspace.current.image)
            self._photo.show_pyramid(build_pyramid(visible_channels(picture)))
            self._slice_labels(section)
        self.crosshair.place(section, slicer.place)
        self.reveal(self.crosshair.centre)
        return section

    def put_away(self) -> None:
        self.section = self._labels = None
        self._photo.show_pyramid([])
        self._mask.show_labels(None)
        self._strokes.show_labels(None)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._held = self.to_image(event.position())
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.section is None or self._held is None:
            return
        if event.buttons() & Qt.MouseButton.LeftButton:
            self._workspace.slicer.move_to(nearest_cell(self.section, self.to_image(event.position())))
        elif event.buttons():
            self.pan(event.position() - self.to_screen.map(self._held))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
        if event.button() == Qt.MouseButton.LeftButton:
            self._held = None  # Else a slip before the release would land in the slice that takes its place.
            self.chosen.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn, slicer = event.angleDelta().y(), self._workspace.slicer
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.set_zoom(self.zoom * ZOOM_STEP ** (turn / WHEEL_NOTCH), event.position())
        elif self.section is not None and (normal := self.section.normal) is not None:
            self._wheel_turn += turn  # A touchpad sends fractions of a notch.
            notches = int(self._wheel_turn / WHEEL_NOTCH)
            self._wheel_turn -= notches * WHEEL_NOTCH
            place = list(slicer.place)
            place[normal.number] = self.section.across(normal.number, self.section.index + notches).index
            slicer.move_to(tuple(place))

    def drawForeground(self, painter: QPainter, exposed: QRectF) -> None:
        if self.section is None:
            return
        painter.save()
        painter.setWorldTransform(QTransform())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        entry = self._workspace.objects.selected
        rect = self.section.rect_of(Region.of_box(entry.box)) if entry.box and entry.visible else None
        if rect and self._strokes.isVisible():
            draw_box(painter, self.to_screen.mapRect(as_qrect(rect)))
        draw_ends(painter, QRectF(self.rect()), self.section)
        painter.restore()

    def _slice_labels(self, section: Section) -> None:
        document = self._workspace.current
        self._strokes.show_labels(section.of(document.strokes))
        self._mask.show_labels(section.of(document.labels))
        if document.labels is not self._labels:
            self._labels = document.labels
            self._restyle()

    def _redraw(self, item: LabelItem, area: Region) -> None:
        if self.section is None:
            return
        if self._workspace.current.labels is not self._labels:  # They have grown by a byte.
            self._slice_labels(self.section)
        elif (rect := self.section.rect_of(area)) is not None:
            item.redraw(rect)

    def _restyle(self) -> None:
        if self.section is None:
            return
        document, preferences = self._workspace.current, self._workspace.preferences
        view, tint = preferences.view.value, preferences.tint_percent.value / 100
        selected = self._workspace.objects.number
        self._mask.set_style(mask_style(document.metadata, document.labels, selected, view, tint))
        self._strokes.set_style(stroke_style(document.metadata))
        self._strokes.setVisible(preferences.show_strokes.value and view not in (View.CUTOUT, View.MASK))
        self.viewport().update()


def nearest_cell(section: Section, point: QPointF) -> tuple[int, ...]:
    """The array index at a point of the slice, or at the edge nearest to a point outside it."""
    x, y = int(max(point.x(), 0)), int(max(point.y(), 0))
    return section.cell_at(min(x, section.bounds.x1 - 1), min(y, section.bounds.y1 - 1))
