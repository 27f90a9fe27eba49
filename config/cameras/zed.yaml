# Stereolabs ZED, with zed-ros2-wrapper. With the wrapper's defaults this takes its colour image and its depth.
# For the rectified pair, from wrapper 5.1 on, set video.publish_left_right: true in it.
/**/retina:
  ros__parameters:
    driver: zed
    left: /zed/zed_node/left/color/rect/image
    right: /zed/zed_node/right/color/rect/image
