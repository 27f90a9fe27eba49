"""Calibrations that are well formed, and yet cannot be true of the camera."""

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.model import Camera, size_in_words

MIN_BASELINE_M = 0.002  # under a stereo endoscope's
MAX_BASELINE_M = 3.0  # over a vehicle's width
# The principal point's distance from the centre, as a share of the image's side. A poor calibration reaches 0.1.
MAX_OFF_CENTRE_ON_ONE_AXIS = 0.24
MAX_OFF_CENTRE_ON_BOTH_AXES = 0.12
MIN_FOCAL_SHARE = 0.05  # of the image's width: a pinhole that sees 169 degrees
FOCAL_TOLERANCE = 0.002  # between the eyes, as a share
ROW_TOLERANCE_PX = 0.5  # between the eyes' principal rows


def check_lens(camera: Camera, off_centre: bool = False) -> None:
    """Of a whole sensor's camera, before any ROI. `off_centre` allows any principal point."""
    focal = camera.k[0, 0]
    if focal < MIN_FOCAL_SHARE * camera.size[0]:
        raise InputError(
            f"a focal length of {focal:g} cannot be true of {size_in_words(camera.size)} images: give it in pixels"
        )
    x, y = camera.k[:2, 2]
    off = np.abs(np.array([x + 0.5, y + 0.5]) / camera.size - 0.5)
    if not off_centre and (off.max() > MAX_OFF_CENTRE_ON_ONE_AXIS or off.min() > MAX_OFF_CENTRE_ON_BOTH_AXES):
        raise InputError(
            f"the principal point ({x:.0f}, {y:.0f}) is far from the centre of a {size_in_words(camera.size)} image, "
            "as when a calibration is of another size or is binned twice: calibrate at this size or, "
            "if the images are cut off centre, set the parameter `off_centre`"
        )


def check_rectified_pair(left: Camera, right: Camera) -> None:
    """Rows can only line up under one focal length and one principal row."""
    focals_agree = np.allclose(np.diag(left.p)[:2], np.diag(right.p)[:2], rtol=FOCAL_TOLERANCE)
    if not focals_agree or abs(left.p[1, 2] - right.p[1, 2]) > ROW_TOLERANCE_PX:
        raise InputError(
            f"the P matrices are not a rectified pair's, with focal lengths {left.p[0, 0]:.1f} and {right.p[0, 0]:.1f} "
            f"and principal rows {left.p[1, 2]:.1f} and {right.p[1, 2]:.1f}: publish the P that rectified the images, "
            "or give a stereo calibration in the parameter `calibration`"
        )


def checked_baseline(left: Camera, right: Camera, given: float = 0) -> float:
    """Metres, by the two P matrices. A `given` baseline other than 0 replaces a missing or mis-scaled one."""
    across, down = right.offset - left.offset
    if abs(down) > abs(across):
        raise InputError(
            f"the rig is vertical (Ty puts one camera {abs(down):.3g} m above the other): mount the cameras "
            "side by side, or turn both images a quarter and calibrate again"
        )
    if across < 0:
        cure = "exchange left and right, by setting the parameter `swapped` to true"
        if left.offset[0] > 0 and right.offset[0] == 0:
            cure += ". An OAK's driver only writes Tx so: set the parameter `driver` to oak"
        raise InputError(f"the baseline is {across:.4g} m, so the cameras are swapped: {cure}")
    baseline = given or float(across)
    if baseline == 0:
        raise InputError("there is no baseline (Tx is 0 in both P matrices): set the parameter `baseline`, in metres")
    if not MIN_BASELINE_M <= baseline <= MAX_BASELINE_M:
        raise InputError(
            f"a baseline of {baseline:.6g} m is implausible; was it written in another unit, such as millimetres? "
            "Set the parameter `baseline`, in metres"
        )
    return baseline
