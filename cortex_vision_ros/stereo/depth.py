"""The depth stage: a rectified pair in, disparity and metres out."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array, grey
from cortex_vision_ros.base.settings import Settings, setting
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.stereo.disparity import MODELS, MOST_DISPARITIES, estimate_disparity
from cortex_vision_ros.stereo.volume import LANES

SMALLEST_DISPARITY = 0.5  # below it, the depth could be anything out to infinity
RIM = np.ones((7, 7), np.uint8)


@dataclass(frozen=True)
class DepthSettings(Settings):
    model: str = setting("fast", "The disparity energy model.", choices=MODELS)
    nearest: float = setting(
        0.35, "The nearest distance to measure. It sets the search range, and so the time.", "m", (0.02, 100)
    )
    align_rows: bool = setting(True, "Undo up to two rows of misalignment in each pair.")


@dataclass(frozen=True, eq=False)
class Depth:
    metres: Array  # along the rectified optical axis, NaN where unknown
    disparity: Array = field(
        default_factory=lambda: np.empty((0, 0), np.float32)
    )  # x_left - x_right - (cx_left - cx_right), NaN where unknown
    search: tuple[float, float] = (0, 0)  # the least and greatest disparity looked for
    nearest: float = 0.0  # metres: nothing nearer can be measured; 0 for a camera's own depth
    # Nx3 float32, N at most about 1200: x, y and metres of the coarse cells that lie nearer than `nearest`.
    too_near: Array = field(default_factory=lambda: np.empty((0, 3), np.float32))


def search_range(rig: StereoRig, nearest: float) -> tuple[int, int]:
    """The lowest image shift to try, and how many: whole vectors, since the spare lanes are free."""
    wanted = min(rig.focal * rig.baseline / nearest + 2, rig.left.size[0])
    return math.floor(rig.shift_at_infinity), min(LANES * math.ceil(wanted / LANES), MOST_DISPARITIES)


def measure_depth(left: Array, right: Array, rig: StereoRig, settings: DepthSettings) -> Depth:
    lowest, count = search_range(rig, settings.nearest)
    shift = estimate_disparity(
        left, right, lowest + count, settings.model, min_disparity=lowest, align_rows=settings.align_rows
    )
    for image, follows_shift in ((left, 0), (right, 1)):
        if (unseen := _unseen(image)) is not None:
            _forget(shift, unseen, follows_shift)
    metres = _triangulate(shift, rig.shift_at_infinity, rig.focal * rig.baseline)
    search = (lowest - rig.shift_at_infinity, lowest + count - 1 - rig.shift_at_infinity)
    return Depth(metres, shift, search, rig.focal * rig.baseline / search[1])


def depth_of(frame: Frame, settings: DepthSettings, workspace_nearest: float) -> Depth | None:
    """Measured, or the camera's own with the disparity that the rig would have seen."""
    if frame.rig and frame.depth is not None:
        return Depth(
            frame.depth, np.float32(frame.rig.focal * frame.rig.baseline) / frame.depth, (0, frame.left.shape[1])
        )
    return (
        measure_depth(frame.left, frame.right, frame.rig, settings) if frame.rig and frame.right is not None else None
    )


def _unseen(image: Array) -> Array | None:
    """Rectification's black margin. Its edge would match the other eye's at a depth where nothing is."""
    height, width = image.shape[:2]
    seeds = [
        (x, y)
        for x in (0, width // 2, width - 1)
        for y in (0, height // 2, height - 1)
        if x in (0, width - 1) or y in (0, height - 1)
    ]
    seeds = [(x, y) for x, y in seeds if not image[y, x].any()]
    if not seeds:
        return None
    light, margin = grey(image), np.zeros((height + 2, width + 2), np.uint8)
    for seed in seeds:
        cv2.floodFill(light, margin, seed, 0, 0, 0, cv2.FLOODFILL_MASK_ONLY | 4)
    return cv2.dilate(margin[1:-1, 1:-1], RIM)


@kernel
def _forget(shift: Array, unseen: Array, follows_shift: int) -> None:
    height, width = shift.shape
    for y in range(height):
        for x in range(width):
            if not np.isnan(shift[y, x]) and unseen[y, min(max(x - follows_shift * int(shift[y, x]), 0), width - 1)]:
                shift[y, x] = np.nan


@kernel
def _triangulate(shift: Array, at_infinity: float, focal_times_baseline: float) -> Array:
    """Turn shifts into disparities in place, and return their depths."""
    metres = np.empty_like(shift)
    shifts, depths = shift.ravel(), metres.ravel()
    for at in range(len(shifts)):
        shifts[at] -= np.float32(at_infinity)
        depths[at] = (
            np.float32(focal_times_baseline) / shifts[at] if shifts[at] >= SMALLEST_DISPARITY else np.float32(np.nan)
        )
    return metres
