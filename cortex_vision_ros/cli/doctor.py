import shlex
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, suppress
from pathlib import Path

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.cli.options import add_parameters, parameters_of
from cortex_vision_ros.messages.camera_input import CameraInput
from cortex_vision_ros.messages.examination import Examination
from cortex_vision_ros.messages.types import COMPRESSED, IMAGE, INFO, deserialise
from cortex_vision_ros.nodes.client import client
from cortex_vision_ros.replay.bag_recording import image_topics, with_topics_of
from cortex_vision_ros.replay.opening import open_bag

DISCOVERY, TRIES = 2.0, 5  # seconds each; DDS repeats a missed announcement only every three
MOST_MESSAGES = 300

Facts = list[tuple[str, str]]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("bag", nargs="?", type=Path, help="a bag; by default the live system")
    parser.add_argument("--seconds", type=float, default=3, help="how long to listen to a live camera")
    add_parameters(parser)


def _live(settings: RetinaSettings, seconds: float) -> tuple[Examination, Facts]:
    with client("doctor") as ros:
        from cortex_vision_ros.nodes import matched

        for _ in range(TRIES):
            ros.spin(DISCOVERY)
            with suppress(InputError):
                with_topics_of(matched.image_topics(ros.node), settings)
                break
        examination = Examination(CameraInput(with_topics_of(matched.image_topics(ros.node), settings)))
        subscriptions = matched.MatchedSubscriptions(
            ros.node, lambda topic, kind, data: examination.add(topic, deserialise(kind, data))
        )
        wanted = dict.fromkeys(examination.camera.image_topics, (IMAGE, COMPRESSED))
        subscriptions.listen({topic: (INFO,) for names in examination.camera.info_topics for topic in names} | wanted)
        ros.spin(seconds)
        habits = [subscriptions.habit(topic, kinds) for topic, kinds in wanted.items()]
        return examination, [
            ("QoS", " and ".join("reliable" if habit and habit[1] else "best effort" for habit in habits))
        ]


def _recorded(path: Path, settings: RetinaSettings) -> tuple[Examination, Facts]:
    with ExitStack() as stack:
        if not (bag := open_bag(path, stack)):
            raise InputError(
                f"{path} is not a bag: a folder of images needs no check, so run `cortex-vision replay` on it"
            )
        examination = Examination(camera := CameraInput(with_topics_of(image_topics(bag), settings)))
        topics = camera.image_topics + [topic for names in camera.info_topics for topic in names]
        for _, (topic, kind, _, data) in zip(range(MOST_MESSAGES), bag.records(topics), strict=False):
            examination.add(topic, bag.message(kind, data))
        return examination, [("damage", bag.damage)] * bool(bag.damage)


def _command(options: Namespace, found: RetinaSettings) -> str:
    words = [
        "cortex-vision",
        *(["replay", str(options.bag), "--out", "replay"] if options.bag else ["run"]),
        "--left",
        found.left,
    ]
    words += [] if found.side_by_side else ["--depth", found.depth] if found.depth else ["--right", found.right]
    words += [
        word
        for name in ("camera", "params")
        if getattr(options, name)
        for word in (f"--{name}", getattr(options, name))
    ]
    words += [word for text in options.param for word in ("-p", text)] + ["--calibration", *options.calibration] * bool(
        options.calibration
    )
    return shlex.join(words)


def run(options: Namespace) -> int:
    parameters = parameters_of(options)[0]
    examination, facts = (
        _recorded(options.bag, parameters.retina) if options.bag else _live(parameters.retina, options.seconds)
    )
    found = examination.conclude(parameters.disparity)
    width = max(len(name) for name, _ in found.facts)
    print(
        *(f"{name:<{width}}  {value}" for name, value in found.facts + facts),
        *(f"Note: {note}" for note in found.advice),
        sep="\n",
    )
    print(
        *([f"Mend: {fault}" for fault in found.faults] or [f"Run: {_command(options, examination.camera.settings)}"]),
        sep="\n",
    )
    return bool(found.faults)
