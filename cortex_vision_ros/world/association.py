"""Which remembered thing each of a frame's proto-objects is.

Segregation may see one thing in parts, or two as one, and differently from each side. The surface that was measured
before says which: a proto-object is the thing whose surface it shows.
"""

from dataclasses import dataclass, field

import numpy as np

from cortex_vision_ros.base.geometry import Box
from cortex_vision_ros.segregation.objects import ProtoObject
from cortex_vision_ros.world.depth_view import SURFACE
from cortex_vision_ros.world.sight import Sight
from cortex_vision_ros.world.thing import WITHIN, Thing

SHOWN_SHARE = 0.25  # of a thing's points, which a proto-object shows if it is that thing or includes it
SIDES_FOR_PARTS = 2  # from which a thing must have been seen as one, to outvote a view that splits it
CRUMB = 0.2  # of a box's volume
SAME_PLACE = 0.03  # metres, within which a new track may be a remembered thing
SAME_SIZE = 1.4  # the most by which their longest sides differ, as a ratio
SAME_COLOUR = 16.0


@dataclass
class Association:
    seen: dict[Thing, list[ProtoObject]] = field(default_factory=dict)  # the main part first
    merged: list[Thing] = field(default_factory=list)  # into another thing's proto-object
    missed: list[Thing] = field(default_factory=list)
    new: list[ProtoObject] = field(default_factory=list)


def associate(things: list[Thing], objects: list[ProtoObject], sight: Sight) -> Association:
    result = Association()
    by_track = {thing.last.track_id: thing for thing in things}
    for seen in objects:
        if seen.track_id in by_track:
            result.seen[by_track[seen.track_id]] = [seen]
    unseen = [thing for thing in things if thing not in result.seen]
    shown_by = {thing: _label_on(thing, sight) for thing in unseen}
    for seen in objects:
        if seen.track_id in by_track:
            continue
        known = next((thing for thing in unseen if _is_the_same(thing, seen, shown_by[thing], sight)), None)
        if known:
            unseen.remove(known)
            result.seen[known] = [seen]
        else:
            result.new.append(seen)
    for thing in unseen:
        (result.merged if shown_by[thing] else result.missed).append(thing)
    _gather_parts(result, sight)
    return result


def _gather_parts(result: Association, sight: Sight) -> None:
    """A proto-object that is a part of a better known thing joins it, even if it has been a thing of its own."""
    wholes = [thing for thing in (*result.seen, *result.missed, *result.merged) if thing.sides >= SIDES_FOR_PARTS]
    if not wholes:
        return
    centres = np.array([whole.box.center for whole in wholes])
    reaches = np.array([np.linalg.norm(whole.box.size) / 2 for whole in wholes])
    for own, seen in [*((None, seen) for seen in result.new), *((own, parts[0]) for own, parts in result.seen.items())]:
        box = seen.box.moved(sight.pose)
        near = [wholes[index] for index in np.flatnonzero(np.linalg.norm(centres - box.center, axis=1) < reaches)]
        near = [whole for whole in near if not whole.is_gone and whole.sides > (own.sides if own else 0)]
        whole = next((whole for whole in near if _is_a_part(seen, box, whole, sight)), None)
        if whole is None:
            continue
        if own:
            own.is_gone = True
        else:
            result.new.remove(seen)
        result.seen.setdefault(whole, []).extend(result.seen.pop(own) if own else [seen])
        for others in (result.missed, result.merged):
            if whole in others:
                others.remove(whole)


def _label_on(thing: Thing, sight: Sight) -> int:
    """That of the proto-object which shows the thing's surface, or 0."""
    verdicts, cells = sight.towards(thing.points)
    counts = np.bincount(sight.labels.ravel()[cells[verdicts == SURFACE]], minlength=1)
    return int(counts.argmax()) if counts.max() >= SHOWN_SHARE * len(verdicts) else 0


def _is_the_same(thing: Thing, seen: ProtoObject, shown_by: int, sight: Sight) -> bool:
    if np.linalg.norm(seen.colour - thing.colour) > SAME_COLOUR:
        return False
    if seen.label and shown_by == seen.label:
        return True
    box = seen.box.moved(sight.pose)
    if sight.is_cut(seen):  # it is only coming into view
        return bool(thing.box.holds(box.center, WITHIN)) and seen.size.max() < SAME_SIZE * thing.box.size.max()
    is_as_large = 1 / SAME_SIZE < seen.size.max() / thing.box.size.max() < SAME_SIZE
    return is_as_large and bool(np.linalg.norm(box.center - thing.box.center) < SAME_PLACE + seen.uncertainty)


def _is_a_part(seen: ProtoObject, box: Box, whole: Thing, sight: Sight) -> bool:
    """Whether it is a slice of the whole, as a lid or a foot is, or a crumb of it. Halves side by side are not."""
    if not whole.box.holds(box.center):
        return False
    is_a_slice = box.size[:2].max() > whole.box.size[:2].max() / SAME_SIZE
    if not is_a_slice and box.size.prod() > CRUMB * whole.box.size.prod():
        return False
    points = sight.samples_of(seen).points
    return bool(
        len(points) and whole.has_surface_at(points).mean() > 0.5 and whole.box.holds(points, WITHIN).mean() > 0.8
    )
