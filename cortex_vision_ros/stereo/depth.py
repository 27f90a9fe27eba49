"""The depth stage: a rectified pair in, disparity and metres out."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cortex_vision_ros.base.compiled import kernel, single_threaded_libraries
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array, size_of
from cortex_vision_ros.base.settings import Settings, setting
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.stereo import near_search
from cortex_vision_ros.stereo.deviation import BEST_MATCH_PX, CAMERA_NOISE, deviation_of
from cortex_vision_ros.stereo.disparity import MAX_DISPARITIES, MODELS, Pair, match_pair, max_disparities
from cortex_vision_ros.stereo.margins import invalidate_margins
from cortex_vision_ros.stereo.reflections import invalidate_reflections
from cortex_vision_ros.stereo.volume import whole_vectors

MIN_DISPARITY_PX = 0.5  # below it, the depth could be anything out to infinity
SPARE_DISPARITIES = 2  # a fraction is fitted from the winner's neighbours, so it must not be the last
ALWAYS_SEARCHED_M = 0.35  # what is nearer looks large enough for `near_search` to find
TOO_NEAR_SAMPLES = 40  # along the image's longer side


@dataclass(frozen=True)
class DepthSettings(Settings):
    model: str = setting(
        "fast",
        "`fast` is semi-global matching, and `fine` adds a small network to it; the rest are the thesis's.",
        choices=MODELS,
    )
    nearest: float = setting(
        0.0,
        "Search every frame down to this distance. 0 follows the workspace, searching as near as each frame needs.",
        "m",
        (0, 100),
    )
    align_rows: bool = setting(True, "Undo up to two rows of misalignment in each pair.")
    camera_noise: float = setting(
        CAMERA_NOISE,
        "The standard deviation at 1 m of a camera's own depth, at its best. It grows with the distance squared.",
        "m",
        (0.0001, 0.1),
    )


@dataclass(frozen=True, eq=False)
class Depth:
    """One frame's depth, on the pixels of the rectified left image."""

    metres: Array  # HxW float32, along the rectified optical axis, NaN where unknown
    # HxW float32 pixels: x_left - x_right - (cx_left - cx_right), NaN where unknown.
    disparity: Array = field(default_factory=lambda: np.empty((0, 0), np.float32))
    search: tuple[float, float] = (0, 0)  # the least and greatest disparity looked for in this frame
    nearest: float = 0.0  # metres: nothing nearer can be measured; 0 for a camera's own depth
    # Nx3 float32, N at most 1600: the x and y in pixels, and the metres, of places nearer than `nearest`.
    # They are samples of a square grid: see `TOO_NEAR_SAMPLES`.
    too_near: Array = field(default_factory=lambda: np.empty((0, 3), np.float32))
    # The thesis's intermediate maps, where the model has them: `viewpoints` and `lines`, as x_left - x_right.
    layers: dict[str, Array] = field(default_factory=dict)
    noise: float = CAMERA_NOISE  # metres: the standard deviation at 1 m, where the match is at its best
    # `np.packbits` of the pixels where a camera's own depth is +inf: nothing lies within its range (REP 118).
    too_far: Array = field(default_factory=lambda: np.empty(0, np.uint8))

    @property
    def is_stereo(self) -> bool:
        return self.nearest > 0

    @cached_property
    def deviation(self) -> Array:
        """HxW float32: the standard deviation of `metres`, NaN where that is."""
        return deviation_of(self.metres, self.noise)


def depth_of(frame: Frame, settings: DepthSettings, workspace_nearest: float) -> Depth | None:
    """Measured, or the camera's own with the disparity that the rig would have seen. None if there can be none.

    `workspace_nearest` is the workspace's near limit in metres, which the search follows unless `settings` has its own.
    """
    rig = frame.rig
    if rig is None:
        return None
    if frame.depth is not None:
        return _own_depth(frame.depth, rig, settings.camera_noise)
    if frame.right is None:
        return None
    return measure_depth(frame.left, frame.right, rig, settings, workspace_nearest)


def _own_depth(metres: Array, rig: StereoRig, noise: float) -> Depth:
    too_far = np.empty(0, np.uint8)
    is_too_far = metres == np.inf
    if is_too_far.any():
        too_far = np.packbits(is_too_far)
        metres = np.where(is_too_far, np.float32("nan"), metres)
    disparity = np.float32(rig.focal * rig.baseline) / metres
    return Depth(metres, disparity, (0, metres.shape[1]), noise=noise, too_far=too_far)


