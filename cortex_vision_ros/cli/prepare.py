"""Do once what the first run would otherwise wait for, and find out now if the installation is broken."""

import warnings
from argparse import ArgumentParser, Namespace

import numpy as np

from cortex_vision_ros import simulation
from cortex_vision_ros.base.kernel_cache import cache_folder
from cortex_vision_ros.base.pooling import block_means
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.messages.bindings import StaleWorkspaceError
from cortex_vision_ros.messages.topics import encode
from cortex_vision_ros.motion.body import Body
from cortex_vision_ros.networks.download import fetch_all
from cortex_vision_ros.networks.encoder import encode_phrases
from cortex_vision_ros.networks.features import load_networks, require_onnx
from cortex_vision_ros.networks.weights import WeightsMissingError
from cortex_vision_ros.nodes.client import has_ros, require_ros
from cortex_vision_ros.pipeline import Pipeline
from cortex_vision_ros.recognition.lexicon import Lexicon
from cortex_vision_ros.recognition.recogniser import Recogniser
from cortex_vision_ros.stereo.disparity import estimate_disparity
from cortex_vision_ros.world.tracked_object import CONFIRMED_AFTER


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--no-download", action="store_true", help="leave the models out")
    parser.add_argument("--offline-ok", action="store_true", help="only warn if the models cannot be downloaded")


def compile_kernels() -> None:
    """By using them, on a small scene that has something for each."""
    rig = StereoRig.pinhole(560, 400, 450, 0.06)
    box = simulation.Solid("box", (0.6, 0, 0.05), (0.06, 0.06, 0.1), (40, 40, 200))
    left, right, _, _ = simulation.photograph([simulation.TABLE, simulation.WALL, box], rig, simulation.head_pose())
    left[0] = 0  # a black border, as rectifying leaves
    pipeline = Pipeline(rig, Recogniser("cortical"))  # which needs no downloaded model
    for _ in range(CONFIRMED_AFTER + 2):  # in the last, the objects are propagated
        pipeline.process(left, right)
    arm = Body(capsules=((np.ones(3), np.ones(3), 0.1),))
    percept = pipeline.process(left, right, body=arm)
    for proto_object in percept.objects:
        pipeline.grasps(proto_object.track_id)
    for topic in ("points2", "object_points", "depth/confidence"):
        encode(topic, percept)
    estimate_disparity(left, right, model="fine")
    block_means(left, 3)  # as larger images need


def run(options: Namespace) -> None:
    if has_ros():
        try:
            require_ros()
        except StaleWorkspaceError as error:  # in an upgrade, `colcon build` comes after this
            print(f"Before starting the nodes: {error}", flush=True)
    if not options.no_download:
        print("The first time, this downloads 1.5 GB of models.", flush=True)
    print("Compiling the kernels, which takes about a minute the first time.", flush=True)
    compile_kernels()
    if folder := cache_folder():
        print(f"The kernels are in {folder}.", flush=True)
    else:
        warnings.warn("no folder can keep the kernels, so each start compiles them: set NUMBA_CACHE_DIR", stacklevel=1)
    if options.no_download:
        print("Ready, without the models.")
        return

    require_onnx()
    try:
        fetch_all()
        load_networks()
        Lexicon()
        encode_phrases(["cup"])  # converts the text tower, even where the words' vectors are cached
    except WeightsMissingError as error:
        if not options.offline_ok:
            raise
        print(f"Ready, but objects will be `unknown`, and get no grasps: {error}")
        return
    print("Ready.")
