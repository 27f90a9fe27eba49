"""640x480 at 30 Hz for twenty minutes, while the camera restarts, time jumps back, bad frames come and nodes die.

    python benchmarks/soak.py [MINUTES]

Exits 1 unless every output resumes within 5 s of each fault, no depth is wrong, and memory grows by under 5%.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from bench import Bench, bench

from cortex_vision_ros.messages.images import array_of
from cortex_vision_ros.messages.types import IMAGE, deserialise
from cortex_vision_ros.parameter_files import NODES

WATCHED = ("depth/image", "shapes", "fixations", "objects", "markers")
WARM_UP = 0.1  # of the whole time
LONGEST_OUTAGE, MOST_GROWTH = 5.0, 0.05
WRONG = 0.02  # a frame is wrong if the table's depth is off by more than this share


def faults(robot: Bench) -> dict[str, Callable[[], object]]:
    def restart_camera() -> None:
        robot.unplug()
        robot.ros.spin(3)
        robot.plug_in()

    return {
        "camera restarts": restart_camera,
        "time jumps back": lambda: setattr(robot, "clock_offset", robot.clock_offset - 3600 * 10**9),
        "bad frames": lambda: robot.stream(2, spoil=lambda frame: replace(frame, right=frame.right[:100])),
        **{f"{node} is killed": lambda node=node: robot.supervisor.running[node].kill() for node in NODES},
    }


def outage(robot: Bench) -> float:
    """Until every watched topic has a frame that was taken after now."""
    start, stamp = time.time(), time.time_ns() + robot.clock_offset
    robot.arrivals.clear()

    def resumed(topic: str) -> bool:
        return any(
            when > start + 0.3 and (topic == "markers" or 0 <= heard - stamp < 10**11)
            for when, heard in robot.arrivals[topic]
        )

    robot.stream(60, lambda: all(map(resumed, WATCHED)))
    return time.time() - start


def main(minutes: float) -> bool:
    with bench((640, 480), 8) as robot:
        truth, errors = robot.depth[440:, 200:440:4], []

        def check(topic: str, data: bytes) -> None:
            if topic == "depth/image":
                errors.append(np.nanmedian(np.abs(array_of(deserialise(IMAGE, data))[440:, 200:440:4] / truth - 1)))

        robot.listen(*WATCHED, check=check)
        end, planned = time.monotonic() + 60 * minutes, faults(robot)
        robot.stream(60 * minutes * WARM_UP)
        warm, outages = robot.megabytes, []
        for done, (name, cause) in enumerate(planned.items()):
            cause()
            outages.append(outage(robot))
            robot.stream((end - time.monotonic()) / (len(planned) - done))
            print(f"{name}: resumed in {outages[-1]:.1f} s, then {robot.megabytes:.0f} MB", flush=True)
        growth, wrong = robot.megabytes / warm - 1, int(np.sum(np.array(errors) > WRONG))
    print(f"{wrong} of {len(errors)} depth images were wrong; memory went from {warm:.0f} MB by {growth:+.1%}")
    return max(outages) <= LONGEST_OUTAGE and not wrong and growth < MOST_GROWTH


if __name__ == "__main__":
    sys.exit(not main(float(sys.argv[1]) if sys.argv[1:] else 20))