def search_counts(rig: StereoRig, settings: DepthSettings, workspace_nearest: float) -> tuple[int, int]:
    """How many disparities every frame is searched over, and how many at most, when something is near."""
    width, height = rig.left.size
    if settings.nearest:
        _check_reachable(rig, settings.nearest)
        count = whole_vectors(min(_disparities_for(rig, settings.nearest), width))
        return count, count
    allowed = min(
        whole_vectors(near_search.MAX_DISPARITY_SHARE * width), max_disparities(settings.model, width * height)
    )
    most = whole_vectors(min(_disparities_for(rig, workspace_nearest), allowed))
    return min(whole_vectors(_disparities_for(rig, ALWAYS_SEARCHED_M)), most), most


def _disparities_for(rig: StereoRig, metres: float) -> float:
    if metres == 0:
        return math.inf
    return rig.focal * rig.baseline / metres + SPARE_DISPARITIES


def _check_reachable(rig: StereoRig, nearest: float) -> None:
    needed = _disparities_for(rig, nearest)
    if needed > MAX_DISPARITIES:
        least_mm = math.ceil(1000 * rig.focal * rig.baseline / (MAX_DISPARITIES - SPARE_DISPARITIES))
        raise InputError(
            f"nearest is {nearest:g} m, which needs {needed:.0f} disparities on this rig, and the most is "
            f"{MAX_DISPARITIES}: give at least {least_mm / 1000:g}, or 0 to follow the workspace, or a lower `scale`"
        )


@single_threaded_libraries()
def measure_depth(
    left: Array, right: Array, rig: StereoRig, settings: DepthSettings, workspace_nearest: float
) -> Depth:
    """The depth of a rectified pair, HxW or HxWx3 uint8, from these two images alone."""
    focal_times_baseline = rig.focal * rig.baseline
    at_infinity = rig.shift_at_infinity
    lowest = math.floor(at_infinity)
    usual, most = search_counts(rig, settings, workspace_nearest)
    pair = Pair.of(left, right)
    near = near_search.find_near_cells(pair.left_grey, pair.right_grey, lowest, usual)
    count = usual
    if near is not None:
        count = min(max(whole_vectors(near.greatest - lowest), usual), most)
    highest = lowest + count - 1

    shift, layers = match_pair(pair, lowest, count, settings.model, settings.align_rows)
    invalidate_margins(shift, left, right)
    invalidate_reflections(shift, pair.left_grey, pair.right_grey)
    too_near = np.empty((0, 3), np.float32)
    if near is not None:
        near.invalidate_unconfirmed(shift, lowest + usual - 1)
        near.invalidate_unreached(shift, highest)
        cell_metres = np.where(near.shifts > highest, focal_times_baseline / (near.shifts - at_infinity), np.nan)
        too_near = _samples(cell_metres, size_of(left))

    metres = _triangulate(shift, at_infinity, focal_times_baseline)
    search = (lowest - at_infinity, highest - at_infinity)
    nearest = focal_times_baseline / (lowest + most - 1 - at_infinity)
    return Depth(metres, shift, search, nearest, too_near, layers, BEST_MATCH_PX / focal_times_baseline)


def remeasured(left: Array, right: Array, rig: StereoRig, like: Depth) -> Array:
    """HxW float32 metres of another rectified pair of the same scene, over the disparities that it needed."""
    lowest, highest = (round(end + rig.shift_at_infinity) for end in like.search)
    pair = Pair.of(left, right)
    shift, _ = match_pair(pair, lowest, highest - lowest + 1, "fast", align_rows=True)
    invalidate_margins(shift, left, right)
    invalidate_reflections(shift, pair.left_grey, pair.right_grey)
    return _triangulate(shift, rig.shift_at_infinity, rig.focal * rig.baseline)


def _samples(cell_metres: Array, size: tuple[int, int]) -> Array:
    """The known cells of a grid over an image of this size, as `Depth.too_near` has them."""
    step = math.ceil(max(cell_metres.shape) / TOO_NEAR_SAMPLES)
    sampled = cell_metres[::step, ::step]
    rows, columns = np.nonzero(np.isfinite(sampled))
    x = (step * columns + 0.5) * size[0] / cell_metres.shape[1]
    y = (step * rows + 0.5) * size[1] / cell_metres.shape[0]
    return np.column_stack([x, y, sampled[rows, columns]]).astype(np.float32)


@kernel
def _triangulate(shift: Array, at_infinity: float, focal_times_baseline: float) -> Array:
    """Turn shifts into disparities in place, and return their depths."""
    metres = np.empty_like(shift)
    shifts = shift.ravel()
    depths = metres.ravel()
    for at in range(len(shifts)):
        shifts[at] -= np.float32(at_infinity)
        depth = np.float32(focal_times_baseline) / shifts[at]
        depths[at] = depth if shifts[at] >= MIN_DISPARITY_PX else np.float32(np.nan)
    return metres
