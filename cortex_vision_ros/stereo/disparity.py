"""The entry point of every disparity model."""

from dataclasses import dataclass
from functools import partial
from numbers import Integral

from cortex_vision_ros.base.compiled import side_by_side, single_threaded_libraries
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array, checked_pair, grey
from cortex_vision_ros.camera.alignment import measure_row_offset
from cortex_vision_ros.stereo import semi_global
from cortex_vision_ros.stereo.fine import choice
from cortex_vision_ros.stereo.volume import LANES

MAX_DISPARITIES = 512  # the 9 bits of `volume.KEY_INDEX`
MAX_THESIS_CELLS = 1280 * 720 * 128  # pixels x disparities; the thesis's models hold three bytes for each

SEMI_GLOBAL = ("fast", "fine")
THESIS_MODELS = ("l", "lcv", "ledm", "lcve", "lcvb")
MODELS = (*SEMI_GLOBAL, *THESIS_MODELS)


@dataclass(frozen=True, eq=False)
class Pair:
    """Two rectified uint8 images, HxWx3 BGR or HxW, each with its grey, which is worked out once."""

    left: Array
    right: Array
    left_grey: Array
    right_grey: Array

    @classmethod
    def of(cls, left: Array, right: Array) -> "Pair":
        return cls(left, right, grey(left), grey(right))


@single_threaded_libraries()
def estimate_disparity(
    left: Array,
    right: Array,
    max_disparity: int = 64,
    model: str = "fast",
    dense: bool = False,
    *,
    min_disparity: int = 0,
    align_rows: bool = True,
) -> Array:
    """The disparity x_left - x_right of each left pixel, as HxW float32 pixels, NaN where unsure.

    The images are a rectified uint8 pair, HxWx3 BGR or HxW grey. The search covers `min_disparity` up to, but not
    including, `max_disparity`. `dense` guesses the unsure pixels. `align_rows` first undoes up to two rows of
    misalignment.
    """
    left, right = checked_pair(left, right)
    lowest, count = _checked_range(min_disparity, max_disparity)
    disparity, _ = match_pair(Pair.of(left, right), lowest, count, model, align_rows, dense)
    return disparity


def match_pair(
    pair: Pair, lowest: int, count: int, model: str, align_rows: bool, dense: bool = False
) -> tuple[Array, dict[str, Array]]:
    """As `estimate_disparity`, for images that are already checked, over `count` disparities from `lowest` up.

    Also gives the intermediate maps of the thesis's models, by name.
    """
    _check_model(model, pair.left_grey.size * count)

    if model == "fast":
        left, right = side_by_side(
            partial(semi_global.LeftFeatures.of, pair.left, pair.left_grey, semi_global.FAST),
            partial(_aligned, pair, pair.right_grey, lowest, count, align_rows),
        )
        return semi_global.estimate(left, right, lowest, count, dense), {}
    if model == "fine":
        return choice.estimate(*eyes_for_fine(pair, lowest, count, align_rows), lowest, count, dense), {}

    from cortex_vision_ros.stereo.thesis import models  # only those who use them pay for them

    return models.estimate(
        pair.left, _aligned(pair, pair.right, lowest, count, align_rows), lowest, count, model, dense
    )


def eyes_for_fine(
    pair: Pair, lowest: int, count: int, align_rows: bool
) -> tuple[semi_global.LeftFeatures, Array, Array]:
    """The left eye's features, and the right eye and its grey."""
    left, right = side_by_side(
        partial(semi_global.LeftFeatures.of, pair.left, pair.left_grey, semi_global.FAST),
        partial(_aligned, pair, pair.right, lowest, count, align_rows),
    )
    return left, right, pair.right_grey if right is pair.right else grey(right)


def _aligned(pair: Pair, right: Array, lowest: int, count: int, align_rows: bool) -> Array:
    """The pair's right image or its grey, with its rows on the left's."""
    offset = measure_row_offset(pair.left_grey, pair.right_grey, lowest, count) if align_rows else None
    return offset.corrected(right) if offset and offset.worth_correcting else right


def max_disparities(model: str, pixels: int) -> int:
    """The widest search, in whole vectors, that a model takes on an image of so many pixels. At least one vector."""
    if model in SEMI_GLOBAL:
        return MAX_DISPARITIES
    vectors = max(MAX_THESIS_CELLS // pixels // LANES, 1)
    return min(vectors * LANES, MAX_DISPARITIES)


def _checked_range(lowest: int, beyond: int) -> tuple[int, int]:
    for name, value in (("min_disparity", lowest), ("max_disparity", beyond)):
        if not isinstance(value, Integral) or isinstance(value, bool) or abs(int(value)) > 8 * MAX_DISPARITIES:
            raise InputError(f"{name} is {value!r}: give a whole number of pixels within ±{8 * MAX_DISPARITIES}")
    if not 0 < beyond - lowest <= MAX_DISPARITIES:
        raise InputError(
            f"max_disparity is {beyond} and min_disparity {lowest}: they must span 1 to {MAX_DISPARITIES} pixels"
        )
    return int(lowest), int(beyond - lowest)


def _check_model(model: str, cells: int) -> None:
    if not isinstance(model, str) or model not in MODELS:
        raise InputError(f"model is {model!r}: choose one of {', '.join(MODELS)}")
    if model not in SEMI_GLOBAL and cells > MAX_THESIS_CELLS:
        raise InputError(
            f"model {model!r} takes at most {MAX_THESIS_CELLS} pixels x disparities, not {cells}: "
            "use 'fast' or 'fine', or smaller images"
        )
