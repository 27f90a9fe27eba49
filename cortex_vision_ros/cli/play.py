"""cortex-vision play: publish a recording as a camera would."""

import json
import sys
import threading
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.cli.options import add_parameters, add_settings, parameters_of, settings_of, stop_on_signal
from cortex_vision_ros.nodes.client import client
from cortex_vision_ros.nodes.player import Player, played_camera
from cortex_vision_ros.nodes.processes import checked_namespace
from cortex_vision_ros.replay.job import readable_frames
from cortex_vision_ros.replay.opening import opened
from cortex_vision_ros.replay.recording import Moment, Recording, Selection, selected
from cortex_vision_ros.segregation.stage import SegregatorSettings

SETTLING_SECONDS = 2.0  # for the graph's nodes to find each other, and to finish the last frame
FIRST_GAP_SECONDS = 0.1
LONGEST_GAP_SECONDS = 5.0


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="a ROS 2 or ROS 1 bag, a video, or a folder of images")
    parser.add_argument("--loop", action="store_true", help="play it again and again")
    parser.add_argument("--prefix", default="", help="put before /left/image_raw and the other topics")
    parser.add_argument(
        "--describe", action="store_true", help="print the retina's parameters for hearing it, as JSON, and stop"
    )
    add_settings(parser, Selection)
    add_parameters(parser)


def run(options: Namespace) -> None:
    selection = settings_of(options, Selection)
    prefix = checked_namespace(options.prefix).rstrip("/")
    with opened(options.input, parameters_of(options)[0].retina, selection.rate) as recording:
        camera = played_camera(recording.settings, prefix)
        if options.describe:
            print(json.dumps(camera))
            return
        with client("player") as ros:
            player = Player(ros.node, recording.settings, prefix)
            stopping = stop_on_signal()
            command = "cortex-vision run"
            if camera["depth"]:
                command += f" --depth {camera['depth']}"
            if camera["rectified"]:
                command += " -p rectified=true"
            print(f"Playing on {camera['left']} once something subscribes, such as: {command}", flush=True)
            ros.spin(float("inf"), lambda: player.has_subscribers or stopping.is_set())
            stopping.wait(SETTLING_SECONDS)
            while not stopping.is_set():
                if not _play_once(_frames(recording, selection), player, stopping):
                    causes = "; ".join(recording.remarks()) or "check --start and --end"
                    raise InputError(f"{options.input} has no frame to play: {causes}")
                if not options.loop:
                    stopping.wait(SETTLING_SECONDS)
                    break
        for remark in recording.remarks():
            _tell(remark)


def _frames(recording: Recording, selection: Selection) -> Iterator[tuple[Moment, Frame]]:
    return readable_frames(selected(recording, selection, SegregatorSettings()), lambda _, trouble: _tell(trouble))


def _tell(trouble: str) -> None:
    print(trouble, file=sys.stderr)


def _play_once(frames: Iterator[tuple[Moment, Frame]], player: Player, stopping: threading.Event) -> bool:
    """At the pace of the stamps. Whether there was a frame."""
    last: Frame | None = None
    due = time.monotonic()
    for moment, frame in frames:
        if last is None:
            gap = FIRST_GAP_SECONDS
        else:
            gap = min(max(frame.stamp - last.stamp, 0) / 1e9, LONGEST_GAP_SECONDS)
        if frame.fault and (last is None or frame.fault != last.fault):
            _tell(frame.fault)
        last = frame
        due = max(due + gap, time.monotonic() - gap)  # a slow reader catches up by one frame at most
        if stopping.wait(max(due - time.monotonic(), 0)):
            break
        for topic, _, data in moment.transforms:
            player.publish_transforms(topic, data)
        player.publish(frame)
    return last is not None
