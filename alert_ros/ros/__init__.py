"""The only code that imports rclpy: wiring, no logic."""
