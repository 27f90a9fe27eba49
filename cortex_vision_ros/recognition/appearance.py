"""What is kept of an object's picture: one small array, by which any phrase can be judged later, in any process."""

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.recognition.colours import COLOURS, colour_shares
from cortex_vision_ros.teaching.views import ObjectView

VECTOR = slice(0, 768)  # the image tower's, of unit length
SHARES = slice(VECTOR.stop, VECTOR.stop + len(COLOURS))  # of its pixels, for each colour; -1 from a grey camera
LENGTH = SHARES.stop  # its longest side in metres, or 0 if that is not known
SIZE = LENGTH + 1


def appearance_of(vector: Array, view: ObjectView) -> Array:
    """SIZE float16, from a view and the image tower's vector of it."""
    shares = colour_shares(view)
    return np.r_[vector, [shares.get(name, -1) for name in COLOURS], view.length or 0].astype(np.float16)


def is_appearance(array: Array) -> bool:
    """An object that has not been named has an empty one."""
    return array.shape == (SIZE,)
