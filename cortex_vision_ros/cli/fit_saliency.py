from argparse import ArgumentParser, Namespace
from pathlib import Path

from cortex_vision_ros.attention import fitting
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import read_image
from cortex_vision_ros.stereo.disparity import estimate_disparity


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("table", type=Path, help="a CSV file with the columns file, x and y, beside its pictures")
    parser.add_argument("--first", type=int, metavar="N", help="use only the first N pictures")
    parser.add_argument(
        "--scenes", type=Path, metavar="DIR", help="folders with rectified left.jpg and right.jpg, and labels.png"
    )
    parser.add_argument("--max-disparity", type=int, default=96, help="of those scenes")


def run(options: Namespace) -> None:
    examples = [*fitting.picture_examples(options.table, options.first)]
    if not examples:
        raise InputError(f"{options.table} has no fixations: add rows of file, x and y")
    for labels in sorted(options.scenes.glob("*/labels.png")) if options.scenes else ():
        left, right = (read_image(labels.with_name(name)) for name in ("left.jpg", "right.jpg"))
        disparity = estimate_disparity(left, right, options.max_disparity)
        examples.append(fitting.scene_example(left, 1 / disparity.clip(0.5), read_image(labels) > 0))
    weights = fitting.fit_weights([*examples, *fitting.popout_examples()])
    print(
        "/**/attention:\n  ros__parameters:", *(f"    {name}: {weight}" for name, weight in weights.items()), sep="\n"
    )
