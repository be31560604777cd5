"""A module for each command, holding a function of the same name that is decorated with `@command`.

A module's docstring is the command's help. Its top level imports nothing slow, so that help and complaints
about flags come at once. `import gpucore` is quick, but using any of its names loads NumPy.
"""

# `kerf --help` lists these, and so imports no command.
SUMMARIES = {
    "segment": "Cut objects out of an image or a volume, or export a project",
    "batch": "Segment many images, from a list, a folder or a data set",
    "superpixels": "Divide an image into superpixels",
    "measure": "Measure the objects of a label image: shapes and intensities",
    "compare": "Score a label image against the truth",
    "link": "Follow objects through frames or slices",
    "maxflow": "Find the maximum flow and the minimum cut of a graph file",
    "match": "Pair the left vertices of a graph file with its right ones",
    "forest": "Find the minimum spanning forest of a graph file",
    "tour": "Find the shortest route through cities, points or objects",
    "color": "Colour a graph or a label image with the fewest colours",
    "queens": "Count the solutions of the N-Queens puzzle",
    "doctor": "Check the set-up, and say how to mend it",
}
