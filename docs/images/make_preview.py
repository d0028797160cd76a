"""Draws the README's picture: the gate's own previews of the demo's photograph."""

from pathlib import Path

import cv2
import numpy as np

from alert_ros import load_model
from alert_ros.demo.scene import moving_camera
from alert_ros.frames.picture import Pixels
from alert_ros.gating.judge import judge
from alert_ros.gating.policy import DROP, PASS
from alert_ros.gating.preview import draw_preview
from alert_ros.gating.settings import Settings
from alert_ros.training.faults import apply_faults

previews = []
for faults in ({}, {"defocus": 0.7}, {"underexposure": 0.55}, {"covering": 0.5}):
    frame = apply_faults(next(moving_camera()), faults, np.random.default_rng(1))
    verdict = judge(Pixels(frame), load_model(), Settings())
    previews.append(draw_preview(verdict, DROP if verdict.cause else PASS))
cv2.imwrite(str(Path(__file__).with_name("preview.jpg")), np.hstack(previews))
