"""What the network makes of a frame's features."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.convolution import Convolutions, add_maps
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation import wiring
from cortex_vision_ros.segregation.features import FEATURES, REVERSED_IN_MIRROR

WEIGHTS_FILE = Path(__file__).with_name("network.npz")
WEIGHTS_VERSION = 2  # goes up whenever a feature's or an output's meaning changes

# The channels of the evidence. The first four are probabilities, and the last two are in sites.
FIGURE, BORDER_RIGHT, BORDER_BELOW, PERSON, TO_MIDDLE_X, TO_MIDDLE_Y = range(6)


@dataclass(frozen=True, eq=False)
class Network:
    convolutions: Convolutions

    def evidence(self, features: Array) -> Array:
        """Rows x columns x 6 float32, from rows x columns x FEATURES.

        For each site: whether it is on a loose thing, whether a thing ends between it and the next site to the right
        and below, whether the thing is a person's hand or arm, and how far it is from its thing's middle.
        """
        answer = wiring.forward(features, self.convolutions.convolve, add_maps)
        rows, columns, _ = features.shape
        logits = np.ascontiguousarray(answer[..., : wiring.TO_MIDDLE.start])
        chances = 1 / (1 + cv2.exp(-logits.clip(-20, 20)))
        person = 1 / (1 + cv2.exp(-answer[..., wiring.PERSON].clip(-20, 20)))
        return _by_site(
            chances, person, answer[..., wiring.TO_MIDDLE] * np.float32(wiring.SITES_PER_UNIT), rows, columns
        )

    def evidence_from_mirror(self, features: Array) -> Array:
        """The same, by way of the mirror image, on which the network errs differently."""
        return _turned_back(self.evidence(_mirrored(features)))


def _mirrored(features: Array) -> Array:
    signs = np.ones(len(FEATURES), np.float32)
    signs[REVERSED_IN_MIRROR] = -1
    return features[:, ::-1] * signs


def _turned_back(evidence: Array) -> Array:
    """In the mirror, the border to a site's right is its neighbour's."""
    evidence = cv2.flip(evidence, 1)
    evidence[:, :-1, BORDER_RIGHT] = evidence[:, 1:, BORDER_RIGHT]
    evidence[..., TO_MIDDLE_X] *= -1
    return evidence


@cache
def load_network(path: Path = WEIGHTS_FILE) -> Network:
    return Network(Convolutions.load(path, wiring.LAYERS, WEIGHTS_VERSION, FEATURES))


@kernel
def _by_site(chances: Array, person: Array, to_middle: Array, rows: int, columns: int) -> Array:
    evidence = np.empty((rows, columns, 6), np.float32)
    for row in range(rows):
        for column in range(columns):
            corner = 2 * (row % 2) + column % 2
            for channel in (FIGURE, BORDER_RIGHT, BORDER_BELOW):
                evidence[row, column, channel] = chances[row // 2, column // 2, 4 * channel + corner]
            evidence[row, column, PERSON] = person[row // 2, column // 2]
            evidence[row, column, TO_MIDDLE_X] = to_middle[row // 2, column // 2, 0] + 0.5 - column % 2
            evidence[row, column, TO_MIDDLE_Y] = to_middle[row // 2, column // 2, 1] + 0.5 - row % 2
    return evidence
