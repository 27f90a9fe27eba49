import json
import warnings
from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from cortex_vision_ros.base.files import parse_yaml
from cortex_vision_ros.recognition.evaluation import Scores, evaluate, plot, split
from cortex_vision_ros.recognition.recogniser import MODELS, Recogniser
from cortex_vision_ros.replay.pictures import views_in

WORST_SHOWN = 5


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="holds a folder of pictures for each class")
    parser.add_argument("--model", default="deep", choices=MODELS)
    parser.add_argument(
        "--train", type=int, default=0, metavar="N", help="learn from each class's first N; by default half"
    )
    parser.add_argument(
        "--option",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="for the model, such as cues=[shape] or design=paper",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="where to save evaluation.png and evaluation.json")


def run(options: Namespace) -> None:
    given = {
        name: parse_yaml(value, f"--option {name}")
        for name, _, value in (text.partition("=") for text in options.option)
    }
    recogniser = Recogniser(options.model, **given)
    classes = {
        folder.name: views_in(folder)
        for folder in sorted(options.folder.iterdir())
        if folder.is_dir() and folder.name[0] != "." and folder != options.out
    }
    scores = evaluate(recogniser, *split(classes, options.train))
    print(
        f"{len(scores.names)} classes, {len(scores.truth)} test pictures\nrank-1 {scores.cmc[0]:.2%}\n"
        f"EER    {scores.equal_error_rate:.2%}"
    )
    wrong = scores.confusions * (1 - np.eye(len(scores.names), dtype=int))
    for truth, answer in zip(
        *np.unravel_index(np.argsort(-wrong, axis=None)[: min(WORST_SHOWN, np.count_nonzero(wrong))], wrong.shape),
        strict=True,
    ):
        print(f"{wrong[truth, answer]} of {scores.names[truth]} taken for {scores.names[answer]}")
    if options.out:
        _save(scores, options.out)


def _save(scores: Scores, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    figures = {
        "rank_1": scores.cmc[0],
        "eer": scores.equal_error_rate,
        "cmc": scores.cmc.tolist(),
        "names": scores.names,
        "confusions": scores.confusions.tolist(),
    }
    (folder / "evaluation.json").write_text(json.dumps(figures))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        plot(scores, folder / "evaluation.png")
    print(f"Saved {folder / 'evaluation.png'} and evaluation.json")
