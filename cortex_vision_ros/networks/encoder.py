"""The careful look: a network that puts pictures and phrases in one space, where like things lie close."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache

import numpy as np

from cortex_vision_ros.attention.search import ARTICLES
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.networks import cache as disk
from cortex_vision_ros.networks.features import require_torch
from cortex_vision_ros.networks.weights import SIGLIP, SIGLIP_TOKENS, WeightsMissingError, weights_file
from cortex_vision_ros.teaching.views import ObjectView

TOKENS = 64  # the network was trained on texts padded to this length


class ImageEncoder:
    """Only the image side stays in memory. The text side is read for each new phrase, and let go."""

    def __init__(self) -> None:
        self._tokens_path = weights_file(SIGLIP_TOKENS)
        self._path = weights_file(SIGLIP)
        require_torch()
        from cortex_vision_ros.networks import siglip

        self._siglip = siglip
        self._image_tower = siglip.ImageTower(self._path)

    def see(self, view: ObjectView) -> Array:
        """A float32 unit vector."""
        return self._image_tower(view.alone(self._siglip.SIDE))

    def read(self, phrases: Sequence[str]) -> Array:
        """A float32 unit vector in a row for each."""
        try:
            from sentencepiece import SentencePieceProcessor
        except ImportError as error:
            raise WeightsMissingError(f"{error}: run `make install`, or `pip install sentencepiece`") from None
        tokeniser = SentencePieceProcessor(self._tokens_path)
        rows = []
        for phrase in phrases:
            tokens = [*tokeniser.encode(_caption(phrase))[: TOKENS - 1], tokeniser.eos_id()]
            rows.append(tokens + [tokeniser.pad_id()] * (TOKENS - len(tokens)))
        del tokeniser  # before the layers take their memory
        return self._siglip.text_vectors(self._path, rows)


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
    vector: Array = load_encoder().read([phrase])[0]
    return vector


@lru_cache(maxsize=8)
def kept_vectors(phrases: tuple[str, ...]) -> Array:
    """For a list that will be wanted again, in this run and later ones."""
    name = "words-" + disk.digest_of(SIGLIP, [_caption(phrase) for phrase in phrases])
    vectors = disk.recall(name).get("vectors")
    if vectors is None:
        vectors = load_encoder().read(phrases)
        disk.keep(name, {"vectors": vectors})
    return np.asarray(vectors)


def _caption(phrase: str) -> str:
    phrase = phrase.lower()
    if phrase.split()[0] in ARTICLES:
        return f"a photo of {phrase}."
    article = "an" if phrase[0] in "aeiou" else "a"
    return f"a photo of {article} {phrase}."
