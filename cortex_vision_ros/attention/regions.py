"""The things that attention chooses among: proto-objects, and salient regions outside them."""

from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, median
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.segregation.objects import ProtoObject, Segregation

MOST_REGIONS = 8
REGION_DROP = 0.7  # in the logarithm of saliency, from a region's peak to its edge
FAINTEST = 3.0  # and from the strongest peak to the weakest that counts


@dataclass(frozen=True, eq=False)
class Fixation:
    x: float
    y: float
    window: tuple[int, int, int, int]  # x, y, width and height of its region
    saliency: float  # 0 to 1
    motion: float = 0.0
    point: Array | None = None  # on the surface there, where depth is known
    proto_object: ProtoObject | None = None
    match: str = ""  # the `look_for` that it answers

    @property
    def track_id(self) -> int:
        return self.proto_object.track_id if self.proto_object else 0


def on_objects(found: Segregation, drive: Array, motion: Array) -> list[Fixation]:
    labels = cv2.resize(found.labels, drive.shape[::-1], interpolation=cv2.INTER_NEAREST).ravel()
    cells = np.maximum(np.bincount(labels, minlength=len(found.objects) + 1), 1)
    saliency, moving = (
        np.bincount(labels, plane.ravel(), len(cells)) / cells for plane in (np.exp(drive - drive.max()), motion)
    )
    return [
        Fixation(
            *_heart(found.labels[o.region] == o.label, o.window),
            o.window,
            saliency[o.label],
            moving[o.label],
            proto_object=o,
        )
        for o in found.objects
        if o.window[2]
    ]


def _heart(mask: Array, window: tuple[int, int, int, int]) -> tuple[float, float]:
    """The centroid, or the nearest place to it that is well inside: a banana's centroid is not on the banana."""
    step = max(1, min(mask.shape) // 16)
    inside = cv2.distanceTransform(np.pad(mask[::step, ::step], 1).view(np.uint8), cv2.DIST_L1, 3)[1:-1, 1:-1]
    if not inside.any():
        step, inside = 1, mask
    (y, x), (deep_y, deep_x) = np.nonzero(inside), np.nonzero(inside > 0.5 * inside.max())
    nearest = np.argmin((deep_x - x.mean()) ** 2 + (deep_y - y.mean()) ** 2)
    return float(window[0] + step * deep_x[nearest]), float(window[1] + step * deep_y[nearest])


def on_peaks(drive: Array, motion: Array, taken: Array, scale: float) -> list[Fixation]:
    """Each peak grown into the region that it tops, outside the cells that are `taken`."""
    free = np.where(taken, np.float32(-1e3), drive)
    rows, columns = np.nonzero(
        (drive == cv2.dilate(drive, np.ones((5, 5), np.uint8))) & (free > free.max() - FAINTEST) & ~taken
    )
    claimed, regions = np.zeros((drive.shape[0] + 2, drive.shape[1] + 2), np.uint8), []
    for k in np.argsort(-drive[rows, columns], kind="stable"):
        x, y = int(columns[k]), int(rows[k])
        if claimed[y : y + 3, x : x + 3].any():
            continue
        flags = cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY | 4
        left, top, width, height = (
            round(side * scale) for side in cv2.floodFill(free, claimed, (x, y), 0, REGION_DROP, 0, flags)[3]
        )
        saliency = float(np.exp(drive[y, x] - drive.max()))
        regions.append(
            Fixation(
                (x + 0.5) * scale - 0.5,
                (y + 0.5) * scale - 0.5,
                (left, top, width, height),
                saliency,
                float(motion[y, x]),
            )
        )
        if len(regions) == MOST_REGIONS:
            break
    return regions


def surface_point(fixation: Fixation, depth: Array, rig: StereoRig) -> Array | None:
    x, y = round(fixation.x), round(fixation.y)
    around = depth[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3]
    known = around[around > 0]
    if len(known):
        return rig.point_at(fixation.x, fixation.y, median(known))
    return fixation.proto_object.center if fixation.proto_object else None
