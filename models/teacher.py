"""The first blocks of MobileNetV3-Small, whose features of a scene the shipped network imitates.

The weights are timm/mobilenetv3_small_100.lamb_in1k (Ross Wightman, Apache-2.0), trained on
ImageNet-1k; the architecture is from Howard et al., "Searching for MobileNetV3", 2019.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np
from graph import Graph
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from alert_ros.core.types import Array
from alert_ros.model.runtime import load_network

CHANNELS = 16 + 24 + 40 + 40 + 48
_MEAN, _SPREAD = (
    np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], "f4")[..., None, None] * 255
)


class _MobileNet(Graph):
    def __init__(self) -> None:
        super().__init__()
        repository = "timm/mobilenetv3_small_100.lamb_in1k"
        self.weights = load_file(hf_hub_download(repository, "model.safetensors"))

    def layer(self, x: str, name: str, norm: str = "", stride: int = 1) -> str:
        """A convolution with its batch normalisation folded in."""
        weights = self.weights
        kernel = weights[f"{name}.weight"]
        if not norm:
            return self.conv(x, kernel, weights[f"{name}.bias"])
        gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        bias = weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"]
        groups = len(kernel) if name.endswith("_dw") else 1
        return self.conv(x, kernel * gain[:, None, None, None], bias, stride, groups)

    def activate(self, x: str, hard: bool = False) -> str:
        if hard:
            return self.add("Mul", x, self.add("HardSigmoid", x, alpha=1 / 6))
        return self.add("Relu", x)

    def excite(self, x: str, block: str) -> str:
        squeezed = self.layer(self.add("GlobalAveragePool", x), f"{block}.se.conv_reduce")
        gate = self.layer(self.activate(squeezed), f"{block}.se.conv_expand")
        return self.add("Mul", x, self.add("HardSigmoid", gate, alpha=1 / 6))

    def bottleneck(self, x: str, number: str, stride: int = 1) -> str:
        block, late = f"blocks.{number}", number >= "2"
        y = self.activate(self.layer(x, f"{block}.conv_pw", f"{block}.bn1"), late)
        y = self.activate(self.layer(y, f"{block}.conv_dw", f"{block}.bn2", stride), late)
        y = self.layer(self.excite(y, block) if late else y, f"{block}.conv_pwl", f"{block}.bn3")
        return y if number.endswith("0") else self.add("Add", x, y)

    def pool(self, x: str, side: int) -> str:
        return self.add("AveragePool", x, kernel_shape=[side, side], strides=[side, side])


@cache
def _network() -> Callable[[Array], Array]:
    net = _MobileNet()
    x = net.activate(net.layer("image", "conv_stem", "bn1", 2), hard=True)
    x = net.activate(net.layer(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1", 2))
    fine = net.layer(net.excite(x, "blocks.0.0"), "blocks.0.0.conv_pw", "blocks.0.0.bn2")
    middle = net.bottleneck(net.bottleneck(fine, "1.0", 2), "1.1")
    coarse = net.bottleneck(middle, "2.0", 2)
    deep = net.bottleneck(net.bottleneck(coarse, "2.1"), "2.2")
    deepest = net.bottleneck(net.bottleneck(deep, "3.0"), "3.1")
    cells = net.add("Concat", net.pool(fine, 4), net.pool(middle, 2), coarse, deep, deepest, axis=1)
    return load_network(net.serialised(cells, 3, CHANNELS))


def teacher_features(bgr_planes: Array) -> Array:
    """Five stages, pooled to the grid: channels x rows x columns."""
    return _network()(((bgr_planes[::-1] - _MEAN) / _SPREAD)[None])[0]
