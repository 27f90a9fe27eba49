# Intel RealSense: its colour image with its own depth, which the projector does not dot.
# ros2 launch realsense2_camera rs_launch.py align_depth.enable:=true enable_sync:=true
/**/retina:
  ros__parameters:
    driver: realsense
    left: /camera/camera/color/image_raw
    depth: /camera/camera/aligned_depth_to_color/image_raw
    max_skew: 0.02
