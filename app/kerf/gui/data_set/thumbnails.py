"""Small pictures of images, made in the background for those that are in view."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QImage, QImageReader

import gpucore
from kerf.document import preview_of, refuse_large, to_display
from kerf.session import Member, Post, Worker

KEPT = 1000
# A larger file, unless it is a JPEG, would take seconds and much memory to give a thumbnail.
MOST_BYTES = 64 * 2**20


class Thumbnails:
    """One is made at a time, so those that are scrolled past are never read."""

    def __init__(self, size: QSize, post: Post, arrived: Callable[[], object]) -> None:
        self._size, self._arrived = size, arrived
        self._worker = Worker("thumbnails", post)
        self._is_open = True
        self._made: dict[Member, QImage] = {}

    @property
    def busy(self) -> bool:
        return self._worker.busy

    def get(self, member: Member) -> QImage | None:
        """None until it is made. It is a null image if the file gives no picture."""
        return self._made.get(member)

    def want(self, members: Iterable[Member]) -> None:
        """Begin the first that is missing. Call this again after `arrived`."""
        member = next((member for member in members if member not in self._made), None)
        if member is not None and self._is_open and not self.busy:
            self._worker.submit(
                lambda: _read(member.path, self._size),
                lambda picture: self._take(member, picture),
                lambda _: self._take(member, QImage()),
            )

    def close(self) -> None:
        self._is_open = False
        self._worker.close()

    def _take(self, member: Member, picture: QImage) -> None:
        self._made[member] = picture
        while len(self._made) > KEPT or next(iter(self._made)).data_set is not member.data_set:
            del self._made[next(iter(self._made))]
        self._arrived()


def _read(path: Path, size: QSize) -> QImage:
    fill = Qt.AspectRatioMode.KeepAspectRatioByExpanding
    if path.suffix.lower() in (".jpg", ".jpeg"):  # It is decoded at a fraction of its size.
        reader = QImageReader(str(path))
        reader.setAutoTransform(True)
        reader.setScaledSize(reader.size().scaled(size.expandedTo(size.transposed()), fill))
        picture = reader.read()
    elif path.is_file() and path.stat().st_size <= MOST_BYTES:
        refuse_large(path, None)
        picture = _middle_slice(gpucore.read_image(path))
    else:
        return QImage()
    return (
        picture
        if picture.isNull()
        else picture.scaled(size, fill, Qt.TransformationMode.SmoothTransformation)
    )


def _middle_slice(image: gpucore.io.Image) -> QImage:
    while len(image.shape) > 2:
        image = gpucore.io.Image(image.pixels[len(image.pixels) // 2], image.axes[1:])
    preview = preview_of(image)
    shown = to_display(preview.pyramid[-1], preview.contrast)[..., :3]
    rgb = np.ascontiguousarray(np.broadcast_to(shown, (*shown.shape[:2], 3)))
    return QImage(rgb.data, rgb.shape[1], rgb.shape[0], rgb.strides[0], QImage.Format.Format_RGB888).copy()
