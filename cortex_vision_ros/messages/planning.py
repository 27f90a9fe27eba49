"""The world model, grasps, places and free space as messages' fields. They are in the world's frame."""

import math
from collections.abc import Iterable

from cortex_vision_ros.grasping.grasps import Grasp
from cortex_vision_ros.grasping.placing import Place
from cortex_vision_ros.messages.clouds import coloured_cloud
from cortex_vision_ros.messages.detections import detection_3d, pose_fields
from cortex_vision_ros.messages.types import Fields, header, xyz
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.segregation.objects import ProtoObject
from cortex_vision_ros.world.objects import WorldObject
from cortex_vision_ros.world.stage import World

# Hypotheses that follow an object's names, as flags.
MOVING = "moving"
HELD = "held"
SPEED_UNKNOWN = "speed_unknown"
GRASP_BOX_THICKNESS_M = 0.01


def world_fields(percept: Percept) -> Fields | None:
    """None while an empty array would wrongly say that there are no objects."""
    world = percept.world_model
    if world is None or not world.is_known:
        return None
    return object_array(world.objects, world)


def grasp_fields(percept: Percept) -> Fields | None:
    world = percept.world_model
    if world is None or percept.grasps is None:
        return None
    return _stamped([_hand_detection(grasp.track_id, grasp, world) for grasp in percept.grasps], world)


def object_array(objects: Iterable[WorldObject], world: World) -> Fields:
    detections = [_world_detection(world_object, world) for world_object in objects]
    return {"header": header(world.stamp, world.frame_id), "detections": detections}


def grasp_array(grasps: Iterable[Grasp], world: World) -> Fields:
    """With the ids of `world`, where the topic has those of the present tracks."""
    return _stamped([_hand_detection(world_id(grasp.track_id, world), grasp, world) for grasp in grasps], world)


def place_array(places: Iterable[Place], world: World) -> Fields:
    """With the held object's id."""
    held_id = world.held.track_id if world.held else 0
    return _stamped([_hand_detection(held_id, place, world) for place in places], world)


def support_array(world: World) -> Fields:
    detections = [
        {
            "id": str(support.support_id),
            "bbox": {"center": pose_fields(support.center, support.axes), "size": xyz([*support.size, 0])},
        }
        for support in world.supports
    ]
    return _stamped(detections, world)


def world_id(track_id: int, world: World) -> int:
    """The id in `world` of the object that a track is, or is a part of."""
    world_object = world.find(track_id)
    return world_object.track_id if world_object else track_id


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
    if world_object.is_held:
        ranking += ((HELD, 1.0),)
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


def _stamped(detections: list[Fields], world: World) -> Fields:
    world_header = header(world.stamp, world.frame_id)
    return {"header": world_header, "detections": [detection | {"header": world_header} for detection in detections]}


def _hand_detection(track_id: int, hand: Grasp | Place, world: World) -> Fields:
    """Its box is a thin bar between the open fingertips."""
    world_object = world.find(track_id)
    pose = pose_fields(hand.pose[:3, 3], hand.pose[:3, :3])
    hypothesis = {"class_id": world_object.category if world_object else "", "score": hand.score}
    return {
        "id": str(track_id),
        "results": [{"hypothesis": hypothesis, "pose": {"pose": pose}}],
        "bbox": {"center": pose, "size": xyz([hand.opening, GRASP_BOX_THICKNESS_M, GRASP_BOX_THICKNESS_M])},
    }
