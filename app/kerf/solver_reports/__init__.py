"""What the graph and label solvers found, in the user's own ids. The commands and the panels share it."""
