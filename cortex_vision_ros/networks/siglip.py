"""SigLIP 2's two towers on ONNX Runtime, built from the published weights (Tschannen and others, 2025).

Each layer is a graph of its own, so that no more than one is ever in memory as floats. Its matrix products run in
8 bits. In the image tower a few channels of each perceptron are far larger than the rest, and would take all of that
range, so they are first balanced, by their statistics on a test card. The graphs are built once, and cached on
disk. The image tower's stay in memory. The text tower's are loaded in turn for each call, which takes less time than
one phrase does, and leaves nothing in memory.
"""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from safetensors import safe_open

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.networks import cache
from cortex_vision_ros.networks.onnx_graph import INPUT, Graph, Session
from cortex_vision_ros.networks.weights import SIGLIP
from cortex_vision_ros.teaching.views import unit

# The published architecture.
LAYERS = 12
WIDTH = 768  # channels of a token
HEADS = 12
SIDE = 224  # pixels, of a picture
PATCH = 16  # pixels, of a token
NORM_EPSILON = 1e-6

GRAPH_VERSION = 1  # raise it when a graph changes, so that cached ones are not used

Linear = Callable[[str, Array, Array], str]  # Graph.linear or Graph.int8_linear


class _Weights:
    """The tensors under one prefix. The file is mapped anew for each, so that its pages never add up in memory."""

    def __init__(self, path: str, prefix: str) -> None:
        self._path = path
        self._prefix = prefix

    def under(self, name: str) -> "_Weights":
        return _Weights(self._path, f"{self._prefix}.{name}")

    def tensor(self, name: str) -> Array:
        with safe_open(self._path, "np") as file:
            return file.get_tensor(f"{self._prefix}.{name}")

    def rows(self, name: str, indices: list[int]) -> Array:
        with safe_open(self._path, "np") as file:
            table = file.get_slice(f"{self._prefix}.{name}")
            return np.concatenate([table[index : index + 1] for index in indices])

    def pair(self, name: str) -> tuple[Array, Array]:
        return self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")


class ImageTower:
    """With `int8` false it runs in floats, and caches nothing."""

    def __init__(self, path: str, int8: bool = True, threads: int = 1) -> None:
        self._weights = _Weights(path, "vision_model")
        patches = partial(_patch_graph, self._weights)
        self._sessions = [Session(_cached("patches", patches) if int8 else patches(), threads)]
        for index in range(LAYERS):
            layer = self._weights.under(f"encoder.layers.{index}")
            if int8:
                model = _cached(f"layer{index}", partial(self._balanced_layer_graph, layer))
            else:
                model = _layer_graph(layer, int8=False)
            self._sessions.append(Session(model, threads))
        head = partial(_image_head_graph, self._weights, int8)
        self._sessions.append(Session(_cached("head", head) if int8 else head(), threads))

    def __call__(self, picture: Array) -> Array:
        """The float32 unit vector of a SIDE x SIDE x 3 uint8 BGR picture."""
        return unit(self._run(picture)[0, 0])

    def _run(self, picture: Array) -> Array:
        """Through the graphs that are loaded so far."""
        x = _patches(picture)
        for session in self._sessions:
            (x,) = session.run(x)
        return x

    def _balanced_layer_graph(self, layer: _Weights) -> bytes:
        """Of the layer that comes next."""
        graph = Graph()
        _, before_fc1, before_fc2 = _add_layer(graph, layer, graph.linear, graph.linear, graph.linear)
        samples = Session(graph.serialise(before_fc1, before_fc2)).run(self._run(_test_card()))

        graph = Graph()
        fc1 = partial(_balanced_linear, graph, samples[0])
        fc2 = partial(_balanced_linear, graph, samples[1])
        output, _, _ = _add_layer(graph, layer, graph.int8_linear, fc1, fc2)
        return graph.serialise(output)


def text_vectors(path: str, tokens: list[list[int]], int8: bool = True, threads: int = 1) -> Array:
    """N x WIDTH float32 unit vectors of N rows of 64 tokens. In floats, it caches nothing."""
    weights = _Weights(path, "text_model")
    x = np.stack([weights.rows("embeddings.token_embedding.weight", row) for row in tokens])
    x += weights.tensor("embeddings.position_embedding.weight")
    for index in range(LAYERS):
        build = partial(_layer_graph, weights.under(f"encoder.layers.{index}"), int8)
        session = Session(_cached(f"text{index}", build) if int8 else build(), threads)
        for row in range(len(x)):  # one at a time, or the rounding would depend on the others
            (x[row : row + 1],) = session.run(x[row : row + 1])
        del session  # before the next takes its memory

    head = partial(_text_head_graph, weights)
    (vectors,) = Session(_cached("text-head", head) if int8 else head()).run(x[:, -1].copy())
    return unit(vectors)


def _cached(part: str, build: Callable[[], bytes]) -> bytes:
    name = f"siglip-{part}-{cache.digest_of(SIGLIP, GRAPH_VERSION)}"
    saved = cache.load(name).get("onnx")
    if saved is not None:
        return saved.tobytes()
    model = build()
    cache.save(name, {"onnx": np.frombuffer(model, np.uint8)})
    return model


