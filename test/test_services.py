"""The world node's services, on real DDS. The tests share one graph."""

import numpy as np
import pytest
from live import running_graph, stamp_of, vector
from recordings import FRAME_ID, exposure, picture
from robots import placed, transforms
from scenes import BALL, BOX, RIG, table
from scipy.spatial.transform import Rotation
from std_srvs.srv import Trigger

from cortex_vision_ros.base.geometry import pose_of
from cortex_vision_ros.messages import interfaces
from cortex_vision_ros.messages.camera_info import info_fields
from cortex_vision_ros.messages.replies import Outcome
from cortex_vision_ros.simulation import Solid, head_pose

INFOS = info_fields(RIG.left), info_fields(RIG.right)
NODES = ["retina", "disparity", "segregation", "categorisation", "world"]
TYPES = {"find": "Find", "get_grasps": "GetGrasps", "get_places": "GetPlaces", "attach": "Attach", "release": "Release"}
CAN = Solid("cylinder", (0.5, 0.02, 0.03), (0.05, 0.05, 0.06), (210, 100, 30))
ASIDE = placed((0, 0, 1))


def camera(things=(BOX, BALL, CAN), hand=ASIDE, is_covered=False, late_ns=0):
    """What the robot publishes for a stamp."""
    images = [np.zeros_like(eye) if is_covered else eye for eye in table(things)[:2]]

    def entries(now):
        stamp = now - late_ns
        return [
            transforms(stamp, {FRAME_ID: head_pose(), "hand": hand}),
            *exposure(stamp, *map(picture, images), INFOS),
        ]

    return entries


def no_camera(_):
    return []


class Caller:
    def __init__(self, robot):
        from cortex_vision_interfaces import srv

        self.robot = robot
        self.clients = {
            name: robot.ros.node.create_client(getattr(srv, kind), f"{robot.namespace}/{name}")
            for name, kind in TYPES.items()
        }
        self.connect()

    def connect(self):
        robot = self.robot
        for name, client in self.clients.items():  # a reply is lost until the node has found the client
            robot.wait(client.service_is_ready)
            robot.wait(lambda name=name: robot.ros.spin(1, self.send(name, timeout=-1.0).done))

    def send(self, name, **fields):
        return self.clients[name].call_async(self.clients[name].srv_type.Request(**fields))

    def ask(self, name, shown, timeout=60.0, **fields):
        reply = self.send(name, timeout=timeout, **fields)
        self.robot.show(shown, reply.done, period=0.2)
        return reply.result()

    def ask_until(self, code, name, shown, **fields):
        """For what is said only when the time runs out, which on a slow machine may be before any frame."""
        for timeout in (1, 2, 4, 8, 30):
            outcome = self.ask(name, shown, float(timeout), **fields).outcome
            if outcome.code == code:
                return outcome
        raise AssertionError(outcome)


@pytest.fixture(scope="module")
def caller(ros):
    with running_graph(ros, NODES, segregation={"fixed_frame": "odom"}) as robot:
        robot.listen("world")
        caller = Caller(robot)
        robot.show(camera(), lambda: robot.heard["world"] and is_named(robot.heard["world"][-1]), period=0.2)
        yield caller
        for client in caller.clients.values():
            ros.node.destroy_client(client)


def is_named(world):
    return len(world.detections) == 3 and all(found.results[0].hypothesis.score for found in world.detections)


def pose_in(detection):
    pose = detection.bbox.center
    return pose_of(vector(pose.position), Rotation.from_quat(vector(pose.orientation)).as_matrix())


def nearest(thing, array):
    return min(array.detections, key=lambda found: np.linalg.norm(pose_in(found)[:3, 3] - thing.center))


def with_id(track, array):
    return next(found for found in array.detections if found.id == track)


def flags(detection):
    return {result.hypothesis.class_id for result in detection.results}


def test_the_outcomes_are_the_message_s():
    text = interfaces.definitions(interfaces.source_folder())["Outcome"]
    constants = {line.split()[1] for line in text.splitlines() if "=" in line}
    assert constants == {f"{outcome.name}={outcome.value}" for outcome in Outcome}


def test_find_answers_from_a_frame_after_the_request_and_tells_none(caller):
    asked_at = caller.robot.ros.node.get_clock().now().nanoseconds
    found = caller.ask("find", camera(), text="the green ball")
    assert found.outcome.status == Outcome.OK and "green ball" in found.reading
    assert found.objects.header.frame_id == "odom" and stamp_of(found.objects) >= asked_at
    assert pose_in(found.objects.detections[0])[:3, 3] == pytest.approx(BALL.center, abs=0.015)
    absent = caller.ask("find", camera(), text="a banana")
    assert (absent.outcome.status, list(absent.objects.detections)) == (Outcome.NONE, [])


