"""The graph, walked in one process with no ROS."""

import itertools
import math
import threading
import time
import warnings
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from cortex_vision_ros.base.compiled import in_parallel, single_threaded_libraries
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.faults import NO_FAULT, Fault, FaultCode
from cortex_vision_ros.base.geometry import checked_points
from cortex_vision_ros.base.images import Array, checked, checked_depth, size_of
from cortex_vision_ros.camera.frames import Optics
from cortex_vision_ros.camera.model import Size
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.graph import STEPS, WRITERS, Freshness, Read, Services, Setup, Stages, Step
from cortex_vision_ros.grasping.grasps import Grasp, GraspPlan
from cortex_vision_ros.grasping.placing import Place, Places, plan_places
from cortex_vision_ros.grasping.planner import Planner
from cortex_vision_ros.grasping.reasons import Reason
from cortex_vision_ros.motion.body import Body, checked_pose
from cortex_vision_ros.parameters.configuration import from_python
from cortex_vision_ros.parameters.schema import Parameters
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.recognition.finding import find
from cortex_vision_ros.recognition.recogniser import Recogniser
from cortex_vision_ros.segregation.objects import Support
from cortex_vision_ros.teaching.gallery import Catalogue, Gallery
from cortex_vision_ros.world.free_space import FreeSpace
from cortex_vision_ros.world.objects import WorldObject
from cortex_vision_ros.world.stage import World

ASSUMED_RATE = 30  # Hz
# These use every core by themselves. The later stages run side by side, as far as their inputs allow.
ONE_AT_A_TIME = ("frame", "depth_map")


