"""The window in which an image that stays on disk is panned, and a region of it chosen."""
