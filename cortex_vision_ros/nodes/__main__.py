"""One node, where its executable is not installed: python -m cortex_vision_ros.nodes NAME [--ros-args ...]"""

import sys

from cortex_vision_ros.nodes.executables import main
from cortex_vision_ros.nodes.resources import COMPOSED
from cortex_vision_ros.parameter_files import NODES

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in (*NODES, COMPOSED):
        sys.exit(f"name one of {', '.join(NODES)} or {COMPOSED}")
    main(sys.argv[1], sys.argv[2:])