def test_a_wrong_request_is_refused_by_name(caller):
    from geometry_msgs.msg import Vector3

    for name, fields, named in [
        ("find", {"text": " "}, "text is empty"),
        ("find", {"text": "the can left of"}, "'left of' is not understood"),
        ("find", {"text": "ball", "timeout": float("nan")}, "timeout is nan"),
        ("get_grasps", {"id": "ball"}, "id is 'ball'"),
        ("get_grasps", {"id": "7"}, "no track 7"),
        ("get_grasps", {"approach": Vector3(z=-1.0), "max_angle": 30.0}, "30.0: give radians"),
        ("get_places", {"object_id": "1", "support_id": "1"}, "both given"),
        ("get_places", {}, "nothing is attached"),
        ("attach", {"id": "7"}, "hand_frame is empty"),
        ("attach", {"id": "7", "hand_frame": "hand"}, "no track 7"),
        ("release", {}, "nothing can be released"),
    ]:
        outcome = caller.ask(name, camera(), **fields).outcome
        assert outcome.status == Outcome.BAD_REQUEST and named in outcome.sentence, (name, outcome)


def test_a_thing_is_grasped_carried_and_put_down(caller):
    from geometry_msgs.msg import Vector3

    robot = caller.robot
    can = nearest(CAN, robot.fresh(camera(), "world", period=0.2)["world"])
    from_below = caller.ask("get_grasps", camera(), id=can.id, approach=Vector3(z=1.0), max_angle=0.3)
    assert from_below.outcome.status == Outcome.NONE
    assert [(refusal.id, refusal.code) for refusal in from_below.refusals] == [(can.id, from_below.outcome.code)]
    offered = caller.ask("get_grasps", camera(), id=can.id, approach=Vector3(z=-1.0), max_angle=0.8)
    assert {grasp.id for grasp in offered.grasps.detections} == {can.id}, offered.outcome
    assert all(-pose_in(grasp)[2, 2] >= np.cos(0.8) for grasp in offered.grasps.detections)

    hand = pose_in(offered.grasps.detections[0])
    assert "'claw'" in caller.ask_until("no_hand", "attach", camera(), id=can.id, hand_frame="claw").sentence
    assert caller.ask("attach", camera(hand=hand), id=can.id, hand_frame="hand").outcome.status == Outcome.OK
    lifted = camera((BOX, BALL), placed((0, 0, 0.5)) @ hand)
    held = {found.id: found for found in robot.fresh(lifted, "world", period=0.2)["world"].detections}[can.id]
    assert "held" in flags(held)
    assert pose_in(held)[:3, 3] == pytest.approx(np.add(CAN.center, (0, 0, 0.5)), abs=0.015)

    anywhere = caller.ask("get_places", lifted)
    places = caller.ask("get_places", lifted, support_id=anywhere.supports.detections[0].id).places.detections
    assert anywhere.outcome.status == Outcome.OK and {place.id for place in places} == {can.id}
    place = pose_in(places[0])
    assert place[2, 3] == pytest.approx(hand[2, 3], abs=0.02)
    assert caller.ask("release", camera((BOX, BALL), place)).outcome.status == Outcome.OK
    # Blind, so that nothing but the release says where it is.
    left = caller.ask("find", camera(is_covered=True), text="blue").objects.detections[0]
    assert left.id == can.id and "held" not in flags(left)
    assert pose_in(left)[:3, 3] == pytest.approx((place @ np.linalg.inv(hand) @ [*CAN.center, 1])[:3], abs=0.02)


def test_a_restarted_world_still_carries_what_was_attached(caller):
    robot = caller.robot
    assert robot.call(Trigger, "reset", Trigger.Request()).success
    worlds = robot.heard["world"]
    worlds.clear()
    robot.show(camera(), lambda: worlds and is_named(worlds[-1]), period=0.2)
    can = nearest(CAN, worlds[-1])
    hand = placed(CAN.center)
    assert caller.ask("attach", camera(hand=hand), id=can.id, hand_frame="hand").outcome.status == Outcome.OK
    worlds.clear()
    robot.show(camera(hand=hand), lambda: len(worlds) > 3, period=0.2)  # by when it has been saved
    victim = robot.supervisor.running["world"]
    victim.kill()
    victim.wait()

    lifted = camera((BOX, BALL), placed((0, 0, 0.5)) @ hand)
    robot.show(lifted, lambda: pose_in(with_id(can.id, worlds[-1]))[2, 3] > 0.4, period=0.2)
    assert "held" in flags(with_id(can.id, worlds[-1]))
    caller.connect()
    assert caller.ask("release", camera(hand=hand)).outcome.status == Outcome.OK


def test_cannot_see_is_told_from_none(caller):
    robot = caller.robot
    assert caller.ask_until("no_frame", "get_grasps", no_camera).status == Outcome.CANNOT_SEE
    late = caller.ask_until("old_frame", "get_grasps", camera(late_ns=100 * 10**9))
    assert late.status == Outcome.CANNOT_SEE and "use_sim_time" in late.sentence
    assert robot.call(Trigger, "reset", Trigger.Request()).success
    assert caller.ask_until("little_depth", "get_grasps", camera(is_covered=True)).status == Outcome.CANNOT_SEE
    assert caller.ask("get_grasps", camera(())).outcome.code == "no_objects"
