"""Matches boundary pixels on the CPU."""
