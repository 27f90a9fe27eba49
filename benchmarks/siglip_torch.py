"""The peer in networks.py: SigLIP 2's image tower on torch's 8-bit kernels, which torch has deprecated."""

import platform
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import cv2
import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn.functional import gelu, layer_norm, linear, normalize, scaled_dot_product_attention

from cortex_vision_ros.base.images import Array

LAYERS = 12
WIDTH = 768
HEADS = 12
SIDE = 224  # pixels
PATCH = 16
NORM_EPSILON = 1e-6
ENGINE = "fbgemm" if platform.machine() in ("x86_64", "AMD64") else "qnnpack"
TINY = 1e-12

Read = Callable[[str], Tensor]
MakeLinear = Callable[[Tensor, Tensor], Callable[[Tensor], Tensor]]


def _reader(path: str, prefix: str) -> Read:
    """Maps the file anew for each tensor, so that its pages never add up in this process's memory."""

    def read(name: str) -> Tensor:
        with safe_open(path, "pt") as file:
            return file.get_tensor(f"{prefix}.{name}").clone()

    return read


def _pair(read: Read, name: str) -> tuple[Tensor, Tensor]:
    return read(f"{name}.weight"), read(f"{name}.bias")


def _normed(x: Tensor, norm: tuple[Tensor, Tensor]) -> Tensor:
    return layer_norm(x, (WIDTH,), *norm, eps=NORM_EPSILON)


def _gelu(x: Tensor) -> Tensor:
    return gelu(x, approximate="tanh")


@contextmanager
def _on_threads(count: int = 1) -> Iterator[None]:
    """One as a rule, since the other cores are for depth."""
    threads = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def _packing() -> Iterator[None]:
    """Packed weights keep their engine, so the caller's choice can come back."""
    chosen = torch.backends.quantized.engine
    torch.backends.quantized.engine = ENGINE
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # torch means to move these kernels to another package
            yield
    finally:
        if chosen in torch.backends.quantized.supported_engines:
            torch.backends.quantized.engine = chosen


def _exact_linear(weight: Tensor, bias: Tensor) -> Callable[[Tensor], Tensor]:
    return partial(linear, weight=weight, bias=bias)