class Pipeline:
    """Every stage, frame after frame. It keeps tracks and inhibition between them.

    `parameters` is a ROS parameter file, or values by name, by "NODE.NAME", or by node and then name. `gallery` is
    a file of taught things. With no `recogniser`, objects are named by the built-in words and that gallery.
    """

    def __init__(
        self,
        rig: StereoRig | None,
        recogniser: Recogniser | None = None,
        *,
        parameters: Parameters | Mapping[str, object] | str | PathLike[str] | None = None,
        gallery: Gallery | str | PathLike[str] | None = None,
    ) -> None:
        if not isinstance(rig, StereoRig | None):
            raise InputError(f"rig is {rig!r:.60}: give a StereoRig, from StereoRig.load or StereoRig.pinhole")
        if not isinstance(recogniser, Recogniser | None):
            raise InputError(f"recogniser is {recogniser!r:.60}: give a Recogniser, or None")
        chosen, shared = from_python(parameters)
        gallery = _opened(gallery or shared.gallery)
        self.rig = _as_calibrated(rig, chosen.retina)
        self._setup = Setup(chosen, gallery, gallery.catalogue() if gallery else Catalogue(), recogniser)
        self.reset()

    @property
    def parameters(self) -> Parameters:
        return self._setup.parameters

    @property
    def categories(self) -> list[str]:
        """Every name that an object can be given."""
        return self._setup.categories

    def reset(self) -> None:
        """Forget every frame so far, as a new pipeline would. Ids count from 1 again, or on from a `world_file`'s."""
        self._stages = Stages(STEPS, Services(track_ids=self._track_ids()))
        self._last: Percept | None = None
        self._last_planner: Planner | None = None
        self._configure(self._setup)
        self._warn_of_missing_networks()

    def look_for(self, name: str) -> None:
        """Search for a shape, a colour, a category or a request in words. An empty name ends the search."""
        self._configure(replace(self._setup, parameters=self.parameters.changed({"attention": {"look_for": name}})))
        self._warn_of_missing_networks()

    @single_threaded_libraries()
    def find(self, request: str) -> list[WorldObject]:
        """The world's objects, in view or remembered, that answer a request in words, best first."""
        world = self._last.world_model if self._last else None
        return find(request, world, self.categories, self.parameters.categorisation.threshold).objects

    def process(
        self,
        left: Array,
        right: Array | None = None,
        stamp: float | None = None,
        *,
        depth: Array | None = None,
        pose: Array | None = None,
        body: Body | None = None,
        hand_pose: Array | None = None,
    ) -> Percept:
        """One raw pair of HxW or HxWx3 uint8, or an image and the camera's own `depth` as HxW float metres.

        `stamp` is seconds; frames with none are taken to come at 30 Hz. `pose` is the 4x4 of the left optical frame
        in a fixed frame whose z is up. `body` gives the robot's own parts, and `hand_pose` the 4x4 in the fixed frame
        of the hand that something is attached to.
        """
        if hand_pose is not None:
            hand_pose = checked_pose(hand_pose, "hand_pose")
        left = checked(left, "left image")
        if depth is None:
            right = checked(right, "right image")
        else:
            right = None
            depth = checked_depth(depth, left, too_far=math.inf)
        segregation = self.parameters.segregation
        if body is None and (segregation.exclude or segregation.mask_topic):
            raise InputError("`exclude` and `mask_topic` need a robot's topics: clear them, or give `body`")
        if pose is not None:
            body = replace(body or Body(), pose=pose)
        if self.rig and not self.rig.sized:
            self.rig.at_size(size_of(left), self.parameters.retina.resized)  # refuses a size that does not fit
        fault = NO_FAULT if self.rig else Fault(FaultCode.NO_CALIBRATION, "there is no rig")
        raw = Frame(self._nanoseconds(stamp), left, right, depth, self.rig, fault=fault)
        return self.perceive(raw, body, hand_pose=hand_pose)

    @single_threaded_libraries()
    def perceive(
        self, raw: Frame, body: Body | None = None, also: Collection[str] = (), hand_pose: Array | None = None
    ) -> Percept:
        """The same for a frame that carries its own rig. `also` are products that are made only on request."""
        self._stages.begin_frame(raw.stamp)
        walk = _Walk(self._stages, Percept(raw, raw, body or Body(), hand_pose), self._last)
        for product in ONE_AT_A_TIME:
            walk.run(WRITERS[product])
        wanted = [step for step in STEPS if step.writes in also or not step.on_request]
        in_parallel(walk.run, [step for step in wanted if step.writes not in ONE_AT_A_TIME])
        self._last = walk.percept()
        return self._last

    def grasps(self, track_id: int | None = None) -> list[Grasp]:
        """Safe grasps on an object of the world, best first.

        With no id they are on every object or, while searching, on the targets, and the first is the one to take next.
        """
        return self.grasp_plan(track_id).grasps

    def grasp_plan(self, track_id: int | None = None) -> GraspPlan:
        """The same grasps, and the reason for each of those objects that has none."""
        if track_id is not None:
            return self._planner().plan([track_id])
        if self._last and self._setup.is_searching:
            return self._planner().plan_in_order([target.track_id for target in self._last.targets])
        return self._planner().plan([thing.current_track_id for thing in self._world().objects])

    def why_no_grasp(self, track_id: int) -> Reason | None:
        """The reason's code and its sentence, or None if the object has a grasp."""
        outcome = self._planner().outcome_for(track_id)
        return outcome if isinstance(outcome, Reason) else None

    def attach(self, track_id: int, hand_pose: Array) -> None:
        """The hand has closed on an object, at this 4x4 in the fixed frame. `process` moves it by its `hand_pose`."""
        self._show(self._stages["world_model"].attach(track_id, hand_pose))

    def release(self, hand_pose: Array | None = None) -> None:
        """The attached object stays where it is: at the last frame's `hand_pose`, or at this one."""
        self._show(self._stages["world_model"].release(hand_pose))

    def places(self, on: Support | WorldObject | int | None = None) -> list[Place]:
        """Poses of the hand that put the attached object down, best first.

        `on` is a support, or a world object or its track id, to put it on or in. By default any support will do.
        """
        return self._places(on).places

    def why_no_place(self, on: Support | WorldObject | int | None = None) -> Reason | None:
        """The reason's code and its sentence, or None if there is a place."""
        return self._places(on).reason

    @single_threaded_libraries()
    def free_space(self, support: Support | int | None = None) -> FreeSpace | None:
        """One of the last percept's `supports`, or that of this id, cell by cell. None while blind.

        By default it is the support in view that bears most objects, and None if there is none.
        """
        if self._last is None:
            return None
        stage = self._stages["free_space"]
        inputs = WRITERS["free_space"].inputs_from(self._last)
        if support is None:
            return stage.step(inputs)
        wanted = support.support_id if isinstance(support, Support) else support
        for known in self._last.supports:
            if isinstance(wanted, Integral) and known.support_id == wanted:
                return stage.on(known, inputs)
        ids = [known.support_id for known in self._last.supports]
        raise InputError(f"support is {wanted!r:.60}: give one of `percept.supports`, whose ids are {ids}")

    def occupancy(self, points: Array) -> Array:
        """What the map has at Nx3 points in the world's frame, as N int8: 0 empty, 100 occupied, -1 not seen."""
        return self._world().map.occupancy(checked_points(points))

    def drawn(self, percept: Percept) -> Percept:
        """The percept with its `picture`, the overlay. That of the last frame shows its target's best grasp too."""
        if percept is self._last and percept.targets and percept.grasps is None:
            percept = replace(percept, grasp_plan=self.grasp_plan(percept.targets[0].track_id))
        return self._stages.run(WRITERS["picture"], percept)

    def _track_ids(self) -> Iterator[int]:
        """The first is asked for once the stages have been configured."""
        yield from itertools.count(1 + self._stages["world_model"].last_stored_id)

    def _world(self) -> World:
        if self._last and self._last.world_model:
            return self._last.world_model
        return World("", np.eye(4), [], is_known=False, blind=Fault(FaultCode.NO_WORLD, "no frame has been processed"))

    def _show(self, world: World) -> None:
        """The world has changed between two frames."""
        assert self._last is not None
        self._last = self._stages.run(WRITERS["held_box"], replace(self._last, world_model=world))

    def _planner(self) -> Planner:
        if self._last_planner is None or self._last_planner.world is not self._world():
            self._last_planner = Planner(self._world(), self.parameters.world)
        return self._last_planner

    def _places(self, on: Support | WorldObject | int | None) -> Places:
        world = self._world()
        if on is None or isinstance(on, Support):
            return plan_places(world, self.parameters.world, on)
        thing = world.find(on.track_id if isinstance(on, WorldObject) else on)
        if thing is None:
            raise InputError(f"on is {on!r:.60}: give one of `percept.supports`, or the track id of a world object")
        return plan_places(world, self.parameters.world, thing)

    def _configure(self, setup: Setup) -> None:
        self._stages.configure(setup)
        self._setup = setup

    def _warn_of_missing_networks(self) -> None:
        if fault := self._stages["detections"].status().fault:
            warnings.warn(fault, stacklevel=4)

    def _nanoseconds(self, stamp: float | None) -> int:
        if stamp is None:
            return self._last.frame.stamp + round(1e9 / ASSUMED_RATE) if self._last else 0
        if not isinstance(stamp, Real) or not math.isfinite(stamp) or abs(float(stamp)) > 9e9:
            raise InputError(f"stamp is {stamp!r}: give seconds as a number")
        return round(float(stamp) * 1e9)


