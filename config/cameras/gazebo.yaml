# Two Gazebo cameras through ros_gz_bridge, on /left and /right. Bridge each camera_info, and /clock.
# Tx is often missing: then set the retina's `baseline`, in metres. Name an optical frame in each sensor.
/**:
  ros__parameters:
    use_sim_time: true
/**/retina:
  ros__parameters:
    driver: gazebo
