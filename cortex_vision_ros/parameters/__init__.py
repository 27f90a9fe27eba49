"""The nodes' parameters, with no ROS. The launch files import `files` and `nodes`, which need only PyYAML."""
