"""DDS's defaults do not suit images, so each process gets settings of ours, unless the user has chosen their own."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from xml.etree import ElementTree

from cortex_vision_ros.nodes.fastdds import Profile
from cortex_vision_ros.parameters.files import config_folder
from cortex_vision_ros.parameters.nodes import COMPOSED, NODES

MIB = 1 << 20

FAST_DDS_3_VARIABLE = "FASTDDS_DEFAULT_PROFILES_FILE"
FAST_DDS_2_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
PROFILE_VARIABLES = (FAST_DDS_3_VARIABLE, FAST_DDS_2_VARIABLE)
CYCLONE_VARIABLE = "CYCLONEDDS_URI"
NETWORK_PROFILE = "fastdds.xml"
LOCALHOST_PROFILE = "fastdds_localhost.xml"
# Fast DDS reads these from the working folder.
DEFAULT_PROFILES = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")
# Each can choose transports, which a profile would override.
TRANSPORT_VARIABLES = ("FASTDDS_BUILTIN_TRANSPORTS", "ROS2_EASY_MODE", "FASTDDS_ENVIRONMENT_FILE")

# Major versions of rcl.
FIRST_WITH_DISCOVERY_RANGE = 6  # Iron's
FIRST_WITHOUT_LOCALHOST_ONLY = 10  # Kilted's

SHARED_MEMORY = Path("/dev/shm")
SHARED_MEMORY_SHARE = 2 / 3  # of what is free; the rest is for DDS's own bookkeeping, the driver and subscribers
SEGMENT_BYTES = 32 * MIB
COMPOSED_SEGMENT_BYTES = 64 * MIB
SMALLEST_SEGMENT_BYTES = MIB // 2  # Fast DDS's default
# All of a segment is resident, and these publish at most one full image of a frame.
LIGHT_PUBLISHERS = ("gist", "attention", "categorisation", "world", "viewer", "doctor", "teacher")
LIGHT_SEGMENT_BYTES = 10 * MIB

SOCKET_LIMIT = Path("/proc/sys/net/core/rmem_max")
SOCKET_BYTES = 4 * MIB


@contextmanager
def profile_for(node: str, restarts: int = 0) -> Iterator[None]:
    """Goes round `rclpy.init` and the making of the process's first node, which is when DDS reads its settings.

    `node` is a stage node's name, "composed", or a client's name. `restarts` is how often it was restarted in this run.
    """
    with ExitStack() as stack:
        if not os.environ.get(CYCLONE_VARIABLE):
            stack.enter_context(_variable_set(CYCLONE_VARIABLE, f"file://{config_folder() / 'cyclonedds.xml'}"))
        if shipped := _suitable_profile():
            fitted = stack.enter_context(_temporary_file(_fitted(shipped, node, restarts).to_xml()))
            for name in PROFILE_VARIABLES:
                stack.enter_context(_variable_set(name, None))
            stack.enter_context(_variable_set(_profile_variable(), str(fitted or shipped)))
        yield


def shipped_profile() -> dict[str, str]:
    """The environment that gives another program, such as RViz, our Fast DDS profile as it is.

    Empty if the user has settings of their own, or if the nodes need all the shared memory that there is.
    """
    shipped = _suitable_profile()
    if shipped is None or _exported_profiles() or _segment_bytes("rviz") < SEGMENT_BYTES:
        return {}
    return {_profile_variable(): str(shipped)}


def _suitable_profile() -> Path | None:
    """Which of our Fast DDS profiles to start from, or None if the user's own settings must stand."""
    if any(Path(name).exists() for name in DEFAULT_PROFILES):
        return None
    if exported := _exported_profiles():
        # The manual has users export one of ours for the camera's driver, and then the nodes inherit it.
        ours = {os.path.realpath(config_folder() / name) for name in (NETWORK_PROFILE, LOCALHOST_PROFILE)}
        if len(exported) == 1 and exported <= ours:
            return Path(exported.pop())
        return None
    if any(os.environ.get(name) for name in TRANSPORT_VARIABLES):
        return None
    if re.search(r"TCPv[46]|UDPv6", os.environ.get("ROS_DISCOVERY_SERVER", "")):
        return None
    return config_folder() / (LOCALHOST_PROFILE if _ros_adds_its_own_udp() else NETWORK_PROFILE)


