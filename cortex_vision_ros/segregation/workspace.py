"""The workspace box of a cell whose layout is known."""

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.geometry import moved
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation.objects import ProtoObject


def parse_workspace(text: str) -> Array | None:
    """3x2 metres, the least and greatest x, y and z, from '0.2..0.9, -0.4..0.4, 0..0.5'. None from ''."""
    if not text.strip():
        return None
    try:
        box = np.array([[float(end) for end in span.split("..")] for span in text.split(",")])
    except ValueError:
        box = np.empty(0)
    if box.shape != (3, 2) or not (box[:, 0] < box[:, 1]).all():
        raise InputError(
            f"workspace is {text!r}: give rising ranges of x, y and z in metres, as '0.2..0.9, -0.4..0.4, 0..0.5'"
        )
    return box


def within(objects: list[ProtoObject], box: Array, pose: Array) -> list[ProtoObject]:
    """Those whose centres are in the box. `pose` is the 4x4 from the camera's frame to the box's."""
    inside = []
    for proto_object in objects:
        center = moved(pose, proto_object.center)
        if (box[:, 0] <= center).all() and (center <= box[:, 1]).all():
            inside.append(proto_object)
    return inside
