"""From frames and a vision system to a model. Workstation side."""

MEASURES = {"pixel": "pixel accuracy", "class-mean": "class-mean accuracy", "iou": "mean IoU"}
MAX_FRAMES = 2000
