"""Whether a rig's images agree with its calibration: rows in line, and the left eye on the left.

The retina checks the first frame, then once a second, and whenever one eye changes much more than the other. A small
offset, a roll, a zoom or a smooth warp is corrected. The rows are unevenly apart if no cubic warp explains them, or the
warp is over 8% of the disparity. Only unique matches count, so a chessboard neither passes nor fails a rig. A rig that
was found good stays so until 30 matches, spread over half the view, say otherwise.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from cortex_vision_ros.base.faults import NO_FAULT, Fault, FaultCode
from cortex_vision_ros.base.images import Array, median, size_of
from cortex_vision_ros.camera.correspondence import QUICK, THOROUGH, WIDE, Matches, find_matches
from cortex_vision_ros.camera.model import Size
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.camera.warp import PLANE, Warp

MIN_MATCHES = 10  # to conclude anything from a view
MIN_MATCHES_TO_SEARCH_ON = 3  # with fewer the view is blank, and the thorough search is not worth its time
# A view is decisive with this many matches, in this share of the regions of a 4x3 grid.
DECISIVE_MATCHES = 30
DECISIVE_SPREAD = 0.5

# These are pixels of a 640-pixel image, and grow with a larger one. A residual is a match's row error after the warp.
ALIGNED_PX = 0.55  # the 80th percentile of the row errors of a well calibrated rig
MAX_OFFSET_PX = 5.0  # a camera that has pitched further has likely turned too, which no row shows
MAX_MEDIAN_RESIDUAL_PX = 1.0  # beyond either of these, no smooth warp explains the rows
MAX_P80_RESIDUAL_PX = 2.5
HARMLESS_CURVE_PX = 0.5  # the median residual that a plane may leave, whatever the disparity
MAX_NEGATIVE_DISPARITY_PX = 3.0  # that drift can explain; more means swapped eyes

MAX_CURVE_SHARE = 0.08  # of the disparity, which is likely to be bent as much as the rows are
MIN_CORRECTED_OFFSET_PX = 1.0  # the matcher undoes less than this in each pair
MIN_CORRECTED_UNEVENNESS_PX = 0.5  # from the centre's offset, in the worst tenth of the matches
WARNING_DRIFT_PX = 0.75  # the median row error at which the user is asked to calibrate

SWAPPED = Fault(
    FaultCode.SWAPPED,
    "the images are swapped, or turned upside down: exchange left and right with the parameter `swapped`, "
    "or stop the driver from turning them",
)
RECTIFIED_TWICE = Fault(
    FaultCode.RECTIFIED_TWICE,
    "the images' rows line up before rectification and part after it: set the parameter `rectified` to true",
)

ImagePair = tuple[Array, Array]


@dataclass(frozen=True)
class PairStatus:
    """What the checks say of a stereo pair."""

    fault: Fault = NO_FAULT  # why there can be no depth
    warning: Fault = NO_FAULT
    warp: Warp | None = None  # to be applied to the right image
    tolerance: float = 0  # pixels: later views agree with this status if 80% of their residuals are within it
    confident: bool = False  # only a decisive view may overturn it


def check_rows(raw: ImagePair, pair: ImagePair, rig: StereoRig, previous: PairStatus | None) -> PairStatus | None:
    """The status after one more uint8 pair, raw and rectified. It is None until a view has had enough to tell by."""
    shift_at_infinity = rig.shift_at_infinity
    remapped = rig.left.needs_remapping or rig.right.needs_remapping
    size = size_of(pair[0])
    quick = find_matches(*pair, QUICK)
    if _swapped(quick, shift_at_infinity, size):
        return PairStatus(SWAPPED)
    if previous is not None and not previous.fault:
        if _agrees(quick, previous):
            return previous
    elif remapped and _rectified_twice(find_matches(*raw, QUICK), quick):
        return PairStatus(RECTIFIED_TWICE)
    aligned = PairStatus(tolerance=ALIGNED_PX * _scale(size), confident=True)
    if previous is None and _agrees(quick, aligned):
        return aligned

    wide = find_matches(*pair, WIDE)
    if _swapped(wide, shift_at_infinity, size) or (remapped and _better_swapped(raw, rig, quick)):
        return PairStatus(SWAPPED)
    confident = previous is not None and previous.confident
    needed = MIN_MATCHES if confident else MIN_MATCHES_TO_SEARCH_ON
    if max(len(quick), len(wide)) < needed:
        return previous
    matches = wide if _needs_wide_search(wide, quick, size) else find_matches(*pair, THOROUGH)
    if _swapped(matches, shift_at_infinity, size):
        return PairStatus(SWAPPED)
    decisive = _decisive(matches, size)
    if len(matches) < MIN_MATCHES or (confident and not decisive):
        return previous
    if fault := _why_uncorrectable(matches, shift_at_infinity, size):
        return PairStatus(fault, confident=decisive)
    return _accepted(aligned, matches, quick, size)


def _scale(size: Size) -> float:
    """The factor for limits that are stated for a 640-pixel image."""
    return max(1.0, max(size) / 640)


def _p80_residual(matches: Matches, warp: Warp | None) -> float:
    """The rows within which four matches in five line up. A median would overlook the edges, where warps show."""
    residuals = np.abs(matches.row_error) if warp is None else warp.residuals(matches)
    return float(np.percentile(residuals, 80))


def _agrees(matches: Matches, status: PairStatus) -> bool:
    return len(matches) >= MIN_MATCHES and _p80_residual(matches, status.warp) <= status.tolerance


def _swapped(matches: Matches, shift_at_infinity: float, size: Size) -> bool:
    """Swapped eyes put things behind infinity. Some stay before it, if they are far or the principal points differ."""
    behind = matches.shift - shift_at_infinity < -MAX_NEGATIVE_DISPARITY_PX * _scale(size)
    return bool(behind.sum() >= MIN_MATCHES and behind.mean() > 0.4)


def _better_swapped(raw: ImagePair, rig: StereoRig, as_given: Matches) -> bool:
    """Images that went through each other's rectification may not match at all. Try them the other way."""
    left, right = raw
    for one, other in ((right, left), (cv2.flip(left, -1), cv2.flip(right, -1))):
        matches = find_matches(rig.left.rectify(one), rig.right.rectify(other), QUICK)
        if len(matches) < max(MIN_MATCHES, 2 * len(as_given)):
            continue
        if matches.median_row_error < WARNING_DRIFT_PX and median(matches.shift) > rig.shift_at_infinity:
            return True
    return False


