"""Corrections go one way: a stroke adds pixels to one object, or removes them, and the rest is held fixed."""
