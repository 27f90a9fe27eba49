"""Chapter 4's five models, as the stages of one chain (Martins 2013, figure 4.5)."""

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.stereo.filling import fill_with_background
from cortex_vision_ros.stereo.thesis import enhancement, viewpoints
from cortex_vision_ros.stereo.thesis.line_edge import line_edge_model


def estimate(
    left: Array, right: Array, lowest: int, count: int, model: str, dense: bool, fractions: bool = True
) -> tuple[Array, dict[str, Array]]:
    """HxW float32 disparity, and the maps on the way to it: `viewpoints`, HxWx3, and `lines`, where a model has them.

    The eyes are uint8, HxWx3 BGR or HxW. The thesis fills every cell; unless `dense`, those that it had to guess are
    NaN. Without `fractions` the winners are whole pixels, as in the thesis.
    """
    layers = {}
    if model == "l":
        matched = viewpoints.luminance_model(left, right, lowest, count, fractions)
    elif model == "ledm":
        matched = line_edge_model(left, right, lowest, count)
        layers["lines"] = matched.copy()
    else:
        maps = viewpoints.viewpoint_maps(left, right, lowest, count, fractions)
        layers["viewpoints"] = maps.transpose(1, 2, 0)
        matched = viewpoints.fused(maps)
    is_enhanced = model in ("lcve", "lcvb")
    if not dense and not is_enhanced:
        return matched, layers

    disparity = fill_with_background(viewpoints.filled_along_rows(matched), lowest)  # a row may have no active cell
    if is_enhanced:
        layers["lines"] = line_edge_model(left, right, lowest, count)
        disparity = enhancement.enhanced(disparity, layers["lines"], left, lowest)
    if model == "lcvb":
        disparity = enhancement.circular_median(disparity, lowest)
    if not dense:
        disparity[np.isnan(matched)] = np.nan
    return disparity, layers
