"""The graph, described once for the launch files and for `cortex-vision run`. It imports no ROS and no stage."""

import json
import os
import re
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from cortex_vision_ros.parameter_files import NAMESPACE, NODES, ONE_THREAD, Values, config_folder

BAD_SETTINGS = 2  # the exit status of a node that restarting would not help
STARTED_VARIABLE = "CORTEX_VISION_STARTED"
RESPAWN_DELAY = 0.5
PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
SOCKET_LIMIT = Path("/proc/sys/net/core/rmem_max")
RETINA_SOCKET = 4 << 20  # the buffer that fastdds_retina.xml asks for
# glibc otherwise hands each freed image back to the kernel, and every page of the next one faults.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}
# Depth gets every core. The others get one thread each, and yield to it when the cores are busy.
NICENESS = {"retina": 0, "disparity": 0, "segregation": 3, "categorisation": 3, "gist": 8, "attention": 8, "viewer": 10}


@dataclass(frozen=True)
class Process:
    name: str
    command: list[str]
    environment: dict[str, str]  # on top of this process's own


def transport_environment(node: str = "") -> dict[str, str]:
    """Fast DDS's default shared memory is too small for images. A user's own profile is left alone."""
    if any(os.environ.get(name) for name in PROFILE_VARIABLES) or Path("DEFAULT_FASTRTPS_PROFILES.xml").exists():
        return {}
    local = (
        os.environ.get("ROS_LOCALHOST_ONLY") == "1" or os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
    )
    prefixes = [*os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep), sys.prefix]
    # Fast DDS 3 renamed the variable.
    is_version_3 = any(Path(prefix, "share/fastdds/cmake").is_dir() for prefix in prefixes)
    by_udp = node == "retina" and SOCKET_LIMIT.exists() and int(SOCKET_LIMIT.read_text()) >= RETINA_SOCKET
    profile = config_folder() / f"fastdds{'_retina' * by_udp}{'_localhost' * local}.xml"
    return {PROFILE_VARIABLES[not is_version_3]: str(profile)}


def checked_namespace(namespace: str) -> str:
    if not re.fullmatch(r"/?([A-Za-z_]\w*/?)*", namespace, re.ASCII):
        raise ValueError(f"the namespace is {namespace!r}: use letters, digits, _ and /")
    return "/" + namespace.strip("/")


def processes(layers: list[Values], namespace: str = NAMESPACE, python: str = sys.executable) -> list[Process]:
    arguments = [
        "--layers",
        json.dumps(layers, default=str),
        "--ros-args",
        "-r",
        f"__ns:={checked_namespace(namespace)}",
    ]
    shared = ONE_THREAD | KEEP_FREED_MEMORY | {STARTED_VARIABLE: str(time.time())}
    return [
        Process(
            name,
            [python, "-m", "cortex_vision_ros.nodes", name, *arguments],
            shared | transport_environment(name) | ({} if name == "disparity" else {"NUMBA_NUM_THREADS": "1"}),
        )
        for name in NODES
    ]
