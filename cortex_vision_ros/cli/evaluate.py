"""cortex-vision evaluate: score a recogniser on a folder for each class."""

import json
import warnings
from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from cortex_vision_ros.base.files import parse_yaml
from cortex_vision_ros.cli.outputs import check_output
from cortex_vision_ros.recognition.recogniser import MODELS, Recogniser
from cortex_vision_ros.recognition.thesis.evaluation import Scores, evaluate, plot, split
from cortex_vision_ros.replay.pictures import picture_files, views_in

WORST_SHOWN = 5  # confusions that are printed
FALSE_ACCEPT_RATES = (0.01, 0.001)
PLOT = "evaluation.png"
FIGURES = "evaluation.json"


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
    parser.add_argument("--out", type=Path, metavar="DIR", help=f"where to save {PLOT} and {FIGURES}")


def run(options: Namespace) -> None:
    model_options = {}
    for text in options.option:
        name, _, value = text.partition("=")
        model_options[name] = parse_yaml(value, f"--option {name}")
    recogniser = Recogniser(options.model, **model_options)

    folders = [
        folder
        for folder in sorted(options.folder.iterdir())
        if folder.is_dir() and not folder.name.startswith(".") and folder != options.out
    ]
    if options.out:
        pictures = [file for folder in folders for file in picture_files(folder)]
        for name in (PLOT, FIGURES):
            check_output("--out", options.out / name, pictures)
    classes = {folder.name: views_in(folder) for folder in folders}
    taught, tests = split(classes, options.train)
    scores = evaluate(recogniser, taught, tests)

    print(f"{len(scores.names)} classes, {len(scores.truth)} test pictures")
    print(f"rank-1 {scores.cmc[0]:.2%}")
    print(f"EER    {scores.equal_error_rate:.2%}")
    print(f"AUC    {scores.area_under_roc:.2%}")
    print(f"HTER   {scores.least_half_total_error:.2%} at least")
    for rate in FALSE_ACCEPT_RATES:
        print(f"{scores.verification_rate(rate):.2%} verified at {rate:.1%} false accepts")
    _print_worst_confusions(scores)
    if options.out:
        _save(scores, options.out)


def _print_worst_confusions(scores: Scores) -> None:
    wrong = scores.confusions
    np.fill_diagonal(wrong, 0)
    for cell in np.argsort(-wrong, axis=None)[:WORST_SHOWN]:
        truth, answer = divmod(int(cell), len(wrong))
        if wrong[truth, answer]:
            print(f"{wrong[truth, answer]} of {scores.names[truth]} taken for {scores.names[answer]}")


def _save(scores: Scores, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    figures = {
        "rank_1": scores.cmc[0],
        "eer": scores.equal_error_rate,
        "auc": scores.area_under_roc,
        "least_hter": scores.least_half_total_error,
        "verified_at_false_accepts": {rate: scores.verification_rate(rate) for rate in FALSE_ACCEPT_RATES},
        "cmc": scores.cmc.tolist(),
        "names": scores.names,
        "confusions": scores.confusions.tolist(),
    }
    (folder / FIGURES).write_text(json.dumps(figures))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the font lacks some scripts
        plot(scores, folder / PLOT)
    print(f"Saved {folder / PLOT} and {FIGURES}")
