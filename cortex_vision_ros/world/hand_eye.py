"""Whether the calibration holds: still things must not move as the view changes.

Pairs of key frames are matched surface to surface. What is left between them under the robot's own poses is then
explained, if it can be, by one error of the hand-eye transform and one offset of the disparity, as a turned eye gives.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from cortex_vision_ros.base.faults import Fault, FaultCode
from cortex_vision_ros.base.geometry import inverse, moved
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.motion import icp
from cortex_vision_ros.stereo.depth import Depth
from cortex_vision_ros.world.occupancy import SAME_VIEWPOINT, KeyFrame

MAX_VIEWS = 12  # that are kept to compare a new one with
MAX_PAIRS = 16  # that the estimate rests on, so that it follows a new calibration
PAIRS_A_VIEW = 2  # earlier views that each new one is compared with
LONGEST_APART = 60.0  # seconds; odometry drifts, and scenes change
FASTEST = 0.25  # radians a second of change in the view; faster, a pose that is 20 ms late would look like an error
POSE_DEVIATION = 0.05  # metres and radians, for the matching
# A camera's errors are smooth, so thousands of matches are worth only a few independent ones.
INDEPENDENT_MATCHES = 12
INDEPENDENT_PAIRS = 3  # and it has the same ones in every view
WARP = 0.003  # of the depth: the standard deviation of such an error
# What is likely before any evidence, as standard deviations.
CAMERA_PRIOR = (0.05, 0.05, 0.05, 0.015, 0.015, 0.015)  # a turn in radians, and a shift in metres
EYE_PRIOR = 0.006  # radians; over the baseline, it is an offset in inverse depth
SIGNIFICANT = 16.0  # the chi-square that the error must explain
EXPLAINED = 0.6  # and the share of all that lies between the views
DEVIATIONS = 1.5  # of the estimate, which are taken off it before it is held against the next two
NOTABLE = 0.007  # metres
NOTABLE_TURN = np.radians(1)  # of the camera


@dataclass(frozen=True)
class CalibrationError:
    metres: float  # by which it misplaces the things in view
    degrees: float
    is_an_eye: bool  # one of the two eyes has turned, rather than the whole camera

    @property
    def fault(self) -> Fault:
        cause = f"the hand-eye transform is about {self.degrees:.1f} degrees out, or the robot's poses are wrong"
        if self.is_an_eye:
            cause = f"one eye has turned by about {self.degrees:.2f} degrees"
        return Fault(
            FaultCode.HAND_EYE,
            f"still things move with the view, and are misplaced by about {1000 * self.metres:.0f} mm: "
            f"{cause}. Calibrate again",
        )


@dataclass(frozen=True, eq=False)
class _Pair:
    """The normal equations of two views, in the seven errors."""

    information: Array  # 7x7
    pull: Array  # 7
    mismatch: float  # the chi-square that any rigid step between the two would explain


class CalibrationCheck:
    """Give it frames with the robot's own poses. `error` is None until views from different places show one."""

    def __init__(self) -> None:
        self._views: deque[tuple[KeyFrame, icp.Surfels]] = deque(maxlen=MAX_VIEWS)
        self._pairs: deque[_Pair] = deque(maxlen=MAX_PAIRS)
        self._last: KeyFrame | None = None
        self.error: CalibrationError | None = None

    @property
    def pairs(self) -> int:
        """Of views that have been compared."""
        return len(self._pairs)

    def add(self, frame: KeyFrame, depth_map: Depth, rig: StereoRig) -> None:
        last, self._last = self._last, frame
        if last is None or frame.apart_from(last) > FASTEST * (frame.seconds - last.seconds):
            return
        if self._views and frame.apart_from(self._views[-1][0]) < SAME_VIEWPOINT:
            return
        surfels = icp.Surfels.of(depth_map, rig)
        recent = [view for view in self._views if frame.seconds - view[0].seconds < LONGEST_APART]
        # The farther apart two views are, the more they show, as long as they show the same things.
        recent.sort(key=lambda view: -frame.apart_from(view[0]) * (_overlap(frame, surfels, view[0]) > 0.3))
        for other, theirs in recent[:PAIRS_A_VIEW]:
            if pair := _compared(surfels, theirs, inverse(other.pose) @ frame.pose):
                self._pairs.append(pair)
        self._views.append((frame, surfels))
        if self._pairs and surfels.is_known.any():
            self.error = self._solved(surfels.points[surfels.is_known], rig)

    def _solved(self, points: Array, rig: StereoRig) -> CalibrationError | None:
        prior = np.array([*CAMERA_PRIOR, EYE_PRIOR / rig.baseline])
        share = min(INDEPENDENT_PAIRS / len(self._pairs), 1)
        information = share * np.sum([pair.information for pair in self._pairs], axis=0) + np.diag(prior**-2)
        pull = share * np.sum([pair.pull for pair in self._pairs], axis=0)
        errors = -np.linalg.solve(information, pull)
        if -errors @ pull < max(SIGNIFICANT, EXPLAINED * share * sum(pair.mismatch for pair in self._pairs)):
            return None
        near = points[points[:, 2] <= np.median(points[:, 2])]
        by_camera = np.cross(errors[:3], near) + errors[3:6]
        by_eye = -errors[6] * near[:, 2:] * near
        misplacements = by_camera + by_eye
        metres = _mean_length(misplacements)
        # Some errors look alike from the views so far, so only what is sure counts.
        covariance = np.linalg.inv(information)
        directions = misplacements / np.linalg.norm(misplacements, axis=1, keepdims=True)
        sure_metres = _at_least(_error_slopes(near, directions).mean(axis=0), errors, covariance)
        sure_radians = _at_least(np.r_[errors[:3] / np.linalg.norm(errors[:3]), np.zeros(4)], errors, covariance)
        if sure_metres < NOTABLE and sure_radians < NOTABLE_TURN:
            return None
        is_an_eye = _mean_length(by_eye) > _mean_length(by_camera)
        radians = abs(errors[6]) * rig.baseline if is_an_eye else np.linalg.norm(errors[:3])
        return CalibrationError(metres, float(np.degrees(radians)), is_an_eye)


