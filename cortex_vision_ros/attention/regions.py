"""What attention chooses among: proto-objects, and salient regions outside them."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array, median, size_of
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.segregation.objects import ProtoObject, Segregation

MAX_REGIONS = 8  # besides the objects
REGION_DROP = 0.7  # in log saliency, from a region's peak to its edge: a factor of 2
MAX_PEAK_DROP = 3.0  # and from the strongest peak to the weakest that counts: a factor of 20


@dataclass(frozen=True, eq=False)
class Fixation:
    x: float  # pixels
    y: float
    window: tuple[int, int, int, int]  # x, y, width and height of its region
    saliency: float  # 0 to 1
    motion: float = 0.0  # 0 to 1
    point: Array | None = None  # on the surface there, in metres in the optical frame, where depth is known
    proto_object: ProtoObject | None = None
    match: str = ""  # the `look_for` that it matches

    @property
    def track_id(self) -> int:
        return self.proto_object.track_id if self.proto_object else 0


def on_objects(segmentation: Segregation, log_saliency: Array, motion: Array) -> list[Fixation]:
    """One on each object in view. `log_saliency` and `motion` are small maps."""
    labels = cv2.resize(segmentation.labels, size_of(log_saliency), interpolation=cv2.INTER_NEAREST).ravel()
    cells = np.maximum(np.bincount(labels, minlength=len(segmentation.objects) + 1), 1)

    def mean_by_label(plane: Array) -> Array:
        return np.bincount(labels, plane.ravel(), len(cells)) / cells

    saliencies = mean_by_label(np.exp(log_saliency - log_saliency.max()))
    motions = mean_by_label(motion)
    fixations = []
    for proto_object in segmentation.objects:
        left, top, width, _ = proto_object.window
        if width == 0:
            continue
        x, y = _interior_point(segmentation.labels[proto_object.region] == proto_object.label)
        label = proto_object.label
        fixations.append(
            Fixation(
                left + x, top + y, proto_object.window, saliencies[label], motions[label], proto_object=proto_object
            )
        )
    return fixations


def _interior_point(mask: Array) -> tuple[float, float]:
    """The centroid, or the nearest place to it that is well inside: a banana's centroid is not on the banana."""
    step = max(1, min(mask.shape) // 16)
    padded = cv2.copyMakeBorder(mask[::step, ::step].astype(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    if not padded.any():  # so thin that the steps missed it
        return _deep_centroid(mask.astype(np.float32))
    x, y = _deep_centroid(cv2.distanceTransform(padded, cv2.DIST_L1, 3))
    return step * (x - 1), step * (y - 1)


@kernel
def _deep_centroid(depth_inside: Array) -> tuple[float, float]:
    y, x = np.nonzero(depth_inside)
    deep_y, deep_x = np.nonzero(depth_inside > 0.5 * depth_inside.max())
    nearest = np.argmin((deep_x - x.mean()) ** 2 + (deep_y - y.mean()) ** 2)
    return float(deep_x[nearest]), float(deep_y[nearest])


def on_peaks(log_saliency: Array, motion: Array, taken: Array, scale: float) -> list[Fixation]:
    """Each peak grown into the region that it tops, outside the cells that are `taken`. A cell is `scale` pixels."""
    free = np.where(taken, np.float32(-1e3), log_saliency)
    is_peak = log_saliency == cv2.dilate(log_saliency, np.ones((5, 5), np.uint8))
    rows, columns = np.nonzero(is_peak & (free > free.max() - MAX_PEAK_DROP) & ~taken)
    claimed = np.zeros((log_saliency.shape[0] + 2, log_saliency.shape[1] + 2), np.uint8)  # floodFill's mask has a rim
    flags = cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY | 4
    regions = []
    for peak in np.argsort(-log_saliency[rows, columns], kind="stable"):
        x = int(columns[peak])
        y = int(rows[peak])
        if claimed[y : y + 3, x : x + 3].any():
            continue
        _, _, _, bounds = cv2.floodFill(free, claimed, (x, y), 0, loDiff=REGION_DROP, upDiff=0, flags=flags)
        saliency = float(np.exp(log_saliency[y, x] - log_saliency.max()))
        regions.append(at_cell(x, y, bounds, scale, saliency, float(motion[y, x])))
        if len(regions) == MAX_REGIONS:
            break
    return regions


def at_cell(x: float, y: float, window: Sequence[int], scale: float, saliency: float, motion: float = 0.0) -> Fixation:
    """From a place and a window on a small map, whose cells are `scale` pixels."""
    left, top, width, height = (round(side * scale) for side in window)
    return Fixation((x + 0.5) * scale - 0.5, (y + 0.5) * scale - 0.5, (left, top, width, height), saliency, motion)


def surface_point(fixation: Fixation, depth: Array, rig: StereoRig) -> Array | None:
    """What is fixated, in metres in the optical frame. With no depth there, its object's centre or None."""
    x = round(fixation.x)
    y = round(fixation.y)
    around = depth[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3]
    valid = around[around > 0]
    if len(valid):
        return rig.point_at(fixation.x, fixation.y, median(valid))
    return fixation.proto_object.center if fixation.proto_object else None
