"""The pretrained models' files: which they are, and how a whole copy is found. Nothing here downloads."""

import hashlib
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.networks import cache

FILE_NAME = "model.safetensors"
LARGE_FILE_BYTES = 100 << 20  # from which hashing at every start would take a noticeable time
CURE = "run `cortex-vision prepare` once with internet access, or copy ~/.cache/huggingface from a machine that has"


class WeightsMissingError(InputError):
    """The models cannot be run on this machine. Everything else can."""


def one_line(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line[:120]}"


def require_module(name: str) -> ModuleType:
    """One that is, or imports, ONNX or its runtime. Raises a WeightsMissingError if it does not load."""
    try:
        return import_module(name)
    except Exception as error:  # a broken installation fails in the loader, in Python or in C++
        raise WeightsMissingError(
            f"ONNX Runtime is missing or broken ({one_line(error)}): "
            "run `make install`, or `pip install --force-reinstall onnx onnxruntime`"
        ) from None


@dataclass(frozen=True)
class Weights:
    repository: str  # on the Hugging Face hub
    revision: str  # a commit, so that an upload there cannot change what a robot sees
    sha256: str
    file_name: str = FILE_NAME

    def are_in(self, path: str) -> bool:
        """A large file that was found whole is not read again until it is touched."""
        try:
            status = Path(path).stat()
            mark = "whole-" + cache.digest_of(self, path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            if cache.load(mark):
                return True
            is_whole = _sha256_of(Path(path)) == self.sha256
        except OSError:
            return False
        if is_whole and status.st_size > LARGE_FILE_BYTES:
            cache.save(mark, {"whole": np.array(True)})
        return is_whole


def _sha256_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(1 << 20):
            digest.update(piece)
    return digest.hexdigest()


V4_SMALL = Weights(
    "timm/mobilenetv4_conv_small.e2400_r224_in1k",
    "331fb803779522b685cf942e15f914fb6741c1eb",
    "7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4",
)
V3_LARGE = Weights(
    "timm/mobilenetv3_large_100.ra_in1k",
    "96f46a1c52932f27492dff66c72378eb99b443a7",
    "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
)
SIGLIP = Weights(
    "google/siglip2-base-patch16-224",
    "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
)
SIGLIP_TOKENS = Weights(
    SIGLIP.repository,
    SIGLIP.revision,
    "61a7b147390c64585d6c3543dd6fc636906c9af3865a5548f27f31aee1d4c8e2",
    "tokenizer.model",
)
ALL_WEIGHTS = (V4_SMALL, V3_LARGE, SIGLIP_TOKENS, SIGLIP)


def weights_file(weights: Weights) -> str:
    """The path of a whole copy in the cache. Raises a WeightsMissingError if there is none."""
    cached = _cached_copies(weights)
    for path in cached:
        if weights.are_in(path):
            return path

    state = f"is damaged or half copied in {cached[0]}" if cached else "is not cached"
    raise WeightsMissingError(f"the model {weights.repository} {state}: {CURE}")


def is_here(weights: Weights) -> bool:
    """Whether the cache has a whole copy."""
    return any(map(weights.are_in, _cached_copies(weights)))


def _cached_copies(weights: Weights) -> list[str]:
    """A cache that was filled from `main` may hold the same file under another commit."""
    from huggingface_hub import try_to_load_from_cache

    paths = []
    for revision in (weights.revision, "main"):
        try:
            path = try_to_load_from_cache(weights.repository, weights.file_name, revision=revision)
        except (OSError, ValueError):  # the cache is unreadable, and `prepare` will say so
            continue
        if isinstance(path, str):
            paths.append(path)
    return paths
