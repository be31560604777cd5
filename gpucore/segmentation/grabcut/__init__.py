"""Coarse answers from colour mixtures and geodesic distance: for boxes and strokes, and for a prior."""
