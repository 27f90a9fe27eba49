"""The running graph with a camera and a listener around it, for the live benchmarks."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import psutil
from common import SWAY, rolling, video_of

from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.messages.topics import TOPICS
from cortex_vision_ros.messages.types import peek_stamp
from cortex_vision_ros.nodes.client import Client, client
from cortex_vision_ros.nodes.player import Player, played_camera
from cortex_vision_ros.nodes.subscriptions import subscribe_raw

NAMESPACE = "/bench"
RATE = 30


class Bench:
    def __init__(self, ros: Client, graph: psutil.Process, size: tuple[int, int], things: int) -> None:
        self.ros = ros
        self.graph = graph
        self.scenes = rolling(size, things)
        self.rig = self.scenes[0].rig
        self.pairs = video_of(self.scenes)
        self.arrivals: dict[str, list[tuple[float, int]]] = defaultdict(list)  # when, and the stamp
        self.frame_numbers: dict[int, int] = {}  # by stamp
        self.clock_offset = 0
        self.frames = 0
        self._subscriptions: list[object] = []
        self.plug_in()

    def plug_in(self) -> None:
        self.player = Player(self.ros.node, RetinaSettings(), f"{NAMESPACE}/camera")

    def unplug(self) -> None:
        for publisher in [p for p in self.ros.node.publishers if "/camera/" in p.topic_name]:
            self.ros.node.destroy_publisher(publisher)

    def listen(self, *topics: str, check: Callable[[str, bytes], None] = lambda *_: None) -> None:
        def hear(topic: str, data: bytes) -> None:
            # A MarkerArray has no header, so its first marker's is taken, which follows the count.
            stamp = peek_stamp(data[:4] + data[8:16] if topic == "markers" else data)
            self.arrivals[topic].append((time.time(), stamp))
            check(topic, data)

        while self._subscriptions:
            self.ros.node.destroy_subscription(self._subscriptions.pop())
        for topic in topics:
            self._subscriptions.append(subscribe_raw(self.ros.node, TOPICS[topic].kind, topic, partial(hear, topic), 2))

    def stream(
        self, seconds: float, until: Callable[[], object] = lambda: False, spoil: Callable[[Frame], Frame] = lambda f: f
    ) -> None:
        due = start = time.monotonic()
        while time.monotonic() - start < seconds and not until():
            self.frames += 1
            stamp = time.time_ns() + self.clock_offset
            self.frame_numbers[stamp] = self.frames
            self.player.publish(spoil(Frame(stamp, *self.pairs[self.frames % SWAY], None, self.rig, "camera")))
            due = max(due + 1 / RATE, time.monotonic() + 0.002)
            self.ros.spin(due - time.monotonic())

    @property
    def processes(self) -> list[psutil.Process]:
        return [self.graph, *self.graph.children()]

    def kill(self, node: str) -> None:
        (victim,) = [child for child in self.graph.children() if child.cmdline()[0].startswith(f"{node}_node")]
        victim.kill()

    @property
    def megabytes(self) -> float:
        return sum(process.memory_full_info().pss for process in self.processes) / 1e6


@contextmanager
def bench(size: tuple[int, int], things: int, composed: bool = False) -> Iterator[Bench]:
    """Round `cortex-vision run`."""
    command = [sys.executable, "-m", "cortex_vision_ros.cli", "run", "--namespace", NAMESPACE]
    for name, value in played_camera(RetinaSettings(), f"{NAMESPACE}/camera").items():
        command += ["-p", f"retina.{name}={value}"]
    if composed:
        command.append("--composed")
    with client("bench", NAMESPACE) as ros, psutil.Popen(command) as graph:
        try:
            yield Bench(ros, graph, size, things)
        finally:
            graph.terminate()
