"""What a robot says of itself: its transforms and its mask."""

import numpy as np
from recordings import FRAME_ID, picture
from scipy.spatial.transform import Rotation

from cortex_vision_ros.messages.types import TF, header, serialise, xyz


def transforms(stamp, poses, topic="/tf"):
    """One entry, of 4x4 poses in odom by their frames."""
    links = [
        {
            "header": header(stamp, "odom"),
            "child_frame_id": name,
            "transform": {
                "translation": xyz(pose[:3, 3]),
                "rotation": xyz(Rotation.from_matrix(pose[:3, :3]).as_quat()),
            },
        }
        for name, pose in poses.items()
    ]
    return topic, TF, stamp, serialise(TF, {"transforms": links})


def placed(point):
    pose = np.eye(4)
    pose[:3, 3] = point
    return pose


def mask_entry(stamp, mask):
    kind, fields = picture(mask.astype(np.uint8) * 255)
    return "/mask", kind, stamp, serialise(kind, fields | {"header": header(stamp, FRAME_ID)})
