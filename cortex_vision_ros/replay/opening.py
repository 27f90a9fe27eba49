"""Whatever the user calls a recording."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.replay.bag_recording import BagRecording
from cortex_vision_ros.replay.bags import Bag, storage_files
from cortex_vision_ros.replay.folders import FolderRecording, layout_of
from cortex_vision_ros.replay.recording import Recording, Selection
from cortex_vision_ros.replay.videos import VideoRecording, videos_at


def open_bag(path: Path, stack: ExitStack) -> Bag | None:
    """None for a video, or a folder that holds no bag."""
    if not path.exists():
        raise InputError(f"{path} does not exist: give a bag, a video or a folder of images")
    if path.name == "metadata.yaml":
        path = path.parent
    if storage_files(path):
        return Bag(path, stack)
    if not path.is_dir() and not videos_at(path):
        raise InputError(
            f"{path} is not a bag: give a .mcap, .db3 or .bag file, a bag's folder, a video, or a folder of images"
        )
    return None


@contextmanager
def opened(path: Path, settings: RetinaSettings, rate: float = Selection().rate) -> Iterator[Recording]:
    """`rate` is in Hz, for images that have no times."""
    with ExitStack() as stack:
        bag = open_bag(path, stack)
        if bag:
            yield BagRecording(bag, settings)
        elif layout_of(path) is None and (videos := videos_at(path)):
            yield VideoRecording(videos, settings, rate)
        else:
            yield FolderRecording(path, settings, rate)
