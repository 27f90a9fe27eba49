"""Score a recogniser: rank-1, CMC, ROC, DET, their summaries and confusions (Martins 2013, 5.5.1)."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.recognition.recogniser import Recogniser
from cortex_vision_ros.teaching.views import ObjectView

MAX_LABELLED = 30  # classes whose names fit on the plot
DET_TICKS = np.array([0.01, 0.1, 1, 5, 20, 50, 80])  # %


@dataclass(frozen=True, eq=False)
class Scores:
    names: list[str]
    truth: Array  # each test view's class
    table: Array  # test views x classes

    @property
    def cmc(self) -> Array:
        """The share of views whose class is within the first 1, 2, ... answers. A tie counts against."""
        view_count = len(self.truth)
        own = self.table[np.arange(view_count), self.truth]
        rivals = (self.table >= own[:, None]).sum(axis=1) - 1
        return np.cumsum(np.bincount(rivals, minlength=len(self.names))) / view_count

    @property
    def confusions(self) -> Array:
        """Counts of views, with true classes in rows and answers in columns."""
        counts = np.zeros((len(self.names), len(self.names)), int)
        np.add.at(counts, (self.truth, self.table.argmax(axis=1)), 1)
        return counts

    @property
    def error_rates(self) -> tuple[Array, Array]:
        """False accepts and false rejects over all claims, as the threshold falls."""
        from sklearn.metrics import roc_curve

        is_true_claim = np.eye(len(self.names))[self.truth]
        accepts, hits, _ = roc_curve(is_true_claim.ravel(), self.table.ravel(), drop_intermediate=False)
        return accepts, 1 - hits

    @property
    def equal_error_rate(self) -> float:
        accepts, rejects = self.error_rates
        return float(np.interp(0, accepts - rejects, accepts))

    @property
    def area_under_roc(self) -> float:
        accepts, rejects = self.error_rates
        return float(np.diff(accepts) @ (1 - (rejects[1:] + rejects[:-1]) / 2))

    @property
    def least_half_total_error(self) -> float:
        """The least mean of the two error rates at any threshold, eq. 5.11."""
        return float(np.mean(self.error_rates, axis=0).min())

    def verification_rate(self, false_accepts: float) -> float:
        """The share of true claims that pass while at most this share of false ones do."""
        accepts, rejects = self.error_rates
        return float(1 - rejects[accepts <= false_accepts].min())


def split(
    classes: Mapping[str, list[ObjectView]], examples: int
) -> tuple[dict[str, list[ObjectView]], dict[str, list[ObjectView]]]:
    """The first `examples` of each class to learn from, or half with 0, and the rest to test."""
    taught = {}
    tests = {}
    for name, views in classes.items():
        cut = examples or len(views) // 2
        if not 0 < cut < len(views):
            raise InputError(
                f"class {name!r} has {len(views)} pictures, too few to learn from {max(cut, 1)} "
                "and test: add some, or lower --train"
            )
        taught[name] = views[:cut]
        tests[name] = views[cut:]
    return taught, tests


def evaluate(
    recogniser: Recogniser, taught: Mapping[str, list[ObjectView]], tests: Mapping[str, list[ObjectView]]
) -> Scores:
    if len(taught) < 2:
        raise InputError(f"there are {len(taught)} classes: give a folder that holds a folder for each of two or more")
    recogniser.know(taught)
    names = list(taught)
    truth = []
    table = []
    for index, name in enumerate(names):
        for view in tests[name]:
            truth.append(index)
            table.append(list(recogniser.probabilities(view).values()))
    return Scores(names, np.array(truth), np.array(table))


def plot(scores: Scores, path: Path) -> None:
    """Save the CMC, ROC and DET curves and the confusions as one picture."""
    from matplotlib.figure import Figure
    from scipy.special import ndtri

    figure = Figure((11, 9), layout="constrained")
    cmc, roc, det, confusions = figure.subplots(2, 2).ravel()
    accepts, rejects = scores.error_rates

    cmc.plot(np.arange(1, len(scores.names) + 1), 100 * scores.cmc, ".-")
    cmc.set(title=f"CMC: rank-1 {scores.cmc[0]:.1%}", xlabel="rank", ylabel="identified, %")

    roc.semilogx(100 * accepts, 100 - 100 * rejects)
    title = f"ROC: AUC {scores.area_under_roc:.2%}"
    roc.set(title=title, xlabel="false accepts, %", ylabel="true accepts, %", xlim=(0.01, 100))

    shares = DET_TICKS / 100
    det.plot(*ndtri(np.clip([accepts, rejects], shares[0], shares[-1])))  # on which normal scores give a straight line
    for axis in (det.xaxis, det.yaxis):
        axis.set_ticks(ndtri(shares), [f"{tick:g}" for tick in DET_TICKS])
    det.set(title=f"DET: EER {scores.equal_error_rate:.2%}", xlabel="false accepts, %", ylabel="false rejects, %")

    figure.colorbar(confusions.imshow(scores.confusions, cmap="Blues"))
    confusions.set(title="Confusions", xlabel="answer", ylabel="truth")
    if len(scores.names) <= MAX_LABELLED:
        labels = [name[:24].replace("$", r"\$") for name in scores.names]  # or it would be read as mathematics
        confusions.set_xticks(range(len(labels)), labels, rotation=90)
        confusions.set_yticks(range(len(labels)), labels)
    figure.savefig(path)
