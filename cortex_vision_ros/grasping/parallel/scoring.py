"""How well two fingers would hold a shape."""

from dataclasses import dataclass

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.grasping.parallel.candidates import FULL_PLAY
from cortex_vision_ros.grasping.shape import Shape

HEAVY = 0.002  # cubic metres of a thing that must be held near its middle
WALL = 0.025  # metres between the fingers, under which they hold a hollow thing by its rim
RIM_TIPPING = 0.3  # what a lever or a slant then counts for: a wall cannot turn between two flat pads
FIRM_DEPTH = 0.04  # metres by which the fingertips pass its front, from which it is held no better


@dataclass(frozen=True)
class Scorer:
    """Of candidates on one object. All is in its box's frame."""

    middle: Array  # its centre of mass
    volume: float
    is_hollow: bool
    sight: Array  # the unit line of sight

    @classmethod
    def of(cls, shape: Shape) -> "Scorer":
        return cls(*shape.mass(), shape.sight)

    def scores(self, candidates: Array) -> Array:
        """0 to 1, falling with each fault that may lose the object."""
        turns = candidates["turn"]
        closing = turns[:, :, 0]
        approach = turns[:, :, 2]
        held = np.column_stack([candidates["x"], candidates["y"], candidates["z"] - candidates["depth"] / 2])
        lever = np.linalg.norm((np.einsum("nij,nj->ni", turns, held) - self.middle)[:, :2], axis=1)
        play = (candidates["opening"] - candidates["width"]) / 2
        tightness = np.maximum(1 - play / FULL_PLAY, 0)
        blindness = np.abs(closing @ self.sight)  # a finger behind the object meets a face that was not seen
        tipping = np.where(self.is_hollow & (candidates["width"] < WALL), RIM_TIPPING, 1)
        faults = (
            tipping * lever / 0.12
            + (lever / 0.05) ** 2 * min(self.volume / HEAVY, 1)
            + (candidates["skew"] / 0.6) ** 2
            + (candidates["taper"] / 0.6) ** 2
            + 0.6 * np.maximum(1 - candidates["depth"] / FIRM_DEPTH, 0)
            + 0.5 * tightness**2
            + blindness**2 * (0.3 + 1.5 * tightness)
            + 0.4 * (1 + approach[:, 2])
            + tipping * 0.8 * np.abs(closing[:, 2])
            + 0.3 * candidates["is_in_a_gap"].any(axis=1)
        )
        return np.exp(-faults)
