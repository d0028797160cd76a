"""Predictions to decisions. Free of ROS and of clocks, so that the node and a replay agree."""
