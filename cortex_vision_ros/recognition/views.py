"""One look at one thing, and the cues that recognisers take from it."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array, check_same_size, checked, checked_depth, colour, shrunk, size_of

LONGEST_SIDE = 480  # of a view as it is kept


@dataclass(frozen=True, eq=False)
class View:
    image: Array  # BGR
    mask: Array | None = None
    depth: Array | None = None
    length: float | None = None  # the thing's longest side in metres

    @classmethod
    def checked(cls, image: Any, mask: Any = None, depth: Any = None, length: float | None = None) -> "View":
        """A copy of the part that matters."""
        image = colour(checked(image))
        depth = None if depth is None else checked_depth(depth, image)
        if mask is None:
            return cls(image, None, depth, length).cut(np.s_[:, :])
        if not isinstance(mask, np.ndarray) or mask.ndim != 2:
            raise InputError(
                f"mask is {getattr(mask, 'shape', type(mask).__name__)}: give an HxW array, non-zero on the object"
            )
        check_same_size(image, mask, "mask")
        x, y, width, height = cv2.boundingRect((mask != 0).view(np.uint8))
        if not width:
            raise InputError("mask is empty: make it non-zero on the object, or give None")
        rim = max(width, height) // 8 + 2
        return cls(image, mask != 0, depth, length).cut(
            np.s_[max(y - rim, 0) : y + height + rim, max(x - rim, 0) : x + width + rim]
        )

    def cut(self, region: tuple[slice, slice]) -> "View":
        image = shrunk(self.image[region], LONGEST_SIDE).copy()

        def alike(plane: Array) -> Array:
            return cv2.resize(plane[region].astype(np.float32), size_of(image), interpolation=cv2.INTER_NEAREST)

        mask = None if self.mask is None else alike(self.mask) > 0
        return View(
            image,
            mask if mask is not None and mask.any() else None,
            None if self.depth is None else alike(self.depth),
            self.length,
        )

    def mirrored(self) -> "View":
        planes = {name: getattr(self, name) for name in ("image", "mask", "depth")}
        return replace(self, **{name: plane[:, ::-1].copy() for name, plane in planes.items() if plane is not None})

    def framed(self, plane: Array, side: int, margin: float = 0.08) -> Array:
        """A plane of this view as a square: centred on the mask and undistorted, or with no mask, stretched."""
        if self.mask is None:
            shrinking = min(plane.shape[:2]) > side
            return cv2.resize(plane, (side, side), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)
        x, y, width, height = cv2.boundingRect(self.mask.view(np.uint8))
        scale = side / (max(width, height) * (1 + 2 * margin))
        shift = (side - 1) / 2 - scale * np.array([x + (width - 1) / 2, y + (height - 1) / 2])
        plane = cv2.GaussianBlur(plane, (0, 0), 0.3 / scale) if scale < 0.7 else plane
        return cv2.warpAffine(
            plane, np.c_[scale * np.eye(2), shift], (side, side), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )

    def cover(self, side: int, margin: float = 0.08) -> Array:
        """How much of each pixel of that square is the object."""
        if self.mask is None:
            return np.ones((side, side), np.float32)
        rimmed = View(self.image, np.pad(self.mask, 2))
        return np.clip(rimmed.framed(cv2.blur(np.pad(self.mask, 2).astype(np.float32), (3, 3)), side, margin), 0, 1)

    def alone(self, side: int, background: int = 128) -> Array:
        """The object on a plain ground."""
        picture = self.framed(self.image, side)
        if self.mask is None:
            return picture
        cover = self.cover(side)
        return cv2.blendLinear(picture, np.full_like(picture, background), cover, 1 - cover)


def unit(vectors: Array) -> Array:
    return (vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)).astype(np.float32)


def standardised(values: Array) -> Array:
    """Flat, with mean 0 and deviation 1."""
    values = values.astype(np.float32).ravel()
    return (values - values.mean()) / (values.std() + np.float32(1e-6))


def disparity_cue(view: View, side: int, margin: float = 0.08) -> Array:
    """Standardised inverse depth, with the object's farthest where it is unknown; zeros if there is none."""
    known = (
        np.zeros(1, bool)
        if view.depth is None
        else np.isfinite(view.depth) & (True if view.mask is None else view.mask)
    )
    if view.depth is None or not known.any():
        return np.zeros(side * side, np.float32)
    far, near = np.percentile(1 / view.depth[known], (3, 99))
    return standardised(
        view.framed(np.where(known, np.clip(1 / view.depth, far, near), far).astype(np.float32), side, margin)
    )
