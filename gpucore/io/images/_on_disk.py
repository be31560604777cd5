"""Tells, without reading pixels, whether a lazy read could leave them on disk."""

from pathlib import Path

from gpucore.io._open import FilePath
from gpucore.io.images._folders import _format_by_marker, _format_by_suffix
from gpucore.io.images.formats._tiff_tiles import suits_tiles


def stays_on_disk(path: FilePath) -> bool:
    """Whether it is Zarr, HDF5, or a TIFF that is tiled or very large."""
    entry = _format_by_marker(Path(path)) if Path(path).is_dir() else _format_by_suffix(path)
    if entry is None or entry.name != "TIFF":
        return entry is not None and entry.name in ("OME-Zarr", "HDF5")
    import tifffile

    try:
        with tifffile.TiffFile(path) as tiff:
            return any(map(suits_tiles, tiff.series))
    except Exception:  # Reading it says what is wrong.
        return False
