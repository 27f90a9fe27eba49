"""Vectors of pictures and of phrases, in one space where a picture lies close to what describes it."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from importlib import import_module

import numpy as np

from cortex_vision_ros.attention.search import ARTICLES
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.networks import cache as disk_cache
from cortex_vision_ros.networks.features import one_line
from cortex_vision_ros.networks.weights import SIGLIP, SIGLIP_TOKENS, WeightsMissingError, weights_file
from cortex_vision_ros.teaching.views import ObjectView

TEXT_TOKENS = 64  # the model was trained on texts padded to this length
VECTORS_VERSION = 2  # raise it when a phrase's vector changes, so that cached ones are not used

_model_file = cache(weights_file)  # with no folder to note it in, each check would hash 1.5 GB


def require_onnx() -> None:
    """Raises a WeightsMissingError unless ONNX and its runtime import."""
    try:
        import_module("cortex_vision_ros.networks.onnx_graph")
    except Exception as error:  # a broken installation fails in the loader, in Python or in C++
        raise WeightsMissingError(
            f"ONNX Runtime is missing or broken ({one_line(error)}): "
            "run `make install`, or `pip install --force-reinstall onnx onnxruntime`"
        ) from None


class ImageEncoder:
    """SigLIP's image tower, which stays in memory. Raises a WeightsMissingError if it cannot run here."""

    def __init__(self) -> None:
        _model_file(SIGLIP_TOKENS)  # its vectors are of no use without the text's
        path = _model_file(SIGLIP)
        require_onnx()
        from cortex_vision_ros.networks import siglip

        self._side_px = siglip.SIDE
        self._tower = siglip.ImageTower(path)

    def encode(self, view: ObjectView) -> Array:
        """A float32 unit vector."""
        return self._tower(view.alone(self._side_px))


def encode_phrases(phrases: Sequence[str]) -> Array:
    """A float32 unit vector in a row for each. The text tower is loaded for this call alone."""
    tokens = tokenise([caption(phrase) for phrase in phrases])
    require_onnx()
    from cortex_vision_ros.networks import siglip

    return siglip.text_vectors(_model_file(SIGLIP), tokens)


def tokenise(texts: Sequence[str]) -> list[list[int]]:
    """TEXT_TOKENS for each text."""
    try:
        from sentencepiece import SentencePieceProcessor
    except ImportError as error:
        raise WeightsMissingError(f"{error}: run `make install`, or `pip install sentencepiece`") from None
    tokeniser = SentencePieceProcessor(_model_file(SIGLIP_TOKENS))
    rows = []
    for text in texts:
        tokens = [*tokeniser.encode(text)[: TEXT_TOKENS - 1], tokeniser.eos_id()]
        padding = [tokeniser.pad_id()] * (TEXT_TOKENS - len(tokens))
        rows.append(tokens + padding)
    return rows


@cache
def load_encoder() -> ImageEncoder:
    """Once a process. Raises a WeightsMissingError if it cannot run here, and tries again when next called."""
    return ImageEncoder()


def load_encoder_ahead() -> None:
    """A failure is left for `load_encoder` to report."""
    with suppress(WeightsMissingError):
        load_encoder()


@lru_cache(maxsize=256)
def phrase_vector(phrase: str) -> Array:
    vector: Array = encode_phrases([phrase])[0]
    return vector


@lru_cache(maxsize=8)
def cached_vectors(phrases: tuple[str, ...]) -> Array:
    """For a list that will be wanted again, in this run and later ones."""
    name = "words-" + disk_cache.digest_of(SIGLIP, VECTORS_VERSION, [caption(phrase) for phrase in phrases])
    vectors = disk_cache.load(name).get("vectors")
    if vectors is None:
        vectors = encode_phrases(phrases)
        disk_cache.save(name, {"vectors": vectors})
    return np.asarray(vectors)


def caption(phrase: str) -> str:
    phrase = phrase.lower()
    if phrase.split()[0] in ARTICLES:
        return f"a photo of {phrase}."
    article = "an" if phrase[0] in "aeiou" else "a"
    return f"a photo of {article} {phrase}."
