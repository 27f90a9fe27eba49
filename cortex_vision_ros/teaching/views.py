"""One picture of one object, and the cues that recognisers take from it."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array, check_same_size, checked, checked_depth, colour, shrunk, size_of
from cortex_vision_ros.segregation.objects import ProtoObject, Segregation

LONGEST_SIDE = 480  # pixels, of a view as it is kept
MARGIN = 0.08  # round a framed object, as a share of its longer side


@dataclass(frozen=True, eq=False)
class ObjectView:
    image: Array  # HxWx3 uint8 BGR
    mask: Array | None = None  # HxW bool, true on the thing
    depth: Array | None = None  # HxW float32 metres, NaN where unknown
    length: float | None = None  # the thing's longest side in metres

    @classmethod
    def checked(
        cls, image: Array, mask: Array | None = None, depth: Array | None = None, length: float | None = None
    ) -> "ObjectView":
        """A copy of the part that matters, from a user's arrays. The mask may have any dtype."""
        image = colour(checked(image))
        if depth is not None:
            depth = checked_depth(depth, image)
        if mask is None:
            return cls(image, None, depth, length).cut(np.s_[:, :])

        if not isinstance(mask, np.ndarray) or mask.ndim != 2:
            found = getattr(mask, "shape", type(mask).__name__)
            raise InputError(f"mask is {found}: give an HxW array, non-zero on the object")
        check_same_size(image, mask, "mask")
        mask = mask != 0
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        if width == 0:
            raise InputError("mask is empty: make it non-zero on the object, or give None")
        rim = max(width, height) // 8 + 2
        rows = slice(max(y - rim, 0), y + height + rim)
        columns = slice(max(x - rim, 0), x + width + rim)
        return cls(image, mask, depth, length).cut((rows, columns))

    @property
    def is_outlined(self) -> bool:
        return self.mask is not None

    def cut(self, region: tuple[slice, slice]) -> "ObjectView":
        """A copy of these rows and columns, shrunk to LONGEST_SIDE."""
        image = shrunk(self.image[region], LONGEST_SIDE).copy()

        def cut_alike(plane: Array) -> Array:
            return cv2.resize(plane[region].astype(np.float32), size_of(image), interpolation=cv2.INTER_NEAREST)

        mask = None if self.mask is None else cut_alike(self.mask) > 0
        if mask is not None and not mask.any():
            mask = None
        depth = None if self.depth is None else cut_alike(self.depth)
        return ObjectView(image, mask, depth, self.length)

    def mirrored(self) -> "ObjectView":
        mask = None if self.mask is None else self.mask[:, ::-1].copy()
        depth = None if self.depth is None else self.depth[:, ::-1].copy()
        return ObjectView(self.image[:, ::-1].copy(), mask, depth, self.length)

    def framed(self, plane: Array, side: int, margin: float = MARGIN) -> Array:
        """A plane of this view as a square: centred on the mask and undistorted, or with no mask, stretched."""
        if self.mask is None:
            shrinking = min(plane.shape[:2]) > side
            return cv2.resize(plane, (side, side), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)
        x, y, width, height = cv2.boundingRect(self.mask.view(np.uint8))
        scale = side / (max(width, height) * (1 + 2 * margin))
        middle = np.array([x + (width - 1) / 2, y + (height - 1) / 2])
        to_square = np.c_[scale * np.eye(2), (side - 1) / 2 - scale * middle]
        if scale < 0.7:  # a warp does not filter what it shrinks
            plane = cv2.GaussianBlur(plane, (0, 0), 0.3 / scale)
        return cv2.warpAffine(plane, to_square, (side, side), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)

    def cover(self, side: int, margin: float = MARGIN) -> Array:
        """How much of each pixel of that square is the object: float32, 0 to 1."""
        if self.mask is None:
            return np.ones((side, side), np.float32)
        rimmed = np.pad(self.mask, 2)  # or a mask that touches the border would be smeared outwards
        soft = cv2.blur(rimmed.astype(np.float32), (3, 3))
        return np.clip(ObjectView(self.image, rimmed).framed(soft, side, margin), 0, 1)

    def alone(self, side: int, background: int = 128) -> Array:
        """The object on a plain ground, as a square of uint8 BGR."""
        picture = self.framed(self.image, side)
        if self.mask is None:
            return picture
        cover = self.cover(side)
        return cv2.blendLinear(picture, np.full_like(picture, background), cover, 1 - cover)


@dataclass(frozen=True, eq=False)
class StoredView:
    """A view in a gallery, which is decoded only if it is needed."""

    gallery: str  # the file's path
    number: int  # by which the user lists and forgets it
    digest: str  # of its image and mask
    is_outlined: bool
    load: Callable[[], ObjectView]


def object_view(image: Array, depth: Array, segmentation: Segregation, proto_object: ProtoObject) -> ObjectView:
    """The object cut out of an HxW or HxWx3 uint8 image and its HxW metres."""
    x, y, width, height = proto_object.window
    rim = max(width, height) // 8 + 2
    region = np.s_[max(y - rim, 0) : y + height + rim, max(x - rim, 0) : x + width + rim]
    mask = segmentation.labels[region] == proto_object.label
    return ObjectView(colour(image[region]), mask, depth[region], float(proto_object.size.max())).cut(np.s_[:, :])


def unit(vectors: Array) -> Array:
    """As float32, with length 1 along the last axis. A zero vector stays zero."""
    return (vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)).astype(np.float32)


def standardised(values: Array) -> Array:
    """Flat float32, with mean 0 and deviation 1."""
    values = values.astype(np.float32).ravel()
    return (values - values.mean()) / (values.std() + np.float32(1e-6))


def disparity_cue(view: ObjectView, side: int) -> Array:
    """side x side values of standardised inverse depth, the object's farthest where unknown; zeros if all is."""
    nothing = np.zeros(side * side, np.float32)
    if view.depth is None:
        return nothing
    known = np.isfinite(view.depth)
    if view.mask is not None:
        known &= view.mask
    if not known.any():
        return nothing
    inverse = 1 / view.depth
    far, near = np.percentile(inverse[known], (3, 99))
    filled = np.where(known, np.clip(inverse, far, near), far).astype(np.float32)
    return standardised(view.framed(filled, side))
