"""What can be amiss with a frame: a sentence for people, and a code for programs."""

from enum import Enum


class FaultCode(str, Enum):
    NONE = ""
    # The camera.
    UNREADABLE = "unreadable"
    NO_CALIBRATION = "no_calibration"
    BAD_CALIBRATION = "bad_calibration"
    BAD_DEPTH = "bad_depth"
    DEPTH_UNIT = "depth_unit"
    FRAME_ID = "frame_id"
    FROZEN = "frozen"
    ONE_VIEW = "one_view"
    COVERED = "covered"
    SWAPPED = "swapped"
    RECTIFIED_TWICE = "rectified_twice"
    ROWS_APART = "rows_apart"
    ROWS_DRIFTED = "rows_drifted"
    UNSYNCHRONISED = "unsynchronised"
    # The robot.
    NO_POSE = "no_pose"
    NO_BODY = "no_body"
    HAND_EYE = "hand_eye"
    SUPPORT_LEANS = "support_leans"
    # The scene.
    TOO_NEAR = "too_near"
    HIDDEN_BY_ROBOT = "hidden_by_robot"
    LITTLE_DEPTH = "little_depth"
    UNPLACED_OBJECT = "unplaced_object"
    UNCONFIRMED_OBJECT = "unconfirmed_object"
    TOO_MANY_OBJECTS = "too_many_objects"
    # The world.
    NO_WORLD = "no_world"
    NOT_SAVED = "not_saved"


class Fault(str):
    """The sentence, which names the value and the cure. It is empty, and so false, where nothing is amiss."""

    code: FaultCode

    def __new__(cls, code: FaultCode, sentence: object) -> "Fault":
        fault = super().__new__(cls, sentence)
        fault.code = code
        return fault

    def __getnewargs__(self) -> tuple[FaultCode, str]:  # type: ignore[override]
        return self.code, str(self)


NO_FAULT = Fault(FaultCode.NONE, "")


def joined(*faults: Fault) -> Fault:
    """All of them in one, under the first one's code."""
    present = [fault for fault in faults if fault]
    return Fault(present[0].code, "; ".join(present)) if present else NO_FAULT
