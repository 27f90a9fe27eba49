"""Colour conspicuity and texture boundaries, each through grouping cells, summed (Martins 2013, 3.2 to 3.4).

Colour conspicuity passes a gradient gate, and texture boundaries come from 8x8 Gabor channels. Both use the adaptive
filter. Our choices, where the text is open:

- The 22 configurations of grouping cells follow the text's description. The bar and one of the two blobs have no silent
  cell, which is what fills regions. The cells see the map mirrored at its rim.
- Eq. 3.7's two differences are unsigned. A border in any of L, a and b opens the gate.
- The wavelengths are 2.4 to 5 px, and texture under a fixed floor is taken for noise.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, shrunk
from cortex_vision_ros.v1.grouping_cells import GRID, configurations_of, respond
from cortex_vision_ros.v1.simple_cells import bank_responses, energies
from cortex_vision_ros.v1.thesis.colour import adaptive_filter, normalised_lab, opposed_cells

LONGEST_SIDE = 256  # pixels, of the thesis's pictures
GATING_DISTANCE = 4  # l of eq. 3.9
WAVELENGTHS = tuple(np.geomspace(2.4, 5, 8).tolist())  # pixels
SIGMA = 0.56  # of a simple cell's envelope, in wavelengths: a bandwidth of one octave
TEXTURE_NOISE_SHARE = 0.1  # of the greatest texture response, below which it is set to 0
MIN_TEXTURE = 100.0  # of eq. 3.10's sum, which the noise of a blank picture stays under
FIELD = 5  # pixels a side of a summation cell, and between two

# Figure 3.5 is lost, so these follow its description. x must be excited and o silent; the turns are in eighths.
CONFIGURATIONS = configurations_of(
    [
        ("..o.. ..... .xxx. ..... ..o..", (0, 1, 2, 3)),  # a line
        ("..... .xxx. ..... .xxx. .....", (0, 1, 2, 3)),  # a bar's two contours
        ("o.o.o ..... o.x.o ..... o.o.o", (0,)),  # a blob that stands alone
        ("..x.. ..... x...x ..... ..x..", (0,)),  # a blob's contour all around
        ("o.... ..... ..xxx ..x.. ..x..", (0, 2, 4, 6)),  # a right angle
        ("..o.. ..... ..x.. .x.x. x...x", (0, 2, 4, 6)),  # the same, standing on its arms
        ("o.o.. ..... o.xxx ...x. ....x", (0, 2, 4, 6)),  # an acute angle
    ]
)


@dataclass(frozen=True, eq=False)
class Maps:
    """HxW float32, at most LONGEST_SIDE long."""

    colour: Array  # eq. 3.9
    texture: Array  # eq. 3.10
    saliency: Array  # 0 to 1; all 0 if nothing stands out


def saliency_maps(image: Array) -> Maps:
    """Of a uint8 grey or BGR image."""
    lab = normalised_lab(shrunk(image, LONGEST_SIDE))
    colour = colour_conspicuity(lab)
    texture = texture_boundaries(lab[0])
    return Maps(colour, texture, _to_one(grouped(colour) + grouped(texture)))


def _to_one(cells: Array) -> Array:
    return cells / max(float(cells.max()), 1e-9)


def gradient(plane: Array) -> Array:
    """Eq. 3.7, with each difference unsigned, so that it responds to borders of either polarity."""
    sides = np.array([1, 1, 0, -1, -1], np.float32)
    along = np.ones(5, np.float32)
    across_x = cv2.sepFilter2D(plane, -1, sides, along, borderType=cv2.BORDER_REPLICATE)
    across_y = cv2.sepFilter2D(plane, -1, along, sides, borderType=cv2.BORDER_REPLICATE)
    return np.asarray(np.abs(across_x) + np.abs(across_y))


def colour_conspicuity(lab: Array) -> Array:
    """Eq. 3.6 to 3.9, of `normalised_lab`'s planes."""
    planes = [adaptive_filter(plane) for plane in lab]
    threshold = max(float(np.max(planes)), 1)
    total = np.zeros(lab.shape[1:], np.float32)
    is_edge = np.any([gradient(plane) > threshold for plane in planes], axis=0)
    for plane in planes:
        total += np.abs(opposed_cells(plane, GATING_DISTANCE)).max(axis=0)
    return total * is_edge


def texture_boundaries(lightness: Array) -> Array:
    """Eq. 3.10, over complex cells of 8 scales and 8 orientations."""
    total = np.zeros(lightness.shape, np.float32)
    for wavelength in WAVELENGTHS:
        for energy in energies(bank_responses(lightness, SIGMA * wavelength, wavelength)):
            total += gradient(adaptive_filter(np.sqrt(energy)))
    total[total < max(TEXTURE_NOISE_SHARE * total.max(), MIN_TEXTURE)] = 0
    return total


def grouped(boundaries: Array) -> Array:
    """Eq. 3.11 and 3.12. The image's rim is no border, so the cells see the map mirrored beyond it."""
    field = np.ones(FIELD, np.float32)
    sums = cv2.sepFilter2D(boundaries, -1, field, field)  # a running sum would leave crumbs where 0 is meant
    return respond(np.pad(sums, GRID // 2 * FIELD, "reflect"), FIELD, CONFIGURATIONS)
