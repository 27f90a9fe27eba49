"""What the MobileNets, the silhouette and the colours say of a view. A gallery's are kept between runs."""

from collections.abc import Sequence

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.networks import cache
from cortex_vision_ros.networks.features import NETWORKS, SIDE, run_networks
from cortex_vision_ros.recognition.model import PerView
from cortex_vision_ros.teaching.views import ObjectView, StoredView, unit

VERSION = 1  # raise it when a description changes, so that kept ones are not used
OUTLINE_GRID = 10  # cells a side
OUTLINE_DIRECTIONS = 12  # 30 degrees apart

# Where each cue's unit vector lies in a description's.
NETWORK = slice(0, 2 * 1280)
SILHOUETTE = slice(NETWORK.stop, NETWORK.stop + OUTLINE_DIRECTIONS * OUTLINE_GRID**2)  # zeros with no mask
COLOURS = slice(SILHOUETTE.stop, SILHOUETTE.stop + 16 * 16 * 4)


def _describe(view: ObjectView) -> Array:
    """Its float32 cues: see NETWORK, SILHOUETTE and COLOURS."""
    small, large = run_networks(view.alone(SIDE)[None])
    network = unit(np.r_[unit(small[0]), unit(large[0])])
    return np.r_[network, _silhouette(view), _colours(view)]


def _with_mirror(view: ObjectView) -> Array:
    return np.array([describe(view), _describe(view.mirrored())], np.float16)


describe = PerView(_describe)
_remembered_with_mirror = PerView(_with_mirror)


def examples_of(views: Sequence[ObjectView | StoredView]) -> Array:
    """2N rows of float32 cues: each view's, followed by its mirror image's."""
    stored = [view for view in views if isinstance(view, StoredView)]
    kept = _cached_examples(stored) if stored else {}
    pairs = [kept[view.digest] if isinstance(view, StoredView) else _remembered_with_mirror(view) for view in views]
    return np.concatenate(pairs, dtype=np.float32)


def _cached_examples(views: list[StoredView]) -> dict[str, Array]:
    """By digest. Only new views are decoded and described, and those that the gallery has lost are dropped."""
    name = "views-" + cache.digest_of(views[0].gallery, VERSION, NETWORKS)
    kept = cache.load(name)
    cached = dict(zip(kept.get("digests", ()), kept.get("cues", ()), strict=True))
    cues = {}
    for digest, view in {view.digest: view for view in views}.items():
        if digest in cached:
            cues[digest] = cached[digest]
        else:
            cues[digest] = _with_mirror(view.load())
    if cues.keys() != cached.keys():
        cache.save(name, {"digests": np.array(list(cues)), "cues": np.array(list(cues.values()))})
    return cues


def _silhouette(view: ObjectView) -> Array:
    """Where the outline faces which way."""
    cover = cv2.GaussianBlur(view.cover(64, margin=0.05), (0, 0), 0.6)
    strength, direction = cv2.cartToPolar(cv2.Sobel(cover, cv2.CV_32F, 1, 0), cv2.Sobel(cover, cv2.CV_32F, 0, 1))
    grids = []
    for angle in np.linspace(0, 2 * np.pi, OUTLINE_DIRECTIONS, endpoint=False, dtype=np.float32):
        tuning = cv2.pow(np.maximum(np.cos(direction - angle), 0), 8)
        facing = cv2.GaussianBlur(strength * tuning, (0, 0), 2)
        grids.append(cv2.resize(facing, (OUTLINE_GRID, OUTLINE_GRID), interpolation=cv2.INTER_AREA))
    return unit(np.sqrt(grids).ravel())


def _colours(view: ObjectView) -> Array:
    """A histogram that is fine in a and b, and coarse in lightness."""
    mask = None if view.mask is None else view.mask.view(np.uint8)
    lab = cv2.cvtColor(view.image, cv2.COLOR_BGR2Lab)
    counts = cv2.calcHist([lab], channels=[1, 2, 0], mask=mask, histSize=[16, 16, 4], ranges=[48, 208, 48, 208, 0, 256])
    return unit(np.sqrt(cv2.GaussianBlur(np.asarray(counts), (3, 3), 0.6)).ravel())
