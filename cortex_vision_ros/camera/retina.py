"""The retina stage: raw images and a calibration in, a frame whose depth can be trusted out."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.faults import NO_FAULT, Fault, FaultCode, joined
from cortex_vision_ros.base.images import Array, check_same_size, owned, size_of
from cortex_vision_ros.camera.correspondence import QUICK, find_matches
from cortex_vision_ros.camera.eyes import Thumbnails, why_not_two_views
from cortex_vision_ros.camera.freezing import FreezeWatch
from cortex_vision_ros.camera.model import Size
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.camera.row_check import MIN_MATCHES, ImagePair, PairStatus, check_rows
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.camera.skew import SkewCheck

CHECK_PERIOD_NS = 10**9  # between two checks of the rows, while nothing suggests a change
NEW_VIEW_GREY_LEVELS = 5.0  # a mean change that is more than noise


@dataclass(frozen=True, eq=False)
class Frame:
    """One exposure. Images are uint8, HxWx3 BGR or HxW grey, and all of one size."""

    stamp: int  # nanoseconds
    left: Array
    right: Array | None = None
    depth: Array | None = None  # the camera's own: HxW float32 metres, NaN where unknown and +inf where too far
    rig: StereoRig | None = None
    frame_id: str = ""
    skew: int = 0  # nanoseconds from `stamp` to the second image's
    fault: Fault = NO_FAULT  # why there can be no depth
    warning: Fault = NO_FAULT

    @property
    def seconds(self) -> float:
        return self.stamp / 1e9


class Retina:
    """Rectifies one camera's frames, in order, and withholds those whose depth would be wrong."""

    def __init__(self, settings: RetinaSettings) -> None:
        self.settings = settings
        self._given: tuple[StereoRig, Size] | None = None

    def update(self, raw: Frame) -> Frame:
        """The rectified frame. Where there can be no depth, the left image goes on alone, with the fault."""
        for other, name in ((raw.right, "the right image"), (raw.depth, "the depth image")):
            if other is not None:
                check_same_size(raw.left, other, name)
        raw = replace(raw, left=owned(raw.left), right=None if raw.right is None else owned(raw.right))
        frame = self._rectified(raw)
        if frame.fault or frame.rig is None:
            frame = replace(frame, right=None, depth=None)
        return self._scaled(frame)

    def _rectified(self, raw: Frame) -> Frame:
        if raw.rig is None:
            return raw
        try:
            self._fit_rig(raw.rig, size_of(raw.left))
        except InputError as error:
            return replace(raw, rig=None, fault=Fault(FaultCode.BAD_CALIBRATION, error))
        rig = self._rig
        frame = replace(raw, left=rig.left.rectify(raw.left), rig=rig.rectified)
        if raw.depth is not None:
            fault = raw.fault or self._own_depth.fault(raw.left, raw.depth)
            return replace(frame, depth=rig.left.rectify(raw.depth, cv2.INTER_NEAREST, np.nan), fault=fault)
        if raw.right is None or raw.fault:
            return frame
        right = rig.right.rectify(raw.right)
        status = self._pairs.status((raw.left, raw.right), (frame.left, right), raw.stamp, raw.skew)
        if status.warp is not None and not status.fault:
            right = status.warp.corrected(right)
        warning = joined(raw.warning, status.warning)
        return replace(frame, right=right, fault=status.fault, warning=warning)

    def _fit_rig(self, given: StereoRig, size: Size) -> None:
        """Another rig, or another size of image, starts every check afresh."""
        if self._given == (given, size):
            return
        rig = given.at_size(size, self.settings.resized)
        self._rig = rig.rectified if self.settings.takes_rectified else rig
        self._scaled_rig = self._rig.rectified.at_size(self._scaled_size(size), "scaled")
        self._pairs = _PairChecks(self._rig)
        self._own_depth = FreezeWatch("colour", "depth")
        self._given = (given, size)

    def _scaled_size(self, size: Size) -> Size:
        width, height = size
        return max(round(width * self.settings.scale), 1), max(round(height * self.settings.scale), 1)

    def _scaled(self, frame: Frame) -> Frame:
        if self.settings.scale == 1:
            return frame
        size = self._scaled_size(size_of(frame.left))
        frame = replace(frame, left=cv2.resize(frame.left, size, interpolation=cv2.INTER_AREA))
        if frame.right is not None:
            frame = replace(frame, right=cv2.resize(frame.right, size, interpolation=cv2.INTER_AREA))
        if frame.depth is not None:
            frame = replace(frame, depth=cv2.resize(frame.depth, size, interpolation=cv2.INTER_NEAREST_EXACT))
        if frame.rig is not None:
            frame = replace(frame, rig=self._scaled_rig)
        return frame


class _PairChecks:
    """Every check of one rig's pairs, and when the costly ones are due."""

    def __init__(self, rig: StereoRig) -> None:
        self._rig = rig
        self._freeze = FreezeWatch("left", "right")
        self._view_fault = NO_FAULT  # why the last pair was not two views
        self._skew = SkewCheck()
        self._rows: PairStatus | None = None
        self._last: Thumbnails | None = None
        self._checked: Thumbnails | None = None
        self._checked_ns = 0

    def status(self, raw: ImagePair, rectified: ImagePair, stamp_ns: int, skew_ns: int) -> PairStatus:
        thumbnails = Thumbnails.of(*raw)
        frozen = self._freeze.fault(*raw)
        skew_fault = self._skew.fault(rectified[0], stamp_ns, skew_ns)
        due = self._are_due(thumbnails, stamp_ns)
        self._last = thumbnails
        if due or frozen or self._view_fault:
            self._view_fault = why_not_two_views(*raw)
        if self._view_fault or frozen:
            self._checked = None
            return PairStatus(self._view_fault or frozen)
        if due:
            self._rows = check_rows(raw, rectified, self._rig, self._rows)
            self._checked = thumbnails
            self._checked_ns = stamp_ns
        rows = self._rows or PairStatus()
        return replace(rows, fault=rows.fault or skew_fault)

    def _are_due(self, thumbnails: Thumbnails, stamp_ns: int) -> bool:
        if self._last is None or self._checked is None:
            return True
        if stamp_ns - self._checked_ns >= CHECK_PERIOD_NS:
            return True
        is_good = self._rows is not None and not self._rows.fault
        if not is_good and max(thumbnails.changes_since(self._checked)) > NEW_VIEW_GREY_LEVELS:
            return True
        return thumbnails.rig_may_have_changed(self._last)


@dataclass(frozen=True)
class RowError:
    median_px: float
    matches: int


def row_error(frame: Frame) -> RowError | None:
    """How well a rectified frame's rows line up. None unless enough patches match to be sure."""
    if frame.right is None:
        return None
    matches = find_matches(frame.left, frame.right, QUICK)
    if len(matches) < MIN_MATCHES:
        return None
    return RowError(matches.median_row_error, len(matches))
