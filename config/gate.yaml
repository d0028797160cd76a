# The gate's parameters, at their defaults. Copy this file and pass it as params_file:=... to
# gate.launch.py, and as --params-file to `alert-ros score`, `evaluate` and `filter`.
/**:
  ros__parameters:
    # These can be changed while the node runs.
    model: ""             # path of the model file; empty for the shipped model
    threshold: -1.0       # drop frames that score below this (0 to 1); -1 for the model's own
    max_gap: 0.25         # force a frame through after this many seconds without one; 0 is off
    max_rate: 0.0         # pass only the best frame of each 1/max_rate seconds; 0 is off
    monitor_only: false   # score every frame and pass every frame
    bit_depth: 0          # bits that the camera uses in 16-bit images, such as 12; 0 finds them
    infrared: false       # 16UC1 frames are a picture, and no depth; a narrow band is thermal
    region: [0.0, 0.0, 1.0, 1.0]  # the part of the frame that counts: left, top, right, bottom
    # use_sim_time: true  # follow /clock; and a still picture is not frozen

    # These are read at the start.
    image_transport: raw  # or compressed
    # companion_topics: [/camera/depth/image_raw, /camera/depth/camera_info]
    companion_tolerance: 0.015    # seconds between the stamps of a frame and its companions
    input_reliability: auto       # follows the camera; or reliable, best_effort
    input_depth: 5
    output_reliability: reliable  # suits both kinds of subscriber; or best_effort
    output_depth: 5
