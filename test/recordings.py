"""Camera messages, and bags of them."""

import cv2
import numpy as np
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from rosbags import rosbag1, rosbag2
from scenes import RIG, table

from cortex_vision_ros.messages.camera_info import info_fields
from cortex_vision_ros.messages.images import image_fields
from cortex_vision_ros.messages.types import COMPRESSED, IMAGE, INFO, header, serialise, typestore
from cortex_vision_ros.replay.bags import _ros1_types

FRAME_ID = "head_optical"
START, PERIOD = 1_700_000_000 * 10**9, 10**8


def picture(array, **changes):
    return IMAGE, image_fields(array) | changes


def compressed(array, suffix=".png", format="png"):
    return COMPRESSED, {"format": format, "data": cv2.imencode(suffix, array)[1]}


def exposure(stamp, left, right, infos, names=("/left/image_raw", "/right/image_raw"), skew=0):
    """Topic, type, stamp and bytes of each message. An image or an info may be None."""
    eyes = zip(names, (left, right), infos, (stamp, stamp + skew), strict=False)
    entries = []
    for name, image, info, time in eyes:
        entries += [(name.removesuffix("/compressed").rpartition("/")[0] + "/camera_info", INFO, time, info)] * bool(
            info
        )
        entries += [(name, image[0], time, image[1])] if image else []
    return [
        (topic, kind, time, serialise(kind, fields | {"header": header(time, FRAME_ID)}))
        for topic, kind, time, fields in entries
    ]


def table_exposure(stamp, pan=0.0, encode=picture, **options):
    return exposure(stamp, *map(encode, table(pan=pan)[:2]), (info_fields(RIG.left), info_fields(RIG.right)), **options)


def table_entries(count=4, **options):
    return [entry for k in range(count) for entry in table_exposure(START + k * PERIOD, **options)]


def write_bag(path, entries, storage="mcap", compression=None):
    """Recorded in the order given, whatever the stamps."""
    ros1 = path.suffix == ".bag"
    writer = (
        rosbag1.Writer(path)
        if ros1
        else rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
    )
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    connections, time = {}, 0
    with writer:
        for topic, kind, stamp, data in entries:
            if topic not in connections:
                connections[topic] = writer.add_connection(
                    topic, kind, typestore=_ros1_types() if ros1 else typestore()
                )
            time = max(time + 1, stamp)
            writer.write(connections[topic], time, typestore().cdr_to_ros1(data, kind) if ros1 else data)
    return path


def read_results(folder):
    """Messages by topic, through the independent mcap library."""
    found = {}
    with (folder / "bag/bag.mcap").open("rb") as file:
        for _, channel, _, message in make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages(
            log_time_order=False
        ):
            found.setdefault(channel.topic.removeprefix("/cortex/"), []).append(message)
    return found


def floats(image):
    return np.frombuffer(image.data, np.float32).reshape(image.height, image.width)