def _patches(picture: Array) -> Array:
    """1 x tokens x (3 * PATCH * PATCH) of RGB from -1 to 1."""
    pixels = picture[..., ::-1].astype(np.float32) / 127.5 - 1
    count = SIDE // PATCH
    by_patch = pixels.reshape(count, PATCH, count, PATCH, 3).transpose(0, 2, 4, 1, 3)
    return by_patch.reshape(1, count * count, -1)


def _patch_graph(weights: _Weights) -> bytes:
    weight, bias = weights.pair("embeddings.patch_embedding")
    positions = weights.tensor("embeddings.position_embedding.weight")
    graph = Graph()
    tokens = graph.linear(INPUT, weight.reshape(WIDTH, -1), bias)
    return graph.serialise(graph.add("Add", tokens, positions))


def _layer_graph(layer: _Weights, int8: bool) -> bytes:
    graph = Graph()
    linear = graph.int8_linear if int8 else graph.linear
    output, _, _ = _add_layer(graph, layer, linear, linear, linear)
    return graph.serialise(output)


def _add_layer(graph: Graph, layer: _Weights, linear: Linear, fc1: Linear, fc2: Linear) -> tuple[str, str, str]:
    """A transformer layer on batch x tokens x WIDTH. Returns its output, and the inputs of `fc1` and `fc2`."""
    normed = _norm(graph, INPUT, layer, "layer_norm1")
    queries = linear(normed, *layer.pair("self_attn.q_proj"))
    keys = linear(normed, *layer.pair("self_attn.k_proj"))
    values = linear(normed, *layer.pair("self_attn.v_proj"))
    attention = graph.add("MultiHeadAttention", queries, keys, values, num_heads=HEADS)
    x = graph.add("Add", INPUT, linear(attention, *layer.pair("self_attn.out_proj")))

    before_fc1 = _norm(graph, x, layer, "layer_norm2")
    before_fc2 = graph.add("FastGelu", fc1(before_fc1, *layer.pair("mlp.fc1")))
    output = graph.add("Add", x, fc2(before_fc2, *layer.pair("mlp.fc2")))
    return output, before_fc1, before_fc2


def _image_head_graph(weights: _Weights, int8: bool) -> bytes:
    """One learnt query attends to all the tokens."""
    head = weights.under("head")
    query_weight, key_weight, value_weight = np.split(head.tensor("attention.in_proj_weight"), 3)
    query_bias, key_bias, value_bias = np.split(head.tensor("attention.in_proj_bias"), 3)
    query = head.tensor("probe") @ query_weight.T + query_bias

    graph = Graph()
    linear = graph.int8_linear if int8 else graph.linear
    tokens = _norm(graph, INPUT, weights, "post_layernorm")
    keys = linear(tokens, key_weight, key_bias)
    values = linear(tokens, value_weight, value_bias)
    attention = graph.add("MultiHeadAttention", query, keys, values, num_heads=HEADS)
    x = linear(attention, *head.pair("attention.out_proj"))
    hidden = graph.add("FastGelu", linear(_norm(graph, x, head, "layernorm"), *head.pair("mlp.fc1")))
    return graph.serialise(graph.add("Add", x, linear(hidden, *head.pair("mlp.fc2"))))


def _text_head_graph(weights: _Weights) -> bytes:
    graph = Graph()
    return graph.serialise(graph.linear(_norm(graph, INPUT, weights, "final_layer_norm"), *weights.pair("head")))


def _norm(graph: Graph, x: str, weights: _Weights, name: str) -> str:
    return graph.add("LayerNormalization", x, *weights.pair(name), epsilon=NORM_EPSILON)


def _balanced_linear(graph: Graph, sample: Array, x: str, weight: Array, bias: Array) -> str:
    """In 8 bits. Each channel's mean in `sample` goes into the bias, and the root of its spread into the weights."""
    tokens = sample.reshape(-1, sample.shape[-1])
    mean = tokens.mean(axis=0)
    spread = tokens.std(axis=0)
    scale = np.sqrt(spread + spread.mean())
    balanced = graph.add("Mul", graph.add("Sub", x, mean), 1 / scale)
    return graph.int8_linear(balanced, weight * scale, bias + weight @ mean)


def _test_card() -> Array:
    """A mottled, lettered disc on a plain ground, which excites the layers much as a cut-out object does."""
    random = np.random.RandomState(0)  # the one generator whose numbers NumPy will never change
    mottle = cv2.resize(random.randint(0, 256, (7, 7, 3)).astype(np.uint8), (SIDE, SIDE))
    cv2.putText(mottle, "Cortex", (45, 125), cv2.FONT_HERSHEY_SIMPLEX, 1.3, (255, 255, 255), 3)
    disc = cv2.circle(np.zeros_like(mottle), (SIDE // 2, SIDE // 2), 90, (1, 1, 1), -1)
    return np.where(disc, mottle, np.uint8(128))
