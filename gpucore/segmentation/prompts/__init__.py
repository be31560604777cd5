"""What the user says of an image: boxes, strokes and a prior. Each is checked once, on the way in."""
