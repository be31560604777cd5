"""The image as the other steps see it: normalised features, pixel geometry, and coarse grids over regions."""
