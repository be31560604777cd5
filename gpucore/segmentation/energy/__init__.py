"""The energy that the cut minimises: its unary and pairwise terms, and their weights.

A labelling pays the pairwise term along its borders, and earns each object's unary term on that object's
pixels. A unary term is the log-odds of the object against the background: a data term from the pixel's
colour, plus a spatial prior, which is the object's coarse answer plus the influence of nearby strokes.
"""
