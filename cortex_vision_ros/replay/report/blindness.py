"""Whether a cause of blindness calls for action. The fault's own sentence says what is wrong."""

from cortex_vision_ros.base.faults import FaultCode

_AWAITS_TF = "Normal while TF starts. If it lasts or comes back, check the robot's TF."
_OF_THE_CAMERA = "This needs mending: the camera or its set-up is at fault. See Faults in docs/cameras.md."
_ADVICE = {
    FaultCode.UNCONFIRMED_OBJECT: "No need to act: this is normal for a few frames as a thing comes into view.",
    FaultCode.TOO_NEAR: (
        "No need to act if something passed the lens. If it stays, move the camera back; or if it is part of the "
        "robot, add it to `exclude`."
    ),
    FaultCode.HIDDEN_BY_ROBOT: "No need to act while the arm passes. Move it aside before asking what is there.",
    FaultCode.LITTLE_DEPTH: "No need to act if it is brief. If it lasts, clear the lens, add light or aim elsewhere.",
    FaultCode.UNSYNCHRONISED: "No need to act if it is brief. To see while moving, synchronise the cameras.",
    FaultCode.TOO_MANY_OBJECTS: "Act if it lasts: raise `smallest`, or narrow the view.",
    FaultCode.NO_POSE: _AWAITS_TF,
    FaultCode.NO_BODY: _AWAITS_TF,
}


def whether_to_act(code: FaultCode) -> str:
    return _ADVICE.get(code, _OF_THE_CAMERA)
