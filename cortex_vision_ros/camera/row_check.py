"""Whether a rig's images bear its calibration out: rows in line, and the left eye on the left."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, median, size_of
from cortex_vision_ros.camera.correspondence import QUICK, THOROUGH, WIDE, Matches, find_matches
from cortex_vision_ros.camera.model import Size
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.camera.warp import PLANE, Warp

FEWEST_MATCHES = 10
WORTH_A_CLOSER_LOOK = 3  # matches
# A view is decisive with this many matches, in this share of the regions of a 4x3 grid.
DECISIVE_MATCHES = 30
DECISIVE_SPREAD = 0.5

# These are rows of a 640-pixel image, and grow with a larger one.
IN_LINE = 0.55  # of four matches in five
WORST_OFFSET = 5.0  # a camera that has pitched further has likely turned too, which no row shows
WORST_SCATTER = 1.0  # the median miss after the warp,
WORST_WIDE_SCATTER = 2.5  # and that of four matches in five
NOTABLE_CURVE = 0.5
BEHIND_INFINITY = 3.0  # pixels of disparity below 0 that no drift explains

WORST_CURVE = 0.08  # of the disparity, which is likely to be bent as much as the rows are
OFFSET_WORTH_CORRECTING = 1.0  # rows; the matcher undoes less than this in each pair
UNEVEN_WORTH_CORRECTING = 0.5  # rows, in the worst tenth of the matches
NOTABLE_DRIFT = 0.75  # rows

SWAPPED = (
    "the images are swapped, or turned upside down: exchange left and right with the parameter `swapped`, "
    "or stop the driver from turning them"
)
RECTIFIED_TWICE = (
    "the images' rows line up before rectification and part after it: set the parameter `rectified` to true"
)

ImagePair = tuple[Array, Array]


@dataclass(frozen=True)
class Verdict:
    fault: str = ""  # why there can be no depth
    warning: str = ""
    warp: Warp | None = None  # to be applied to the right image
    tolerance: float = 0  # later views agree with this verdict if four matches in five miss by no more rows
    firm: bool = False  # only a decisive view may overturn it


def judge(raw: ImagePair, pair: ImagePair, rig: StereoRig, standing: Verdict | None) -> Verdict | None:
    """The verdict after one more uint8 pair, raw and rectified. It is None until a view has had enough to tell by."""
    shift_at_infinity = rig.shift_at_infinity
    remapped = rig.left.needs_remapping or rig.right.needs_remapping
    size = size_of(pair[0])
    quick = find_matches(*pair, QUICK)
    if _swapped(quick, shift_at_infinity, size):
        return Verdict(SWAPPED)
    if standing is not None and not standing.fault:
        if _agrees(quick, standing):
            return standing
    elif remapped and _rectified_twice(find_matches(*raw, QUICK), quick):
        return Verdict(RECTIFIED_TWICE)
    in_line = Verdict(tolerance=IN_LINE * _scale(size), firm=True)
    if standing is None and _agrees(quick, in_line):
        return in_line

    wide = find_matches(*pair, WIDE)
    if _swapped(wide, shift_at_infinity, size) or (remapped and _better_swapped(raw, rig, quick)):
        return Verdict(SWAPPED)
    firm = standing is not None and standing.firm
    if max(len(quick), len(wide)) < (FEWEST_MATCHES if firm else WORTH_A_CLOSER_LOOK):
        return standing
    matches = wide if _beyond_reach(wide, quick, size) else find_matches(*pair, THOROUGH)
    if _swapped(matches, shift_at_infinity, size):
        return Verdict(SWAPPED)
    decisive = _decisive(matches, size)
    if len(matches) < FEWEST_MATCHES or (firm and not decisive):
        return standing
    if fault := _unexplained(matches, shift_at_infinity, size):
        return Verdict(fault, firm=decisive)
    return _accepted(in_line, matches, quick, size)


def _scale(size: Size) -> float:
    return max(1.0, max(size) / 640)


def _wide_miss(matches: Matches, warp: Warp | None) -> float:
    """The rows within which four matches in five line up. A median would overlook the edges, where warps show."""
    misses = np.abs(matches.drop) if warp is None else warp.misses(matches)
    return float(np.percentile(misses, 80))


def _agrees(matches: Matches, verdict: Verdict) -> bool:
    return len(matches) >= FEWEST_MATCHES and _wide_miss(matches, verdict.warp) <= verdict.tolerance


def _swapped(matches: Matches, shift_at_infinity: float, size: Size) -> bool:
    """Swapped eyes put things behind infinity. Some stay before it, if they are far or the principal points differ."""
    behind = matches.shift - shift_at_infinity < -BEHIND_INFINITY * _scale(size)
    return bool(behind.sum() >= FEWEST_MATCHES and behind.mean() > 0.4)


def _better_swapped(raw: ImagePair, rig: StereoRig, as_given: Matches) -> bool:
    """Images that went through each other's rectification may not match at all. Try them the other way."""
    left, right = raw
    for one, other in ((right, left), (cv2.flip(left, -1), cv2.flip(right, -1))):
        matches = find_matches(rig.left.rectify(one), rig.right.rectify(other), QUICK)
        if len(matches) < max(FEWEST_MATCHES, 2 * len(as_given)):
            continue
        if matches.rows_apart < NOTABLE_DRIFT and median(matches.shift) > rig.shift_at_infinity:
            return True
    return False


