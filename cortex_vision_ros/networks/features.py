"""The two MobileNets' features of a picture."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from cortex_vision_ros.base.compiled import side_by_side
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.networks.weights import V3_LARGE, V4_SMALL, require_module, weights_file

NETWORKS = (V4_SMALL, V3_LARGE)
SIDE = 224  # pixels, as they were trained
# Of red, green and blue in their training pictures, in grey levels.
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32) * 255

Network = Callable[[Array], list[Array]]


def require_onnx() -> None:
    """Raises a WeightsMissingError unless ONNX Runtime imports."""
    require_module("cortex_vision_ros.networks.onnx_graph")


@cache
def load_networks() -> tuple[Network, Network]:
    """Once a process. Raises a WeightsMissingError if they cannot run here, and tries again when next called."""
    require_onnx()
    from cortex_vision_ros.networks.mobilenets import v3_large, v4_small
    from cortex_vision_ros.networks.onnx_graph import Session

    small, large = map(weights_file, NETWORKS)
    return Session(v4_small(small)).run, Session(v3_large(large)).run


def run_networks(crops: Array) -> list[Array]:
    """Each network's Nx1280 float32 features of N x SIDE x SIDE x 3 uint8 BGR crops."""
    rgb = crops[..., ::-1].astype(np.float32)
    pixels = np.ascontiguousarray(((rgb - IMAGENET_MEAN) / IMAGENET_DEVIATION).transpose(0, 3, 1, 2))
    small, large = load_networks()
    # A thread each is quicker than sharing layers this small.
    return [features for (features,) in side_by_side(partial(small, pixels), partial(large, pixels))]
