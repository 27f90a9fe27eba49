"""A simulated hand with a stereo camera on its wrist, over a heap and a tray. pick_and_place.py drives it.

It publishes images, /tf and /clock, as a simulator would. There is no physics: what lies between the closed fingers
goes with the hand, and stays where it is let go.
"""

import math

import numpy as np
from PIL import Image
from rosgraph_msgs.msg import Clock
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Image as ImageMessage
from tf2_msgs.msg import TFMessage

from cortex_vision_ros import StereoRig
from cortex_vision_ros.base.geometry import inverse, pose_of
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.messages.detections import quaternion_of
from cortex_vision_ros.messages.types import TF, header, serialise, xyz
from cortex_vision_ros.nodes.client import Client
from cortex_vision_ros.nodes.player import Player
from cortex_vision_ros.simulation import TABLE, WALL, Solid, grip, head_pose, parallel_hand, photograph
from cortex_vision_ros.viewer.drawing import side_by_side, write_footnote

FIXED_FRAME = "table"
HAND_FRAME = "hand"  # its origin is between the fingertips, z is the approach, and they close along x
CAMERA_FRAME = "wrist_optical_frame"
RIG = StereoRig.pinhole(400, 300, 290, 0.05)
CAMERA_IN_HAND = pose_of(np.array([-0.025, -0.08, -0.1]), np.eye(3))
HOME = pose_of(np.array([0.33, -0.04, 0.45]), head_pose(tilt=1.4)[:3, :3])  # from which the camera sees heap and tray
OVER_TRAY = pose_of(np.array([0.3, -0.18, 0.42]), HOME[:3, :3])
ONLOOKER = pose_of(np.array([-0.2, -0.42, 0.48]), head_pose(tilt=0.3, pan=0.52)[:3, :3])
PERIOD = 0.2  # seconds between frames
MAX_STEP = 0.1  # metres a frame
MAX_TURN = 0.5  # radians a frame
PATIENCE = 3.0  # seconds for which a frame's overlay is awaited

CAMERA = Solid("box", (0, -0.05, -0.115), (0.08, 0.09, 0.025), (60, 60, 60))  # in the hand's frame
TRAY = Solid("box", (0.52, -0.18, 0.01), (0.32, 0.3, 0.02), (205, 215, 215))
HEAP = {
    "blue box": Solid("box", (0.56, 0.16, 0.02), (0.055, 0.11, 0.04), (200, 100, 30), (0, 0, 0.2)),
    "red box": Solid("box", (0.555, 0.17, 0.06), (0.09, 0.04, 0.04), (40, 40, 210), (0, 0, -0.2)),
    "green ball": Solid("ball", (0.45, 0.19, 0.025), (0.05, 0.05, 0.05), (50, 190, 50)),
    "yellow can": Solid("cylinder", (0.47, 0.09, 0.03), (0.045, 0.045, 0.06), (40, 200, 220)),
}


def is_over_tray(point: np.ndarray) -> bool:
    return bool((np.abs(TRAY.box.local(point)[:2]) <= np.array(TRAY.size[:2]) / 2).all())


