# MoveIt's octomap from our depth: use this as sensors_3d.yaml, and give move_group octomap_frame and
# octomap_resolution (0.02 suits a table). MoveIt leaves out the robot and the collision objects that it knows.
sensors:
  - cortex
cortex:
  sensor_plugin: occupancy_map_monitor/PointCloudOctomapUpdater
  point_cloud_topic: /cortex/points2
  max_range: 1.5
  point_subsample: 4
  padding_offset: 0.02
  padding_scale: 1.0
  max_update_rate: 2.0
  filtered_cloud_topic: filtered_cloud
