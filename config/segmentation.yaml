# The parameters of both nodes, at their defaults. Copy this file, change what you need and pass it
# as params_file:=PATH.
/**:
  ros__parameters:
    # The name of a bundled model, or the path of a model file.
    model: street

    # Read image (raw) or image/compressed; auto takes compressed only if raw has no publisher.
    transport: auto

    # Answer frames; if not, only count them.
    enabled: true

    # Answer at most this many frames a second; 0 sets no cap. From 0.0 to 10000.0.
    max_rate: 0.0

    # An image that is white where pixels are to be 255, as on a bonnet.
    ignore_mask: ""

    # The size of the output, as a share of the frame's width and height. From 0.01 to 1.0.
    output_scale: 1.0

    # Report WARN after this many seconds without a frame, and ERROR after three times that. From
    # 0.01 to 3600.0.
    input_timeout: 1.0

    # Report WARN if the 99th percentile of latency passes this, and ERROR if the median does. From
    # 0.0 to 60000.0.
    max_latency_ms: 250.0

    # How many bits of a 16-bit encoding the camera fills, from the lowest. From 8 to 16.
    bit_depth: 16

    # Share scores between neighbours, unless the model is a context forest.
    smoothing: true

    # Label a pixel 255 where its class is less probable than this. From 0.0 to 1.0.
    min_confidence: 0.0

    # Give a region of fewer mask pixels than this the class of its largest neighbour. From 0 to
    # 1000000.
    min_region: 0

    # Label 255 a frame, or a part of one, that has no usable picture.
    blind_check: true

    # --- segmentation_node only ---

    # Take at most this many of the model's stages: more are slower and more accurate. From 1 to 32.
    stages: 2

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

    # In a busy frame, 32 cells in a row wait for their turn unless this many need the trees. From 1
    # to 32.
    min_run: 8

    # Never split a block of at most this many cells a side. From 1 to 16.
    smallest_block: 1

    # Smooth up to edges in the image, or over adjacent superpixels; auto follows the method.
    smoothing_rule: auto

    # Let drift add up and refresh, or compare two frames (paper); auto follows the method.
    propagation_rule: auto

    # Take at most this many trees of a quadtree model; 0 takes all. From 0 to 1024.
    trees: 0

    # Run a quadtree model on pixels this far apart, not on superpixels; 0 is off. From 0 to 64.
    baseline_stride: 0

    # --- anytime_node only ---

    # Run a context model on working pixels this far apart. From 1 to 64.
    stride: 1

    # Stop refining this long after a frame has arrived; 0 sets no deadline. From 0.0 to 60000.0.
    deadline_ms: 0.0
