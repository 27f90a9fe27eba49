"""Fast DDS's default buffers are too small for images. A user's own profile is left alone."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cortex_vision_ros.parameter_files import config_folder

PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
# All of a segment is resident, and these publish at most one full image of a frame.
LIGHT_PUBLISHERS = ("gist", "attention", "categorisation", "viewer")
SEGMENT, LIGHT_SEGMENT = 32 << 20, 10 << 20
SOCKET_LIMIT, SOCKET = Path("/proc/sys/net/core/rmem_max"), 4 << 20
SPARE_PORTS = range(75, 181, 2)  # within the domain's 250, and past those of the first 32 participants
LOOPBACK = "<address>127.0.0.1</address>"


def shipped_profile() -> dict[str, str]:
    """The environment variable that gives a program our profile, or nothing."""
    if any(os.environ.get(name) for name in PROFILE_VARIABLES) or Path("DEFAULT_FASTRTPS_PROFILES.xml").exists():
        return {}
    prefixes = [*os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep), sys.prefix]
    # Fast DDS 3 renamed the variable.
    is_version_3 = any(Path(prefix, "share/fastdds/cmake").is_dir() for prefix in prefixes)
    profile = config_folder() / ("fastdds_localhost.xml" if _is_local() else "fastdds.xml")
    return {PROFILE_VARIABLES[not is_version_3]: str(profile)}


@contextmanager
def profile_for(node: str, restarts: int = 0) -> Iterator[None]:
    """Our profile, fitted to the node. Fast DDS reads it once, when the process makes its first node."""
    if not (shipped := shipped_profile()):
        yield
        return
    [(variable, path)] = shipped.items()
    text = Path(path).read_text()
    if node in LIGHT_PUBLISHERS:
        text = text.replace(str(SEGMENT), str(LIGHT_SEGMENT))
    if node == "retina" and SOCKET_LIMIT.exists() and int(SOCKET_LIMIT.read_text()) >= SOCKET:
        text = _hearing_by_udp(text)
    if restarts:
        # A killed node leaves its shared-memory port behind, and peers may go on writing to that dead one.
        text = text.replace(
            "<rtps>", f"<rtps><port><offsetd3>{SPARE_PORTS[restarts % len(SPARE_PORTS)]}</offsetd3></port>"
        )
    with tempfile.NamedTemporaryFile("w", suffix=".xml") as fitted:
        print(text, file=fitted, flush=True)
        os.environ[variable] = fitted.name
        try:
            yield
        finally:
            del os.environ[variable]


def _is_local() -> bool:
    return os.environ.get("ROS_LOCALHOST_ONLY") == "1" or os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"


def _hearing_by_udp(profile: str) -> str:
    """A driver's default shared memory is smaller than one image and loses parts, but a socket is ours to size."""
    udp = f"<type>UDPv4</type><receiveBufferSize>{SOCKET}</receiveBufferSize>"
    if _is_local():
        reach = f"<maxInitialPeersRange>32</maxInitialPeersRange><interfaceWhiteList>{LOOPBACK}</interfaceWhiteList>"
        described = f"<transport_descriptor><transport_id>udp</transport_id>{udp}{reach}</transport_descriptor>"
        profile = profile.replace("</transport_descriptors>", f"{described}</transport_descriptors>")
        profile = profile.replace("</userTransports>", "<transport_id>udp</transport_id></userTransports>")
    else:
        profile = profile.replace("<type>UDPv4</type>", udp)
    locator = f"<locator><udpv4>{LOOPBACK * _is_local()}</udpv4></locator>"
    return profile.replace("<rtps>", f"<rtps><defaultUnicastLocatorList>{locator}</defaultUnicastLocatorList>")
