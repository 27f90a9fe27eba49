"""The graph on Middlebury's Motorcycle (Scharstein and others, 2014), which scikit-image ships, and then a pick."""

import time
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array, shrunk
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.camera.stereo_pair import ideal_pair
from cortex_vision_ros.cli.demo_pick import pick
from cortex_vision_ros.cli.outputs import check_output
from cortex_vision_ros.cli.prepare import compile_kernels
from cortex_vision_ros.messages.images import array_of
from cortex_vision_ros.messages.topics import TOPICS, encode
from cortex_vision_ros.messages.types import Message, deserialise
from cortex_vision_ros.networks.weights import SIGLIP, is_here
from cortex_vision_ros.nodes.client import NO_ROS, client, has_ros
from cortex_vision_ros.nodes.player import Player, played_camera
from cortex_vision_ros.nodes.processes import processes
from cortex_vision_ros.nodes.supervisor import in_background
from cortex_vision_ros.parameters.files import Values, files_for, model_presets, read_parameter_file
from cortex_vision_ros.pipeline import Pipeline
from cortex_vision_ros.viewer import drawing

FOCAL = 994.978  # pixels
CENTRE = (311.193, 254.877)
OFFSET = 31.086  # of the right eye's centre
BASELINE = 0.193001  # metres
ROOM: Values = {
    "disparity": {"nearest": 1.8},
    "segregation": {"farthest": 3.2, "smallest": 0.15, "largest": 2.5, "join_within": 0.3},
}
SHOWN = ("depth/image", "saliency", "shapes", "fixations", "focus", "objects", "overlay")
NAMESPACE = "/cortex_demo"
PATIENCE = 90  # seconds
SETTLING = 4


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("cortex_demo.png"), help="the picture to save")
    parser.add_argument("--preset", default="", help=f"other models for every node: {', '.join(model_presets())}")


def _values(preset: str) -> Values:
    """The preset's parameters, and the room's."""
    values = {
        section.node: section.values for path in files_for(preset=preset) for section in read_parameter_file(path)
    }
    return {node: values.get(node, {}) | ROOM.get(node, {}) for node in values | ROOM}


def photograph() -> tuple[Frame, Array]:
    """The frame, and its true depth."""
    from skimage.data import stereo_motorcycle

    left, right, disparity = stereo_motorcycle()
    matrices = [np.array([[FOCAL, 0, CENTRE[0] + shift], [0, FOCAL, CENTRE[1]], [0, 0, 1]]) for shift in (0, OFFSET)]
    pairs = [ideal_pair(left.shape[1::-1], k, BASELINE) for k in matrices]
    rig = StereoRig.of(pairs[0][0], pairs[1][1])
    truth = np.where(np.isfinite(disparity), FOCAL * BASELINE / (disparity + OFFSET), np.nan)
    return Frame(0, left[..., ::-1].copy(), right[..., ::-1].copy(), rig=rig, frame_id="left_optical_frame"), truth


def _over_dds(frame: Frame, values: Values) -> dict[str, bytes]:
    heard: dict[str, bytes] = {}
    camera = f"{NAMESPACE}/camera"
    values = values | {"retina": values.get("retina", {}) | played_camera(RetinaSettings(), camera)}
    with client("demo", NAMESPACE) as ros, in_background(processes(values, NAMESPACE)):
        from cortex_vision_ros.nodes.subscriptions import subscribe_raw

        for topic in SHOWN:
            subscribe_raw(ros.node, TOPICS[topic].kind, topic, partial(heard.__setitem__, topic), 2)
        player = Player(ros.node, RetinaSettings(), camera)
        can_name = is_here(SIGLIP)
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            player.publish(replace(frame, stamp=time.time_ns()))
            ros.spin(0.1)
            if len(heard) == len(SHOWN) and (not can_name or _is_named(heard["objects"])):
                deadline = min(deadline, time.monotonic() + SETTLING)
    if len(heard) < len(SHOWN):
        raise InputError(
            f"nothing came on {', '.join(set(SHOWN) - set(heard))} in {PATIENCE} s: see the nodes' messages above"
        )
    return heard


def _is_named(objects: bytes) -> bool:
    """A score of 0 means that naming is still to come."""
    detections = deserialise(TOPICS["objects"].kind, objects).detections
    return all(found.results[0].hypothesis.score > 0 for found in detections)


def _in_this_process(frame: Frame, values: Values) -> dict[str, bytes]:
    heard: dict[str, bytes] = {}
    pipeline = Pipeline(None, parameters=values)
    for number in range(10):
        percept = pipeline.drawn(pipeline.perceive(replace(frame, stamp=number * 10**8)))
        heard |= {topic: data for topic in SHOWN if (data := encode(topic, percept))}
    return heard


def _tell(heard: dict[str, Message], truth: Array) -> None:
    depth = array_of(heard["depth/image"])
    point = heard["focus"].point
    error = np.nanmedian(np.abs(depth / truth - 1))
    print(
        f"depth/image  {np.isfinite(depth).mean():.0%} of pixels, median {np.nanmedian(depth):.2f} m, "
        f"median error {error:.2%} of the truth"
    )
    print(f"shapes       {len(heard['shapes'].detections)}")
    print(f"fixations    {len(heard['fixations'].detections)}")
    print(f"focus        x {point.x:.2f}, y {point.y:.2f}, z {point.z:.2f} m")
    for found in heard["objects"].detections:
        size = found.bbox.size
        name = found.results[0].hypothesis.class_id
        print(
            f"objects      {found.id}: {name}, {found.bbox.center.position.z:.2f} m away, {size.x:.2f} "
            f"x {size.y:.2f} x {size.z:.2f} m"
        )


def _under_a_pick(picture: Array) -> Array:
    if not is_here(SIGLIP):
        print("A request and a pick need the naming model: run `cortex-vision prepare`, and then this again.")
        return picture
    print("Now a request and a pick, on a simulated table.", flush=True)
    story, _ = pick()
    return np.vstack([story, shrunk(picture, story.shape[1])])


def run(options: Namespace) -> None:
    check_output("--out", options.out, files_for(preset=options.preset))
    values = _values(options.preset)
    frame, truth = photograph()
    print("Loading the kernels; the first time, compiling them takes about a minute.", flush=True)
    compile_kernels()
    if has_ros():
        print("Starting the nodes over DDS.", flush=True)
        serialised = _over_dds(frame, values)
    else:
        print(f"{NO_ROS}. Meanwhile, the same stages run in this process.", flush=True)
        serialised = _in_this_process(frame, values)
    heard = {topic: deserialise(TOPICS[topic].kind, data) for topic, data in serialised.items()}
    _tell(heard, truth)
    pictures = {
        "overlay": array_of(heard["overlay"]),
        "depth/image": drawing.depth_picture(array_of(heard["depth/image"])),
        "saliency": drawing.saliency_picture(frame.left, array_of(heard["saliency"])),
    }
    picture = drawing.side_by_side(pictures)
    if not options.preset:  # whose models are not for moving a robot
        picture = _under_a_pick(picture)
    options.out.write_bytes(cv2.imencode(".png", picture)[1].tobytes())
    print(f"Saved {options.out}")
