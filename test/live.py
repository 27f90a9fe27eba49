"""A camera and a listener outside the graph, on rclpy's own message classes."""

import itertools
import subprocess
import sys
import time
from collections import Counter, defaultdict, deque
from contextlib import contextmanager

import numpy as np
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.parameter import Parameter, parameter_value_to_python
from recordings import table_exposure
from scenes import in_camera

from cortex_vision_ros.messages.topics import LATCHED, TOPICS
from cortex_vision_ros.nodes.processes import processes
from cortex_vision_ros.nodes.subscriptions import ros_type
from cortex_vision_ros.nodes.supervisor import in_background
from cortex_vision_ros.parameters.nodes import NODES

PATIENCE = 240
COMMAND = [sys.executable, "-m", "cortex_vision_ros.cli"]
_numbers = itertools.count()


class Outside:
    def __init__(self, ros):
        self.ros = ros
        self.namespace = f"/robot{next(_numbers)}"
        self.qos = 5
        self.heard = defaultdict(lambda: deque(maxlen=100))
        self.said = defaultdict(str)  # each node's last message on /diagnostics
        self.values = defaultdict(dict)  # and its last values
        self.reports = Counter()  # and how many there have been
        self.stamps = set()
        self.publishers = {}
        self.subscriptions = []
        self.subscribe("diagnostic_msgs/msg/DiagnosticArray", "/diagnostics", self._note, 50)

    def subscribe(self, kind, topic, callback, qos):
        self.subscriptions.append(self.ros.node.create_subscription(ros_type(kind), topic, callback, qos))

    def _note(self, array):
        for status in array.status:
            if status.name.startswith(self.namespace + "/"):
                node = status.name.rpartition("/")[2]
                self.said[node] = status.message
                self.reports[node] += 1
                self.values[node] = {entry.key: entry.value for entry in status.values}

    def listen(self, *topics, qos=5):
        for topic in topics:
            self.subscribe(
                LATCHED.get(topic) or TOPICS[topic].kind,
                f"{self.namespace}/{topic}",
                lambda m, topic=topic: self.heard[topic].append(m),
                qos,
            )

    def stop_listening(self, topic):
        name = f"{self.namespace}/{topic}"
        for subscription in [own for own in self.subscriptions if own.topic_name == name]:
            self.subscriptions.remove(subscription)
            self.ros.node.destroy_subscription(subscription)
        self.heard.pop(topic, None)

    def publish(self, entries):
        for topic, kind, stamp, data in entries:
            if (topic, kind) not in self.publishers:
                name = topic if topic.startswith("/tf") else f"{self.namespace}/camera{topic}"
                self.publishers[topic, kind] = self.ros.node.create_publisher(ros_type(kind), name, self.qos)
            self.stamps.add(stamp)
            self.publishers[topic, kind].publish(data)

    def unplug(self):
        while self.publishers:
            self.ros.node.destroy_publisher(self.publishers.popitem()[1])

    def wait(self, until, seconds=PATIENCE):
        assert self.ros.spin(seconds, until), self._complaint()

    def show(self, exposure, until, seconds=PATIENCE, period=0.05):
        """Publish exposure(stamp) again and again until the condition holds."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self.publish(exposure(time.time_ns()))
            if self.ros.spin(period, until):
                return
        raise AssertionError(self._complaint())

    def _complaint(self):
        heard = {topic: len(messages) for topic, messages in self.heard.items() if messages}
        return f"gave up; heard {heard}, and the nodes say {dict(self.said)}"

    def fresh(self, exposure, *topics, **options):
        """The topics' messages for frames published from now on."""
        self.stamps.clear()

        def new(topic):
            return [m for m in self.heard[topic] if stamp_of(m) in self.stamps]

        self.show(exposure, lambda: all(map(new, topics)), **options)
        return {topic: new(topic)[-1] for topic in topics}

    def at(self, topic, stamp):
        """That frame's message, or None."""
        return next((message for message in self.heard[topic] if stamp_of(message) == stamp), None)

    def call(self, kind, name, request):
        service = self.ros.node.create_client(kind, f"{self.namespace}/{name}")
        assert service.wait_for_service(PATIENCE)
        for _ in range(PATIENCE // 3):  # a reply is lost if the node has not yet found this client
            answer = service.call_async(request)
            if self.ros.spin(3, answer.done):
                break
        self.ros.node.destroy_client(service)
        return answer.result()

    def set(self, node, **values):
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        request = SetParametersAtomically.Request(parameters=parameters)
        return self.call(SetParametersAtomically, f"{node}/set_parameters_atomically", request).result

    def get(self, node, name):
        answer = self.call(GetParameters, f"{node}/get_parameters", GetParameters.Request(names=[name]))
        return parameter_value_to_python(answer.values[0])

    @property
    def camera(self):
        return {"left": f"{self.namespace}/camera/left/image_raw", "right": f"{self.namespace}/camera/right/image_raw"}

    def close(self):
        self.unplug()
        while self.subscriptions:
            self.ros.node.destroy_subscription(self.subscriptions.pop())


def stamp_of(message):
    header = getattr(message, "header", message)
    if hasattr(message, "markers"):
        header = message.markers[0].header
    return header.stamp.sec * 10**9 + header.stamp.nanosec


def vector(value):
    return np.array([getattr(value, name) for name in "xyzw" if hasattr(value, name)])


def detection_of(thing, array):
    place = in_camera(thing.center)
    return min(array.detections, key=lambda found: np.linalg.norm(vector(found.bbox.center.position) - place))


def name_of(detection):
    return detection.results[0].hypothesis.class_id


def beside_the_camera(robot, *words, until=lambda child: child.poll() is not None, cwd=None):
    """What a program prints while the camera shows the table."""
    child = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, cwd=cwd)
    try:
        robot.show(table_exposure, lambda: until(child), period=0.1)
    finally:
        child.terminate()
    return child.communicate()[0]


@contextmanager
def running_graph(ros, nodes=NODES, composed=False, **values):
    """`values` are parameters by node. A `mask_topic` is one of the outside camera's."""
    outside = Outside(ros)
    values = {node: dict(own) for node, own in values.items()}
    values["retina"] = outside.camera | values.get("retina", {})
    if mask := values.get("segregation", {}).get("mask_topic"):
        values["segregation"]["mask_topic"] = f"camera{mask}"
    chosen = [p for p in processes(values, outside.namespace, composed) if composed or p.name in nodes]
    try:
        with in_background(chosen) as outside.supervisor:
            yield outside
    finally:
        outside.close()
