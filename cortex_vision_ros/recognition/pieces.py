"""Objects that may be pieces of one thing. Segregation can part fingers from their palm, and neither looks a hand."""

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation.objects import ProtoObject, Segregation
from cortex_vision_ros.teaching.views import ObjectView

SAME_COLOUR = 8.0  # in the just noticeable steps of `ProtoObject.colour`; one skin or glove, in one light
TOUCHING_PX = 3


def pieces_with(segmentation: Segregation, proto_object: ProtoObject) -> list[ProtoObject]:
    """The object, then all that touch it and have its colour, and those that touch them."""
    pieces = [proto_object]
    for piece in pieces:  # which grows
        touched = _touched_labels(segmentation.labels, piece) - {known.label for known in pieces}
        pieces += [
            other
            for other in segmentation.objects
            if other.label in touched and np.linalg.norm(other.colour - piece.colour) < SAME_COLOUR
        ]
    return pieces


def view_of_all(image: Array, segmentation: Segregation, pieces: list[ProtoObject]) -> ObjectView:
    """As one object, cut out of an HxW or HxWx3 uint8 image."""
    corners = pieces[0].box.local(np.concatenate([piece.box.corners() for piece in pieces]))
    mask = np.isin(segmentation.labels, [piece.label for piece in pieces])
    return ObjectView.checked(image, mask, length=float(np.ptp(corners, axis=0).max()))


def _touched_labels(labels: Array, proto_object: ProtoObject) -> set[int]:
    x, y, width, height = proto_object.window
    rim = TOUCHING_PX
    near = labels[max(y - rim, 0) : y + height + rim, max(x - rim, 0) : x + width + rim]
    grown = cv2.dilate((near == proto_object.label).view(np.uint8), np.ones((2 * rim + 1, 2 * rim + 1), np.uint8))
    return set(np.unique(near[grown > 0]).tolist())