def _exported_profiles() -> set[str]:
    return {os.path.realpath(os.environ[name]) for name in PROFILE_VARIABLES if os.environ.get(name)}


def _fitted(shipped: Path, node: str, restarts: int) -> Profile:
    profile = Profile(shipped)
    profile.set_segment(_segment_bytes(node))
    profile.shorten_lease()
    if node in ("retina", COMPOSED) and _should_hear_by_udp():
        profile.hear_by_udp(SOCKET_BYTES)
    if restarts:
        profile.move_port(restarts)
    return profile


def _segment_bytes(node: str) -> int:
    """What the node wants, or its part of a /dev/shm that is too small for the whole graph."""
    wanted = _wanted_segment_bytes(node)
    try:
        allowed = SHARED_MEMORY_SHARE * shutil.disk_usage(SHARED_MEMORY).free
    except OSError:  # other systems keep shared memory elsewhere
        return wanted
    wanted_by_graph = wanted if node == COMPOSED else sum(map(_wanted_segment_bytes, NODES))
    return max(SMALLEST_SEGMENT_BYTES, int(wanted * min(1.0, allowed / wanted_by_graph)))


def _wanted_segment_bytes(node: str) -> int:
    if node == COMPOSED:
        return COMPOSED_SEGMENT_BYTES
    return LIGHT_SEGMENT_BYTES if node in LIGHT_PUBLISHERS else SEGMENT_BYTES


def _should_hear_by_udp() -> bool:
    """A driver's default shared memory is smaller than one image and loses parts, but a socket is ours to size."""
    if _exported_profiles():  # so the driver has large shared memory too
        return False
    has_other_machines = os.environ.get("ROS_STATIC_PEERS") or os.environ.get("ROS_DISCOVERY_SERVER")
    if has_other_machines and _ros_adds_its_own_udp():  # they could not reach a socket on loopback
        return False
    try:
        return int(SOCKET_LIMIT.read_text()) >= SOCKET_BYTES
    except OSError:
        return False


def _ros_adds_its_own_udp() -> bool:
    """As it does when confined to this machine. Each distribution has its own variable for that."""
    version = _rcl_version()
    if version < FIRST_WITHOUT_LOCALHOST_ONLY and os.environ.get("ROS_LOCALHOST_ONLY") == "1":
        return True
    if version < FIRST_WITH_DISCOVERY_RANGE:
        return False
    # rcl takes a value that it does not know for LOCALHOST.
    return os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE", "") not in ("", "SUBNET", "SYSTEM_DEFAULT", "OFF")


def _rcl_version() -> int:
    """The major version. ROS_DISTRO would not do, since ROS from pip does not set it."""
    manifest = _installed("share/rcl/package.xml")
    if manifest is None:
        return FIRST_WITHOUT_LOCALHOST_ONLY
    return int(ElementTree.parse(manifest).findtext("version", "").partition(".")[0])


def _profile_variable() -> str:
    return FAST_DDS_3_VARIABLE if _installed("share/fastdds/cmake") else FAST_DDS_2_VARIABLE


def _installed(relative_path: str) -> Path | None:
    """A file or folder of the ROS in use: the sourced one, or else the one from pip."""
    sourced = [prefix for prefix in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep) if prefix]
    for prefix in (*sourced, sys.prefix):
        if Path(prefix, relative_path).exists():
            return Path(prefix, relative_path)
    return None


@contextmanager
def _temporary_file(content: bytes) -> Iterator[Path | None]:
    """None if there is nowhere to write. A read-only container still has /dev/shm."""
    for folder in (None, SHARED_MEMORY):
        with ExitStack() as stack:
            try:
                file = stack.enter_context(tempfile.NamedTemporaryFile(buffering=0, suffix=".xml", dir=folder))
                file.write(content)
            except OSError:
                continue
            yield Path(file.name)
            return
    yield None


@contextmanager
def _variable_set(name: str, value: str | None) -> Iterator[None]:
    """None unsets it."""
    before = os.environ.pop(name, None)
    if value is not None:
        os.environ[name] = value
    try:
        yield
    finally:
        os.environ.pop(name, None)
        if before is not None:
            os.environ[name] = before
