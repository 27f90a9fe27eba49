"""The retina stage: raw images and a calibration in, a frame whose depth can be trusted out."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array, check_same_size, grey, owned, shrunk, size_of
from cortex_vision_ros.camera.alignment import RowOffset, measure_row_offset
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.camera.settings import RetinaSettings

CHECK_PERIOD = 10**9  # nanoseconds between checks of the rows
ROW_REACH = 12
NOTABLE_DRIFT, OWN_CORRECTION, WORST_DRIFT, WORST_SCATTER = 0.75, 1.5, 5.0, 1.0  # rows
SURE_MATCHES = 10
HARMLESS_SKEW = 0.5e-3  # seconds
WORST_SLIP = 0.3  # pixels that the image may move between the two exposures


@dataclass(frozen=True, eq=False)
class Frame:
    stamp: int  # nanoseconds
    left: Array
    right: Array | None = None
    depth: Array | None = None  # the camera's own
    rig: StereoRig | None = None
    frame_id: str = ""
    skew: int = 0  # of the second image's stamp
    fault: str = ""  # why there can be no depth
    warning: str = ""

    @property
    def seconds(self) -> float:
        return self.stamp / 1e9


class Retina:
    def __init__(self, settings: RetinaSettings) -> None:
        self.settings = settings
        self._given: tuple[StereoRig, tuple[int, int]] | None = None
        self._checked: int | None = None
        self._drift: RowOffset | None = None
        self._fault = self._warning = ""
        self._last: tuple[int, Array] | None = None

    def update(self, raw: Frame) -> Frame:
        """Without a usable rig, the left image goes on alone, with the fault."""
        for other, name in ((raw.right, "the right image"), (raw.depth, "the depth image")):
            if other is not None:
                check_same_size(raw.left, other, name)
        raw = replace(raw, left=owned(raw.left), right=None if raw.right is None else owned(raw.right))
        if raw.rig is None:
            return self._scaled(replace(raw, right=None, depth=None))
        try:
            rig = self._fitted(raw.rig, size_of(raw.left))
        except InputError as error:
            return self._scaled(replace(raw, right=None, depth=None, rig=None, fault=str(error)))
        frame = replace(raw, left=rig.left.rectify(raw.left), rig=rig.rectified)
        if raw.depth is not None:
            frame = replace(frame, depth=rig.left.rectify(raw.depth, cv2.INTER_NEAREST, np.nan))
        elif raw.right is not None:
            frame = self._checked_pair(raw, replace(frame, right=rig.right.rectify(raw.right)), rig)
        return self._scaled(replace(frame, right=None, depth=None) if frame.fault else frame)

    def _fitted(self, given: StereoRig, size: tuple[int, int]) -> StereoRig:
        if self._given != (given, size):
            rig = given.at_size(size, self.settings.resized)
            self._rig = rig.rectified if self.settings.takes_rectified else rig
            small = round(size[0] * self.settings.scale) or 1, round(size[1] * self.settings.scale) or 1
            self._small_rig = self._rig.rectified.at_size(small, "scaled")
            self._given, self._checked, self._drift, self._fault, self._warning = (given, size), None, None, "", ""
        return self._rig

    def _checked_pair(self, raw: Frame, frame: Frame, rig: StereoRig) -> Frame:
        if self._checked is None or not 0 <= raw.stamp - self._checked < CHECK_PERIOD:
            self._check_rows(raw, frame, rig)
        if self._drift and frame.right is not None:
            frame = replace(frame, right=self._drift.corrected(frame.right))
        return replace(frame, fault=self._fault or self._slip(frame), warning=self._warning)

    def _check_rows(self, raw: Frame, frame: Frame, rig: StereoRig) -> None:
        rows = row_offset(frame, rig)
        before = row_offset(raw, rig) if rig.left.needs_remapping or rig.right.needs_remapping else None
        if before and before.typical < 0.25 and (not rows or rows.typical > max(3 * before.typical, 0.2)):
            self._fault = (
                "the images' rows line up before rectification and part after it: set the parameter `rectified` to true"
            )
        elif not rows:
            return  # too plain a view to tell: the last verdict stands, and the next frame is tried
        elif abs(rows.rows) > WORST_DRIFT or rows.scatter > WORST_SCATTER * max(1, rig.left.size[1] / 480):
            self._fault = f"the rectified rows are {rows.typical:.1f} px apart: calibrate the cameras again"
        else:
            self._fault, self._drift = "", rows if rows.typical > OWN_CORRECTION else None
            drifted = rows.typical > NOTABLE_DRIFT
            self._warning = (
                f"the calibration has drifted by {rows.typical:.1f} rows, which is being "
                "corrected: calibrate again soon"
            ) * drifted
        self._checked = raw.stamp

    def _slip(self, frame: Frame) -> str:
        """A head that turns between the two exposures adds a false disparity. The stamps may lie, so none is undone."""
        if abs(frame.skew) / 1e9 <= HARMLESS_SKEW:
            self._last = None
            return ""
        small = cv2.GaussianBlur(grey(shrunk(frame.left, 160)), (0, 0), 1).astype(np.float32)
        last, self._last = self._last, (frame.stamp, small)
        apart = f"the two images are {abs(frame.skew) / 1e6:.1f} ms apart"
        if last is None or last[1].shape != small.shape or last[0] >= frame.stamp or min(small.shape) < 8:
            return f"{apart}: waiting for a second frame to see whether the head is still"
        shift, sureness = cv2.phaseCorrelate(
            last[1].copy(), small.copy(), cv2.createHanningWindow(size_of(small), cv2.CV_32F)
        )
        slip = np.hypot(*shift) * frame.left.shape[1] / small.shape[1] * abs(frame.skew) / (frame.stamp - last[0])
        return f"{apart} while the head turns: no depth until it slows, or the cameras are synchronised" * bool(
            slip > WORST_SLIP or sureness < 0.1
        )

    def _scaled(self, frame: Frame) -> Frame:
        if self.settings.scale == 1:
            return frame
        size = tuple(round(side * self.settings.scale) or 1 for side in size_of(frame.left))
        planes = {"left": cv2.INTER_AREA, "right": cv2.INTER_AREA, "depth": cv2.INTER_NEAREST_EXACT}
        small = {
            name: cv2.resize(getattr(frame, name), size, interpolation=how)
            for name, how in planes.items()
            if getattr(frame, name) is not None
        }
        return replace(frame, rig=frame.rig and self._small_rig, **small)


def row_offset(frame: Frame, rig: StereoRig) -> RowOffset | None:
    """None unless enough patches match to be sure."""
    if frame.right is None:
        return None
    rows = measure_row_offset(
        grey(frame.left), grey(frame.right), round(rig.shift_at_infinity) - 4, frame.left.shape[1] // 4, ROW_REACH
    )
    return rows if rows and rows.matches >= SURE_MATCHES else None
