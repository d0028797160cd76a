"""ROS image messages to pixels."""
