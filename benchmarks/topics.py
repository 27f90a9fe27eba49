"""Rate and latency of the live topics while a ball rolls, the graph's memory, and its CPU with no subscriber."""

import numpy as np
from bench import Bench, bench
from common import SIZES

SECONDS = 6


def rate_and_latency(robot: Bench, topic: str) -> str:
    robot.listen(topic)
    robot.stream(60, lambda: len(robot.arrivals[topic]) > 10)
    robot.stream(3)
    robot.arrivals.clear()
    robot.stream(SECONDS)
    ages = [when - stamp / 1e9 for when, stamp in robot.arrivals[topic]]
    return f"{len(ages) / SECONDS:.0f} Hz, {1000 * np.median(ages):.0f} ms"


def idle_share(robot: Bench) -> float:
    robot.listen()
    robot.stream(12)
    before = sum(sum(process.cpu_times()[:2]) for process in robot.processes)
    robot.stream(SECONDS)
    return (sum(sum(process.cpu_times()[:2]) for process in robot.processes) - before) / SECONDS


if __name__ == "__main__":
    print("| Size | `depth/image` | `objects` | PSS | Idle, of a core |\n|---|---|---|---|---|")
    for size in SIZES:
        with bench(size, 8) as robot:
            robot.stream(8)
            depth, objects = (rate_and_latency(robot, topic) for topic in ("depth/image", "objects"))
            rate_and_latency(robot, "overlay")
            print(
                f"| {size[0]}x{size[1]} | {depth} | {objects} | {robot.megabytes:.0f} MB | {idle_share(robot):.0%} |",
                flush=True,
            )
