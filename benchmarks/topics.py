"""While a ball rolls: the topics' rate and latency, the services' time, memory, and the CPU with no subscriber."""

import time

import numpy as np
from bench import Bench, bench
from common import SIZES

SECONDS = 6
CALLS = 5


def rate_and_latency(robot: Bench, topic: str) -> str:
    robot.listen(topic)
    robot.stream(60, lambda: len(robot.arrivals[topic]) > 10)
    robot.stream(3)
    robot.arrivals.clear()
    robot.stream(SECONDS)
    ages = [when - stamp / 1e9 for when, stamp in robot.arrivals[topic]]
    return f"{len(ages) / SECONDS:.0f} Hz, {1000 * np.median(ages):.0f} ms"


def reply_time(robot: Bench, name: str, kind: type, **fields: object) -> str:
    """Of the first call, which wakes the graph, and the median of those that follow."""
    service = robot.ros.node.create_client(kind, name)
    robot.stream(60, service.service_is_ready)
    robot.stream(1)  # for the node to find this client too
    times = []
    for _ in range(1 + CALLS):
        start = time.monotonic()
        call = service.call_async(kind.Request(timeout=30.0, **fields))
        robot.stream(60, call.done)
        times.append(1000 * (time.monotonic() - start))
        if outcome := call.result().outcome.code:
            return outcome
    return f"{times[0]:.0f}; {np.median(times[1:]):.0f} ms"


def reply_times(robot: Bench) -> list[str]:
    from cortex_vision_interfaces.srv import Find, GetGrasps  # built when the first client starts

    return [reply_time(robot, "find", Find, text="the orange ball"), reply_time(robot, "get_grasps", GetGrasps)]


def idle_share(robot: Bench) -> float:
    robot.listen()
    robot.stream(12)
    before = sum(sum(process.cpu_times()[:2]) for process in robot.processes)
    robot.stream(SECONDS)
    return (sum(sum(process.cpu_times()[:2]) for process in robot.processes) - before) / SECONDS


if __name__ == "__main__":
    print("| Size | `depth/image` | `objects` | PSS | Idle, of a core | `find` | `get_grasps` |\n|" + "---|" * 7)
    for size in SIZES:
        with bench(size, 8) as robot:
            robot.stream(8)
            depth, objects = (rate_and_latency(robot, topic) for topic in ("depth/image", "objects"))
            rate_and_latency(robot, "overlay")
            cells = [depth, objects, f"{robot.megabytes:.0f} MB", f"{idle_share(robot):.0%}", *reply_times(robot)]
            print(f"| {size[0]}x{size[1]} |", " | ".join(cells), "|", flush=True)
