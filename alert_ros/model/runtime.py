"""Runs a small ONNX network: under ONNX Runtime where it is installed, otherwise under OpenCV."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Any

import cv2
import numpy as np

from alert_ros.core.types import Array

# Not TensorRT, which would first compile the network for minutes, in each worker.
_GPU_PROVIDERS = ("CUDAExecutionProvider", "ROCMExecutionProvider", "DmlExecutionProvider")


def _has_reference_blas() -> bool:
    maps = Path("/proc/self/maps")
    return maps.exists() and b"/blas/libblas.so" in maps.read_bytes()


#: The product of two matrices. Apt's numpy has a BLAS that is three times slower than `einsum`.
product: Callable[[Array, Array], Array] = (
    partial(np.einsum, "ik,kj->ij") if _has_reference_blas() else np.dot
)


def runtime_name() -> str:
    return "ONNX Runtime" if find_spec("onnxruntime") else f"OpenCV {cv2.__version__}"


def onnx_session(model: str | bytes, gpu: bool = False) -> Any:
    """A quiet session on one thread: more would spin beside the robot's other nodes."""
    # Recent builds report usage to Microsoft unless this is set before they load.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    available = onnxruntime.get_available_providers() if gpu else []
    providers = [*(each for each in _GPU_PROVIDERS if each in available), "CPUExecutionProvider"]
    # With nothing to fall back on, trying to would only print a damaged model's error.
    fallback = int(len(providers) > 1)
    return onnxruntime.InferenceSession(model, options, providers, enable_fallback=fallback)


def load_network(weights: bytes) -> Callable[[Array], Array]:
    """A thread-safe function from the network's input to its output."""
    if find_spec("onnxruntime"):
        session = onnx_session(weights)
        source, outputs = session.get_inputs()[0].name, [session.get_outputs()[0].name]
        return lambda blob: session.run(outputs, {source: blob})[0]

    network, lock = cv2.dnn.readNetFromONNX(np.frombuffer(weights, np.uint8)), Lock()

    def run(blob: Array) -> Array:
        with lock:
            network.setInput(blob)
            return network.forward()

    return run
