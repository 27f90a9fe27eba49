"""One node, where its executable is not installed: python -m cortex_vision_ros.nodes NAME [--ros-args ...]"""

import sys

from cortex_vision_ros.nodes.executables import main
from cortex_vision_ros.parameters.nodes import PROCESSES

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in PROCESSES:
        sys.exit(f"name one of {', '.join(PROCESSES)}")
    main(sys.argv[1], sys.argv[2:])
