"""The network's layers and outputs, for running it and for fitting it alike."""

from collections.abc import Callable

from cortex_vision_ros.base.unet import Layer, Map, unet, unet_layers
from cortex_vision_ros.segregation.features import FEATURES

# The last layer answers for blocks of 2x2 sites. Each of the first three outputs has a channel for each site.
FIGURE, BORDER_RIGHT, BORDER_BELOW, TO_MIDDLE = slice(0, 4), slice(4, 8), slice(8, 12), slice(12, 14)
PERSON = slice(14, 15)
SITES_PER_UNIT = 16  # of TO_MIDDLE

LAYERS = unet_layers(len(FEATURES), (32, 48, 64, 96), first_side=4) | {"answer": Layer(32, 16, side=1, rectified=False)}


def forward(features: Map, convolve: Callable[[str, Map], Map], add: Callable[[Map, Map], Map]) -> Map:
    """The arguments are those of `unet`."""
    return convolve("answer", unet(features, convolve, add))
