"""Soft edges: opacity and the object's own colours, in a band round a cut."""

from gpucore.matting._band import default_width
from gpucore.matting._matte import Matte, matte

__all__ = ["Matte", "default_width", "matte"]
