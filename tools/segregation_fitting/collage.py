"""New clutter from a few recordings: things are cut from one frame and set down on the table of another."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from rendering.paints import log_uniform

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.segregation.cloud import cloud_of
from cortex_vision_ros.segregation.planes import find_planes
from cortex_vision_ros.stereo.depth import Depth
from segregation_fitting.examples import LARGEST, UNSCORED, Frame

MAX_OVERLAP = 0.35  # of either of two things


@dataclass(frozen=True)
class Table:
    """A recorded frame in cells."""

    frame: Frame
    nearness: Array  # the inverse depth of its table's plane, everywhere


def table_of(frame: Frame) -> Table | None:
    view = cloud_of(frame.image, Depth(frame.depth), frame.rig)
    planes = find_planes(view, LARGEST, None)
    if not planes:
        return None
    rig = StereoRig.pinhole(*view.shape[::-1], view.focal, frame.rig.baseline)
    nearness = rig.rays @ planes[0].normal / (planes[0].center @ planes[0].normal)
    return Table(Frame(view.bgr, view.depth.copy(), rig, view.cells(frame.labels).copy()), nearness.astype(np.float32))


def collage(random: Generator, tables: list[Table]) -> Frame:
    base = tables[random.integers(len(tables))]
    image = base.frame.image.copy()
    nearness = 1 / base.frame.depth
    labels = base.frame.labels.copy()
    height, width = labels.shape
    for label in range(100, 100 + random.integers(2, 12)):
        donor = tables[random.integers(len(tables))]
        choices = np.flatnonzero(np.bincount(donor.frame.labels.ravel(), minlength=256)[1:UNSCORED] > 150) + 1
        if not len(choices):
            continue
        cut = (donor.frame.labels == random.choice(choices)).view(np.uint8)
        x, y, across, down = cv2.boundingRect(cut)
        middle = x + across / 2, y + down / 2
        zoom = log_uniform(random, 0.6, 1.15)
        warp = cv2.getRotationMatrix2D(middle, random.normal(0, 8), zoom)
        warp[:, 2] += random.normal((0.5, 0.58), (0.18, 0.15)) * (width, height) - middle
        cover = cv2.warpAffine(cut.astype(np.float32), warp, (width, height))
        mask = cover > 0.5
        sizes = np.bincount(labels.ravel(), minlength=256)
        hidden = np.bincount(labels[mask], minlength=256)
        crowded = (hidden > MAX_OVERLAP * sizes)[1:UNSCORED].any() or hidden[1:].sum() > MAX_OVERLAP * mask.sum()
        if crowded or not mask.any() or base.nearness[mask].min() < 0.6:
            continue
        raised = cv2.warpAffine(1 / donor.frame.depth - donor.nearness, warp, (width, height), flags=cv2.INTER_NEAREST)
        ours = base.nearness + raised * zoom * base.nearness[mask].mean() / donor.nearness[cut > 0].mean()
        # It goes behind a thing only if most of their overlap says so, or the two would cut through each other.
        for other in np.flatnonzero(hidden[1:]) + 1:
            overlap = mask & (labels == other)
            if np.mean(nearness[overlap] > ours[overlap]) > 0.5:
                cover[labels == other] = 0
        mask = cover > 0.5
        image = cv2.blendLinear(cv2.warpAffine(donor.frame.image, warp, (width, height)), image, cover, 1 - cover)
        labels[mask] = label
        spilt = (cv2.dilate(mask.view(np.uint8), None) > 0) & (labels == 0)  # as depth spills over an outline
        nearness[mask | spilt] = ours[mask | spilt]
    return Frame(image, np.where(nearness > 0.1, 1 / nearness, np.float32("nan")), base.frame.rig, labels)
