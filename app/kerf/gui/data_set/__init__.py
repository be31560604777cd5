"""The window's side of a data set: its menu, the strip of images, the class list and names on the canvas."""
