"""The two MobileNets' features of a picture, on the GPU where that works and otherwise on the CPU."""

import importlib
import warnings
from functools import cache, partial

import numpy as np

from cortex_vision_ros.base.compiled import side_by_side
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.networks.weights import V3_LARGE, V4_SMALL, WeightsMissingError, one_line, weights_file

NETWORKS = (V4_SMALL, V3_LARGE)
SIDE = 224  # pixels, as they were trained
# Of red, green and blue in their training pictures, in grey levels.
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32) * 255


def require_torch() -> None:
    """Raises a WeightsMissingError unless torch imports and can exchange arrays with this NumPy."""
    try:
        torch = importlib.import_module("torch")
        torch.from_numpy(np.zeros(1, np.float32)).numpy()
        importlib.import_module("safetensors.torch")
    except Exception as error:  # a broken installation fails in the loader, in Python or in C++
        raise WeightsMissingError(
            f"torch is missing or broken ({one_line(error)}): "
            "run `make install`, or `pip install --force-reinstall torch safetensors`"
        ) from None


class _Networks:
    def __init__(self) -> None:
        require_torch()
        self._paths = [weights_file(weights) for weights in NETWORKS]
        if not _sees_a_gpu():
            self._load("cpu")
            return
        try:
            self._load("cuda")
            # A GPU that this torch has no kernels for takes the weights, and fails only when it computes.
            self._run_both(np.zeros((1, SIDE, SIDE, 3), np.uint8))
        except Exception as error:  # torch raises several classes for a driver, an architecture or full memory
            self._leave_the_gpu(error)

    def run(self, crops: Array) -> list[Array]:
        try:
            return self._run_both(crops)
        except RuntimeError as error:
            if self._device == "cpu":
                raise
            self._leave_the_gpu(error)
        return self._run_both(crops)

    def _leave_the_gpu(self, error: Exception) -> None:
        warnings.warn(f"the GPU cannot be used, so recognition runs on the CPU ({one_line(error)})", stacklevel=2)
        self._load("cpu")

    def _load(self, device: str) -> None:
        from cortex_vision_ros.networks.mobilenets import Layers

        self._layers = [Layers(path, device) for path in self._paths]
        self._device = device

    def _run_both(self, crops: Array) -> list[Array]:
        import torch

        from cortex_vision_ros.networks.mobilenets import v3_large, v4_small

        architectures = (v4_small, v3_large)
        rgb = crops[..., ::-1].astype(np.float32)
        pixels = ((rgb - IMAGENET_MEAN) / IMAGENET_DEVIATION).transpose(0, 3, 1, 2)

        def run_one(index: int) -> Array:
            layers = self._layers[index]
            with torch.inference_mode():
                torch.set_num_threads(1)  # a network each is quicker than sharing layers this small
                features = architectures[index](layers, torch.from_numpy(pixels).to(self._device))
                return features.cpu().numpy()

        threads = torch.get_num_threads()
        try:
            return side_by_side(partial(run_one, 0), partial(run_one, 1))
        finally:
            torch.set_num_threads(threads)


@cache
def load_networks() -> _Networks:
    """Once a process. Raises a WeightsMissingError if they cannot run here, and tries again when next called."""
    return _Networks()


def run_networks(crops: Array) -> list[Array]:
    """Each network's Nx1280 float32 features of N x SIDE x SIDE x 3 uint8 BGR crops."""
    return load_networks().run(crops)


def _sees_a_gpu() -> bool:
    import torch

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a CUDA build complains on a machine with no driver
        return torch.cuda.is_available()
