"""Tells, without reading pixels, whether a lazy read could leave them on disk."""

from pathlib import Path

from gpucore.io._open import FilePath
from gpucore.io.images._folders import _format_by_marker
from gpucore.io.images._registry import SIGNATURE_BYTES, format_of_content
from gpucore.io.images.formats._tiff_tiles import suits_tiles


def stays_on_disk(path: FilePath) -> bool:
    """Whether it is Zarr, HDF5, or a TIFF that is tiled or very large."""
    try:
        if Path(path).is_dir():
            return _format_by_marker(Path(path)) is not None
        if not Path(path).is_file():
            return False
        with Path(path).open("rb") as file:
            name = format_of_content(file.read(SIGNATURE_BYTES)).name
        if name != "TIFF":
            return name == "HDF5"
        import tifffile

        with tifffile.TiffFile(path) as tiff:
            return any(map(suits_tiles, tiff.series))
    except Exception:  # Reading it says what is wrong.
        return False
