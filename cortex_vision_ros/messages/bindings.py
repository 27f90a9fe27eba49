"""Build the message packages that the nodes need and the machine lacks, into the running Python's environment.

ROS 2's pip wheels have no vision_msgs or tf2_msgs, and no ROS has our own interfaces until colcon has built them.
"""

import ctypes
import fcntl
import importlib.util
import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.messages import interfaces, vision_msgs

STANDARD_PACKAGES = {
    "vision_msgs": vision_msgs.DEFINITIONS,
    "tf2_msgs": {"TFMessage": "geometry_msgs/TransformStamped[] transforms\n"},
}
COLCON_BUILD = "colcon build --paths src/cortex_vision_ros src/cortex_vision_ros/interfaces"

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


class StaleWorkspaceError(InputError):
    """The interfaces that colcon built are out of date, and would hide any that we built."""


def require_bindings() -> None:
    """Make every message type of the nodes importable, by building what is missing or out of date."""
    prefix, site_packages = _destination()
    if _packages_to_build(prefix):
        _build_packages(prefix, site_packages)
    built_in = _interfaces_prefix()
    if built_in is None:
        raise InputError(f"Python does not look in {site_packages}: use a virtual environment, or `{COLCON_BUILD}`")
    if built_in == prefix:
        # ROS opens these by bare name, and a sourced ROS's library path lacks this folder. Once loaded, they are found.
        for library in prefix.glob(f"lib/lib{interfaces.PACKAGE}__rosidl_typesupport_*_c.so"):
            ctypes.CDLL(str(library))
    elif not _is_current(built_in):
        raise StaleWorkspaceError(
            f"the {interfaces.PACKAGE} in {built_in} is out of date: in that workspace, run `{COLCON_BUILD}`"
        )


def _destination() -> tuple[Path, Path]:
    """The prefix to install into, and its folder for Python packages. The system's own Python gets the user's."""
    if sys.prefix == sys.base_prefix == "/usr":
        return Path(site.getuserbase()), Path(site.getusersitepackages())
    return Path(sys.prefix), Path(sysconfig.get_path("platlib"))


def _is_ros_from_pip() -> bool:
    return Path(sys.prefix, "share/rosidl_default_generators").is_dir()


def _interfaces_prefix() -> Path | None:
    """Where the copy that Python would import is installed."""
    spec = importlib.util.find_spec(interfaces.PACKAGE)
    if spec is None or spec.origin is None:
        return None
    prefixes = (folder for folder in Path(spec.origin).parents if (folder / "share" / interfaces.PACKAGE).is_dir())
    return next(prefixes, None)


def _is_current(prefix: Path) -> bool:
    """A message that is no longer defined does no harm."""
    installed = prefix / "share" / interfaces.PACKAGE
    source = interfaces.source_folder()
    is_complete = (installed / "package.xml").is_file()  # which is installed after the libraries
    return (
        is_complete
        and interfaces.definitions(source).items() <= interfaces.definitions(installed).items()
        and interfaces.services(source).items() <= interfaces.services(installed).items()
    )


def _packages_to_build(prefix: Path) -> list[str]:
    importlib.invalidate_caches()
    names = [name for name in STANDARD_PACKAGES if not importlib.util.find_spec(name)]
    if names and not _is_ros_from_pip():
        raise InputError(
            f"{' and '.join(names)} missing: run `rosdep install` on a robot, or elsewhere install "
            "this package with its [ros] extra in a virtual environment"
        )
    built_in = _interfaces_prefix()
    if built_in is None or (built_in == prefix and not _is_current(prefix)):
        names.append(interfaces.PACKAGE)
    return names


