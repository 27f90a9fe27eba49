"""A camera and a listener outside the graph, on rclpy's own message classes."""

import itertools
import time
from collections import defaultdict, deque
from contextlib import contextmanager

from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter

from cortex_vision_ros.messages.topics import LATCHED, TOPICS
from cortex_vision_ros.nodes import graph
from cortex_vision_ros.nodes.inbox import ros_type
from cortex_vision_ros.nodes.supervisor import in_background
from cortex_vision_ros.parameter_files import NODES

PATIENCE = 90
_numbers = itertools.count()


class Outside:
    def __init__(self, ros):
        self.ros, self.namespace, self.qos = ros, f"/robot{next(_numbers)}", 5
        self.heard, self.said, self.stamps = defaultdict(lambda: deque(maxlen=100)), defaultdict(str), set()
        self.publishers, self.subscriptions = {}, []
        self._subscribe("diagnostic_msgs/msg/DiagnosticArray", "/diagnostics", self._note, 50)

    def _subscribe(self, kind, topic, callback, qos):
        self.subscriptions.append(self.ros.node.create_subscription(ros_type(kind), topic, callback, qos))

    def _note(self, array):
        for status in array.status:
            if status.name.startswith(self.namespace + "/"):
                self.said[status.name.rpartition("/")[2]] = status.message

    def listen(self, *topics, qos=5):
        for topic in topics:
            self._subscribe(
                LATCHED.get(topic) or TOPICS[topic].kind,
                f"{self.namespace}/{topic}",
                lambda m, topic=topic: self.heard[topic].append(m),
                qos,
            )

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

    def show(self, exposure, until, seconds=PATIENCE, period=0.05, fails=True):
        """Publish exposure(stamp) again and again until the condition holds."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self.publish(exposure(time.time_ns()))
            if self.ros.spin(period, until):
                return
        assert not fails, f"gave up; heard {list(self.heard)}, and the nodes say {dict(self.said)}"

    def fresh(self, exposure, *topics, **options):
        """The topics' messages for frames published from now on."""
        self.stamps.clear()

        def new(topic):
            return [m for m in self.heard[topic] if stamp_of(m) in self.stamps]

        self.show(exposure, lambda: all(map(new, topics)), **options)
        return {topic: new(topic)[-1] for topic in topics}

    def set(self, node, **values):
        service = self.ros.node.create_client(
            SetParametersAtomically, f"{self.namespace}/{node}/set_parameters_atomically"
        )
        assert service.wait_for_service(PATIENCE)
        request = SetParametersAtomically.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        )
        for _ in range(PATIENCE // 3):  # a reply is lost if the node has not yet found this client
            answer = service.call_async(request)
            if self.ros.spin(3, answer.done):
                break
        self.ros.node.destroy_client(service)
        return answer.result().result

    @property
    def camera(self):
        return {"left": f"{self.namespace}/camera/left/image_raw", "right": f"{self.namespace}/camera/right/image_raw"}

    def close(self):
        self.unplug()
        for subscription in self.subscriptions:
            self.ros.node.destroy_subscription(subscription)


def stamp_of(message):
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


@contextmanager
def running_graph(ros, nodes=NODES, **values):
    outside = Outside(ros)
    processes = graph.processes([{"retina": outside.camera}, values], outside.namespace)
    try:
        with in_background([process for process in processes if process.name in nodes]) as outside.supervisor:
            yield outside
    finally:
        outside.close()
