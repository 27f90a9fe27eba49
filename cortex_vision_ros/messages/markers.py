"""Objects and the focus for RViz."""

import numpy as np

from cortex_vision_ros.drawing import caption, track_colour
from cortex_vision_ros.messages.detections import pose_fields
from cortex_vision_ros.messages.types import Fields, xyz
from cortex_vision_ros.percept import Percept

CUBE, SPHERE, TEXT, DELETE_ALL = 1, 2, 9, 3
WHITE = {"r": 1.0, "g": 1.0, "b": 1.0, "a": 1.0}


def marker_fields(percept: Percept, header: Fields) -> Fields:
    markers: list[Fields] = [{"action": DELETE_ALL}]
    for k, found in enumerate(percept.objects):
        paint = dict(zip("bgr", np.divide(track_colour(found.track_id), 255), strict=True), a=0.55)
        above = pose_fields(found.center + found.axes[:, 2] * (found.size[2] / 2 + 0.025), np.eye(3))
        markers += [
            {
                "ns": "boxes",
                "id": k,
                "type": CUBE,
                "pose": pose_fields(found.center, found.axes),
                "scale": xyz(found.size),
                "color": paint,
            },
            {
                "ns": "names",
                "id": k,
                "type": TEXT,
                "pose": above,
                "scale": {"z": 0.022},
                "color": WHITE,
                "text": caption(found),
            },
        ]
    for point in (fixation.point for fixation in percept.fixations[:1] if fixation.point is not None):
        markers.append(
            {
                "ns": "focus",
                "type": SPHERE,
                "pose": pose_fields(point, np.eye(3)),
                "scale": xyz([0.02] * 3),
                "color": WHITE,
            }
        )
    return {"markers": [marker | {"header": header, "lifetime": {"sec": 1}} for marker in markers]}
