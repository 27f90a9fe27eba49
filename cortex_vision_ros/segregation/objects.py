"""What segregation gives: proto-objects, and the boxes that stand for them."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from cortex_vision_ros.base.faults import NO_FAULT, Fault
from cortex_vision_ros.base.geometry import Box, moved
from cortex_vision_ros.base.images import Array

UNKNOWN = "unknown"
PEOPLE = ("person", "hand")  # known whatever other words are chosen, since a gripper must keep off them
LIKELY = 0.35  # the confidence from which a single picture's candidate is an object
LIKE_A_HAND = 0.5  # from which an object is taken for one, and may be longer than `largest`
Ranking = tuple[tuple[str, float], ...]
NOT_LOOKED_AT: Ranking = ((UNKNOWN, 0.0),)


@dataclass(frozen=True, eq=False)
class ProtoObject:
    """Lengths are metres in the left optical frame."""

    label: int  # its value in the label image
    center: Array
    size: Array  # along the box's own x, y and z
    axes: Array  # the box's x, y and z as columns; z is up from its support
    confidence: float  # that this is an object at all
    window: tuple[int, int, int, int]  # x, y, width and height of its mask, in pixels
    uncertainty: float = 0.0  # of the centre along the line of sight, one standard deviation
    points: Array = field(default_factory=lambda: np.empty((0, 3), np.float32))  # a sample of its seen surface
    colour: Array = field(default_factory=lambda: np.zeros(3))  # mean log luma and two chromaticities
    like_a_hand: float = 0.0  # the probability, by its shape, that it is a hand or an arm
    sought_at: int | None = None  # nanoseconds, of the frame that it was found in and may have been carried on from
    track_id: int = 0
    ranking: Ranking = NOT_LOOKED_AT
    awaits_name: bool = False  # it is still to be looked at, and may prove to be a hand
    answer: tuple[str, float] = ("", 0.0)  # the `look_for` that it was judged by, and its probability if it is that
    # All that is needed to judge any phrase later; see recognition/appearance.py. Empty until it has been named.
    appearance: Array = field(default_factory=lambda: np.empty(0, np.float16))

    @property
    def box(self) -> Box:
        return Box(self.center, self.size, self.axes)

    @property
    def is_in_view(self) -> bool:
        _, _, width, _ = self.window
        return width > 0

    @property
    def category(self) -> str:
        return self.ranking[0][0]

    @property
    def region(self) -> tuple[slice, slice]:
        x, y, width, height = self.window
        return slice(y, y + height), slice(x, x + width)


@dataclass(frozen=True, eq=False)
class Support:
    """A surface that things stand on, as the rectangle round what was seen of it. Lengths are metres."""

    center: Array
    axes: Array  # columns; z is the normal
    size: Array = field(default_factory=lambda: np.zeros(2))  # along x and y
    support_id: int = 0  # in the world
    track_id: int = 0  # of the object whose top it is, or 0
    is_in_view: bool = True

    def moved(self, pose: Array) -> "Support":
        return replace(self, center=moved(pose, self.center), axes=pose[:3, :3] @ self.axes)


@dataclass(frozen=True, eq=False)
class Segregation:
    labels: Array  # uint16; object k of the list has label k + 1
    objects: list[ProtoObject]
    supports: list[Support] = field(default_factory=list)  # the one that bears most objects first
    blind: Fault = NO_FAULT  # why an empty list does not mean an empty table
    excluded: Array | None = None  # the robot's own pixels
    sought_at: int | None = None  # nanoseconds, of the last frame that was segmented whole
    warning: Fault = NO_FAULT  # what is amiss, though the objects stand
    unplaced: int = 0  # things that the image shows on a support, but that have no depth and so no box

    @property
    def support(self) -> Support | None:
        return self.supports[0] if self.supports else None

    @classmethod
    def withheld(cls, shape: tuple[int, ...], cause: Fault) -> "Segregation":
        """No objects, for a cause other than that there are none. `shape` is the image's height and width."""
        return cls(np.zeros(shape, np.uint16), [], blind=cause)

    def mask(self, proto_object: ProtoObject) -> Array:
        return self.labels == proto_object.label

    def with_only(self, objects: list[ProtoObject]) -> "Segregation":
        """With these of its objects, in their order, and the others' pixels cleared."""
        if len(objects) == len(self.objects):
            return replace(self, objects=objects)
        labels = renumbered(self.labels.astype(np.uint8), objects).astype(np.uint16)
        return replace(self, labels=labels, objects=[replace(kept, label=k + 1) for k, kept in enumerate(objects)])


def renumbered(labels: Array, objects: list[ProtoObject]) -> Array:
    """Uint8 labels in which object k of the list has k + 1, and any other has 0."""
    table = np.zeros(256, np.uint8)
    table[[kept.label for kept in objects]] = np.arange(1, len(objects) + 1)
    return cv2.LUT(labels, table)
