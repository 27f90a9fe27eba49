"""cortex-vision gallery: list, rename or forget what was taught, or one view of it."""

import itertools
import math
from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Iterable
from pathlib import Path

import cv2
import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import size_of
from cortex_vision_ros.cli.options import add_gallery
from cortex_vision_ros.cli.outputs import check_output
from cortex_vision_ros.teaching.gallery import Gallery, GalleryEntry
from cortex_vision_ros.teaching.views import ObjectView

ARGUMENTS = {"list": (), "views": ("name",), "rename": ("old", "new"), "forget": ("name",)}
TILE_PX = 128  # the side of a view in a preview
TILES_A_ROW = 16


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    commands = {action: actions.add_parser(action) for action in ARGUMENTS}
    for action, names in ARGUMENTS.items():
        add_gallery(commands[action])
        for name in names:
            commands[action].add_argument(name)
    commands["views"].add_argument("--preview", type=Path, metavar="PNG", help="save the views with their numbers")
    commands["forget"].add_argument("--view", type=int, metavar="NUMBER", help="only this view, as `views` lists it")


def run(options: Namespace) -> None:
    gallery = Gallery(options.gallery)
    if options.gallery:
        gallery.require_file()
    if options.action == "views":
        if options.preview:
            check_output("--preview", options.preview, gallery=gallery)
        _list_views(gallery.numbered_views(options.name), options.preview)
        return
    if options.action == "rename":
        gallery.rename(options.old, options.new)
    elif options.action == "forget" and options.view is not None:
        gallery.forget_view(options.name, options.view)
    elif options.action == "forget":
        gallery.forget(options.name)

    entries = gallery.catalogue().entries
    if entries:
        print(f"{gallery.path} holds {len(entries)}:")
    else:
        print(f"{gallery.path} holds nothing")
    for name, entry in entries.items():
        print(f"  {name}  ({_description(entry)})")


def save_preview(path: Path, views: Collection[ObjectView], numbers: Iterable[int] = ()) -> None:
    """A PNG of the views side by side, each with its number if it has one."""
    columns = min(len(views), TILES_A_ROW)
    rows = math.ceil(len(views) / columns)
    sheet = np.zeros((rows * TILE_PX, columns * TILE_PX, 3), np.uint8)
    for place, (view, number) in enumerate(itertools.zip_longest(views, numbers)):
        tile = view.alone(TILE_PX)
        if number is not None:
            for shade, thickness in ((0, 4), (255, 1)):
                cv2.putText(tile, str(number), (4, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (shade,) * 3, thickness)
        row, column = divmod(place, columns)
        sheet[row * TILE_PX : (row + 1) * TILE_PX, column * TILE_PX : (column + 1) * TILE_PX] = tile
    try:
        path.write_bytes(cv2.imencode(".png", sheet)[1].tobytes())
    except OSError as error:
        raise InputError(f"--preview {path} cannot be written ({error.strerror}): give another path") from None


def _list_views(views: dict[int, ObjectView], preview: Path | None) -> None:
    for number, view in views.items():
        width, height = size_of(view.image)
        print(f"  {number}  ({width}x{height}, {'with' if view.is_outlined else 'no'} mask)")
    if preview:
        save_preview(preview, views.values(), views.keys())


def _description(entry: GalleryEntry) -> str:
    parts = [entry.kind, f"{entry.view_count} views"]
    if entry.context.reach:
        parts.append(f"reach {entry.context.reach:g} m")
    if entry.context.expected:
        parts.append(f"expects {', '.join(entry.context.expected)}")
    return ", ".join(parts)
