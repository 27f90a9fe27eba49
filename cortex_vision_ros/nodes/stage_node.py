"""What every node does: parameters, outputs that cost nothing unheard, diagnostics, and the loop."""

import time
from collections.abc import Callable
from typing import Any, ClassVar

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos_overriding_options import QoSOverridingOptions, QoSPolicyKind

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array, owned
from cortex_vision_ros.base.settings import About, Settings
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.gist.scene import Context
from cortex_vision_ros.messages.camera_info import rectified_rig, values_of
from cortex_vision_ros.messages.images import array_of
from cortex_vision_ros.messages.topics import TOPICS, encode
from cortex_vision_ros.messages.types import Message, stamp_of
from cortex_vision_ros.nodes.graph import lower_priority
from cortex_vision_ros.nodes.health import OK, WARNING, Health
from cortex_vision_ros.nodes.inbox import IMAGE, INFO, Inbox, ros_type
from cortex_vision_ros.nodes.memory import release_freed_memory
from cortex_vision_ros.parameters import Shared
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.recognition.gallery import Catalogue, Gallery

TICK = 0.25  # seconds between looks at who subscribes
LINGER = 2.0  # so that a subscriber that comes straight back finds the tracks intact
WARM_FRAMES = 3  # at full priority, or a restarted node would load its code in what a busy graph leaves over
OUTPUT_DEPTH = 5
OVERRIDABLE = QoSOverridingOptions([QoSPolicyKind.RELIABILITY, QoSPolicyKind.DURABILITY, QoSPolicyKind.DEPTH])


def _descriptor(default: Any, about: About) -> ParameterDescriptor:
    """Typed dynamically, so that 2 is as good as 2.0; the settings class does the checking."""
    descriptor = ParameterDescriptor(description=about.help, additional_constraints=about.allowed, dynamic_typing=True)
    if about.within and isinstance(default, float):
        descriptor.floating_point_range = [
            FloatingPointRange(from_value=float(about.within[0]), to_value=float(about.within[1]))
        ]
    elif about.within:
        descriptor.integer_range = [
            IntegerRange(from_value=int(about.within[0]), to_value=int(about.within[1]), step=1)
        ]
    return descriptor