def _build_packages(prefix: Path, site_packages: Path) -> None:
    try:
        site_packages.mkdir(parents=True, exist_ok=True)
        lock = (prefix / ".cortex_vision_ros.lock").open("w")
    except OSError:
        raise InputError(
            f"{' and '.join(_packages_to_build(prefix))} must be built into {prefix}, which cannot be written: "
            "run `cortex-vision prepare` once as its owner"
        ) from None
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # of nodes that start together, one builds and the others wait
        for name in _packages_to_build(prefix):
            print(f"Building {name}, which takes a minute or two, once.", file=sys.stderr, flush=True)
            with tempfile.TemporaryDirectory() as folder:
                _write_package(Path(folder), name)
                _install(name, Path(folder), prefix, site_packages)
    if str(site_packages) not in sys.path and site.ENABLE_USER_SITE:  # Python passed over it while it did not exist
        sys.path.append(str(site_packages))
    importlib.invalidate_caches()


def _write_package(folder: Path, name: str) -> None:
    if name == interfaces.PACKAGE:
        shutil.copytree(interfaces.source_folder(), folder / name, copy_function=shutil.copyfile)
        return
    files = {f"msg/{message}.msg": fields for message, fields in STANDARD_PACKAGES[name].items()}
    (folder / name / "msg").mkdir(parents=True)
    files["CMakeLists.txt"] = _CMAKE.format(name=name, files=" ".join(files))
    files["package.xml"] = _MANIFEST.format(name=name)
    for file, text in files.items():
        (folder / name / file).write_text(text)


def _install(name: str, folder: Path, prefix: Path, site_packages: Path) -> None:
    environment = dict(os.environ)
    if _is_ros_from_pip():
        _localise_include_folders()
        environment["AMENT_PREFIX_PATH"] = sys.prefix
        environment["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    ros_prefixes = environment.get("AMENT_PREFIX_PATH", "")
    environment["CMAKE_PREFIX_PATH"] = os.pathsep.join([ros_prefixes, os.environ.get("CMAKE_PREFIX_PATH", "")])
    options = {
        "CMAKE_INSTALL_PREFIX": prefix,
        "CMAKE_INSTALL_RPATH": prefix / "lib",
        "PYTHON_INSTALL_DIR": os.path.relpath(site_packages, prefix),
        "Python3_EXECUTABLE": sys.executable,
        "PYTHON_EXECUTABLE": sys.executable,  # Humble's name for it
        "BUILD_TESTING": 0,
        "CMAKE_C_FLAGS": "-O1",
    }
    _cmake(["-S", name, "-B", "build", *(f"-D{key}={value}" for key, value in options.items())], folder, environment)
    _cmake(["--build", "build", "--parallel", str(os.cpu_count())], folder, environment)
    # Without this file, an installation that was cut short is not taken for a whole one.
    (prefix / "share" / name / "package.xml").unlink(missing_ok=True)
    _cmake(["--install", "build"], folder, environment)


def _cmake(arguments: list[str], folder: Path, environment: dict[str, str]) -> None:
    try:
        subprocess.run(["cmake", *arguments], cwd=folder, env=environment, capture_output=True, text=True, check=True)
    except (FileNotFoundError, subprocess.CalledProcessError) as error:
        raise InputError(
            "building messages needs CMake, a C++ compiler, Python's headers and ROS's rosidl_default_generators. "
            "On Debian and Ubuntu, `apt install cmake build-essential python3-dev`; then `rosdep install` on a robot, "
            f"or elsewhere install this package with its [ros] extra.\n{getattr(error, 'stderr', str(error))[-2000:]}"
        ) from None


def _localise_include_folders() -> None:
    """The wheels' CMake files name the Python and NumPy headers of the machine that built them."""
    local = {r"include/python3\.\d+": sysconfig.get_path("include"), r"numpy/_?core/include": np.get_include()}
    for path in Path(sys.prefix, "share").glob("*/cmake/*_generator_pyExport.cmake"):
        text = path.read_text()
        for ending, folder in local.items():
            text = re.sub(rf'(?<=[";])/[^";]*{ending}', folder, text)
        path.write_text(text)
