"""Reads and writes image files of every format."""