def _at_least(slopes: Array, errors: Array, covariance: Array) -> float:
    """A weighted sum of the errors, less some of its standard deviations."""
    return float(slopes @ errors - DEVIATIONS * np.sqrt(slopes @ covariance @ slopes))


def _mean_length(vectors: Array) -> float:
    return float(np.linalg.norm(vectors, axis=1).mean())


def _overlap(frame: KeyFrame, surfels: icp.Surfels, other: KeyFrame) -> float:
    verdicts, _ = other.view.look(surfels.points[::4, ::4].reshape(-1, 3), other.to_camera @ frame.pose)
    return float(np.mean(verdicts > 0))


def _compared(ours: icp.Surfels, theirs: icp.Surfels, step: Array) -> _Pair | None:
    """`step` is the 4x4 from our frame to theirs, by the robot's poses."""
    aligned = icp.align(ours, theirs, step, POSE_DEVIATION)
    if aligned is None:
        return None
    best_step, matches = aligned
    trust = matches.weights(best_step)
    weights = INDEPENDENT_MATCHES * trust / trust.sum() / (WARP * matches.target[:, 2]) ** 2
    slopes = _error_slopes(matches.source, matches.normals @ step[:3, :3]) - _error_slopes(
        matches.target, matches.normals
    )
    misses = matches.misses(step)
    mismatch = (
        weights @ ((moved(step, matches.source) - moved(best_step, matches.source)) * matches.normals).sum(1) ** 2
    )
    return _Pair(slopes.T * weights @ slopes, slopes.T * weights @ misses, float(mismatch))


def _error_slopes(points: Array, normals: Array) -> Array:
    """Nx7: how far each point of a camera's frame goes along its normal, as each error is put right."""
    by_offset = -points[:, 2] * (points * normals).sum(axis=1)
    return np.column_stack([icp.slopes_of(points, normals), by_offset])
