"""Pictures of a percept, for people. They are HxWx3 uint8, BGR."""

import colorsys
import itertools
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.attention.regions import Fixation
from cortex_vision_ros.base.images import Array, colour
from cortex_vision_ros.base.settings import Settings, setting
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.gist.shapes import Shape
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.segregation.objects import UNKNOWN, ProtoObject
from cortex_vision_ros.viewer.plans import why_no_grasp

Colour = tuple[int, int, int]
WHITE = (255, 255, 255)
BLACK = (20, 20, 20)
SHAPE_COLOUR = (255, 230, 120)
TARGET_COLOUR = (80, 255, 80)
FONT = cv2.FONT_HERSHEY_SIMPLEX
LINE_FILL = 0.9  # of the picture's width, since some lines have wider letters than others
TINT = 0.28  # the opacity of an object's mask
HUE_STEP = 0.618  # turns between consecutive ids: the golden ratio keeps their colours apart
SHOWN_IDS = 10_000  # live ids are long, so a picture has only their last digits
# A unit cube. An edge joins two corners whose indices differ in one bit.
CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
EDGES = np.array([(a, b) for a, b in itertools.combinations(range(8), 2) if a ^ b in (1, 2, 4)])


@dataclass(frozen=True)
class ViewerSettings(Settings):
    scan_path: int = setting(5, "How many fixations the overlay shows.", within=(0, 100))
    shapes: bool = setting(True, "Draw the geometric shapes.")


def track_colour(track_id: int) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(track_id * HUE_STEP % 1, 0.75, 255)
    return round(blue), round(green), round(red)


def shown_id(track_id: int) -> int:
    """1 to SHOWN_IDS."""
    return 1 + (track_id - 1) % SHOWN_IDS


def caption(proto_object: ProtoObject) -> str:
    name, score = proto_object.ranking[0]
    if name == UNKNOWN:
        return f"{shown_id(proto_object.track_id)} {name}"
    return f"{shown_id(proto_object.track_id)} {name} {score:.0%}"


def overlay(percept: Percept, settings: ViewerSettings) -> Array:
    """The left image with its shapes, objects and scan path."""
    canvas = colour(percept.frame.left).copy()
    if settings.shapes:
        draw_shapes(canvas, percept.shapes)
    for proto_object in percept.objects:
        _draw_object(canvas, proto_object, percept.labels, percept.frame.rig)
    draw_scan_path(canvas, percept.fixations[: settings.scan_path])
    _draw_target(canvas, percept)
    for proto_object in percept.objects:
        x, y, _, _ = proto_object.window
        write(canvas, caption(proto_object), x, y - 4, track_colour(proto_object.track_id))
    write_footnote(canvas, _what_is_missing(percept))
    return canvas


def _what_is_missing(percept: Percept) -> str:
    if percept.blind:
        return f"no objects: {percept.blind}"
    if percept.targets and (reason := why_no_grasp(percept, percept.targets[0].track_id)):
        return f"no grasp: {reason}"
    return ""


def _draw_object(canvas: Array, proto_object: ProtoObject, labels: Array, rig: StereoRig | None) -> None:
    object_colour = track_colour(proto_object.track_id)
    area = canvas[proto_object.region]
    if area.size and proto_object.label:
        blue, green, red = (TINT * channel for channel in object_colour)
        tinted = cv2.add(cv2.convertScaleAbs(area, alpha=1 - TINT), (blue, green, red, 0))
        mask = labels[proto_object.region] == proto_object.label
        cv2.copyTo(tinted, mask.view(np.uint8), area)
    cv2.polylines(canvas, list(box_edges(proto_object, rig)), False, object_colour, 1, cv2.LINE_AA)


def box_edges(proto_object: ProtoObject, rig: StereoRig | None) -> Array:
    """Nx2x2 int32 pixels: the ends of its box's twelve edges, or of none if it reaches behind the camera."""
    if rig is not None:
        corners = rig.pixel_of(proto_object.center + (CORNERS * proto_object.size) @ proto_object.axes.T)
        if (corners[:, 2] > 0.01).all():
            return np.rint(corners[EDGES, :2]).astype(np.int32)
    return np.empty((0, 2, 2), np.int32)


