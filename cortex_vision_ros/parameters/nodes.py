"""The one list of the nodes. setup.py runs this file by itself, so it imports nothing of ours."""

from typing import NamedTuple


class Resources(NamedTuple):
    """What a node's process takes of the machine."""

    niceness: int  # added to the process's own: the higher, the sooner it yields a busy core
    all_cores: bool = False  # otherwise one thread
    large_messages: bool = False  # it publishes a point cloud, or several full images, for each frame
    reads_camera: bool = False


NODES = {
    "retina": Resources(niceness=0, large_messages=True, reads_camera=True),
    "gist": Resources(niceness=8),
    "disparity": Resources(niceness=0, all_cores=True, large_messages=True),
    "segregation": Resources(niceness=3, large_messages=True),
    "attention": Resources(niceness=8),
    "categorisation": Resources(niceness=3),
    "world": Resources(niceness=2),
    "viewer": Resources(niceness=10),
}
COMPOSED = "composed"  # the process that runs them all
# The executable of each is its name with _node.
PROCESSES = NODES | {COMPOSED: Resources(niceness=0, all_cores=True, large_messages=True, reads_camera=True)}
NAMESPACE = "/cortex"
