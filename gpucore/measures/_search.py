"""The arrays that both backends' searches for nearby pixels read."""

from typing import NamedTuple

import numpy as np

from gpucore.runtime import Array


class Search(NamedTuple):
    """The kernels' `Search`, field for field."""

    left_pixels: Array  # flat positions
    left_cover: Array
    rights_before_pixel: Array
    open_before_right: Array  # counts only right pixels outside the cover, which are the open ones
    open_rights: Array
    spans: Array  # for each row of the ball: its z, its y, and how far it reaches along x
    span_count: np.int32
    depth: np.int32
    height: np.int32
    width: np.int32
