"""Two pretrained MobileNets, built from their published weights (Howard and others, 2019; Qin and others, 2024).

The layers are read off the weights' names and shapes, since timm would bring torchvision with it.
"""

import warnings
from functools import cache, partial
from typing import Any

import numpy as np

from cortex_vision_ros.base.compiled import side_by_side
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array

V4_SMALL, V3_LARGE = "timm/mobilenetv4_conv_small.e2400_r224_in1k", "timm/mobilenetv3_large_100.ra_in1k"
MEAN, SPREAD = np.array([0.485, 0.456, 0.406], np.float32) * 255, np.array([0.229, 0.224, 0.225], np.float32) * 255
SIDE = 224

Tensor = Any


class WeightsMissingError(InputError):
    pass


def weights_file(name: str) -> str:
    """From the cache, with no network; or else downloaded into it."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(name, "model.safetensors")
    try:
        return cached if isinstance(cached, str) else hf_hub_download(name, "model.safetensors")
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise WeightsMissingError(
            f"the network {name} is not cached and could not be downloaded ({type(error).__name__}): run "
            "`cortex-vision prepare` once with internet access, or copy ~/.cache/huggingface from a machine that has"
        ) from None


class _Layers:
    """Convolutions by name, with their batch normalisation folded in."""

    def __init__(self, name: str, device: str) -> None:
        from safetensors.torch import load_file

        self.weights = load_file(weights_file(name), device)
        self.blocks = sorted(
            {tuple(map(int, key.split(".")[1:3])) for key in self.weights if key.startswith("blocks.")}
        )
        self._folded: dict[str, tuple[Tensor, Tensor]] = {}

    def has(self, name: str) -> bool:
        return f"{name}.weight" in self.weights

    def conv(self, x: Tensor, name: str, norm: str = "", stride: int = 1) -> Tensor:
        import torch

        if name not in self._folded:
            weight, bias = self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias")
            if norm:
                gain = self.weights[f"{norm}.weight"] / (self.weights[f"{norm}.running_var"] + 1e-5).sqrt()
                weight = weight * gain[:, None, None, None]
                bias = self.weights[f"{norm}.bias"] - self.weights[f"{norm}.running_mean"] * gain
            self._folded[name] = weight.contiguous(memory_format=torch.channels_last), bias
        weight, bias = self._folded[name]
        return torch.conv2d(
            x, weight, bias, stride, int(weight.shape[-1]) // 2, 1, int(x.shape[1]) // int(weight.shape[1])
        )

    def classify(self, features: Tensor) -> Tensor:
        return features.flatten(1) @ self.weights["classifier.weight"].T + self.weights["classifier.bias"]


def _v4_small(layers: _Layers, x: Tensor) -> tuple[Tensor, Tensor]:
    x = layers.conv(x, "conv_stem", "bn1", 2).relu_()
    for stage, index in layers.blocks:
        name, stride, y = f"blocks.{stage}.{index}", 2 if index == 0 and stage < 4 else 1, x
        if layers.has(f"{name}.conv"):
            x = layers.conv(x, f"{name}.conv", f"{name}.bn1", stride).relu_()
            continue
        for part in (part for part in ("dw_start", "pw_exp", "dw_mid", "pw_proj") if layers.has(f"{name}.{part}.conv")):
            y = layers.conv(y, f"{name}.{part}.conv", f"{name}.{part}.bn", stride if part == "dw_mid" else 1)
            y = y.relu_() if part in ("pw_exp", "dw_mid") else y
        x = y + x if index else y
    pooled = x.mean((2, 3), keepdim=True)
    head = layers.conv(pooled, "conv_head", "norm_head").relu_()
    return head.flatten(1), layers.classify(head)


def _v3_large(layers: _Layers, x: Tensor) -> tuple[Tensor, Tensor]:
    from torch.nn.functional import hardsigmoid, hardswish, relu

    x = hardswish(layers.conv(x, "conv_stem", "bn1", 2))
    x = x + layers.conv(
        relu(layers.conv(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1")), "blocks.0.0.conv_pw", "blocks.0.0.bn2"
    )
    for stage, index in layers.blocks[1:-1]:
        name, fire = f"blocks.{stage}.{index}", relu if stage < 3 else hardswish
        y = fire(layers.conv(x, f"{name}.conv_pw", f"{name}.bn1"), inplace=True)
        y = fire(layers.conv(y, f"{name}.conv_dw", f"{name}.bn2", 2 if index == 0 and stage != 4 else 1), inplace=True)
        if layers.has(f"{name}.se.conv_reduce"):
            squeezed = relu(layers.conv(y.mean((2, 3), keepdim=True), f"{name}.se.conv_reduce"))
            y = y * hardsigmoid(layers.conv(squeezed, f"{name}.se.conv_expand"))
        y = layers.conv(y, f"{name}.conv_pwl", f"{name}.bn3")
        x = y + x if index else y
    pooled = hardswish(layers.conv(x, "blocks.6.0.conv", "blocks.6.0.bn1")).mean((2, 3), keepdim=True)
    head = hardswish(layers.conv(pooled, "conv_head"))
    return head.flatten(1), layers.classify(head)


NETWORKS = {V4_SMALL: _v4_small, V3_LARGE: _v3_large}


@cache
def load_networks() -> tuple[str, list[_Layers]]:
    try:
        import torch
    except ImportError:
        raise WeightsMissingError("torch is not installed: run `make install`, or `pip install torch`") from None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a CUDA build complains on a machine with no driver
        device = "cuda" if torch.cuda.is_available() else "cpu"
    return device, [_Layers(name, device) for name in NETWORKS]


def run_networks(crops: Array) -> list[list[Array]]:
    """For N x SIDE x SIDE BGR crops, each network's features and ImageNet logits."""
    device, networks = load_networks()
    import torch

    pixels = ((crops[..., ::-1].astype(np.float32) - MEAN) / SPREAD).transpose(0, 3, 1, 2)

    def run(forward: Any, layers: _Layers) -> list[Array]:
        with torch.inference_mode():
            torch.set_num_threads(1)  # a network each is quicker than sharing layers this small
            return [part.cpu().numpy() for part in forward(layers, torch.from_numpy(pixels).to(device))]

    threads = torch.get_num_threads()
    try:
        return side_by_side(*(partial(run, *pair) for pair in zip(NETWORKS.values(), networks, strict=True)))
    finally:
        torch.set_num_threads(threads)
