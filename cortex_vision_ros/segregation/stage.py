"""The segregation stage: objects in each frame, tracked, with the robot's own body left out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cortex_vision_ros.base.faults import Fault, FaultCode
from cortex_vision_ros.base.geometry import Box, inverse
from cortex_vision_ros.base.images import Array, size_of
from cortex_vision_ros.base.settings import setting
from cortex_vision_ros.base.stage import Pace, Stage, Status
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.gist.stage import Gist, context_of
from cortex_vision_ros.motion.body import Body, parse_volumes
from cortex_vision_ros.motion.egomotion import Motion
from cortex_vision_ros.segregation.blindness import robot_and_load, why_blind, why_too_near, why_unconvincing
from cortex_vision_ros.segregation.objects import Segregation
from cortex_vision_ros.segregation.prior import Prior
from cortex_vision_ros.segregation.propagation import LastSegmentation, Propagated
from cortex_vision_ros.segregation.segregate import (
    SegregationSettings,
    find_candidates,
    find_candidates_within,
    settled,
)
from cortex_vision_ros.segregation.tracking import Tracker
from cortex_vision_ros.segregation.workspace import parse_workspace, within
from cortex_vision_ros.stereo.depth import Depth
from cortex_vision_ros.stereo.deviation import SURELY

CONFIRMING = Fault(FaultCode.UNCONFIRMED_OBJECT, "a possible object has not been seen in enough frames yet")


@dataclass(frozen=True)
class SegregatorSettings(SegregationSettings):
    memory: float = setting(2.0, "How long a hidden object keeps its id; ten times as long out of view.", "s", (0, 600))
    carry_for: float = setting(
        0.2,
        "How long an undisturbed object is moved with the camera, not sought afresh; 0 is never.",
        "s",
        (0, 0.3),
    )
    fixed_frame: str = setting(
        "", "A TF frame with z up, such as odom. With none, the camera's motion comes from the images."
    )
    workspace: str = setting(
        "",
        "Ranges of x, y and z in the fixed frame, outside which nothing is an object: '0.2..0.9, -0.4..0.4, 0..0.5'.",
    )
    exclude: str = setting(
        "", "The robot's own parts, as balls and capsules on TF frames: 'gripper:0.1, elbow..wrist:0.06'."
    )
    mask_topic: str = setting("", "An image topic that is non-zero on the robot, aligned with left/image_rect.")

    def __post_init__(self) -> None:
        super().__post_init__()
        parse_volumes(self.exclude)
        parse_workspace(self.workspace)


@dataclass(frozen=True)
class SegregationInputs:
    frame: Frame
    depth_map: Depth | None
    body: Body
    motion: Motion
    gist: Gist | None
    held_box: Box | None = None  # as it was in the last frame


class SegregationStage(Stage[SegregationInputs, Segregation | None]):
    def __init__(self, ids: Iterator[int]) -> None:
        self._tracker = Tracker(ids)
        self._pace = Pace()
        self._last_motion: Motion | None = None  # of the last frame that the tracker had
        self._prior: Prior | None = None  # of the last frame that was segmented whole
        self._prior_motion: Motion | None = None
        self._last: LastSegmentation | None = None  # of that frame, if its objects may be propagated
        self._unsettled: Array | None = None  # HxW: what is sought again, though it has not changed
        self._status = Status()

    def configure(self, settings: SegregatorSettings) -> None:
        self._settings = settings
        self._workspace = parse_workspace(settings.workspace)
        self._last = None

    def step(self, inputs: SegregationInputs) -> Segregation | None:
        """None for a frame with no depth."""
        rig = inputs.frame.rig
        if inputs.depth_map is None or rig is None:
            self._status = Status(warning=f"no objects, for want of depth: {inputs.frame.fault}")
            return None
        depth = inputs.depth_map.metres
        movement = inputs.motion.since(self._last_motion)
        body = _with_held(inputs.body, inputs.held_box, max(self._settings.nearest, inputs.depth_map.nearest))
        cause = inputs.motion.fault or self._why_not_look(body, inputs.depth_map, rig)
        excluded = None if cause else robot_and_load(inputs.depth_map, rig, body, self._settings.nearest)
        settings = self._settings_in(inputs.gist)
        propagated = None if cause else self._propagated(inputs, depth, rig, excluded, settings)
        is_still = propagated is not None and not propagated.disturbed.any()
        if propagated and is_still and not why_unconvincing(depth, excluded, propagated.segmentation.labels):
            self._status = Status(warning=inputs.body.warning or propagated.segmentation.warning)
            return propagated.segmentation

        now = inputs.frame.seconds
        self._last_motion = inputs.motion
        from_last = None if movement.to_last is None else inverse(movement.to_last)
        candidates = None
        if propagated and not is_still:
            candidates = self._candidates_in_part(propagated, inputs, inputs.depth_map, rig, settings, excluded)
        searched = propagated.disturbed if propagated and candidates else None
        if candidates is None:
            self._pace.done(now)
            if cause or not self._tracker.follows(now, settings.memory):
                self._prior = None
            if cause:
                candidates = Segregation.withheld(depth.shape, cause)
            else:
                candidates = self._candidates(inputs, inputs.depth_map, rig, settings, excluded)
        is_vacant = partial(_is_vacant, inputs.depth_map, rig)
        was_searched = partial(_lies_in, searched, rig)
        objects = self._tracker.update(
            candidates.objects, now, from_last, rig, settings.memory, is_vacant, was_searched
        )
        segmentation = replace(settled(candidates, objects, depth, excluded), excluded=excluded)
        self._status = Status(segmentation.blind, inputs.body.warning or segmentation.warning)
        if not segmentation.objects and not segmentation.blind and self._tracker.confirming:
            segmentation = replace(segmentation, blind=CONFIRMING)
            self._status = Status(warning=inputs.body.warning, note=CONFIRMING)
        self._remember(segmentation, inputs.depth_map, inputs.motion)
        return segmentation

    def status(self) -> Status:
        return self._status

    def _why_not_look(self, body: Body, depth_map: Depth, rig: StereoRig) -> Fault:
        if body.fault:
            return body.fault
        if self._workspace is not None and body.pose is None:
            return Fault(
                FaultCode.NO_POSE,
                "`workspace` cannot be placed without the camera's pose: set `fixed_frame`, and publish its TF",
            )
        return why_too_near(depth_map, rig, body, self._settings.nearest)

    def _settings_in(self, gist: Gist | None) -> SegregatorSettings:
        """A known scene may have a reach of its own."""
        reach = context_of(gist).reach
        return replace(self._settings, farthest=reach) if reach > self._settings.nearest else self._settings

    def _propagated(
        self,
        inputs: SegregationInputs,
        depth: Array,
        rig: StereoRig,
        excluded: Array | None,
        settings: SegregatorSettings,
    ) -> Propagated | None:
        """What still holds of the last whole segmentation, unless the next is due."""
        frame = inputs.frame
        if self._last is None or settings.carry_for == 0 or self._pace.is_due(frame.seconds, 1 / settings.carry_for):
            return None
        if why_blind(frame.left, depth, rig, settings.nearest, excluded):
            return None
        return self._last.propagated(inputs.motion, depth, excluded, settings.farthest, self._unsettled)

    def _candidates(
        self,
        inputs: SegregationInputs,
        depth_map: Depth,
        rig: StereoRig,
        settings: SegregatorSettings,
        excluded: Array | None,
    ) -> Segregation:
        to_last = inputs.motion.since(self._prior_motion).to_last
        from_last = None if to_last is None else inverse(to_last)
        segmentation, self._prior = find_candidates(
            inputs.frame.left, depth_map, rig, settings, inputs.body.up, excluded, self._prior, from_last
        )
        self._prior_motion = inputs.motion
        return replace(self._in_workspace(segmentation, inputs), sought_at=inputs.frame.stamp)

    def _candidates_in_part(
        self,
        propagated: Propagated,
        inputs: SegregationInputs,
        depth_map: Depth,
        rig: StereoRig,
        settings: SegregatorSettings,
        excluded: Array | None,
    ) -> Segregation | None:
        """The carried objects, and fresh candidates where the scene was disturbed. None if that will not do."""
        if self._prior is None:
            return None
        fresh = find_candidates_within(
            propagated.disturbed,
            inputs.frame.left,
            depth_map,
            rig,
            settings,
            excluded,
            self._prior,
            propagated.from_last,
        )
        return None if fresh is None else propagated.joined_with(self._in_workspace(fresh, inputs))

    def _in_workspace(self, fresh: Segregation, inputs: SegregationInputs) -> Segregation:
        """With those of the fresh candidates that are, each stamped with this frame."""
        objects = fresh.objects
        if self._workspace is not None and inputs.body.pose is not None:
            objects = within(objects, self._workspace, inputs.body.pose)
        return fresh.with_only([replace(each, sought_at=inputs.frame.stamp) for each in objects])

    def _remember(self, segmentation: Segregation, depth_map: Depth, motion: Motion) -> None:
        """A whole frame's objects may be carried on, but for the unsettled ones and those that were sought since."""
        is_whole = segmentation.sought_at == motion.stamp
        if segmentation.blind or (is_whole and not self._tracker.is_steady):
            self._last = None
            return
        if is_whole:
            self._last = LastSegmentation.at(segmentation, motion, depth_map)
        self._unsettled = np.zeros(segmentation.labels.shape, bool)
        for each in self._tracker.unsettled:
            self._unsettled[each.region] = True
        for each in segmentation.objects:
            if each.sought_at != segmentation.sought_at:
                self._unsettled[each.region] |= segmentation.labels[each.region] == each.label


