"""The one way in to every disparity model."""

from collections.abc import Callable
from numbers import Integral

from cortex_vision_ros.base.compiled import single_threaded_libraries
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array, checked_pair, colour, grey
from cortex_vision_ros.camera.alignment import measure_row_offset
from cortex_vision_ros.stereo import spiking
from cortex_vision_ros.stereo.filling import fill
from cortex_vision_ros.stereo.thesis import enhancement, line_edge, viewpoints

MOST_DISPARITIES = 512
MOST_LAYERED_CELLS = 1280 * 720 * 128  # the layered models hold three whole volumes of floats

SPIKING = {"fast": spiking.FAST, "fine": spiking.FINE}
LAYERED: dict[str, Callable[[Array, Array, int, int], Array]] = {
    "l": viewpoints.luminance_model,
    "lcv": viewpoints.colour_viewpoint_model,
    "ledm": line_edge.line_edge_model,
    "lcve": enhancement.edge_model,
    "lcvb": enhancement.boundary_model,
}
MODELS = (*SPIKING, *LAYERED)


@single_threaded_libraries()
def estimate_disparity(
    left: Array, right: Array, max_disparity: int = 64, model: str = "fast", dense: bool = False, *,
    min_disparity: int = 0, align_rows: bool = True,
) -> Array:  # fmt: skip
    """The disparity x_left - x_right of each left pixel, as float32, NaN where unsure.

    The images are a rectified pair, BGR or grey. The search covers `min_disparity` up to, but not including,
    `max_disparity`. `dense` guesses the unsure pixels. `align_rows` first undoes up to two rows of misalignment.
    """
    left, right = checked_pair(left, right)
    lowest, count = _checked_range(min_disparity, max_disparity)
    _check_model(model, left.shape[0] * left.shape[1] * count)
    left_grey, right = grey(left), grey(right) if model in SPIKING else right
    offset = measure_row_offset(left_grey, grey(right), lowest, count) if align_rows else None
    if offset and offset.worth_correcting:
        right = offset.corrected(right)
    if model in SPIKING:
        disparity = spiking.estimate(colour(left), left_grey, right, lowest, count, SPIKING[model])
    else:
        disparity = LAYERED[model](left, right, lowest, count)
    return fill(disparity, left, lowest, count) if dense else disparity


def _checked_range(lowest: int, beyond: int) -> tuple[int, int]:
    for name, value in (("min_disparity", lowest), ("max_disparity", beyond)):
        if not isinstance(value, Integral) or isinstance(value, bool) or abs(int(value)) > 8 * MOST_DISPARITIES:
            raise InputError(f"{name} is {value!r}: give a whole number of pixels within ±{8 * MOST_DISPARITIES}")
    if not 0 < beyond - lowest <= MOST_DISPARITIES:
        raise InputError(
            f"max_disparity is {beyond} and min_disparity {lowest}: they must span 1 to {MOST_DISPARITIES} pixels"
        )
    return int(lowest), int(beyond - lowest)


def _check_model(model: str, cells: int) -> None:
    if not isinstance(model, str) or model not in MODELS:
        raise InputError(f"model is {model!r}: choose one of {', '.join(MODELS)}")
    if model not in SPIKING and cells > MOST_LAYERED_CELLS:
        raise InputError(
            f"model {model!r} takes at most {MOST_LAYERED_CELLS} pixels x disparities, not {cells}: "
            "use 'fast' or 'fine', or smaller images"
        )