class SimulatedRobot:
    def __init__(self, ros: Client) -> None:
        self.things = dict(HEAP)
        self.caption = ""
        self._ros = ros
        self._hand = HOME
        self._opening = 0.08
        self._held: str | None = None
        self._stamp = 10**9
        self._overlay: ImageMessage | None = None
        self._pictures: list[np.ndarray] = []
        self._backdrop, _, _, _ = photograph([TABLE, WALL, TRAY], RIG, ONLOOKER)
        self._camera = Player(ros.node, RetinaSettings(), "camera")
        # In the namespace, so that a real robot on the same network hears neither.
        self._clock = ros.node.create_publisher(Clock, "clock", 1)
        self._transforms = ros.node.create_publisher(TFMessage, "tf", 100)
        ros.node.create_subscription(ImageMessage, "overlay", self._on_overlay, 1)
        self._render()

    def move(self, goal: np.ndarray) -> None:
        """In a straight line, to a 4x4 pose of the hand."""
        shift = goal[:3, 3] - self._hand[:3, 3]
        turn = Rotation.from_matrix(goal[:3, :3] @ self._hand[:3, :3].T).as_rotvec()
        steps = math.ceil(max(np.linalg.norm(shift) / MAX_STEP, np.linalg.norm(turn) / MAX_TURN))
        for _ in range(steps):
            axes = Rotation.from_rotvec(turn / steps).as_matrix() @ self._hand[:3, :3]
            hand = pose_of(self._hand[:3, 3] + shift / steps, axes)
            if self._held:
                self.things[self._held] = self.things[self._held].moved(hand @ inverse(self._hand))
            self._hand = hand
            self._render()
            self.tick()

    def open(self, opening: float) -> None:
        self._held = None
        self._opening = opening
        self._render()

    def close(self) -> bool:
        """Whether there was something between the fingers."""
        for name, solid in self.things.items():
            if (opening := grip(solid, self._hand)) is not None:
                self._held, self._opening = name, opening
                break
        self._render()
        return self._held is not None

    def tick(self) -> None:
        """Publish one frame. The simulation's time waits for the nodes, so a slow computer sees the same frames."""
        self._stamp += round(PERIOD * 1e9)
        stamped = header(self._stamp, FIXED_FRAME)
        links = [
            {
                "header": stamped,
                "child_frame_id": name,
                "transform": {"translation": xyz(pose[:3, 3]), "rotation": xyz(quaternion_of(pose[:3, :3]))},
            }
            for name, pose in ((HAND_FRAME, self._hand), (CAMERA_FRAME, self._hand @ CAMERA_IN_HAND))
        ]
        self._overlay = None
        is_heard = self._transforms.get_subscription_count() > 0  # an image is of no use before its transforms
        self._clock.publish(serialise("rosgraph_msgs/msg/Clock", {"clock": stamped["stamp"]}))
        self._transforms.publish(serialise(TF, {"transforms": links}))
        if is_heard:
            self._camera.publish(Frame(self._stamp, self._left, self._right, rig=RIG, frame_id=CAMERA_FRAME))
        self._ros.spin(PERIOD)
        if self._pictures:  # the nodes have started
            self._ros.spin(PATIENCE, lambda: self._overlay)
        if self._overlay:
            self._keep_picture(np.reshape(self._overlay.data, self._left.shape))

    def save_animation(self, path: str) -> None:
        if not self._pictures:
            raise SystemExit("The nodes drew nothing, so there is no animation.")
        # Pillow's own choice of palette would spend it all on the table, and turn small things grey.
        first, *rest = (Image.fromarray(bgr[..., ::-1]).quantize(method=Image.FASTOCTREE) for bgr in self._pictures)
        first.save(path, save_all=True, append_images=rest, duration=1000 * PERIOD, loop=0)

    def _on_overlay(self, overlay: ImageMessage) -> None:
        self._overlay = overlay

    def _render(self) -> None:
        moving = [*self.things.values(), *parallel_hand(self._hand, self._opening), CAMERA.moved(self._hand)]
        self._left, self._right, _, _ = photograph([TABLE, TRAY, *moving], RIG, self._hand @ CAMERA_IN_HAND)
        picture, _, _, labels = photograph(moving, RIG, ONLOOKER)
        self._from_outside = np.where(labels[..., None] > 0, picture, self._backdrop)
        self._is_new = True

    def _keep_picture(self, overlay: np.ndarray) -> None:
        """While nothing moves, only the last one."""
        picture = side_by_side({"the cell": self._from_outside, "the wrist camera's overlay": overlay})
        write_footnote(picture[:, : overlay.shape[1]], self.caption)
        if not self._is_new:
            self._pictures.pop()
        self._pictures.append(picture)
        self._is_new = False
