"""What the cortex makes of one frame. A node has its own stages' inputs and outputs, and `Pipeline` all of them."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from cortex_vision_ros.attention.regions import Fixation
from cortex_vision_ros.attention.saliency_stage import SaliencyMaps
from cortex_vision_ros.attention.stage import Attention
from cortex_vision_ros.base.faults import NO_FAULT, Fault, joined
from cortex_vision_ros.base.geometry import Box, inverse, moved
from cortex_vision_ros.base.images import Array, size_of
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.gist.shapes import Shape
from cortex_vision_ros.gist.stage import Gist
from cortex_vision_ros.grasping.grasps import Grasp, GraspPlan
from cortex_vision_ros.motion.body import Body
from cortex_vision_ros.motion.egomotion import Motion
from cortex_vision_ros.segregation.objects import ProtoObject, Segregation, Support
from cortex_vision_ros.stereo.confidence import confidence_of
from cortex_vision_ros.stereo.depth import Depth
from cortex_vision_ros.world.cloud_stage import MapCloud
from cortex_vision_ros.world.free_space import FreeSpace
from cortex_vision_ros.world.objects import WorldObject
from cortex_vision_ros.world.stage import World


@dataclass(frozen=True, eq=False)
class Percept:
    """The fields are the graph's products, by name. The properties are what most callers want of them."""

    frame: Frame
    raw: Frame | None = None  # as it came from the camera; only the retina has it
    body: Body = field(default_factory=Body)
    hand_pose: Array | None = None  # 4x4 in the fixed frame, of the hand that something is attached to
    depth_map: Depth | None = None
    motion: Motion | None = None
    gist: Gist | None = None
    segmentation: Segregation | None = None
    detections: list[ProtoObject] | None = None  # None while blind
    world_model: World | None = None
    held_box: Box | None = None  # of the attached object, in the optical frame
    grasp_plan: GraspPlan | None = None  # only where it was asked for, as are the next two
    free_space: FreeSpace | None = None
    map_cloud: MapCloud | None = None
    saliency_maps: SaliencyMaps | None = None
    attention: Attention | None = None
    picture: Array | None = None  # the overlay, once it is drawn
    milliseconds: dict[str, float] = field(default_factory=dict)  # that each node's stages took

    @property
    def blind(self) -> Fault:
        """Why nothing can be said of objects, or empty. Check it before taking no objects for an empty table."""
        if self.frame.fault:
            return self.frame.fault
        return self.segmentation.blind if self.segmentation else NO_FAULT

    @property
    def warning(self) -> Fault:
        """What is amiss but does not stop the frame, or empty."""
        return joined(*self.warnings)

    @property
    def warnings(self) -> list[Fault]:
        """The same, cause by cause."""
        return [
            part.warning
            for part in (self.frame, self.body, self.world_model, self.segmentation)
            if part and part.warning
        ]

    @property
    def disparity(self) -> Array:
        """HxW float32 pixels, NaN where unknown."""
        return self.depth_map.disparity if self.depth_map else self._filled(np.nan, np.float32)

    @property
    def depth(self) -> Array:
        """HxW float32 metres, NaN where unknown."""
        return self.depth_map.metres if self.depth_map else self._filled(np.nan, np.float32)

    @property
    def depth_deviation(self) -> Array:
        """HxW float32: the depth's standard deviation in metres, NaN where it is unknown."""
        return self.depth_map.deviation if self.depth_map else self._filled(np.nan, np.float32)

    @cached_property
    def confidence(self) -> Array:
        """Of the depth: HxW float32, 0 to 1, and 0 where it is unknown."""
        frame = self.frame
        return confidence_of(self.disparity, frame.left, frame.right, frame.rig.shift_at_infinity if frame.rig else 0)

    @property
    def labels(self) -> Array:
        """HxW uint16: each object's `label`, and 0 elsewhere."""
        return self.segmentation.labels if self.segmentation else self._filled(0, np.uint16)

    @property
    def objects(self) -> list[ProtoObject]:
        return self.detections or []

    @property
    def world(self) -> list[WorldObject]:
        """Every confirmed object, in view or not: in the fixed frame, or with no pose, in this optical frame."""
        return self.world_model.objects if self.world_model else []

    @property
    def supports(self) -> list[Support]:
        """In the world's frame. Those in view come first, and of them the one that bears most objects."""
        return self.world_model.supports if self.world_model else []

    @property
    def grasps(self) -> list[Grasp] | None:
        """None where they were not asked for, while blind, and while there are none yet but some may come."""
        plan = self.grasp_plan
        if plan is None or (not plan.grasps and plan.is_undecided):
            return None
        return plan.grasps

    @property
    def target_hand(self) -> Array | None:
        """The outline of the best of `grasps` on the first target, as Nx3 in the optical frame."""
        if not self.targets or not self.grasps or self.world_model is None:
            return None
        best = next((grasp for grasp in self.grasps if grasp.track_id == self.targets[0].track_id), None)
        return moved(inverse(self.world_model.pose), best.outline()) if best else None

    @property
    def shapes(self) -> list[Shape]:
        """In this frame's pixels, even where they were found in an earlier one."""
        if self.gist is None:
            return []
        return self.gist.shapes_in(self.frame, self.motion) or []

    @cached_property
    def saliency(self) -> Array:
        """HxW float32, 0 to 1."""
        if self.attention is None:
            return self._filled(0, np.float32)
        return cv2.resize(self.attention.saliency, size_of(self.frame.left))

    @property
    def fixations(self) -> list[Fixation]:
        """In scan order: the first is the focus."""
        return self.attention.fixations if self.attention else []

    @property
    def targets(self) -> list[ProtoObject]:
        """What matches `look_for`."""
        if self.attention is None:
            return []
        return self.attention.targets or []

    def _filled(self, value: float, dtype: type) -> Array:
        return np.full(self.frame.left.shape[:2], value, dtype)
