"""Why there is no grasp, or no place: a code for programs, and a sentence with the figure for people."""

from typing import NamedTuple

# The camera or the request.
BLIND = "blind"
UNKNOWN_TRACK = "unknown_track"
MISCALIBRATED = "miscalibrated"
NOTHING_HELD = "nothing_held"
# The object.
UNDECIDED = "undecided"  # later frames will tell
PERSON = "person"
MOVING = "moving"
HELD = "held"
TOO_WIDE = "too_wide"
NO_HOLD = "no_hold"
# Its surroundings.
NEAR_PERSON = "near_person"
UNDER_ANOTHER = "under_another"
NO_ROOM = "no_room"
NOT_SEEN = "not_seen"


class Reason(NamedTuple):
    code: str
    sentence: str


def in_mm(metres: float) -> str:
    return f"{1000 * metres:.0f} mm"