def _rectified_twice(before: Matches, after: Matches) -> bool:
    if len(before) < FEWEST_MATCHES or before.rows_apart >= 0.25:
        return False
    return len(after) < len(before) / 3 or after.rows_apart > max(3 * before.rows_apart, 0.2)


def _beyond_reach(wide: Matches, quick: Matches, size: Size) -> bool:
    """Whether the rows are so far apart that only the wide survey finds them."""
    if len(wide) < max(FEWEST_MATCHES, 2 * len(quick)):
        return False
    return wide.rows_apart > WORST_OFFSET * _scale(size)


def _decisive(matches: Matches, size: Size) -> bool:
    counts, _, _ = np.histogram2d(matches.x, matches.y, (4, 3), [(0, size[0]), (0, size[1])])
    return len(matches) >= DECISIVE_MATCHES and bool(np.mean(counts > 0) >= DECISIVE_SPREAD)


def _unexplained(matches: Matches, shift_at_infinity: float, size: Size) -> str:
    """Why no warp can be trusted to mend these rows, or ""."""
    scale = _scale(size)
    apart = f"the rectified rows are {matches.rows_apart:.1f} px apart"
    warp = Warp.fitted(matches, size)
    if abs(warp.at_centre) > WORST_OFFSET * scale:
        return f"{apart}: calibrate the cameras again"
    scattered = median(warp.misses(matches)) > WORST_SCATTER * scale
    partly_scattered = _wide_miss(matches, warp) > WORST_WIDE_SCATTER * scale
    curve = median(Warp.fitted(matches, size, PLANE).misses(matches))
    disparity = median(matches.shift) - shift_at_infinity
    if scattered or partly_scattered or curve > max(NOTABLE_CURVE * scale, WORST_CURVE * disparity):
        return f"{apart}, unevenly: check the distortion model (is the lens a fisheye?), or calibrate the cameras again"
    return ""


def _accepted(verdict: Verdict, matches: Matches, quick: Matches, size: Size) -> Verdict:
    """A good verdict, with the warp and the warning that the matches call for."""
    warp = Warp.fitted(matches, size)
    uneven = np.percentile(np.abs(warp.drop_at(matches.x, matches.y) - warp.at_centre), 90)
    if abs(warp.at_centre) > OFFSET_WORTH_CORRECTING or uneven > UNEVEN_WORTH_CORRECTING:
        verdict = replace(verdict, warp=warp)
    if matches.rows_apart > NOTABLE_DRIFT:
        drifted = f"the calibration has drifted by {matches.rows_apart:.1f} rows"
        verdict = replace(verdict, warning=f"{drifted}, which is being corrected: calibrate again soon")
    if len(quick):
        # Later views get only the quick survey, so they are held to what it shows of this one.
        usual_miss = min(_wide_miss(quick, verdict.warp), WORST_WIDE_SCATTER * _scale(size))
        verdict = replace(verdict, tolerance=max(verdict.tolerance, 1.5 * usual_miss))
    return verdict
