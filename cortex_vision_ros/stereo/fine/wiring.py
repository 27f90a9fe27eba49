"""The network's layers and outputs, for running it and for fitting it alike.

A candidate's logit is its own output, plus each of its features times the weight that the network gives that feature in
this cell. One more logit says that no candidate is right.
"""

from collections.abc import Callable

from cortex_vision_ros.base.unet import Layer, Map, unet, unet_layers
from cortex_vision_ros.stereo.fine.candidates import COUNT
from cortex_vision_ros.stereo.fine.features import CHANNELS

NONE = COUNT
FIRST_WEIGHT = COUNT + 1

LAYERS = {
    "mix": Layer(CHANNELS, 32, side=1),
    **unet_layers(32, (32, 32, 48, 64)),
    "join": Layer(32, 32, side=1),
    "answer": Layer(32, 32, side=1, rectified=False),
}


def forward(features: Map, convolve: Callable[[str, Map], Map], add: Callable[[Map, Map], Map]) -> Map:
    """The arguments are those of `unet`."""
    mixed = convolve("mix", features)
    return convolve("answer", convolve("join", add(mixed, unet(mixed, convolve, add))))
