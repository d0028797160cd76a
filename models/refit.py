"""Goes on training the damage layers of a finished network. Its scene layers stay as they are."""

from __future__ import annotations

import numpy as np
import onnx
import torch
from examples import Examples
from student import BATCH, INPUT_SCALE, Layer, Student, damage_loss

_LEARNING_RATE = 0.001


def _student_of(weights: bytes) -> Student:
    """The export has fused the normalisations, so they are left with only their biases."""
    student = Student().eval().requires_grad_(False)
    constants = onnx.load_from_string(weights).graph.initializer
    values = (torch.tensor(onnx.numpy_helper.to_array(each)) for each in constants)
    for layer in [*student.scene_layers, *student.damage_layers]:
        kernel = next(values)
        bias = next(values)
        if isinstance(layer, Layer):
            layer.matrix.copy_(kernel.flatten(1))
            layer.norm.bias.copy_(bias)
            layer.norm.running_var.fill_(1 - layer.norm.eps)
        else:
            layer.load_state_dict({"weight": kernel, "bias": bias})
    student.stem.matrix /= INPUT_SCALE
    return student


def refit(weights: bytes, examples: Examples, epochs: float) -> Student:
    student = _student_of(weights)
    batches = torch.from_numpy(examples.planes).split(BATCH)
    scenes = torch.cat([student.scene_of(planes.float()) for planes in batches])
    labels = torch.from_numpy(examples.damage)
    undamaged = torch.from_numpy(examples.undamaged)
    layers = torch.nn.ModuleList(student.damage_layers).requires_grad_()
    optimiser = torch.optim.Adam(layers.parameters())
    steps = int(epochs * len(scenes) / BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, total_steps=steps)
    for rows in np.random.default_rng(0).integers(len(scenes), size=(steps, BATCH)):
        optimiser.zero_grad()
        damage_loss(student.damage_of(scenes[rows]), labels[rows], undamaged[rows]).backward()
        optimiser.step()
        schedule.step()
    return student.requires_grad_(False)
