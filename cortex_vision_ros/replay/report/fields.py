"""Values as the page's script reads them."""

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.replay.recording import Place
from cortex_vision_ros.viewer import drawing

Fields = dict[str, object]


def place_fields(place: Place) -> Fields:
    """The stamp is text, since a script's numbers cannot hold its nanoseconds."""
    seconds, nanoseconds = divmod(abs(place.stamp), 10**9)
    sign = "-" if place.stamp < 0 else ""
    stamp = f"{sign}{seconds}.{nanoseconds:09d}"
    return {"index": place.index, "number": place.number, "elapsed": place.elapsed, "stamp": stamp}


def css_colour(track_id: int) -> str:
    blue, green, red = drawing.track_colour(track_id)
    return f"#{red:02x}{green:02x}{blue:02x}"


def millimetres(metres: Array) -> object:
    """Nested lists of metres, rounded to the millimetre."""
    return np.round(np.asarray(metres, float), 3).tolist()


def pixels(points: Array) -> object:
    """Nested lists of whole pixels."""
    return np.rint(points).astype(int).tolist()
