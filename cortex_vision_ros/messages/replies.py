"""What a service call is answered with."""

from dataclasses import dataclass, field
from enum import IntEnum

from cortex_vision_ros.messages.interfaces import PACKAGE
from cortex_vision_ros.messages.types import Fields, serialise


class Outcome(IntEnum):
    """As in Outcome.msg."""

    OK = 0
    NONE = 1
    CANNOT_SEE = 2
    UNDECIDED = 3
    BAD_REQUEST = 4
    FAILED = 5


@dataclass(frozen=True)
class Reply:
    outcome: Outcome
    code: str = ""
    sentence: str = ""
    fields: Fields = field(default_factory=dict)  # the rest of the response
    may_improve: bool = False  # though it is OK

    @property
    def is_final(self) -> bool:
        """Otherwise a later frame may do better, and this is sent only if the time runs out."""
        return not self.may_improve and self.outcome not in (Outcome.CANNOT_SEE, Outcome.UNDECIDED)

    def serialised(self, service_type: str) -> bytes:
        """As the response of a service type such as GetGrasps."""
        outcome = {"status": self.outcome.value, "code": self.code, "sentence": self.sentence}
        return serialise(f"{PACKAGE}/msg/{service_type}_Response", self.fields | {"outcome": outcome})
