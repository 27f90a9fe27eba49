"""640x480 at 30 Hz for twenty minutes, while the camera restarts, time jumps back, bad frames come and nodes die.

    python benchmarks/soak.py [MINUTES]

The head turns and a ball rolls. Every depth image, array of objects or grasps, and service's reply is checked against
the scene's truth. Exits 1 unless none is wrong, no id goes to another thing, every output resumes within 5 s of each
fault, and memory grows by under 5%.
"""

import itertools
import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from bench import Bench, bench
from common import SWAY, Scene, sway_pixels

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.messages.images import array_of
from cortex_vision_ros.messages.topics import TOPICS
from cortex_vision_ros.messages.types import Message, deserialise, stamp_of
from cortex_vision_ros.parameters.nodes import NODES

WATCHED = ("depth/image", "shapes", "fixations", "objects", "world", "grasps", "markers")
THINGS = 8  # that stand still
BALL = THINGS  # its index
CALL_EVERY = 3.0  # seconds
WARM_UP = 0.1  # of the whole time
LONGEST_OUTAGE = 5.0  # seconds
MAX_GROWTH = 0.05
DEPTH_ERROR = 0.02  # the share by which the median depth of an object, or of the table, may be off
MIN_COVERAGE = 0.7  # of each that must have depth
PLACE_ERROR = 0.03  # metres by which a box's centre may be off
GRASP_REACH = 0.061  # metres from a thing's centre to a grasp on it: to a corner of a 70 mm cube
SPARSE = 3  # one pixel in this many is checked, each way


class Referee:
    def __init__(self, robot: Bench) -> None:
        self.checked: Counter[str] = Counter()
        self.wrong: Counter[str] = Counter()
        self.things_by_id: dict[str, int] = {}
        self._robot = robot
        self._regions = [_regions_of(scene) for scene in robot.scenes]
        self._judges = {
            "depth/image": self._depth_fault,
            "objects": self._objects_fault,
            "grasps": self._grasps_fault,
            "get_grasps": self._grasps_fault,
            "find": self._found_fault,
        }

    def hear(self, topic: str, data: bytes) -> None:
        if topic in self._judges:
            self.judge(topic, deserialise(TOPICS[topic].kind, data))

    def judge(self, name: str, message: Message) -> None:
        """A topic's message, or the array in a service's reply."""
        frame = self._robot.frame_numbers[stamp_of(message)]
        self.checked[name] += 1
        if fault := self._judges[name](message, frame):
            self.wrong[fault] += 1
            print(f"{name}, frame {frame}: {fault}", flush=True)

    def _depth_fault(self, message: Message, frame: int) -> str:
        depth = array_of(message)
        scene = self._robot.scenes[frame % SWAY]
        shift = sway_pixels(scene.left, frame)
        for rows, columns in self._regions[frame % SWAY]:
            errors = depth[rows, (columns + shift) % depth.shape[1]] / scene.depth[rows, columns] - 1
            known = np.abs(errors[np.isfinite(errors)])
            if len(known) < MIN_COVERAGE * len(errors):
                return "depth missing"
            if np.median(known) > DEPTH_ERROR:
                return "depth wrong"
        return ""

    def _objects_fault(self, message: Message, frame: int) -> str:
        things = self._things_at(message, frame, PLACE_ERROR)
        if None in things:
            return "an object where there is none"
        for detection, thing in zip(message.detections, things, strict=True):
            if self.things_by_id.setdefault(detection.id, thing) != thing:
                return "an id that was another thing's"
        return "" if sorted(things) == list(range(THINGS + 1)) else "an object missing or doubled"

    def _grasps_fault(self, message: Message, frame: int) -> str:
        things = self._things_at(message, frame, GRASP_REACH)
        if None in things:
            return "a grasp on nothing"
        return "a grasp on the rolling ball" if BALL in things else ""

    def _found_fault(self, message: Message, frame: int) -> str:
        last_seen = self._robot.frame_numbers[stamp_of(message.detections[0])]  # it is remembered through a fault
        return "" if self._things_at(message, last_seen, PLACE_ERROR)[0] == BALL else "not the ball that was asked for"

    def _things_at(self, message: Message, frame: int, within: float) -> list[int | None]:
        """The index of the thing whose centre is so many metres from each detection's."""
        scene = self._robot.scenes[frame % SWAY]
        aside = scene.centres[:, 2] * sway_pixels(scene.left, frame) / scene.rig.focal
        truth = scene.centres + np.outer(aside, (1, 0, 0))
        places = [detection.bbox.center.position for detection in message.detections]
        gaps = [np.linalg.norm(truth - (place.x, place.y, place.z), axis=1) for place in places]
        return [int(each.argmin()) if each.min() <= within else None for each in gaps]


