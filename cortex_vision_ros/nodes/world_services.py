"""The world node's services: `find`, `get_grasps`, `get_places`, `attach` and `release`."""

import math
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module

from rclpy.node import Node

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.graph import Setup, Stages
from cortex_vision_ros.messages.interfaces import PACKAGE
from cortex_vision_ros.messages.questions import Question, find_question, grasps_question, parsed_id, places_question
from cortex_vision_ros.messages.replies import Outcome, Reply
from cortex_vision_ros.messages.types import Message
from cortex_vision_ros.nodes.calls import Calls, refused
from cortex_vision_ros.nodes.deferred_service import Send, create_deferred_service
from cortex_vision_ros.nodes.hand_source import HandSource
from cortex_vision_ros.world.stage import World

PRODUCT = "world_model"
IN_USE_S = 30.0  # after a call, for which the next is expected


class WorldServices:
    def __init__(self, node: Node, stages: Stages, hand: HandSource, on_bug: Callable[[Exception], None]) -> None:
        self.calls = Calls(node, on_bug)
        self._node = node
        self._stages = stages
        self._hand = hand
        self._called_at = -math.inf
        self._serve("find", "Find", find_question)
        self._serve("get_grasps", "GetGrasps", grasps_question)
        self._serve("get_places", "GetPlaces", places_question)
        self._serve("attach", "Attach", self._attach_question)
        self._serve("release", "Release", lambda _: Question(self._release, changes_stage=True))

    @property
    def is_in_use(self) -> bool:
        return bool(self._hand.hand_frame) or time.monotonic() - self._called_at < IN_USE_S

    def send_replies(self, why_no_frame: Callable[[], str]) -> None:
        """Call it often."""
        self.calls.send_replies(why_no_frame)
        self._hand.is_wanted = self.calls.any_changes_stage

    def _serve(self, name: str, kind: str, read: Callable[[Message], Question]) -> None:
        def receive(request: Message, send: Send) -> None:
            def reply(answer: Reply) -> None:
                send(answer.serialised(kind))

            self._called_at = time.monotonic()
            try:
                self.calls.add(read(request), reply, request.timeout)
            except InputError as error:
                reply(refused(error))

        create_deferred_service(self._node, getattr(import_module(f"{PACKAGE}.srv"), kind), name, receive)

    def _attach_question(self, request: Message) -> Question:
        if not request.hand_frame.strip():
            raise InputError("hand_frame is empty: give the TF frame whose origin is between the fingertips")
        return Question(partial(self._attach, parsed_id(request.id, "id"), request.hand_frame), changes_stage=True)

    def _attach(self, track_id: int, hand_frame: str, world: World, setup: Setup) -> Reply:
        fixed_frame = setup.parameters.segregation.fixed_frame
        if not fixed_frame:
            raise InputError("a hand cannot be followed with no fixed frame: set the segregation node's `fixed_frame`")
        if not world.is_fixed:
            return Reply(Outcome.CANNOT_SEE, "no_pose", f"/tf does not give the camera's pose in {fixed_frame!r}")
        try:
            hand_pose = self._hand.pose(fixed_frame, hand_frame, world.stamp)
        except InputError as error:  # its transforms may be still to come
            return Reply(Outcome.CANNOT_SEE, "no_hand", str(error))
        self._stages[PRODUCT].attach(track_id, hand_pose, hand_frame)
        return Reply(Outcome.OK)

    def _release(self, _world: World, _setup: Setup) -> Reply:
        self._stages[PRODUCT].release()
        return Reply(Outcome.OK)
