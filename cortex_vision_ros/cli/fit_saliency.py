"""cortex-vision fit-saliency: fit the saliency weights, and print them as a parameter file."""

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
    examples = list(fitting.picture_examples(options.table, options.first))
    if not examples:
        raise InputError(f"{options.table} has no fixations: add rows of file, x and y")
    if options.scenes:
        for labels in sorted(options.scenes.glob("*/labels.png")):
            examples.append(_scene_example(labels, options.max_disparity))
    examples.extend(fitting.popout_examples())
    weights = fitting.fit_weights(examples)

    print("/**/attention:")
    print("  ros__parameters:")
    for name, weight in weights.items():
        print(f"    {name}: {weight}")


def _scene_example(labels: Path, max_disparity: int) -> fitting.Example:
    left = read_image(labels.with_name("left.jpg"))
    right = read_image(labels.with_name("right.jpg"))
    relative_depth = 1 / estimate_disparity(left, right, max_disparity).clip(0.5)
    return fitting.scene_example(left, relative_depth, read_image(labels) > 0)
