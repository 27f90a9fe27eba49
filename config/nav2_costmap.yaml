# Merge this into Nav2's parameters to mark and clear its local costmap from the depth node's cloud.
# The camera has a layer of its own, so the lidar's layer stays as it is, and neither clears what only the other sees.
local_costmap:
  local_costmap:
    ros__parameters:
      # Nav2's stock list, and ours. If yours differs, keep it, and add cortex_layer before the inflation layer.
      plugins: [voxel_layer, cortex_layer, inflation_layer]
      cortex_layer:
        plugin: nav2_costmap_2d::VoxelLayer
        # Nav2 clears nothing from a camera above the grid, and allows 16 voxels. For one above 2 m, raise z_resolution.
        origin_z: 0.0
        z_voxels: 16
        z_resolution: 0.13
        max_obstacle_height: 2.0
        # A source drops the points outside its heights before it traces rays, and most rays end on the floor.
        # So one source marks, and another clears.
        observation_sources: cortex_marking cortex_clearing
        cortex_marking:
          topic: /cortex/points2
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: 0.08  # above stereo's noise on the floor
          max_obstacle_height: 2.0  # lower it to the robot's height, to pass under things
          obstacle_max_range: 2.5
        cortex_clearing:
          topic: /cortex/points2
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -100.0
          max_obstacle_height: 100.0
          raytrace_max_range: 3.0
