"""Makes models/backbone.onnx: the first four blocks of MobileNetV3-Small, for the default features.

The weights are timm/mobilenetv3_small_100.lamb_in1k (Ross Wightman, Apache-2.0), trained on
ImageNet-1k; the architecture is from Howard et al., "Searching for MobileNetV3", 2019.

    pip install onnx safetensors huggingface_hub
    python models/make_backbone.py

The graph uses only operators that OpenCV 4.5.4 runs. Its input is 1x3x96x128, BGR from 0 to 255
less the mean colour; its output is 1x80x6x8, three stages pooled to one grid.
"""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from alert_ros.arrays import Array
from alert_ros.features.network import CHANNELS, GRID, INPUT_SIZE

REPOSITORY = "timm/mobilenetv3_small_100.lamb_in1k"
RGB_SPREAD = np.array([0.229, 0.224, 0.225]) * 255


class Graph:
    def __init__(self, weights: dict[str, Array]) -> None:
        self.weights = weights
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, list(inputs), [name], **attributes))
        return name

    def constant(self, value: Array) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(value.astype(np.float32), name))
        return name

    def conv(self, x: str, name: str, norm: str = "", stride: int = 1) -> str:
        """A convolution with its batch normalisation folded in."""
        weights = self.weights
        kernel = weights[f"{name}.weight"]
        if norm:
            gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
            bias = weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"]
            kernel = kernel * gain[:, None, None, None]
        else:
            bias = weights[f"{name}.bias"]
        side = kernel.shape[-1]
        return self.add(
            "Conv",
            x,
            self.constant(kernel),
            self.constant(bias),
            kernel_shape=[side, side],
            strides=[stride, stride],
            pads=[side // 2] * 4,
            group=len(kernel) if name.endswith("_dw") else 1,
        )

    def relu(self, x: str) -> str:
        return self.add("Relu", x)

    def hard_sigmoid(self, x: str, channels: int) -> str:
        # OpenCV 4.5 has no HardSigmoid. As a convolution and a clip it is one fused step in every
        # runtime; written with Mul and Add it costs ONNX Runtime a third more overall.
        gain = self.constant(np.full((channels, 1, 1, 1), 1 / 6))
        bias = self.constant(np.full(channels, 0.5))
        ramp = self.add("Conv", x, gain, bias, kernel_shape=[1, 1], group=channels)
        return self.add("Clip", ramp, min=0.0, max=1.0)

    def hard_swish(self, x: str, channels: int) -> str:
        return self.add("Mul", x, self.hard_sigmoid(x, channels))

    def excite(self, x: str, block: str) -> str:
        squeezed = self.conv(self.add("GlobalAveragePool", x), f"{block}.se.conv_reduce")
        name = f"{block}.se.conv_expand"  # its hard sigmoid's ramp is folded into it
        self.weights[f"{name}.weight"] = self.weights[f"{name}.weight"] / 6
        self.weights[f"{name}.bias"] = self.weights[f"{name}.bias"] / 6 + 0.5
        gate = self.add("Clip", self.conv(self.relu(squeezed), name), min=0.0, max=1.0)
        return self.add("Mul", x, gate)

    def bottleneck(self, x: str, block: str, stride: int, late: bool) -> str:
        width = len(self.weights[f"{block}.conv_pw.weight"])
        activate = partial(self.hard_swish, channels=width) if late else self.relu
        y = activate(self.conv(x, f"{block}.conv_pw", f"{block}.bn1"))
        y = activate(self.conv(y, f"{block}.conv_dw", f"{block}.bn2", stride))
        y = self.conv(self.excite(y, block) if late else y, f"{block}.conv_pwl", f"{block}.bn3")
        return self.add("Add", x, y) if stride == 1 else y

    def pool(self, x: str, side: int) -> str:
        return self.add("AveragePool", x, kernel_shape=[side, side], strides=[side, side])


def build(weights: dict[str, Array]) -> bytes:
    stem = weights["conv_stem.weight"] / RGB_SPREAD[:, None, None]
    graph = Graph(weights | {"conv_stem.weight": stem[:, ::-1]})
    x = graph.hard_swish(graph.conv("image", "conv_stem", "bn1", 2), len(stem))
    x = graph.relu(graph.conv(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1", 2))
    fine = graph.conv(graph.excite(x, "blocks.0.0"), "blocks.0.0.conv_pw", "blocks.0.0.bn2")
    middle = graph.bottleneck(
        graph.bottleneck(fine, "blocks.1.0", 2, False), "blocks.1.1", 1, False
    )
    coarse = graph.bottleneck(middle, "blocks.2.0", 2, True)
    cells = graph.add("Concat", graph.pool(fine, 4), graph.pool(middle, 2), coarse, axis=1)
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, *INPUT_SIZE[::-1]])
    output = helper.make_tensor_value_info(cells, TensorProto.FLOAT, [1, CHANNELS, *GRID[::-1]])
    body = helper.make_graph(graph.nodes, REPOSITORY, [image], [output], graph.constants)
    model = helper.make_model(body, opset_imports=[helper.make_opsetid("", 10)], ir_version=6)
    return bytes(model.SerializeToString())


if __name__ == "__main__":
    published = load_file(hf_hub_download(REPOSITORY, "model.safetensors"))
    Path(__file__).with_name("backbone.onnx").write_bytes(build(published))
