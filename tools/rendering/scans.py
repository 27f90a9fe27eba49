"""Scanned things, from Wavefront OBJ files with a texture of the same name beside each."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array
from rendering.raycast import Materials


@dataclass(frozen=True)
class Scan:
    size: Array  # metres
    corners: Array  # triangles x 3 x 3, from -1 to 1
    colours: Array  # triangles x 3, BGR


def read_scan(path: Path) -> Scan:
    """Of triangles, in metres, with z up."""
    lines = [line.split() for line in path.read_text().splitlines()]
    vertices = np.array([line[1:4] for line in lines if line[:1] == ["v"]], float)
    places = np.array([line[1:3] for line in lines if line[:1] == ["vt"]], float)
    faces = np.array([[corner.split("/")[:2] for corner in line[1:]] for line in lines if line[:1] == ["f"]], int) - 1
    texture = cv2.imread(str(path.with_suffix(".jpg")))[::-1]
    columns, rows = (places[faces[..., 1]].mean(axis=1).clip(0, 0.9999) * texture.shape[1::-1]).astype(int).T
    size = np.ptp(vertices, axis=0)
    return Scan(size, (2 * (vertices - vertices.min(axis=0)) / size - 1)[faces[..., 0]], texture[rows, columns])


@cache
def scans_in(folder: Path) -> list[Scan]:
    return [read_scan(path) for path in sorted(folder.glob("*.obj"))]


def with_scans(textures: Array, scans: list[Scan]) -> Materials:
    corners = np.concatenate([scan.corners for scan in scans])
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) + 1e-12
    first_triangles = np.cumsum([0, *(len(scan.corners) for scan in scans)])
    return Materials(textures, first_triangles, corners, normals, np.concatenate([scan.colours for scan in scans]))