def _regions_of(scene: Scene) -> list[tuple[Array, ...]]:
    """Rows and columns of some pixels of each thing, and of the table."""
    sampled = scene.labels[::SPARSE, ::SPARSE]
    masks = [sampled == label for label in range(1, len(scene.centres) + 1)]
    table = np.zeros_like(masks[0])
    table[-12:, 40:-40] = True
    return [tuple(SPARSE * axis for axis in np.nonzero(mask)) for mask in (*masks, table & (sampled == 0))]


class Caller:
    """Asks for the ball and for grasps in turn, and has the referee judge each answer."""

    def __init__(self, robot: Bench, referee: Referee) -> None:
        from cortex_vision_interfaces.srv import Find, GetGrasps  # built when the first client starts

        node = robot.ros.node
        self.outcomes: Counter[str] = Counter()
        self._referee = referee
        self._calls = itertools.cycle(
            [
                ("find", node.create_client(Find, "find"), Find.Request(text="the orange ball"), "objects"),
                ("get_grasps", node.create_client(GetGrasps, "get_grasps"), GetGrasps.Request(), "grasps"),
            ]
        )
        node.create_timer(CALL_EVERY, self._call)

    def _call(self) -> None:
        name, service, request, field = next(self._calls)
        service.call_async(request).add_done_callback(lambda future: self._hear(name, future.result(), field))

    def _hear(self, name: str, reply: Message, field: str) -> None:
        self.outcomes[f"{name}: {reply.outcome.code or 'ok'}"] += 1
        if reply.outcome.status == reply.outcome.OK:
            self._referee.judge(name, getattr(reply, field))
        elif reply.outcome.status not in (reply.outcome.CANNOT_SEE, reply.outcome.UNDECIDED):
            self._referee.wrong[f"{name} said {reply.outcome.code}"] += 1


def faults(robot: Bench) -> dict[str, Callable[[], object]]:
    def restart_camera() -> None:
        robot.unplug()
        robot.ros.spin(3)
        robot.plug_in()

    def jump_back() -> None:
        robot.clock_offset -= 3600 * 10**9

    def freeze_one_eye() -> None:
        _, last_right = robot.pairs[robot.frames % SWAY]
        robot.stream(2, spoil=lambda frame: replace(frame, right=last_right))

    return {
        "camera restarts": restart_camera,
        "time jumps back": jump_back,
        "bad frames": lambda: robot.stream(2, spoil=lambda frame: replace(frame, right=frame.right[:100])),
        "one eye freezes": freeze_one_eye,
        **{f"{node} is killed": lambda node=node: robot.kill(node) for node in NODES},
    }


def outage(robot: Bench) -> float:
    """Seconds until every watched topic has a frame that was taken after now."""
    start = time.time()
    first_stamp = time.time_ns() + robot.clock_offset
    robot.arrivals.clear()

    def has_resumed(topic: str) -> bool:
        return any(0 <= stamp - first_stamp < 10**11 for _, stamp in robot.arrivals[topic])

    robot.stream(60, lambda: all(map(has_resumed, WATCHED)))
    return time.time() - start


def main(minutes: float) -> bool:
    with bench((640, 480), THINGS) as robot:
        referee = Referee(robot)
        robot.listen(*WATCHED, check=referee.hear)
        caller = Caller(robot, referee)
        end = time.monotonic() + 60 * minutes
        robot.stream(60 * minutes * WARM_UP)
        warm = robot.megabytes
        planned = faults(robot)
        outages = []
        for done, (name, cause) in enumerate(planned.items()):
            cause()
            outages.append(outage(robot))
            robot.stream((end - time.monotonic()) / (len(planned) - done))
            print(f"{name}: resumed in {outages[-1]:.1f} s, then {robot.megabytes:.0f} MB", flush=True)
        growth = robot.megabytes / warm - 1
    print(f"checked: {dict(referee.checked)}; wrong: {dict(referee.wrong) or 'none'}")
    print(f"replies: {dict(caller.outcomes)}")
    print(f"{len(referee.things_by_id)} ids in all; memory went from {warm:.0f} MB by {growth:+.1%}")
    is_served = all(referee.checked[name] for name in ("find", "get_grasps"))
    return max(outages) <= LONGEST_OUTAGE and is_served and not referee.wrong and growth < MAX_GROWTH


if __name__ == "__main__":
    sys.exit(not main(float(sys.argv[1]) if sys.argv[1:] else 20))
