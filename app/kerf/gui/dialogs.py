"""Asks for the name of a file. A filter reads like "Tables (*.csv)"; several are joined by ";;"."""

import re
from collections.abc import Iterable
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

import gpucore

ALL_FILES = "All files (*)"
CSV_FILES = "Tables (*.csv)"
_FILTERS = {
    ".png": "PNG (*.png)",
    ".tif": "TIFF (*.tif *.tiff)",
    ".ome.tif": "OME-TIFF (*.ome.tif)",
    ".nii.gz": "NIfTI (*.nii.gz *.nii)",
    ".seg.nrrd": "3D Slicer segmentation (*.seg.nrrd)",
    ".nrrd": "NRRD (*.nrrd)",
    ".ome.zarr": "OME-Zarr (*.ome.zarr *.zarr)",
    ".stl": "STL (*.stl)",
    ".npy": "NumPy array (*.npy)",
    ".webp": "WebP (*.webp)",
    ".jpg": "JPEG (*.jpg *.jpeg)",
    ".csv": CSV_FILES,
    ".json": "JSON (*.json)",
    ".txt": "Text (*.txt)",
}


def filters_for(suffixes: Iterable[str]) -> str:
    return ";;".join(_FILTERS[suffix] for suffix in suffixes)


def image_filter(*more_suffixes: str, name: str = "Images") -> str:
    """Cameras write IMG_1.HEIC, and some desktops' dialogs mind the case."""
    suffixes = *gpucore.io.IMAGE_SUFFIXES, *more_suffixes
    patterns = " ".join(f"*{suffix} *{suffix.upper()}" for suffix in suffixes)
    return f"{name} ({patterns});;{ALL_FILES}"


def ask_to_open(parent: QWidget, title: str, folder: Path, filters: str) -> Path | None:
    dialog = QFileDialog(parent, title, str(folder), filters)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.setOption(QFileDialog.Option.HideNameFilterDetails)
    return _ask(dialog)


def ask_for_folder(parent: QWidget, title: str, folder: Path) -> Path | None:
    dialog = QFileDialog(parent, title, str(folder))
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    return _ask(dialog)


def ask_to_save(parent: QWidget, title: str, suggestion: Path, filters: str) -> Path | None:
    """A name without a suffix gets that of the chosen filter, before the dialog asks about overwriting."""
    dialog = QFileDialog(parent, title, str(suggestion.parent), filters)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(gpucore.io.image_suffix(suggestion) or suggestion.suffix)
    dialog.selectFile(suggestion.name)
    dialog.filterSelected.connect(
        lambda chosen: dialog.setDefaultSuffix("".join(re.findall(r"\*\.([\w.]+)", chosen)[:1]))
    )
    return _ask(dialog)


def _ask(dialog: QFileDialog) -> Path | None:
    chosen = dialog.selectedFiles() if dialog.exec() else []
    dialog.deleteLater()
    return Path(chosen[0]) if chosen else None
