"""Coarse answers from colour mixtures and geodesic distance: of boxes, strokes, rings, clicks and a prior."""