class StageNode(Node):
    NAME: ClassVar[str]
    USES_GALLERY: ClassVar[bool] = False
    PASSIVE: ClassVar[dict[str, str]] = {}  # for a topic, the node whose subscription is no reason to work

    def __init__(self, settings: Settings, shared: Shared) -> None:
        # Undeclared names reach `_change`, which can say what was meant; rclpy's own refusal names nothing.
        clock = [Parameter("use_sim_time", value=True)] * shared.use_sim_time
        super().__init__(self.NAME, parameter_overrides=clock, allow_undeclared_parameters=True)
        self.inbox, self.health = Inbox(self), Health(self)
        self.outputs = {
            name: self.create_publisher(ros_type(topic.kind), name, OUTPUT_DEPTH, qos_overriding_options=OVERRIDABLE)
            for name, topic in TOPICS.items()
            if topic.node == self.NAME
        }
        self.wanted: list[str] = []
        self._frames = 0
        self._wanted_at = self._next_frame = -LINGER
        self._rig: tuple[object, Any] = (None, None)
        self.settings: Any = self._declare(settings, shared)
        self.catalogue, self._gallery_fault = Catalogue(-1), ""
        self.begin()
        self._read_gallery()
        self.configure(self.settings)
        self.add_on_set_parameters_callback(self._change)

    # What a node fills in.

    def begin(self) -> None:
        """Make the stage."""

    def configure(self, settings: Any) -> None:
        """Take these settings, or raise an InputError and keep the old."""

    def inputs(self) -> list[str]:
        """The topics to hear while some output is wanted."""
        return []

    def step(self) -> Percept | None:
        """Work on the newest frame, if there is one."""
        raise NotImplementedError

    def tick(self, active: bool) -> None:
        self.inbox.listen(self.inputs() if active else [])
        if not active:
            self.health.last_frame = time.monotonic()

    def gallery_changed(self) -> None:
        """Something was taught, renamed or forgotten."""

    def trouble(self, active: bool) -> tuple[int, str]:
        if active and self.health.starved:
            return (
                WARNING,
                (
                    f"waiting for {', '.join(self.inbox.silent()) or 'a frame on all inputs'}: see "
                    "the node that publishes it"
                ),
            )
        return OK, ""

    # What they all share.

    def frame_of(self, messages: dict[str, Message]) -> Frame:
        infos = [messages[topic] for topic in (INFO, "right/camera_info") if topic in messages]
        if (key := list(map(values_of, infos))) != self._rig[0]:
            self._rig = key, rectified_rig(*infos) if infos else None
        image = messages[IMAGE]
        return Frame(stamp_of(image), owned_array(image), rig=self._rig[1], frame_id=image.header.frame_id)

    def full_topic_name(self, topic: str) -> str:
        """After the namespace and any remapping."""
        try:
            return str(self.resolve_topic_name(topic))
        except (RuntimeError, ValueError):
            raise InputError(f"{topic!r} is not a topic name: use letters, digits, _ and /") from None

    def scene_context(self) -> Context:
        scene = self.inbox.latest("scene")
        return self.catalogue.context_of(scene.results[0].class_id) if scene else Context()

    def scene_inputs(self) -> list[str]:
        return ["scene"] * any(thing.context != Context() for thing in self.catalogue.things.values())

    def serve(self, stopping: Callable[[], bool]) -> None:
        executor, next_tick, maybe_more = SingleThreadedExecutor(), 0.0, False
        executor.add_node(self)
        while not stopping():
            if time.monotonic() >= next_tick:
                self._keep_house()
                next_tick = time.monotonic() + TICK
            pause = max(self._next_frame - time.monotonic(), 0)
            self.inbox.drain(executor, min(pause, TICK) if maybe_more else TICK)
            maybe_more = time.monotonic() < self._next_frame or self._work()

    def _work(self) -> bool:
        """Whether there was a frame to work on."""
        start = time.monotonic()
        try:
            percept = self.step()
        except InputError as error:
            self.health.note_drop(str(error))
            return True
        if percept:
            for topic in self.wanted:
                if data := encode(topic, percept):
                    self.outputs[topic].publish(data)
            self._frames += 1
            if self._frames == WARM_FRAMES:
                lower_priority(self.NAME)
            self.health.note_frame(percept.frame.stamp, percept.blind, percept.frame.warning)
            self._next_frame = max(self._next_frame + 2 * self.shortest_gap, start + self.shortest_gap)
        return percept is not None

    @property
    def shortest_gap(self) -> float:
        """Seconds between two frames' starts: half a period of `max_rate`, so that a late frame can be caught up."""
        rate = getattr(self.settings, "max_rate", 0)
        return 0.5 / rate if rate else 0.0

    def _keep_house(self) -> None:
        self.wanted = [topic for topic, publisher in self.outputs.items() if publisher.get_subscription_count()]
        if any(map(self._is_demanded, self.wanted)):
            self._wanted_at = time.monotonic()
        active = time.monotonic() - self._wanted_at < LINGER
        self._read_gallery()
        self.tick(active)
        if self.health.due:
            self.health.note(*self.trouble(active))
            self.health.note(WARNING, self._gallery_fault)
            self.health.report(not active)
            release_freed_memory()

    def _is_demanded(self, topic: str) -> bool:
        if topic not in self.PASSIVE or self.outputs[topic].get_subscription_count() > 1:
            return True
        subscribers = self.get_subscriptions_info_by_topic(self.outputs[topic].topic_name)
        return any(
            (info.node_namespace, info.node_name) != (self.get_namespace(), self.PASSIVE[topic]) for info in subscribers
        )

    def _read_gallery(self) -> None:
        try:
            if self.USES_GALLERY and (self.gallery.changed() or self._gallery_fault):
                self.catalogue, self._gallery_fault = self.gallery.catalogue(), ""
                self.gallery_changed()
        except InputError as error:
            self._gallery_fault = str(error)

    def _declare(self, settings: Settings, shared: Shared) -> Settings:
        """Values given with --ros-args go on top of the graph's own."""
        given = {
            name: parameter.value
            for name, parameter in self._parameter_overrides.items()
            if not name.startswith("qos_overrides")
        }
        shared = shared.changed({name: given.pop(name) for name in Shared.names() if name in given})
        settings, self.gallery = settings.changed(given), Gallery(shared.gallery, patience=0.2)
        for name, default, about in settings.declared():
            self.declare_parameter(name, getattr(settings, name), _descriptor(default, about), ignore_override=True)
        about = ParameterDescriptor(description=Shared.declared()[0][2].help, read_only=True)
        self.declare_parameter("gallery", str(self.gallery.path), about, ignore_override=True)
        return settings

    def _change(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            settings = self.settings.changed({p.name: p.value for p in parameters if p.name != "use_sim_time"})
            self.configure(settings)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.settings = settings
        return SetParametersResult(successful=True)


def owned_array(message: Message) -> Array:
    return owned(array_of(message))
