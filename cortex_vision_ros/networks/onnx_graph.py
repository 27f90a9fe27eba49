"""Build a small ONNX graph from NumPy arrays, and run it on ONNX Runtime's CPU kernels."""

import os

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.networks.weights import require_module

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read as it loads; otherwise it reports to its makers

import onnxruntime

# The oldest that have all that we use, so that every supported ONNX Runtime reads the graphs.
IR_VERSION = 8
OPSET = 17
RUNTIME_DOMAIN = "com.microsoft"  # of ONNX Runtime's own fused operators
RUNTIME_OPERATORS = ("DynamicQuantizeMatMul", "FastGelu", "MultiHeadAttention")
INPUT = "input"
MAX_INT8_WEIGHT = 63  # with 127, a sum of two products could overflow AVX2's 16 bits
TINY = 1e-12  # in place of a zero divisor


class Graph:
    """Has one float32 input, named INPUT. Each method adds operators, and returns the name of their result."""

    def __init__(self) -> None:
        # Imported only here: it is slow to load, and a cached graph runs without it.
        self._onnx = require_module("onnx")
        self._graph = self._onnx.helper.make_graph([], "graph", [], [])
        self._graph.input.append(self._onnx.helper.make_tensor_value_info(INPUT, self._onnx.TensorProto.FLOAT, None))

    def add(self, operator: str, *inputs: str | Array, **attributes: object) -> str:
        """An input is an earlier result's name, or a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        result = f"result{len(self._graph.node)}"
        domain = RUNTIME_DOMAIN if operator in RUNTIME_OPERATORS else ""
        self._graph.node.append(
            self._onnx.helper.make_node(operator, names, [result], None, None, domain, **attributes)
        )
        return result

    def linear(self, x: str, weight: Array, bias: Array) -> str:
        """`weight` is outputs x inputs."""
        return self.add("Add", self.add("MatMul", x, weight.T), bias)

    def int8_linear(self, x: str, weight: Array, bias: Array) -> str:
        """The same in 8 bits, with a scale for each output's weights and for each token's inputs."""
        scales = np.maximum(np.abs(weight).max(axis=1), TINY) / MAX_INT8_WEIGHT
        quantised = np.rint(weight / scales[:, None]).astype(np.int8)
        peaks = self.add("ReduceMax", self.add("Abs", x), axes=[-1])
        peaks = self.add("Max", peaks, np.array(TINY, np.float32))
        product = self.add("DynamicQuantizeMatMul", self.add("Div", x, peaks), quantised.T, scales)
        return self.add("Add", self.add("Mul", product, peaks), bias)

    def serialise(self, *outputs: str) -> bytes:
        opsets = [self._onnx.helper.make_opsetid("", OPSET), self._onnx.helper.make_opsetid(RUNTIME_DOMAIN, 1)]
        model = self._onnx.helper.make_model(self._graph, ir_version=IR_VERSION, opset_imports=opsets)
        for name in outputs:
            model.graph.output.append(
                self._onnx.helper.make_tensor_value_info(name, self._onnx.TensorProto.FLOAT, None)
            )
        return model.SerializeToString()

    def _constant(self, value: Array) -> str:
        name = f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(self._onnx.numpy_helper.from_array(value, name))
        return name


class Session:
    """A serialised graph, ready to run. With one thread it starts none of its own, so the process may still fork."""

    def __init__(self, model: bytes, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.force_spinning_stop", "1")  # idle threads sleep between runs
        # Otherwise every session would keep working memory of its own.
        options.enable_cpu_mem_arena = False
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._session._model_bytes = None  # a second copy of the weights, kept only for a change of provider

    def run(self, x: Array) -> list[Array]:
        """The graph's outputs, in order."""
        return self._session.run(None, {INPUT: x})
