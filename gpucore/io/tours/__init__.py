"""Reads places to visit: TSPLIB files, tables of distances or of points, and label images."""

from gpucore.io.tours._cities import Cities
from gpucore.io.tours._read import read_cities
from gpucore.io.tours._write import write_route

__all__ = ["Cities", "read_cities", "write_route"]
