"""The world from above."""

import numpy as np

from cortex_vision_ros.base.geometry import moved
from cortex_vision_ros.base.images import Array, size_of
from cortex_vision_ros.grasping.grasps import Grasp
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.replay.report.fields import Fields, css_colour, millimetres
from cortex_vision_ros.viewer.plans import target_grasps
from cortex_vision_ros.world.objects import WorldObject

MAX_DRAWN = 60  # objects; those seen last
CAMERA_LENGTH_M = 0.12  # of its field of view that are drawn
SQUARE = np.array([(-0.5, -0.5, 0), (0.5, -0.5, 0), (0.5, 0.5, 0), (-0.5, 0.5, 0)])  # the corners of a unit square


def plan_fields(percept: Percept) -> Fields | None:
    """Points are metres: the fixed frame's x and y; or with none, to the camera's right and ahead of it."""
    world = percept.world_model
    if world is None:
        return None
    is_fixed = percept.motion is not None and percept.motion.pose is not None
    level = np.eye(3)[:, :2] if is_fixed else _level_axes(percept)
    drawn = sorted(world.objects, key=lambda thing: -thing.last_seen_stamp)[:MAX_DRAWN]
    grasps = target_grasps(percept)
    return {
        "fixed_frame": world.frame_id if is_fixed else None,
        "camera": millimetres(moved(world.pose, _camera_outline(percept)) @ level),
        "count": len(world.objects),
        "things": [_object_fields(thing, level, percept.frame.stamp) for thing in drawn],
        "hand": _hand_fields(grasps[0], level) if grasps else None,
    }


def _level_axes(percept: Percept) -> Array:
    """3x2: the camera's right and ahead, made level, in its optical frame."""
    if percept.segmentation and percept.segmentation.support:
        up = percept.segmentation.support.axes[:, 2]
    elif percept.world:
        up = percept.world[0].axes[:, 2]
    else:
        up = np.array([0.0, -1.0, 0.0])
    ahead = np.cross(up, (1, 0, 0))
    if np.linalg.norm(ahead) < 0.3:  # the camera lies on its side
        ahead = (0, 0, 1) - up[2] * up
    ahead = ahead / np.linalg.norm(ahead)
    return np.column_stack([np.cross(ahead, up), ahead])


def _camera_outline(percept: Percept) -> Array:
    """Nx3 in the optical frame: the lens, then the corners of its view."""
    if percept.frame.rig is None:
        return np.zeros((1, 3))
    width, height = size_of(percept.frame.left)
    corners = SQUARE * (width, height, 0) / percept.frame.rig.focal + (0, 0, 1)
    return np.vstack([np.zeros(3), CAMERA_LENGTH_M * corners])


def _hand_fields(grasp: Grasp, level: Array) -> Fields:
    """Where the fingertips are, and the level parts of the unit vectors along which the hand closes and comes in."""
    closing, _, approach, center = grasp.pose[:3].T @ level
    return {
        "center": millimetres(center),
        "opening": round(float(grasp.opening), 3),
        "closing": millimetres(closing),
        "approach": millimetres(approach),
    }


def _object_fields(thing: WorldObject, level: Array, stamp: int) -> Fields:
    footprint = thing.center + (SQUARE * thing.size) @ thing.axes.T
    return {
        "id": thing.current_track_id,
        "name": thing.category,
        "colour": css_colour(thing.current_track_id),
        "outline": millimetres(footprint @ level),
        "center": millimetres(thing.center @ level),
        "velocity": millimetres(thing.velocity @ level),
        "speed": round(thing.speed, 3),
        "unseen": (stamp - thing.last_seen_stamp) / 1e9,
    }
