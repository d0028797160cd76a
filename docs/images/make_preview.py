"""Draws the README's picture: the gate's own previews of the demo's photograph."""

from pathlib import Path

import cv2
import numpy as np

from alert_ros import load_model
from alert_ros.demo.scene import photograph
from alert_ros.faults.simulation import apply_faults
from alert_ros.gate.gate import Gate
from alert_ros.gate.settings import Settings
from alert_ros.images.picture import Pixels
from alert_ros.ros.preview import draw_preview

gate: Gate[None] = Gate(load_model(), Settings(max_gap=0), 0)
previews = []
for faults in ({}, {"glare": 0.2}, {"droplets": 0.6}, {"covering": 0.35}):
    frame = apply_faults(photograph()[157:, 30:390], faults, np.random.default_rng(1))
    previews += map(draw_preview, gate.offer(None, Pixels(frame), 0, 0))
cv2.imwrite(str(Path(__file__).with_name("preview.jpg")), np.hstack(previews))