class _QuantisedLinear:
    """8-bit weights with a scale for each output, times inputs with a scale for each token."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self._bias = bias
        self._seven_bit_inputs = ENGINE == "fbgemm"  # AVX2's sums of products would overflow with 8
        scales = weight.abs().amax(1).clamp_min(TINY) / 127
        with _packing():
            quantised = torch.quantize_per_channel(weight, scales, torch.zeros(len(scales)).long(), 0, torch.qint8)
            self._packed = torch.ops.quantized.linear_prepack(quantised, None)

    def __call__(self, x: Tensor) -> Tensor:
        peaks = torch.maximum(x.amax(-1, keepdim=True), -x.amin(-1, keepdim=True)).clamp_min(TINY)
        product = torch.ops.quantized.linear_dynamic(x / peaks, self._packed, self._seven_bit_inputs)
        return torch.addcmul(self._bias, product, peaks, out=product)


def _quick_linear(weight: Tensor, bias: Tensor) -> Callable[[Tensor], Tensor]:
    """In 8 bits, where this torch has the kernels for this processor."""
    if ENGINE in torch.backends.quantized.supported_engines and hasattr(torch.ops.quantized, "linear_dynamic"):
        return _QuantisedLinear(weight, bias)
    return _exact_linear(weight, bias)


class _LevelledLinear:
    """The same for inputs of which a few loud channels would drown the rest.

    Each channel's mean moves into the bias, and the root of its spread into the weights.
    """

    def __init__(self, weight: Tensor, bias: Tensor, sample: Tensor) -> None:
        tokens = sample.flatten(0, -2)
        mean = tokens.mean(0)
        spread = tokens.std(0)
        loudness = (spread + spread.mean()).sqrt()
        self._gain = 1 / loudness
        self._offset = -mean / loudness
        self._linear = _quick_linear(weight * loudness, bias + weight @ mean)

    def __call__(self, x: Tensor) -> Tensor:
        return self._linear(torch.addcmul(self._offset, x, self._gain))


class _Layer:
    """With a `sample` of its input, the perceptron is levelled for the like of that."""

    def __init__(self, read: Read, index: int, make: MakeLinear, sample: Tensor | None = None) -> None:
        name = f"encoder.layers.{index}"
        weights, biases = zip(*(_pair(read, f"{name}.self_attn.{part}_proj") for part in "qkv"), strict=True)
        self._attention_norm = _pair(read, f"{name}.layer_norm1")
        self._project = make(torch.cat(weights), torch.cat(biases))
        self._merge = make(*_pair(read, f"{name}.self_attn.out_proj"))
        self._perceptron_norm = _pair(read, f"{name}.layer_norm2")
        widen = _pair(read, f"{name}.mlp.fc1")
        narrow = _pair(read, f"{name}.mlp.fc2")
        if sample is None:
            self._widen = make(*widen)
            self._narrow = make(*narrow)
        else:
            sample = _normed(self._attended(sample), self._perceptron_norm)
            self._widen = _LevelledLinear(*widen, sample)
            self._narrow = _LevelledLinear(*narrow, _gelu(self._widen(sample)))

    def __call__(self, x: Tensor) -> Tensor:
        """Batch x tokens x WIDTH, in and out."""
        x = self._attended(x)
        return x + self._narrow(_gelu(self._widen(_normed(x, self._perceptron_norm))))

    def _attended(self, x: Tensor) -> Tensor:
        return x + self._merge(_attend(*self._project(_normed(x, self._attention_norm)).chunk(3, -1)))


def _attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    by_head = [part.unflatten(-1, (HEADS, -1)).transpose(1, 2) for part in (queries, keys, values)]
    return scaled_dot_product_attention(*by_head).transpose(1, 2).flatten(2)


class ImageTower:
    def __init__(self, path: str, threads: int = 1) -> None:
        self._threads = threads
        read = _reader(path, "vision_model")
        with _on_threads():
            self._patches = _pair(read, "embeddings.patch_embedding")
            self._places = read("embeddings.position_embedding.weight")
            self._layers = []
            sample = self._tokens(_test_card())
            for index in range(LAYERS):
                self._layers.append(_Layer(read, index, _quick_linear, sample))
                sample = self._layers[-1](sample)
            self._last_norm = _pair(read, "post_layernorm")
            weight = read("head.attention.in_proj_weight")
            bias = read("head.attention.in_proj_bias")
            self._probe = linear(read("head.probe"), weight[:WIDTH], bias[:WIDTH])
            self._project = _quick_linear(weight[WIDTH:], bias[WIDTH:])
            self._merge = _quick_linear(*_pair(read, "head.attention.out_proj"))
            self._head_norm = _pair(read, "head.layernorm")
            self._widen = _quick_linear(*_pair(read, "head.mlp.fc1"))
            self._narrow = _quick_linear(*_pair(read, "head.mlp.fc2"))

    def __call__(self, picture: Array) -> Array:
        """The float32 unit vector of a 224x224x3 uint8 BGR picture."""
        with _on_threads(self._threads):
            x = self._tokens(picture)
            for layer in self._layers:
                x = layer(x)
            keys, values = self._project(_normed(x, self._last_norm)).chunk(2, -1)
            x = self._merge(_attend(self._probe, keys, values))
            x = x + self._narrow(_gelu(self._widen(_normed(x, self._head_norm))))
            return normalize(x[0, 0], dim=0).numpy()

    def _tokens(self, picture: Array) -> Tensor:
        pixels = torch.from_numpy(picture).flip(-1).permute(2, 0, 1)[None] / 127.5 - 1
        patches = torch.conv2d(pixels, *self._patches, stride=PATCH)
        return (patches.flatten(2).transpose(1, 2) + self._places).contiguous()


def _test_card() -> Array:
    """A mottled, lettered disc on a plain ground, which excites the layers much as a cut-out object does."""
    random = np.random.RandomState(0)  # the one generator whose numbers NumPy will never change
    mottle = cv2.resize(random.randint(0, 256, (7, 7, 3)).astype(np.uint8), (SIDE, SIDE))
    cv2.putText(mottle, "Cortex", (45, 125), cv2.FONT_HERSHEY_SIMPLEX, 1.3, (255, 255, 255), 3)
    disc = cv2.circle(np.zeros_like(mottle), (SIDE // 2, SIDE // 2), 90, (1, 1, 1), -1)
    return np.where(disc, mottle, np.uint8(128))
