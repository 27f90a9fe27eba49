"""Vectors of pictures and of phrases, in one space where a picture lies close to what describes it."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.language.english import ARTICLES
from cortex_vision_ros.networks import cache as disk_cache
from cortex_vision_ros.networks.features import require_onnx
from cortex_vision_ros.networks.weights import SIGLIP, SIGLIP_TOKENS, WeightsMissingError, weights_file
from cortex_vision_ros.teaching.views import ObjectView

TEXT_TOKENS = 64  # the model was trained on texts padded to this length
VECTORS_VERSION = 3  # raise it when a phrase's vector changes, so that cached ones are not used
MAX_TEXT_THREADS = 2  # someone is waiting for the answer
MAX_RECENT_PHRASES = 128
BLOTS = 12  # pictures of nothing, whose vectors are averaged

_model_file = cache(weights_file)  # with no folder to note it in, each check would hash 1.5 GB
_recent: dict[str, Array] = {}  # phrases' vectors by digest, the newest last
_recent_lock = threading.Lock()


class ImageEncoder:
    """SigLIP's image tower, which stays in memory. Raises a WeightsMissingError if it cannot run here."""

    def __init__(self) -> None:
        _model_file(SIGLIP_TOKENS)  # its vectors are of no use without the text's
        path = _model_file(SIGLIP)
        require_onnx()
        from cortex_vision_ros.networks import siglip

        self._side_px = siglip.SIDE
        self._tower = siglip.ImageTower(path)

    def encode(self, view: ObjectView, alone: bool = True) -> Array:
        """A float32 unit vector, of the object on a plain ground or in its surroundings."""
        return self._tower(view.alone(self._side_px) if alone else view.framed(view.image, self._side_px))


def encode_phrases(phrases: Sequence[str]) -> Array:
    """A float32 unit vector in a row for each. The text tower is loaded for this call alone."""
    tokens = tokenise([caption(phrase) for phrase in phrases])
    require_onnx()
    from cortex_vision_ros.networks import siglip

    threads = min(len(os.sched_getaffinity(0)), MAX_TEXT_THREADS)
    return siglip.text_vectors(_model_file(SIGLIP), tokens, threads=threads)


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


@cache
def blank_vector() -> Array:
    """The mean vector of cut-outs that show nothing: what any picture gets for being a blurred shape on grey."""
    encoder = load_encoder()
    name = "blank-" + disk_cache.digest_of(SIGLIP, VECTORS_VERSION)
    vector = disk_cache.load(name).get("vector")
    if vector is None:
        vector = np.mean([encoder.encode(blot) for blot in _blots()], axis=0)
        disk_cache.save(name, {"vector": vector})
    return np.asarray(vector)


def _blots() -> Iterator[ObjectView]:
    """Mottled polygons, of the sizes that objects have in an image."""
    random = np.random.RandomState(0)  # the one generator whose numbers NumPy will never change
    for index in range(BLOTS):
        side_px = (40, 64, 110)[index % 3]
        cells = 4 + index // 2
        mottle = random.randint(30, 226, 3) + random.normal(0, (15, 45)[index % 2], (cells, cells, 3))
        image = cv2.resize(np.clip(mottle, 0, 255).astype(np.uint8), (side_px, side_px))
        corners = (random.uniform(0.1, 0.9, (7 + index, 2)) * side_px).astype(np.int32)
        mask = cv2.fillConvexPoly(np.zeros((side_px, side_px), np.uint8), cv2.convexHull(corners), (1,))
        yield ObjectView(image, mask > 0)


def load_encoder_ahead() -> None:
    """A failure is left for `load_encoder` to report."""
    with suppress(WeightsMissingError):
        load_encoder()


def phrase_vectors(phrases: Sequence[str]) -> list[Array]:
    """A unit vector for each. Recent ones are kept on disk too, so that the nodes encode a request only once."""
    digests = [disk_cache.digest_of(SIGLIP, VECTORS_VERSION, caption(phrase)) for phrase in phrases]
    with _recent_lock:
        if any(digest not in _recent for digest in digests):
            saved = disk_cache.load("phrases")
            _recent.update(zip(map(str, saved.get("digests", ())), saved.get("vectors", ()), strict=True))
        new = {digest: phrase for digest, phrase in zip(digests, phrases, strict=True) if digest not in _recent}
        if new:
            _recent.update(zip(new, encode_phrases(list(new.values())), strict=True))
        vectors = [_recent[digest] for digest in digests]
        for digest in list(_recent)[:-MAX_RECENT_PHRASES]:
            del _recent[digest]
        if new:
            disk_cache.save(
                "phrases", {"digests": np.array(list(_recent)), "vectors": np.array(list(_recent.values()))}
            )
    return vectors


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
