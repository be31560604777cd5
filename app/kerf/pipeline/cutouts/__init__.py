"""From a mask to a cut-out: its soft edge, its crop and the colour behind it."""
