"""What the world says of one object."""

from dataclasses import dataclass, field

import numpy as np

from cortex_vision_ros.base.geometry import Box
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation.objects import LIKE_A_HAND, PEOPLE, Ranking, Support

MAYBE_A_PERSON = 0.2  # the probability from which it is kept away from


@dataclass(frozen=True, eq=False)
class WorldObject:
    """Lengths are metres, in the world's frame."""

    track_id: int  # that it first had
    current_track_id: int  # which differs if it was out of view for longer than tracks are kept
    center: Array
    size: Array
    axes: Array  # columns; z is up
    velocity: Array  # metres a second; exactly 0 unless it is plainly not
    velocity_deviation: float  # metres a second; infinite until it is known, and once it is out of sight
    last_seen: float  # seconds, by the frames' stamps
    last_seen_stamp: int  # the same in nanoseconds
    ranking: Ranking
    uncertainty: float
    curiosity: float  # 0 to 1: how much another look would add
    is_a_face: bool  # seen apart from any object
    awaits_name: bool  # its present track is still to be looked at
    rests_on: Support | None = None
    colour: Array = field(default_factory=lambda: np.zeros(3))  # as a proto-object's
    part_track_ids: tuple[int, ...] = ()  # of further proto-objects that are parts of it, such as its lid
    last_speed: float = 0.0  # metres a second, when it was last seen
    last_speed_deviation: float = np.inf
    is_held: bool = False  # it is attached to the robot's hand
    like_a_hand: float = 0.0  # as a proto-object's
    appearance: Array = field(default_factory=lambda: np.empty(0, np.float16))  # as a proto-object's

    @property
    def box(self) -> Box:
        return Box(self.center, self.size, self.axes)

    @property
    def category(self) -> str:
        return self.ranking[0][0]

    @property
    def speed(self) -> float:
        return float(np.linalg.norm(self.velocity))

    @property
    def is_a_person(self) -> bool:
        """Or may well be."""
        return (
            self.is_a_face
            or self.like_a_hand >= LIKE_A_HAND
            or any(name.casefold() in PEOPLE and score > MAYBE_A_PERSON for name, score in self.ranking)
        )
