"""MobileNetV3 and V4 as ONNX graphs, from their published weights (Howard and others, 2019; Qin and others, 2024).

The layers are read off the weights' names and shapes. Each graph gives Nx1280 features of Nx3xHxW normalised RGB.
"""

import numpy as np
from safetensors.numpy import load_file

from cortex_vision_ros.networks.onnx_graph import INPUT, Graph

NORM_EPSILON = 1e-5  # of batch normalisation, as they were trained
RELU = "Relu"
HARD_SWISH = "HardSwish"


class _Layers(Graph):
    """A graph whose convolutions are added by name, with their batch normalisation folded in."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self._weights = load_file(path)
        names = [key.split(".") for key in self._weights if key.startswith("blocks.")]
        self.blocks = sorted({(int(stage), int(index)) for _, stage, index, *_ in names})

    def has(self, name: str) -> bool:
        return f"{name}.weight" in self._weights

    def conv(self, x: str, name: str, norm: str = "", activation: str = "", stride: int = 1) -> str:
        weights = self._weights
        weight = weights[f"{name}.weight"]
        outputs, inputs_a_group, _, side = weight.shape
        bias = weights.get(f"{name}.bias", np.zeros(outputs, np.float32))
        if norm:
            gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + np.float32(NORM_EPSILON))
            weight = weight * gain[:, None, None, None]
            bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * gain
        groups = outputs if inputs_a_group == 1 else 1
        x = self.add("Conv", x, weight, bias, strides=[stride] * 2, pads=[side // 2] * 4, group=groups)
        return self.add(activation, x) if activation else x

    def head(self, x: str, norm: str, activation: str) -> bytes:
        features = self.conv(self.add("GlobalAveragePool", x), "conv_head", norm, activation)
        return self.serialise(self.add("Flatten", features))


def v4_small(path: str) -> bytes:
    """The serialised graph, from the file of weights."""
    layers = _Layers(path)
    x = layers.conv(INPUT, "conv_stem", "bn1", RELU, stride=2)
    for stage, index in layers.blocks:
        name = f"blocks.{stage}.{index}"
        stride = 2 if index == 0 and stage < 4 else 1
        if layers.has(f"{name}.conv"):
            x = layers.conv(x, f"{name}.conv", f"{name}.bn1", RELU, stride)
        else:
            output = _v4_bottleneck(layers, x, name, stride)
            x = output if index == 0 else layers.add("Add", output, x)
    return layers.head(x, "norm_head", RELU)


def _v4_bottleneck(layers: _Layers, x: str, name: str, stride: int) -> str:
    if layers.has(f"{name}.dw_start.conv"):
        x = layers.conv(x, f"{name}.dw_start.conv", f"{name}.dw_start.bn")
    x = layers.conv(x, f"{name}.pw_exp.conv", f"{name}.pw_exp.bn", RELU)
    if layers.has(f"{name}.dw_mid.conv"):
        x = layers.conv(x, f"{name}.dw_mid.conv", f"{name}.dw_mid.bn", RELU, stride)
    return layers.conv(x, f"{name}.pw_proj.conv", f"{name}.pw_proj.bn")


def v3_large(path: str) -> bytes:
    """The serialised graph, from the file of weights."""
    layers = _Layers(path)
    x = layers.conv(INPUT, "conv_stem", "bn1", HARD_SWISH, stride=2)
    depthwise = layers.conv(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1", RELU)
    x = layers.add("Add", x, layers.conv(depthwise, "blocks.0.0.conv_pw", "blocks.0.0.bn2"))
    for stage, index in layers.blocks[1:-1]:
        output = _v3_bottleneck(layers, x, stage, index)
        x = output if index == 0 else layers.add("Add", output, x)
    return layers.head(layers.conv(x, "blocks.6.0.conv", "blocks.6.0.bn1", HARD_SWISH), "", HARD_SWISH)


def _v3_bottleneck(layers: _Layers, x: str, stage: int, index: int) -> str:
    name = f"blocks.{stage}.{index}"
    activation = RELU if stage < 3 else HARD_SWISH
    stride = 2 if index == 0 and stage != 4 else 1
    x = layers.conv(x, f"{name}.conv_pw", f"{name}.bn1", activation)
    x = layers.conv(x, f"{name}.conv_dw", f"{name}.bn2", activation, stride)
    if layers.has(f"{name}.se.conv_reduce"):
        squeezed = layers.conv(layers.add("GlobalAveragePool", x), f"{name}.se.conv_reduce", activation=RELU)
        gates = layers.add("HardSigmoid", layers.conv(squeezed, f"{name}.se.conv_expand"), alpha=1 / 6)
        x = layers.add("Mul", x, gates)
    return layers.conv(x, f"{name}.conv_pwl", f"{name}.bn3")
