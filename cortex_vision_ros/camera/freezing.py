"""Whether an image stream is frozen: it repeats itself exactly, and another stream shows that it should not.

Repeating alone proves nothing, since a still simulator and a video codec both do it. The other stream (an eye, the
colour or the depth) must show a change, or be the other eye and have a sensor's noise. A change of exposure, a codec's
noise, an eye's outer edge and under 0.2% of the view do not count as change.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.faults import NO_FAULT, Fault, FaultCode
from cortex_vision_ros.base.images import Array

SAMPLES = 160  # along the longer side, at most
CHANGED_SHARE = 0.002  # of the samples: a 30 mm thing at a metre covers about that
LIGHT_NOISE = 12.0  # grey levels
DEPTH_NOISE = 0.05  # as a share of the depth
# Shares of the width, on an eye's outer side, that the other eye may not see.
OWN_BAND = 1 / 6
ENTERING_BAND = 1 / 3  # for something that reaches in from the edge, and may be near


def sampled(image: Array) -> Array:
    """A small copy of a uint8 image or of float32 metres, in which unknown depth is 0."""
    step = math.ceil(max(image.shape[:2]) / SAMPLES)
    size = (math.ceil(image.shape[1] / step), math.ceil(image.shape[0] / step))
    small = cv2.resize(image, size, interpolation=cv2.INTER_NEAREST)
    return small if small.dtype == np.uint8 else np.nan_to_num(small, posinf=0)


def changed_places(before: Array, after: Array) -> Array:
    """HxW bool, of two samples: where the view has changed by more than noise or a change of exposure explains."""
    if before.dtype != np.uint8:
        is_changed = (np.abs(after - before) > DEPTH_NOISE * before) & (before > 0) & (after > 0)
        return cv2.morphologyEx(is_changed.view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8)) > 0
    misses = np.dstack([_unexplained(*pair) for pair in zip(cv2.split(before), cv2.split(after), strict=True)])
    return np.atleast_3d(cv2.blur(np.abs(misses), (2, 2))).max(axis=2) > LIGHT_NOISE


def _unexplained(before: Array, after: Array) -> Array:
    """One channel's change, less the mean change of the samples that were as bright. That allows any tone curve."""
    levels = before // 8
    change = after.astype(np.float32) - before
    usual = np.bincount(levels.ravel(), change.ravel()) / np.maximum(np.bincount(levels.ravel()), 1)
    return change - usual[levels].astype(np.float32)


def is_only_noise(before: Array, after: Array) -> bool:
    """Whether two samples differ nearly everywhere, at random, and not in what they show."""
    change = after.astype(np.float32) - before
    is_random = np.median(np.abs(cv2.blur(change, (5, 5)))) < np.median(np.abs(change)) / 2
    return bool(is_random and changed_places(before, after).mean() <= CHANGED_SHARE)


@dataclass
class _Stream:
    name: str
    before: Array | None = None  # its sample in the last frame
    now: Array | None = None

    @property
    def repeats(self) -> bool:
        return self.before is not None and np.array_equal(self.before, self.now)  # type: ignore[arg-type]

    def take(self, image: Array) -> None:
        sample = sampled(image)
        is_alike = self.now is not None and self.now.shape == sample.shape
        self.before = self.now if is_alike else None
        self.now = sample

    def has_changed(self, before: Array, after: Array) -> bool:
        """Whether it has, where the other stream looks too."""
        changed = changed_places(before, after)
        if self.name == "right":
            changed = changed[:, ::-1]
        if self.name in ("left", "right"):
            band = ENTERING_BAND if changed[:, 0].any() else OWN_BAND
            changed[:, : round(band * changed.shape[1])] = False
        return bool(changed.mean() > CHANGED_SHARE)


