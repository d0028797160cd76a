"""Builds ONNX graphs from the few operators that OpenCV 4.5.4 runs too."""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from alert_ros.core.types import Array
from alert_ros.model.network import GRID, INPUT_SIZE


class Graph:
    """Its input is named `image`. Each method returns the name of its result."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, list(inputs), [name], **attributes))
        return name

    def conv(self, x: str, kernel: Array, bias: Array, stride: int = 1, groups: int = 1) -> str:
        names = [f"constant{len(self._constants) + index}" for index in range(2)]
        for name, value in zip(names, (kernel, bias)):
            self._constants.append(numpy_helper.from_array(value.astype(np.float32), name))
        height, width = kernel.shape[-2:]
        padding = (width - 1) // 2 if height == width else 0  # any other spans its whole input
        shape = {"kernel_shape": [height, width], "strides": [stride] * 2, "pads": [padding] * 4}
        return self.add("Conv", x, *names, group=groups, **shape)

    def serialised(self, output: str, channels_in: int, channels_out: int) -> bytes:
        inputs, outputs = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, channels, *size[::-1]])]
            for name, channels, size in (
                ("image", channels_in, INPUT_SIZE),
                (output, channels_out, GRID),
            )
        )
        body = helper.make_graph(self._nodes, "alert_ros", inputs, outputs, self._constants)
        model = helper.make_model(body, opset_imports=[helper.make_opsetid("", 10)], ir_version=6)
        return bytes(model.SerializeToString())
