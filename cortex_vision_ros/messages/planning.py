"""The world model, grasps and free space as messages' fields. They are in the world's frame."""

import math

from cortex_vision_ros.grasping.grasps import Grasp
from cortex_vision_ros.messages.clouds import coloured_cloud
from cortex_vision_ros.messages.detections import detection_3d, pose_fields
from cortex_vision_ros.messages.types import Fields, header, xyz
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.segregation.objects import ProtoObject
from cortex_vision_ros.world.objects import WorldObject
from cortex_vision_ros.world.stage import World

MOVING = "moving"
SPEED_UNKNOWN = "speed_unknown"


def world_fields(percept: Percept) -> Fields | None:
    """None while no objects would not mean that there are none."""
    world = percept.world_model
    if world is None or not world.is_known:
        return None
    detections = [_remembered(thing, world) for thing in world.objects]
    return {"header": header(percept.frame.stamp, world.frame_id), "detections": detections}


def grasp_fields(percept: Percept) -> Fields | None:
    world = percept.world_model
    if world is None or percept.grasps is None:
        return None
    head = header(percept.frame.stamp, world.frame_id)
    return {"header": head, "detections": [_grasp(grasp, world) | {"header": head} for grasp in percept.grasps]}


def free_space_fields(percept: Percept) -> Fields | None:
    grid = percept.free_space
    if percept.world_model is None or grid is None:
        return None
    head = header(percept.frame.stamp, percept.world_model.frame_id)
    rows, columns = grid.cells.shape
    origin = pose_fields(grid.origin[:3, 3], grid.origin[:3, :3])
    info = {"map_load_time": head["stamp"], "resolution": grid.cell, "width": columns, "height": rows, "origin": origin}
    return {"header": head, "info": info, "data": grid.cells}


def map_fields(percept: Percept) -> Fields | None:
    cloud = percept.map_cloud
    if percept.world_model is None or cloud is None:
        return None
    return coloured_cloud(cloud.points, cloud.bgr) | {
        "header": header(percept.frame.stamp, percept.world_model.frame_id)
    }


def _remembered(thing: WorldObject, world: World) -> Fields:
    ranking = thing.ranking
    if not math.isfinite(thing.velocity_deviation):
        ranking += ((SPEED_UNKNOWN, 0.0),)  # so that it is never taken for the likeliest name
    if thing.current_track_id != thing.track_id:
        ranking += ((f"track:{thing.current_track_id}", 1.0),)
    if thing.speed:
        ranking += ((MOVING, 1.0),)
    box = ProtoObject(0, thing.center, thing.size, thing.axes, 1.0, (0, 0, 0, 0), thing.uncertainty)
    fields = detection_3d(box, ranking, eye=world.pose[:3, 3])
    return fields | {"id": str(thing.track_id), "header": header(thing.last_seen_stamp, world.frame_id)}


def _grasp(grasp: Grasp, world: World) -> Fields:
    """Its box is a thin bar between the open fingertips."""
    thing = world.find(grasp.track_id)
    pose = pose_fields(grasp.pose[:3, 3], grasp.pose[:3, :3])
    hypothesis = {"class_id": thing.category if thing else "", "score": grasp.score}
    return {
        "id": str(grasp.track_id),
        "results": [{"hypothesis": hypothesis, "pose": {"pose": pose}}],
        "bbox": {"center": pose, "size": xyz([grasp.opening, 0.01, 0.01])},
    }
