"""MobileNetV3 and V4, built from their published weights (Howard and others, 2019; Qin and others, 2024).

The layers are read off the weights' names and shapes, since timm would bring torchvision with it.
Importing this module imports torch.
"""

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn.functional import hardsigmoid, hardswish, relu

NORM_EPSILON = 1e-5  # of batch normalisation, as they were trained
ROWS_AND_COLUMNS = (2, 3)


class Layers:
    """Convolutions by name, with their batch normalisation folded in."""

    def __init__(self, path: str, device: str) -> None:
        self._weights = load_file(path, device)
        self._folded: dict[str, tuple[Tensor, Tensor | None]] = {}
        names = [key.split(".") for key in self._weights if key.startswith("blocks.")]
        self.blocks = sorted({(int(stage), int(index)) for _, stage, index, *_ in names})

    def has(self, name: str) -> bool:
        return f"{name}.weight" in self._weights

    def conv(self, x: Tensor, name: str, norm: str = "", stride: int = 1) -> Tensor:
        if name not in self._folded:
            self._folded[name] = self._fold(name, norm)
        weight, bias = self._folded[name]
        _, channels_a_group, _, side = weight.shape
        groups = x.shape[1] // channels_a_group
        return torch.conv2d(x, weight, bias, stride=stride, padding=side // 2, groups=groups)

    def _fold(self, name: str, norm: str) -> tuple[Tensor, Tensor | None]:
        weights = self._weights
        weight = weights[f"{name}.weight"]
        bias = weights.get(f"{name}.bias")
        if norm:
            gain = weights[f"{norm}.weight"] / (weights[f"{norm}.running_var"] + NORM_EPSILON).sqrt()
            weight = weight * gain[:, None, None, None]
            bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * gain
        return weight.contiguous(memory_format=torch.channels_last), bias


def v4_small(layers: Layers, x: Tensor) -> Tensor:
    """Nx1280 features of Nx3xHxW normalised RGB."""
    x = layers.conv(x, "conv_stem", "bn1", stride=2).relu_()
    for stage, index in layers.blocks:
        name = f"blocks.{stage}.{index}"
        stride = 2 if index == 0 and stage < 4 else 1
        if layers.has(f"{name}.conv"):
            x = layers.conv(x, f"{name}.conv", f"{name}.bn1", stride).relu_()
        elif index == 0:
            x = _v4_bottleneck(layers, x, name, stride)
        else:
            x = _v4_bottleneck(layers, x, name, stride) + x
    pooled = x.mean(ROWS_AND_COLUMNS, keepdim=True)
    return layers.conv(pooled, "conv_head", "norm_head").relu_().flatten(1)


def _v4_bottleneck(layers: Layers, x: Tensor, name: str, stride: int) -> Tensor:
    if layers.has(f"{name}.dw_start.conv"):
        x = layers.conv(x, f"{name}.dw_start.conv", f"{name}.dw_start.bn")
    x = layers.conv(x, f"{name}.pw_exp.conv", f"{name}.pw_exp.bn").relu_()
    if layers.has(f"{name}.dw_mid.conv"):
        x = layers.conv(x, f"{name}.dw_mid.conv", f"{name}.dw_mid.bn", stride).relu_()
    return layers.conv(x, f"{name}.pw_proj.conv", f"{name}.pw_proj.bn")


def v3_large(layers: Layers, x: Tensor) -> Tensor:
    """Nx1280 features of Nx3xHxW normalised RGB."""
    x = hardswish(layers.conv(x, "conv_stem", "bn1", stride=2))
    depthwise = relu(layers.conv(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1"))
    x = x + layers.conv(depthwise, "blocks.0.0.conv_pw", "blocks.0.0.bn2")
    for stage, index in layers.blocks[1:-1]:
        output = _v3_bottleneck(layers, x, stage, index)
        x = output if index == 0 else output + x
    x = hardswish(layers.conv(x, "blocks.6.0.conv", "blocks.6.0.bn1"))
    pooled = x.mean(ROWS_AND_COLUMNS, keepdim=True)
    return hardswish(layers.conv(pooled, "conv_head")).flatten(1)


def _v3_bottleneck(layers: Layers, x: Tensor, stage: int, index: int) -> Tensor:
    name = f"blocks.{stage}.{index}"
    activation = relu if stage < 3 else hardswish
    stride = 2 if index == 0 and stage != 4 else 1
    x = activation(layers.conv(x, f"{name}.conv_pw", f"{name}.bn1"), inplace=True)
    x = activation(layers.conv(x, f"{name}.conv_dw", f"{name}.bn2", stride), inplace=True)
    if layers.has(f"{name}.se.conv_reduce"):
        squeezed = relu(layers.conv(x.mean(ROWS_AND_COLUMNS, keepdim=True), f"{name}.se.conv_reduce"))
        x = x * hardsigmoid(layers.conv(squeezed, f"{name}.se.conv_expand"))
    return layers.conv(x, f"{name}.conv_pwl", f"{name}.bn3")
