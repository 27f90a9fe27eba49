# Stereolabs ZED, with zed-ros2-wrapper 5.1 or later. Set video.publish_left_right: true in the wrapper.
# Before 5.1 the topics end in left/image_rect_color and right/image_rect_color: give those as left:= and right:=.
/**/retina:
  ros__parameters:
    left: /zed/zed_node/left/color/rect/image
    right: /zed/zed_node/right/color/rect/image
    rectified: true
