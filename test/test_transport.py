"""The DDS settings that each process is given."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from cortex_vision_ros.nodes import run_folder, transport
from cortex_vision_ros.nodes.transport import PROFILE_VARIABLES, profile_for, rviz_environment
from cortex_vision_ros.parameters.files import config_folder
from cortex_vision_ros.parameters.nodes import NODES

MIB = 1 << 20
RCL_VERSIONS = {"humble": "5.3.9", "jazzy": "9.2.7", "kilted": "10.1.3"}
PROFILES = sorted(config_folder().glob("fastdds*.xml"))
ONLY = "ROS_LOCALHOST_ONLY"
RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"


class Machine:
    """The files and variables that a profile is chosen by. No node is made under it."""

    def __init__(self, folder, monkeypatch):
        self.folder = folder
        self.patch = monkeypatch
        for name in list(os.environ):
            if name.startswith(("ROS", "FAST", "CYCLONE")):
                monkeypatch.delenv(name)
        monkeypatch.chdir(folder)
        monkeypatch.setenv("AMENT_PREFIX_PATH", str(folder))
        monkeypatch.setattr(sys, "prefix", str(folder))
        monkeypatch.setattr(transport, "SOCKET_LIMIT", folder / "rmem_max")
        monkeypatch.setenv(run_folder.VARIABLE, str(folder))
        (folder / "rmem_max").write_text(f"{4 * MIB}\n")
        self.set_shared_memory(1024 * MIB)

    def install(self, distribution):
        (self.folder / "share/rcl").mkdir(parents=True)
        manifest = f"<package><name>rcl</name><version>{RCL_VERSIONS[distribution]}</version></package>"
        (self.folder / "share/rcl/package.xml").write_text(manifest)
        if distribution == "kilted":
            (self.folder / "share/fastdds/cmake").mkdir(parents=True)

    def export(self, variables):
        for name, value in variables.items():
            self.patch.setenv(name, str(value))

    def set_shared_memory(self, total, free=None):
        usage = shutil.disk_usage(self.folder)._replace(total=total, free=total if free is None else free)
        self.patch.setattr(shutil, "disk_usage", lambda _: usage)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    return Machine(tmp_path, monkeypatch)


def profile(node, restarts=0):
    before = dict(os.environ)
    with profile_for(node, restarts):
        [path] = [Path(os.environ[name]) for name in PROFILE_VARIABLES if name in os.environ]
        root = ElementTree.parse(path).getroot()
    assert dict(os.environ) == before
    assert path.parent == (Path(os.environ[run_folder.VARIABLE]) if restarts else config_folder())
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def transports(root):
    """The kinds of transport that the participant uses."""
    kinds = {each.findtext("transport_id"): each.findtext("type") for each in root.iter("transport_descriptor")}
    return [kinds[used.text] for used in root.find("participant/rtps/userTransports")]


def segment(node):
    return int(profile(node).findtext(".//segment_size"))


@pytest.mark.parametrize(
    ("distribution", "variables", "confined"),
    [
        ("humble", {}, False),
        ("humble", {ONLY: "1"}, True),
        ("humble", {RANGE: "LOCALHOST"}, False),
        ("jazzy", {ONLY: "1", RANGE: "SUBNET"}, True),
        ("jazzy", {ONLY: "0", RANGE: "LOCALHOST"}, True),
        ("jazzy", {RANGE: "SUBNET"}, False),
        ("kilted", {ONLY: "1"}, False),
        ("kilted", {RANGE: "LOCALHOST"}, True),
        ("kilted", {RANGE: "misspelt"}, True),
        ("kilted", {RANGE: "OFF"}, False),
    ],
)
def test_udp_is_left_out_only_where_ros_adds_its_own(machine, distribution, variables, confined):
    machine.install(distribution)
    machine.export(variables)
    assert transports(profile("disparity")) == (["SHM"] if confined else ["SHM", "UDPv4"])


@pytest.mark.parametrize(("distribution", "prefix"), [("humble", "FASTRTPS"), ("kilted", "FASTDDS")])
def test_the_profile_is_in_the_variable_that_the_distribution_reads(machine, distribution, prefix):
    machine.install(distribution)
    assert rviz_environment() == {f"{prefix}_DEFAULT_PROFILES_FILE": str(config_folder() / "fastdds.xml")}


@pytest.mark.parametrize(
    "variables",
    [
        {"FASTDDS_DEFAULT_PROFILES_FILE": "mine.xml"},
        {"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"},
        {
            "FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml",
            "FASTDDS_DEFAULT_PROFILES_FILE": config_folder() / "fastdds.xml",
        },
        {"FASTDDS_BUILTIN_TRANSPORTS": "LARGE_DATA"},
        {"ROS_DISCOVERY_SERVER": "TCPv4:[127.0.0.1]:11811"},
        {"ROS2_EASY_MODE": "127.0.0.1"},
    ],
)
def test_the_users_own_settings_stand(machine, variables):
    machine.export(variables | {"CYCLONEDDS_URI": "file://mine.xml"})
    before = dict(os.environ)
    with profile_for("retina", restarts=1):
        assert dict(os.environ) == before
    assert rviz_environment() == {}


@pytest.mark.parametrize("name", ["DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml"])
def test_a_profile_in_the_working_folder_stands(machine, name):
    (machine.folder / name).touch()
    with profile_for("retina"):
        assert not set(PROFILE_VARIABLES) & set(os.environ)


def test_our_profile_is_still_chosen_by_node_when_it_was_exported_for_the_driver(machine):
    machine.export(dict.fromkeys(PROFILE_VARIABLES, config_folder() / "fastdds.xml"))
    assert segment("gist") == 5 * MIB
    assert profile("retina").find(".//defaultUnicastLocatorList") is None


@pytest.mark.parametrize("node", ["retina", "composed"])
@pytest.mark.parametrize(("variables", "address"), [({}, None), ({RANGE: "LOCALHOST"}, "127.0.0.1")])
def test_the_camera_is_heard_through_a_large_socket(machine, node, variables, address):
    machine.export(variables)
    root = profile(node)
    assert transports(root) == ["SHM", "UDPv4"]
    assert root.findtext(".//*[type='UDPv4']/receiveBufferSize") == str(4 * MIB)
    assert root.findtext(".//interfaceWhiteList/address") == address
    assert root.find(".//defaultUnicastLocatorList/locator/udpv4").findtext("address") == address
    (machine.folder / "rmem_max").write_text("212992\n")
    assert profile(node).find(".//defaultUnicastLocatorList") is None


@pytest.mark.parametrize("variable", ["ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"])
def test_named_peers_are_not_sent_to_a_loopback_socket(machine, variable):
    machine.export({RANGE: "LOCALHOST", variable: "127.0.0.1"})
    assert profile("retina").find(".//defaultUnicastLocatorList") is None


def test_each_restart_gets_a_port_that_no_neighbour_has_just_left(machine):
    assert profile("gist").find(".//offsetd3") is None
    offsets = [int(profile("gist", restarts).findtext(".//port/offsetd3")) for restarts in range(1, 5)]
    ports = [offset + 2 * participant for offset in [11, *offsets] for participant in range(8)]
    assert len(set(ports)) == len(ports)
    assert max(offsets) + 2 * 32 < 250


@pytest.mark.parametrize("path", PROFILES, ids=lambda path: path.name)
def test_a_killed_node_is_soon_forgotten_and_a_live_one_is_not(path):
    discovery = ElementTree.parse(path).find(".//{*}builtin/{*}discovery_config")
    lease = int(discovery.findtext("{*}leaseDuration/{*}sec"))
    renewal = int(discovery.findtext("{*}leaseAnnouncement/{*}sec"))
    assert 3 * renewal <= lease < 5


@pytest.mark.parametrize(("nodes", "roomy_mib", "in_docker_mib"), [(NODES, 121, 40), (["composed"], 32, 32)])
def test_the_graph_fits_dockers_shared_memory(machine, nodes, roomy_mib, in_docker_mib):
    assert sum(map(segment, nodes)) == roomy_mib * MIB
    machine.set_shared_memory(64 * MIB)
    assert sum(map(segment, nodes)) == in_docker_mib * MIB
    assert rviz_environment() == {}


def test_a_node_that_starts_last_gets_the_same_profile(machine):
    machine.set_shared_memory(64 * MIB, free=25 * MIB)
    assert segment("disparity") == 5 * MIB


@pytest.mark.parametrize(("total", "free"), [(16 * MIB, 16 * MIB), (1024 * MIB, 0)])
def test_with_no_room_fast_dds_keeps_its_default_of_half_a_mebibyte(machine, total, free):
    machine.set_shared_memory(total, free)
    with profile_for("disparity"):
        assert not set(PROFILE_VARIABLES) & set(os.environ)


def test_the_sizes_that_the_choice_counts_on_are_the_profiles_own(machine):
    assert (segment("disparity"), segment("gist")) == (transport.SEGMENT_BYTES, transport.SMALL_SEGMENT_BYTES)


def test_a_restarted_node_with_nowhere_to_write_still_has_a_profile(machine):
    machine.export({run_folder.VARIABLE: machine.folder / "missing"})
    with profile_for("disparity", restarts=1):
        assert os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] == str(config_folder() / "fastdds.xml")


def test_an_error_inside_is_not_swallowed(machine):
    with pytest.raises(FileNotFoundError), profile_for("retina"):
        Path("missing").read_text()
    assert "CYCLONEDDS_URI" not in os.environ


def test_cyclone_is_given_a_socket_that_holds_whole_images(machine):
    with profile_for("retina"):
        root = ElementTree.parse(os.environ["CYCLONEDDS_URI"].removeprefix("file://"))
    # A minimum would stop the node where the kernel allows less.
    assert root.find("{*}Domain/{*}Internal/{*}SocketReceiveBufferSize").attrib == {"max": "16 MiB"}


MAKE_A_NODE = """
import pathlib, sys
from cortex_vision_ros.nodes.transport import profile_for
assert not {"numpy", "rclpy"} & set(sys.modules)
import rclpy
with profile_for(sys.argv[1], restarts=int(sys.argv[2])):
    rclpy.init()
    node = rclpy.create_node("profiled")
print(pathlib.Path("/proc/self/maps").read_text())
"""


def largest_segment(*command):
    """In bytes, of a real node."""
    node = subprocess.run([sys.executable, "-c", *command], capture_output=True, text=True, check=True)
    assert "XMLPARSER" not in node.stdout + node.stderr
    mapped = [line.split("-", 1) for line in node.stdout.splitlines() if "/dev/shm/fast" in line]
    return max(int(rest.split()[0], 16) - int(start, 16) for start, rest in mapped)


@pytest.mark.rclpy
@pytest.mark.parametrize("node", ["retina", "disparity", "gist"])
@pytest.mark.parametrize("restarts", ["0", "1"])
def test_fast_dds_takes_the_profile(node, restarts, tmp_path, monkeypatch):
    pytest.importorskip("rclpy")
    monkeypatch.setenv(run_folder.VARIABLE, str(tmp_path))
    assert largest_segment(MAKE_A_NODE, node, restarts) >= 5 * MIB  # the default is half a MiB
