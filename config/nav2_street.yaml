# Nav2's semantic segmentation layer (github.com/kiwicampus/semantic_segmentation_layer) for the
# street model. Merge this into your Nav2 parameters, and keep your own plugins and nodes in the
# lists. It needs a depth camera; nav2_ground.yaml does not.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [semantic_segmentation_layer, inflation_layer]
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
      semantic_segmentation_layer:
        plugin: semantic_segmentation_layer::SemanticSegmentationLayer
        observation_sources: camera
        camera:
          segmentation_topic: /segmentation/mask
          confidence_topic: /segmentation/confidence
          labels_topic: /segmentation/label_info
          # Yours: an organised cloud with one point for each pixel of the mask.
          pointcloud_topic: /camera/depth/points
          min_obstacle_distance: 0.3
          max_obstacle_distance: 8.0
          tile_map_decay_time: 2.0
          # A tile takes the costliest of its pixels, so give the node a min_region.
          use_cost_selection: true
          # Every name in label_info must be listed, or its pixels cost nothing.
          class_types: [free, avoided, unknown, blocked]
          free:
            # The layer ignores height, so depth noise in the sky must not mark the ground.
            classes: [road, sky]
            base_cost: 0
            max_cost: 0
          avoided:
            classes: [sidewalk]
            base_cost: 100
            max_cost: 150
            samples_to_max_cost: 3
            mark_confidence: 128
          unknown:
            # Below min_confidence, or under the ignore_mask.
            classes: [unlabeled]
            base_cost: 200
            max_cost: 200
          blocked:
            classes: [building, pole, tree, sign, fence, car, pedestrian, bicyclist]
            # A tile that leaves the view ends at base_cost, and stays there.
            base_cost: 254
            max_cost: 254
            samples_to_max_cost: 1
            dominant_priority: true

# The layer crashes on a mask that comes before label_info. So launch the segmenter with
# managed:=true, and let the manager activate it after the costmap has read label_info.
lifecycle_manager_navigation:
  ros__parameters:
    autostart: true
    node_names: [controller_server, segmentation_node]
