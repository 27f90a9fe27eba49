"""Channels weighted into one map.

The channels include coarse forms of the thesis's colour conspicuity, texture boundaries and grouping cells, and
graph-based saliency. They overlap, so some weights are negative: those subtract what another channel counts twice.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.attention.channels import Channels, blur, image_channels
from cortex_vision_ros.base.compiled import single_threaded_libraries
from cortex_vision_ros.base.images import Array, checked, size_of
from cortex_vision_ros.base.settings import Settings, check_name, setting

MODELS = ("fitted", "thesis")
THESIS = "thesis"  # the channel that holds that model's whole map
MIN_SALIENCY = 1e-3  # a floor on that map, so that it has a logarithm
SPREAD = 1.2  # the sigma of the final blur, in map cells: a fixation does not land exactly


def _weight(default: float, what: str) -> float:
    return setting(default, f"The weight of {what}.", within=(-10, 10))


@dataclass(frozen=True)
class Weights(Settings):
    """Saliency is the exponential of the weighted sum. `cortex-vision fit-saliency` fits all but motion and shapes."""

    colour: float = _weight(-0.96, "colour conspicuity")
    texture: float = _weight(-1.96, "texture boundaries")
    grouping: float = _weight(0.19, "the grouping cells for lines, bars, blobs and corners")
    graph: float = _weight(-1.09, "graph-based saliency")
    contrast: float = _weight(-0.04, "centre-surround colour contrast")
    surround: float = _weight(1.79, "being surrounded")
    corners: float = _weight(0.84, "corners")
    rarity: float = _weight(1.55, "being the odd one out in colour, size or orientation")
    detail: float = _weight(1.88, "the finest detail, such as eyes and print")
    distinct: float = _weight(1.06, "a colour far from the picture's others")
    busy: float = _weight(2.72, "colour and texture boundaries all around")
    crowding: float = _weight(-2.26, "rival corners and figures all around")
    beside: float = _weight(1.04, "a strong corner nearby")
    top: float = _weight(0.26, "being the upper part of a figure")
    skin: float = _weight(0.43, "skin colour")
    faces: float = _weight(1.55, "faces")
    centre: float = _weight(1.38, "the middle of the image, which the scan path ignores")
    border: float = _weight(-1.87, "the image's border, which the scan path ignores")
    nearness: float = _weight(1.04, "standing nearer than the surroundings")
    motion: float = _weight(4.0, "motion that is not the camera's own")
    shapes: float = _weight(0.3, "the geometric shapes of local gist")


CHANNELS = tuple(Weights.names())


def log_saliency(channels: Channels, weights: Weights) -> Array:
    """The weighted sum, smoothed. The thesis's map takes only the shapes' bias (7.2)."""
    if THESIS in channels:
        return np.log(np.maximum(channels[THESIS], MIN_SALIENCY)) + weights.shapes * channels["shapes"]
    weighted = [getattr(weights, name) * channel for name, channel in channels.items()]
    return blur(np.sum(weighted, axis=0), SPREAD)


def channels_of(image: Array, model: str) -> Channels:
    """What one of MODELS makes of an image alone. A blank one has no channels."""
    if model != THESIS:
        return image_channels(image)
    from cortex_vision_ros.v1.thesis.saliency import saliency_maps  # only those who use it pay for it

    maps = saliency_maps(image)
    if not maps.saliency.any():
        return {}
    return {THESIS: maps.saliency, "colour": maps.colour, "texture": maps.texture}


def combine(channels: Channels, weights: Weights) -> Array:
    """0 to 1 at the channels' size. With no channels, as from a blank image, one cell of 0."""
    if not channels:
        return np.zeros((1, 1), np.float32)
    total = log_saliency(channels, weights)
    return np.exp(total - total.max())


@single_threaded_libraries()
def saliency_map(image: Array, weights: Weights | None = None, model: str = "fitted") -> Array:
    """How much each pixel of a uint8 grey or BGR image draws the eye: HxW float32, 0 to 1. A blank image gives 0.

    `model` is "fitted", or "thesis" for that of Martins 2013, chapter 3, which has no weights.
    """
    check_name(model, list(MODELS), "model")
    image = checked(image)
    channels = channels_of(image, model)
    small = channels[THESIS] if THESIS in channels else combine(channels, weights or Weights())
    return cv2.resize(small, size_of(image), interpolation=cv2.INTER_LINEAR)
