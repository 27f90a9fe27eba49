"""How much of an object could pass for each colour."""

from typing import NamedTuple

import cv2
import numpy as np

from cortex_vision_ros.teaching.views import ObjectView


class Range(NamedTuple):
    """Wide and overlapping, since lighting shifts colours and people differ. Only a pixel outside is evidence."""

    hue: tuple[int, int] = (0, 360)  # degrees
    saturation: tuple[int, int] = (45, 255)  # of 255, as is the value
    value: tuple[int, int] = (25, 255)


RANGES = {
    "red": Range((-30, 22), (70, 255)),
    "orange": Range((2, 48), (70, 255)),
    "yellow": Range((32, 80)),
    "green": Range((58, 190), (30, 255)),
    "teal": Range((140, 205), (30, 255)),
    "blue": Range((170, 268)),
    "purple": Range((258, 335)),
    "pink": Range((-70, 15), (25, 255), (70, 255)),
    "brown": Range((-20, 60), (25, 255), (15, 255)),
    "black": Range(saturation=(0, 255), value=(0, 100)),
    "white": Range(saturation=(0, 90), value=(90, 255)),
    "grey": Range(saturation=(0, 90)),
}
COLOURS = tuple(RANGES)
TINT_SATURATION = 50  # above its least, within which a hue counts only in part: it may be the light on a white thing
# A colour that a request may name, and those that pass for it, where that is not itself alone.
PASSING = {
    "green": ("green", "teal"),
    "blue": ("blue", "teal"),
    "gold": ("yellow", "orange", "brown"),
    "silver": ("grey", "white"),
    "beige": ("brown", "yellow", "white"),
}


def colour_shares(view: ObjectView) -> dict[str, float]:
    """Of the object's pixels, 0 to 1. Nothing, from a grey camera."""
    if not np.ptp(view.image, axis=2).any():
        return {}
    pixels = cv2.cvtColor(cv2.blur(view.image, (3, 3)), cv2.COLOR_BGR2HSV)
    own = pixels.reshape(-1, 3) if view.mask is None else pixels[view.mask]
    half_hue, saturation, value = own.astype(np.int16).T
    shares = {}
    for name, allowed in RANGES.items():
        first_hue, last_hue = allowed.hue
        fits = (2 * half_hue - first_hue) % 360 < last_hue - first_hue
        for plane, (least, most) in ((saturation, allowed.saturation), (value, allowed.value)):
            fits &= (least <= plane) & (plane <= most)
        least_saturation, _ = allowed.saturation
        weights = np.minimum((saturation - least_saturation) / TINT_SATURATION, 1) if least_saturation else 1
        shares[name] = float((fits * weights).mean())
    return shares
