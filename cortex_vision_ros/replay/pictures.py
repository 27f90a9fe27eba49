"""A folder of pictures as views. NAME.mask.png and NAME.depth.png (millimetres) go with NAME.jpg where they exist."""

from pathlib import Path

import cv2

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import metres_from, read_image
from cortex_vision_ros.replay.folders import pictures_in
from cortex_vision_ros.teaching.gallery import MAX_VIEWS
from cortex_vision_ros.teaching.views import ObjectView


def views_in(folder: Path) -> list[ObjectView]:
    files = pictures_in(folder) if folder.is_dir() else [folder]
    files = [file for file in files if not file.stem.endswith((".mask", ".depth"))]
    if not 0 < len(files) <= MAX_VIEWS:
        raise InputError(f"{folder} has {len(files)} pictures: give 1 to {MAX_VIEWS} PNG or JPEG files")
    return list(map(_view, files))


def picture_files(folder: Path) -> list[Path]:
    """All that `views_in` may read, masks and depth included."""
    return pictures_in(folder) if folder.is_dir() else [folder, *_mask_and_depth(folder)]


def _mask_and_depth(file: Path) -> tuple[Path, Path]:
    return file.with_suffix(".mask.png"), file.with_suffix(".depth.png")


def _view(file: Path) -> ObjectView:
    image = read_image(file)
    mask_file, depth_file = _mask_and_depth(file)
    try:
        mask = read_image(mask_file, cv2.IMREAD_COLOR).max(axis=2) > 0 if mask_file.exists() else None
        depth = metres_from(read_image(depth_file, cv2.IMREAD_ANYDEPTH)) if depth_file.exists() else None
        return ObjectView.checked(image, mask, depth)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
