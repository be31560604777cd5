"""A volume in three orthogonal views: the canvas, two side views, and the crosshair that links them."""
