"""Build the message packages that ROS 2's pip wheels lack, into the running virtual environment."""

import importlib.util
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.messages import vision_msgs

PACKAGES = {
    "vision_msgs": vision_msgs.DEFINITIONS,
    "tf2_msgs": {"TFMessage": "geometry_msgs/TransformStamped[] transforms\n"},
}

_CMAKE = """cmake_minimum_required(VERSION 3.15)
project({name})
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)
rosidl_generate_interfaces({name} {files} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
"""

_MANIFEST = """<package format="3">
  <name>{name}</name>
  <version>0.0.0</version>
  <description>Bindings for the {name} messages that cortex_vision_ros uses.</description>
  <maintainer email="maintainers@example.org">cortex_vision_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
"""


def build_missing() -> list[str]:
    """Build each package that cannot be imported, and return their names."""
    missing = [name for name in PACKAGES if not importlib.util.find_spec(name)]
    if not missing:
        return []
    if not Path(sys.prefix, "share/rosidl_default_generators").is_dir():
        raise InputError(
            f"{' and '.join(missing)} missing: run `rosdep install` on a robot, or elsewhere install "
            "this package with its [ros] extra in a virtual environment"
        )
    if not os.access(sys.prefix, os.W_OK):
        raise InputError(
            f"{' and '.join(missing)} must be built into {sys.prefix}, which cannot be written: "
            "run `cortex-vision prepare` once as its owner"
        )
    _localise_include_folders()
    for name in missing:
        with tempfile.TemporaryDirectory() as folder:
            _write_package(Path(folder), name)
            _install(Path(folder))
    importlib.invalidate_caches()
    return missing


def _localise_include_folders() -> None:
    """The wheels' CMake files name the Python and NumPy headers of the machine that built them."""
    local = {r"include/python3\.\d+": sysconfig.get_path("include"), r"numpy/_?core/include": np.get_include()}
    for path in Path(sys.prefix, "share").glob("*/cmake/*_generator_pyExport.cmake"):
        text = path.read_text()
        for ending, folder in local.items():
            text = re.sub(rf'(?<=[";])/[^";]*{ending}', folder, text)
        path.write_text(text)


def _write_package(folder: Path, name: str) -> None:
    files = {f"msg/{message}.msg": fields for message, fields in PACKAGES[name].items()}
    (folder / "msg").mkdir()
    for file, fields in files.items():
        (folder / file).write_text(fields)
    (folder / "CMakeLists.txt").write_text(_CMAKE.format(name=name, files=" ".join(files)))
    (folder / "package.xml").write_text(_MANIFEST.format(name=name))


def _install(folder: Path) -> None:
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    environment = os.environ | {"AMENT_PREFIX_PATH": sys.prefix, "CMAKE_PREFIX_PATH": sys.prefix, "PATH": path}
    options = [f"-DCMAKE_INSTALL_PREFIX={sys.prefix}", f"-DPython3_EXECUTABLE={sys.executable}", "-DBUILD_TESTING=0"]
    configure = ["-S", ".", "-B", "build", "-DCMAKE_C_FLAGS=-O1", *options]
    build = ["--build", "build", "--target", "install", "--parallel", str(os.cpu_count())]
    for arguments in (configure, build):
        step = subprocess.run(["cmake", *arguments], cwd=folder, env=environment, capture_output=True, text=True)
        if step.returncode:
            raise InputError(
                "building the messages needs a C++ compiler, make and Python's headers (on Debian and Ubuntu: "
                f"apt install build-essential python3-dev). CMake said:\n{step.stderr[-2000:]}"
            )
