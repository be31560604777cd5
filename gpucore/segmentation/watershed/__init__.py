"""The watershed cut: a spanning forest of the pixels in which each tree grows from a stroke."""
