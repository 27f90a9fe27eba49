"""Whatever the user calls a recording."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.replay.bag_recording import BagRecording
from cortex_vision_ros.replay.bags import Bag, storage_files
from cortex_vision_ros.replay.folders import FolderRecording
from cortex_vision_ros.replay.recording import Recording, Selection


def open_bag(path: Path, stack: ExitStack) -> Bag | None:
    """None for a folder that holds no bag."""
    if not path.exists():
        raise InputError(f"{path} does not exist: give a bag or a folder of images")
    path = path.parent if path.name == "metadata.yaml" else path
    if storage_files(path):
        return Bag(path, stack)
    if not path.is_dir():
        raise InputError(f"{path} is not a bag: give a .mcap, .db3 or .bag file, a bag's folder, or a folder of images")
    return None


@contextmanager
def opened(path: Path, settings: RetinaSettings, rate: float = Selection().rate) -> Iterator[Recording]:
    with ExitStack() as stack:
        bag = open_bag(path, stack)
        yield BagRecording(bag, settings) if bag else FolderRecording(path, settings, rate)
