import os
import re
import runpy
from pathlib import Path

from setuptools import find_packages, setup

NAME = "cortex_vision_ros"
VERSION = re.findall(r'__version__ = "(.*)"', Path(NAME, "__init__.py").read_text())[0]
# These distributions' cv_bridge is built against NumPy 1, and an upgrade under it would break it.
NUMPY = "numpy>=1.21,<2" if os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy", "kilted") else "numpy>=1.21"
EXECUTABLES = runpy.run_path(f"{NAME}/parameters/nodes.py")["PROCESSES"]
ROS_WHEELS = (
    "rclpy[fastrtps]", "sensor-msgs", "stereo-msgs", "visualization-msgs", "diagnostic-msgs",
    "nav-msgs", "std-srvs",
    # The rest build our own interfaces, and vision_msgs and tf2_msgs, which have no wheels.
    "rosidl-default-generators", "rosidl-core-generators", "ament-cmake", "ament-cmake-include-directories",
    "ament-cmake-pytest", "ament-package",
)  # fmt: skip
KILTED_WHEELS = [f"ros-{name}" for name in (*ROS_WHEELS, "ament-cmake-ros-core")]
JAZZY_WHEELS = [
    f"ros-jazzy-{name}"
    for name in (*ROS_WHEELS, "ament-cmake-ros", "ament-cmake-gtest", "ament-cmake-gmock", "python-cmake-module")
]
BUILD_TOOLS = ["catkin_pkg", "cmake<4"]


def shared(folder: str) -> tuple[str, list[str]]:
    return f"share/{NAME}/{folder}", sorted(str(path) for path in Path(folder).glob("*.*"))


setup(
    name=NAME,
    version=VERSION,
    description="A visual cortex for a robot with a stereo camera: saliency, fixations, depth and categorised objects.",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={"": ["*.json", "*.npz", "*.html", "*.css", "*.js", "py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *map(shared, ("launch", "config", "config/cameras", "config/presets")),
        *map(shared, ("interfaces", "interfaces/msg", "interfaces/srv")),
    ],
    install_requires=[
        NUMPY, "scipy>=1.8", "opencv-python-headless>=4.5.4", "safetensors",
        # We use Numba's internals: test before raising its bound.
        "numba>=0.55,!=0.58.0,<0.69", "onnxruntime>=1.17,<2", "onnx>=1.14,<2",
        "huggingface_hub", "sentencepiece", "setproctitle",
        "scikit-image", "scikit-learn", "matplotlib", "pillow", "pyyaml", "tqdm", "threadpoolctl>=3",
        "rosbags>=0.11.7", "rosbags-image>=0.10.4", "mcap>=1.2",
    ],
    extras_require={
        "ros": [*KILTED_WHEELS, *BUILD_TOOLS],
        "ros-jazzy": [*JAZZY_WHEELS, *BUILD_TOOLS],
        "fleet": ["distributed"],
        "test": ["pytest", "hypothesis", "ruff", "mypy", "types-PyYAML", "import-linter", "mcap-ros2-support",
        "distributed", "psutil", "playwright", "torch>=2.0,<3", "transformers>=4.49,<6"],
    },
    entry_points={
        "console_scripts": [
            f"cortex-vision = {NAME}.cli.main:main",
            *(f"{node}_node = {NAME}.nodes.executables:{node}_node" for node in EXECUTABLES),
        ]
    },
)  # fmt: skip
