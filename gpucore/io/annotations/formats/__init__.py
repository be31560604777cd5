"""A module for each format of boxes and outlines."""
