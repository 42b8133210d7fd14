# Nav2's local costmap from one camera, through ground_node and stock layers only. Merge this into
# your Nav2 parameters. docs/deployment.md explains it.
local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_link
      rolling_window: true
      width: 8
      height: 8
      resolution: 0.1
      # One camera places an obstacle less exactly than a lidar does.
      footprint_padding: 0.1
      update_frequency: 10.0
      # Keep the costs between free and lethal.
      trinary_costmap: false
      # The camera never sees the ground beside the robot, so unknown cells must count as free.
      track_unknown_space: false
      # The ground layer comes first, or it would overwrite a lidar's obstacles.
      plugins: [ground_layer, ground_watchdog, inflation_layer]
      ground_layer:
        plugin: nav2_costmap_2d::StaticLayer
        map_topic: /ground/grid
        map_subscribe_transient_local: false
      # A StaticLayer never goes stale, so this layer stops the controller when ground_node falls
      # silent. It also puts a wall before nearby ground that the camera looks at but cannot see.
      ground_watchdog:
        plugin: nav2_costmap_2d::ObstacleLayer
        footprint_clearing_enabled: false
        observation_sources: scan
        scan:
          topic: /ground/scan
          data_type: LaserScan
          expected_update_rate: 0.5  # seconds, despite its name
          marking: true
          clearing: true
          inf_is_valid: true
          max_obstacle_height: 2.0
          obstacle_max_range: 2.0  # must stay below the scan's range_max
          raytrace_max_range: 3.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.8
        cost_scaling_factor: 3.0

controller_server:
  ros__parameters:
    # How long it goes on with its last command once the costmap is stale.
    costmap_update_timeout: 0.3

# For managed:=true. Add anytime_node if you run it.
lifecycle_manager_ground:
  ros__parameters:
    autostart: true
    node_names: [segmentation_node, ground_node]
