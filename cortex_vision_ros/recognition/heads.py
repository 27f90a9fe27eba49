"""Where in a frame a face is to be recognised."""

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.gist.faces import Window, find_faces
from cortex_vision_ros.gist.shapes import Shape
from cortex_vision_ros.segregation.objects import ProtoObject, Segregation

MIN_HEAD_LENGTH_M = 0.12
MAX_HEAD_LENGTH_M = 0.35
MAX_OVAL_OFFSET = 0.25  # between the sides of an oval and of its object, over the object's width
HEAD_PROPORTIONS = np.array([1, 1.3, 1])  # width, height and depth, over the face's width


def face_on(
    image: Array, segmentation: Segregation, proto_object: ProtoObject, shapes: list[Shape] | None
) -> Window | None:
    """A detected face on the object, or the middle of an upright oval of a head's size.

    The oval is one of gist's `shapes`, as in Martins 2013, 7.2, or with None the object's own outline.
    """
    if not proto_object.label:
        return proto_object.window
    x, y, width, height = proto_object.window
    left = max(x - width // 4, 0)
    top = max(y - height // 4, 0)
    faces = find_faces(image[top : y + height * 5 // 4, left : x + width * 5 // 4], 160)
    if faces:
        face_x, face_y, side, _ = faces[0]
        return left + face_x, top + face_y, side, side
    if _is_head_shaped(segmentation, proto_object, shapes):
        return x, y + (height - width) * 2 // 3, width, width
    return None


def _is_head_shaped(segmentation: Segregation, proto_object: ProtoObject, shapes: list[Shape] | None) -> bool:
    _, _, width, height = proto_object.window
    if height <= 1.1 * width or not MIN_HEAD_LENGTH_M < proto_object.size.max() < MAX_HEAD_LENGTH_M:
        return False
    if shapes is not None:
        return any(shape.kind == "ellipse" and _outlines(shape, proto_object.window) for shape in shapes)
    oval = cv2.ellipse(np.zeros((height, width), np.uint8), ((width / 2, height / 2), (width, height), 0), 1, -1) > 0
    mask = segmentation.labels[proto_object.region] == proto_object.label
    return bool((mask & oval).sum() > 0.85 * (mask | oval).sum())


def _outlines(shape: Shape, window: Window) -> bool:
    x, y, width, height = window
    points = shape.outline()
    offsets = np.r_[points.min(axis=0), points.max(axis=0)] - (x, y, x + width, y + height)
    return bool(np.abs(offsets).max() < MAX_OVAL_OFFSET * width)


def loose_faces(image: Array, depth: Array, rig: StereoRig, segmentation: Segregation) -> list[ProtoObject]:
    """Faces that are on no proto-object, with label 0: a whole person is too large, and usually too far, to be one."""
    heads = []
    for x, y, side, _ in find_faces(image, 400):
        middle = np.s_[y + side // 4 : y + 3 * side // 4, x + side // 4 : x + 3 * side // 4]
        distances = depth[middle][depth[middle] > 0]
        if len(distances) and not segmentation.labels[middle].any():
            distance = float(np.median(distances))
            size = HEAD_PROPORTIONS * side * distance / rig.focal
            center = rig.point_at(x + side / 2, y + side / 2, distance + size[2] / 2)
            heads.append(ProtoObject(0, center, size, np.eye(3), 1.0, (x, y, side, side), 0.03 * distance))
    return heads
