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

# Hypotheses that follow an object's names, as flags.
MOVING = "moving"
SPEED_UNKNOWN = "speed_unknown"
GRASP_BOX_THICKNESS_M = 0.01


def world_fields(percept: Percept) -> Fields | None:
    """None while an empty array would wrongly say that there are no objects."""
    world = percept.world_model
    if world is None or not world.is_known:
        return None
    detections = [_world_detection(world_object, world) for world_object in world.objects]
    return {"header": header(percept.frame.stamp, world.frame_id), "detections": detections}


def grasp_fields(percept: Percept) -> Fields | None:
    world = percept.world_model
    if world is None or percept.grasps is None:
        return None
    world_header = header(percept.frame.stamp, world.frame_id)
    detections = [_grasp_detection(grasp, world) | {"header": world_header} for grasp in percept.grasps]
    return {"header": world_header, "detections": detections}


def free_space_fields(percept: Percept) -> Fields | None:
    grid = percept.free_space
    if percept.world_model is None or grid is None:
        return None
    world_header = header(percept.frame.stamp, percept.world_model.frame_id)
    rows, columns = grid.cells.shape
    origin = pose_fields(grid.origin[:3, 3], grid.origin[:3, :3])
    info = {
        "map_load_time": world_header["stamp"],
        "resolution": grid.cell,
        "width": columns,
        "height": rows,
        "origin": origin,
    }
    return {"header": world_header, "info": info, "data": grid.cells}


def map_fields(percept: Percept) -> Fields | None:
    cloud = percept.map_cloud
    if percept.world_model is None or cloud is None:
        return None
    world_header = header(percept.frame.stamp, percept.world_model.frame_id)
    return coloured_cloud(cloud.points, cloud.bgr) | {"header": world_header}


def _world_detection(world_object: WorldObject, world: World) -> Fields:
    ranking = world_object.ranking
    if not math.isfinite(world_object.velocity_deviation):
        ranking += ((SPEED_UNKNOWN, 0.0),)  # so that it is never taken for the likeliest name
    if world_object.current_track_id != world_object.track_id:
        ranking += ((f"track:{world_object.current_track_id}", 1.0),)
    if world_object.speed:
        ranking += ((MOVING, 1.0),)
    box = ProtoObject(
        label=0,
        center=world_object.center,
        size=world_object.size,
        axes=world_object.axes,
        confidence=1.0,
        window=(0, 0, 0, 0),
        uncertainty=world_object.uncertainty,
    )
    fields = detection_3d(box, ranking, camera_position=world.pose[:3, 3])
    return fields | {"id": str(world_object.track_id), "header": header(world_object.last_seen_stamp, world.frame_id)}


def _grasp_detection(grasp: Grasp, world: World) -> Fields:
    """Its box is a thin bar between the open fingertips."""
    world_object = world.find(grasp.track_id)
    pose = pose_fields(grasp.pose[:3, 3], grasp.pose[:3, :3])
    hypothesis = {"class_id": world_object.category if world_object else "", "score": grasp.score}
    return {
        "id": str(grasp.track_id),
        "results": [{"hypothesis": hypothesis, "pose": {"pose": pose}}],
        "bbox": {"center": pose, "size": xyz([grasp.opening, GRASP_BOX_THICKNESS_M, GRASP_BOX_THICKNESS_M])},
    }
