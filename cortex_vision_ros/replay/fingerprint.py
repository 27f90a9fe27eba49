"""A digest of all that a replay's result depends on, by which a batch knows what it need not do again."""

import hashlib
import json
import os
from collections.abc import Collection, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import cortex_vision_ros
from cortex_vision_ros.camera.calibration.reader import calibration_files
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.replay.destination import LOCK, NAMES
from cortex_vision_ros.replay.videos import videos_at
from cortex_vision_ros.teaching.gallery import Gallery

if TYPE_CHECKING:
    from cortex_vision_ros.replay.job import Job


def fingerprint(job: "Job") -> str:
    """Files count by their sizes and times, since reading a fleet's bags to skip them would save little."""
    results = {job.out.resolve() / name for name in (*NAMES, LOCK)}
    files = [
        *recording_files(job.source, results),
        Gallery(job.gallery).path,
        *named_calibration_files(job.parameters.retina),
    ]
    facts = {
        "version": cortex_vision_ros.__version__,
        "parameters": asdict(job.parameters),
        "selection": asdict(job.selection),
        "topics": sorted(job.topics),
        "video": job.video,
        "files": {str(path): _state(path) for path in files},
    }
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def _state(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    # A copy can keep its original's time of modification, but not its time of change.
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def named_calibration_files(settings: RetinaSettings) -> list[Path]:
    """Those of the parameter `calibration`."""
    paths = [Path(name.strip()).expanduser().absolute() for name in settings.calibration.split(",") if name.strip()]
    return [file for path in paths for file in calibration_files(path)]


def recording_files(source: Path, results: Collection[Path] = ()) -> list[Path]:
    """With the calibration that may lie beside it, and without a replay's `results` within it."""
    source = source.resolve()
    if source.name == "metadata.yaml":
        source = source.parent
    if source.is_dir():
        return [*_files_under(source, results), source.parent / "calib_cam_to_cam.txt"]
    if videos_at(source):
        return [source, *calibration_files(source.parent)]
    return [source]


def _files_under(top: Path, results: Collection[Path]) -> Iterator[Path]:
    """Through links too, since the folders of images are often links. A link's loop is walked once."""
    visited = {top}
    for folder, subfolders, names in os.walk(top, followlinks=True):
        unvisited = []
        for name in sorted(subfolders):
            real = Path(folder, name).resolve()
            if real not in visited and real not in results:
                visited.add(real)
                unvisited.append(name)
        subfolders[:] = unvisited
        paths = (Path(folder, name) for name in names)
        yield from (path for path in paths if path not in results)
