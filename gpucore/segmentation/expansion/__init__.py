"""The exact cut at full size: an expansion move for one object, and such moves in turn for many."""
