"""Which remembered thing each of a frame's proto-objects is.

Segregation may see one thing in parts, or two as one, and differently from each side. The surface that was measured
before says which: a proto-object is the thing whose surface it shows.
"""

import itertools
from dataclasses import dataclass, field

import numpy as np

from cortex_vision_ros.base.geometry import Box
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation.objects import ProtoObject
from cortex_vision_ros.world.depth_view import SURFACE
from cortex_vision_ros.world.observation import Observation
from cortex_vision_ros.world.tracked_object import WITHIN, TrackedObject

SHOWN_SHARE = 0.25  # of a thing's points, which a proto-object shows if it is that thing or includes it
SIDES_FOR_PARTS = 2  # from which a thing must have been seen as one, to outvote a view that splits it
CRUMB = 0.2  # of a box's volume
SAME_PLACE = 0.03  # metres, within which a new track may be a remembered thing
SAME_SIZE = 1.4  # the most by which their longest sides differ, as a ratio
SAME_COLOUR = 16.0  # in the just noticeable steps of `ProtoObject.colour`


@dataclass
class Association:
    seen: dict[TrackedObject, list[ProtoObject]] = field(default_factory=dict)  # the main part first
    merged: list[TrackedObject] = field(default_factory=list)  # into another thing's proto-object
    missed: list[TrackedObject] = field(default_factory=list)
    out_of_view: list[TrackedObject] = field(default_factory=list)
    new: list[ProtoObject] = field(default_factory=list)


def associate(things: list[TrackedObject], objects: list[ProtoObject], observation: Observation) -> Association:
    result = Association()
    by_track = {tracked.last.track_id: tracked for tracked in things}
    for proto_object in objects:
        if proto_object.track_id in by_track:
            result.seen[by_track[proto_object.track_id]] = [proto_object]
    unseen = [tracked for tracked in things if tracked not in result.seen]
    may_show = observation.may_show([tracked.box for tracked in unseen])
    result.out_of_view = list(itertools.compress(unseen, ~may_show))
    unseen = list(itertools.compress(unseen, may_show))
    shown_by = {tracked: _label_on(tracked, observation) for tracked in unseen}
    for proto_object in objects:
        if proto_object.track_id in by_track:
            continue
        known = next(
            (tracked for tracked in unseen if _is_the_same(tracked, proto_object, shown_by[tracked], observation)), None
        )
        if known:
            unseen.remove(known)
            result.seen[known] = [proto_object]
        else:
            result.new.append(proto_object)
    for tracked in unseen:
        is_merged = shown_by[tracked] or any(_lies_on(tracked.points, tracked.box, whole) for whole in result.seen)
        (result.merged if is_merged else result.missed).append(tracked)
    _gather_parts(result, observation)
    return result


def _gather_parts(result: Association, observation: Observation) -> None:
    """A proto-object that is a part of a better known thing joins it, even if it has been a thing of its own."""
    wholes = [tracked for tracked in (*result.seen, *result.missed, *result.merged) if tracked.sides >= SIDES_FOR_PARTS]
    if not wholes:
        return
    centres = np.array([whole.box.center for whole in wholes])
    reaches = np.array([np.linalg.norm(whole.box.size) / 2 for whole in wholes])
    for own, proto_object in [
        *((None, proto_object) for proto_object in result.new),
        *((own, parts[0]) for own, parts in result.seen.items()),
    ]:
        box = proto_object.box.moved(observation.pose)
        near = [wholes[index] for index in np.flatnonzero(np.linalg.norm(centres - box.center, axis=1) < reaches)]
        near = [whole for whole in near if not whole.is_gone and whole.sides > (own.sides if own else 0)]
        whole = next((whole for whole in near if _is_a_part(proto_object, box, whole, observation)), None)
        if whole is None:
            continue
        if own:
            own.is_gone = True
        else:
            result.new.remove(proto_object)
        result.seen.setdefault(whole, []).extend(result.seen.pop(own) if own else [proto_object])
        for others in (result.missed, result.merged):
            if whole in others:
                others.remove(whole)


def _label_on(tracked: TrackedObject, observation: Observation) -> int:
    """That of the proto-object which shows the thing's surface, or 0."""
    verdicts, cells = observation.towards(tracked.points)
    counts = np.bincount(observation.labels.ravel()[cells[verdicts == SURFACE]], minlength=1)
    return int(counts.argmax()) if counts.max() >= SHOWN_SHARE * len(verdicts) else 0


def _is_the_same(tracked: TrackedObject, proto_object: ProtoObject, shown_by: int, observation: Observation) -> bool:
    if np.linalg.norm(proto_object.colour - tracked.colour) > SAME_COLOUR:
        return False
    if proto_object.label and shown_by == proto_object.label:
        return True
    box = proto_object.box.moved(observation.pose)
    if observation.is_cut(proto_object):  # it is only coming into view
        return (
            bool(tracked.box.holds(box.center, WITHIN)) and proto_object.size.max() < SAME_SIZE * tracked.box.size.max()
        )
    is_as_large = 1 / SAME_SIZE < proto_object.size.max() / tracked.box.size.max() < SAME_SIZE
    return is_as_large and bool(np.linalg.norm(box.center - tracked.box.center) < SAME_PLACE + proto_object.uncertainty)


def _is_a_part(proto_object: ProtoObject, box: Box, whole: TrackedObject, observation: Observation) -> bool:
    """Whether it is a slice of the whole, as a lid or a foot is, or a crumb of it. Halves side by side are not."""
    is_a_slice = box.size[:2].max() > whole.box.size[:2].max() / SAME_SIZE
    if not is_a_slice and box.size.prod() > CRUMB * whole.box.size.prod():
        return False
    return _lies_on(observation.samples_of(proto_object).points, box, whole)


def _lies_on(points: Array, box: Box, whole: TrackedObject) -> bool:
    """Whether a surface, of Nx3 points in that box, is some of what several sides have shown of the whole."""
    if whole.sides < SIDES_FOR_PARTS or not len(points) or not whole.box.holds(box.center):
        return False
    return bool(whole.has_surface_at(points).mean() > 0.5 and whole.box.holds(points, WITHIN).mean() > 0.8)