class _Suspect:
    """One stream, held against the other as its witness."""

    def __init__(self, stream: _Stream, witness: _Stream) -> None:
        self._stream = stream
        self._witness = witness
        self._last_change: tuple[Array, Array, Array, Array] | None = None  # the two streams, before and after it
        self._expected: Array | None = None  # what the witness should show while the stream repeats
        self._may_follow = False  # the stream changed alone, so the witness may do so once, late
        self._is_contradicted = False
        self.is_frozen = False

    def update(self) -> None:
        stream = self._stream
        witness = self._witness
        assert stream.now is not None and witness.now is not None
        if not stream.repeats or witness.before is None:
            was_behind = self._is_contradicted
            before = stream.now if stream.before is None or was_behind else stream.before
            witness_before = witness.now if witness.before is None or was_behind else witness.before
            self._last_change = (before, stream.now, witness_before, witness.now)
            self._is_contradicted = self.is_frozen = False
            return
        if self._last_change or not witness.repeats:
            self._is_contradicted = self._witness_has_changed(witness.now)
        self.is_frozen = self._is_contradicted or self._only_witness_is_noisy()

    def _witness_has_changed(self, seen: Array) -> bool:
        if self._last_change:  # weighed only now, so that a live stream costs nothing
            before, after, witness_before, witness_after = self._last_change
            self._last_change = None
            self._expected = witness_before if is_only_noise(before, after) else witness_after
            has_witness_changed = self._witness.has_changed(witness_before, witness_after)
            self._may_follow = self._stream.has_changed(before, after) and not has_witness_changed
        assert self._expected is not None
        if not self._witness.has_changed(self._expected, seen):
            return False
        if not self._may_follow:
            return True
        self._expected = seen
        self._may_follow = False
        return False

    def _only_witness_is_noisy(self) -> bool:
        """Two eyes are like sensors. A simulator may well add noise to its colour and not to its depth."""
        witness = self._witness
        if witness.name not in ("left", "right") or witness.repeats:
            return False
        assert witness.before is not None and witness.now is not None
        return is_only_noise(witness.before, witness.now)


class FreezeWatch:
    """Follows one camera's frames, which must all be of one size."""

    def __init__(self, first: str, second: str) -> None:
        """The streams' names: "left" and "right", or "colour" and "depth"."""
        self._streams = _Stream(first), _Stream(second)
        self._suspects = _Suspect(*self._streams), _Suspect(*self._streams[::-1])

    def fault(self, first: Array, second: Array) -> Fault:
        """Which stream is frozen, or "". The images are uint8, and depth is float32 metres."""
        for stream, image in zip(self._streams, (first, second), strict=True):
            stream.take(image)
        for suspect in self._suspects:
            suspect.update()
        for suspect, stream, witness in zip(self._suspects, self._streams, self._streams[::-1], strict=True):
            if suspect.is_frozen:
                return Fault(
                    FaultCode.FROZEN,
                    f"the {stream.name} image is frozen while the {witness.name} one goes on: "
                    "check the camera's cable and driver",
                )
        return NO_FAULT


class PoseWitness:
    """Holds the image against the robot's pose, which shows when all of a camera's streams have frozen together."""

    NOTICEABLE_PX = 2.0

    def __init__(self) -> None:
        self._image = _Stream("image")
        self._pose: Array | None = None  # since which the image should not have moved
        self._moves = 0  # frames in which the pose has moved and the image has not
        self._last_change: tuple[Array, Array] | None = None

    def fault(self, image: Array, pose: Array | None, focal: float, distance: float) -> Fault:
        """`pose` is 4x4, `focal` pixels, and `distance` the metres to the nearer things in view."""
        stream = self._image
        stream.take(image)
        has_moved = pose is not None and self._pose is not None and self._has_moved(self._pose, pose, focal, distance)
        if not stream.repeats:
            self._last_change = None if stream.before is None or stream.now is None else (stream.before, stream.now)
            self._moves = 0
        elif has_moved:
            self._moves += 1
        if has_moved or self._pose is None or not stream.repeats:
            self._pose = pose
        # One move under a simulator's still picture is the robot's localisation being corrected.
        if self._moves > 1 or (self._moves and self._last_change and is_only_noise(*self._last_change)):
            return Fault(
                FaultCode.FROZEN,
                "the images are frozen while the robot's pose moves: check the camera's cable and driver",
            )
        return NO_FAULT

    def _has_moved(self, before: Array, after: Array, focal: float, distance: float) -> bool:
        radians = np.linalg.norm(after[:3, :3] - before[:3, :3]) / math.sqrt(2)
        metres = np.linalg.norm(after[:3, 3] - before[:3, 3])
        return bool(focal * (radians + metres / distance) > self.NOTICEABLE_PX)
