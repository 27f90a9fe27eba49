# Merge this into Nav2's parameters to mark and clear its local costmap from the depth node's cloud.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [voxel_layer, inflation_layer]
      voxel_layer:
        plugin: nav2_costmap_2d::VoxelLayer
        observation_sources: cortex
        cortex:
          topic: /cortex/points2
          data_type: PointCloud2
          marking: true
          clearing: true
          min_obstacle_height: 0.08  # above stereo's noise on the floor
          max_obstacle_height: 2.0
          obstacle_max_range: 2.5
          raytrace_max_range: 3.0
