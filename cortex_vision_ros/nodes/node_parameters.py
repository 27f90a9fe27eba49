"""A node's ROS parameters: declared from its settings, checked when they are set, and kept across a restart."""

import copy
from collections.abc import Callable
from functools import partial

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    ParameterEvent,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_parameter_events
from std_msgs.msg import String

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.settings import About, check_name
from cortex_vision_ros.nodes import run_folder
from cortex_vision_ros.nodes.arguments import Arguments
from cortex_vision_ros.parameters.configuration import Configuration
from cortex_vision_ros.parameters.files import layer_of
from cortex_vision_ros.parameters.nodes import NODES
from cortex_vision_ros.parameters.schema import Parameters, Shared

QOS_CHOICES = {
    "reliability": ["reliable", "best_effort", "system_default"],
    "durability": ["volatile", "transient_local", "system_default"],
}
MAX_QUEUE_DEPTH = 10_000  # messages; DDS may allocate room for them all
SET_BY_TOPIC = ("look_for",)  # a std_msgs/String of the same name sets these too


class NodeParameters:
    """It keeps the other nodes' parameters too, since one stage may follow another's."""

    def __init__(self, node: Node, role: str, arguments: Arguments) -> None:
        self._node = node
        self._role = role
        self._apply: Callable[[Parameters], None] = lambda _: None
        self._configuration = Configuration()
        self.shared = Shared()
        self.warning = ""
        self.others_changed = False
        try:
            layers = [*arguments.layers(), layer_of(run_folder.saved_changes())]
            self._configuration = Configuration.of(layers, node.get_namespace(), {role: node.get_name()})
            self.warning = self._configuration.warnings.get(role, "")
            self.shared = self._configuration.shared()
            self._declare_qos()
        except InputError as error:
            self._configuration.refusals[role] = str(error)
        node.set_parameters([Parameter("use_sim_time", value=self.shared.use_sim_time)])

    def checked(self) -> Parameters:
        """Raises an InputError if this node's own are not right."""
        return self._configuration.parameters(strict=[self._role])

    def serve(self, gallery: str, apply: Callable[[Parameters], None]) -> None:
        """Declare them. `apply` is given each change, and may refuse it with an InputError."""
        settings = self._configuration.parameters(strict=[]).of(self._role)
        for name, default, about in settings.declared():
            self._node.declare_parameter(name, getattr(settings, name), _descriptor(default, about))
        read_only = ParameterDescriptor(description=Shared.about("gallery").help, read_only=True)
        self._node.declare_parameter("gallery", gallery, read_only)
        self._apply = apply
        self._node.add_on_set_parameters_callback(self._on_set_parameters)
        self._node.create_subscription(
            ParameterEvent, "/parameter_events", self._on_parameter_event, qos_profile_parameter_events
        )
        for name in set(settings.names()) & set(SET_BY_TOPIC):
            self._node.create_subscription(String, name, partial(self._set_from_topic, name), 1)

    def _set_from_topic(self, name: str, message: String) -> None:
        (answer,) = self._node.set_parameters([Parameter(name, value=message.data)])
        self.warning = "" if answer.successful else f"the topic {name} was refused: {answer.reason}"

    def _declare_qos(self) -> None:
        """Ahead of the publishers, which then find them declared."""
        for name, value in self._configuration.qos[self._role].items():
            policy = name.rpartition(".")[2]
            if policy in QOS_CHOICES:
                check_name(str(value), QOS_CHOICES[policy], f"value of {name} called")
            elif policy != "depth":
                continue  # as for any node, the others cannot be overridden
            elif type(value) is not int or not 0 < value <= MAX_QUEUE_DEPTH:
                raise InputError(f"{name} is {value!r}: give a whole number from 1 to {MAX_QUEUE_DEPTH}")
            self._node.declare_parameter(name, value, ParameterDescriptor(read_only=True))

    def _on_set_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {parameter.name: parameter.value for parameter in parameters}
        changed = copy.deepcopy(self._configuration)
        changed.values[self._role].update({name: value for name, value in changes.items() if name != "use_sim_time"})
        try:
            self._apply(changed.parameters(strict=[self._role]))
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._configuration = changed
        if not run_folder.save_changes(self._role, changes):
            self.warning = "parameters that are set now would not outlast a restart: make /tmp writable"
        return SetParametersResult(successful=True)

    def _on_parameter_event(self, event: ParameterEvent) -> None:
        namespace, _, name = event.node.rpartition("/")
        if name not in NODES or name == self._role or namespace != self._node.get_namespace().rstrip("/"):
            return
        for message in event.changed_parameters:
            if message.name in Parameters().of(name).names():
                self._configuration.values[name][message.name] = Parameter.from_parameter_msg(message).value
                self.others_changed = True


def _descriptor(default: object, about: About) -> ParameterDescriptor:
    """Typed dynamically, so that 2 is as good as 2.0; the settings class does the checking."""
    descriptor = ParameterDescriptor(description=about.help, additional_constraints=about.allowed, dynamic_typing=True)
    if about.within is None:
        return descriptor
    least, most = about.within
    if isinstance(default, float):
        descriptor.floating_point_range = [FloatingPointRange(from_value=float(least), to_value=float(most))]
    else:
        descriptor.integer_range = [IntegerRange(from_value=int(least), to_value=int(most), step=1)]
    return descriptor
