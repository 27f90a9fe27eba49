# Luxonis OAK, with depthai_ros_driver. Set stereo.i_publish_synced_rect_pair: true in the driver.
# It then publishes rectified images under the name image_raw. Tx may be on either eye.
/**/retina:
  ros__parameters:
    left: /oak/left/image_raw
    right: /oak/right/image_raw
    rectified: true
