"""A visual cortex for a robot with a stereo camera: saliency, fixations, depth and categorised objects."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cortex_vision_ros.attention.saliency import saliency_map
    from cortex_vision_ros.camera.rig import StereoRig
    from cortex_vision_ros.gist.shapes import find_shapes
    from cortex_vision_ros.pipeline import Pipeline
    from cortex_vision_ros.recognition.recogniser import Recogniser
    from cortex_vision_ros.segregation.segregate import segregate
    from cortex_vision_ros.stereo.disparity import estimate_disparity

__version__ = "0.2.0"
__all__ = ["Pipeline", "Recogniser", "StereoRig", "estimate_disparity", "find_shapes", "saliency_map", "segregate"]

# Imported on first use, so that each node and command loads only its own stage.
_HOMES = {
    "Pipeline": "pipeline",
    "Recogniser": "recognition.recogniser",
    "StereoRig": "camera.rig",
    "estimate_disparity": "stereo.disparity",
    "find_shapes": "gist.shapes",
    "saliency_map": "attention.saliency",
    "segregate": "segregation.segregate",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
