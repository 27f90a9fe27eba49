"""The stages' typed results as JSON's plain values, and back. Only the listed classes can be made."""

import base64
import dataclasses
import json
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from cortex_vision_ros.attention.regions import Fixation
from cortex_vision_ros.attention.stage import Attention
from cortex_vision_ros.base.faults import Fault, FaultCode
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.model import Camera
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.gist.scene import Context, Scene
from cortex_vision_ros.gist.shapes import Shape
from cortex_vision_ros.gist.stage import Gist
from cortex_vision_ros.grasping.grasps import Grasp
from cortex_vision_ros.motion.egomotion import Motion
from cortex_vision_ros.segregation.objects import ProtoObject, Segregation, Support
from cortex_vision_ros.stereo.depth import Depth
from cortex_vision_ros.world.objects import WorldObject
from cortex_vision_ros.world.stage import World

Plain: TypeAlias = Any  # whatever `json.loads` gives

# Each with the fields that stay behind, since they are large and no other stage reads them.
CLASSES: dict[type, tuple[str, ...]] = {
    Attention: ("saliency",),
    Camera: (),
    Context: (),
    Depth: ("disparity", "layers"),
    Fixation: (),
    Frame: (),
    Grasp: (),
    Gist: ("conspicuity", "cells"),
    Motion: (),
    ProtoObject: ("points",),
    Scene: (),
    Segregation: (),
    Shape: (),
    StereoRig: (),
    Support: (),
    World: ("map",),
    WorldObject: (),
}
_BY_NAME = {kind.__name__: kind for kind in CLASSES}


def to_plain(value: object) -> Plain:
    """Tuples become JSON's arrays. Lists, arrays and results become objects whose key `$` says which they are."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Fault):
        return {"$": "fault", "code": value.code.value, "sentence": str(value)}
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, list):
        return {"$": "list", "items": [to_plain(item) for item in value]}
    if isinstance(value, np.ndarray):
        return _plain_array(value)
    if isinstance(value, StereoRig):
        return {"$": "rig", "text": _rig_text(value)}
    return _plain_result(value)


def from_plain(plain: Plain) -> Any:
    """The value that `to_plain` was given."""
    if isinstance(plain, list):
        return tuple(from_plain(item) for item in plain)
    if not isinstance(plain, dict):
        return plain
    if plain["$"] == "list":
        return [from_plain(item) for item in plain["items"]]
    if plain["$"] == "array":
        return _array_of(plain)
    if plain["$"] == "fault":
        return Fault(FaultCode(plain["code"]), plain["sentence"])
    if plain["$"] == "rig":
        return _rig_of(plain["text"])
    return _BY_NAME[plain["$"]](**{name: from_plain(item) for name, item in plain.items() if name != "$"})


def _plain_result(result: Any) -> Plain:
    left_behind = CLASSES[type(result)]
    names = [field.name for field in dataclasses.fields(result) if field.name not in left_behind]
    return {"$": type(result).__name__} | {name: to_plain(getattr(result, name)) for name in names}


def _plain_array(array: Array) -> Plain:
    data = base64.b64encode(array.tobytes()).decode() if array.any() else ""
    return {"$": "array", "type": array.dtype.str, "shape": array.shape, "data": data}


def _array_of(plain: Plain) -> Array:
    if not plain["data"]:
        return np.zeros(plain["shape"], plain["type"])
    return np.frombuffer(bytearray(base64.b64decode(plain["data"])), plain["type"]).reshape(plain["shape"])


@lru_cache(maxsize=2)
def _rig_text(rig: StereoRig) -> str:
    return json.dumps(_plain_result(rig))


@lru_cache(maxsize=2)
def _rig_of(text: str) -> StereoRig:
    """The same object for the same values, since a rig keeps its rays."""
    return from_plain(json.loads(text))
