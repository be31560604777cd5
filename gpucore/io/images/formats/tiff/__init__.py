"""TIFF, with the axes and spacing of ImageJ and OME files."""

from gpucore.io.images.formats.tiff._read import read
from gpucore.io.images.formats.tiff._write import write

__all__ = ["read", "write"]
