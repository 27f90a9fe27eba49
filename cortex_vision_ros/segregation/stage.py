"""The segregation stage: objects in each frame, tracked, with the robot's own body left out."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.base.settings import setting
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.gist.scene import Context
from cortex_vision_ros.motion.body import Body, parse_volumes
from cortex_vision_ros.motion.egomotion import Movement
from cortex_vision_ros.segregation.objects import Segregation
from cortex_vision_ros.segregation.segregate import SegregationSettings, segregate
from cortex_vision_ros.segregation.tracking import Tracker


@dataclass(frozen=True)
class SegregatorSettings(SegregationSettings):
    memory: float = setting(2.0, "How long a hidden object keeps its id; ten times as long out of view.", "s", (0, 600))
    fixed_frame: str = setting(
        "", "A TF frame with z up, such as odom. With none, the camera's motion comes from the images."
    )
    exclude: str = setting(
        "", "The robot's own parts, as balls and capsules on TF frames: 'gripper:0.1, elbow..wrist:0.06'."
    )
    mask_topic: str = setting("", "An image topic that is non-zero on the robot, aligned with left/image_rect.")

    def __post_init__(self) -> None:
        super().__post_init__()
        parse_volumes(self.exclude)


class Segregator:
    def __init__(self, settings: SegregatorSettings, first_id: int = 1) -> None:
        self.settings = settings
        self._tracker = Tracker(itertools.count(first_id))
        self._pose: Array | None = None

    def find(self, image: Array, depth: Array, rig: StereoRig, body: Body, context: Context) -> Segregation:
        """A known scene's own reach takes the place of `farthest`."""
        if body.fault:
            return Segregation(np.zeros(depth.shape, np.uint16), [], blind=body.fault)
        settings, excluded = self.settings, body.excluded(depth, rig)
        settings = replace(settings, farthest=context.reach) if context.reach > settings.nearest else settings
        up = None if body.pose is None else body.pose[2, :3]
        return replace(segregate(image, depth, rig, settings=settings, up=up, excluded=excluded), excluded=excluded)

    def track(self, found: Segregation, rig: StereoRig, now: float, movement: Movement, body: Body) -> Segregation:
        step = self._step(body.pose, movement)
        return replace(found, objects=self._tracker.update(found.objects, now, step, rig, self.settings.memory))

    def _step(self, pose: Array | None, movement: Movement) -> Array | None:
        last, self._pose = self._pose, pose
        if pose is not None and last is not None:
            return np.linalg.inv(pose) @ last
        return None if movement.to_last is None else np.linalg.inv(movement.to_last)
