"""Reads strokes, masks, labels and priors, and lays them over their image."""
