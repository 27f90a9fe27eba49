"""The motion stage: the camera's movement, worked out once for all the stages that need it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cortex_vision_ros.base.faults import NO_FAULT
from cortex_vision_ros.base.geometry import inverse, moved, pose_of
from cortex_vision_ros.base.images import Array, nearest_surface
from cortex_vision_ros.base.stage import Pace, Stage
from cortex_vision_ros.camera.freezing import PoseWitness
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.motion import icp
from cortex_vision_ros.motion.body import Body
from cortex_vision_ros.motion.change import change_after_travelling
from cortex_vision_ros.motion.egomotion import Motion, Movement
from cortex_vision_ros.motion.flow import Flow, flow_between, rigid_step, thumbnail_of
from cortex_vision_ros.motion.projector import has_dots, without_dots
from cortex_vision_ros.stereo.depth import Depth

DOTS_CHECKED_HZ = 1.0
FLOW_DEVIATION = 0.02  # metres and radians, of the step that a dotted image gives
MIN_JUMP = 0.015  # metres, at the things in view
UNEXPLAINED = 0.05  # grey levels of mean change that a pose's step must leave, beyond three times the images' own
BETTER_FIT = 0.005  # under a projector, the share of the depth that the images' step must explain better


@dataclass(frozen=True)
class MotionInputs:
    frame: Frame
    depth_map: Depth | None
    body: Body


@dataclass(frozen=True, eq=False)
class _Seen:
    """What is kept of a frame."""

    thumbnail: Array  # in which corners are followed
    depth_map: Depth | None
    rig: StereoRig | None

    @cached_property
    def surfels(self) -> icp.Surfels | None:
        return icp.Surfels.of(self.depth_map, self.rig) if self.depth_map and self.rig else None

    @cached_property
    def distance(self) -> float:
        """Metres to the nearer things in view, or NaN."""
        return nearest_surface(self.depth_map.metres) if self.depth_map else np.nan


class MotionStage(Stage[MotionInputs, Motion]):
    def __init__(self) -> None:
        self._path: Motion | None = None
        self._last: _Seen | None = None
        self._freeze = PoseWitness()
        self._dots_check = Pace()
        self._has_dots = False

    def step(self, inputs: MotionInputs) -> Motion:
        frame = inputs.frame
        body = inputs.body
        if self._dots_check.is_due(frame.seconds, DOTS_CHECKED_HZ):
            self._dots_check.done(frame.seconds)
            self._has_dots = has_dots(frame.left)
        here = Motion.starting_at(frame.stamp, frame.left)
        thumbnail = here.thumbnail
        if self._has_dots:
            thumbnail = thumbnail_of(without_dots(frame.left))
        seen = _Seen(thumbnail, inputs.depth_map, frame.rig)
        fault = NO_FAULT
        if body.pose is not None and frame.rig and inputs.depth_map:
            fault = self._freeze.fault(frame.left, body.pose, frame.rig.focal, seen.distance)
        here = replace(here, pose=body.pose, fixed_frame=body.fixed_frame, fault=fault, has_dots=self._has_dots)

        path = self._path
        last = self._last
        if path and last and path.stamp < here.stamp and last.thumbnail.shape == thumbnail.shape:
            here = _continued(path, here, last, seen)
        self._path = here
        self._last = seen
        return here


def _continued(path: Motion, here: Motion, last: _Seen, seen: _Seen) -> Motion:
    """The step is the robot's own where it gives poses, unless they have jumped, and otherwise the images'."""
    flow = flow_between(last.thumbnail, seen.thumbnail, here.scale)
    homography = flow.homography if flow else None
    here = replace(here, jumped_at=path.jumped_at)
    if here.pose is None or path.pose is None or path.fixed_frame != here.fixed_frame:
        return path.followed_by(here, homography, _visual_step(flow, last, seen, here.has_dots))
    step = inverse(path.pose) @ here.pose
    is_sudden = not len(path.rigid_steps) or not _apart(step, path.rigid_steps[-1], seen.distance) < MIN_JUMP
    if is_sudden and _apart(step, np.eye(4), seen.distance) > MIN_JUMP and not here.fault:
        visual = _visual_step(flow, last, seen, here.has_dots)
        if visual is not None and _has_jumped(step, visual, last, seen, here):
            return path.followed_by(replace(here, jumped_at=here.stamp), homography, visual)
    return path.followed_by(here, homography, step)


def _visual_step(flow: Flow | None, last: _Seen, seen: _Seen, is_dotted: bool) -> Array | None:
    step = rigid_step(flow, seen.depth_map.metres, seen.rig) if flow and seen.depth_map and seen.rig else None
    if is_dotted and seen.surfels and last.surfels:  # some of the dots' light is left, and the depth has none
        aligned = icp.align(seen.surfels, last.surfels, np.eye(4) if step is None else step, FLOW_DEVIATION)
        return aligned[0] if aligned else step
    return step


def _has_jumped(told: Array, visual: Array, last: _Seen, seen: _Seen, here: Motion) -> bool:
    """Whether most of the pose's step did not happen: the view gainsays it, and bears the images' own step out."""
    if not _apart(told, visual, seen.distance) > max(MIN_JUMP, _apart(visual, np.eye(4), seen.distance)):
        return False
    if here.has_dots and seen.surfels and last.surfels:
        return (
            icp.misfit(seen.surfels, last.surfels, told) > icp.misfit(seen.surfels, last.surfels, visual) + BETTER_FIT
        )
    if seen.depth_map is None or seen.rig is None:
        return False
    aside = visual @ pose_of(np.array([0.1, 0.1, 0]) * seen.distance, np.eye(3))
    movements = (Movement(last.thumbnail, seen.thumbnail, here.scale, None, step) for step in (visual, told, aside))
    by_images, by_pose, by_chance = (
        change_after_travelling(each, seen.depth_map.metres, seen.rig) for each in movements
    )
    by_pose = np.where(np.isnan(by_pose), by_chance, by_pose)  # by the pose, this part was not in view before
    is_known = np.isfinite(by_pose + by_images)
    return bool(is_known.any() and by_pose[is_known].mean() > 3 * by_images[is_known].mean() + UNEXPLAINED)


def _apart(first: Array, second: Array, distance: float) -> float:
    """The most metres between where two steps take points across the view, at that distance."""
    points = distance * np.array([(-0.4, 0, 1.2), (0.4, 0, 1.2)])
    return float(np.linalg.norm(moved(first, points) - moved(second, points), axis=1).max())
