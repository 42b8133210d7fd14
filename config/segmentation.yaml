# The parameters of both segmenters, at their defaults. Copy this file, change what you need and pass
# it as params_file:=PATH. You can add ground_node's parameters to it.
/**:
  ros__parameters:
    # The name of a bundled model, or the path of a model file.
    model: street

    # Be a lifecycle node, and wait for a manager to activate it.
    managed: false

    # Read image (raw) or image/compressed; auto takes compressed only if raw has no publisher.
    transport: auto

    # Label frames; if false, only count them.
    enabled: true

    # Label at most this many frames a second; 0 sets no limit. From 0.0 to 10000.0.
    max_rate: 0.0

    # The path of an image whose white pixels, such as a bonnet, are labelled 255.
    ignore_mask: ""

    # The size of the output, as a share of the frame's width and height. From 0.01 to 1.0.
    output_scale: 1.0

    # Report WARN after this many seconds without a frame, and ERROR after three times that. From
    # 0.01 to 3600.0.
    input_timeout: 1.0

    # Report WARN if the 99th percentile of latency passes this, and ERROR if the median does. From
    # 0.0 to 60000.0.
    max_latency_ms: 250.0

    # How many low bits of 16-bit frames the camera fills, from 8 to 16; 0 infers it.
    bit_depth: 0

    # The frames' true encoding, such as yuyv, if their driver mislabels them.
    encoding: ""

    # Smooth class scores across the image, except with a context model.
    smoothing: true

    # Label a pixel 255 where its class is less probable than this. From 0.0 to 1.0.
    min_confidence: 0.0

    # Give a region of fewer mask pixels than this the class of its largest neighbour. From 0 to
    # 1000000.
    min_region: 0

    # Label 255 a frame, or a part of one, that has no usable picture.
    blind_check: true

    # Lower the confidence where a frame is unlike the training images.
    familiarity_check: true

    # --- segmentation_node only ---

    # Shrink frames further to halve the time (fast), or run every stage (accurate).
    preset: default

    # Take at most this many of the model's stages: more are slower and more accurate. From 1 to 32.
    stages: 2

    # Treat a uniform image block as one, to save time.
    quadtree: true

    # Split a quadtree model's superpixel while its intensity variance exceeds this. From 0.0 to
    # 16384.0.
    max_variance: 49.0

    # Start each frame from the scores of the previous one.
    propagation: true

    # Distrust the previous scores of a block whose intensity has changed by more than this. From
    # 0.0 to 255.0.
    max_intensity_change: 5.0

    # Classify a block that does not change afresh once in this many frames. From 1 to 100.
    refresh_period: 4

    # Never split a quadtree model's superpixel of at most this many cells a side. From 1 to 16.
    smallest_block: 1

    # Smooth up to image edges, or over neighbouring superpixels; auto chooses by the model.
    smoothing_rule: auto

    # Make a quadtree model compare with the last classification (drift) or frame (paper).
    propagation_rule: auto

    # Take at most this many trees of a quadtree model; 0 takes all. From 0 to 1024.
    trees: 0

    # Run a quadtree model on pixels this far apart, not on superpixels; 0 is off. From 0 to 64.
    baseline_stride: 0

    # --- anytime_node only ---

    # Run a context model on pixels this far apart in the reduced frame. From 1 to 64.
    stride: 1

    # Stop refining this long after a frame has arrived; 0 sets no deadline. From 0.0 to 60000.0.
    deadline_ms: 0.0
