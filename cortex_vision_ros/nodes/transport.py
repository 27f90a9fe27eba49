"""Chooses a process's DDS profile from config/, unless the user has chosen their own. The defaults lose images."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from xml.etree import ElementTree

from cortex_vision_ros.base.files import write_atomically
from cortex_vision_ros.nodes import run_folder
from cortex_vision_ros.parameters.files import config_folder
from cortex_vision_ros.parameters.nodes import COMPOSED, NODES, PROCESSES

FAST_DDS_3_VARIABLE = "FASTDDS_DEFAULT_PROFILES_FILE"
FAST_DDS_2_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
PROFILE_VARIABLES = (FAST_DDS_3_VARIABLE, FAST_DDS_2_VARIABLE)
# Fast DDS reads these from the working folder.
DEFAULT_PROFILES = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")
# Each can choose transports, which a profile would override.
TRANSPORT_VARIABLES = ("FASTDDS_BUILTIN_TRANSPORTS", "ROS2_EASY_MODE", "FASTDDS_ENVIRONMENT_FILE")

# Major versions of rcl.
FIRST_WITH_DISCOVERY_RANGE = 6  # Iron's
FIRST_WITHOUT_LOCALHOST_ONLY = 10  # Kilted's

SEGMENT_BYTES = 32 << 20  # of shared memory, in all but the small profiles
SMALL_SEGMENT_BYTES = 5 << 20
SOCKET_LIMIT = Path("/proc/sys/net/core/rmem_max")
SOCKET_BUFFER_BYTES = 4 << 20  # as in the udp_input profiles


@contextmanager
def profile_for(process: str, restarts: int = 0) -> Iterator[None]:
    """Goes round `rclpy.init` and the making of the process's first node, which is when DDS reads its settings.

    `process` is one of PROCESSES, or a client's name. `restarts` is how often it was restarted in this run.
    """
    before = dict(os.environ)
    if not os.environ.get("CYCLONEDDS_URI"):
        os.environ["CYCLONEDDS_URI"] = f"file://{config_folder() / 'cyclonedds.xml'}"
    if profile := _profile(process):
        for name in PROFILE_VARIABLES:
            os.environ.pop(name, None)
        os.environ[_profile_variable()] = str(_on_spare_port(profile, restarts) if restarts else profile)
    try:
        yield
    finally:
        for name in ("CYCLONEDDS_URI", *PROFILE_VARIABLES):
            os.environ.pop(name, None)
            if name in before:
                os.environ[name] = before[name]


def rviz_environment() -> dict[str, str]:
    """Empty if it inherits a profile or the user's own settings, or if the nodes need all the shared memory."""
    profile = _base_profile()
    if profile is None or _exported_profiles() or not _has_room("rviz", SEGMENT_BYTES):
        return {}
    return {_profile_variable(): str(profile)}


def _profile(process: str) -> Path | None:
    base = _base_profile()
    if base is None or not _has_room(process, SMALL_SEGMENT_BYTES):
        return None
    resources = PROCESSES.get(process)
    # All of a segment is resident, so a node gets no more than it needs.
    if not _has_room(process, SEGMENT_BYTES) or (resources and not resources.large_messages):
        return base.with_stem(f"{base.stem}_small")
    if resources and resources.reads_camera and _should_receive_by_udp():
        return base.with_stem(f"{base.stem}_udp_input")
    return base


def _base_profile() -> Path | None:
    """fastdds.xml or fastdds_localhost.xml, or None if the user's own settings must stand."""
    network = (config_folder() / "fastdds.xml").resolve()
    localhost = (config_folder() / "fastdds_localhost.xml").resolve()
    if any(Path(name).exists() for name in DEFAULT_PROFILES):
        return None
    if exported := _exported_profiles():
        # The manual has users export one of ours for the camera's driver, and then the nodes inherit it.
        return exported.pop() if exported in ({network}, {localhost}) else None
    if any(os.environ.get(name) for name in TRANSPORT_VARIABLES):
        return None
    if re.search(r"TCPv[46]|UDPv6", os.environ.get("ROS_DISCOVERY_SERVER", "")):
        return None
    return localhost if _ros_adds_its_own_udp() else network


def _exported_profiles() -> set[Path]:
    return {Path(os.path.realpath(os.environ[name])) for name in PROFILE_VARIABLES if os.environ.get(name)}


def _on_spare_port(profile: Path, restarts: int) -> Path:
    """A copy for a restarted node. On its old port, peers would write to the dead one's memory until the lease ends."""
    # Within the domain's 250 ports, and past those of its first 32 participants.
    spare_offsets = range(75, 181, 2)
    # A participant's number is added to the offset. A long stride keeps a node off the ports that its neighbours left.
    offset = spare_offsets[restarts * 11 % len(spare_offsets)]
    text = profile.read_text().replace("</rtps>", f"<port><offsetd3>{offset}</offsetd3></port></rtps>")
    with suppress(OSError):
        copy = Path(os.environ[run_folder.VARIABLE], f"{profile.stem}_{offset}.xml")
        write_atomically(copy, text.encode())
        return copy
    return profile


def _has_room(process: str, segment_bytes: int) -> bool:
    """Whether the graph, with no segment larger than this, leaves a third of /dev/shm to the driver and subscribers."""
    graph = [PROCESSES[COMPOSED]] if process == COMPOSED else list(NODES.values())
    graph_bytes = sum(segment_bytes if each.large_messages else SMALL_SEGMENT_BYTES for each in graph)
    try:
        usage = shutil.disk_usage("/dev/shm")
    except OSError:  # other systems keep shared memory elsewhere
        return True
    if graph_bytes > usage.total * 2 / 3:
        return False
    # Less may be free, since the other nodes may have taken their segments already.
    return usage.free >= min(graph_bytes, 4 * segment_bytes)


def _should_receive_by_udp() -> bool:
    """A driver's default shared memory is smaller than one image and loses parts, but a socket is ours to size."""
    if _exported_profiles():  # so the driver has large shared memory too
        return False
    has_other_machines = os.environ.get("ROS_STATIC_PEERS") or os.environ.get("ROS_DISCOVERY_SERVER")
    if has_other_machines and _ros_adds_its_own_udp():  # they could not reach a socket on loopback
        return False
    try:
        return int(SOCKET_LIMIT.read_text()) >= SOCKET_BUFFER_BYTES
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
