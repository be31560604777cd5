"""Reads places to visit: TSPLIB files, tables of distances or of points, and label images."""

from gpucore.io.tours._cities import Cities, write_route
from gpucore.io.tours._read import read_cities

__all__ = ["Cities", "read_cities", "write_route"]
