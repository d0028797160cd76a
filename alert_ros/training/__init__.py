"""From frames and a vision system to a model."""

MAX_FRAMES = 2000
MAX_MINUTES = 20.0