def _as_calibrated(rig: StereoRig | None, settings: RetinaSettings) -> StereoRig | None:
    """The parameters override a rig as they would a camera_info."""
    if settings.calibration:
        return Optics.from_files(settings).rig
    if rig is None or not settings.baseline:
        return rig
    given = rig

    def at_size(size: Size) -> StereoRig:
        sized = given.at_size(size)
        return StereoRig.of(sized.left, sized.right, settings.baseline)

    return replace(at_size(rig.left.size), sized=at_size if rig.sized else None)


def _opened(gallery: Gallery | str | PathLike[str]) -> Gallery | None:
    if isinstance(gallery, Gallery):
        return gallery
    if not isinstance(gallery, str | PathLike):
        raise InputError(f"gallery is {gallery!r:.60}: give the path of a gallery")
    if not gallery:
        return None
    opened = Gallery(Path(gallery))
    opened.warn_if_missing()
    return opened


class _Walk:
    """One frame's way through the stages. Threads take the steps in order, and each waits for what it reads."""

    def __init__(self, stages: Stages, given: Percept, last: Percept | None) -> None:
        self._stages = stages
        self._percept = given
        self._lock = threading.Lock()
        self._last = last
        self._milliseconds: dict[str, float] = {}
        self._finished = {product: threading.Event() for product in WRITERS}
        self._failed = False

    def run(self, step: Step[Any]) -> None:
        try:
            inputs = {read.product: self._read(read) for read in step.reads}
            if not self._failed:
                start = time.perf_counter()
                product = self._stages[step.writes].step(step.inputs(**inputs))
                with self._lock:
                    self._percept = replace(self._percept, **{step.writes: product})
                self._milliseconds[step.writes] = 1000 * (time.perf_counter() - start)
        except BaseException:
            self._failed = True
            raise
        finally:
            self._finished[step.writes].set()

    def percept(self) -> Percept:
        by_node: dict[str, float] = {}
        for step in STEPS:
            if step.writes in self._milliseconds:
                by_node[step.node] = by_node.get(step.node, 0) + self._milliseconds[step.writes]
        return replace(self._percept, raw=None, milliseconds=by_node)

    def _read(self, read: Read) -> object:
        if read.freshness is Freshness.EARLIER:
            if self._last and read.accepts(self._last.frame.stamp, self._percept.frame.stamp):
                return getattr(self._last, read.product)
            return None
        if read.product in self._finished:
            self._finished[read.product].wait()
        return getattr(self._percept, read.product)
