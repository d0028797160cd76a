"""A moving camera, passing faults and a simple segmenter, to try the gate without a robot."""
