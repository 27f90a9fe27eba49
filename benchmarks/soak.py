"""640x480 at 30 Hz for twenty minutes, while the camera restarts, time jumps back, bad frames come and nodes die.

    python benchmarks/soak.py [MINUTES]

Every depth image and every array of objects is checked against the scene's truth. Exits 1 unless none is wrong, no id
goes to another thing, every output resumes within 5 s of each fault, and memory grows by under 5%.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from bench import Bench, bench
from common import SWAY, sway_pixels

from cortex_vision_ros.messages.images import array_of
from cortex_vision_ros.messages.topics import TOPICS
from cortex_vision_ros.messages.types import Message, deserialise, stamp_of
from cortex_vision_ros.parameters.nodes import NODES

WATCHED = ("depth/image", "shapes", "fixations", "objects", "world", "markers")
WARM_UP = 0.1  # of the whole time
LONGEST_OUTAGE = 5.0  # seconds
MAX_GROWTH = 0.05
DEPTH_ERROR = 0.02  # the share by which the median depth of an object, or of the table, may be off
MIN_COVERAGE = 0.7  # of each that must have depth
PLACE_ERROR = 0.03  # metres by which a box's centre may be off
SPARSE = 3  # one pixel in this many is checked, each way


class Referee:
    def __init__(self, robot: Bench) -> None:
        self.checked: Counter[str] = Counter()
        self.wrong: Counter[str] = Counter()
        self.things_by_id: dict[str, int] = {}
        self._robot = robot
        sampled = robot.scene.labels[::SPARSE, ::SPARSE]
        masks = [sampled == label for label in range(1, len(robot.scene.centres) + 1)]
        table = np.zeros_like(masks[0])
        table[-12:, 40:-40] = True
        self._regions = [tuple(SPARSE * axis for axis in np.nonzero(mask)) for mask in (*masks, table)]

    def check(self, topic: str, data: bytes) -> None:
        if topic not in ("depth/image", "objects"):
            return
        message = deserialise(TOPICS[topic].kind, data)
        shift = sway_pixels(self._robot.scene.left, self._robot.frame_numbers[stamp_of(message)])
        fault = self._depth_fault(message, shift) if topic == "depth/image" else self._objects_fault(message, shift)
        self.checked[topic] += 1
        if fault:
            self.wrong[fault] += 1
            print(f"{topic}, frame {self._robot.frame_numbers[stamp_of(message)]}: {fault}", flush=True)

    def _depth_fault(self, message: Message, shift: int) -> str:
        depth = array_of(message)
        for rows, columns in self._regions:
            errors = depth[rows, (columns + shift) % depth.shape[1]] / self._robot.scene.depth[rows, columns] - 1
            known = np.abs(errors[np.isfinite(errors)])
            if len(known) < MIN_COVERAGE * len(errors):
                return "depth missing"
            if np.median(known) > DEPTH_ERROR:
                return "depth wrong"
        return ""

    def _objects_fault(self, message: Message, shift: int) -> str:
        scene = self._robot.scene
        truth = scene.centres + np.outer(scene.centres[:, 2] * shift / scene.rig.focal, (1, 0, 0))
        things = []
        for detection in message.detections:
            place = detection.bbox.center.position
            gaps = np.linalg.norm(truth - (place.x, place.y, place.z), axis=1)
            if gaps.min() > PLACE_ERROR:
                return "an object where there is none"
            things.append(int(gaps.argmin()))
            if self.things_by_id.setdefault(detection.id, things[-1]) != things[-1]:
                return "an id that was another thing's"
        return "" if sorted(things) == list(range(len(truth))) else "an object missing or doubled"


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
    with bench((640, 480), 8) as robot:
        referee = Referee(robot)
        robot.listen(*WATCHED, check=referee.check)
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
    print(f"{len(referee.things_by_id)} ids in all; memory went from {warm:.0f} MB by {growth:+.1%}")
    return max(outages) <= LONGEST_OUTAGE and not referee.wrong and growth < MAX_GROWTH


if __name__ == "__main__":
    sys.exit(not main(float(sys.argv[1]) if sys.argv[1:] else 20))