def _rectified_twice(before: Matches, after: Matches) -> bool:
    """Whether the rows were within a quarter of a pixel before rectification, and are clearly worse after it."""
    if len(before) < MIN_MATCHES or before.median_row_error >= 0.25:
        return False
    return len(after) < len(before) / 3 or after.median_row_error > max(3 * before.median_row_error, 0.2)


def _needs_wide_search(wide: Matches, quick: Matches, size: Size) -> bool:
    """Whether the rows are so far apart that only the wide search finds them."""
    if len(wide) < max(MIN_MATCHES, 2 * len(quick)):
        return False
    return wide.median_row_error > MAX_OFFSET_PX * _scale(size)


def _decisive(matches: Matches, size: Size) -> bool:
    counts, _, _ = np.histogram2d(matches.x, matches.y, (4, 3), [(0, size[0]), (0, size[1])])
    return len(matches) >= DECISIVE_MATCHES and bool(np.mean(counts > 0) >= DECISIVE_SPREAD)


def _why_uncorrectable(matches: Matches, shift_at_infinity: float, size: Size) -> Fault:
    """Why no warp can be trusted to correct these rows, or ""."""
    scale = _scale(size)
    apart = f"the rectified rows are {matches.median_row_error:.1f} px apart"
    warp = Warp.fitted(matches, size)
    if abs(warp.at_centre) > MAX_OFFSET_PX * scale:
        return Fault(FaultCode.ROWS_APART, f"{apart}: calibrate the cameras again")
    scattered = median(warp.residuals(matches)) > MAX_MEDIAN_RESIDUAL_PX * scale
    partly_scattered = _p80_residual(matches, warp) > MAX_P80_RESIDUAL_PX * scale
    curve = median(Warp.fitted(matches, size, PLANE).residuals(matches))
    disparity = median(matches.shift) - shift_at_infinity
    curved = curve > max(HARMLESS_CURVE_PX * scale, MAX_CURVE_SHARE * disparity)
    if scattered or partly_scattered or curved:
        return Fault(
            FaultCode.ROWS_APART,
            f"{apart}, unevenly: check the distortion model (is the lens a fisheye?), or calibrate the cameras again",
        )
    return NO_FAULT


def _accepted(status: PairStatus, matches: Matches, quick: Matches, size: Size) -> PairStatus:
    """A good status, with the warp and the warning that the matches call for."""
    warp = Warp.fitted(matches, size)
    uneven = np.percentile(np.abs(warp.row_error_at(matches.x, matches.y) - warp.at_centre), 90)
    if abs(warp.at_centre) > MIN_CORRECTED_OFFSET_PX or uneven > MIN_CORRECTED_UNEVENNESS_PX:
        status = replace(status, warp=warp)
    if matches.median_row_error > WARNING_DRIFT_PX:
        drifted = f"the calibration has drifted by {matches.median_row_error:.1f} rows"
        status = replace(
            status, warning=Fault(FaultCode.ROWS_DRIFTED, f"{drifted}, which is being corrected: calibrate again soon")
        )
    if len(quick):
        # Later views get only the quick search, so they are held to what it shows of this one.
        usual_residual = min(_p80_residual(quick, status.warp), MAX_P80_RESIDUAL_PX * _scale(size))
        status = replace(status, tolerance=max(status.tolerance, 1.5 * usual_residual))
    return status
