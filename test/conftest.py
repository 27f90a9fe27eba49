import os
import tempfile
import warnings

import pytest
from hypothesis import settings

# Before ROS is imported: stay on this machine, apart from any real graph and from the user's own gallery.
os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=str(20 + os.getpid() % 60))
os.environ.update({"ROS_LOCALHOST_ONLY": "1"} if os.environ.get("ROS_DISTRO") == "humble" else {})
_data = tempfile.TemporaryDirectory()
os.environ.update(XDG_DATA_HOME=_data.name, XDG_STATE_HOME=_data.name, ROS_LOG_DIR=_data.name)

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _weights():
    """As `prepare` fetches them. With no network, only the tests that need them fail."""
    from cortex_vision_ros.networks.download import fetch_all
    from cortex_vision_ros.networks.weights import WeightsMissingError

    try:
        fetch_all()
    except WeightsMissingError as error:
        warnings.warn(str(error), stacklevel=1)


@pytest.fixture(scope="session")
def ros():
    """This process's own node. The kernels are compiled first, so that the graph's nodes only load them."""
    from cortex_vision_ros.cli.prepare import compile_kernels
    from cortex_vision_ros.nodes.client import client

    compile_kernels()
    with client("test") as connected:
        yield connected


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`make test-jazzy` runs the tests with this mark."""
    for item in items:
        if "ros" in item.fixturenames:
            item.add_marker("rclpy")
