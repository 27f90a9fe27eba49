"""Sets that are joined one by one, inside kernels. Each member has a parent, and a set's root is its own."""

from cortex_vision_ros.base.compiled import inlined
from cortex_vision_ros.base.images import Array


@inlined
def root_of(parents: Array, member: int) -> int:
    """It halves the path on the way, so that the next search is shorter."""
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member
