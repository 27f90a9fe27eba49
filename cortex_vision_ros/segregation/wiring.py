"""The network's layers and how they join, for running it and for fitting it alike. It is a small U-Net."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from cortex_vision_ros.segregation.features import FEATURES

Map = TypeVar("Map")

# The last layer answers for blocks of 2x2 sites. Each of the first three outputs has a channel for each site.
FIGURE, BORDER_RIGHT, BORDER_BELOW, TO_MIDDLE = slice(0, 4), slice(4, 8), slice(8, 12), slice(12, 14)
SITES_PER_UNIT = 16  # of TO_MIDDLE


@dataclass(frozen=True)
class Layer:
    """A convolution with one site of zero padding, or none if its side is 1."""

    inputs: int
    outputs: int
    side: int = 3
    stride: int = 1
    rectified: bool = True


LAYERS = {
    "down2": Layer(len(FEATURES), 32, side=4, stride=2),
    "at2": Layer(32, 32),
    "down4": Layer(32, 48, stride=2),
    "at4": Layer(48, 48),
    "down8": Layer(48, 64, stride=2),
    "at8": Layer(64, 64),
    "down16": Layer(64, 96, stride=2),
    "at16": Layer(96, 96),
    "again16": Layer(96, 96),
    "from16": Layer(96, 64, side=1, rectified=False),
    "up8": Layer(64, 64),
    "again8": Layer(64, 64),
    "from8": Layer(64, 48, side=1, rectified=False),
    "up4": Layer(48, 48),
    "again4": Layer(48, 48),
    "from4": Layer(48, 32, side=1, rectified=False),
    "up2": Layer(32, 32),
    "again2": Layer(32, 32),
    "answer": Layer(32, 16, side=1, rectified=False),
}


def forward(features: Map, convolve: Callable[[str, Map], Map], add: Callable[[Map, Map], Map]) -> Map:
    """`convolve` applies the named layer. `add` sums two maps, first doubling the second's size if it is smaller."""
    skips = []
    here = features
    for scale in (2, 4, 8, 16):
        here = convolve(f"down{scale}", here)
        here = add(here, convolve(f"at{scale}", here))
        skips.append(here)
    here = add(skips.pop(), convolve("again16", here))
    for scale in (8, 4, 2):
        here = convolve(f"up{scale}", add(skips.pop(), convolve(f"from{2 * scale}", here)))
        here = add(here, convolve(f"again{scale}", here))
    return convolve("answer", here)