def _draw_target(canvas: Array, percept: Percept) -> None:
    if not percept.targets:
        return
    x, y, width, height = percept.targets[0].window
    cv2.rectangle(canvas, (x - 3, y - 3), (x + width + 2, y + height + 2), TARGET_COLOUR, 2)
    hand = percept.target_hand
    if hand is not None and percept.frame.rig:
        line = [np.rint(percept.frame.rig.pixel_of(hand)[:, :2]).astype(np.int32)]
        cv2.polylines(canvas, line, False, BLACK, 5, cv2.LINE_AA)
        cv2.polylines(canvas, line, False, TARGET_COLOUR, 3, cv2.LINE_AA)


def draw_shapes(canvas: Array, shapes: Sequence[Shape]) -> None:
    outlines = [np.rint(shape.outline()).astype(np.int32) for shape in shapes]
    cv2.polylines(canvas, outlines, True, SHAPE_COLOUR, 1, cv2.LINE_AA)


def draw_scan_path(canvas: Array, fixations: Sequence[Fixation]) -> None:
    """The focus is the ring."""
    places = [(round(fixation.x), round(fixation.y)) for fixation in fixations]
    for start, end in itertools.pairwise(places):
        cv2.line(canvas, start, end, WHITE, 1, cv2.LINE_AA)
    for order, place in enumerate(places):
        radius = 2 if order else 11
        cv2.circle(canvas, place, radius, BLACK, 4, cv2.LINE_AA)
        cv2.circle(canvas, place, radius, WHITE, 2, cv2.LINE_AA)


def write(canvas: Array, text: str, x: int, y: int, background: Colour = WHITE) -> None:
    """On a label whose bottom left corner is at x, y, moved into the picture if need be."""
    scale = _font_scale(canvas)
    (width, height), descent = cv2.getTextSize(text, FONT, scale, 1)
    x = max(min(x, canvas.shape[1] - width - 4), 0)
    y = max(y, height + descent + 3)
    cv2.rectangle(canvas, (x, y - height - descent - 3), (x + width + 4, y), background, -1)
    cv2.putText(canvas, text, (x + 2, y - descent - 1), FONT, scale, BLACK, 1, cv2.LINE_AA)


def write_footnote(canvas: Array, text: str) -> None:
    """At the bottom of the picture, on as many lines as it needs."""
    if not text:
        return
    (width, height), descent = cv2.getTextSize(text, FONT, _font_scale(canvas), 1)
    letters = max(int(LINE_FILL * len(text) * canvas.shape[1] / width), 1)
    for number, line in enumerate(reversed(textwrap.wrap(text, letters))):
        write(canvas, line, 0, canvas.shape[0] - number * (height + descent + 3))


def _font_scale(canvas: Array) -> float:
    return 0.42 * max(1, canvas.shape[1] / 800)


def depth_picture(depth: Array) -> Array:
    """Of HxW metres. Near is warm, and unknown is black."""
    nearness = 1 / depth
    sample = nearness[::4, ::4]
    known = sample[np.isfinite(sample)]
    far, near = np.percentile(known, (1, 99.5)) if len(known) else (0, 1)
    levels = np.nan_to_num(12 + 235 * (nearness - far) / (near - far + 0.02))
    picture = cv2.applyColorMap(levels.clip(0, 255).astype(np.uint8), cv2.COLORMAP_TURBO)
    picture[np.isnan(depth)] = 0
    return picture


def saliency_heat(saliency: Array) -> Array:
    """Of HxW saliency, 0 to 1."""
    return cv2.applyColorMap((255 * np.sqrt(saliency)).astype(np.uint8), cv2.COLORMAP_INFERNO)


def saliency_picture(image: Array, saliency: Array) -> Array:
    """HxW saliency, 0 to 1, over its image."""
    return cv2.addWeighted(colour(image), 0.3, saliency_heat(saliency), 0.8, 0)


def side_by_side(pictures: dict[str, Array]) -> Array:
    """Pictures of one height, by their titles."""
    titled = [picture.copy() for picture in pictures.values()]
    for title, picture in zip(pictures, titled, strict=True):
        write(picture, title, 0, 0)
    return np.hstack(titled)
