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
from cortex_vision_ros.nodes.graph import checked_namespace
from cortex_vision_ros.nodes.player import Player, played_camera
from cortex_vision_ros.replay.job import readable_frames
from cortex_vision_ros.replay.opening import opened
from cortex_vision_ros.replay.recording import Moment, Selection, selected
from cortex_vision_ros.segregation.stage import SegregatorSettings

SETTLING = 2.0  # seconds for the graph's nodes to find each other, and to finish the last frame
LONGEST_GAP = 5.0


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="a ROS 2 or ROS 1 bag, or a folder of images")
    parser.add_argument("--loop", action="store_true", help="play it again and again")
    parser.add_argument("--prefix", default="", help="put before /left/image_raw and the other topics")
    parser.add_argument(
        "--describe", action="store_true", help="print the retina's parameters for hearing it, as JSON, and stop"
    )
    add_settings(parser, Selection)
    add_parameters(parser)


def run(options: Namespace) -> None:
    selection, prefix = settings_of(options, Selection), checked_namespace(options.prefix).rstrip("/")
    with opened(options.input, parameters_of(options)[0].retina, selection.rate) as recording:
        camera = played_camera(recording.settings, prefix)
        if options.describe:
            print(json.dumps(camera))
            return
        with client("player") as ros:
            player, stopping = Player(ros.node, recording.settings, prefix), stop_on_signal()
            hint = f" --depth {camera['depth']}" * bool(camera["depth"]) + " -p rectified=true" * camera["rectified"]
            print(
                f"Playing on {camera['left']} once something subscribes, such as: cortex-vision run{hint}", flush=True
            )
            ros.spin(float("inf"), lambda: player.heard or stopping.is_set())
            stopping.wait(SETTLING)
            while not stopping.is_set():
                frames = readable_frames(
                    selected(recording, selection, SegregatorSettings()), lambda cause: print(cause, file=sys.stderr)
                )
                if not _play_once(frames, player, stopping):
                    raise InputError(
                        f"{options.input} has no frame to play: "
                        f"{'; '.join(recording.remarks()) or 'check --start and --end'}"
                    )
                if not options.loop:
                    stopping.wait(SETTLING)
                    break
        print(*recording.remarks(), sep="\n", end="\n" * bool(recording.remarks()), file=sys.stderr)


def _play_once(frames: Iterator[tuple[Moment, Frame]], player: Player, stopping: threading.Event) -> bool:
    last, due, gap = None, time.monotonic(), 0.1
    for moment, frame in frames:
        gap = gap if last is None else min(max(frame.stamp - last, 0) / 1e9, LONGEST_GAP)
        last, due = frame.stamp, max(due + gap, time.monotonic() - gap)
        if stopping.wait(max(due - time.monotonic(), 0)):
            break
        for topic, _, data in moment.transforms:
            player.publish_transforms(topic, data)
        player.publish(frame)
    return last is not None
