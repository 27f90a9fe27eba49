"""Which frame a service call is answered from."""

import numpy as np
import pytest
from live import PATIENCE

from cortex_vision_ros.graph import Setup
from cortex_vision_ros.messages.questions import Question
from cortex_vision_ros.messages.replies import Outcome, Reply
from cortex_vision_ros.nodes.calls import Calls
from cortex_vision_ros.parameters.schema import Parameters
from cortex_vision_ros.world.stage import World


@pytest.mark.parametrize(
    ("frames", "timeout_s", "serving"), [(["early", "early", "ready"], 60, "ready"), (["early"], 10, "early")]
)
def test_frames_that_are_too_early_are_worked_on_only_if_no_other_comes(ros, frames, timeout_s, serving):
    worked_on, replies = [], []

    def answer(world, _setup):
        worked_on.append(world.frame_id)
        return Reply(Outcome.OK)

    calls = Calls(ros.node, pytest.fail)
    calls.add(Question(answer, is_too_early=lambda world, _: world.frame_id == "early"), replies.append, timeout_s)
    for name in frames:
        calls.offer(World(name, np.eye(4), [], True, stamp=ros.node.get_clock().now().nanoseconds), Setup(Parameters()))
    for _ in range(20 * PATIENCE):
        calls.send_replies(lambda: "")
        if ros.spin(0.05, lambda: replies):
            break
    assert worked_on == [serving] and replies == [Reply(Outcome.OK)]
