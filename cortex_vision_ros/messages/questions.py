"""The services that only ask: `find`, `get_grasps` and `get_places`.

Each request is checked at once, and becomes a question that any thread can put to a frame's world.
Either step raises an InputError if the request is wrong.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.graph import Setup
from cortex_vision_ros.grasping.grasps import Cone
from cortex_vision_ros.grasping.placing import plan_places
from cortex_vision_ros.grasping.planner import Planner, plan_grasps
from cortex_vision_ros.grasping.reasons import NOTHING_HELD, UNDECIDED
from cortex_vision_ros.messages import planning
from cortex_vision_ros.messages.replies import Outcome, Reply
from cortex_vision_ros.messages.types import Fields, Message
from cortex_vision_ros.networks.weights import WeightsMissingError
from cortex_vision_ros.recognition.finding import find
from cortex_vision_ros.segregation.objects import Support
from cortex_vision_ros.world.objects import WorldObject
from cortex_vision_ros.world.stage import World


@dataclass(frozen=True)
class Question:
    answer: Callable[[World, Setup], Reply]
    changes_stage: bool = False  # so it is answered between two frames, and not on another thread
    # A quick look: if true, a slow answer from this frame would only have to be worked out again from a later one.
    is_too_early: Callable[[World, Setup], bool] = lambda _world, _setup: False


def find_question(request: Message) -> Question:
    if not request.text.strip():
        raise InputError("text is empty: say what to find, such as 'the red cup'")
    return Question(partial(_find, request.text))


def grasps_question(request: Message) -> Question:
    if request.id:
        return Question(partial(_grasps, parsed_id(request.id, "id"), _cone(request)))
    return Question(partial(_grasps, None, _cone(request)), is_too_early=_is_any_undecided)


def places_question(request: Message) -> Question:
    if request.object_id and request.support_id:
        raise InputError("object_id and support_id are both given: give one of them, or neither")
    object_id = parsed_id(request.object_id, "object_id") if request.object_id else None
    support_id = parsed_id(request.support_id, "support_id") if request.support_id else None
    return Question(partial(_places, object_id, support_id))


def parsed_id(text: str, name: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise InputError(f"{name} is {text!r:.60}: give the digits of a detection's `id`")
    return int(text)


def _cone(request: Message) -> Cone | None:
    axis = np.array([request.approach.x, request.approach.y, request.approach.z])
    if not axis.any() and request.max_angle == 0:
        return None
    try:
        return Cone(axis, request.max_angle)
    except InputError as error:
        raise InputError(f"approach and max_angle make no cone: {error}") from None


def _find(text: str, world: World, setup: Setup) -> Reply:
    try:
        found = find(text, world, setup.categories, setup.parameters.categorisation.threshold)
    except WeightsMissingError as error:
        return Reply(Outcome.FAILED, "no_weights", str(error))
    except InputError as error:
        return Reply(Outcome.BAD_REQUEST, "not_understood", str(error))
    fields = {"objects": planning.object_array(found.objects, world), "reading": found.reading}
    # What is in view and still to be named may prove the better answer.
    is_naming = any(thing.awaits_name and thing.last_seen_stamp == world.stamp for thing in world.objects)
    if found.objects and not (is_naming and found.not_looked_at):
        return Reply(Outcome.OK, fields=fields)
    if unsure := _why_unsure(world, fields):
        return unsure
    if found.not_looked_at:
        sentence = f"{found.not_looked_at} of the objects have not been looked at closely yet"
        return Reply(Outcome.UNDECIDED, "not_looked_at", sentence, fields)
    return Reply(Outcome.NONE, "no_match", f"nothing answers to {text!r:.200}", fields)


def _grasps(track_id: int | None, cone: Cone | None, world: World, setup: Setup) -> Reply:
    plan = plan_grasps(world, setup.parameters.world, None if track_id is None else [track_id], cone)
    refusals = [
        {"id": str(planning.world_id(refusal.track_id, world)), "code": refusal.code, "sentence": refusal.sentence}
        for refusal in plan.refusals
    ]
    fields = {"grasps": planning.grasp_array(plan.grasps, world), "refusals": refusals}
    if plan.grasps:
        return Reply(Outcome.OK, fields=fields, may_improve=plan.is_undecided)
    if unsure := _why_unsure(world, fields):
        return unsure
    outcome = Outcome.UNDECIDED if plan.is_undecided else Outcome.NONE
    if not plan.refusals:
        return Reply(outcome, "no_objects", "there is no object to grasp", fields)
    if len(plan.refusals) == 1:
        return Reply(outcome, plan.refusals[0].code, plan.refusals[0].sentence, fields)
    return Reply(outcome, "all_refused", f"none of {len(refusals)} objects has a grasp: see `refusals`", fields)


def _is_any_undecided(world: World, setup: Setup) -> bool:
    reasons = map(Planner(world, setup.parameters.world).why_not_taken, world.objects)
    return any(reason and reason.code == UNDECIDED for reason in reasons)


def _places(object_id: int | None, support_id: int | None, world: World, setup: Setup) -> Reply:
    found = plan_places(world, setup.parameters.world, _destination(object_id, support_id, world))
    fields = {"places": planning.place_array(found.places, world), "supports": planning.support_array(world)}
    if found.reason is None:
        return Reply(Outcome.OK, fields=fields)
    if found.reason.code == NOTHING_HELD:
        return Reply(Outcome.BAD_REQUEST, found.reason.code, found.reason.sentence, fields)
    return _why_unsure(world, fields) or Reply(Outcome.NONE, found.reason.code, found.reason.sentence, fields)


def _destination(object_id: int | None, support_id: int | None, world: World) -> Support | WorldObject | None:
    if object_id is not None:
        thing = world.find(object_id)
        if thing is None:
            raise InputError(f"object_id is {object_id}: give the id of an object in `world`")
        return thing
    if support_id is not None:
        supports = {support.support_id: support for support in world.supports}
        if support_id not in supports:
            raise InputError(f"support_id is {support_id}: give one of {list(supports)}")
        return supports[support_id]
    return None


def _why_unsure(world: World, fields: Fields) -> Reply | None:
    """The reply, if to have found none would not mean that there is none."""
    if world.blind:
        return Reply(Outcome.CANNOT_SEE, world.blind.code.value, world.blind, fields)
    if not world.is_known:
        sentence = world.warning or "what is in view has not been seen for long enough"
        return Reply(Outcome.UNDECIDED, "world_not_known", sentence, fields)
    return None
