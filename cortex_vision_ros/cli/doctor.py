"""cortex-vision doctor: examine a camera, live or in a bag, and say what to run or to mend."""

import itertools
import shlex
import time
from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.cli.options import add_parameters, parameters_of
from cortex_vision_ros.cli.pose_check import MAX_FRAMES, PERIOD_NS, check_poses
from cortex_vision_ros.messages.camera_input import CameraInput, Exposure
from cortex_vision_ros.messages.discovery import image_kinds, with_topics_of
from cortex_vision_ros.messages.examination import Examination, Fact
from cortex_vision_ros.messages.robot import Robot
from cortex_vision_ros.messages.types import INFO, deserialise
from cortex_vision_ros.nodes.client import client
from cortex_vision_ros.parameters.schema import Parameters
from cortex_vision_ros.replay.bag_recording import BagRecording, camera_in, info_topics_in
from cortex_vision_ros.replay.opening import open_bag
from cortex_vision_ros.replay.recording import Moment

DISCOVERY_SECONDS = 2.0
DISCOVERY_TRIES = 5  # DDS repeats a missed announcement only every three seconds
MAX_MESSAGES = 300


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("bag", nargs="?", type=Path, help="a bag; by default the live system")
    parser.add_argument("--seconds", type=float, default=3, help="how long to listen to a live camera")
    add_parameters(parser)


def run(options: Namespace) -> int:
    parameters = parameters_of(options)[0]
    moments: Iterable[Moment] = ()
    if options.bag:
        examination, other_facts = _recorded(options.bag, parameters.retina)
    else:
        examination, other_facts, moments = _live(parameters, options.seconds)
    found = examination.conclude(parameters.disparity, parameters.segregation.nearest)
    if parameters.segregation.fixed_frame and not found.faults:
        with ExitStack() as stack:
            if bag := options.bag and open_bag(options.bag, stack):
                moments = BagRecording(bag, parameters.retina).moments(parameters.segregation)
            check_poses(moments, examination.camera.settings, parameters, found)
    facts = found.facts + other_facts
    width = max(len(name) for name, _ in facts)
    for name, value in facts:
        print(f"{name:<{width}}  {value}")
    for note in found.advice:
        print(f"Note: {note}")
    for fault in found.faults:
        print(f"Mend: {fault}")
    if found.faults:
        return 1
    print(f"Run: {_command(options, examination.camera.settings)}")
    return 0


def _live(parameters: Parameters, seconds: float) -> tuple[Examination, list[Fact], list[Moment]]:
    """The moments are a few a second, for the check of the poses."""
    settings = parameters.retina
    with client("doctor") as ros:
        from cortex_vision_ros.nodes.subscriptions import MatchedSubscriptions, image_topics

        named_cloud = [settings.left] if settings.takes_cloud else []
        for _ in range(DISCOVERY_TRIES):
            ros.spin(DISCOVERY_SECONDS)
            with suppress(InputError):
                with_topics_of(image_topics(ros.node), settings, clouds=named_cloud)
                break
        others = [name for name, _ in ros.node.get_topic_names_and_types()]
        camera = CameraInput(with_topics_of(image_topics(ros.node), settings, others, named_cloud))
        examination = Examination(camera)

        robot = Robot()
        moments: list[Moment] = []
        waiting: deque[Exposure] = deque()  # for their transforms, which are kept only for some seconds

        def receive(topic: str, kind: str, data: bytes) -> None:
            exposure = examination.add(topic, deserialise(kind, data), time.time_ns())
            if exposure is None or not parameters.segregation.fixed_frame or len(moments) == MAX_FRAMES:
                return
            if not waiting or abs(exposure.stamp - waiting[-1].stamp) > 0.9 * PERIOD_NS:
                waiting.append(exposure)
            if len(waiting) > 2:
                with suppress(InputError):  # the examination says so
                    frame = camera.decoded(waiting.popleft())
                    body = robot.body(frame, parameters.segregation)
                    moments.append(Moment(frame.stamp, lambda: frame, lambda _: body))

        transforms = MatchedSubscriptions(
            ros.node, lambda topic, kind, data: robot.add(topic, deserialise(kind, data)), 100
        )
        transforms.listen(Robot.topics(parameters.segregation))
        subscriptions = MatchedSubscriptions(ros.node, receive)
        wanted = dict.fromkeys(camera.image_topics, image_kinds(camera.settings))
        subscriptions.listen({topic: (INFO,) for names in camera.info_topics for topic in names} | wanted)
        ros.spin(seconds)
        offers = [subscriptions.offers(topic, kinds) for topic, kinds in wanted.items()]
        reliabilities = ["reliable" if own and own[0].reliable else "best effort" for own in offers]
        return examination, [("QoS", " and ".join(reliabilities))], moments


def _recorded(path: Path, settings: RetinaSettings) -> tuple[Examination, list[Fact]]:
    with ExitStack() as stack:
        bag = open_bag(path, stack)
        if bag is None:
            raise InputError(f"{path} is not a bag: images and videos need no check, so run `cortex-vision replay`")
        camera = CameraInput(camera_in(bag, settings))
        examination = Examination(camera)
        records = bag.records(camera.image_topics + info_topics_in(bag, camera))
        for topic, kind, recorded_ns, data in itertools.islice(records, MAX_MESSAGES):
            examination.add(topic, bag.message(kind, data), recorded_ns)
        return examination, [("damage", bag.damage)] if bag.damage else []


def _command(options: Namespace, found: RetinaSettings) -> str:
    words = ["cortex-vision"]
    words += ["replay", str(options.bag), "--out", "replay"] if options.bag else ["run"]
    words += ["--left", found.left]
    if found.depth:
        words += ["--depth", found.depth]
    elif not found.side_by_side:
        words += ["--right", found.right]
    if options.camera:
        words += ["--camera", options.camera]
    if options.preset:
        words += ["--preset", options.preset]
    if options.params:
        words += ["--params", options.params]
    for assignment in options.param:
        words += ["-p", assignment]
    if options.calibration:
        words += ["--calibration", *options.calibration]
    return shlex.join(words)
