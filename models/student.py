"""The shipped network in PyTorch: its layers, its training and its export.

It has plain convolutions only. OpenCV 4.6 runs the depthwise ones of a MobileNet ten times slower
for each multiplication.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from examples import Examples
from graph import Graph
from teacher import CHANNELS as TEACHER_CHANNELS
from torch import Tensor, nn
from torch.nn import functional

from alert_ros.model.network import CHANNELS, COLUMNS, ROWS, SCENE_CHANNELS

BATCH = 96
INPUT_SCALE = 1 / 64


class Layer(nn.Module):
    """A convolution with batch normalisation. Its kernel is kept as a matrix, as Muon needs."""

    def __init__(self, inputs: int, outputs: int, side: int = 1, stride: int = 1) -> None:
        super().__init__()
        self.shape, self.stride = (outputs, inputs, side, side), stride
        self.matrix = nn.Parameter(
            torch.randn(outputs, inputs * side**2) / (inputs * side**2) ** 0.5
        )
        self.norm: Any = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        kernel, padding = self.matrix.view(self.shape), (self.shape[-1] - 1) // 2
        return functional.relu_(self.norm(functional.conv2d(x, kernel, None, self.stride, padding)))

    def export(self, graph: Graph, x: str, scale: float = 1.0) -> str:
        gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
        kernel = (self.matrix * gain[:, None] * scale).view(self.shape)
        bias = self.norm.bias - gain * self.norm.running_mean
        return graph.add("Relu", graph.conv(x, kernel.numpy(), bias.numpy(), self.stride))


class Student(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem, self.fine = Layer(4, 16, 3, 2), Layer(16, 32, 2, 2)
        self.middle, self.middle_more = Layer(32, 32, 3, 2), Layer(32, 32, 3)
        self.coarse, self.coarse_more = Layer(32, 64, 3, 2), Layer(64, 64, 3)
        self.scene = Layer(96, SCENE_CHANNELS)
        # Whether a plain cell is sky, fog, a bar or a cover depends on the whole frame's layout.
        self.outline = Layer(SCENE_CHANNELS, 32)
        self.summary = nn.Conv2d(32, 48, (ROWS // 2, COLUMNS // 2))
        self.gate = nn.Conv2d(48, 64, 1)
        self.local, self.joint = Layer(SCENE_CHANNELS, 64), Layer(64, 48)
        self.damage = nn.Conv2d(48, CHANNELS - SCENE_CHANNELS, 1)
        self.imitation = nn.Conv2d(SCENE_CHANNELS, TEACHER_CHANNELS, 1)  # for training only

    @property
    def scene_layers(self) -> list[nn.Module]:
        """These and then the damage layers are in the order of the export."""
        middle = [self.middle, self.middle_more]
        return [self.stem, self.fine, *middle, self.coarse, self.coarse_more, self.scene]

    @property
    def damage_layers(self) -> list[nn.Module]:
        return [self.outline, self.summary, self.local, self.gate, self.joint, self.damage]

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        scene = self.scene_of(planes)
        return self.damage_of(scene), self.imitation(scene)

    def scene_of(self, planes: Tensor) -> Tensor:
        fine = self.fine(self.stem(planes * INPUT_SCALE))
        middle = self.middle(fine)
        coarse = self.coarse(middle + self.middle_more(middle))
        coarse = coarse + self.coarse_more(coarse)
        return self.scene(torch.cat([functional.avg_pool2d(fine, 4), coarse], 1))

    def damage_of(self, scene: Tensor) -> Tensor:
        outline = self.outline(functional.avg_pool2d(scene, 2))
        gate = self.gate(self.summary(outline).relu()).sigmoid()
        return self.damage(self.joint(self.local(scene) * gate))

    def export(self) -> bytes:
        graph = Graph()

        def plain(layer: Any, x: str, activation: str) -> str:
            weights = (layer.weight.numpy(), layer.bias.numpy())
            return graph.add(activation, graph.conv(x, *weights))

        fine = self.fine.export(graph, self.stem.export(graph, "image", INPUT_SCALE))
        middle = self.middle.export(graph, fine)
        middle = graph.add("Add", self.middle_more.export(graph, middle), middle)
        coarse = self.coarse.export(graph, middle)
        coarse = graph.add("Add", self.coarse_more.export(graph, coarse), coarse)
        pooled = graph.add("AveragePool", fine, kernel_shape=[4, 4], strides=[4, 4])
        scene = self.scene.export(graph, graph.add("Concat", pooled, coarse, axis=1))
        halved = graph.add("AveragePool", scene, kernel_shape=[2, 2], strides=[2, 2])
        summary = plain(self.summary, self.outline.export(graph, halved), "Relu")
        gated = graph.add(
            "Mul", self.local.export(graph, scene), plain(self.gate, summary, "Sigmoid")
        )
        damage = plain(self.damage, self.joint.export(graph, gated), "Sigmoid")
        return graph.serialised(graph.add("Concat", scene, damage, axis=1), 4, CHANNELS)


def damage_loss(logits: Tensor, labels: Tensor, undamaged: Tensor) -> Tensor:
    errors = functional.binary_cross_entropy_with_logits(logits, labels, reduction="none")
    whole_frame = functional.binary_cross_entropy(
        logits[:, -1].sigmoid().mean((1, 2)), labels[:, -1].mean((1, 2)), reduction="none"
    )
    each = 0.6 * errors[:, :-1].sum(1).mean((1, 2)) + 2 * errors[:, -1].mean((1, 2)) + whole_frame
    # Damaged frames then weigh 40%, as in the calibration of a trained gate.
    return (each * (0.8 + 1.6 * undamaged)).mean()


def train(examples: Examples, epochs: float) -> Student:
    torch.manual_seed(0)
    student, rng = Student(), np.random.default_rng(0)
    sample = torch.from_numpy(examples.teacher[:4000]).float()
    centre, spread = sample.mean((0, 2, 3), keepdim=True), sample.std((0, 2, 3), keepdim=True)
    groups = ([p for p in student.parameters() if (p.ndim == 2) == flat] for flat in (True, False))
    optimisers = [
        torch.optim.Muon(next(groups), 0.02, weight_decay=0.02),
        torch.optim.AdamW(next(groups), 0.006, weight_decay=0.0),
    ]
    steps = int(epochs * len(examples.planes) / BATCH)
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            each, lambda s: min((s + 1) / 50, 1, 1.4 * (1 - s / steps))
        )
        for each in optimisers
    ]
    recent = np.zeros(2)
    for step in range(steps):
        rows = np.sort(rng.integers(len(examples.planes), size=BATCH))
        planes, labels, teacher, undamaged = (torch.from_numpy(part[rows]) for part in examples)
        # A third is mirrored, for variety. The teacher never saw those, so only damage is learnt.
        mirrored = torch.from_numpy(rng.random(BATCH) < 1 / 3)
        planes[mirrored], labels[mirrored] = planes[mirrored].flip(3), labels[mirrored].flip(3)
        logits, imitated = student(planes.contiguous(memory_format=torch.channels_last).float())
        misses = (imitated - (teacher.float() - centre) / spread).square().mean((1, 2, 3))
        weight = ~mirrored * (1 + 2 * undamaged)
        losses = damage_loss(logits, labels, undamaged), (misses * weight).sum() / weight.sum()
        student.zero_grad()
        (losses[0] + 2.5 * losses[1]).backward()
        for optimiser, schedule in zip(optimisers, schedules):
            optimiser.step()
            schedule.step()
        recent += 0.02 * (np.array([loss.item() for loss in losses]) - recent)
        if step % 250 == 249:
            print(
                f"step {step + 1} of {steps}: damage {recent[0]:.3f}, teacher {recent[1]:.3f}",
                flush=True,
            )
    return student.eval().requires_grad_(False)
