# Intel RealSense: its infrared pair, which is grey and already rectified.
# ros2 launch realsense2_camera rs_launch.py enable_infra1:=true enable_infra2:=true
# The projector's dots help depth and hinder recognition: depth_module.emitter_enabled switches them.
/**/retina:
  ros__parameters:
    driver: realsense_infra
    left: /camera/camera/infra1/image_rect_raw
    right: /camera/camera/infra2/image_rect_raw