def _with_held(body: Body, held: Box | None, nearest: float) -> Body:
    """An attached object that comes nearer than `nearest` metres is a part of the robot."""
    if held is None or held.corners()[:, 2].min() > nearest:
        return body
    length, width, thickness = np.sort(held.size)[::-1]
    reach = held.axes[:, held.size.argmax()] * length / 2
    capsule = (held.center - reach, held.center + reach, float(np.hypot(width, thickness) / 2))
    return replace(body, capsules=(*body.capsules, capsule))


def _is_vacant(depth_map: Depth, rig: StereoRig, center: Array, reach: float) -> bool:
    """Whether the camera sees past a point, by more than `reach` metres."""
    x, y, own_depth = rig.pixel_of(center)
    at = round(y), round(x)
    if not (own_depth > 0 and 0 <= at[0] < depth_map.metres.shape[0] and 0 <= at[1] < depth_map.metres.shape[1]):
        return False
    return bool(depth_map.metres[at] - SURELY * depth_map.deviation[at] > own_depth + reach)


def _lies_in(mask: Array | None, rig: StereoRig, point: Array) -> bool:
    """Whether a point is seen within a mask of any size. None is the whole view."""
    if mask is None:
        return True
    column, row = (rig.pixel_of(point)[:2] / rig.left.size * size_of(mask)).astype(int)
    return bool(0 <= row < mask.shape[0] and 0 <= column < mask.shape[1] and mask[row, column])
