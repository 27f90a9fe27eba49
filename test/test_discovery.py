"""Finding a camera among the topics that real drivers publish."""

import pytest

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.messages.discovery import image_topics_of, info_topics, with_spellings, with_topics_of
from cortex_vision_ros.messages.drivers import LAYOUTS
from cortex_vision_ros.parameters.configuration import from_python
from cortex_vision_ros.parameters.files import files_for

ZED = "/zed/zed_node/"
# A namespace, the two topics to take, and the others that are published beside them.
DRIVERS = {
    "Orbbec": ("/camera/", "color/image_raw depth/image_raw", "ir/image_raw"),
    "Azure Kinect": (
        "/",
        "rgb/image_raw depth_to_rgb/image_raw",
        "depth/image_raw rgb_to_depth/image_raw ir/image_raw",
    ),
    "Gazebo": ("/rgbd_camera/", "image depth_image", ""),
    "Gazebo's depth_camera": ("/depth_camera/", "image depth_image", ""),
    "Gazebo classic": ("/camera/", "image_raw depth/image_raw", ""),
    "Gazebo pair": ("/", "left right", ""),
    "OAK": ("/oak/", "rgb/image_rect stereo/image_raw", "rgb/image_raw rgb/preview/image_raw nn/passthrough/image_raw"),
    "RealSense": (
        "/camera/camera/",
        "color/image_raw aligned_depth_to_color/image_raw",
        "depth/image_rect_raw infra1/image_rect_raw infra2/image_rect_raw",
    ),
    "RealSense, not aligned": (
        "/camera/",
        "infra1/image_rect_raw infra2/image_rect_raw",
        "color/image_raw depth/image_rect_raw",
    ),
    "RealSense's viewer": ("/device_0/", "sensor_1/Color_0/image/data sensor_0/Depth_0/image/data", ""),
    "ZED 4": (
        ZED,
        "left/image_rect_color right/image_rect_color",
        "left/image_rect_gray right/image_rect_gray left_raw/image_raw_color right_raw/image_raw_color "
        "left_raw/image_raw_gray right_raw/image_raw_gray rgb/image_rect_color rgb_raw/image_raw_color "
        "stereo/image_rect_color stereo_raw/image_raw_color depth/depth_registered confidence/confidence_map",
    ),
    "ZED 5.1": (ZED, "rgb/color/rect/image depth/depth_registered", "rgb/color/raw/image right/color/rect/image"),
    "stereo_image_proc": ("/stereo/", "left/image_rect right/image_rect", "left/image_raw right/image_raw"),
}


def under(namespace, names):
    return [namespace + name for name in names.split()]


def chosen(topics, settings=None):
    return image_topics_of(with_topics_of(topics, settings or RetinaSettings()))


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_drivers_topics_are_one_camera_with_or_without_its_transports(driver):
    namespace, wanted, others = DRIVERS[driver]
    raw = under(namespace, f"{wanted} {others}")
    copies = [topic + ending for topic in raw for ending in ("/compressed", "/compressedDepth", "/zstd")]
    assert chosen(raw) == chosen([*copies, *raw, "/cortex/left/image_rect"]) == under(namespace, wanted)
    settings = with_topics_of(copies, RetinaSettings())
    left, second = under(namespace, wanted)
    endings = "/compressed", "/compressedDepth" if settings.depth else "/compressed"
    assert image_topics_of(settings) == [left + endings[0], second + endings[1]]


@pytest.mark.parametrize(
    "topics",
    [
        "front/left/image front/right/image rear/left/image rear/right/image",
        "cameras/front_left/image cameras/front_right/image cameras/rear_left/image cameras/rear_right/image",
        "wrist/color/image_raw wrist/depth/image_raw head/left/image head/right/image",
        "camera_1/color/image_raw camera_1/depth/image_raw camera_2/color/image_raw camera_2/depth/image_raw",
    ],
)
def test_two_cameras_are_never_chosen_between(topics):
    with pytest.raises(InputError, match=r"several cameras.*--left .*; or --left"):
        chosen(under("/", topics))


def test_a_video_transport_is_named_with_its_cure():
    with pytest.raises(InputError, match=r"/left/image/ffmpeg.*republish"):
        with_topics_of([], RetinaSettings(), ["/left/image/ffmpeg", "/right/image/ffmpeg"])


def test_a_video_copy_is_no_second_camera():
    pair = ["/left/image_raw", "/right/image_raw"]
    assert chosen([*pair, *(f"{topic}/h264" for topic in pair)]) == pair


def preset(name):
    return from_python(files_for(name)[-1])[0].retina


@pytest.mark.parametrize(
    ("name", "namespace", "wanted", "others", "rectified"),
    [
        ("oak", "/oak/", "rgb/image_raw stereo/image_raw", "", False),
        ("oak", "/oak/", "left/image_raw right/image_raw", "rgb/image_raw stereo/image_raw", False),
        ("oak", "/oak/", "left/image_rect right/image_rect", "left/image_raw right/image_raw", True),
        ("zed", *DRIVERS["ZED 4"], True),
        ("zed", *DRIVERS["ZED 5.1"], True),
        ("realsense", "/camera/", "color/image_raw aligned_depth_to_color/image_raw", "", False),
    ],
)
def test_a_preset_fits_each_version_of_its_driver(name, namespace, wanted, others, rectified):
    settings = with_spellings(preset(name), under(namespace, f"{wanted} {others}"))
    assert image_topics_of(settings) == under(namespace, wanted) and settings.takes_rectified == rectified


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_preset_never_overrules_the_users_topics(name):
    assert image_topics_of(preset(name)) == list(LAYOUTS[name][0].topics().values())
    mine = preset(name).changed({"left": "/mine/image"})
    assert with_spellings(mine, [topic for layout in LAYOUTS[name] for topic in layout.topics().values()]) == mine


def test_where_camera_info_is_looked_for():
    assert info_topics(["/s/left/image/zstd", "/s/right/image"])[0] == [
        "/s/left/camera_info",
        "/s/left/image/camera_info",
    ]
    assert info_topics(["/left/mono/image", "/right/mono/image"])[1][-1] == "/right/camera_info"
    assert info_topics(["/d/Color_0/image/data", "/d/Depth_0/image/data"])[0][-1] == "/d/Color_0/info/camera_info"
