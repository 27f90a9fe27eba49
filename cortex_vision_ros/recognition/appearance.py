"""What is kept of an object's picture: one small array, by which any phrase can be judged later, in any process."""

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.recognition.colours import COLOURS, colour_shares
from cortex_vision_ros.teaching.views import ObjectView

# Some texts are close to every cut-out. So much of a blank picture's vector is taken off, which puts them on a par.
BLANK_WEIGHT = 0.6

VECTOR = slice(0, 768)  # the image tower's unit vector, less that
SHARES = slice(VECTOR.stop, VECTOR.stop + len(COLOURS))  # of its pixels, for each colour; -1 from a grey camera
LENGTH = SHARES.stop  # its longest side in metres, or 0 if that is not known
SIZE = LENGTH + 1


def appearance_of(vector: Array, blank: Array, view: ObjectView) -> Array:
    """SIZE float16, from the image tower's vector of a view, and that of a blank picture."""
    shares = colour_shares(view)
    centred = vector - BLANK_WEIGHT * blank
    return np.r_[centred, [shares.get(name, -1) for name in COLOURS], view.length or 0].astype(np.float16)


def is_appearance(array: Array) -> bool:
    """An object that has not been named has an empty one."""
    return array.shape == (SIZE,)
