"""Cuts an image region by region, so that memory follows the largest object and not the image."""
