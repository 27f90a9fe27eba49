# Luxonis OAK, with depthai_ros_driver v2 or v3. With the driver's defaults this takes its colour image and its depth.
# For the rectified pair, set stereo.i_left_rect_publish_topic and stereo.i_right_rect_publish_topic to true in it.
# v2 names both its raw and its rectified images image_raw, and camera_info tells which they are.
/**/retina:
  ros__parameters:
    driver: oak
    left: /oak/left/image_rect
    right: /oak/right/image_rect
