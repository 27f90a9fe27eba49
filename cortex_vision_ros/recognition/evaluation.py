"""Score a recogniser: rank-1, CMC, ROC, DET, EER and confusions (Martins 2013, 5.5.1)."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.recognition.recogniser import Recogniser
from cortex_vision_ros.recognition.views import View

MOST_LABELLED = 30  # classes whose names fit on the plot


@dataclass(frozen=True, eq=False)
class Scores:
    names: list[str]
    truth: Array  # each test view's class
    table: Array  # test views x classes

    @property
    def cmc(self) -> Array:
        """The share of views whose class is within the first 1, 2, ... answers. A tie counts against."""
        own = self.table[np.arange(len(self.truth)), self.truth]
        return np.cumsum(np.bincount((self.table >= own[:, None]).sum(axis=1) - 1, minlength=len(self.names))) / len(
            own
        )

    @property
    def confusions(self) -> Array:
        """True classes in rows."""
        counts = np.zeros((len(self.names),) * 2, int)
        np.add.at(counts, (self.truth, self.table.argmax(axis=1)), 1)
        return counts

    @property
    def error_rates(self) -> tuple[Array, Array]:
        """False accepts and false rejects over all claims, as the threshold falls."""
        from sklearn.metrics import roc_curve

        accepts, hits, _ = roc_curve(
            np.eye(len(self.names))[self.truth].ravel(), self.table.ravel(), drop_intermediate=False
        )
        return accepts, 1 - hits

    @property
    def equal_error_rate(self) -> float:
        accepts, rejects = self.error_rates
        return float(np.interp(0, accepts - rejects, accepts))


def split(classes: Mapping[str, list[View]], examples: int) -> tuple[dict[str, list[View]], dict[str, list[View]]]:
    """The first `examples` of each class to learn from, or half with 0, and the rest to test."""
    cuts = {name: examples or len(views) // 2 for name, views in classes.items()}
    for name, cut in cuts.items():
        if not 0 < cut < len(classes[name]):
            raise InputError(
                f"class {name!r} has {len(classes[name])} pictures, too few to learn from {max(cut, 1)} "
                "and test: add some, or lower --train"
            )
    return {name: classes[name][:cut] for name, cut in cuts.items()}, {
        name: classes[name][cut:] for name, cut in cuts.items()
    }


def evaluate(recogniser: Recogniser, taught: Mapping[str, list[View]], tests: Mapping[str, list[View]]) -> Scores:
    if len(taught) < 2:
        raise InputError(f"there are {len(taught)} classes: give a folder that holds a folder for each of two or more")
    recogniser.know(taught)
    names = list(taught)
    table = [list(recogniser.probabilities(view).values()) for name in names for view in tests[name]]
    return Scores(names, np.repeat(np.arange(len(names)), [len(tests[name]) for name in names]), np.array(table))


def plot(scores: Scores, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((11, 9), layout="constrained")
    cmc, roc, det, confusions = figure.subplots(2, 2).ravel()
    accepts, rejects = scores.error_rates
    cmc.plot(np.arange(1, len(scores.names) + 1), 100 * scores.cmc, ".-")
    cmc.set(title=f"CMC: rank-1 {scores.cmc[0]:.1%}", xlabel="rank", ylabel="identified, %")
    roc.semilogx(100 * accepts, 100 - 100 * rejects)
    roc.set(title="ROC", xlabel="false accepts, %", ylabel="true accepts, %", xlim=(0.01, 100))
    det.loglog(np.maximum(100 * accepts, 0.01), np.maximum(100 * rejects, 0.01))
    det.set(title=f"DET: EER {scores.equal_error_rate:.2%}", xlabel="false accepts, %", ylabel="false rejects, %")
    figure.colorbar(confusions.imshow(scores.confusions, cmap="Blues"))
    confusions.set(title="Confusions", xlabel="answer", ylabel="truth")
    if len(scores.names) <= MOST_LABELLED:
        labels = [name[:24].replace("$", r"\$") for name in scores.names]  # or it would be read as mathematics
        confusions.set_xticks(range(len(labels)), labels, rotation=90)
        confusions.set_yticks(range(len(labels)), labels)
    figure.savefig(path)
