"""The layers of a small U-Net and how they join, for running it and for fitting it alike."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

Map = TypeVar("Map")
SCALES = (2, 4, 8, 16)


@dataclass(frozen=True)
class Layer:
    """A convolution with one site of zero padding, or none if its side is 1."""

    inputs: int
    outputs: int
    side: int = 3
    stride: int = 1
    rectified: bool = True


def unet_layers(inputs: int, widths: tuple[int, int, int, int], first_side: int = 3) -> dict[str, Layer]:
    """`widths` are the channels at the SCALES."""
    layers = {}
    for scale, (before, width) in zip(SCALES, pairwise((inputs, *widths)), strict=True):
        layers[f"down{scale}"] = Layer(before, width, first_side if scale == 2 else 3, stride=2)
        layers[f"at{scale}"] = Layer(width, width)
    layers["again16"] = Layer(widths[-1], widths[-1])
    for scale, (before, width) in zip((8, 4, 2), pairwise(widths[::-1]), strict=True):
        layers[f"from{2 * scale}"] = Layer(before, width, side=1, rectified=False)
        layers[f"up{scale}"] = Layer(width, width)
        layers[f"again{scale}"] = Layer(width, width)
    return layers


def unet(features: Map, convolve: Callable[[str, Map], Map], add: Callable[[Map, Map], Map]) -> Map:
    """A map of half the size.

    `convolve` applies the named layer. `add` sums two maps, first doubling the second's size if it is smaller.
    """
    skips = []
    here = features
    for scale in SCALES:
        here = convolve(f"down{scale}", here)
        here = add(here, convolve(f"at{scale}", here))
        skips.append(here)
    here = add(skips.pop(), convolve("again16", here))
    for scale in (8, 4, 2):
        here = convolve(f"up{scale}", add(skips.pop(), convolve(f"from{2 * scale}", here)))
        here = add(here, convolve(f"again{scale}", here))
    return here
