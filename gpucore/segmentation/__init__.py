"""From an image and prompts to labels: `segment`, `LiveSegmentation`, and a folder for each of their steps.

prompts     checks boxes, strokes and priors
features    brings the image to one scale, and reduces regions of it to coarse grids
grabcut     gives a coarse answer for each object, from colours or from a prior
learned     gives one from a pretrained model. Any other source is their sibling: see `_sources`.
energy      turns a coarse answer into unary and pairwise terms at full size
expansion   finds the exact cut of those terms, for one object or for many
corrections changes committed labels one way, and keeps the order of those changes
watershed   is the other method, which needs no energy
regions     runs those steps on one part of an image at a time

A step's `_cpu` and `_cuda` have the same operations, which compute the same bits. They are documented in
`_cpu`, and their kernels are in the folder of the same name under kernels/segmentation. `_cpu` is always
imported late, since Numba takes long to load.
"""
