"""What chapter 7's links gain: shapes on categories, and shapes and objects on scenes.

    python benchmarks/local_gist.py ETH80_FOLDER PHOTOGRAPHS_FOLDER

ETH-80 has a folder a class, with a strip of 41 views of each object as NAME.jpg and NAME.mask.png. Five objects of
a class are taught and five tested. A scene is a blurred photograph with three objects of its own kinds pasted on it.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from cortex_vision_ros import find_shapes
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.gist.priming import ShapeOdds, kinds_among
from cortex_vision_ros.gist.scene import UNKNOWN, Context, LocalEvidence, Scene, SceneMemory
from cortex_vision_ros.recognition.thesis.cortical import MIN_COSINE, thesis_categoriser
from cortex_vision_ros.recognition.thesis.primed import SIDE
from cortex_vision_ros.teaching.views import ObjectView

SCENES = {"kitchen": ("apple", "cup", "pear", "tomato"), "farm": ("car", "cow", "dog", "horse")}
TILE = 110  # pixels
RANDOM = np.random.default_rng(0)


def views_of(strips: list[Path]) -> list[ObjectView]:
    views = []
    for strip in strips:
        images = np.hsplit(cv2.imread(str(strip)), 41)[::8]
        masks = np.hsplit(cv2.imread(str(strip.with_suffix(".mask.png")), 0), 41)[::8]
        views += [ObjectView.checked(image.copy(), mask) for image, mask in zip(images, masks, strict=True)]
    return views


def composed(views: list[ObjectView], photographs: list[Path]) -> Array:
    photograph = cv2.imread(str(photographs[RANDOM.integers(len(photographs))]), cv2.IMREAD_REDUCED_COLOR_2)
    scene = cv2.GaussianBlur(cv2.resize(photograph, (3 * TILE, 2 * TILE)), (0, 0), 3)
    for column, view in enumerate(views):
        top = RANDOM.integers(TILE)
        covered = view.cover(TILE) > 0.5
        scene[top : top + TILE, column * TILE : (column + 1) * TILE][covered] = view.framed(view.image, TILE)[covered]
    return scene


def best_taught(scene: Scene) -> str:
    return next(name for name, _ in scene.ranking if name != UNKNOWN)


def main(objects: Path, backgrounds: Path) -> None:
    strips = {folder.name: sorted(folder.glob("*.jpg")) for folder in sorted(objects.iterdir())}
    names = list(strips)
    taught = {name: views_of(own[:5]) for name, own in strips.items()}
    tests = {name: views_of(own[5:]) for name, own in strips.items()}
    model, shortlisted = thesis_categoriser(primed=False, shortlist=0), thesis_categoriser(primed=False)
    classes = np.repeat(np.arange(len(names)), [len(own) for own in taught.values()])
    for each in (model, shortlisted):
        each.fit([view for own in taught.values() for view in own], classes)

    def kinds(view: ObjectView) -> Array:
        return kinds_among(find_shapes(view.alone(SIDE), model="thesis"))

    odds = ShapeOdds([[kinds(view) for view in own] for own in taught.values()])
    scores = {view: model.probabilities(view) for own in tests.values() for view in own}
    truth = [names.index(name) for name, own in tests.items() for _ in own]
    plain = np.array(list(scores.values()))
    primed = np.array([odds.primed(own, kinds(view)) for view, own in scores.items()])
    is_right = plain.argmax(axis=1) == truth
    is_accepted = plain.max(axis=1) >= 0.5
    print(f"categories, {len(truth)} views: {is_right.mean():.1%}, primed {np.mean(primed.argmax(1) == truth):.1%}")
    from_shortlist = [shortlisted.probabilities(view).argmax() for view in scores]
    print(f"after a first pass on the outline: {np.mean(np.equal(from_shortlist, truth)):.1%}")
    print(f"at cosine {MIN_COSINE}: right {np.mean(is_right & is_accepted):.1%}, rejected {1 - is_accepted.mean():.1%}")

    def three(views: dict[str, list[ObjectView]], scene: str) -> list[ObjectView]:
        return [views[name][RANDOM.integers(len(views[name]))] for name in RANDOM.choice(SCENES[scene], 3)]

    photographs = sorted(backgrounds.glob("*.jpg"))
    examples = {scene: [composed(three(taught, scene), photographs) for _ in range(10)] for scene in SCENES}
    memory = SceneMemory()
    memory.know(examples)
    contexts = {scene: Context(expected=expected) for scene, expected in SCENES.items()}
    with_shapes = LocalEvidence(examples, contexts, lambda image: find_shapes(image, model="thesis"))
    without_shapes = LocalEvidence(examples, contexts, lambda _: [])
    results = []
    for scene in list(SCENES) * 50:
        views = three(tests, scene)
        picture = composed(views, photographs)
        gist = memory.update(picture, 0)
        shapes = find_shapes(picture, model="thesis")
        named = [names[scores[view].argmax()] for view in views if scores[view].max() >= 0.5]
        answers = (
            gist,
            with_shapes.weighed(gist, shapes, []),
            without_shapes.weighed(gist, [], named),
            with_shapes.weighed(gist, shapes, named),
        )
        results.append([best_taught(answer) == scene for answer in answers])
    print("scenes, % by global gist; with shapes; with objects; with both:", 100 * np.mean(results, axis=0))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
