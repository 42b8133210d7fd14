# The parameters of segmentation_node, at their defaults. Copy this file, change what you need and
# pass it as params_file:=PATH. The node reads its parameters once, when it starts.
/**:
  ros__parameters:
    # The name of a bundled model, or the path of a model file.
    model: street

    # Read image (raw) or image/compressed; auto takes compressed only if raw has no publisher.
    transport: auto

    # Classify one cell for each even block, not every cell.
    quadtree: true

    # Split a block while its intensity variance exceeds this. From 0.0 to 16384.0.
    max_variance: 49.0

    # Keep the scores of superpixels that have not changed.
    propagation: true

    # Classify a superpixel again once its mean intensity has moved by more than this. From 0.0 to
    # 255.0.
    max_intensity_change: 5.0

    # Classify every superpixel at least once in this many frames. From 1 to 100.
    refresh_period: 4

    # Average each cell's scores with its neighbours'.
    smoothing: true

    # Label a pixel 255 where its class is less probable than this. From 0.0 to 1.0.
    min_confidence: 0.0
