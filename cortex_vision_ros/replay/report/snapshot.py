"""One frame of the report. The page draws and colours it, which is cheaper than storing finished pictures."""

import base64
import zlib
from dataclasses import dataclass, field

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, shrunk, size_of
from cortex_vision_ros.parameters.schema import Parameters
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.replay.recording import Place
from cortex_vision_ros.replay.report.fields import Fields, css_colour, millimetres, pixels, place_fields
from cortex_vision_ros.replay.report.plan import plan_fields
from cortex_vision_ros.segregation.objects import ProtoObject
from cortex_vision_ros.viewer import drawing
from cortex_vision_ros.viewer.plans import target_grasps, why_no_grasp

# The longer sides of the stored images, at most. They keep a frame to about 100 kB.
IMAGE_SIDE_PX = 640
DEPTH_SIDE_PX = 240
SALIENCY_SIDE_PX = 96
OUTLINE_TOLERANCE_PX = 1.0  # by which a simplified outline may stray
JPEG_QUALITY = 70  # of 100
# Depth is stored as whole levels, 0 for unknown. They are half a percent apart.
LEVEL_ZERO_M = 0.001  # the depth that level 0 would stand for
LEVELS_PER_E_FOLD = 200  # levels for each factor of e in depth
MAX_STORED_M = 1e6  # greater depths are clipped to this


@dataclass(frozen=True)
class DepthSpread:
    """Of one frame's known depths."""

    near: float  # metres: the 2nd percentile
    median: float
    far: float  # the 98th
    in_workspace: float  # their share


@dataclass(eq=False)
class Snapshot:
    """A frame that was chosen. It is filled in afterwards, off the pipeline's thread."""

    place: Place
    troubles: list[Fields]
    last_seen: Fields | None  # what was in view last, up to this frame
    is_only_slow: bool = False  # it is kept for its time alone, so another run may not keep it
    fields: Fields = field(default_factory=dict)
    spread: DepthSpread | None = None

    def fill(self, percept: Percept, parameters: Parameters) -> None:
        depth = _small_depth(percept.depth_map.metres) if percept.depth_map else None
        if depth is not None:
            self.spread = _spread(depth, parameters)
        shapes = percept.shapes if parameters.viewer.shapes else []
        fixations = percept.fixations[: parameters.viewer.scan_path]
        self.fields = place_fields(self.place) | {
            "troubles": self.troubles,
            "last_seen": self.last_seen,
            "blind": bool(percept.blind),
            "size": size_of(percept.frame.left),
            "image": _jpeg_url(shrunk(percept.frame.left, IMAGE_SIDE_PX)),
            "depth": None if depth is None else _depth_fields(depth),
            "spread": vars(self.spread) if self.spread else None,
            "saliency": _saliency_url(percept),
            "objects": [
                _object_fields(proto_object, percept) for proto_object in percept.objects if proto_object.is_in_view
            ],
            "shapes": [pixels(shape.outline()) for shape in shapes],
            "fixations": [(round(fixation.x), round(fixation.y)) for fixation in fixations],
            "matches": [_match_fields(match) for match in percept.targets],
            "grasp": _grasp_fields(percept),
            "no_grasp": why_no_grasp(percept, percept.targets[0].track_id) if percept.targets else "",
            "plan": plan_fields(percept),
            "ms": {stage: round(taken, 1) for stage, taken in percept.milliseconds.items()},
        }


def is_in_the_world(proto_object: ProtoObject, percept: Percept) -> bool:
    return percept.world_model is not None and percept.world_model.find(proto_object.track_id) is not None


def _jpeg_url(picture: Array) -> str:
    _, jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"


def _saliency_url(percept: Percept) -> str | None:
    if percept.attention is None:
        return None
    return _jpeg_url(drawing.saliency_heat(shrunk(percept.attention.saliency, SALIENCY_SIDE_PX)))


def _small_depth(depth: Array) -> Array:
    """Sampled, since a mean across an edge is a distance at which there is nothing."""
    scale = min(DEPTH_SIDE_PX / max(depth.shape), 1)
    size = [max(1, round(side * scale)) for side in size_of(depth)]
    return cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT)


def _spread(depth: Array, parameters: Parameters) -> DepthSpread | None:
    sample = depth[::4, ::4]
    known = np.sort(sample[np.isfinite(sample)])
    if not len(known):
        return None
    near, median, far = (float(known[int(share * len(known))]) for share in (0.02, 0.5, 0.98))
    first, last = np.searchsorted(known, (parameters.segregation.nearest, parameters.segregation.farthest))
    return DepthSpread(near, median, far, float((last - first) / len(known)))


def _depth_fields(depth: Array) -> Fields:
    """Each level less the one before it, as little-endian int16, deflated."""
    known = np.fmin(np.fmax(depth, LEVEL_ZERO_M), MAX_STORED_M)  # fmax takes NaN to level 0
    levels = np.rint(LEVELS_PER_E_FOLD * np.log(known / LEVEL_ZERO_M)).astype("<i2").ravel()
    steps = np.diff(levels, prepend=np.int16(0))
    return {"size": size_of(depth), "steps": base64.b64encode(zlib.compress(steps.tobytes(), 1)).decode()}


def _object_fields(proto_object: ProtoObject, percept: Percept) -> Fields:
    name, score = proto_object.ranking[0]
    edges = drawing.box_edges(proto_object, percept.frame.rig)
    return {
        "id": proto_object.track_id,
        "name": name,
        "score": round(float(score), 3),
        "colour": css_colour(proto_object.track_id),
        "center": millimetres(proto_object.center),
        "size": millimetres(proto_object.size),
        "in_world": is_in_the_world(proto_object, percept),
        "window": [int(value) for value in proto_object.window],
        "outlines": _outlines(proto_object, percept),
        "edges": pixels(edges),
        "no_grasp": why_no_grasp(percept, proto_object.track_id),
    }


def _match_fields(match: ProtoObject) -> Fields:
    """A match by colour or shape has no probability."""
    _, probability = match.answer
    return {"id": match.track_id, "probability": round(float(probability), 3) or None}


def _outlines(proto_object: ProtoObject, percept: Percept) -> list[object]:
    if not proto_object.label:  # a face that is no part of an object
        return []
    mask = (percept.labels[proto_object.region] == proto_object.label).view(np.uint8)
    x, y, _, _ = proto_object.window
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(int(x), int(y)))
    return [cv2.approxPolyDP(contour, OUTLINE_TOLERANCE_PX, True).reshape(-1, 2).tolist() for contour in contours]


def _grasp_fields(percept: Percept) -> Fields | None:
    """The best on the first target."""
    hand = percept.target_hand
    if hand is None or percept.frame.rig is None:
        return None
    grasps = target_grasps(percept)
    return {
        "count": len(grasps),
        "opening": grasps[0].opening,
        "score": grasps[0].score,
        "outline": pixels(percept.frame.rig.pixel_of(hand)[:, :2]),
    }
