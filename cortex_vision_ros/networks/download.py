"""The one place that uses the network. Only `cortex-vision prepare` comes here."""

from contextlib import suppress
from pathlib import Path

from cortex_vision_ros.networks.weights import ALL_WEIGHTS, CURE, Weights, WeightsMissingError, is_here


def fetch_all() -> None:
    for weights in ALL_WEIGHTS:
        fetch(weights)


def fetch(weights: Weights) -> None:
    """Download them, unless a whole copy is cached. Raises a WeightsMissingError if there is none afterwards."""
    from huggingface_hub import hf_hub_download

    _remove_partial_files(weights)
    if is_here(weights):
        return
    try:
        # Forced, or the client would trust a half-copied file that has the right name.
        path = hf_hub_download(weights.repository, weights.file_name, revision=weights.revision, force_download=True)
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise WeightsMissingError(f"the model {weights.repository} is needed, and {_why_not(error)}") from None
    if not weights.are_in(path):
        raise WeightsMissingError(f"the model in {path} is damaged even after a download: delete it, then {CURE}")


def _remove_partial_files(weights: Weights) -> None:
    """The hub's client gives each download a new name, so it never resumes or removes one that was killed."""
    from huggingface_hub.constants import HF_HUB_CACHE
    from huggingface_hub.utils import WeakFileLock  # type: ignore[attr-defined]

    folder = "models--" + weights.repository.replace("/", "--")
    with suppress(OSError):  # a cache that cannot be written may still be whole
        partial_files = list(Path(HF_HUB_CACHE, folder, "blobs").glob(f"{weights.sha256}*.incomplete"))
        if not partial_files:
            return
        lock = Path(HF_HUB_CACHE, ".locks", folder, f"{weights.sha256}.lock")
        lock.parent.mkdir(parents=True, exist_ok=True)
        with WeakFileLock(lock):  # the client's own, so that a download which is under way can finish
            for path in partial_files:
                path.unlink(missing_ok=True)


def _why_not(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno and error.filename:
        return f"{error.filename} cannot be written ({error.strerror}): set HF_HOME to a folder that can"
    return f"could not be downloaded ({type(error.__cause__ or error).__name__}): {CURE}"
