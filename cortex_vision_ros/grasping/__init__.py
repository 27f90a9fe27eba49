"""Grasps for a parallel gripper, planned on what the world holds."""
